//! A plugin's own confined commands.

use serde_json::json;

use crate::support::{Web, World};

fn world() -> World {
    let world = World::with_files(&[".env=SECRET", "a=shown"]);
    world.install("builder", &["--allow-write", ".", "--allow-command", "sh -c"]);
    world
}

#[test]
fn write_tool_and_its_commands_share_one_transaction() {
    let world = world();
    let before = world.snapshot();
    let first = "mkdir node_modules; cp input node_modules/a";
    world.call_tool("builder_build", json!({"scripts": [first]})).fails("not-found", "");
    assert_eq!(world.snapshot(), before);
    let built = world.call_tool(
        "builder_build",
        json!({"scripts": [first, "cat node_modules/a > result; rm input"]}),
    );
    assert_eq!(built.text(), "staged\n");
    assert!(world.read("node_modules/a") == "staged\n" && !world.exists("input"));
    world.undo();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn read_tools_command_changes_nothing_and_opens_no_tunnel() {
    let world = world();
    let web = Web::start();
    world.grant("builder", &["--allow-net", &web.host]);
    let inspect = |script: &str| world.call_tool("builder_inspect", json!({"script": script}));
    assert_eq!(inspect("cat a .env").text(), "1 shown");
    assert_eq!(inspect("touch new").text(), "1 ");
    assert_eq!(
        inspect(&format!("bash -c ': <>/dev/tcp/{}'", web.host.replace(':', "/"))).text(),
        "1 "
    );
    assert!(!world.exists("new") && world.history().is_empty());
    world.run(&["plugins", "revoke", "builder", "--allow-command", "sh -c"]).ok();
    inspect("true").fails("denied", "--allow-command 'sh -c'");
}
