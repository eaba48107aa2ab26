//! Models of a few layers and random weights, in both formats. A bigram makes one token follow
//! another, which is enough to make such a model greet or call a tool.

mod settings;
mod tokenizer;

use std::{fs, io::Cursor, path::Path};

use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
};
use serde_json::json;
use tokenizer::{id, tokens};

const TEMPLATE: &str = include_str!("tiny.jinja");
/// K-quantisation needs a multiple of 256.
const HIDDEN_SIZE: usize = 256;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;

/// The recipe for a model. The seed is fixed, so the weights are the same each time.
#[derive(Clone, Copy)]
pub struct TinyModel {
    /// One of [`Self::FAMILIES`].
    pub family: &'static str,
    /// Pairs of a token and the one that follows it wherever that is allowed. `Ċ` is a line break.
    pub bigrams: &'static [[&'static str; 2]],
}

impl TinyModel {
    /// The families that a model can imitate. Bigrams need one whose tokenizer is not SentencePiece.
    pub const FAMILIES: [&str; 9] =
        ["qwen3", "qwen2", "llama", "llama3", "mistral", "gemma3", "phi3", "granite", "smollm3"];
    /// Has no bigrams, so it writes noise.
    pub const RANDOM: Self = Self { family: "qwen3", bigrams: &[] };
    /// Says "Hi", whatever it is asked.
    pub const GREETER: Self =
        Self { bigrams: &[["Ċ", "Hi"], ["Hi", "<|im_end|>"]], ..Self::RANDOM };
    /// Opens a call, fills it with noise unless it is held to a schema, and stops after it.
    pub const CALLER: Self = Self {
        bigrams: &[
            ["Ċ", "<tool_call>"],
            ["<tool_call>", "{"],
            ["}", "</tool_call>"],
            ["</tool_call>", "<|im_end|>"],
        ],
        ..Self::RANDOM
    };

    /// Returns the model as a GGUF file. A quantised one mixes Q4_K and Q6_K as Q4_K_M does.
    pub fn gguf(&self, quantised: bool) -> Vec<u8> {
        let mut settings = [self.gguf_settings(), tokenizer::gguf_settings(self.family)].concat();
        for (key, text) in [
            ("general.architecture", self.gguf_architecture()),
            ("tokenizer.chat_template", TEMPLATE),
        ] {
            settings.push((key.to_owned(), Value::String(text.to_owned())));
        }
        let metadata: Vec<_> = settings.iter().map(|(key, value)| (key.as_str(), value)).collect();

        let stored = |([name, _], tensor): ([String; 2], Tensor)| {
            let kind = match quantised && tensor.rank() == 2 {
                true if name.contains("ffn_down") || name == "output.weight" => GgmlDType::Q6K,
                true => GgmlDType::Q4K,
                false => GgmlDType::F32,
            };
            let tensor = self.converted(&name, tensor);
            (name, QTensor::quantize(&tensor, kind).unwrap())
        };
        let factors = self.gguf_rope_factors().into_iter().map(|(name, factors)| {
            ([name.to_owned(), String::new()], Tensor::new(factors, &Device::Cpu).unwrap())
        });
        let tensors: Vec<_> = factors.chain(self.tensors()).map(stored).collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, it)| (name.as_str(), it)).collect();
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).unwrap();
        file.into_inner()
    }

    /// Saves the model in a folder, as Transformers does.
    pub fn save(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        for (name, contents) in [
            ("config.json", self.config_json()),
            ("tokenizer.json", tokenizer::tokenizer_json()),
            ("tokenizer_config.json", json!({"chat_template": TEMPLATE})),
        ] {
            fs::write(folder.join(name), contents.to_string()).unwrap();
        }
        let tensors = self.tensors().into_iter().map(|([_, name], tensor)| (name, tensor));
        candle_core::safetensors::save(&tensors.collect(), folder.join("model.safetensors"))
            .unwrap();
    }

    /// Changes a tensor as llama.cpp's converter does.
    fn converted(&self, name: &str, tensor: Tensor) -> Tensor {
        let is_rotated = name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight");
        match self.gguf_architecture() {
            "gemma3" if name.ends_with("norm.weight") => (tensor + 1.0).unwrap(),
            "llama" | "granite" | "smollm3" if is_rotated => {
                let halves = tensor.reshape(((), 2, self.head_dim() / 2, HIDDEN_SIZE)).unwrap();
                halves.transpose(1, 2).unwrap().reshape(tensor.shape()).unwrap()
            }
            _ => tensor,
        }
    }

    /// Returns the tensors, each with its name in GGUF and in safetensors.
    fn tensors(&self) -> Vec<([String; 2], Tensor)> {
        let mut random = fastrand::Rng::with_seed(7);
        let mut noise = |count: usize, middle: f32, spread: f32| -> Vec<f32> {
            (0..count).map(|_| middle + spread * (2.0 * random.f32() - 1.0)).collect()
        };
        let size = tokens().len();
        let mut embeddings = noise(size * HIDDEN_SIZE, 0.0, 1.0);
        let mut output = noise(size * HIDDEN_SIZE, 0.0, 0.2);
        for (dimension, [token, next]) in self.bigrams.iter().enumerate() {
            embeddings[id(token) * HIDDEN_SIZE + dimension] = 40.0;
            output[id(next) * HIDDEN_SIZE + dimension] = 3.0;
        }
        let matrix = |numbers: Vec<f32>, width| {
            let shape = (numbers.len() / width, width);
            Tensor::from_vec(numbers, shape, &Device::Cpu).unwrap()
        };
        let vector = |numbers: Vec<f32>| Tensor::new(numbers, &Device::Cpu).unwrap();
        let names = |names: [&str; 2]| names.map(|name| format!("{name}.weight"));
        let mut all = vec![
            (names(["token_embd", "model.embed_tokens"]), matrix(embeddings, HIDDEN_SIZE)),
            (names(["output", "lm_head"]), matrix(output, HIDDEN_SIZE)),
            (names(["output_norm", "model.norm"]), vector(noise(HIDDEN_SIZE, 1.0, 0.2))),
        ];
        let head = self.head_dim();
        for layer in 0..self.layers() {
            let names = |[in_gguf, in_folder]: [&str; 2], part: &str| {
                let in_folder = format!("model.layers.{layer}.{in_folder}.{part}");
                [format!("blk.{layer}.{in_gguf}.{part}"), in_folder]
            };
            let is_gemma = self.family == "gemma3";
            let before_ffn =
                if is_gemma { "pre_feedforward_layernorm" } else { "post_attention_layernorm" };
            let mut norms = vec![
                (["attn_norm", "input_layernorm"], HIDDEN_SIZE),
                (["ffn_norm", before_ffn], HIDDEN_SIZE),
            ];
            if is_gemma {
                norms.push((["post_attention_norm", "post_attention_layernorm"], HIDDEN_SIZE));
                norms.push((["post_ffw_norm", "post_feedforward_layernorm"], HIDDEN_SIZE));
            }
            if is_gemma || self.family == "qwen3" {
                norms.push((["attn_q_norm", "self_attn.q_norm"], head));
                norms.push((["attn_k_norm", "self_attn.k_norm"], head));
            }
            for (stems, width) in norms {
                all.push((
                    names(stems, "weight"),
                    vector(noise(width, 1.5 - f32::from(is_gemma), 0.5)),
                ));
            }
            let output = (["attn_output", "self_attn.o_proj"], HIDDEN_SIZE, HEADS * head, false);
            let down = (["ffn_down", "mlp.down_proj"], HIDDEN_SIZE, 2 * HIDDEN_SIZE, false);
            let fused_rows = (HEADS + 2 * KV_HEADS) * head;
            let matrices = match self.family {
                "phi3" => vec![
                    (["attn_qkv", "self_attn.qkv_proj"], fused_rows, HIDDEN_SIZE, false),
                    output,
                    (["ffn_up", "mlp.gate_up_proj"], 4 * HIDDEN_SIZE, HIDDEN_SIZE, false),
                    down,
                ],
                _ => vec![
                    (["attn_q", "self_attn.q_proj"], HEADS * head, HIDDEN_SIZE, true),
                    (["attn_k", "self_attn.k_proj"], KV_HEADS * head, HIDDEN_SIZE, true),
                    (["attn_v", "self_attn.v_proj"], KV_HEADS * head, HIDDEN_SIZE, true),
                    output,
                    (["ffn_gate", "mlp.gate_proj"], 2 * HIDDEN_SIZE, HIDDEN_SIZE, false),
                    (["ffn_up", "mlp.up_proj"], 2 * HIDDEN_SIZE, HIDDEN_SIZE, false),
                    down,
                ],
            };
            for (stems, rows, width, biased) in matrices {
                all.push((names(stems, "weight"), matrix(noise(rows * width, 0.0, 0.08), width)));
                if biased && self.family == "qwen2" {
                    all.push((names(stems, "bias"), vector(noise(rows, 0.0, 0.5))));
                }
            }
        }
        all
    }
}
