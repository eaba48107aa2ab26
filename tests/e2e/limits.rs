//! Input past a fixed limit is refused with the limit named. Those of a running call, of a plugin's
//! mail and of the server are tested beside what they limit.

use std::fs::File;

use serde_json::json;

use crate::support::{World, batch_of};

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
    let (world, nested) = (World::new(), |depth| "[".repeat(depth) + &"]".repeat(depth));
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
