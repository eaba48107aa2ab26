//! Input past a fixed limit is refused with the limit named. Those of a running call, of a plugin's
//! mail and of the server are tested beside what they limit.

mod twice;

use std::fs::{self, File};

use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::{Running, World, assert_contains, batch_of, fixture};

#[test]
fn file_past_a_limit_is_refused() {
    let world = World::new();
    let sparse =
        |name: &str, size| File::create(world.folder.join(name)).unwrap().set_len(size).unwrap();
    sparse("large.wasm", (128 << 20) + 1);
    world.run(&["plugins", "install", "large.wasm"]).fails("over the limit of 128 MiB");
    sparse("large.json", (256 << 20) + 1);
    world.run(&["batch", "large.json"]).fails("large.json is over the limit of 256 MiB");
    world
        .pipe(&["run", "Read this"], vec![b'x'; (64 << 20) + 1])
        .fails("standard input is over 64 MiB");
}

#[test]
fn batch_or_arguments_past_a_limit_are_refused() {
    let world = World::new();
    let many = batch_of(&vec![("files_list", json!({"path": "."})); 100_001]);
    world.pipe(&["batch", "-"], many).fails("100001 calls, and the limit is 100000");
    world.write(
        "large.json",
        batch_of(&[("calculator_eval", json!({"expression": "1".repeat(64 << 20)}))]),
    );
    world.run(&["batch", "large.json"]).fails("the arguments are over the limit of 64 MiB");
}

#[test]
fn nesting_is_taken_up_to_its_limit_and_refused_past_it() {
    let world = World::new();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let call =
        |depth| world.run(&["call", "files_list", &format!(r#"{{"path": {}}}"#, nested(depth))]);
    call(126).fails("wrong arguments for files_list");
    assert!(call(127).exits(2).stderr.contains("deeper than the limit of 127 levels"));
    world.pipe(&["batch", "-"], nested(100_000)).fails("deeper than the limit of 127 levels");
    for depth in [62, 100_000] {
        world.configure(&format!(
            "mcpServers:\n  a:\n    command: a\n    unknown: {}",
            nested(depth)
        ));
        world.run(&["thread", "list"]).fails("line 4: it nests deeper than the limit of 64 levels");
    }
}

#[test]
fn plugins_data_stops_growing_at_its_limit_and_its_cache_drops_the_oldest() {
    let world = World::new();
    world.configure("limits: {data_mib: 1, cache_mib: 1}");
    world.install("hoarder", &[]);
    let cache = world.home.with_file_name("cache");
    let fill = |name: &str, kib: u32| {
        let mut command = world.command(&[
            "call",
            "hoarder_fill",
            &json!({"name": name, "kib": kib}).to_string(),
        ]);
        command.env("AGENTOS_CACHE", &cache);
        Running::start(command).finish()
    };
    fill("data/a", 600).ok();
    fill("data/b", 600).fails("raise limits.data_mib");
    fill("data/a", 100).ok();
    fill("data/b", 600).ok();

    ["cache/a", "cache/b", "cache/c"].into_iter().for_each(|name| drop(fill(name, 400).ok()));
    let cached = agentos_test_trees::snapshot(&cache).into_keys();
    let cached: Vec<_> = cached
        .filter_map(|it| Some(it.file_name()?.to_str()?.to_owned()))
        .filter(|it| it.len() == 1)
        .collect();
    assert_eq!(cached, ["b", "c"]);
}

#[test]
fn compiling_stops_at_its_limit() {
    let world = World::new();
    let plugin = fixture("steady");
    for (config, status, said) in
        [("limits: {compile_seconds: 0.001}", 1, "raise limits.compile_seconds"), ("", 0, "")]
    {
        world.configure(config);
        let mut install = world.command(&["plugins", "install", plugin.to_str().unwrap()]);
        install.env("AGENTOS_CACHE", world.home.join("cache"));
        assert_contains(&Running::start(install).finish().exits(status).stderr, said);
    }
}

#[test]
fn memory_of_past_runs_keeps_the_newest() {
    let world = World::with_script(["One.", "Two.", "Three."].map(Reply::text));
    world.run(&["run", "Oldest"]).ok();
    let file = world.home.join("memory/default.jsonl");
    let padding =
        format!("{{\"type\": \"padding\", \"text\": \"{}\"}}\n", "x".repeat(1 << 20)).repeat(8);
    for goal in ["Older", "Newest"] {
        world.write(&file, padding.clone() + &world.read(&file));
        world.run(&["run", goal]).ok();
    }
    let runs = world.run(&["memory", "query", "--json"]).ok().json();
    assert_eq!(runs.iter().map(|run| &run["goal"]).collect::<Vec<_>>(), ["Newest", "Older"]);
    let files = fs::read_dir(world.home.join("memory")).unwrap();
    assert!(files.map(|it| it.unwrap().metadata().unwrap().len()).sum::<u64>() < 9 << 20);
}
