//! Speech to text with Whisper, one window of 30 seconds at a time.

mod doubt;
mod network;

use std::path::{Path, PathBuf};

use agentos_protocol::{Code, Failure};
use candle_core::{Device, Tensor};
use network::{Decoding, Network, Shape};
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::{
    memory, spectrum,
    unusable::{Result, Unusable, damaged},
    vocabulary::tokenizer_in,
    weights::{self, Weights},
};

/// The network was trained on 30 seconds, and repeats itself when it is given less.
const WINDOW_HOPS: usize = 3000;
/// Half of the decoder's places, as in training.
const MOST_TOKENS: usize = 224;
/// An English-only model has one token fewer.
const MULTILINGUAL_VOCABULARY: u64 = 51_865;

/// A loaded Whisper model.
pub struct Transcriber {
    path: PathBuf,
    device: Device,
    network: Network,
    bands: usize,
    tokenizer: Tokenizer,
    is_multilingual: bool,
    /// Those that would spell a description of a sound, such as `[music]`.
    suppressed: Vec<usize>,
}

impl Transcriber {
    /// `path` is a folder as Transformers saves it.
    pub fn load(path: &Path) -> std::result::Result<Self, Failure> {
        Self::read(path).map_err(|unusable| unusable.explain(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let config = path.is_dir().then(|| weights::settings(path, "config.json")).transpose()?;
        let Some(config) = config.filter(|it| it["model_type"] == "whisper") else {
            let problem = format!("{} is not a Whisper model in safetensors", path.display());
            let fix = "Set voice.transcription_model in config.yaml to local/whisper-base.";
            return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix).into());
        };
        let (weights, shape) =
            (Weights::open(path)?, Shape::deserialize(&config).map_err(damaged)?);
        memory::require(path, weights.memory()?, memory::available())?;
        let tokenizer = tokenizer_in(path)?;
        let listed = Vec::deserialize(&config["suppress_tokens"]).ok();
        Ok(Self {
            path: path.to_owned(),
            network: Network::read(&weights, &shape)?,
            device: weights.device,
            bands: shape.num_mel_bins.min(spectrum::FRAME),
            is_multilingual: config["vocab_size"].as_u64() >= Some(MULTILINGUAL_VOCABULARY),
            suppressed: listed.unwrap_or_default(),
            tokenizer,
        })
    }

    /// Takes up to 30 seconds at 16 kHz, and gives no text unless it finds words in them.
    /// `language` is a code such as `de`. It is detected if there is none.
    pub fn transcribe(
        &self,
        samples: &[f32],
        language: Option<&str>,
        is_cancelled: &(impl Fn() -> bool + Sync),
    ) -> std::result::Result<String, Failure> {
        let text = self.device.with_context(|| self.text(samples, language, is_cancelled));
        text.map_err(|unusable| unusable.explain(&self.path))
    }

    fn text(
        &self,
        samples: &[f32],
        language: Option<&str>,
        is_cancelled: &impl Fn() -> bool,
    ) -> Result<String> {
        if samples.len() > WINDOW_HOPS * spectrum::HOP {
            return Err(Failure::new(Code::LIMIT, "Whisper takes 30 seconds at a time").into());
        }
        let chosen = language.map(|code| self.language(code)).transpose()?;
        if samples.is_empty() {
            return Ok(String::new());
        }
        let spectrum = spectrum::for_whisper(samples, WINDOW_HOPS, self.bands)?;
        let spectrum = Tensor::from_vec(spectrum, (WINDOW_HOPS, self.bands), &self.device)?;
        let mut decoding = self.network.listen(spectrum)?;

        let (start, end) = (self.token("startoftranscript")?, self.token("endoftext")?);
        let first = self.network.next(start, &mut decoding)?;
        let silence = self.token("nospeech").or_else(|_| self.token("nocaptions"))?;
        if doubt::is_silence(log_chance(&first, silence)) {
            return Ok(String::new());
        }
        if self.is_multilingual {
            let likeliest = best(&first, start + 1..self.token("translate")?);
            self.network.next(chosen.unwrap_or(likeliest), &mut decoding)?;
            self.network.next(self.token("transcribe")?, &mut decoding)?;
        }
        let (tokens, certainty) = self.write(decoding, end, is_cancelled)?;
        if doubt::is_guesswork(certainty) {
            return Ok(String::new());
        }
        // In some languages, fast speech has more tokens than the decoder has places.
        if tokens.len() == MOST_TOKENS && samples.len() > WINDOW_HOPS * spectrum::HOP / 4 {
            let half = |samples| self.text(samples, language, is_cancelled);
            let (early, late) = samples.split_at(samples.len() / 2);
            return Ok([half(early)?, half(late)?].join(" ").trim().to_owned());
        }
        Ok(self.tokenizer.decode(&tokens, true).map_err(damaged)?.trim().to_owned())
    }

    /// The likeliest token each time, and the mean of their log chances.
    fn write(
        &self,
        mut decoding: Decoding,
        end: u32,
        is_cancelled: &impl Fn() -> bool,
    ) -> Result<(Vec<u32>, f32)> {
        let (mut token, mut tokens, mut sum) = (self.token("notimestamps")?, Vec::new(), 0.0);
        while tokens.len() < MOST_TOKENS {
            if is_cancelled() {
                return Err(Failure::cancelled().into());
            }
            let mut scores = self.network.next(token, &mut decoding)?;
            // All that follow the end are control tokens and timestamps.
            scores.truncate(end as usize + 1);
            for suppressed in &self.suppressed {
                scores.get_mut(*suppressed).into_iter().for_each(|score| *score = f32::MIN);
            }
            token = best(&scores, 0..end + 1);
            sum += log_chance(&scores, token);
            if token == end {
                let certainty = sum / (tokens.len() + 1) as f32;
                return Ok((tokens, certainty));
            }
            tokens.push(token);
        }
        Ok((doubt::without_loop(&tokens).to_vec(), sum / MOST_TOKENS as f32))
    }

    fn token(&self, name: &str) -> Result<u32> {
        let token = self.tokenizer.token_to_id(&format!("<|{name}|>"));
        token.ok_or_else(|| damaged(format!("its tokenizer has no <|{name}|>")))
    }

    fn language(&self, code: &str) -> Result<u32> {
        let languages = self.token("startoftranscript")? + 1..self.token("translate")?;
        let token = self.token(&code.to_lowercase()).ok().filter(|it| languages.contains(it));
        token.ok_or_else(|| {
            let problem = format!("Whisper knows no language {code:?}");
            let fix = "Set voice.language in config.yaml to a code such as en or de.";
            Unusable::from(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix))
        })
    }
}

fn best(scores: &[f32], among: std::ops::Range<u32>) -> u32 {
    let scored = among.clone().filter_map(|token| Some((token, scores.get(token as usize)?)));
    scored.max_by(|a, b| a.1.total_cmp(b.1)).map_or(among.start, |(token, _)| token)
}

fn log_chance(scores: &[f32], token: u32) -> f32 {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - highest).exp()).sum();
    scores.get(token as usize).map_or(f32::MIN, |score| score - highest - total.ln())
}
