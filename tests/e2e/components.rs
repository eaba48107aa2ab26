//! Components that know nothing of AgentOS, whose typed exports are their tools.

mod round_trip;

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    devkit::workshop::{kept, repository},
    support::{Web, World, assert_contains, fixture},
};

fn everything() -> Value {
    json!({
        "truth": true, "small": [255, -128, 65535, -32768, u32::MAX, i32::MIN],
        "unsigned": u64::MAX, "signed": i64::MIN + 1, "single": 0.1, "double": 0.1, "letter": "🦀",
        "text": "thé", "bytes": [0, 255],
        "shapes": ["empty", {"dot": {"x": 1, "y": -2}}, {"id": 9_007_199_254_740_993_u64}],
        "size": "large", "style": ["bold", "underlined"], "maybe": null, "twice": {"some": null},
        "outcome": {"err": "no"}, "bare": "ok",
    })
}

fn inspect(world: &World) -> Value {
    world.run(&["plugins", "inspect", "typed", "--json"]).ok().json().remove(0)
}

fn set_settings(world: &World, settings: &str) {
    world.write(world.home.join("plugins/typed/config.yaml"), format!("settings: {settings}"));
}

/// Checks a build of the world `portable`.
fn installs_and_answers(component: &Path) {
    let world = World::new();
    fs::copy(component, world.folder.join("typed.wasm")).unwrap();
    let wit = repository().join("tests/fixtures/typed/wit");
    world.run(&["plugins", "document", "typed.wasm", wit.to_str().unwrap()]).ok();
    world.run(&["plugins", "install", "typed.wasm"]).ok();
    let plugin = inspect(&world);
    assert_eq!(plugin["manifest"]["description"], "Shapes, settings and files.");
    let tools = plugin["manifest"]["tools"].as_array().unwrap();
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).expect(name);
    assert_eq!(tool("setting")["description"], "Give a setting.");
    assert_eq!(tool("echo")["description"], "Give the value back.");
    let fields = &tool("echo")["parameters"]["properties"]["value"]["properties"];
    assert_eq!(fields["size"]["description"], "small: Fits in a pocket.");
    let point = &fields["outcome"]["anyOf"][0]["properties"]["ok"];
    assert_eq!(point["description"], "A place on the page.");
    assert_eq!(point["properties"]["x"]["description"], "From the left edge.");
    let next = tools.iter().find(|it| it["description"].as_str().unwrap().contains("next number"));
    let next = format!("typed_{}", next.unwrap()["name"].as_str().unwrap());

    set_settings(&world, "{city: Zürich}");
    let results = world.run_batch(&[
        ("typed_echo", json!({"value": everything()})),
        (&next, json!({"number": "18446744073709551614"})),
        (&next, json!({"number": u64::MAX - 1, "step": 2})),
        ("typed_setting", json!({"key": "city"})),
        ("typed_setting", json!({"key": "town"})),
    ]);
    assert_eq!(results[0].0["data"], everything(), "{}", results[0].0);
    assert_eq!(results[1].text(), "18446744073709551615");
    results[2].fails("failed", "there is none");
    assert_eq!([results[3].text(), results[4].text()], ["Zürich", "null"]);
}

fn built_by(language: &str) {
    let folder = kept("components");
    let script = repository().join("tests/components/build");
    assert!(Command::new(script).arg(language).arg(&folder).status().unwrap().success());
    installs_and_answers(&folder.join(language).join("typed.wasm"));
}

#[test]
fn rust_component_installs_and_answers() {
    installs_and_answers(&fixture("typed"));
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn componentize_py_component_installs_and_answers() {
    built_by("python");
}

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn jco_component_installs_and_answers() {
    built_by("js");
}

#[test]
fn export_that_cannot_be_mapped_or_was_not_chosen_is_left_out_by_name() {
    let world = World::new();
    let file = fixture("typed").display().to_string();
    let install =
        |flags: &[&str]| world.run(&[&["plugins", "install", &file, "--replace"], flags].concat());
    let said = install(&[]).ok().stderr;
    assert_contains(&said, "tests:typed/counters@1.0.0#peek: it takes or gives a resource");
    assert_contains(&said, "#[constructor]counter: it belongs to a resource");
    assert_eq!(world.call_tool("typed_counters-next", json!({})).text(), "NaN");

    install(&["--export", "laod"]).fails("it has no export laod");
    install(&["--export", "echo", "--export", "*-next"]).ok();
    let chosen = json!(["typed_counters-next", "typed_echo", "typed_shapes-next"]);
    assert_eq!(inspect(&world)["tools"], chosen);
    world.call_tool("typed_load", json!({"path": "a"})).fails("not-found", "no tool is called");
    install(&[]).ok();
    assert_eq!(inspect(&world)["tools"], chosen);
}

#[test]
fn number_that_its_type_cannot_hold_is_refused_and_never_rounded() {
    let world = World::new();
    world.install("typed", &[]);
    let typed = world.run(&["call", "typed_shapes-next", "number=9007199254740992"]);
    assert_eq!(typed.ok().stdout, "9007199254740993");
    for number in ["18446744073709551616", "9007199254740993.0", "-1", "1.5", "\"1e3\""] {
        let arguments = format!(r#"{{"number": {number}}}"#);
        world.run(&["call", "typed_shapes-next", &arguments]).fails("`number`");
    }
    let mut value = everything();
    value["shapes"] = json!(["emty"]);
    world
        .call_tool("typed_echo", json!({"value": value}))
        .fails("invalid-arguments", r#"{"id": …} or "empty""#);
    let mut value = everything();
    value["single"] = json!(1e300);
    world.call_tool("typed_echo", json!({"value": value})).fails("invalid-arguments", "1e+300");
}

#[test]
fn settings_give_config_and_the_only_environment_variables() {
    let world = World::new();
    world.install("typed", &[]);
    set_settings(&world, "{port: 80, tags: [a], env: {KEY: k-1}}");
    let setting = |key| ("typed_setting", json!({"key": key}));
    let variable = |name| ("typed_variable", json!({"name": name}));
    let results = world.run_batch(&[
        setting("port"),
        setting("tags"),
        setting("KEY"),
        variable("KEY"),
        variable("HOME"),
    ]);
    let texts: Vec<_> = results.iter().map(|result| result.text()).collect();
    assert_eq!(texts, ["80", r#"["a"]"#, "k-1", "k-1", "null"]);

    set_settings(&world, "{version: 1.10}");
    world.call_tool("typed_setting", json!({"key": "version"})).fails("failed", "in quotes");
    assert_contains(inspect(&world)["problem"].as_str().unwrap(), "settings.version");
}

#[test]
fn files_need_a_grant_go_by_the_hosts_paths_too_and_land_only_without_an_err() {
    let world = World::with_files(&["a.txt=here", "../other/", "../other/b.txt=there"]);
    world.install("typed", &[]);
    let load = |path: &Path| world.call_tool("typed_load", json!({"path": path}));
    let save = |path: &Path, fail| {
        world.call_tool("typed_save", json!({"path": path, "text": "new", "fail": fail}))
    };
    load("a.txt".as_ref()).fails("failed", "--allow-read .");

    let other = world.folder.with_file_name("other");
    world.grant("typed", &["--allow-write", ".", "--allow-read", other.to_str().unwrap()]);
    assert_eq!(load("a.txt".as_ref()).text(), "here");
    assert_eq!(load(&world.folder.join("a.txt")).text(), "here");
    assert_eq!(load(&other.join("b.txt")).text(), "there");
    save(&other.join("b.txt"), false).fails("denied", "may not change");

    let before = world.snapshot();
    let new = world.folder.join("deep/er/c.txt");
    save(&new, true).fails("failed", "3");
    assert_eq!(world.snapshot(), before);
    assert_eq!((save(&new, false).text(), &*world.read(&new)), ("Done.", "new"));
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn get_needs_only_its_host_and_a_post_asks_when_it_comes() {
    let world = World::new();
    let web = Web::start();
    world.install("typed", &[]);
    let arguments = |post| json!({"authority": web.host, "post": post});
    world.call_tool("typed_fetch", arguments(false)).fails("denied", "--allow-net");
    world.grant("typed", &["--allow-net", &web.host]);
    assert_eq!(world.call_tool("typed_fetch", arguments(false)).text(), "200");

    world.call_tool("typed_fetch", arguments(true)).fails("denied", "--allow-tool fetch");
    let post = |flag| world.run(&["call", "typed_fetch", &arguments(true).to_string(), flag]).ok();
    assert_contains(&post("--dry-run").stdout, "was skipped");
    assert_eq!(web.requests().len(), 1);
    assert_eq!(post("--yes").stdout, "200");
    assert_eq!(web.requests().len(), 2);
    assert_contains(&world.run(&["history"]).ok().stdout, "typed_fetch");
}

#[test]
fn missing_imports_are_all_named_at_install() {
    let world = World::new();
    let mut bytes = fs::read(fixture("typed")).unwrap();
    for (from, to) in
        [("wasi:config/store", "acme:config/store"), ("wasi:cli/exit", "acme:cli/exit")]
    {
        while let Some(at) = bytes.windows(from.len()).position(|it| it == from.as_bytes()) {
            bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        }
    }
    world.write("typed.wasm", bytes);
    let said = world.run(&["plugins", "install", "typed.wasm"]).fails("does not provide").stderr;
    assert_contains(&said, "acme:config/store@0.2.0-draft");
    assert_contains(&said, "acme:cli/exit@");
}

#[test]
fn documenting_again_replaces_the_comments_and_a_mistake_changes_nothing() {
    let world = World::new();
    fs::copy(fixture("typed"), world.folder.join("typed.wasm")).unwrap();
    let document = |comment: &str| {
        world.write(
            "a.wit",
            format!("package a:b; world w {{ /// {comment}\nexport load: func(); }}"),
        );
        world.run(&["plugins", "document", "typed.wasm", "a.wit"])
    };
    let bytes = || fs::read(world.folder.join("typed.wasm")).unwrap();
    document("One.").ok();
    let first = bytes();
    document("Broken.\n}}").fails("a.wit");
    world.run(&["plugins", "document", "a.wit", "a.wit"]).exits(1);
    world.write("b.wit", "package a:b; world w { export other: func(); }");
    world
        .run(&["plugins", "document", "typed.wasm", "b.wit"])
        .fails("none of typed.wasm's exports");
    assert!(bytes() == first);
    document("Two.").ok();
    assert_ne!(bytes(), first);
    document("One.").ok();
    assert!(bytes() == first);
}
