use agentos_mock_model::Installed;
use tokio::net::TcpSocket;

use super::*;
use crate::remote::RemoteModels;

fn installed() -> [Installed; 4] {
    [
        Installed {
            name: "cloudy",
            capabilities: &["tools"],
            context_tokens: 9,
            ..Installed::default()
        },
        Installed {
            name: "plain",
            capabilities: &["completion"],
            context_tokens: 9,
            ..Installed::default()
        },
        Installed {
            name: "vectors",
            capabilities: &["embedding"],
            context_tokens: 9,
            ..Installed::default()
        },
        Installed {
            name: "mock",
            capabilities: &["tools"],
            context_tokens: 9,
            ..Installed::default()
        },
    ]
}

fn remote(fixture: &Fixture, variables: &[(&'static str, &str)]) -> RemoteModels {
    let overrides = variables.iter().map(|(name, value)| (*name, value.to_string()));
    let variables = fixture.server.environment().into_iter().chain(overrides);
    RemoteModels::new(&fixture.home, variables.map(|(name, value)| (name.into(), value)).collect())
}

async fn rows(fixture: &Fixture, remote: &RemoteModels, provider: Option<&str>) -> Value {
    let rows = remote.list(provider).await.unwrap().into_iter();
    let note = |note: String| note.replace(&fixture.server.url(), "{url}");
    rows.map(|row| json!([row.model, row.remote, row.ready, note(row.note)])).collect()
}

#[tokio::test]
async fn overview_asks_only_ollama_and_gives_each_other_provider_a_row() {
    let config = "providers:
      gemini: {base_url: '{url}/v1', key_variable: GEMINI_API_KEY}
      lmstudio: {base_url: '{url}/v1'}
      vllm: {base_url: '{url}/v1'}
      bare: {}";
    let fixture = Fixture::configured(config, &[], []).await;
    fixture.server.install(installed());
    let expected = json!([
        ["ollama/cloudy", "cloud.example", true, "runs in Ollama's cloud"],
        ["ollama/plain", null, true, "cannot call tools"],
        ["ollama/vectors", null, true, "makes embeddings"],
        ["ollama/mock", null, true, "calls tools"],
        ["anthropic/claude-sonnet-5-6", null, true, "at {url}"],
        ["openai/gpt-6.2-sol", null, true, "at {url}/v1"],
        ["gemini/gemini-4-hydrogen", null, false, "needs GEMINI_API_KEY"],
        ["openrouter/openrouter/auto", "openrouter.ai", false, "needs OPENROUTER_API_KEY"],
        ["mistral/mistral-large-latest", "api.mistral.ai", false, "needs MISTRAL_API_KEY"],
        ["deepseek/deepseek-flash", "api.deepseek.com", false, "needs DEEPSEEK_API_KEY"],
        ["lmstudio/NAME", null, true, "at {url}/v1"],
        ["vllm/NAME", null, true, "at {url}/v1"],
        [
            "bare/NAME",
            "unknown",
            false,
            "providers.bare.base_url in config.yaml must be an HTTP or HTTPS address"
        ],
    ]);
    assert_eq!(rows(&fixture, &remote(&fixture, &[]), None).await, expected);
    assert!(fixture.server.paths().iter().all(|path| path.starts_with("/api/")));
}

#[tokio::test]
async fn named_provider_is_asked_for_its_models() {
    let fixture = Fixture::configured(NAMED_PROVIDERS, &[], []).await;
    let installed = |name| Installed { name, context_tokens: 9, ..Installed::default() };
    fixture.server.install([installed("models/a"), installed("\u{1b}[2J")]);
    for (provider, path, model, note) in [
        ("anthropic", "/v1/models?limit=1000", "anthropic/models/a", "takes 9 tokens"),
        ("openai", "/v1/models", "openai/models/a", ""),
        ("gemini", "/v1/models", "gemini/a", ""),
        ("ollama", "/api/show", "ollama/models/a", "calls tools"),
    ] {
        let listed = rows(&fixture, &remote(&fixture, &[]), Some(provider)).await;
        assert_eq!(listed, json!([[model, null, true, note]]));
        assert_eq!(fixture.server.paths().last().unwrap(), path);
    }
    let elsewhere = remote(&fixture, &[("OPENAI_BASE_URL", &fixture.server.url())]);
    let message = "openai at {url} has no list of models\n  Check OPENAI_BASE_URL.";
    let failure = elsewhere.list(Some("openai")).await.unwrap_err();
    assert_eq!(fixture.shown(failure), (Code::NOT_FOUND, message.to_owned()));
}

#[tokio::test]
async fn default_ollama_model_calls_tools_and_is_never_a_cloud_model() {
    let fixture = Fixture::new([]).await;
    fixture.server.install(installed());
    assert_eq!(remote(&fixture, &[]).default_ollama_model().await.unwrap().unwrap().model, OLLAMA);
    fixture.server.install(installed().into_iter().take(3));
    assert_eq!(remote(&fixture, &[]).default_ollama_model().await, Ok(None));
}

#[tokio::test]
async fn ollama_that_is_down_is_passed_over_but_a_bad_address_is_not() {
    // Bound but not listening, so it refuses connections and no other test can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let fixture = Fixture::configured(NAMED_PROVIDERS, &[], []).await;
    let down = remote(&fixture, &[("OLLAMA_HOST", &socket.local_addr().unwrap().to_string())]);
    assert_eq!(down.default_ollama_model().await, Ok(None));
    assert!(down.list(None).await.unwrap()[0].model.starts_with("anthropic/"));
    assert_eq!(down.list(Some("ollama")).await.unwrap_err().code, Code::UNAVAILABLE);

    let failure =
        remote(&fixture, &[("OLLAMA_HOST", "two words")]).default_ollama_model().await.unwrap_err();
    assert_eq!(failure.message, "OLLAMA_HOST must be an HTTP or HTTPS address");
}
