//! Sentence embeddings from a BERT model.

use std::path::{Path, PathBuf};

use agentos_protocol::{Code, Failure};
use candle_core::{Module, Tensor};
use candle_nn::{LayerNorm, Linear, ops};
use tokenizers::Tokenizer;

use crate::{
    error::{ModelError, Result, damaged},
    memory,
    vocabulary::load_tokenizer,
    weights::{self, Weights},
};

pub(crate) const POOLING_CONFIG: &str = "1_Pooling/config.json";

/// A loaded model that turns a text into an embedding.
pub struct Embedder {
    path: PathBuf,
    tokenizer: Tokenizer,
    word_embeddings: Tensor,
    /// The position embeddings, with token type 0 added, since no text has a second segment.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    /// True if the CLS token stands for the text, rather than the mean of all tokens.
    cls_pooling: bool,
}

struct Layer {
    projections: [Linear; 3],
    attention_output: (Linear, LayerNorm),
    intermediate: Linear,
    output: (Linear, LayerNorm),
}

impl Embedder {
    /// Loads a folder as sentence-transformers saves it.
    pub fn load(path: &Path) -> std::result::Result<Self, Failure> {
        Self::read(path).map_err(|error| error.into_failure(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let weights = Weights::open(path)?;
        let config = path.is_dir().then(|| weights::read_json(path, "config.json")).transpose()?;
        let config = config.filter(|it| it["model_type"] == "bert" && it["hidden_act"] == "gelu");
        let config = config.ok_or_else(|| {
            ModelError::Unsupported("no BERT network in safetensors, which embeddings need".into())
        })?;
        memory::require(path, weights.loaded_bytes(&weights.tensors), memory::available())?;
        let count = |key| {
            let found = config[key].as_u64().filter(|count| *count > 0);
            found.map(|count| count as usize).ok_or_else(|| damaged(format!("bad {key}")))
        };
        let prefix = if weights.has("embeddings.LayerNorm.weight") { "" } else { "bert." };
        let tensor = |name: &str, part| weights.tensor_f32(&format!("{prefix}{name}.{part}"));
        let linear = |name: &str| -> Result<_> {
            Ok(Linear::new(tensor(name, "weight")?, Some(tensor(name, "bias")?)))
        };
        let norm = |name: &str| -> Result<_> {
            let name = format!("{name}.LayerNorm");
            let epsilon = config["layer_norm_eps"].as_f64().unwrap_or(1e-12);
            Ok(LayerNorm::new(tensor(&name, "weight")?, tensor(&name, "bias")?, epsilon))
        };
        let layer = |index| -> Result<_> {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let projection = |part| linear(&name(&format!("attention.self.{part}")));
            let output = |part| -> Result<_> {
                Ok((linear(&format!("{}.dense", name(part)))?, norm(&name(part))?))
            };
            Ok(Layer {
                projections: [projection("query")?, projection("key")?, projection("value")?],
                attention_output: output("attention.output")?,
                intermediate: linear(&name("intermediate.dense"))?,
                output: output("output")?,
            })
        };
        let table = |name| tensor(&format!("embeddings.{name}_embeddings"), "weight");
        let pooling =
            path.join(POOLING_CONFIG).exists().then(|| weights::read_json(path, POOLING_CONFIG));
        Ok(Self {
            path: path.to_owned(),
            tokenizer: load_tokenizer(path)?,
            word_embeddings: table("word")?,
            positions: table("position")?.broadcast_add(&table("token_type")?.get(0)?)?,
            norm: norm("embeddings")?,
            layers: (0..count("num_hidden_layers")?).map(layer).collect::<Result<_>>()?,
            heads: count("num_attention_heads")?,
            cls_pooling: pooling
                .transpose()?
                .is_some_and(|it| it["pooling_mode_cls_token"] == true),
        })
    }

    /// Returns a unit vector. A text that is too long is refused, not truncated.
    pub fn embed(&self, text: &str) -> std::result::Result<Vec<f32>, Failure> {
        self.vector(text).map_err(|error| error.into_failure(&self.path))
    }

    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(damaged)?;
        let tokens = encoding.get_ids();
        let max_tokens = self.positions.dim(0)?;
        if tokens.len() > max_tokens {
            let problem =
                format!("a text has {} tokens, and the model takes {max_tokens}", tokens.len());
            return Err(Failure::new(Code::LIMIT, problem)
                .hint("Split it into shorter ones.")
                .into());
        }
        l2_normalize(self.word_embeddings.device().with_context(|| self.forward(tokens))?)
    }

    fn forward(&self, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
        let word_embeddings =
            self.word_embeddings.embedding(&Tensor::new(tokens, self.word_embeddings.device())?)?;
        let mut state =
            self.norm.forward(&(word_embeddings + self.positions.narrow(0, 0, tokens.len())?)?)?;
        for layer in &self.layers {
            state = layer.forward(&state, self.heads)?;
        }
        if self.cls_pooling { state.get(0) } else { state.mean(0) }?.to_vec1()
    }
}

pub(crate) fn l2_normalize(vector: Vec<f32>) -> Result<Vec<f32>> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    if !length.is_normal() {
        return Err(damaged("its weights give results that are not numbers"));
    }
    Ok(vector.into_iter().map(|number| number / length).collect())
}

impl Layer {
    fn forward(&self, input: &Tensor, heads: usize) -> candle_core::Result<Tensor> {
        let [queries, keys, values] = self.projections.each_ref().map(|projection| {
            let by_token = projection.forward(input)?.reshape((input.dim(0)?, heads, ()))?;
            by_token.transpose(0, 1)?.contiguous()
        });
        let keys = keys?;
        let scores = (queries?.matmul(&keys.t()?)? / (keys.dim(2)? as f64).sqrt())?;
        let mixed = ops::softmax_last_dim(&scores)?.matmul(&values?)?;
        let mixed = mixed.transpose(0, 1)?.reshape(input.shape())?;
        let add = |(linear, norm): &(Linear, LayerNorm), new: &Tensor, old: &Tensor| {
            norm.forward(&(linear.forward(new)? + old)?)
        };
        let attended = add(&self.attention_output, &mixed, input)?;
        add(&self.output, &self.intermediate.forward(&attended)?.gelu_erf()?, &attended)
    }
}
