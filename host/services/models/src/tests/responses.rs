//! OpenAI's Responses API.

use super::*;

async fn fixture(script: impl IntoIterator<Item = Reply>) -> Fixture {
    Fixture::configured(NAMED_PROVIDERS, &[], script).await
}

fn stream(events: Value) -> Reply {
    let events = events.as_array().unwrap().iter();
    Reply::chunks(
        events.map(|it| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap())),
    )
}

fn done(item: Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

#[tokio::test]
async fn request_stores_nothing_and_asks_for_the_reasoning() {
    let fixture = fixture([Reply::text("Hi")]).await;
    let tools = vec![tool("a.b", json!({}))];
    let asked = Complete { instructions: "Be brief.".into(), tools, ..request(RESPONSES) };
    fixture.context.request(asked).await.unwrap();
    let mut sent = fixture.sent();
    assert_eq!(sent["tools"].take()[0]["strict"], false);
    let expected = json!({
        "model": "mock", "instructions": "Be brief.", "input": [{"role": "user", "content": "Hi"}],
        "tools": null, "store": false, "stream": true,
        "reasoning": {"summary": "auto"}, "include": ["reasoning.encrypted_content"],
    });
    assert_eq!(sent, expected);
}

#[tokio::test]
async fn reply_goes_back_as_it_came_and_only_to_its_own_provider() {
    let summary = json!([{"type": "summary_text", "text": "Hmm"}]);
    let reasoning =
        json!({"type": "reasoning", "id": "rs_9", "summary": summary, "encrypted_content": "x"});
    let message = json!({
        "type": "message", "id": "msg_9", "phase": "commentary", "role": "assistant", "status": "completed",
        "content": [{"type": "output_text", "text": "Looking", "annotations": []}],
    });
    let call = json!({"type": "function_call", "id": "fc_9", "call_id": "c", "name": "a", "arguments": "{}"});
    let usage = json!({"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 2});
    let mut fixture = fixture([stream(json!([
        {"type": "response.reasoning_summary_text.delta", "delta": "Hmm"},
        done(reasoning.clone()),
        {"type": "response.output_text.delta", "delta": "Looking"},
        done(message.clone()),
        done(call.clone()),
        {"type": "response.completed", "response": {"usage": usage, "output": [call]}},
    ]))])
    .await;
    let reply = fixture.ask(RESPONSES).await.unwrap();
    assert_eq!(fixture.streamed(), ["Hmm", "Looking"]);
    assert_eq!((calls_in(&reply), reply.usage.cached_tokens), (json!([["a", {}]]), 4));

    fixture.replay(RESPONSES, RESPONSES, &reply.parts).await;
    let input = fixture.sent()["input"].take();
    assert_eq!([&input[1], &input[2], &input[3]["id"]], [&reasoning, &message, &json!("fc_9")]);
    for (model, author) in [(RESPONSES, OPENAI), (OPENAI, RESPONSES), (ANTHROPIC, RESPONSES)] {
        fixture.replay(model, author, &reply.parts).await;
        let sent = fixture.sent().to_string();
        assert!(
            sent.contains("Looking") && !sent.contains("_9") && !sent.contains("Hmm"),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn what_a_model_refuses_of_its_reasoning_is_left_out() {
    let parts = fixture([Reply::call("a", json!({}))]).await.ask(RESPONSES).await.unwrap().parts;
    let fixture = fixture([
        refusal(
            400,
            json!({"message": "Your organization must be verified.", "param": "reasoning.summary"}),
        ),
        refusal(400, json!({"message": "Not supported with this model.", "param": "include"})),
        refusal(
            400,
            json!({"message": "It could not be verified.", "code": "invalid_encrypted_content"}),
        ),
    ])
    .await;
    fixture.replay(RESPONSES, RESPONSES, &parts).await;
    let sent = fixture.sent();
    assert_eq!([&sent["reasoning"], &sent["include"], &sent["input"][1]["id"]], [&Value::Null; 3]);
    assert_eq!(sent["input"][1]["type"], "function_call");
}

#[tokio::test]
async fn call_that_was_cut_off_is_not_run() {
    let call =
        json!({"type": "function_call", "name": "a", "arguments": "{\"b", "status": "incomplete"});
    let response = json!({"incomplete_details": {"reason": "max_output_tokens"}});
    let events = json!([done(call), {"type": "response.incomplete", "response": response}]);
    let reply = fixture([stream(events)]).await.ask(RESPONSES).await.unwrap();
    assert_eq!((calls_in(&reply), reply.truncated), (json!([["a", {}, "{\"b"]]), true));
}

#[tokio::test]
async fn failure_in_the_stream_has_its_cause() {
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
    let filtered = json!({"incomplete_details": {"reason": "content_filter"}});
    for (event, code) in [
        (failed("context_length_exceeded"), Code::LIMIT),
        (failed("invalid_prompt"), Code::FAILED),
        (failed("misalignment_policy_violation"), Code::FAILED),
        (
            json!({"type": "error", "code": "context_length_exceeded", "message": "No."}),
            Code::LIMIT,
        ),
        (json!({"type": "response.incomplete", "response": filtered}), Code::FAILED),
    ] {
        assert_eq!(
            fixture([stream(json!([event]))]).await.ask(RESPONSES).await.unwrap_err().code,
            code
        );
    }
    let broken = fixture([Reply::text("Half").then_disconnect(), Reply::text("Whole")]).await;
    assert_eq!(broken.ask(RESPONSES).await.unwrap().parts.last(), Some(&text("Whole")));
}
