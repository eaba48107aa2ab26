//! Traces, as a collector on loopback receives them.

mod jaeger;

use std::{collections::BTreeMap, process::Command};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Output, Running, Web, World, assert_contains};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

#[derive(Debug)]
struct Span {
    name: String,
    attributes: BTreeMap<String, Value>,
    json: Value,
}

impl World {
    fn traced(&self, collector: &Web, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env(ENDPOINT, collector.url("")).env(PROTOCOL, "http/json");
        command
    }
}

fn finish(command: Command) -> Output {
    Running::start(command).finish()
}

fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

/// Returns the spans in the order that they ended.
fn spans(collector: &Web) -> Vec<Span> {
    let batches = collector.bodies().into_iter().map(|it| serde_json::from_slice(&it).unwrap());
    let spans =
        batches.flat_map(|it: Value| items(&it["resourceSpans"][0]["scopeSpans"][0]["spans"]));
    let attribute = |it: Value| {
        let value = it["value"].as_object().unwrap().values().next().unwrap().clone();
        (it["key"].as_str().unwrap().to_owned(), value)
    };
    let span = |json: Value| Span {
        name: json["name"].as_str().unwrap().into(),
        attributes: items(&json["attributes"]).into_iter().map(attribute).collect(),
        json,
    };
    spans.map(span).collect()
}

fn named<'a>(spans: &'a [Span], name: &str) -> &'a Span {
    spans.iter().find(|span| span.name == name).unwrap_or_else(|| panic!("no {name}: {spans:?}"))
}

/// Returns the names from a span up to its root.
fn ancestry<'a>(spans: &'a [Span], span: &'a Span) -> Vec<&'a str> {
    let parent = |of: &&Span| spans.iter().find(|it| it.json["spanId"] == of.json["parentSpanId"]);
    std::iter::successors(Some(span), parent).map(|span| span.name.as_str()).collect()
}

fn world_with_private_turn() -> World {
    let world = World::with_files(&["PRIVATE-name.txt=PRIVATE text, sk-the-key"]);
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "sk-the-key\n").ok();
    let reads = Reply::call("files_read", json!({"path": "PRIVATE-name.txt"}))
        .and_call("files_list", json!({"path": "PRIVATE-missing"}));
    world.model.extend([reads, Reply::text("PRIVATE answer")]);
    world
}

#[test]
fn turn_is_one_trace_with_tokens_and_no_content() {
    let collector = Web::start();
    let world = world_with_private_turn();
    let mut command = world.traced(&collector, &["run", "--json", "PRIVATE question"]);
    command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b");
    let report = finish(command).ok().json().remove(0);

    let spans = spans(&collector);
    let turn = named(&spans, "invoke_agent assistant");
    assert_eq!(turn.attributes["gen_ai.conversation.id"], report["thread"]);
    let requests: Vec<_> = spans
        .iter()
        .filter(|it| it.json["parentSpanId"] == turn.json["spanId"] && it.name == "chat mock")
        .collect();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].attributes["gen_ai.provider.name"], "ollama");
    for kind in ["input_tokens", "output_tokens"] {
        let tokens = |span: &Span| -> u64 {
            span.attributes[&format!("gen_ai.usage.{kind}")].as_str().unwrap().parse().unwrap()
        };
        assert_eq!(report["usage"][kind], tokens(turn));
        assert!(tokens(turn) > 0 && tokens(turn) == tokens(requests[0]) + tokens(requests[1]));
    }
    let failed = named(&spans, "execute_tool files_list");
    assert_eq!(ancestry(&spans, failed), ["execute_tool files_list", "invoke_agent assistant"]);
    assert_eq!(failed.json["traceId"], turn.json["traceId"]);
    assert_eq!(
        (&failed.attributes["error.type"], &failed.json["status"]["code"]),
        (&json!("not-found"), &json!(2))
    );

    let sent = String::from_utf8(collector.bodies().concat()).unwrap();
    assert!(!sent.contains("PRIVATE"), "{sent}");
    assert_contains(&collector.requests()[0], "POST /v1/traces ");
    assert_contains(&collector.requests()[0], "x-team: a b");
}

#[test]
fn content_is_sent_when_asked_for_with_secrets_masked() {
    let collector = Web::start();
    let world = world_with_private_turn();
    let mut command = world.traced(&collector, &["run", "PRIVATE question, sk-the-key"]);
    command.env(CAPTURE, "true");
    finish(command).ok();

    let spans = spans(&collector);
    let read = &named(&spans, "execute_tool files_read").attributes;
    assert_eq!(read["gen_ai.tool.call.arguments"], r#"{"path":"PRIVATE-name.txt"}"#);
    assert_contains(read["gen_ai.tool.call.result"].as_str().unwrap(), "PRIVATE text, [secret]");
    let messages = |span: &Span, key: &str| -> Value {
        serde_json::from_str(span.attributes[key].as_str().unwrap()).unwrap()
    };
    let turn = named(&spans, "invoke_agent assistant");
    assert_eq!(
        messages(turn, "gen_ai.input.messages"),
        json!([{"role": "user", "parts": [{"type": "text", "content": "PRIVATE question, [secret]"}]}])
    );
    let reply = &messages(named(&spans, "chat mock"), "gen_ai.output.messages")[0];
    assert_eq!(
        (&reply["parts"][0]["name"], &reply["finish_reason"]),
        (&json!("files_read"), &json!("tool_call"))
    );
    assert!(!String::from_utf8(collector.bodies().concat()).unwrap().contains("sk-the-key"));
}

#[test]
fn worker_and_a_plugins_own_request_lie_under_the_call_that_started_them() {
    let collector = Web::start();
    let world = World::with_script([
        Reply::call("agent_delegate", json!({"agent": "helper", "task": "Sum it up"})),
        Reply::call("llm_ask", json!({"prompt": "Say one word"})),
        Reply::text("Word."),
        Reply::text("Summed."),
        Reply::text("Done."),
    ]);
    world.define_agent("boss", "instructions: Delegate.\nworkers: [helper]");
    world.define_agent("helper", "instructions: Help.");
    finish(world.traced(&collector, &["run", "--agent", "boss", "go"])).ok();

    let spans = spans(&collector);
    let deepest = spans.iter().map(|span| ancestry(&spans, span)).max_by_key(Vec::len).unwrap();
    assert_eq!(
        deepest.join(" < "),
        "chat mock < execute_tool llm_ask < invoke_agent helper < execute_tool agent_delegate < invoke_agent boss"
    );
}

#[test]
fn nothing_is_sent_unless_traces_are_asked_for_and_a_bad_setting_is_named() {
    let collector = Web::start();
    let world = World::new();
    let call = ["call", "calculator_eval", "expression=1+1"];
    for (name, value, notice) in [
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_SAMPLER", "always_off", ""),
        (ENDPOINT, "", ""),
        (ENDPOINT, &collector.host, "OTEL_EXPORTER_OTLP_ENDPOINT is no address"),
        (PROTOCOL, "http", "Set it to http/protobuf, http/json or grpc."),
    ] {
        let mut command = world.traced(&collector, &call);
        command.env(name, value);
        let stderr = finish(command).ok().stderr;
        assert!(
            stderr.contains(notice) && stderr.is_empty() == notice.is_empty(),
            "{name}: {stderr}"
        );
    }
    assert_eq!(collector.requests(), [""; 0]);
    finish(world.traced(&collector, &call)).ok();
    assert_eq!(spans(&collector)[0].name, "execute_tool calculator_eval");
}

#[test]
fn collector_that_never_answers_holds_up_neither_a_turn_nor_the_exit() {
    let collector = Web::start();
    let world = World::with_script([Reply::text("First."), Reply::text("Second.")]);
    let mut command = world.traced(&collector, &["chat"]);
    command
        .env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.url("/hang"))
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
        .env("OTEL_BSP_SCHEDULE_DELAY", "1");
    let mut chat = Running::start(command);
    chat.send("one\n");
    collector.wait_for_request();
    chat.send("two\n");
    let output = chat.finish().ok();
    assert_contains(&output.stdout, "Second.");
    assert_eq!(output.stderr.matches("traces did not reach").count(), 1, "{}", output.stderr);
}

#[test]
fn collectors_key_reaches_no_command() {
    let world = World::new();
    let mut command =
        world.command(&["call", "shell_run", "command=/usr/bin/env", "outside=true", "--yes"]);
    command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=PRIVATE").env("OTEL_SERVICE_NAME", "shown");
    let printed = finish(command).ok().stdout;
    assert!(printed.contains("=shown") && !printed.contains("PRIVATE"), "{printed}");
}
