use std::time::{Duration, Instant};

use tokio::net::TcpSocket;

use super::*;
use crate::stream::{MAX_RESPONSE_BYTES, MAX_TOOL_CALLS};

fn busy(status: u16, retry_after: &str) -> Reply {
    Reply::status(status, r#"{"error": {"message": "Busy"}}"#).header("retry-after", retry_after)
}

pub(super) async fn failure(
    model: &str,
    script: impl IntoIterator<Item = Reply>,
) -> (Code, String) {
    let fixture = Fixture::new(script).await;
    fixture.shown(fixture.ask(model).await.unwrap_err())
}

#[tokio::test]
async fn broken_stream_is_retried_and_nothing_of_it_is_kept() {
    for model in ALL_APIS {
        let call = json!({"function": {"name": "a", "arguments": {}}});
        let start = delta(model, json!({"content": "Void", "tool_calls": [call]}));
        for broken in [
            Reply::chunks([start.as_str()]),
            Reply::chunks([start.as_str()]).then_disconnect(),
            Reply::chunks([start.as_str(), &start[..20]]),
            Reply::chunks([start.clone(), error_event(model, json!("Overloaded")), end(model)]),
        ] {
            let mut fixture = Fixture::new([broken, Reply::text("Whole")]).await;
            assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Whole")]);
            let events = fixture.events();
            assert!(matches!(events[..], [_, ModelEvent::Retrying { .. }, _]), "{events:?}");
        }
    }
}

#[tokio::test]
async fn stream_that_always_ends_early_is_an_error() {
    let script = |model| vec![Reply::chunks([delta(model, json!({"content": "Half"}))]); 4];
    let [ollama, openai, anthropic] = ALL_APIS.map(|model| failure(model, script(model)));
    let servers = ["ollama at {url}", "openai at {url}/v1", "anthropic at {url}"];
    let expected = |server| (Code::UNAVAILABLE, format!("{server} stopped before its reply ended"));
    assert_eq!(tokio::join!(ollama, openai, anthropic), servers.map(expected).into());
}

#[tokio::test]
async fn overload_in_mid_stream_is_unavailable_once_retries_run_out() {
    let error = json!({"type": "overloaded_error", "message": "Overloaded"});
    let script = |model| vec![Reply::chunks([error_event(model, error.clone())]); 4];
    let [ollama, openai, anthropic] = ALL_APIS.map(|model| failure(model, script(model)));
    for (code, message) in <[_; 3]>::from(tokio::join!(ollama, openai, anthropic)) {
        assert!(code == Code::UNAVAILABLE && message.ends_with("Overloaded"), "{message}");
    }
}

#[tokio::test]
async fn permanent_error_after_200_is_not_retried() {
    let error = json!({"code": 400, "message": "Bad\n\u{1b}prompt"});
    let unpaid = json!({"type": "billing_error", "message": "No credit"});
    for (model, body, cause) in [
        (OLLAMA, error_event(OLLAMA, error.clone()), "Bad prompt"),
        (OPENAI, error_event(OPENAI, error.clone()), "Bad prompt"),
        (OPENAI, format!("event: error\ndata: {error}\n\n"), "Bad prompt"),
        (ANTHROPIC, error_event(ANTHROPIC, unpaid), "No credit"),
    ] {
        let (_, message) = failure(model, [Reply::chunks([body])]).await;
        assert!(message.ends_with(&format!("failed in mid-reply: {cause}")), "{message}");
    }
}

#[tokio::test]
async fn silence_times_out_and_names_the_setting() {
    let config = "providers:
      ollama: {idle_seconds: 1}
      openai: {idle_seconds: 1}
      anthropic: {idle_seconds: 1}";
    let fixture = Fixture::configured(config, &[], vec![Reply::text("Half").then_hang(); 3]).await;
    let (ollama, openai, anthropic) =
        tokio::join!(fixture.ask(OLLAMA), fixture.ask(OPENAI), fixture.ask(ANTHROPIC));
    assert_eq!([openai.unwrap_err().code, anthropic.unwrap_err().code], [Code::TIMEOUT; 2]);
    let message = "ollama at {url} sent nothing for 1 s\n  \
        If the model is only slow, raise providers.ollama.idle_seconds in config.yaml.";
    assert_eq!(fixture.shown(ollama.unwrap_err()), (Code::TIMEOUT, message.to_owned()));
}

#[tokio::test]
async fn busy_server_is_retried_when_it_says() {
    for model in ALL_APIS {
        let script = [busy(429, "1"), busy(500, "0"), busy(529, "0"), Reply::text("Hi")];
        let mut fixture = Fixture::new(script).await;
        let start = Instant::now();
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Hi")]);
        assert!(start.elapsed() >= Duration::from_secs(1));
        let delays = fixture.events().into_iter().filter_map(|event| match event {
            ModelEvent::Retrying { delay_millis, .. } => Some(delay_millis),
            _ => None,
        });
        assert_eq!(delays.collect::<Vec<_>>(), [1000, 0, 0]);
    }
}

#[tokio::test]
async fn retries_are_bounded_in_number_and_in_time() {
    for model in ALL_APIS {
        let (code, message) = failure(model, vec![busy(503, "0"); 4]).await;
        assert!(code == Code::UNAVAILABLE && message.ends_with("answered 503: Busy"), "{message}");
        let (_, message) = failure(model, [busy(429, "3600")]).await;
        assert!(message.ends_with("answered 429: Busy\n  Try again in 3600 s."), "{message}");
    }
}

#[tokio::test]
async fn key_that_a_server_repeats_is_hidden() {
    let echo = |status| Reply::status(status, "Got mock-secret-key").header("retry-after", "0");
    let mut fixture = Fixture::new([echo(500), echo(400)]).await;
    let shown = format!("{:?} {:?}", fixture.ask(OPENAI).await, fixture.events());
    assert_eq!((shown.matches("Got [hidden]").count(), shown.contains("secret")), (2, false));
}

#[tokio::test]
async fn server_that_is_down_is_named_with_the_fix() {
    // Bound but not listening, so it refuses connections and no other test can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let url = format!("http://me:secret@{address}/v1?key=secret");
    let variables =
        [("OLLAMA_HOST", &*address), ("OPENAI_BASE_URL", &url), ("ANTHROPIC_BASE_URL", &url)];
    let fixture = Fixture::configured("", &variables, []).await;
    for (failure, fix) in [
        (fixture.resolve(Some(OLLAMA)).await.unwrap_err(), "`ollama serve`, or set OLLAMA_HOST"),
        (fixture.ask(OLLAMA).await.unwrap_err(), "`ollama serve`, or set OLLAMA_HOST"),
        (fixture.ask(ANTHROPIC).await.unwrap_err(), "Start the server, or set ANTHROPIC_BASE_URL"),
        (fixture.ask(OPENAI).await.unwrap_err(), "Start the server, or set OPENAI_BASE_URL"),
    ] {
        assert_eq!(failure.code, Code::UNAVAILABLE);
        let says = |words| failure.message.contains(words);
        assert!(says(address.as_str()) && says(fix) && !says("secret"), "{failure}");
    }
}

#[tokio::test]
async fn wrong_address_names_the_setting() {
    let elsewhere = MockModel::start([]);
    let redirect = Reply::status(307, "").header("location", &elsewhere.url());
    for (model, setting) in
        [(OLLAMA, "OLLAMA_HOST."), (OPENAI, "OPENAI_BASE_URL."), (ANTHROPIC, "ANTHROPIC_BASE_URL.")]
    {
        for reply in [Reply::chunks(["<html>\n</html>"]), Reply::status(404, ""), redirect.clone()]
        {
            let (_, message) = failure(model, [reply]).await;
            assert!(message.ends_with(setting), "{message}");
        }
    }
}

#[tokio::test]
async fn runaway_reply_is_stopped() {
    let piece = "x".repeat(MAX_RESPONSE_BYTES / 4);
    for model in ALL_APIS {
        let calls =
            (0..=MAX_TOOL_CALLS).fold(Reply::text(""), |reply, _| reply.and_call("a", json!({})));
        let endless_line = Reply::chunks([piece.as_str(); 5]);
        let endless_text = Reply::chunks(vec![delta(model, json!({"content": piece})); 5]);
        for reply in [calls, endless_line, endless_text] {
            assert_eq!(failure(model, [reply.then_hang()]).await.0, Code::LIMIT);
        }
    }
}
