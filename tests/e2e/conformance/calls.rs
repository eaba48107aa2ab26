//! Arguments, results, errors and files.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{call, data, installed, project};
use crate::{devkit::workshop::sources, support::assert_contains};

const AWKWARD: &str = "Grüße, 世界 🌍 \"quoted\" \\ \n next";

pub(super) fn manifest_comes_from_the_source(language: &str) {
    let world = installed(language, &[]);
    let plugin = world.run(&["plugins", "inspect", "conformance", "--json"]).ok().json().remove(0);
    assert_eq!(plugin["version"], "0.1.0");
    let tools = plugin["manifest"]["tools"].as_array().unwrap();
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).expect(name);
    let echo = tool("echo");
    assert_eq!(echo["description"], "Say the text back.");
    let text = json!({"type": "string", "description": "What to say."});
    assert_eq!(echo["parameters"]["properties"], json!({"text": text}));
    assert_eq!(tool("order")["parameters"]["required"], json!(["item"]));
    assert_eq!(tool("get")["category"], "network");
    assert_eq!(
        ["echo", "save", "post"].map(|it| &tool(it)["effect"]),
        ["read", "write", "external"]
    );
}

pub(super) fn arguments_arrive_typed_with_their_defaults(language: &str) {
    let world = installed(language, &[]);
    let order = |arguments| data(&call(&world, "order", arguments));
    let mut expected = json!({
        "item": "tea", "count": 1, "price": null, "gift": false, "tags": [], "size": "small",
        "city": null, "floor": null,
    });
    assert_eq!(order(json!({"item": "tea"})), expected);
    expected["city"] = json!("Zürich");
    assert_eq!(order(json!({"item": "tea", "address": {"city": "Zürich"}})), expected);

    let mut expected = json!({
        "item": AWKWARD, "count": -5_000_000_000_i64, "price": 2.5, "gift": true,
        "tags": ["a", "é"], "size": "large",
    });
    let mut given = expected.clone();
    given["address"] = json!({"city": "Oslo", "floor": 0});
    (expected["city"], expected["floor"]) = (json!("Oslo"), json!(0));
    assert_eq!(order(given), expected);
}

pub(super) fn unfit_arguments_are_refused(language: &str) {
    let world = installed(language, &[]);
    for (arguments, named) in [
        (json!({}), "item"),
        (json!({"item": "tea", "count": 1.5}), "count"),
        (json!({"item": "tea", "size": "huge"}), "size"),
        (json!({"item": "tea", "tags": [{}]}), "tags"),
        (json!({"item": "tea", "address": {"floor": 1}}), "address"),
    ] {
        call(&world, "order", arguments).fails("invalid-arguments", named);
    }
}

pub(super) fn results_are_text_data_media_or_nothing(language: &str) {
    let world = installed(language, &[]);
    assert_eq!(call(&world, "echo", json!({"text": AWKWARD})).text(), AWKWARD);
    call(&world, "picture", json!({})).text();
    call(&world, "note", json!({"text": "naïve"})).text();
    call(&world, "order", json!({"item": "tea"})).text();

    let payloads = |topic: &str| -> Vec<Value> {
        let lines = world.log_lines("events").into_iter().filter(|line| line["topic"] == topic);
        lines.map(|mut line| line["payload"].take()).collect()
    };
    let finished = payloads("tool.finished");
    let content = |index: usize| &finished[index]["result"]["content"];
    assert_eq!(content(0), &json!([{"type": "text", "text": AWKWARD}]));
    let media = json!({"type": "media", "mime_type": "image/png", "base64": "iVAA/w=="});
    assert_eq!([content(1), content(2)], [&json!([media]), &json!([])]);
    assert_eq!(content(3)[0]["type"], "data");
    let [log] = &payloads("tool.log")[..] else { panic!("expected one line in the log") };
    assert_eq!([&log["level"], &log["message"]], ["warn", "naïve"]);
}

pub(super) fn return_type_gives_the_output_schema_and_the_model_gets_only_the_text(language: &str) {
    let world = installed(language, &[]);
    let tools = world.run(&["tools", "--json"]).ok().json();
    let output = |name: &str| &tools.iter().find(|tool| tool["name"] == name).unwrap()["output"];
    let fields = &output("conformance_summary")["properties"];
    assert_eq!(
        [&fields["words"]["type"], &fields["first"]["type"]],
        [&json!("integer"), &json!(["string", "null"])]
    );
    assert_eq!(output("conformance_echo"), &Value::Null);

    for (text, words, first) in [("one two", 2, json!("one")), ("", 0, Value::Null)] {
        let result = call(&world, "summary", json!({"text": text}));
        assert_eq!(result.text(), format!("{words} words"));
        assert_eq!(result.0["data"], json!({"words": words, "first": first}));
    }
    world.model.extend([
        Reply::call("conformance_summary", json!({"text": "a b c"})),
        Reply::text("Three."),
    ]);
    world.run(&["run", "Count"]).ok();
    assert_eq!(world.model.requests()[1].results(), ["3 words"]);
}

pub(super) fn errors_keep_their_code_and_message(language: &str) {
    let world = installed(language, &[]);
    let error = |arguments| call(&world, "fail", arguments).0["error"].take();
    assert_eq!(error(json!({"message": "né"})), json!({"code": "failed", "message": "né"}));
    let custom = json!({"code": "sold-out", "message": "no tea"});
    assert_eq!(error(custom.clone()), custom);
}

pub(super) fn crash_names_its_message_and_line(language: &str) {
    let world = installed(language, &[]);
    let project = project(language, "function");
    let marked = sources(&project).into_iter().find_map(|file| {
        let text = world.read(project.join(&file));
        let line = text.lines().position(|line| line.ends_with("the crash line"))? + 1;
        Some((file.file_name()?.to_str()?.to_owned(), line))
    });
    let (file, line) = marked.unwrap();
    let crashed = call(&world, "crash", json!({"message": "out of tea"}));
    crashed.fails("trap", "out of tea");
    let message = crashed.0["error"]["message"].as_str().unwrap();
    let forms = [":", ", line ", "\", line "].map(|between| format!("{file}{between}{line}"));
    assert!(forms.iter().any(|form| message.contains(form)), "no {file}:{line} in {message}");
}

pub(super) fn files_land_on_success_only(language: &str) {
    let world = installed(language, &["--allow-write", "."]);
    call(&world, "save", json!({"path": "café.txt", "text": AWKWARD})).text();
    assert_eq!(world.read("café.txt"), AWKWARD);
    let failing = json!({"path": "café.txt", "text": "lost", "fail": true});
    call(&world, "save", failing).fails("failed", "told to fail");
    assert_eq!(
        call(&world, "load", json!({"path": world.folder.join("café.txt")})).text(),
        AWKWARD
    );
    call(&world, "load", json!({"path": "absent"})).fails("not-found", "");

    // Larger than one read or write of a WASI stream, with characters across the seams.
    let long = "é世".repeat(40_000);
    let save = ("conformance_save", json!({"path": "long", "text": long}));
    world.run_batch(&[save])[0].text();
    assert!(world.read("long") == long);
    call(&world, "save", json!({"path": "long", "text": "short"})).text();
    assert_eq!(world.read("long"), "short");
}

pub(super) fn files_beyond_the_grant_the_arguments_or_the_effect_are_denied(language: &str) {
    let world = installed(language, &[]);
    world.write("a", "first");
    world.write("b", "second");
    let before = world.snapshot();
    call(&world, "load", json!({"path": "a"})).fails("denied", "--allow-read");
    world.grant("conformance", &["--allow-read", "."]);
    call(&world, "save", json!({"path": "a", "text": "x"})).fails("denied", "--allow-write");
    world.grant("conformance", &["--allow-write", "."]);
    assert_eq!(call(&world, "stray", json!({"path": "a", "other": "a"})).text(), "first");
    call(&world, "stray", json!({"path": "a", "other": "b"})).fails("denied", "may not touch b");
    call(&world, "scribble", json!({"path": "a"})).fails("denied", "may not change a");
    assert_eq!(world.snapshot(), before);
}

pub(super) fn settings_and_context_arrive(language: &str) {
    let world = installed(language, &[]);
    let settings = json!({"units": "métrique", "days": [1, 2]});
    let config = world.home.join("plugins/conformance/config.yaml");
    world.write(config, json!({"settings": settings}).to_string());
    world.model.extend([Reply::call("conformance_settings", json!({})), Reply::text("Done.")]);
    assert_contains(&world.run(&["run", "look"]).ok().stdout, "Done.");
    let seen: Value = world.model.requests()[1].results()[0].parse().unwrap();
    assert_eq!(seen, json!({"settings": settings, "workspace": "default", "timers_fire": false}));
}
