//! Which refusals are waited out, and for how long.

use super::*;

#[tokio::test]
async fn wait_is_as_long_as_the_provider_says_in_any_of_its_ways() {
    let gemini = json!([{"error": {"code": 429, "details": [{}, {"retryDelay": "0.03s"}]}}]);
    let script = [
        Reply::status(429, "").header("retry-after", "50").header("retry-after-ms", "20"),
        Reply::status(429, &gemini.to_string()),
        Reply::status(429, "").header("retry-after", "0"),
        Reply::text("Hi"),
    ];
    let mut fixture = Fixture::new(script).await;
    fixture.ask(OPENAI).await.unwrap();
    let waits = fixture.events().into_iter().filter_map(|event| match event {
        ModelEvent::Retrying { delay_millis, .. } => Some(delay_millis),
        _ => None,
    });
    assert_eq!(waits.collect::<Vec<_>>(), [20, 30, 0]);
}

#[tokio::test]
async fn refusal_that_no_wait_can_mend_is_not_retried() {
    let daily = json!({"details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]});
    let too_large = "Request too large for m on tokens per min (TPM): Limit 3, Requested 4.";
    for (reply, code) in [
        (refusal(429, json!({"code": "insufficient_quota"})), Code::UNAVAILABLE),
        (
            refusal(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})),
            Code::UNAVAILABLE,
        ),
        (refusal(429, daily), Code::UNAVAILABLE),
        (refusal(429, json!({"message": "Exceeded: free-models-per-day"})), Code::UNAVAILABLE),
        (refusal(402, json!({"message": "Insufficient Balance"})), Code::UNAVAILABLE),
        (Reply::status(503, "").header("x-should-retry", "false"), Code::UNAVAILABLE),
        // The agent answers this code with a shorter prompt.
        (refusal(429, json!({"message": too_large, "code": "rate_limit_exceeded"})), Code::LIMIT),
        (refusal(400, json!({"code": "context_length_exceeded"})), Code::LIMIT),
    ] {
        let fixture = Fixture::new([reply]).await;
        assert_eq!(fixture.ask(OPENAI).await.unwrap_err().code, code);
    }
}

#[tokio::test]
async fn call_that_ollama_cannot_parse_is_the_models_mistake() {
    let error = json!({"error": "error parsing tool call: raw='{\"a\": }', err=invalid character"});
    for reply in [Reply::status(500, &error.to_string()), Reply::chunks([format!("{error}\n")])] {
        let completion = Fixture::new([reply]).await.ask(OLLAMA).await.unwrap();
        assert_eq!(calls_in(&completion), json!([["unparsed_call", {}, "{\"a\": }"]]));
    }
}
