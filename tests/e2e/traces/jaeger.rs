//! A real Jaeger, behind `tests/peers/otlp_to_jaeger.py`.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use agentos_mock_model::Reply;
use agentos_test_models::peers;
use serde_json::{Value, json};

use super::{ENDPOINT, PROTOCOL, finish, items};
use crate::{
    devkit::workshop::repository,
    support::{Running, Web, World, eventually},
};

/// Returns the `data` of an answer from Jaeger's API, or `None` until that is up.
fn query(host: &str, path: &str) -> Option<Vec<Value>> {
    let mut stream = TcpStream::connect(host).ok()?;
    write!(stream, "GET /api/{path} HTTP/1.0\r\nhost: {host}\r\n\r\n").ok()?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok()?;
    let body: Value = serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()?;
    Some(items(&body["data"]))
}

#[test]
#[ignore = "needs Jaeger: make test-full"]
fn jaeger_shows_a_turn_as_one_trace_with_overlapping_calls() {
    let mut command = Command::new(peers().join("otlp/bin/python"));
    command.arg(repository().join("tests/peers/otlp_to_jaeger.py"));
    command.arg(peers().join("jaeger/bin/jaeger-all-in-one"));
    let mut jaeger = Running::start(command);
    let addresses = jaeger.wait_for_json(|_| true);
    let host = addresses["query"].as_str().unwrap();
    eventually(|| query(host, "services").is_some());

    for (protocol, service) in [("http/protobuf", "agentos"), ("grpc", "over-grpc")] {
        // Neither page is served until both are asked for.
        let web = Web::start();
        let page = json!({"url": web.url("/gate")});
        let fetches = Reply::call("web_fetch", page.clone()).and_call("web_fetch", page);
        let world = World::with_script([fetches, Reply::text("Done.")]);
        world.run(&["plugins", "grant", "web", "--allow-net", &web.host]).ok();
        let mut command = world.command(&["run", "read both"]);
        command.env(ENDPOINT, addresses[protocol].as_str().unwrap()).env(PROTOCOL, protocol);
        command.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
        command.envs((protocol == "grpc").then_some(("OTEL_SERVICE_NAME", service)));
        let turn = std::thread::spawn(move || finish(command));
        web.wait_for_requests(2);
        web.open_gate();
        turn.join().unwrap().ok();

        let path = format!("traces?service={service}&operation=invoke_agent%20assistant");
        let named = |name: &str| {
            let traces = query(host, &path).unwrap();
            assert!(traces.len() <= 1, "{traces:?}");
            let spans = traces.iter().flat_map(|trace| items(&trace["spans"]));
            spans.filter(|span| span["operationName"] == name).collect::<Vec<_>>()
        };
        eventually(|| named("chat mock").len() == 2 && named("execute_tool web_fetch").len() == 2);
        let calls = named("execute_tool web_fetch");
        let start = |span: &Value| span["startTime"].as_u64().unwrap();
        let end = |span: &Value| start(span) + span["duration"].as_u64().unwrap();
        assert!(calls.iter().map(start).max() < calls.iter().map(end).min(), "{calls:?}");
        let root = &named("invoke_agent assistant")[0];
        assert!(calls.iter().all(|call| call["references"][0]["spanID"] == root["spanID"]));
    }
    jaeger.finish().ok();
}
