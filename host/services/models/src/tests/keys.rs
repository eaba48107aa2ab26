use agentos_home::secrets;
use agentos_protocol::secret::StoredSecret;

use super::{failures::failure, *};
use crate::{key_variables, remote::RemoteModels};

fn store(home: &Home, plugin: Option<&str>, name: &str, value: &str) {
    let plugin = plugin.map(|name| name.parse().unwrap());
    secrets::set(
        home,
        StoredSecret { plugin, name: name.into(), origin: None, value: value.into() },
    )
    .unwrap();
}

#[tokio::test]
async fn key_comes_from_the_environment_or_else_from_secrets() {
    let fixture = Fixture::configured(
        NAMED_PROVIDERS,
        &[("ANTHROPIC_API_KEY", "")],
        vec![Reply::text("Hi"); 3],
    )
    .await;
    store(&fixture.home, None, "ANTHROPIC_API_KEY", "stored");
    store(&fixture.home, None, "OPENAI_API_KEY", "stored");
    store(&fixture.home, Some("weather"), "GEMINI_API_KEY", "a-plugin-s");
    for (model, expected) in [
        (ANTHROPIC, Some("Bearer stored")),
        (OPENAI, Some("Bearer mock-secret-key")),
        ("gemini/a", None),
    ] {
        fixture.ask(model).await.unwrap();
        let sent = fixture.server.requests().pop().unwrap().headers.remove("authorization");
        assert_eq!(sent.as_deref(), expected);
    }
}

/// Resolving a cloud's model sends nothing.
#[tokio::test]
async fn cloud_needs_a_key_only_at_its_own_address() {
    for (model, address, variable) in [
        (OPENAI, "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        (ANTHROPIC, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ] {
        let fixture = Fixture::configured("", &[(variable, ""), (address, "")], []).await;
        let missing = Failure::new(
            Code::KEY_MISSING,
            format!("{} needs a key", model.trim_end_matches("/mock")),
        )
        .hint(format!("Set {variable}, or run: agentos secrets set {variable}"));
        assert_eq!(fixture.resolve(Some(model)).await, Err(missing));

        let fixture = Fixture::configured("", &[(variable, "")], [Reply::text("Hi")]).await;
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Hi")]);
    }
}

#[tokio::test]
async fn refused_key_is_named() {
    let unauthorized = || [Reply::status(401, r#"{"error": "Wrong key mock-s***key"}"#)];
    for (model, server, variable) in [
        (OPENAI, "openai at {url}/v1", "OPENAI_API_KEY"),
        (ANTHROPIC, "anthropic at {url}", "ANTHROPIC_API_KEY"),
    ] {
        let message = format!(
            "{server} refused the key: Wrong key [hidden]\n  \
            Set {variable} to a valid key, or unset it and run: agentos secrets set {variable}"
        );
        assert_eq!(failure(model, unauthorized()).await, (Code::KEY_REFUSED, message));
    }
    let ollama = "ollama at {url} needs a key: Wrong key mock-s***key\n  Name a variable in providers.ollama.key_variable \
        in config.yaml. Then set it, or run: agentos secrets set VARIABLE";
    assert_eq!(failure(OLLAMA, unauthorized()).await, (Code::KEY_MISSING, ollama.to_owned()));

    let fixture =
        Fixture::configured(NAMED_PROVIDERS, &[], [bad_request("API key not valid.")]).await;
    store(&fixture.home, None, "GEMINI_API_KEY", "stale");
    let gemini = "gemini at {url}/v1 refused the key: API key not valid.\n  \
        Set GEMINI_API_KEY, or run: agentos secrets set GEMINI_API_KEY";
    assert_eq!(
        fixture.shown(fixture.ask("gemini/a").await.unwrap_err()),
        (Code::KEY_REFUSED, gemini.to_owned())
    );
}

#[tokio::test]
async fn clouds_with_keys_are_offered_in_order_and_unasked() {
    let fixture = Fixture::configured(NAMED_PROVIDERS, &[], []).await;
    store(&fixture.home, None, "DEEPSEEK_API_KEY", "stored");
    let others = [("VLLM_API_KEY", "key"), ("MISTRAL_API_KEY", "not a key")];
    let variables =
        fixture.server.environment().into_iter().chain(others.map(|(name, it)| (name, it.into())));
    let remote =
        RemoteModels::new(&fixture.home, variables.map(|(name, it)| (name.into(), it)).collect());
    let keyed = remote.cloud_candidates().unwrap().into_iter();
    let keyed: Value =
        keyed.map(|it| json!([it.provider, it.model, it.variable, it.host, it.stored])).collect();
    let expected = json!([
        ["anthropic", "anthropic/claude-sonnet-5-6", "ANTHROPIC_API_KEY", "127.0.0.1", false],
        ["openai", "openai/gpt-6.2-sol", "OPENAI_API_KEY", "127.0.0.1", false],
        ["deepseek", "deepseek/deepseek-flash", "DEEPSEEK_API_KEY", "127.0.0.1", true],
    ]);
    assert_eq!((keyed, fixture.server.paths()), (expected, vec![]));

    fs::write(fixture.home.secrets(), "[").unwrap();
    assert!(remote.cloud_candidates().is_err_and(|failure| failure.message.contains("damaged")));
}

#[tokio::test]
async fn key_variables_are_the_built_in_and_the_configured_ones() {
    let config = "providers:
      gemini: {key_variable: GOOGLE_API_KEY}
      mine: {key_variable: MY_KEY}
      alias: {key_variable: OPENAI_API_KEY}
      pasted: {key_variable: sk-secret}";
    let fixture = Fixture::configured(config, &[], []).await;
    let expected = json!({
        "ANTHROPIC_API_KEY": "anthropic",
        "DEEPSEEK_API_KEY": "deepseek",
        "GOOGLE_API_KEY": "gemini",
        "LM_API_TOKEN": "lmstudio",
        "MISTRAL_API_KEY": "mistral",
        "MY_KEY": "mine",
        "OPENAI_API_KEY": "openai",
        "OPENROUTER_API_KEY": "openrouter",
        "VLLM_API_KEY": "vllm",
    });
    assert_eq!(json!(key_variables(fixture.home.config())), expected);
}
