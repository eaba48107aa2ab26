//! Speech to text with Whisper, one window of 30 seconds at a time.

mod hallucination;
mod model;

use std::path::{Path, PathBuf};

use agentos_protocol::{Code, Failure};
use candle_core::{Device, Tensor};
use model::{DecoderCache, WhisperConfig, WhisperModel};
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::{
    error::{ModelError, Result, damaged},
    mel, memory,
    vocabulary::load_tokenizer,
    weights::{self, Weights},
};

/// The network was trained on 30 seconds, and repeats itself when it is given less.
const WINDOW_HOPS: usize = 3000;
/// The limit is half of the decoder's positions, as in training.
const MAX_OUTPUT_TOKENS: usize = 224;
/// An English-only model has one token fewer.
const MULTILINGUAL_VOCAB_SIZE: u64 = 51_865;

/// A loaded Whisper model.
pub struct Transcriber {
    path: PathBuf,
    device: Device,
    model: WhisperModel,
    bands: usize,
    tokenizer: Tokenizer,
    is_multilingual: bool,
    /// The tokens that would spell a description of a sound, such as `[music]`.
    suppressed: Vec<usize>,
}

impl Transcriber {
    /// Loads a folder as Transformers saves it.
    pub fn load(path: &Path) -> std::result::Result<Self, Failure> {
        Self::read(path).map_err(|error| error.into_failure(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let config = path.is_dir().then(|| weights::read_json(path, "config.json")).transpose()?;
        let Some(config) = config.filter(|it| it["model_type"] == "whisper") else {
            let problem = format!("{} is not a Whisper model in safetensors", path.display());
            let fix = "Set voice.transcription_model in config.yaml to local/whisper-base.";
            return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix).into());
        };
        let weights = Weights::open(path)?;
        let dimensions = WhisperConfig::deserialize(&config).map_err(damaged)?;
        memory::require(path, weights.loaded_bytes(&weights.tensors), memory::available())?;
        let tokenizer = load_tokenizer(path)?;
        let listed = Vec::deserialize(&config["suppress_tokens"]).ok();
        Ok(Self {
            path: path.to_owned(),
            model: WhisperModel::read(&weights, &dimensions)?,
            device: weights.device,
            bands: dimensions.num_mel_bins.min(mel::FRAME_SAMPLES),
            is_multilingual: config["vocab_size"].as_u64() >= Some(MULTILINGUAL_VOCAB_SIZE),
            suppressed: listed.unwrap_or_default(),
            tokenizer,
        })
    }

    /// Transcribes up to 30 seconds at 16 kHz, and returns no text unless it finds words.
    /// `language` is a code such as `de`, or `None` to detect it.
    pub fn transcribe(
        &self,
        samples: &[f32],
        language: Option<&str>,
        is_cancelled: &(impl Fn() -> bool + Sync),
    ) -> std::result::Result<String, Failure> {
        let text = self.device.with_context(|| self.text(samples, language, is_cancelled));
        text.map_err(|error| error.into_failure(&self.path))
    }

    fn text(
        &self,
        samples: &[f32],
        language: Option<&str>,
        is_cancelled: &impl Fn() -> bool,
    ) -> Result<String> {
        if samples.len() > WINDOW_HOPS * mel::HOP_SAMPLES {
            return Err(Failure::new(Code::LIMIT, "Whisper takes 30 seconds at a time").into());
        }
        let chosen = language.map(|code| self.language(code)).transpose()?;
        if samples.is_empty() {
            return Ok(String::new());
        }
        let spectrum = mel::whisper_log_mel(samples, WINDOW_HOPS, self.bands)?;
        let spectrum = Tensor::from_vec(spectrum, (WINDOW_HOPS, self.bands), &self.device)?;
        let mut cache = self.model.encode(spectrum)?;

        let start = self.token("startoftranscript")?;
        let end = self.token("endoftext")?;
        let first = self.model.next_logits(start, &mut cache)?;
        let silence = self.token("nospeech").or_else(|_| self.token("nocaptions"))?;
        if hallucination::is_no_speech(log_probability(&first, silence)) {
            return Ok(String::new());
        }
        if self.is_multilingual {
            let likeliest = argmax(&first, start + 1..self.token("translate")?);
            self.model.next_logits(chosen.unwrap_or(likeliest), &mut cache)?;
            self.model.next_logits(self.token("transcribe")?, &mut cache)?;
        }
        let (tokens, mean_log_probability) = self.decode_greedy(cache, end, is_cancelled)?;
        if hallucination::is_low_confidence(mean_log_probability) {
            return Ok(String::new());
        }
        // In some languages, fast speech has more tokens than the decoder has positions.
        if tokens.len() == MAX_OUTPUT_TOKENS && samples.len() > WINDOW_HOPS * mel::HOP_SAMPLES / 4 {
            let half = |samples| self.text(samples, language, is_cancelled);
            let (early, late) = samples.split_at(samples.len() / 2);
            return Ok([half(early)?, half(late)?].join(" ").trim().to_owned());
        }
        Ok(self.tokenizer.decode(&tokens, true).map_err(damaged)?.trim().to_owned())
    }

    /// Returns the likeliest token at each step, and their mean log-probability.
    fn decode_greedy(
        &self,
        mut cache: DecoderCache,
        end: u32,
        is_cancelled: &impl Fn() -> bool,
    ) -> Result<(Vec<u32>, f32)> {
        let mut token = self.token("notimestamps")?;
        let mut tokens = Vec::new();
        let mut sum = 0.0;
        while tokens.len() < MAX_OUTPUT_TOKENS {
            if is_cancelled() {
                return Err(Failure::cancelled().into());
            }
            let mut logits = self.model.next_logits(token, &mut cache)?;
            // All that follow the end are control tokens and timestamps.
            logits.truncate(end as usize + 1);
            for suppressed in &self.suppressed {
                logits.get_mut(*suppressed).into_iter().for_each(|logit| *logit = f32::MIN);
            }
            token = argmax(&logits, 0..end + 1);
            sum += log_probability(&logits, token);
            if token == end {
                let mean_log_probability = sum / (tokens.len() + 1) as f32;
                return Ok((tokens, mean_log_probability));
            }
            tokens.push(token);
        }
        Ok((hallucination::trim_repetition(&tokens).to_vec(), sum / MAX_OUTPUT_TOKENS as f32))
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
            ModelError::from(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix))
        })
    }
}

fn argmax(logits: &[f32], among: std::ops::Range<u32>) -> u32 {
    let scored = among.clone().filter_map(|token| Some((token, logits.get(token as usize)?)));
    scored.max_by(|a, b| a.1.total_cmp(b.1)).map_or(among.start, |(token, _)| token)
}

fn log_probability(logits: &[f32], token: u32) -> f32 {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - highest).exp()).sum();
    logits.get(token as usize).map_or(f32::MIN, |logit| logit - highest - total.ln())
}
