use super::*;

const TOOLS_OR_THINKING: &str = "Function tools with reasoning_effort are not supported for mock. \
    To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn with_tool(model: &str) -> Complete {
    Complete { tools: vec![tool("a", json!({}))], ..request(model) }
}

fn sent(fixture: &Fixture, field: &str) -> Value {
    fixture.server.requests().iter().map(|request| request.body[field].clone()).collect()
}

#[tokio::test]
async fn refused_temperature_is_left_out_for_that_model_from_then_on() {
    let script = iter::once(bad_request("Unsupported value: 'temperature'"));
    let fixture = Fixture::new(script.chain(vec![Reply::text("Hi"); 3])).await;
    for model in [OPENAI, OPENAI, "openai/other"] {
        fixture
            .context
            .request(Complete { temperature: Some(0.5), ..request(model) })
            .await
            .unwrap();
    }
    assert_eq!(sent(&fixture, "temperature"), json!([0.5, null, null, 0.5]));
}

#[tokio::test]
async fn rejection_with_no_workaround_is_not_sent_again() {
    let fixture =
        Fixture::new([bad_request("Bad temperature"), bad_request("Bad signature")]).await;
    for _ in 0..2 {
        assert!(fixture.ask(OPENAI).await.unwrap_err().message.contains("answered 400: Bad"));
    }
}

#[tokio::test]
async fn thinking_gives_way_to_tools_unless_it_was_asked_for() {
    let fixture =
        Fixture::new([bad_request(TOOLS_OR_THINKING), Reply::text("Hi"), Reply::text("Hi")]).await;
    fixture.context.request(with_tool(OPENAI)).await.unwrap();
    fixture.ask(OPENAI).await.unwrap();
    assert_eq!(sent(&fixture, "reasoning_effort"), json!([null, "none", null]));

    let config = "providers: {openai: {thinking: high}}";
    let fixture = Fixture::configured(config, &[], [bad_request(TOOLS_OR_THINKING)]).await;
    let message = fixture.context.request(with_tool(OPENAI)).await.unwrap_err().message;
    assert!(
        message.ends_with("Set providers.openai.api in config.yaml to responses."),
        "{message}"
    );
}

#[tokio::test]
async fn thinking_that_a_changed_history_voids_is_dropped_and_later_thinking_is_kept() {
    let step = |signature| {
        let call = delta(ANTHROPIC, json!({"tool_calls": [{"function": {"name": "a"}}]}));
        Reply::chunks([thinking_block(0, "Hmm", signature), call, end(ANTHROPIC)])
    };
    let void = bad_request("messages.1.content.0: Invalid `signature` in `thinking` block.");
    let fixture = Fixture::new([step("OLD-1"), void, step("NEW-2"), Reply::text("Done")]).await;
    let mut history = request(ANTHROPIC);
    for _ in 0..3 {
        let parts = fixture.context.request(history.clone()).await.unwrap().parts;
        history.messages.extend(follow_up(ANTHROPIC, ANTHROPIC, parts).messages.split_off(1));
    }
    let bodies = fixture.server.requests().into_iter().map(|request| request.body.to_string());
    let held: Vec<_> =
        bodies.map(|body| [body.contains("OLD-1"), body.contains("NEW-2")]).collect();
    assert_eq!(held, [[false, false], [true, false], [false, false], [false, true]]);
}
