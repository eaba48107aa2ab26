use agentos_mock_model::Installed;

use super::*;

const CHAT_ONLY: Installed = Installed {
    name: "plain",
    capabilities: &["completion"],
    context_tokens: 2048,
    own_window: 2048,
    parameters: 30_000_000_000,
};

fn info(model: &str, context_tokens: u64) -> Result<ModelInfo, Failure> {
    let is_ollama = model.starts_with("ollama/");
    Ok(ModelInfo {
        model: model.to_owned(),
        context_tokens,
        remote: None,
        parameters: is_ollama.then_some(Installed::default().parameters),
        sees_images: is_ollama.then_some(false),
    })
}

#[tokio::test]
async fn request_comes_before_config_and_config_before_ollama() {
    let fixture = Fixture::configured("model: openai/big", &[], []).await;
    assert_eq!(fixture.resolve(Some(OLLAMA)).await, info(OLLAMA, 16_384));
    assert_eq!(fixture.resolve(None).await, info("openai/big", 32_768));
}

#[tokio::test]
async fn with_no_choice_an_ollama_model_with_tools_answers() {
    let fixture = Fixture::new([]).await;
    fixture.server.install([CHAT_ONLY, Installed::default()]);
    assert_eq!(fixture.resolve(None).await, info(OLLAMA, 16_384));
}

#[tokio::test]
async fn configured_window_is_bounded_by_the_model() {
    let config = "providers: {ollama: {context_tokens: 65536}, openai: {context_tokens: 999}}";
    let fixture = Fixture::configured(config, &[], []).await;
    fixture.server.install([CHAT_ONLY, Installed::default()]);
    for (model, tokens) in [(OLLAMA, 65_536), ("ollama/plain", 2048), (OPENAI, 999)] {
        assert_eq!(fixture.resolve(Some(model)).await, info(model, tokens));
    }
}

#[tokio::test]
async fn unknown_model_says_how_to_pull_it() {
    let fixture = Fixture::new([]).await;
    let message = "ollama at {url} has no model named a:1b\n  To download it: ollama pull a:1b";
    let resolved = fixture.resolve(Some("ollama/a:1b")).await.unwrap_err();
    for failure in [resolved, fixture.ask("ollama/a:1b").await.unwrap_err()] {
        assert_eq!(fixture.shown(failure), (Code::NOT_FOUND, message.to_owned()));
    }
}

#[tokio::test]
async fn model_without_tools_chats_but_is_refused_tools() {
    let fixture = Fixture::new([Reply::text("Hi")]).await;
    fixture.server.install([CHAT_ONLY]);
    assert_eq!(fixture.ask("ollama/plain").await.unwrap().parts, [text("Hi")]);
    let offer = Complete { tools: vec![tool("a", json!({}))], ..request("ollama/plain") };
    assert_eq!(
        fixture.context.request(offer).await.unwrap_err().message,
        "ollama/plain cannot call tools\n  \
        Choose a model that can, such as ollama/qwen3, or an agent with `tools: []`."
    );
}

#[tokio::test]
async fn configured_provider_gets_its_own_key_and_no_other() {
    let config = "providers:
      keyed: {base_url: '{url}/api/?version=1', key_variable: MY_KEY}
      open: {base_url: '{url}/v1'}";
    let fixture =
        Fixture::configured(config, &[("MY_KEY", "mine\n")], vec![Reply::text("Hi"); 2]).await;
    fixture.ask("keyed/maker/model").await.unwrap();
    fixture.ask("open/model").await.unwrap();
    let [keyed, open] = fixture.server.requests().try_into().unwrap();
    assert_eq!(keyed.path, "/api/chat/completions?version=1");
    assert_eq!(keyed.body["model"], "maker/model");
    assert_eq!(keyed.headers["authorization"], "Bearer mine");
    assert_eq!(open.headers.get("authorization"), None);
}

#[tokio::test]
async fn mistakes_in_names_and_settings_are_explained() {
    let config = "providers:
      ollama: {api: openai}
      bare: {}
      schemeless: {base_url: 'localhost:1'}
      unset: {base_url: '{url}', key_variable: UNSET_KEY}
      pasted: {base_url: '{url}', key_variable: sk-private}";
    let fixture = Fixture::configured(config, &[("OPENAI_API_KEY", "a\nprivate")], []).await;
    for (model, explanation) in [
        ("qwen3", "Write PROVIDER/NAME"),
        ("ollama/", "Write PROVIDER/NAME"),
        ("olama/a", "Did you mean `ollama`?"),
        ("locl/a", "Did you mean `local`?"),
        ("xyzzy/a", "The providers are: local, ollama, anthropic, openai, gemini,"),
        ("ollama/mock", "providers.ollama.api in config.yaml cannot be set"),
        ("bare/a", "providers.bare.base_url in config.yaml must be an HTTP"),
        ("schemeless/a", "providers.schemeless.base_url in config.yaml must be an HTTP"),
        ("unset/a", "unset needs a key\n  Set UNSET_KEY, or run: agentos secrets set UNSET_KEY"),
        ("pasted/a", "a name, not the key itself"),
        ("openai/a", "OPENAI_API_KEY has a character that no key has"),
    ] {
        let message = fixture.resolve(Some(model)).await.unwrap_err().message;
        assert!(message.contains(explanation) && !message.contains("private"), "{message}");
    }
}

#[tokio::test]
async fn provider_knows_its_api_its_window_and_which_host_gets_the_text() {
    use crate::provider::{Api, Provider};

    let config = "providers:
  box: {base_url: 'http://me:word@box.invalid:1/v1'}
  chat: {base_url: 'https://api.openai.com/v1', api: openai}";
    let fixture = Fixture::configured(config, &[], []).await;
    for (name, window, host, is_responses) in [
        ("anthropic", 200_000, Some("api.anthropic.com"), false),
        ("openai", 128_000, Some("api.openai.com"), true),
        ("chat", 128_000, Some("api.openai.com"), false),
        ("gemini", 128_000, Some("generativelanguage.googleapis.com"), false),
        ("openrouter", 128_000, Some("openrouter.ai"), false),
        ("mistral", 128_000, Some("api.mistral.ai"), false),
        ("deepseek", 128_000, Some("api.deepseek.com"), false),
        ("lmstudio", 8192, None, false),
        ("vllm", 32_768, None, false),
        ("box", 32_768, Some("box.invalid"), false),
    ] {
        let provider = Provider::find(name, &fixture.home, &[].into()).unwrap();
        assert_eq!(
            (provider.default_context_tokens, provider.remote(), provider.api == Api::Responses),
            (window, host.map(Into::into), is_responses),
            "{name}"
        );
    }
    fixture.server.install([Installed { name: "cloudy", ..Installed::default() }]);
    let cloud = fixture.resolve(Some("ollama/cloudy")).await.unwrap();
    assert_eq!((cloud.remote.unwrap().as_str(), cloud.context_tokens), ("cloud.example", 131_072));
}
