//! Whisper's encoder and decoder, from tensors named as Transformers saves them.

use candle_core::{Module, Result, Tensor};
use candle_nn::{LayerNorm, ops};
use serde::Deserialize;

use crate::{
    convolution::Convolution,
    product, unusable,
    weights::{Matrix, Weights},
};

/// From `config.json`.
#[derive(Deserialize)]
pub(super) struct Shape {
    pub(super) num_mel_bins: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
}

pub(super) struct Network {
    entrance: [(Convolution, Tensor); 2],
    encoder: Stack,
    decoder: Stack,
    /// Also scores the next token.
    words: Matrix,
}

struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    own: Attention,
    /// Only the decoder has it.
    to_sound: Option<Attention>,
    norm: LayerNorm,
    widened: Linear,
    narrowed: Linear,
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

/// Keys and values, each heads by places by width.
type Memory = [Tensor; 2];

/// What each of the decoder's layers keeps from one token to the next.
pub(super) struct Decoding {
    sound: Vec<Memory>,
    text: Vec<Option<Memory>>,
    length: usize,
}

impl Network {
    pub(super) fn read(weights: &Weights, shape: &Shape) -> unusable::Result<Self> {
        let entrance = |name, stride| -> unusable::Result<_> {
            let part = |part| weights.floats(&format!("model.encoder.{name}.{part}"));
            Ok((Convolution::new(&part("weight")?, stride, 1)?, part("bias")?))
        };
        let stack = |name, layers, heads| Stack::read(weights, name, layers, heads);
        Ok(Self {
            entrance: [entrance("conv1", 1)?, entrance("conv2", 2)?],
            encoder: stack("model.encoder", shape.encoder_layers, shape.encoder_attention_heads)?,
            decoder: stack("model.decoder", shape.decoder_layers, shape.decoder_attention_heads)?,
            words: weights.matrix("model.decoder.embed_tokens.weight")?,
        })
    }

    /// `state` has a row of bands for each 10 ms of a whole window.
    pub(super) fn listen(&self, mut state: Tensor) -> Result<Decoding> {
        for (convolution, bias) in &self.entrance {
            state = convolution.apply(&state)?.broadcast_add(bias)?.gelu_erf()?;
        }
        state = (state + &self.encoder.positions)?;
        for layer in &self.encoder.layers {
            state = layer.forward(&state, &mut None, None)?;
        }
        let sound = self.encoder.norm.forward(&state)?;
        let attentions = self.decoder.layers.iter().flat_map(|layer| &layer.to_sound);
        let sound: Vec<_> = attentions.map(|it| it.memory(&sound)).collect::<Result<_>>()?;
        Ok(Decoding { text: vec![None; sound.len()], sound, length: 0 })
    }

    /// Adds a token, and scores each that could follow it.
    pub(super) fn next(&self, token: u32, decoding: &mut Decoding) -> Result<Vec<f32>> {
        let Stack { positions, layers, norm } = &self.decoder;
        let word = self.words.rows(&Tensor::new(&[token], positions.device())?)?;
        let mut state = (word + positions.narrow(0, decoding.length, 1)?)?;
        for ((layer, text), sound) in layers.iter().zip(&mut decoding.text).zip(&decoding.sound) {
            state = layer.forward(&state, text, Some(sound))?;
        }
        decoding.length += 1;
        self.words.apply(&norm.forward(&state)?)?.squeeze(0)?.to_vec1()
    }
}

impl Stack {
    fn read(weights: &Weights, name: &str, layers: usize, heads: usize) -> unusable::Result<Self> {
        let linear = |name: String| -> unusable::Result<_> {
            let bias = weights.optional(&format!("{name}.bias"))?;
            Ok(Linear(weights.matrix(&format!("{name}.weight"))?, bias))
        };
        let norm = |name: String| -> unusable::Result<_> {
            let part = |part| weights.floats(&format!("{name}layer_norm.{part}"));
            Ok(LayerNorm::new(part("weight")?, part("bias")?, 1e-5))
        };
        let attention = |name: String| -> unusable::Result<_> {
            let part = |part| linear(format!("{name}.{part}_proj"));
            let (queries, keys, values, output) =
                (part("q")?, part("k")?, part("v")?, part("out")?);
            Ok(Attention { norm: norm(format!("{name}_"))?, queries, keys, values, output, heads })
        };
        let layer = |index| -> unusable::Result<_> {
            let part = |part| format!("{name}.layers.{index}.{part}");
            let to_sound = name.ends_with("decoder").then(|| attention(part("encoder_attn")));
            Ok(Layer {
                own: attention(part("self_attn"))?,
                to_sound: to_sound.transpose()?,
                norm: norm(part("final_"))?,
                widened: linear(part("fc1"))?,
                narrowed: linear(part("fc2"))?,
            })
        };
        Ok(Self {
            positions: weights.floats(&format!("{name}.embed_positions.weight"))?,
            layers: (0..layers).map(layer).collect::<unusable::Result<_>>()?,
            norm: norm(format!("{name}."))?,
        })
    }
}

impl Layer {
    /// The decoder takes one token at a time, so there is never a later one to hide from it.
    fn forward(
        &self,
        input: &Tensor,
        earlier: &mut Option<Memory>,
        sound: Option<&Memory>,
    ) -> Result<Tensor> {
        let normed = self.own.norm.forward(input)?;
        let mut memory = self.own.memory(&normed)?;
        for (new, old) in memory.iter_mut().zip(earlier.iter().flatten()) {
            *new = Tensor::cat(&[old, &*new], 1)?;
        }
        let mut state = (input + self.own.attend(&normed, earlier.insert(memory))?)?;
        if let Some((attention, sound)) = self.to_sound.as_ref().zip(sound) {
            state = (&state + attention.attend(&attention.norm.forward(&state)?, sound)?)?;
        }
        let widened = self.widened.apply(&self.norm.forward(&state)?)?.gelu_erf()?;
        state + self.narrowed.apply(&widened)?
    }
}

impl Attention {
    fn by_head(&self, linear: &Linear, input: &Tensor) -> Result<Tensor> {
        linear.apply(input)?.reshape((input.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()
    }

    fn memory(&self, input: &Tensor) -> Result<Memory> {
        Ok([self.by_head(&self.keys, input)?, self.by_head(&self.values, input)?])
    }

    /// A head at a time, since all of the encoder's scores at once would not stay in the cache.
    fn attend(&self, input: &Tensor, [keys, values]: &Memory) -> Result<Tensor> {
        let queries = (self.by_head(&self.queries, input)? / (keys.dim(2)? as f64).sqrt())?;
        let head = |index| {
            let part = |all: &Tensor| all.narrow(0, index, 1);
            let scores = product::by_transpose(&part(&queries)?, &part(keys)?)?;
            product::plain(&ops::softmax_last_dim(&scores)?, &part(values)?)?.squeeze(0)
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
