//! Speaker embeddings from CAM++ (Wang and others, 2023): a voiceprint of 192 dimensions.

mod layers;

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;
use candle_core::{Device, Tensor};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::{convolution::Conv1d, embedder::l2_normalize, error::Result, mel};
use layers::{BatchNorm, Checkpoint, Conv2dBn, DenseTdnnLayer, ResidualBlock};

const MEL_BANDS: usize = 80;
/// The number of layers and the dilation of each block.
const BLOCKS: [(usize, usize); 3] = [(12, 1), (24, 2), (16, 2)];
/// CAM++ is 28 MB. The file is read whole, so some other model is refused head_conv1.
const MAX_CHECKPOINT_BYTES: u64 = 256 << 20;

/// A loaded CAM++ model.
pub struct SpeakerEmbedder {
    path: PathBuf,
    fingerprint: String,
    /// The head convolves over frequency as well as time.
    head_conv1: Conv2dBn,
    residuals: Vec<ResidualBlock>,
    head_conv2: Conv2dBn,
    tdnn: (Conv1d, BatchNorm),
    blocks: Vec<(Vec<DenseTdnnLayer>, BatchNorm, Conv1d)>,
    norm: BatchNorm,
    dense: (Conv1d, BatchNorm),
}

impl SpeakerEmbedder {
    /// Loads a PyTorch checkpoint. Only its tensors are read, and no code in it runs.
    pub fn load(path: &Path) -> std::result::Result<Self, Failure> {
        Self::read(path).map_err(|error| error.into_failure(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let kind = fs::metadata(path).path_context("open", path)?;
        if !kind.is_file() || kind.len() > MAX_CHECKPOINT_BYTES {
            let problem = format!("{} is not a CAM++ checkpoint", path.display());
            let fix = "Name its .pt or .bin file under `local_models` in config.yaml.";
            return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix).into());
        }
        let digest = Sha256::digest(fs::read(path).path_context("read", path)?);
        let file = Checkpoint::open(path)?;
        let residual = |(layer, index)| {
            ResidualBlock::read(&file, &format!("head.layer{layer}.{index}"), index == 0)
        };
        let block = |(number, (layers, dilation))| -> Result<_> {
            let layer = |it| {
                DenseTdnnLayer::read(&file, &format!("xvector.block{number}.tdnnd{it}"), dilation)
            };
            Ok((
                (1..=layers).map(layer).collect::<Result<_>>()?,
                file.norm(&format!("xvector.transit{number}.nonlinear.batchnorm"))?,
                file.convolution(&format!("xvector.transit{number}.linear"), 1, 1)?,
            ))
        };
        let normed = |name, stride| -> Result<_> {
            let convolution = file.convolution(&format!("xvector.{name}.linear"), stride, 1)?;
            Ok((convolution, file.norm(&format!("xvector.{name}.nonlinear.batchnorm"))?))
        };
        Ok(Self {
            path: path.to_owned(),
            fingerprint: HEXLOWER.encode(&digest[..8]),
            head_conv1: Conv2dBn::read(&file, "head.conv1", "head.bn1", 1)?,
            residuals: [(1, 0), (1, 1), (2, 0), (2, 1)]
                .map(residual)
                .into_iter()
                .collect::<Result<_>>()?,
            head_conv2: Conv2dBn::read(&file, "head.conv2", "head.bn2", 2)?,
            tdnn: normed("tdnn", 2)?,
            blocks: (1..).zip(BLOCKS).map(block).collect::<Result<_>>()?,
            norm: file.norm("xvector.out_nonlinear.batchnorm")?,
            dense: normed("dense", 1)?,
        })
    }

    /// Returns the start of the file's SHA-256. Voiceprints can be compared only where it is the
    /// same.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Returns the speaker embedding of 16 kHz speech, as a unit vector.
    pub fn embed(&self, samples: &[f32]) -> std::result::Result<Vec<f32>, Failure> {
        if samples.len() < mel::SAMPLE_RATE / 10 {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "that is too short to tell a voice"));
        }
        let vector = Device::Cpu.with_context(|| self.vector(samples));
        vector.map_err(|error| error.into_failure(&self.path))
    }

    fn vector(&self, samples: &[f32]) -> Result<Vec<f32>> {
        let bands = mel::kaldi_fbank(samples, MEL_BANDS)?;
        let bands = Tensor::from_vec(bands, ((), MEL_BANDS), &Device::Cpu)?;
        l2_normalize(self.forward(&bands.broadcast_sub(&bands.mean(0)?)?)?)
    }

    fn forward(&self, bands: &Tensor) -> candle_core::Result<Vec<f32>> {
        let mut state = self.head_conv1.apply(&bands.unsqueeze(2)?)?.relu()?;
        for residual in &self.residuals {
            state = residual.apply(&state)?;
        }
        state = self
            .head_conv2
            .apply(&state)?
            .relu()?
            .transpose(1, 2)?
            .contiguous()?
            .flatten_from(1)?;
        state = self.tdnn.1.apply(&self.tdnn.0.apply(&state)?)?.relu()?;
        for (layers, norm, transit) in &self.blocks {
            for layer in layers {
                state = Tensor::cat(&[&state, &layer.apply(&state)?], 1)?;
            }
            state = transit.apply(&norm.apply(&state)?.relu()?)?;
        }
        state = self.norm.apply(&state)?.relu()?;
        let statistics = Tensor::cat(&[state.mean_keepdim(0)?, state.var_keepdim(0)?.sqrt()?], 1)?;
        self.dense.1.apply(&self.dense.0.apply(&statistics)?)?.squeeze(0)?.to_vec1()
    }
}
