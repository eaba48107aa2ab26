use std::{
    io::{Read, Write},
    net::TcpStream,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde_json::{Value, json};

use crate::*;

const OLLAMA: &str = "/api/chat";
const OPENAI: &str = "/v1/chat/completions";
const ANTHROPIC: &str = "/v1/messages";

fn send(server: &MockModel, path: &str, messages: &Value) -> TcpStream {
    let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    let body = json!({"model": "mock", "max_tokens": 9, "messages": messages}).to_string();
    let head = format!("POST {path} HTTP/1.1\r\nanthropic-version: 1");
    write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    stream
}

/// Returns the status, and whether the server then failed the test.
fn verdict(server: MockModel, path: &str, messages: &Value) -> (u16, bool) {
    let mut response = String::new();
    send(&server, path, messages).read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), catch_unwind(AssertUnwindSafe(|| drop(server))).is_err())
}

#[test]
fn only_a_history_that_pairs_up_is_accepted() {
    for (path, arguments) in [(OLLAMA, json!({})), (OPENAI, json!("{}"))] {
        let call = |id, arguments: &Value| {
            let call = json!({"id": id, "function": {"name": id, "arguments": arguments}});
            json!({"role": "assistant", "tool_calls": [call]})
        };
        let result = |id| json!({"role": "tool", "tool_call_id": id, "tool_name": id});
        let user = json!({"role": "user"});
        let judge = |history| verdict(MockModel::start([Reply::text("ok")]), path, &history);

        assert_eq!(judge(json!([user, call("a", &arguments), result("a"), user])), (200, false));
        for history in [
            json!([call("a", &arguments)]),
            json!([result("a")]),
            json!([call("a", &arguments), result("b")]),
            json!([call("a", &arguments), user, result("a")]),
            json!([call("a", &arguments), result("a"), result("a")]),
            json!([call("a", &json!("{\"cut")), result("a")]),
        ] {
            assert_eq!(judge(history.clone()), (400, true), "{path} {history}");
        }
    }
}

#[test]
fn only_a_history_that_anthropic_takes_is_accepted() {
    let user = |blocks| json!({"role": "user", "content": blocks});
    let assistant = |blocks| json!({"role": "assistant", "content": blocks});
    let text = json!({"type": "text", "text": "Hi"});
    let marked = json!({"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}});
    let call = json!({"type": "tool_use", "id": "a", "name": "a", "input": {}});
    let result = json!({"type": "tool_result", "tool_use_id": "a"});
    let unsigned = json!({"type": "thinking", "thinking": "Hmm"});
    let hi = user(json!("Hi"));
    let calls = assistant(json!([call]));
    let judge = |history| verdict(MockModel::start([Reply::text("ok")]), ANTHROPIC, &history);

    assert_eq!(judge(json!([hi, calls, user(json!([result, text]))])), (200, false));
    for history in [
        json!([]),
        json!([hi, calls]),
        json!([hi, calls, hi]),
        json!([hi, calls, user(json!([text, result]))]),
        json!([hi, calls, user(json!([result, result]))]),
        json!([hi, assistant(json!([call, call])), user(json!([result, result]))]),
        json!([user(json!([result]))]),
        json!([hi, assistant(json!([unsigned, text])), hi]),
        json!([hi, assistant(json!([])), hi]),
        json!([user(json!([{"type": "text", "text": " "}]))]),
        json!([user(json!(vec![marked; 5]))]),
        json!([{"role": "system", "content": "Hi"}]),
    ] {
        assert_eq!(judge(history.clone()), (400, true), "{history}");
    }
}

#[test]
fn unknown_path_is_not_found_and_fails_nothing() {
    for path in ["/api/models/maker/model", "/maker/embeddings/resolve/main/config.json"] {
        assert_eq!(verdict(MockModel::start([]), path, &json!([])), (404, false));
    }
}

#[test]
fn request_after_the_script_fails_the_test() {
    assert_eq!(verdict(MockModel::start([]), OLLAMA, &json!([])), (400, true));
}

#[test]
fn dropping_the_server_ends_a_hanging_reply() {
    let server = MockModel::start([Reply::text("partial").then_hang()]);
    let mut stream = send(&server, OPENAI, &json!([]));
    stream.peek(&mut [0]).unwrap();
    drop(server);
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.1 200") && !response.contains("[DONE]"), "{response}");
}
