//! `call --record` and `plugins test`.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Output, Web, World, assert_contains, fixture};

const FILE: &str = "recordings/one.json";

fn record(world: &World, tool: &str, arguments: Value) -> Output {
    world.run(&["call", tool, &arguments.to_string(), "--record", FILE])
}

/// Tests a fixture in another home and folder, where nothing is installed.
fn test_elsewhere(recording: &Value, plugin: &str, flags: &[&str]) -> (World, Output) {
    let world = World::new();
    world.write(FILE, recording.to_string());
    let file = fixture(plugin);
    let output =
        world.run(&[&["plugins", "test", "--plugin", file.to_str().unwrap()], flags].concat());
    (world, output)
}

/// Records a call that uses files, a server, a model, another tool and the clock.
fn eventful(web: &Web) -> (World, Value) {
    let world = World::with_files(&[
        "in.txt=key: open-sesame\n",
        "sub/",
        "sub/unread.txt=private",
        "sub/.env.local=A=1",
    ]);
    world.install("script", &[]);
    let grants = json!({"write": ["."], "net": [web.host], "models": true, "calls": ["files"]});
    let config = json!({"grants": grants, "settings": {"api_key": "setting-1234"}});
    world.write(world.home.join("plugins/script/config.yaml"), config.to_string());
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "open-sesame\n").ok();
    world.model.extend([Reply::text("No.")]);
    let steps = json!([
        {"read": "in.txt"}, {"get": web.url("/a")}, {"complete": "Is it spam?"}, "now",
        {"call": ["files_list", {"path": "sub"}]}, {"write": ["out.txt", "done\n"]},
    ]);
    record(&world, "script_run", json!({"steps": steps})).ok();
    let recording = world.read(FILE).parse().unwrap();
    (world, recording)
}

#[test]
fn replay_passes_with_no_file_server_or_model_and_the_recording_has_no_secret() {
    let web = Web::start();
    let (world, recording) = eventful(&web);
    assert_eq!(world.read("out.txt"), "done\n");
    assert_contains(&web.requests()[0], "key=setting-1234");
    for private in
        ["open-sesame", "setting-1234", "private", ".env.local", world.folder.to_str().unwrap()]
    {
        assert!(!recording.to_string().contains(private), "{private} is in {recording:#}");
    }
    let change = json!({"path": "out.txt", "kind": "created", "diff": ["@@ -0,0 +1 @@", "+done"]});
    assert_eq!(recording["expected"]["changes"], json!([change]));

    let (other, output) = test_elsewhere(&recording, "script", &[]);
    assert_eq!(output.ok().stdout, "✓ ./recordings/one.json\n1 passed, 0 failed\n");
    assert_eq!(
        [web.requests().len(), world.model.requests().len(), other.model.requests().len()],
        [1, 1, 0]
    );
    assert!(!other.exists("out.txt") && !other.exists(other.home.join("plugins/script")));
}

#[test]
fn other_result_diff_or_request_fails_and_update_accepts_only_the_first_two() {
    let web = Web::start();
    let (_, recording) = eventful(&web);
    let changed = |pointer: &str, value: &str| {
        let mut changed = recording.clone();
        *changed.pointer_mut(pointer).unwrap() = value.into();
        changed
    };
    for (edited, shown) in [
        (changed("/exchanges/1/reply/text", "Yes."), r#"+    "Yes.","#),
        (changed("/arguments/steps/5/write/1", "other\n"), r#"+        "+other""#),
    ] {
        assert_contains(&test_elsewhere(&edited, "script", &[]).1.exits(1).stdout, shown);
        let (world, updated) = test_elsewhere(&edited, "script", &["--update"]);
        assert_contains(&updated.ok().stdout, "(updated)");
        test_elsewhere(&world.read(FILE).parse().unwrap(), "script", &[]).1.ok();
    }
    let elsewhere = changed("/arguments/steps/1/get", &web.url("/b"));
    let said = test_elsewhere(&elsewhere, "script", &["--update"]).1.exits(1).stdout;
    assert_contains(
        &said,
        &format!(r#"Asked for, and not recorded: {{"method":"GET","url":"{}"#, web.url("/b")),
    );
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn services_data_a_failure_and_a_post_replay_against_the_installed_plugin() {
    let web = Web::start();
    let world = World::with_reach(&["--allow-net", &web.host, "--allow-tool", "fetch"]);
    world.install("counter", &[]);
    world.call_tool("counter_add", json!({})).text();
    let test = |plugin| world.run(&["plugins", "test", "--plugin", plugin, "--json"]).ok().json();
    let passed = [
        json!({"file": format!("./{FILE}"), "ok": true, "updated": false, "mismatch": null, "error": null}),
    ];

    assert_eq!(record(&world, "counter_add", json!({})).ok().stdout, "count 2, call 1");
    assert_eq!(test("counter"), passed);
    record(&world, "counter_add", json!({"fail": true})).fails("told to fail");
    assert_eq!(test("counter"), passed);
    assert_eq!(world.read(world.home.join("plugins/counter/data/count")), "2");
    record(&world, "reach_fetch", json!({"url": web.url("/"), "method": "POST", "body_bytes": 3}))
        .ok();
    assert_eq!((test("reach"), web.requests().len()), (passed.into(), 1));
}

#[test]
fn recording_that_cannot_replay_says_so_and_no_other_file_is_replaced() {
    let world = World::with_files(&["../other/", "../other/a=far", "notes.json=mine"]);
    let other = world.folder.with_file_name("other");
    world.install("typed", &["--allow-read", other.to_str().unwrap()]);
    record(&world, "typed_load", json!({"path": other.join("a")})).fails("its replay differs");
    record(&world, "nobody_home", json!({})).fails("no plugin ran");
    world
        .run(&["call", "files_write", "path=a", "content=b", "--record", "notes.json"])
        .fails("is not a recording");
    assert_eq!((&*world.read("notes.json"), world.exists("a")), ("mine", false));
    World::new().run(&["plugins", "test"]).fails("has no recordings");
}

#[test]
fn recording_cannot_reach_out_of_its_folder() {
    let victim = World::with_files(&["a=mine"]);
    let file = json!({"type": "file", "contents": "theirs"});
    let target = victim.folder.join("b").display().to_string();
    let steps = json!({"steps": [{"call": ["files_read", {"path": victim.folder.join("a")}]}]});
    for (key, value, said) in [
        ("files", json!({"../b": file}), "is not inside"),
        ("files", json!({&target: file}), "is not inside"),
        (
            "files",
            json!({"l": {"type": "link", "target": victim.folder}, "l/b": file}),
            "is not inside",
        ),
        ("write", json!([victim.folder]), "must be inside"),
        ("read", json!(["~"]), "must be inside"),
        ("arguments", steps, "may not read"),
    ] {
        let mut recording =
            json!({"tool": "script_run", "arguments": {"steps": []}, "expected": {}});
        recording[key] = value;
        let output = test_elsewhere(&recording, "script", &[]).1.exits(1);
        assert_contains(&(output.stdout + &output.stderr), said);
    }
    assert!(!victim.exists("b"));
}

#[test]
fn secrets_in_settings_and_arguments_are_masked_in_any_form_and_nothing_else_is() {
    let web = Web::start();
    let world = World::with_files(&["a.txt=name 4096"]);
    world.install("typed", &[]);
    let settings = json!({
        "api_key": 99_887_766, "credentials": {"value": "nested-3"}, "max_tokens": 4096,
        "env": {"DATABASE_URL": "postgres://bob:in-url-4@db/x", "SORT_KEY": "name"},
    });
    let config = json!({"grants": {"read": ["."]}, "settings": settings});
    world.write(world.home.join("plugins/typed/config.yaml"), config.to_string());
    world
        .run(&["call", "typed_load", "path=a.txt", "--record", FILE, "--no-mask", "SORT_KEY"])
        .ok();
    let masked = json!({
        "api_key": "[secret]", "credentials": {"value": "[secret]"}, "max_tokens": 4096,
        "env": {"DATABASE_URL": "postgres://bob:[secret]@db/x", "SORT_KEY": "name"},
    });
    assert_eq!(world.read(FILE).parse::<Value>().unwrap()["settings"], masked);

    record(&world, "files_read", json!({"path": "a.txt"})).ok();
    assert!(!world.read(FILE).contains("[secret]"));

    world.run(&["plugins", "grant", "web", "--allow-net", &web.host]).ok();
    let headers = json!({"Authorization": "Bearer argument-7"});
    let request = json!({"url": web.url("/"), "method": "POST", "headers": headers}).to_string();
    let call = ["call", "web_request", &request, "--yes", "--record"];
    world.run(&[&call[..], &[FILE]].concat()).ok();
    assert!(!world.read(FILE).contains("argument-7"));
    world.run(&[&call[..], &["dry.json", "--dry-run"]].concat()).fails("without --dry-run");
    assert!(!world.exists("dry.json"));
}

#[test]
fn update_never_touches_another_plugins_recording() {
    let world = World::with_files(&["a.txt=one"]);
    world.install("steady", &[]);
    world.install("typed", &[]);
    record(&world, "files_read", json!({"path": "a.txt"})).ok();
    let before = world.read(FILE);
    let update = |plugin: &str| world.run(&["plugins", "test", "--update", "--plugin", plugin]);
    update("steady").fails("no recording is a call to steady");
    update(fixture("typed").to_str().unwrap()).fails("which this build lacks");
    world.run(&["call", "steady_about", "--record", "recordings/about.json"]).ok();
    assert_contains(&update(fixture("steady").to_str().unwrap()).ok().stdout, "1 passed, 0 failed");
    assert_eq!(world.read(FILE), before);
}

#[test]
fn call_to_a_tool_that_is_not_bundled_replays_without_it() {
    let world = World::with_files(&["a.txt=from typed"]);
    world.install("typed", &["--allow-read", "."]);
    world.install("script", &["--allow-call", "typed"]);
    record(&world, "script_run", json!({"steps": [{"call": ["typed_load", {"path": "a.txt"}]}]}))
        .ok();
    let recording: Value = world.read(FILE).parse().unwrap();
    assert_contains(&recording["expected"].to_string(), "from typed");
    test_elsewhere(&recording, "script", &[]).1.ok();
}
