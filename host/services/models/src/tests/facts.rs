//! What providers tell of a model, and what comes of it.

use agentos_mock_model::Installed;

use super::*;

fn claude(types: [bool; 4]) -> Value {
    let names = ["adaptive", "enabled", "disabled", "between_tools"];
    let types: Value = names.into_iter().zip(types.map(|it| json!({"supported": it}))).collect();
    let capabilities = json!({"image_input": {"supported": true}, "thinking": {"types": types}});
    json!({"max_input_tokens": 1_000_000, "max_tokens": 128_000, "capabilities": capabilities})
}

#[tokio::test]
async fn window_comes_from_the_provider_unless_config_sets_it() {
    let config = format!("{NAMED_PROVIDERS}\n  set: {{base_url: '{{url}}/v1', context_tokens: 7}}");
    let fixture = Fixture::configured(&config, &[], []).await;
    fixture.server.serve("/v1/models/mock", claude([true; 4]));
    fixture.server.serve("/models/flash", json!({"inputTokenLimit": 1_048_576}));
    let models = json!([
        {"id": "a/b", "context_length": 400_000, "architecture": {"input_modalities": ["text"]}},
        {"id": "m-1", "aliases": ["m"], "max_context_length": 262_144, "capabilities": {"vision": true}},
        {"id": "v", "max_model_len": 40_960},
    ]);
    fixture.server.serve("/v1/models", json!({"data": models}));
    for (model, window, sees_images) in [
        (ANTHROPIC, 1_000_000, Some(true)),
        ("gemini/flash", 1_048_576, None),
        ("openrouter/a/b", 400_000, Some(false)),
        ("mistral/m", 262_144, Some(true)),
        ("vllm/v", 40_960, None),
        ("vllm/unlisted", 32_768, None),
        ("anthropic/unlisted", 32_768, None),
        ("set/v", 7, None),
    ] {
        let found = fixture.resolve(Some(model)).await.unwrap();
        assert_eq!((found.context_tokens, found.sees_images), (window, sees_images), "{model}");
    }
    let asked = fixture.server.paths().len();
    fixture.resolve(Some(ANTHROPIC)).await.unwrap();
    assert_eq!(fixture.server.paths().len(), asked, "the facts are kept");
}

#[tokio::test]
async fn geminis_own_api_gets_the_key_in_its_own_header() {
    let fixture = Fixture::configured(NAMED_PROVIDERS, &[("GEMINI_API_KEY", "k")], []).await;
    fixture.server.serve("/models/flash", json!({}));
    fixture.resolve(Some("gemini/flash")).await.unwrap();
    let headers = &fixture.server.served()[0].headers;
    assert_eq!((headers["x-goog-api-key"].as_str(), headers.get("authorization")), ("k", None));
}

#[tokio::test]
async fn claudes_first_request_has_its_limit_and_a_form_of_thinking_that_it_takes() {
    let shown = json!({"type": "adaptive", "display": "summarized"});
    for (setting, types, thinking, effort) in [
        ("null", [true, false, false, false], shown.clone(), Value::Null),
        ("null", [false, true, true, false], Value::Null, Value::Null),
        ("off", [true, false, true, true], json!({"type": "disabled"}), Value::Null),
        ("off", [true, false, false, true], json!({"type": "between_tools"}), Value::Null),
        ("off", [true, false, false, false], shown, json!("low")),
        (
            "high",
            [false, true, true, false],
            json!({"type": "enabled", "budget_tokens": 64_000}),
            Value::Null,
        ),
    ] {
        let config = format!("providers: {{anthropic: {{thinking: {setting}}}}}");
        let fixture = Fixture::configured(&config, &[], [Reply::text("Hi")]).await;
        fixture.server.serve("/v1/models/mock", claude(types));
        let model = fixture.resolve(Some(ANTHROPIC)).await.unwrap();
        fixture.context.request(Complete { model, ..request(ANTHROPIC) }).await.unwrap();
        let sent = fixture.sent();
        assert_eq!(
            [&sent["max_tokens"], &sent["thinking"], &sent["output_config"]["effort"]],
            [&json!(128_000), &thinking, &effort]
        );
    }
}

#[tokio::test]
async fn model_that_cannot_stop_thinking_gets_the_least_effort_that_it_takes() {
    let refused = || refusal(400, json!({"message": "Thinking level is not supported."}));
    let config = "providers: {gemini: {base_url: '{url}/v1', thinking: off}}";
    let fixture = Fixture::configured(config, &[], [refused(), refused(), Reply::text("Hi")]).await;
    fixture.ask("gemini/a").await.unwrap();
    let efforts =
        fixture.server.requests().into_iter().map(|it| it.body["reasoning_effort"].clone());
    assert_eq!(efforts.collect::<Value>(), json!(["none", "minimal", "low"]));
}

#[tokio::test]
async fn ollamas_own_window_is_kept_when_it_is_larger() {
    for (config, own_window, expected) in [
        ("", 65_536, 65_536),
        ("", 4096, 16_384),
        ("providers: {ollama: {context_tokens: 9000}}", 65_536, 9000),
    ] {
        let fixture = Fixture::configured(config, &[], []).await;
        fixture.server.install([Installed { own_window, ..Installed::default() }]);
        for model in [Some(OLLAMA), None] {
            assert_eq!(fixture.resolve(model).await.unwrap().context_tokens, expected);
        }
        let loads = fixture.server.paths().iter().filter(|it| *it == "/api/generate").count();
        assert_eq!(loads, usize::from(config.is_empty()));
    }
}

#[tokio::test]
async fn claudes_limit_on_a_reply_leaves_room_for_a_long_prompt() {
    let fixture = Fixture::new([Reply::text("Hi")]).await;
    fixture
        .server
        .serve("/v1/models/mock", json!({"max_input_tokens": 200_000, "max_tokens": 128_000}));
    let model = fixture.resolve(Some(ANTHROPIC)).await.unwrap();
    let instructions = "abc".repeat(150_000);
    fixture.context.request(Complete { model, instructions, ..request(ANTHROPIC) }).await.unwrap();
    assert!((49_000..50_000).contains(&fixture.sent()["max_tokens"].as_u64().unwrap()));
}
