//! Whisper's encoder and decoder, from tensors named as Transformers saves them.

use candle_core::{Module, Result, Tensor};
use candle_nn::{LayerNorm, ops};
use serde::Deserialize;

use crate::{
    convolution::Conv1d,
    error, matmul,
    weights::{Matrix, Weights},
};

/// The hyperparameters in `config.json`.
#[derive(Deserialize)]
pub(super) struct WhisperConfig {
    pub(super) num_mel_bins: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
}

pub(super) struct WhisperModel {
    convolutions: [(Conv1d, Tensor); 2],
    encoder: LayerStack,
    decoder: LayerStack,
    /// The token embeddings, which are also the output projection.
    token_embeddings: Tensor,
}

struct LayerStack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    self_attention: Attention,
    /// Only the decoder has cross-attention.
    cross_attention: Option<Attention>,
    norm: LayerNorm,
    fc1: Linear,
    fc2: Linear,
}

struct Attention {
    norm: LayerNorm,
    queries: Linear,
    keys: Linear,
    values: Linear,
    output: Linear,
    heads: usize,
}

struct Linear(Matrix, Option<Tensor>);

/// Keys and values, each `(heads, positions, head_dim)`.
type KeyValues = [Tensor; 2];

/// The KV caches of the decoder's layers.
pub(super) struct DecoderCache {
    audio: Vec<KeyValues>,
    text: Vec<Option<KeyValues>>,
    length: usize,
}

impl WhisperModel {
    pub(super) fn read(weights: &Weights, config: &WhisperConfig) -> error::Result<Self> {
        let convolutions = |name, stride| -> error::Result<_> {
            let part = |part| weights.tensor_f32(&format!("model.encoder.{name}.{part}"));
            Ok((Conv1d::new(&part("weight")?, stride, 1)?, part("bias")?))
        };
        let stack = |name, layers, heads| LayerStack::read(weights, name, layers, heads);
        Ok(Self {
            convolutions: [convolutions("conv1", 1)?, convolutions("conv2", 2)?],
            encoder: stack("model.encoder", config.encoder_layers, config.encoder_attention_heads)?,
            decoder: stack("model.decoder", config.decoder_layers, config.decoder_attention_heads)?,
            token_embeddings: weights.tensor_f32("model.decoder.embed_tokens.weight")?,
        })
    }

    /// Runs the encoder. `state` has a row of mel bands for each 10 ms of a whole window.
    pub(super) fn encode(&self, mut state: Tensor) -> Result<DecoderCache> {
        for (convolution, bias) in &self.convolutions {
            state = convolution.apply(&state)?.broadcast_add(bias)?.gelu_erf()?;
        }
        state = (state + &self.encoder.positions)?;
        for layer in &self.encoder.layers {
            state = layer.forward(&state, &mut None, None)?;
        }
        let audio = self.encoder.norm.forward(&state)?;
        let attentions = self.decoder.layers.iter().flat_map(|layer| &layer.cross_attention);
        let audio: Vec<_> = attentions.map(|it| it.key_values(&audio)).collect::<Result<_>>()?;
        Ok(DecoderCache { text: vec![None; audio.len()], audio, length: 0 })
    }

    /// Feeds a token to the decoder, and returns the logits for the next.
    pub(super) fn next_logits(&self, token: u32, cache: &mut DecoderCache) -> Result<Vec<f32>> {
        let LayerStack { positions, layers, norm } = &self.decoder;
        let embedding = self.token_embeddings.narrow(0, token as usize, 1)?;
        let mut state = (embedding + positions.narrow(0, cache.length, 1)?)?;
        for ((layer, text), audio) in layers.iter().zip(&mut cache.text).zip(&cache.audio) {
            state = layer.forward(&state, text, Some(audio))?;
        }
        cache.length += 1;
        let normed = norm.forward(&state)?.unsqueeze(0)?;
        matmul::mul_transposed(&normed, &self.token_embeddings.unsqueeze(0)?)?
            .flatten_all()?
            .to_vec1()
    }
}

impl LayerStack {
    fn read(weights: &Weights, name: &str, layers: usize, heads: usize) -> error::Result<Self> {
        let linear = |name: String| -> error::Result<_> {
            let bias = weights.optional(&format!("{name}.bias"))?;
            Ok(Linear(weights.matrix(&format!("{name}.weight"))?, bias))
        };
        let norm = |name: String| -> error::Result<_> {
            let part = |part| weights.tensor_f32(&format!("{name}layer_norm.{part}"));
            Ok(LayerNorm::new(part("weight")?, part("bias")?, 1e-5))
        };
        let attention = |name: String| -> error::Result<_> {
            let part = |part| linear(format!("{name}.{part}_proj"));
            Ok(Attention {
                queries: part("q")?,
                keys: part("k")?,
                values: part("v")?,
                output: part("out")?,
                norm: norm(format!("{name}_"))?,
                heads,
            })
        };
        let layer = |index| -> error::Result<_> {
            let part = |part| format!("{name}.layers.{index}.{part}");
            let cross_attention =
                name.ends_with("decoder").then(|| attention(part("encoder_attn")));
            Ok(Layer {
                self_attention: attention(part("self_attn"))?,
                cross_attention: cross_attention.transpose()?,
                norm: norm(part("final_"))?,
                fc1: linear(part("fc1"))?,
                fc2: linear(part("fc2"))?,
            })
        };
        Ok(Self {
            positions: weights.tensor_f32(&format!("{name}.embed_positions.weight"))?,
            layers: (0..layers).map(layer).collect::<error::Result<_>>()?,
            norm: norm(format!("{name}."))?,
        })
    }
}

impl Layer {
    /// The decoder takes one token at a time, so it needs no causal mask.
    fn forward(
        &self,
        input: &Tensor,
        earlier: &mut Option<KeyValues>,
        audio: Option<&KeyValues>,
    ) -> Result<Tensor> {
        let normed = self.self_attention.norm.forward(input)?;
        let mut key_values = self.self_attention.key_values(&normed)?;
        for (new, old) in key_values.iter_mut().zip(earlier.iter().flatten()) {
            *new = Tensor::cat(&[old, &*new], 1)?;
        }
        let mut state =
            (input + self.self_attention.attend(&normed, earlier.insert(key_values))?)?;
        if let Some((attention, audio)) = self.cross_attention.as_ref().zip(audio) {
            state = (&state + attention.attend(&attention.norm.forward(&state)?, audio)?)?;
        }
        let fc1 = self.fc1.apply(&self.norm.forward(&state)?)?.gelu_erf()?;
        state + self.fc2.apply(&fc1)?
    }
}

impl Attention {
    fn by_head(&self, linear: &Linear, input: &Tensor) -> Result<Tensor> {
        linear.apply(input)?.reshape((input.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()
    }

    fn key_values(&self, input: &Tensor) -> Result<KeyValues> {
        Ok([self.by_head(&self.keys, input)?, self.by_head(&self.values, input)?])
    }

    /// Attends one head at a time, since all of the encoder's scores at once would not stay in the
    /// CPU's cache.
    fn attend(&self, input: &Tensor, [keys, values]: &KeyValues) -> Result<Tensor> {
        let queries = (self.by_head(&self.queries, input)? / (keys.dim(2)? as f64).sqrt())?;
        let head = |index| {
            let part = |all: &Tensor| all.narrow(0, index, 1);
            let scores = matmul::mul_transposed(&part(&queries)?, &part(keys)?)?;
            matmul::mul(&ops::softmax_last_dim(&scores)?, &part(values)?)?.squeeze(0)
        };
        let heads: Vec<_> = (0..self.heads).map(head).collect::<Result<_>>()?;
        self.output.apply(&Tensor::cat(&heads, 1)?)
    }
}

impl Linear {
    fn apply(&self, input: &Tensor) -> Result<Tensor> {
        let output = self.0.apply(input)?;
        self.1.as_ref().map_or(Ok(output.clone()), |bias| output.broadcast_add(bias))
    }
}
