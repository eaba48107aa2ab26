use super::*;

fn conversation(model: &str) -> Complete {
    let messages = json!([
        {"role": "user", "text": "Go"},
        {"role": "assistant", "agent": "a", "model": model, "parts": [
            {"type": "call", "id": "one", "tool": "a", "arguments": {"n": 1}},
            {"type": "call", "id": "two", "tool": "a", "arguments": {}},
        ]},
        {"role": "tool", "id": "one", "tool": "a"},
        {"role": "tool", "id": "two", "tool": "a", "error": {"code": "denied", "message": "no"}},
        {"role": "assistant", "agent": "a", "model": model, "parts": []},
    ]);
    Complete {
        instructions: "Be brief.".to_owned(),
        messages: serde_json::from_value(messages).unwrap(),
        tools: vec![tool("a", json!({}))],
        temperature: Some(0.0),
        ..request(model)
    }
}

async fn sent(request: Complete) -> agentos_mock_model::Request {
    let fixture = Fixture::new([Reply::text("Done")]).await;
    fixture.context.request(request).await.unwrap();
    fixture.server.requests().remove(0)
}

fn offered() -> Value {
    let parameters = json!({"type": "object", "properties": {}});
    json!([{"type": "function", "function": {"name": "a", "description": "Does it.", "parameters": parameters}}])
}

#[tokio::test]
async fn ollama_gets_its_own_form_and_an_explicit_window() {
    let sent = sent(conversation(OLLAMA)).await;
    assert_eq!((sent.path.as_str(), sent.headers.get("authorization")), ("/api/chat", None));
    let expected = json!({
        "model": "mock",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": null, "tool_calls": [
                {"id": "one", "function": {"name": "a", "arguments": {"n": 1}}},
                {"id": "two", "function": {"name": "a", "arguments": {}}},
            ]},
            {"role": "tool", "tool_call_id": "one", "tool_name": "a", "content": "(no output)"},
            {"role": "tool", "tool_call_id": "two", "tool_name": "a", "content": "Error (denied): no"},
        ],
        "tools": offered(),
        "stream": true,
        "truncate": false,
        "options": {"num_ctx": 4096, "temperature": 0.0},
    });
    assert_eq!(sent.body, expected);
}

#[tokio::test]
async fn openai_gets_its_own_form_and_the_key() {
    let sent = sent(conversation(OPENAI)).await;
    assert_eq!(sent.path, "/v1/chat/completions");
    assert_eq!(sent.headers["authorization"], "Bearer mock-secret-key");
    let expected = json!({
        "model": "mock",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": null, "tool_calls": [
                {"id": "one", "type": "function", "function": {"name": "a", "arguments": "{\"n\":1}"}},
                {"id": "two", "type": "function", "function": {"name": "a", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "one", "content": "(no output)"},
            {"role": "tool", "tool_call_id": "two", "content": "Error (denied): no"},
        ],
        "tools": offered(),
        "stream": true,
        "stream_options": {"include_usage": true},
        "temperature": 0.0,
    });
    assert_eq!(sent.body, expected);
}

#[tokio::test]
async fn anthropic_gets_its_own_form_and_the_key() {
    let sent = sent(conversation(ANTHROPIC)).await;
    assert_eq!(sent.path, "/v1/messages");
    assert_eq!(sent.headers["authorization"], "Bearer mock-secret-key");
    assert_eq!(sent.headers["anthropic-version"], "2026-10-21");
    let mark = json!({"type": "ephemeral"});
    let schema = json!({"type": "object", "properties": {}});
    let expected = json!({
        "model": "mock",
        "max_tokens": 1024,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Go", "cache_control": mark}]},
            {"role": "assistant", "content": [
                {"type": "tool_use", "id": "one", "name": "a", "input": {"n": 1}},
                {"type": "tool_use", "id": "two", "name": "a", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "one", "content": "(no output)"},
                {"type": "tool_result", "tool_use_id": "two", "content": "Error (denied): no",
                    "is_error": true, "cache_control": mark},
            ]},
        ],
        "tools": [{"name": "a", "description": "Does it.", "input_schema": schema, "cache_control": mark}],
        "stream": true,
        "temperature": 0.0,
    });
    assert_eq!(sent.body, expected);
    assert_eq!(sent.results(), ["(no output)", "Error (denied): no"]);
    assert_eq!([sent.texts("system"), sent.texts("user")], [["Be brief."], ["Go"]]);
}

#[tokio::test]
async fn schemas_go_out_without_references() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "mode": {"allOf": [{"$ref": "#/definitions/Mode"}], "description": "How."},
            "sizes": {"type": "array", "items": {"$ref": "#/$defs/Size"}},
        },
        "required": ["mode"],
        "definitions": {"Mode": {"oneOf": [{"const": "fast"}, {"const": "slow"}]}},
        "$defs": {"Size": {"type": "integer"}},
    });
    let expected = json!({
        "type": "object",
        "properties": {
            "mode": {"anyOf": [{"enum": ["fast"]}, {"enum": ["slow"]}], "description": "How."},
            "sizes": {"type": "array", "items": {"type": "integer"}},
        },
        "required": ["mode"],
    });
    for model in ALL_APIS {
        let sent =
            sent(Complete { tools: vec![tool("a", schema.clone())], ..request(model) }).await;
        let pointer = if model == ANTHROPIC { "/input_schema" } else { "/function/parameters" };
        assert_eq!(sent.body["tools"][0].pointer(pointer), Some(&expected));
    }
}

/// Returns the assistant's message as each of `author`, `openai`, `ollama` and `anthropic` is later
/// sent it.
async fn replays(author: &str, mut delta: Value) -> [Value; 4] {
    let signature = json!({"google": {"thought_signature": "c2ln+/=="}});
    delta["tool_calls"] = json!([{"function": {"name": "a"}, "extra_content": signature}]);
    let script = iter::once(stream(author, [delta])).chain(vec![Reply::text("Done"); 4]);
    let fixture = Fixture::configured("providers: {other: {base_url: '{url}'}}", &[], script).await;
    let parts = fixture.ask(author).await.unwrap().parts;
    let stored: Vec<Part> = serde_json::from_value(json!(parts)).unwrap();
    for model in [author, OPENAI, OLLAMA, ANTHROPIC] {
        fixture.context.request(follow_up(model, author, stored.clone())).await.unwrap();
    }
    [1, 2, 3, 4].map(|request| fixture.server.requests()[request].messages()[1].clone())
}

#[tokio::test]
async fn thought_signature_goes_back_only_to_its_provider() {
    let [own, others @ ..] = replays("other/gemini", json!({})).await;
    let signature = json!({"google": {"thought_signature": "c2ln+/=="}});
    assert_eq!(own["tool_calls"][0]["extra_content"], signature);
    assert!(!json!(others).to_string().contains("c2ln"), "{others:?}");
}

#[tokio::test]
async fn reasoning_content_goes_back_only_to_its_provider() {
    for reasoning in [" Let me see.\n", ""] {
        let [own, others @ ..] =
            replays("other/deepseek", json!({"reasoning_content": reasoning})).await;
        assert_eq!(own["reasoning_content"], reasoning);
        for message in others {
            let sent = message.to_string();
            assert!(!sent.contains("reasoning") && !sent.contains("thinking"), "{sent}");
        }
    }
}

#[tokio::test]
async fn ollama_thinking_goes_back_only_to_ollama() {
    let [own, openai, _, anthropic] = replays(OLLAMA, json!({"thinking": "Hmm"})).await;
    assert_eq!(own["thinking"], "Hmm");
    assert!(!format!("{openai}{anthropic}").contains("Hmm"), "{openai} {anthropic}");
}

#[tokio::test]
async fn other_reasoning_goes_back_to_nobody() {
    let delta = json!({"reasoning": "Let me see", "content": "<think>Let me see</think>"});
    for message in replays("other/qwen", delta).await {
        assert!(!message.to_string().contains("Let me see"), "{message}");
    }
}
