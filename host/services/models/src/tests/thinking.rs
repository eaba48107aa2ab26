//! The `thinking` setting.

use super::*;

const FIELDS: [&str; 5] =
    ["think", "thinking", "output_config", "reasoning_effort", "chat_template_kwargs"];

async fn fixture_for(model: &str, level: &str, script: impl IntoIterator<Item = Reply>) -> Fixture {
    let (provider, _) = model.split_once('/').unwrap();
    let config =
        format!("providers:\n  {provider}:\n    base_url: '{{url}}'\n    thinking: {level}");
    Fixture::configured(&config, &[], script).await
}

fn asked(fixture: &Fixture) -> Value {
    let mut body = fixture.sent();
    body.as_object_mut().unwrap().retain(|field, _| FIELDS.contains(&field.as_str()));
    body
}

fn with_large_context(mut request: Complete) -> Complete {
    request.model.context_tokens = 200_000;
    request
}

#[tokio::test]
async fn level_goes_out_in_the_form_of_each_provider() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (model, level, expected) in [
        (ANTHROPIC, "null", json!({})),
        (ANTHROPIC, "off", json!({"thinking": {"type": "disabled"}})),
        (ANTHROPIC, "high", json!({"thinking": adaptive, "output_config": {"effort": "high"}})),
        (OLLAMA, "off", json!({"think": false})),
        (OLLAMA, "low", json!({"think": "low"})),
        (OPENAI, "off", json!({"reasoning_effort": "none"})),
        ("gemini/a", "medium", json!({"reasoning_effort": "medium"})),
        ("deepseek/a", "off", json!({"thinking": {"type": "disabled"}})),
        (
            "deepseek/a",
            "medium",
            json!({"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ),
        ("vllm/a", "off", json!({"chat_template_kwargs": {"enable_thinking": false}})),
    ] {
        let fixture = fixture_for(model, level, [Reply::text("Hi")]).await;
        fixture.ask(model).await.unwrap();
        assert_eq!(asked(&fixture), expected, "{model} {level}");
    }
}

#[tokio::test]
async fn model_that_refuses_one_form_gets_the_other() {
    for (model, level, expected) in [
        (ANTHROPIC, "off", json!({"thinking": {"type": "between_tools"}})),
        (ANTHROPIC, "medium", json!({"thinking": {"type": "enabled", "budget_tokens": 8000}})),
        (OLLAMA, "high", json!({"think": true})),
        (OPENAI, "off", json!({"reasoning_effort": "minimal"})),
    ] {
        let script = [bad_request("This thinking is not supported"), Reply::text("Hi")];
        let fixture = fixture_for(model, level, script).await;
        fixture.context.request(with_large_context(request(model))).await.unwrap();
        assert_eq!(asked(&fixture), expected, "{model} {level}");
    }
}

#[tokio::test]
async fn model_that_refuses_both_forms_names_the_setting() {
    let fixture =
        fixture_for(OLLAMA, "high", vec![bad_request("mock does not support thinking"); 2]).await;
    let message = fixture.ask(OLLAMA).await.unwrap_err().message;
    assert!(message.ends_with("remove providers.ollama.thinking in config.yaml."), "{message}");
}

#[tokio::test]
async fn thinking_with_a_budget_waits_out_a_turn_that_another_model_began() {
    let call = delta(ANTHROPIC, json!({"tool_calls": [{"function": {"name": "a"}}]}));
    let thought = Reply::chunks([thinking_block(0, "Hmm", "c2ln"), call, end(ANTHROPIC)]);
    let fixture =
        fixture_for(ANTHROPIC, "low", [bad_request("adaptive thinking is not supported"), thought])
            .await;
    let parts =
        fixture.context.request(with_large_context(request(ANTHROPIC))).await.unwrap().parts;
    for (author, thinks) in [(ANTHROPIC, true), (OPENAI, false)] {
        fixture.server.extend([Reply::text("Done")]);
        fixture
            .context
            .request(with_large_context(follow_up(ANTHROPIC, author, parts.clone())))
            .await
            .unwrap();
        assert_eq!(fixture.sent().get("thinking").is_some(), thinks);
    }
}
