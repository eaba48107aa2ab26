//! Streams written by hand, in each dialect.

use super::*;

/// Encodes one chunk of a stream in the model's dialect, from a delta in OpenAI's.
pub(super) fn delta(model: &str, delta: Value) -> String {
    match model {
        OLLAMA => format!("{}\n", json!({"message": delta, "done": false})),
        ANTHROPIC => anthropic_events(&delta),
        _ => format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})),
    }
}

pub(super) fn end(model: &str) -> String {
    match model {
        OLLAMA => format!("{}\n", json!({"done": true, "done_reason": "stop"})),
        ANTHROPIC => stop(json!({"stop_reason": "end_turn"})),
        _ => {
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"finish_reason": "stop"}]}))
        }
    }
}

/// A whole reply, whose finish reason is a plain stop whatever it holds.
pub(super) fn stream(model: &str, deltas: impl IntoIterator<Item = Value>) -> Reply {
    Reply::chunks(deltas.into_iter().map(|it| delta(model, it)).chain([end(model)]))
}

pub(super) fn error_event(model: &str, error: Value) -> String {
    match model {
        OLLAMA => format!("{}\n", json!({"error": error})),
        ANTHROPIC => event(json!({"type": "error", "error": error})),
        _ => format!("data: {}\n\n", json!({"error": error})),
    }
}

pub(super) fn bad_request(message: &str) -> Reply {
    Reply::status(400, &json!({"error": {"message": message}}).to_string())
}

pub(super) fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap())
}

pub(super) fn block_start(index: &Value, block: Value) -> String {
    event(json!({"type": "content_block_start", "index": index, "content_block": block}))
}

pub(super) fn block_delta(index: &Value, delta: Value) -> String {
    event(json!({"type": "content_block_delta", "index": index, "delta": delta}))
}

pub(super) fn stop(delta: Value) -> String {
    event(json!({"type": "message_delta", "delta": delta}))
        + &event(json!({"type": "message_stop"}))
}

pub(super) fn thinking_block(index: usize, text: &str, signature: &str) -> String {
    let index = &json!(index);
    let start = block_start(index, json!({"type": "thinking", "thinking": "", "signature": ""}));
    let words = text.split_inclusive(' ');
    let deltas = words.map(|word| json!({"type": "thinking_delta", "thinking": word}));
    let deltas = deltas.chain([json!({"type": "signature_delta", "signature": signature})]);
    iter::once(start).chain(deltas.map(|delta| block_delta(index, delta))).collect()
}

/// Arguments that are text come as a fragment, and any others in the block's start.
fn anthropic_events(delta: &Value) -> String {
    let text = delta["content"].as_str().map(|text| json!({"type": "text_delta", "text": text}));
    let mut events: String = text.map(|text| block_delta(&json!(0), text)).unwrap_or_default();
    for call in delta["tool_calls"].as_array().into_iter().flatten() {
        let name = &call["function"]["name"];
        let arguments = &call["function"]["arguments"];
        let input = if arguments.is_string() { &json!({}) } else { arguments };
        let block = json!({"type": "tool_use", "id": call["id"], "name": name, "input": input});
        events += &block_start(&json!(1), block);
        if arguments.is_string() {
            let fragment = json!({"type": "input_json_delta", "partial_json": arguments});
            events += &block_delta(&json!(1), fragment);
        }
    }
    events
}
