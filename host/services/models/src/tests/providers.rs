//! The differences among the OpenAI-compatible providers.

use agentos_protocol::model::Usage;

use super::*;

async fn named(script: impl IntoIterator<Item = Reply>) -> Fixture {
    Fixture::configured(NAMED_PROVIDERS, &[], script).await
}

fn call(id: &str) -> Value {
    json!({"tool_calls": [{"id": id, "function": {"name": "a", "arguments": "{}"}}]})
}

/// Returns two calls that a model with no reasoning made.
async fn foreign_calls(fixture: &Fixture) -> Vec<Part> {
    fixture.server.extend([Reply::call("a", json!({})).and_call("a", json!({}))]);
    fixture.ask(OPENAI).await.unwrap().parts
}

#[tokio::test]
async fn each_named_provider_needs_only_an_address_and_gets_only_its_own_key() {
    for (provider, variable) in [
        ("gemini", "GEMINI_API_KEY"),
        ("openrouter", "OPENROUTER_API_KEY"),
        ("mistral", "MISTRAL_API_KEY"),
        ("deepseek", "DEEPSEEK_API_KEY"),
        ("lmstudio", "LM_API_TOKEN"),
        ("vllm", "VLLM_API_KEY"),
    ] {
        for key in ["", "its-own"] {
            let fixture =
                Fixture::configured(NAMED_PROVIDERS, &[(variable, key)], [Reply::text("Hi")]).await;
            assert_eq!(fixture.ask(&format!("{provider}/a")).await.unwrap().parts, [text("Hi")]);
            let sent = fixture.server.requests().remove(0).headers.remove("authorization");
            assert_eq!(sent, (!key.is_empty()).then(|| format!("Bearer {key}")));
        }
    }
}

#[tokio::test]
async fn gemini_gets_its_signature_or_else_a_placeholder() {
    let signature = |text| json!({"google": {"thought_signature": text}});
    let mut signed = call("");
    signed["tool_calls"][0]["extra_content"] = signature("c2ln");
    let fixture = named([stream(OPENAI, [signed, call("")])]).await;
    let own = fixture.ask("gemini/a").await.unwrap().parts;
    let foreign = foreign_calls(&fixture).await;
    for (author, parts, expected) in
        [("gemini/a", own, "c2ln"), (OPENAI, foreign, "skip_thought_signature_validator")]
    {
        let calls = &fixture.replay("gemini/a", author, &parts).await["tool_calls"];
        assert_eq!(calls[0]["extra_content"], signature(expected));
        assert_eq!((&calls[1]["type"], calls[1].get("extra_content")), (&json!("function"), None));
    }
}

#[tokio::test]
async fn openrouter_details_are_joined_and_go_back_only_to_it() {
    let detail = |reasoning, detail| json!({"reasoning": reasoning, "reasoning_details": [detail]});
    let piece =
        |text| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": null});
    let mut fixture = named([stream(
        OPENAI,
        [
            detail("Let me ", piece("Let me ")),
            detail("see.", piece("see.")),
            detail("", json!({"type": "reasoning.text", "index": 0, "signature": "c2ln"})),
            detail("", json!({"type": "reasoning.encrypted", "id": "theirs", "data": "aGlk"})),
            call("theirs"),
        ],
    )])
    .await;
    let parts = fixture.ask("openrouter/a/b").await.unwrap().parts;
    assert_eq!(fixture.streamed(), ["Let me see.", ""]);
    let sent = fixture.replay("openrouter/a/b", "openrouter/a/b", &parts).await;
    let expected = json!([
        {"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "c2ln"},
        {"type": "reasoning.encrypted", "id": sent["tool_calls"][0]["id"], "data": "aGlk"},
    ]);
    assert_eq!(sent["reasoning_details"], expected);
    for model in ALL_APIS {
        let sent = fixture.replay(model, "openrouter/a/b", &parts).await.to_string();
        assert!(!sent.contains("Let me") && !sent.contains("aGlk"), "{sent}");
    }
}

#[tokio::test]
async fn openrouter_is_asked_to_cache_for_claude_alone() {
    let fixture = named(vec![Reply::text("Hi"); 2]).await;
    for (model, asked) in [("openrouter/anthropic/a", true), ("openrouter/google/a", false)] {
        fixture.ask(model).await.unwrap();
        assert_eq!(fixture.sent().get("cache_control").is_some(), asked);
    }
}

#[tokio::test]
async fn mistral_thinking_chunks_are_joined_and_go_back_only_to_it() {
    let chunk = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let mut signed = chunk("see.");
    signed["signature"] = json!("c2ln");
    let answer = json!({"type": "text", "text": "Hi"});
    let deltas =
        [json!({"content": [chunk("Let me ")]}), json!({"content": [signed, answer]}), call("a")];
    let mut fixture = named([stream(OPENAI, deltas)]).await;
    let parts = fixture.ask("mistral/a").await.unwrap().parts;
    assert_eq!(fixture.streamed(), ["Let me see.", "Hi"]);

    signed["thinking"][0]["text"] = json!("Let me see.");
    assert_eq!(
        fixture.replay("mistral/a", "mistral/a", &parts).await["content"],
        json!([signed, answer])
    );
    assert_eq!(fixture.replay(OPENAI, "mistral/a", &parts).await["content"], "Hi");
}

#[tokio::test]
async fn mistral_gets_short_ids_its_order_of_roles_and_no_unknown_field() {
    let fixture = named([]).await;
    let mut history = follow_up("mistral/a", OPENAI, foreign_calls(&fixture).await);
    history.messages.extend(follow_up("mistral/a", OPENAI, vec![text("Hello")]).messages);
    fixture.server.extend([Reply::text("Done")]);
    fixture.context.request(history).await.unwrap();

    let sent = fixture.sent();
    assert_eq!(Vec::from_iter(sent.as_object().unwrap().keys()), ["model", "messages", "stream"]);
    let roles = sent["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(roles).join(" "),
        "user assistant tool tool assistant user assistant user"
    );
    let id = sent["messages"][2]["tool_call_id"].as_str().unwrap();
    assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
}

#[tokio::test]
async fn deepseek_gets_reasoning_beside_every_call() {
    let fixture = named([stream(OPENAI, [json!({"reasoning_content": "Hmm"}), call("a")])]).await;
    let own = fixture.ask("deepseek/a").await.unwrap().parts;
    let foreign = foreign_calls(&fixture).await;
    for (author, parts, reasoning) in [("deepseek/a", own, "Hmm"), (OPENAI, foreign, "")] {
        let sent = fixture.replay("deepseek/a", author, &parts).await;
        assert_eq!([&sent["content"], &sent["reasoning_content"]], ["", reasoning]);
    }
}

#[tokio::test]
async fn vllm_reasoning_is_shown_once_and_goes_back_only_to_it() {
    let both = json!({"reasoning": "Hmm", "reasoning_content": "Hmm"});
    let mut fixture = named([stream(OPENAI, [both, call("a")])]).await;
    let parts = fixture.ask("vllm/a").await.unwrap().parts;
    assert_eq!(fixture.streamed(), ["Hmm", ""]);
    assert_eq!(fixture.replay("vllm/a", "vllm/a", &parts).await["reasoning"], "Hmm");
    assert!(!fixture.replay("lmstudio/a", "vllm/a", &parts).await.to_string().contains("Hmm"));
}

#[tokio::test]
async fn cached_tokens_are_read_wherever_a_provider_puts_them() {
    let expected = Usage { input_tokens: 10, cached_tokens: 8, output_tokens: 5 };
    for mut chunk in [
        json!({"usage": {"completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 8}}}),
        json!({"usage": {"completion_tokens": 5, "prompt_cache_hit_tokens": 8}}),
        json!({"usage": {"completion_tokens": 5}, "timings": {"cache_n": 8}}),
        json!({"usage": {"completion_tokens": 1, "total_tokens": 15, "prompt_cache_hit_tokens": 8}}),
    ] {
        chunk["usage"]["prompt_tokens"] = json!(10);
        let fixture =
            Fixture::new([Reply::chunks([format!("data: {chunk}\n\n"), end(OPENAI)])]).await;
        assert_eq!(fixture.ask(OPENAI).await.unwrap().usage, expected, "{chunk}");
    }
    let done = json!({"done": true, "prompt_eval_count": 10, "prompt_eval_cached_count": 8, "eval_count": 5});
    let fixture = Fixture::new([Reply::chunks([done.to_string()])]).await;
    assert_eq!(fixture.ask(OLLAMA).await.unwrap().usage, expected);
}
