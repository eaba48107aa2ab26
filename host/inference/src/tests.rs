mod caching;
mod downloads;
mod generation;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod loading;
mod peers;

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_test_models::TinyModel;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{ChatModel, Generation, LoadOptions, Progress, Prompt, decoder::KvCache};

fn temp_gguf(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tiny.gguf");
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn load(path: &Path, context_tokens: Option<usize>) -> Result<ChatModel, Failure> {
    ChatModel::load(path, &LoadOptions { context_tokens, cache: None }, |_| {})
}

fn tokenize(chat: &ChatModel, prompt: &Prompt) -> Vec<u32> {
    chat.tokenize(&prompt.messages, &prompt.tools).unwrap()
}

fn load_chat(model: TinyModel) -> ChatModel {
    load(&temp_gguf(&model.gguf(false)).1, None).unwrap()
}

fn user_prompt(text: &str) -> Prompt {
    let messages = vec![json!({"role": "user", "content": text})];
    Prompt { messages, temperature: Some(0.0), ..Prompt::default() }
}

fn tool(name: &str, parameters: Value) -> Value {
    let function = json!({"name": name, "description": "Does it.", "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn generate(chat: &mut ChatModel, prompt: &Prompt) -> (String, Generation) {
    let mut text = String::new();
    let reply = chat.generate(prompt, |progress| {
        if let Progress::Token(piece) = progress {
            text.push_str(piece);
        }
        true
    });
    (text, reply.unwrap())
}

/// Returns the logits after `tokens`, fed `stride` at a time.
fn logits(chat: &ChatModel, tokens: &[u32], stride: usize) -> Vec<f32> {
    let mut cache = KvCache::default();
    let all = tokens.chunks(stride).map(|some| chat.decoder.next_logits(some, &mut cache).unwrap());
    all.fold(Vec::new(), |_, last| last)
}

#[track_caller]
fn assert_close(ours: &[f32], theirs: &[f32], tolerance: f32) {
    assert_eq!(ours.len(), theirs.len());
    let max_error = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(max_error <= tolerance, "they differ by {max_error}");
}
