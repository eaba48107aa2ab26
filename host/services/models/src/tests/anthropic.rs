use agentos_protocol::model::Usage;

use super::*;

fn call() -> String {
    delta(ANTHROPIC, json!({"tool_calls": [{"function": {"name": "a", "arguments": ""}}]}))
}

#[tokio::test]
async fn thinking_blocks_go_back_in_order_and_only_to_anthropic() {
    let reply = Reply::chunks([
        thinking_block(0, " Let me see.\n", "c2ln+/=="),
        block_start(&json!(1), json!({"type": "redacted_thinking", "data": "aGlkZGVu"})),
        block_start(&json!(2), json!({"type": "text", "text": ""})),
        block_delta(&json!(2), json!({"type": "text_delta", "text": "Looking."})),
        thinking_block(3, "", "b21pdHRlZA=="),
        call(),
        end(ANTHROPIC),
    ]);
    let config = "providers: {other: {api: anthropic, base_url: '{url}'}}";
    let mut fixture = Fixture::configured(config, &[], [reply]).await;
    let parts = fixture.ask(ANTHROPIC).await.unwrap().parts;
    assert_eq!(fixture.streamed(), [" Let me see.\n", "Looking."]);

    let Some(Part::Call { call, .. }) = parts.last() else { panic!("{parts:?}") };
    let expected = json!([
        {"type": "thinking", "thinking": " Let me see.\n", "signature": "c2ln+/=="},
        {"type": "redacted_thinking", "data": "aGlkZGVu"},
        {"type": "text", "text": "Looking."},
        {"type": "thinking", "thinking": "", "signature": "b21pdHRlZA=="},
        {"type": "tool_use", "id": call.id, "name": "a", "input": {}},
    ]);
    assert_eq!(fixture.replay(ANTHROPIC, ANTHROPIC, &parts).await["content"], expected);
    for model in [OLLAMA, OPENAI, "other/mock"] {
        let sent = fixture.replay(model, ANTHROPIC, &parts).await.to_string();
        let leaks = ["Let me", "c2ln", "aGlk", "b21p"].iter().any(|piece| sent.contains(piece));
        assert!(sent.contains("Looking.") && !leaks, "{sent}");
    }
}

#[tokio::test]
async fn unsigned_thinking_is_kept_but_never_sent_back() {
    let fixture =
        Fixture::new([Reply::chunks([thinking_block(0, "Hmm", ""), call(), end(ANTHROPIC)])]).await;
    let parts = fixture.ask(ANTHROPIC).await.unwrap().parts;
    assert_eq!(parts[0], Part::Reasoning { text: "Hmm".to_owned(), signature: None });
    assert_eq!(
        fixture.replay(ANTHROPIC, ANTHROPIC, &parts).await["content"][0]["type"],
        "tool_use"
    );
}

#[tokio::test]
async fn any_history_goes_out_in_a_valid_order() {
    let reply =
        |parts| json!({"role": "assistant", "agent": "a", "model": ANTHROPIC, "parts": parts});
    let thought = json!({"type": "reasoning", "text": "Hmm", "signature": {"type": "thinking", "signature": "s"}});
    let history = json!([
        reply(json!([{"type": "text", "text": "Hello"}])),
        {"role": "user", "text": " "},
        reply(json!([thought, {"type": "text", "text": "\n"}])),
        {"role": "user", "text": "Go"},
        reply(json!([{"type": "call", "id": "one", "tool": "a", "arguments": {}}])),
        {"role": "tool", "id": "one", "tool": "a"},
        {"role": "user", "text": "Stop"},
        reply(json!([{"type": "text", "text": "Stopped."}])),
    ]);
    let fixture = Fixture::new([Reply::text("Done")]).await;
    fixture.context.request(with_history(ANTHROPIC, history)).await.unwrap();
    let sent = fixture.server.requests().remove(0);
    assert_eq!(sent.texts("user"), ["(no text)", "(no text)", "Go", "Stop", "Continue."]);
    assert_eq!((sent.texts("assistant"), sent.messages().len()), (vec!["Hello", "Stopped."], 7));
}

#[tokio::test]
async fn each_step_marks_the_prefix_that_the_one_before_cached() {
    let fixture = Fixture::new(vec![Reply::call("a", json!({})).and_call("a", json!({})); 4]).await;
    let tools = vec![tool("a", json!({}))];
    let mut history = Complete { instructions: "Be brief.".into(), tools, ..request(ANTHROPIC) };
    let mut cached = Vec::new();
    for _ in 0..4 {
        let parts = fixture.context.request(history.clone()).await.unwrap().parts;
        history.messages.extend(follow_up(ANTHROPIC, ANTHROPIC, parts).messages.split_off(1));

        let sent = fixture.server.requests().pop().unwrap();
        let contents = sent.messages().iter().map(|message| message["content"].as_array().unwrap());
        let mut blocks: Vec<_> = contents.flatten().cloned().collect();
        let mut unmark =
            |at: usize| blocks[at].as_object_mut().unwrap().shift_remove("cache_control");
        assert!(cached.is_empty() || unmark(cached.len() - 1).is_some());
        assert!(
            blocks
                .last_mut()
                .unwrap()
                .as_object_mut()
                .unwrap()
                .shift_remove("cache_control")
                .is_some()
        );
        assert!(blocks.starts_with(&cached), "{blocks:?}");
        cached = blocks;
    }
}

#[tokio::test]
async fn usage_counts_the_whole_prompt() {
    let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100});
    let later = json!({"input_tokens": null, "output_tokens": 7});
    let reply = Reply::chunks([
        event(json!({"type": "message_start", "message": {"usage": usage}})),
        event(
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": later}),
        ),
    ]);
    let expected = Usage { input_tokens: 123, cached_tokens: 100, output_tokens: 7 };
    assert_eq!(Fixture::new([reply]).await.ask(ANTHROPIC).await.unwrap().usage, expected);
}

#[tokio::test]
async fn only_a_stop_at_a_limit_is_truncation() {
    for (reason, truncated) in [
        ("max_tokens", true),
        ("model_context_window_exceeded", true),
        ("stop_sequence", false),
        ("pause_turn", false),
    ] {
        let fixture =
            Fixture::new([Reply::chunks([call(), call(), stop(json!({"stop_reason": reason}))])])
                .await;
        let completion = fixture.ask(ANTHROPIC).await.unwrap();
        let last = if truncated { json!(["a", {}, ""]) } else { json!(["a", {}]) };
        assert_eq!(
            (completion.truncated, calls_in(&completion)),
            (truncated, json!([["a", {}], last]))
        );
    }
}

#[tokio::test]
async fn claude_gets_a_bounded_reply_no_temperature_and_no_choice_of_schemas() {
    let fixture = Fixture::new([Reply::text("Hi")]).await;
    let tools = vec![tool("a", json!({"oneOf": [{"required": ["n"]}]}))];
    let mut request =
        Complete { temperature: Some(0.5), tools, ..request("anthropic/claude-mock") };
    request.model.context_tokens = 1_000_000;
    fixture.context.request(request).await.unwrap();
    let sent = fixture.sent();
    assert_eq!((&sent["max_tokens"], sent.get("temperature")), (&json!(32_000), None));
    assert_eq!(sent["tools"][0]["input_schema"], json!({"type": "object", "properties": {}}));
}

#[tokio::test]
async fn configured_provider_speaks_it_at_either_form_of_address() {
    let config = "providers:
      bare: {api: anthropic, base_url: '{url}/gateway'}
      lmstudio: {api: anthropic, base_url: '{url}/v1/'}";
    let fixture = Fixture::configured(config, &[], vec![Reply::text("Hi"); 2]).await;
    for model in ["bare/a", "lmstudio/a"] {
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Hi")]);
    }
    assert_eq!(fixture.server.paths(), ["/gateway/v1/messages", "/v1/messages"]);
    assert_eq!(fixture.server.requests()[0].headers.get("authorization"), None);
}
