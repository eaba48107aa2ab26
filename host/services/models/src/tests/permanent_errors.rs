//! Errors that no retry would fix.

use super::{failures::failure, *};

#[tokio::test]
async fn prompt_over_the_window_names_the_setting() {
    for (model, words) in [
        (OLLAMA, "the input length exceeds the context length"),
        (OPENAI, "This model's maximum context length is 8 tokens."),
        (OPENAI, "request (9 tokens) exceeds the available context size (8 tokens)"),
        (ANTHROPIC, "prompt is too long: 9 tokens > 8 maximum"),
        (ANTHROPIC, "input length and `max_tokens` exceed context limit: 7 + 2 > 8"),
        ("gemini/a", "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        (
            "mistral/a",
            "Prompt contains 9 tokens, too large for model with 8 maximum context length",
        ),
        ("lmstudio/a", "Cannot truncate prompt with n_keep (9) >= n_ctx (8)"),
        ("vllm/a", "The prompt (length 9) is longer than the maximum model length of 8."),
    ] {
        let in_stream = Reply::chunks([error_event(model, json!({"message": words}))]);
        let fixture =
            Fixture::configured(NAMED_PROVIDERS, &[], [bad_request(words), in_stream]).await;
        let setting = format!("providers.{}.context_tokens", model.split('/').next().unwrap());
        for failure in
            [fixture.ask(model).await.unwrap_err(), fixture.ask(model).await.unwrap_err()]
        {
            assert!(failure.code == Code::LIMIT && failure.message.contains(&setting), "{failure}");
        }
    }
    assert_eq!(failure(ANTHROPIC, [Reply::status(413, "")]).await.0, Code::LIMIT);
}

#[tokio::test]
async fn cause_that_openrouter_attaches_is_shown() {
    let error =
        json!({"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}});
    let reply = Reply::status(400, &json!({"error": error}).to_string());
    let failure = Fixture::configured(NAMED_PROVIDERS, &[], [reply])
        .await
        .ask("openrouter/a")
        .await
        .unwrap_err();
    assert!(failure.code == Code::LIMIT && failure.message.contains("too long"), "{failure}");
}

#[tokio::test]
async fn reply_that_is_declined_is_an_error_and_runs_no_call() {
    let declined = json!({"stop_reason": "refusal", "stop_details": {"explanation": "Too risky"}});
    let filtered = r#"data: {"choices": [{"finish_reason": "content_filter"}]}"#;
    for (model, ending, reason) in [
        (ANTHROPIC, stop(declined), "Too risky"),
        (OPENAI, filtered.to_owned(), "the finish reason was content_filter"),
    ] {
        let call = delta(model, json!({"tool_calls": [{"function": {"name": "a"}}]}));
        let (code, message) = failure(model, [Reply::chunks([call, ending])]).await;
        assert!(message.contains(&format!("declined to answer: {reason}\n")), "{message}");
        assert_eq!(code, Code::FAILED);
    }
}

#[tokio::test]
async fn piece_that_cannot_be_read_is_never_skipped() {
    let orphan = block_delta(&json!(0), json!({"type": "input_json_delta", "partial_json": "{}"}));
    for broken in [orphan, "event: content_block_delta\ndata: {\"type\n\n".to_owned()] {
        let (_, message) = failure(ANTHROPIC, [Reply::chunks([broken, end(ANTHROPIC)])]).await;
        assert!(message.contains("sent something that is not a reply"), "{message}");
    }
}
