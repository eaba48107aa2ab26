//! Models of two layers and random weights, in both formats. A bigram makes one token follow
//! another, which is enough to make such a model greet or call a tool.

use std::{collections::HashMap, fs, io::Cursor, path::Path};

use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
};
use serde_json::json;

const TEMPLATE: &str = include_str!("tiny.jinja");
/// K-quantisation needs a multiple of 256.
const HIDDEN_SIZE: usize = 256;
const LAYERS: usize = 2;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
const CONTEXT_TOKENS: usize = 16_384;
const ROPE_THETA: f32 = 50_000.0;
const CONTROL_TOKENS: [&str; 3] = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"];
const TAGS: [&str; 4] = ["<tool_call>", "</tool_call>", "<think>", "</think>"];
/// With the 256 bytes, the controls and the tags, these make a multiple of 16 tokens.
const MERGES: [&str; 9] = ["H i", "a n", "a r", "e r", "e s", "i n", "o n", "r e", "s t"];

/// The recipe for a model. The seed is fixed, so the weights are the same each time.
#[derive(Clone, Copy)]
pub struct TinyModel {
    /// The architecture: `qwen3`, `qwen2` or `llama`.
    pub architecture: &'static str,
    /// Pairs of a token and the one that follows it wherever that is allowed. `Ċ` is a line break.
    pub bigrams: &'static [[&'static str; 2]],
}

impl TinyModel {
    /// Has no bigrams, so it writes noise.
    pub const RANDOM: Self = Self { architecture: "qwen3", bigrams: &[] };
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
        let text = |text: &str| Value::String(text.to_owned());
        let count = |count: usize| Value::U32(count as u32);
        let kind = |it: &String| match it.as_str() {
            it if CONTROL_TOKENS.contains(&it) => Value::I32(3),
            it if TAGS.contains(&it) => Value::I32(4),
            _ => Value::I32(1),
        };
        let own = [
            ("block_count", count(LAYERS)),
            ("context_length", count(CONTEXT_TOKENS)),
            ("embedding_length", count(HIDDEN_SIZE)),
            ("feed_forward_length", count(2 * HIDDEN_SIZE)),
            ("attention.head_count", count(HEADS)),
            ("attention.head_count_kv", count(KV_HEADS)),
            ("attention.key_length", count(self.head_dim())),
            ("attention.value_length", count(self.head_dim())),
            ("attention.layer_norm_rms_epsilon", Value::F32(1e-6)),
            ("rope.freq_base", Value::F32(ROPE_THETA)),
        ];
        let own = own.map(|(key, value)| (format!("{}.{key}", self.architecture), value));
        let shared = [
            ("general.architecture", text(self.architecture)),
            ("tokenizer.chat_template", text(TEMPLATE)),
            ("tokenizer.ggml.model", text("gpt2")),
            ("tokenizer.ggml.pre", text("qwen2")),
            ("tokenizer.ggml.tokens", Value::Array(tokens().iter().map(|it| text(it)).collect())),
            ("tokenizer.ggml.token_type", Value::Array(tokens().iter().map(kind).collect())),
            ("tokenizer.ggml.merges", Value::Array(MERGES.map(text).into())),
            ("tokenizer.ggml.bos_token_id", count(id("<|endoftext|>"))),
            ("tokenizer.ggml.eos_token_id", count(id("<|im_end|>"))),
            ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
        ];
        let own = own.iter().map(|(key, value)| (key.as_str(), value));
        let metadata: Vec<_> = shared.iter().map(|(key, it)| (*key, it)).chain(own).collect();

        let stored = |([name, _], tensor): ([String; 2], Tensor)| {
            let kind = match quantised && tensor.rank() == 2 {
                true if name.contains("ffn_down") || name == "output.weight" => GgmlDType::Q6K,
                true => GgmlDType::Q4K,
                false => GgmlDType::F32,
            };
            (name, QTensor::quantize(&tensor, kind).unwrap())
        };
        let tensors: Vec<_> = self.tensors().into_iter().map(stored).collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, it)| (name.as_str(), it)).collect();
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).unwrap();
        file.into_inner()
    }

    /// Saves the model in a folder, as Transformers does.
    pub fn save(&self, folder: &Path) {
        let config = json!({
            "model_type": self.architecture,
            "num_hidden_layers": LAYERS,
            "max_position_embeddings": CONTEXT_TOKENS,
            "hidden_size": HIDDEN_SIZE,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "head_dim": self.head_dim(),
            "rope_theta": ROPE_THETA,
        });
        let added = CONTROL_TOKENS.iter().chain(&TAGS).map(|token| {
            json!({
                "id": id(token), "content": token, "special": CONTROL_TOKENS.contains(token),
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            })
        });
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
        let vocabulary: HashMap<_, _> = tokens().into_iter().zip(0..).collect();
        let tokenizer = json!({
            "version": "1.0",
            "added_tokens": added.collect::<Vec<_>>(),
            "pre_tokenizer": bytes,
            "decoder": bytes,
            "model": {"type": "BPE", "vocab": vocabulary, "merges": MERGES},
        });
        fs::create_dir_all(folder).unwrap();
        for (name, contents) in [
            ("config.json", config),
            ("tokenizer.json", tokenizer),
            ("tokenizer_config.json", json!({"chat_template": TEMPLATE})),
        ] {
            fs::write(folder.join(name), contents.to_string()).unwrap();
        }
        let tensors = self.tensors().into_iter().map(|([_, name], tensor)| (name, tensor));
        candle_core::safetensors::save(&tensors.collect(), folder.join("model.safetensors"))
            .unwrap();
    }

    /// Qwen3's heads together are wider than the model.
    fn head_dim(&self) -> usize {
        HIDDEN_SIZE / HEADS * if self.architecture == "qwen3" { 2 } else { 1 }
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
        for layer in 0..LAYERS {
            let names = |[in_gguf, in_folder]: [&str; 2], part: &str| {
                let in_folder = format!("model.layers.{layer}.{in_folder}.{part}");
                [format!("blk.{layer}.{in_gguf}.{part}"), in_folder]
            };
            let mut norms = vec![
                (["attn_norm", "input_layernorm"], HIDDEN_SIZE),
                (["ffn_norm", "post_attention_layernorm"], HIDDEN_SIZE),
            ];
            if self.architecture == "qwen3" {
                norms.push((["attn_q_norm", "self_attn.q_norm"], head));
                norms.push((["attn_k_norm", "self_attn.k_norm"], head));
            }
            for (stems, width) in norms {
                all.push((names(stems, "weight"), vector(noise(width, 1.5, 0.5))));
            }
            for (stems, rows, width, biased) in [
                (["attn_q", "self_attn.q_proj"], HEADS * head, HIDDEN_SIZE, true),
                (["attn_k", "self_attn.k_proj"], KV_HEADS * head, HIDDEN_SIZE, true),
                (["attn_v", "self_attn.v_proj"], KV_HEADS * head, HIDDEN_SIZE, true),
                (["attn_output", "self_attn.o_proj"], HIDDEN_SIZE, HEADS * head, false),
                (["ffn_gate", "mlp.gate_proj"], 2 * HIDDEN_SIZE, HIDDEN_SIZE, false),
                (["ffn_up", "mlp.up_proj"], 2 * HIDDEN_SIZE, HIDDEN_SIZE, false),
                (["ffn_down", "mlp.down_proj"], HIDDEN_SIZE, 2 * HIDDEN_SIZE, false),
            ] {
                all.push((names(stems, "weight"), matrix(noise(rows * width, 0.0, 0.08), width)));
                if biased && self.architecture == "qwen2" {
                    all.push((names(stems, "bias"), vector(noise(rows, 0.0, 0.5))));
                }
            }
        }
        all
    }
}

fn tokens() -> Vec<String> {
    // How byte-level BPE spells the 188 printable bytes, and then the other 68.
    let bytes = ('!'..='~').chain('¡'..='¬').chain('®'..='ÿ').chain(('Ā'..).take(68));
    let pairs = MERGES.map(|pair| pair.replace(' ', ""));
    let added = CONTROL_TOKENS.into_iter().chain(TAGS).map(String::from);
    bytes.map(String::from).chain(pairs).chain(added).collect()
}

fn id(token: &str) -> usize {
    tokens().iter().position(|known| known == token).unwrap()
}
