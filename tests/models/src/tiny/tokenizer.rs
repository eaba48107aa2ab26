//! A vocabulary of every byte, nine longer tokens, and ChatML's controls and tags.

use std::collections::HashMap;

use candle_core::quantized::gguf_file::Value;
use serde_json::json;

const CONTROL_TOKENS: [&str; 3] = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"];
const TAGS: [&str; 4] = ["<tool_call>", "</tool_call>", "<think>", "</think>"];
/// With the 256 bytes, the controls and the tags, these make a multiple of 16 tokens.
const MERGES: [&str; 9] = ["H i", "a n", "a r", "e r", "e s", "i n", "o n", "r e", "s t"];
/// SentencePiece's tokens in their place, the best first.
const PIECES: [&str; 9] = ["▁r", "re", "an", "▁ran", "▁", "a", "n", "r", "e"];

pub(super) fn tokens() -> Vec<String> {
    // How byte-level BPE spells the 188 printable bytes, and then the other 68.
    let bytes = ('!'..='~').chain('¡'..='¬').chain('®'..='ÿ').chain(('Ā'..).take(68));
    let pairs = MERGES.map(|pair| pair.replace(' ', ""));
    bytes.map(String::from).chain(pairs).chain(added_tokens()).collect()
}

pub(super) fn id(token: &str) -> usize {
    tokens().iter().position(|known| known == token).unwrap()
}

pub(super) fn gguf_settings(family: &str) -> Vec<(String, Value)> {
    let text = |text: &str| Value::String(text.to_owned());
    let kind = |token: &String| match token.as_str() {
        it if CONTROL_TOKENS.contains(&it) => Value::I32(3),
        it if TAGS.contains(&it) => Value::I32(4),
        it if it.starts_with("<0x") => Value::I32(6),
        _ => Value::I32(1),
    };
    let rules = match family {
        "gemma3" | "mistral" => None,
        "llama3" => Some("llama-bpe"),
        "phi3" => Some("gpt-4o"),
        "granite" => Some("refact"),
        "smollm3" => Some("smaug-bpe"),
        _ => Some("qwen2"),
    };
    let (tokens, mut settings) = match rules {
        Some(rules) => {
            let merges = Value::Array(MERGES.map(text).into());
            (tokens(), vec![("model", text("gpt2")), ("pre", text(rules)), ("merges", merges)])
        }
        None => {
            let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
            let tokens: Vec<_> =
                bytes.chain(PIECES.map(Into::into)).chain(added_tokens()).collect();
            let scores = (0..tokens.len()).map(|rank| Value::F32(-(rank as f32))).collect();
            let adds_space = ("add_space_prefix", Value::Bool(family == "mistral"));
            (tokens, vec![("model", text("llama")), ("scores", Value::Array(scores)), adds_space])
        }
    };
    settings.extend([
        ("tokens", Value::Array(tokens.iter().map(|it| text(it)).collect())),
        ("token_type", Value::Array(tokens.iter().map(kind).collect())),
        ("bos_token_id", Value::U32(id("<|endoftext|>") as u32)),
        ("eos_token_id", Value::U32(id("<|im_end|>") as u32)),
        ("add_bos_token", Value::Bool(false)),
    ]);
    settings.into_iter().map(|(key, value)| (format!("tokenizer.ggml.{key}"), value)).collect()
}

pub(super) fn tokenizer_json() -> serde_json::Value {
    let added = added_tokens().map(|token| {
        json!({
            "id": id(&token), "content": token, "special": CONTROL_TOKENS.contains(&&*token),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
    let vocabulary: HashMap<_, _> = tokens().into_iter().zip(0..).collect();
    json!({
        "version": "1.0",
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": MERGES},
    })
}

fn added_tokens() -> impl Iterator<Item = String> {
    CONTROL_TOKENS.into_iter().chain(TAGS).map(String::from)
}
