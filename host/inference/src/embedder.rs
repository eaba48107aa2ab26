//! Sentence embeddings from a BERT model.

use std::path::{Path, PathBuf};

use agentos_protocol::{Code, Failure};
use candle_core::{Module, Tensor};
use candle_nn::{LayerNorm, Linear, ops};
use tokenizers::Tokenizer;

use crate::{
    memory,
    unusable::{Result, Unusable, damaged},
    vocabulary::tokenizer_in,
    weights::{self, Weights},
};

pub(crate) const POOLING: &str = "1_Pooling/config.json";

/// A model in memory that turns a text into a vector.
pub struct Embedder {
    path: PathBuf,
    tokenizer: Tokenizer,
    words: Tensor,
    /// With the vector of the first segment added, since no text has a second.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    /// The first token stands for the text, rather than the mean of all.
    takes_first: bool,
}

struct Layer {
    projections: [Linear; 3],
    attended: (Linear, LayerNorm),
    widened: Linear,
    output: (Linear, LayerNorm),
}

impl Embedder {
    /// `path` is a folder as sentence-transformers saves it.
    pub fn load(path: &Path) -> std::result::Result<Self, Failure> {
        Self::read(path).map_err(|unusable| unusable.explain(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let weights = Weights::open(path)?;
        let config = path.is_dir().then(|| weights::settings(path, "config.json")).transpose()?;
        let config = config.filter(|it| it["model_type"] == "bert" && it["hidden_act"] == "gelu");
        let config = config.ok_or_else(|| {
            Unusable::Unsupported("no BERT network in safetensors, which embeddings need".into())
        })?;
        memory::require(path, weights.memory()?, memory::available())?;
        let count = |key| {
            let found = config[key].as_u64().filter(|count| *count > 0);
            found.map(|count| count as usize).ok_or_else(|| damaged(format!("bad {key}")))
        };
        let prefix = if weights.has("embeddings.LayerNorm.weight") { "" } else { "bert." };
        let tensor = |name: &str, part| weights.floats(&format!("{prefix}{name}.{part}"));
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
                attended: output("attention.output")?,
                widened: linear(&name("intermediate.dense"))?,
                output: output("output")?,
            })
        };
        let table = |name| tensor(&format!("embeddings.{name}_embeddings"), "weight");
        let pooling = path.join(POOLING).exists().then(|| weights::settings(path, POOLING));
        Ok(Self {
            path: path.to_owned(),
            tokenizer: tokenizer_in(path)?,
            words: table("word")?,
            positions: table("position")?.broadcast_add(&table("token_type")?.get(0)?)?,
            norm: norm("embeddings")?,
            layers: (0..count("num_hidden_layers")?).map(layer).collect::<Result<_>>()?,
            heads: count("num_attention_heads")?,
            takes_first: pooling
                .transpose()?
                .is_some_and(|it| it["pooling_mode_cls_token"] == true),
        })
    }

    /// A vector of length one. A text that is too long is refused, not cut.
    pub fn embed(&self, text: &str) -> std::result::Result<Vec<f32>, Failure> {
        self.vector(text).map_err(|unusable| unusable.explain(&self.path))
    }

    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(damaged)?;
        let (tokens, most) = (encoding.get_ids(), self.positions.dim(0)?);
        if tokens.len() > most {
            let problem = format!("a text has {} tokens, and the model takes {most}", tokens.len());
            return Err(Failure::new(Code::LIMIT, problem)
                .hint("Split it into shorter ones.")
                .into());
        }
        unit(self.words.device().with_context(|| self.forward(tokens))?)
    }

    fn forward(&self, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
        let words = self.words.embedding(&Tensor::new(tokens, self.words.device())?)?;
        let mut state =
            self.norm.forward(&(words + self.positions.narrow(0, 0, tokens.len())?)?)?;
        for layer in &self.layers {
            state = layer.forward(&state, self.heads)?;
        }
        if self.takes_first { state.get(0) } else { state.mean(0) }?.to_vec1()
    }
}

/// The same direction, with length one.
pub(crate) fn unit(vector: Vec<f32>) -> Result<Vec<f32>> {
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
        let attended = add(&self.attended, &mixed, input)?;
        add(&self.output, &self.widened.forward(&attended)?.gelu_erf()?, &attended)
    }
}
