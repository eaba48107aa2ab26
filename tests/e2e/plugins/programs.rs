//! Plain WASI programs as tools.

use serde_json::json;

use crate::support::{World, assert_contains, fixture};

#[test]
fn program_gets_arguments_and_input_and_its_writes_are_a_transaction() {
    let world = World::new();
    world.install("program", &[]);
    let run =
        |args: &[&str]| world.call_tool("program_run", json!({"args": args, "stdin": "text"}));
    assert_eq!(run(&["a b"]).text(), "[\"a b\"] TEXT");
    run(&["save", "out"]).fails("denied", "agentos plugins grant program --allow-write .");

    world.run(&["plugins", "grant", "program", "--allow-write", "."]).ok();
    run(&["fail"]).fails("failed", "the program refuses");
    run(&["save", "out"]).text();
    assert_eq!(world.snapshot(), World::with_files(&["out=text"]).snapshot());
}

#[test]
fn manifest_beside_a_program_gives_it_tools_of_its_own() {
    let world = World::new();
    let parameters = json!({"type": "object", "properties": {"word": {"type": "string"}}});
    let tools = json!([{"name": "shout", "effect": "read", "parameters": parameters}]);
    let capabilities = json!({"files": "read", "net": ["example.com"]});
    world.write(
        "loud.json",
        format!(
            "\u{feff}{}",
            json!({"name": "loud", "tools": tools, "capabilities": capabilities})
        ),
    );
    let output = world
        .run(&[
            "plugins",
            "install",
            fixture("program").to_str().unwrap(),
            "--manifest",
            "loud.json",
        ])
        .ok();
    assert_contains(&output.stderr, "warning: With both your files and the network");
    // The manifest stays when the program is replaced from its own source.
    world.install("program", &["--replace", "--name", "loud"]);
    assert_eq!(
        world.call_tool("loud_shout", json!({"word": "hi"})).text(),
        r#"["shout"] {"WORD":"HI"}"#
    );
}

#[test]
fn call_whose_data_breaks_its_output_schema_fails_and_commits_nothing() {
    let world = World::new();
    let tools = json!([{"name": "run", "output": {"type": "object"}}]);
    let manifest = json!({"name": "typed", "tools": tools, "capabilities": {"files": "write"}});
    world.write("../typed.json", manifest.to_string());
    world.install("program", &["--manifest", "../typed.json", "--allow-write", "."]);
    let run =
        |args: &[&str], stdin| world.call_tool("typed_run", json!({"args": args, "stdin": stdin}));
    assert_eq!(run(&["copy", "good"], r#"{"n": 1}"#).0["data"], json!({"n": 1}));
    run(&["copy", "bad"], "[1]").fails("invalid-output", r#"data: value is not of type "object""#);
    run(&["copy", "bad"], "words").fails("invalid-output", "returned no data");
    assert_eq!([world.exists("good"), world.exists("bad")], [true, false]);
}

#[test]
fn program_that_fails_at_a_refused_read_is_denied_and_told_the_grant() {
    let world = World::with_files(&["notes=private"]);
    world.install("program", &[]);
    let result = world.call_tool("program_run", json!({"args": ["print", "notes"]}));
    result.fails("denied", "agentos plugins grant program --allow-read .");
}
