//! The arithmetic against other engines', on the same files.

use agentos_test_models::{PeerServer, peers};

use super::*;
use crate::Embedder;

/// With these, llama.cpp rounds nothing in its attention, and so is the reference.
const EXACT: &[&str] = &["--ctx-size", "512", "-ctk", "f32", "-ctv", "f32", "--flash-attn", "off"];
const TEXT: &str = "Naïve foxes ran 12,345 metres east.\n\n\t日本語 isn't   hard: fn main() {}";

/// Returns llama.cpp's tokens for the text, and its likeliest next tokens with their
/// log-probabilities.
fn reference(server: &PeerServer, text: &str) -> (Vec<u32>, Vec<(usize, f32)>) {
    let tokens = server.post("/tokenize", &json!({"content": text}))["tokens"].clone();
    // It reports nothing for a token that is only a part of a character, so it is made to pick "a".
    let request =
        json!({"prompt": tokens, "n_predict": 1, "n_probs": 10, "grammar": r#"root ::= "a""#});
    let reply = server.post("/completion", &request);
    let likeliest = reply["completion_probabilities"][0]["top_logprobs"].as_array().unwrap();
    let read = |it: &Value| (it["id"].as_u64().unwrap() as _, it["logprob"].as_f64().unwrap() as _);
    (serde_json::from_value(tokens).unwrap(), likeliest.iter().map(read).collect())
}

#[track_caller]
fn assert_agrees(chat: &ChatModel, tokens: &[u32], likeliest: &[(usize, f32)], tolerance: f32) {
    assert_eq!(likeliest.len(), 10);
    for stride in [1, 128] {
        let logits = logits(chat, tokens, stride);
        let total = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
        let (ours, theirs): (Vec<_>, Vec<_>) =
            likeliest.iter().map(|(token, theirs)| (logits[*token] - total, *theirs)).unzip();
        assert_close(&ours, &theirs, tolerance);
    }
}

#[test]
#[ignore = "needs llama-server: make test-full"]
fn tiny_models_score_as_in_llama_cpp() {
    // Each engine rounds its activations in its own way for quantised weights.
    let exact = TinyModel::FAMILIES.map(|family| (family, false, 0.03));
    for (family, quantised, tolerance) in exact.into_iter().chain([("qwen3", true, 0.15)]) {
        println!("{family}");
        let (_folder, path) = temp_gguf(&TinyModel { family, ..TinyModel::RANDOM }.gguf(quantised));
        let text = format!("<|im_start|>user\n{}<|im_end|>\n<think>", TEXT.repeat(3));
        let (tokens, likeliest) = reference(&PeerServer::llama(&path, EXACT), &text);
        let chat = load(&path, None).unwrap();
        assert_eq!(chat.vocabulary.encode(&text).unwrap(), tokens);
        assert_agrees(&chat, &tokens, &likeliest, tolerance);
    }
}

#[test]
#[ignore = "needs llama-server and SmolLM2: make test-full"]
fn smollm2_scores_as_in_llama_cpp_from_both_formats() {
    let server = PeerServer::llama(&PeerServer::smol_gguf(), EXACT);
    let text =
        "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n";
    let (tokens, likeliest) = reference(&server, text);
    drop(server);
    for path in [PeerServer::smol_gguf(), peers().join("smollm2")] {
        let chat = load(&path, None).unwrap();
        assert_eq!(chat.vocabulary.encode(text).unwrap(), tokens);
        assert_agrees(&chat, &tokens, &likeliest, 0.05);
    }
}

#[test]
#[ignore = "needs Ollama and MiniLM: make test-full"]
fn minilm_gives_ollamas_vectors_and_refuses_a_long_text() {
    let texts = ["The cat sat on the mat.", "Quarterly revenue rose by 4%, beating forecasts."];
    let reply =
        PeerServer::ollama().post("/api/embed", &json!({"model": "minilm", "input": texts}));
    let theirs: [Vec<f32>; 2] = serde_json::from_value(reply["embeddings"].clone()).unwrap();
    let embedder = Embedder::load(&peers().join("minilm")).unwrap();
    for (text, theirs) in texts.iter().zip(theirs) {
        assert_close(&embedder.embed(text).unwrap(), &theirs, 0.002);
    }
    let load_error =
        "a text has 602 tokens, and the model takes 512\n  Split it into shorter ones.";
    assert_eq!(embedder.embed(&"word ".repeat(600)).unwrap_err().message, load_error);
}
