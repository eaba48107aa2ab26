//! The embedded engine against Ollama, on SmolLM2. Each round has a prompt that neither has cached.

use std::time::{Duration, Instant};

use agentos_inference::{ChatModel, Progress, Prompt};
use agentos_test_models::{PeerServer, peers};
use serde_json::{Value, json};

use crate::{Finding, medians};

const GENERATED_TOKENS: u32 = 64;
/// Half the speed is twice the time.
const TARGET: Option<f64> = Some(2.0);

fn messages(round: u32) -> Vec<Value> {
    let notes = "The harbour froze in January, and the ferry stayed at its berth. ".repeat(32);
    let task = "Write a long story about this winter.";
    vec![
        json!({"role": "system", "content": format!("{round}. {notes}")}),
        json!({"role": "user", "content": task}),
    ]
}

/// Measures the time for each token of the prompt, and for each that is generated.
fn time_engine(chat: &mut ChatModel, round: u32) -> [Duration; 2] {
    let prompt = Prompt { messages: messages(round), tools: Vec::new(), temperature: Some(0.0) };
    let started = Instant::now();
    let mut read = 0;
    let mut written = Vec::new();
    let stopped = chat.generate(&prompt, |progress| {
        match progress {
            Progress::Prefill { total, .. } => read = total as u32,
            Progress::Token(_) => written.push(started.elapsed()),
        }
        written.len() <= GENERATED_TOKENS as usize
    });
    assert!(stopped.is_err() && read > 400, "the reply ended early, or the prompt was cached");
    [written[0] / read, (written[GENERATED_TOKENS as usize] - written[0]) / GENERATED_TOKENS]
}

/// Measures the same two times by Ollama's own clock, which leaves out its HTTP and its loading.
fn time_ollama(ollama: &PeerServer, round: u32) -> [Duration; 2] {
    let options = json!({"num_predict": GENERATED_TOKENS, "temperature": 0});
    let request =
        json!({"model": "smol", "messages": messages(round), "stream": false, "options": options});
    let reply = ollama.post("/api/chat", &request);
    ["prompt_eval", "eval"].map(|phase| {
        let get = |part| reply[format!("{phase}_{part}")].as_u64().unwrap();
        Duration::from_nanos(get("duration") / get("count"))
    })
}

/// Measures the time to each step's first token, where the second step adds a reply and a result.
fn time_two_steps(chat: &mut ChatModel, round: u32) -> [Duration; 2] {
    let mut prompt =
        Prompt { messages: messages(round), tools: Vec::new(), temperature: Some(0.0) };
    prompt.messages[1]["content"] = json!("In which month did the harbour freeze?");
    let mut earlier = 0;
    [1, 2].map(|step| {
        let started = Instant::now();
        let mut first = None;
        let mut text = String::new();
        let on_progress = |progress: Progress| {
            if let Progress::Token(piece) = progress {
                first.get_or_insert(started.elapsed());
                text.push_str(piece);
            }
            true
        };
        let usage = chat.generate(&prompt, on_progress).unwrap().usage;
        if step == 2 {
            assert_eq!(usage.cached_tokens, earlier, "the second step read old tokens again");
        }
        earlier = usage.input_tokens + usage.output_tokens;
        prompt.messages.push(json!({"role": "assistant", "content": text}));
        prompt.messages.push(json!({"role": "tool", "content": "The almanac agrees."}));
        first.unwrap()
    })
}

pub(crate) fn measure() -> Vec<Finding> {
    let ollama = PeerServer::ollama();
    let mut chat = ChatModel::load(&peers().join("smollm2"), None).unwrap();
    let mut round = 0;
    let [reading, writing, their_reading, their_writing] = medians(5, || {
        round += 1;
        let [reading, writing] = time_engine(&mut chat, round);
        let theirs = time_ollama(&ollama, round);
        [reading, writing, theirs[0], theirs[1]]
    });
    let [first, second] = medians(3, || {
        round += 1;
        time_two_steps(&mut chat, round)
    });
    let finding =
        |what: &str, ours, baseline, target| Finding { what: what.into(), ours, baseline, target };
    vec![
        finding("One token of a prompt", reading, ("Ollama", their_reading), TARGET),
        finding("One generated token", writing, ("Ollama", their_writing), TARGET),
        finding(
            "A second step, which reads only its new tokens",
            second,
            ("the first", first),
            None,
        ),
    ]
}
