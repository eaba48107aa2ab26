//! What lies beyond files: each denied without its grant, and working with it.

use agentos_mock_model::{Reply, embedding};
use serde_json::{Value, json};

use super::{call, data, installed};
use crate::support::{Web, World, assert_contains, eventually};

const HEARD: &str = "../home/plugins/conformance/data/heard.json";

fn heard(world: &World) -> Value {
    world.read(HEARD).parse().unwrap()
}

pub(super) fn http_gets_and_posts_where_it_is_granted(language: &str) {
    let world = installed(language, &["--allow-tool", "post"]);
    let web = Web::start();
    let get = |path| call(&world, "get", json!({"url": web.url(path)}));
    get("/").fails("denied", "--allow-net");
    assert_eq!(web.requests().len(), 0);

    world.grant("conformance", &["--allow-net", &web.host]);
    let answer = data(&get("/a?b=c%20d"));
    let head = web.requests().remove(0);
    assert_eq!(answer, json!({"status": 200, "type": "text/plain", "body": head}));
    assert_contains(&head, "GET /a?b=c%20d HTTP/1.1");
    assert_contains(&head, "x-test: yes");
    assert_eq!(data(&get("/redirect/404/none")), json!({"status": 404, "type": null, "body": ""}));

    // Larger than one write of a WASI stream.
    let text = "x".repeat(100_000);
    let posted = data(&call(&world, "post", json!({"url": web.url("/p"), "text": text})));
    let head = posted["body"].as_str().unwrap();
    for part in ["POST /p HTTP/1.1", "content-type: application/json", "content-length: 10001"] {
        assert_contains(head, part);
    }
}

pub(super) fn secret_reaches_the_server_and_not_the_result(language: &str) {
    let web = Web::start();
    let world = installed(language, &["--allow-net", &web.host]);
    world.pipe(&["secrets", "set", "KEY", "--origin", &web.url("")], "open-sesame\n").ok();
    let called = call(&world, "get", json!({"url": web.url("/")}));
    assert_contains(called.text(), "authorization: Bearer [secret]");
    assert_contains(&web.requests()[0], "authorization: Bearer open-sesame");
}

pub(super) fn events_are_published_and_handled(language: &str) {
    let world = installed(language, &["--allow-subscribe", "plugin.ping"]);
    world.add_listener("listener", json!({"subscribe": ["plugin.*"]}), json!([]));
    let announce = || call(&world, "announce", json!({"text": "thé"}));
    announce().fails("denied", "--allow-publish");
    world.grant("conformance", &["--allow-publish", "plugin.announced"]);
    announce().text();
    assert_eq!(world.heard("listener"), [r#"conformance plugin.announced {"text":"thé"}"#]);

    let emit = |payload| world.run(&["plugins", "emit", "conformance", "plugin.ping", payload]);
    emit(r#"{"list": [1, "é"]}"#).ok();
    emit(r#"{"fail": true}"#).fails("told to fail");
    let expected =
        json!({"topic": "plugin.ping", "source": "_user", "payload": {"list": [1, "é"]}});
    assert_eq!(heard(&world), expected);
}

pub(super) fn timers_fire_unless_cancelled(language: &str) {
    let world = installed(language, &[]);
    let remind = |id, seconds| call(&world, "remind", json!({"id": id, "seconds": seconds}));
    remind("tea", 0).fails("denied", "--allow-timers");
    world.grant("conformance", &["--allow-timers"]);
    for (id, seconds) in [("tea", 0), ("later", 3600), ("never", 0)] {
        remind(id, seconds).text();
    }
    call(&world, "forget", json!({"id": "never"})).text();
    assert_eq!(world.pending("conformance").len(), 2);

    let chat = world.idle_chat();
    eventually(|| world.exists(HEARD));
    chat.finish().ok();
    assert_eq!(
        heard(&world),
        json!({"topic": "timer", "source": "_host", "payload": {"id": "tea"}})
    );
    assert_eq!(world.pending("conformance").len(), 1);
}

pub(super) fn models_answer_once_granted(language: &str) {
    let world = installed(language, &[]);
    world.configure("embedding_model: ollama/mock");
    let complete = || call(&world, "complete", json!({"prompt": "Is it spam?"}));
    let embed = || call(&world, "embed", json!({"texts": ["one", "two"]}));
    complete().fails("denied", "--allow-models");
    embed().fails("denied", "--allow-models");

    world.grant("conformance", &["--allow-models"]);
    world.model.extend([Reply::text("No.")]);
    assert_eq!(data(&complete()), json!({"model": "ollama/mock", "text": "No."}));
    let request = world.model.requests().remove(0);
    assert_eq!([request.texts("system"), request.texts("user")], [["Be brief."], ["Is it spam?"]]);
    assert_eq!(request.body["options"]["temperature"], 0.5);
    let mut embedded = data(&embed());
    assert_eq!(embedded["model"], "ollama/mock");
    let vectors: Vec<Vec<f32>> = serde_json::from_value(embedded["vectors"].take()).unwrap();
    assert_eq!(vectors, [embedding("one"), embedding("two")]);
}

pub(super) fn commands_run_once_granted(language: &str) {
    let world = installed(language, &["--allow-tool", "run"]);
    let script = "read -r line; echo \"$line\"; echo oops >&2; exit 3";
    let run = || call(&world, "run", json!({"argv": ["sh", "-c", script], "stdin": "thé\n"}));
    run().fails("denied", "--allow-command");
    world.grant("conformance", &["--allow-command", "sh -c"]);
    assert_eq!(data(&run()), json!({"status": 3, "stdout": "thé\n", "stderr": "oops\n"}));
}

pub(super) fn command_is_streamed_only_on_request(language: &str) {
    let world = installed(language, &["--allow-tool", "run", "--allow-command", "sh -c"]);
    let is_shown = |stream: bool| {
        let arguments = json!({"argv": ["sh", "-c", "echo sum-$((40 + 2))"], "stream": stream});
        world
            .run(&["call", "conformance_run", &arguments.to_string()])
            .ok()
            .stderr
            .contains("sum-42")
    };
    assert_eq!([false, true].map(is_shown), [false, true]);
}

pub(super) fn other_tools_are_called_once_granted(language: &str) {
    let world = installed(language, &[]);
    world.write("a.txt", "thé");
    let relay = |path| call(&world, "relay", json!({"name": "files_read", "path": path}));
    relay("a.txt").fails("denied", "--allow-call files_read");
    world.grant("conformance", &["--allow-call", "files_read"]);
    let direct = world.call_tool("files_read", json!({"path": "a.txt"}));
    let expected =
        json!({"text": direct.text(), "data": direct.0["data"], "available": ["files_read"]});
    assert_eq!(data(&relay("a.txt")), expected);
    relay("absent").fails("not-found", "absent");
}
