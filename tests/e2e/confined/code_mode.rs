//! Confined commands among a script's inner calls.

use serde_json::{Value, json};

use crate::support::World;

#[test]
fn command_sees_the_scripts_changes_and_its_own_land_only_with_them() {
    let world = World::with_files(&["old=gone"]);
    world.install("script", &["--allow-write", ".", "--allow-call", "shell_run"]);
    let before = world.snapshot();
    let shell = |command| json!({"call": ["shell_run", {"command": command}]});
    let steps = vec![
        json!({"write": ["a", "one"]}),
        shell("/bin/sh -c '/bin/cat a a > b; /bin/rm old'"),
        shell("/bin/sh -c 'test ! -e old && /bin/cat b >> a'"),
        json!({"read": "a"}),
    ];
    let run = |steps: Vec<Value>| world.call_tool("script_run", json!({"steps": steps}));
    run([steps.clone(), vec![json!("fail")]].concat()).fails("failed", "told to");
    assert_eq!(world.snapshot(), before);
    assert_eq!(run(steps).0["data"][3], "oneoneone");
    assert_eq!(world.snapshot(), World::with_files(&["a=oneoneone", "b=oneone"]).snapshot());
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);

    run(vec![json!({"around": ["log", shell("/bin/sh -c 'echo inner >> log'")]})]).text();
    assert_eq!(world.read("log"), "before\ninner\nafter\n");
}
