//! Extra headers, and what a refusal of the key shows.

use super::*;

#[tokio::test]
async fn headers_are_added_filled_in_and_removed() {
    let config = "providers:
  anthropic:
    headers: {anthropic-workspace-id: wrk_1, X-Team: 'of ${TEAM_TOKEN}', Authorization: ''}";
    let script = [refusal(400, json!({"message": "No team t0ps3cret"}))];
    let fixture = Fixture::configured(config, &[("TEAM_TOKEN", "t0ps3cret")], script).await;
    let failure = fixture.ask(ANTHROPIC).await.unwrap_err();
    assert!(failure.message.ends_with("No team [hidden]"), "{failure}");
    let headers = &fixture.server.requests()[0].headers;
    let sent = ["anthropic-workspace-id", "x-team", "authorization", "x-api-key"]
        .map(|name| headers.get(name).map(String::as_str));
    assert_eq!(sent, [Some("wrk_1"), Some("of t0ps3cret"), None, Some("mock-secret-key")]);
    assert_eq!(crate::key_variables(fixture.home.config())["TEAM_TOKEN"], "anthropic");
}

#[tokio::test]
async fn header_that_cannot_be_sent_is_named() {
    for (header, problem) in [
        ("a: '${GONE}'", "uses GONE, which is not set"),
        ("'a b': c", "has no valid name"),
        (r#"a: "b\nc""#, "has a line break"),
    ] {
        let config = format!("providers: {{openai: {{headers: {{{header}}}}}}}");
        let failure = Fixture::configured(&config, &[], []).await.ask(OPENAI).await.unwrap_err();
        let expected = format!("under providers.openai.headers in config.yaml {problem}");
        assert!(failure.message.contains(&expected), "{failure}");
    }
}

#[tokio::test]
async fn refusal_has_the_providers_words_and_no_part_of_the_key() {
    let workspace = "This API key needs the anthropic-workspace-id header.";
    for (status, words, expected) in [
        (
            400,
            workspace,
            format!(
                "answered 400: {workspace}\n  Add the header under providers.anthropic.headers"
            ),
        ),
        (
            401,
            "Incorrect API key: mock-sec****-key. See",
            "refused the key: Incorrect API key: [hidden] See".into(),
        ),
        (401, "Key ...-key has expired", "refused the key: Key [hidden] has expired".into()),
    ] {
        let fixture = Fixture::new([refusal(status, json!({"message": words}))]).await;
        let failure = fixture.ask(ANTHROPIC).await.unwrap_err();
        let code = if status == 401 { Code::KEY_REFUSED } else { Code::DENIED };
        assert!(failure.code == code && failure.message.contains(&expected), "{failure}");
    }
}
