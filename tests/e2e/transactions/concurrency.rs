//! Calls that overlap, within one process and between several.

use std::thread;

use agentos_protocol::{Notification, tool::ToolEvent};
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use crate::support::{Hosted, World, hosted};

fn steady_world() -> World {
    let world = World::with_files(&["a=", "b=", "c="]);
    world.install("steady", &["--allow-write", "."]);
    world
}

fn append(path: &str, line: &str, millis: u64) -> (&'static str, Value) {
    ("steady_append", json!({"path": path, "line": line, "millis": millis}))
}

/// The most calls that were running at one moment, by the order of their events.
fn overlap(world: &World, calls: &[(&str, Value)]) -> i32 {
    let host = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::Tools);
    let mut events = host.bus.subscribe(|_| true);
    assert!(host.run(&world.folder, calls).iter().all(|result| result.outcome.is_ok()));
    let steps = std::iter::from_fn(|| events.try_next()).map(|event| match event.body {
        Notification::Tool(ToolEvent::Started { .. }) => 1,
        Notification::Tool(ToolEvent::Finished { .. }) => -1,
        _ => 0,
    });
    steps.fold((0, 0), |(now, most), step| (now + step, most.max(now + step))).1
}

#[test]
fn reads_and_separate_writes_overlap_up_to_the_limit_and_conflicts_do_not() {
    let world = steady_world();
    let read = ("steady_read", json!({"path": "a", "millis": 100}));
    assert_eq!(overlap(&world, &vec![read.clone(); 5]), 5);
    assert_eq!(overlap(&world, &[read.clone(), append("b", "", 100), append("c", "", 100)]), 3);
    assert_eq!(overlap(&world, &[append("a", "", 50), read.clone(), append("./a", "", 50)]), 1);
    world.configure("max_parallel: 2");
    assert_eq!(overlap(&world, &vec![read; 5]), 2);
}

#[test]
fn eight_processes_that_edit_one_file_lose_no_edit() {
    let world = World::with_files(&["log=END"]);
    let lines = |process| (0..25).map(move |edit| format!("{process}-{edit:02}"));
    thread::scope(|scope| {
        for process in 0..8 {
            let world = &world;
            let edit = |line| {
                ("files_edit", json!({"path": "log", "old": "END", "new": format!("{line}\nEND")}))
            };
            scope.spawn(move || world.run_batch(&lines(process).map(edit).collect::<Vec<_>>()));
        }
    });
    let log = world.read("log");
    let mut found: Vec<_> = log.lines().collect();
    found.sort_unstable();
    assert_eq!(found, (0..8).flat_map(lines).chain(["END".into()]).collect::<Vec<_>>());
}

#[test]
fn file_that_the_user_saves_during_a_call_is_not_overwritten() {
    let world = steady_world();
    let host = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::Tools);
    let mut has_read = host
        .bus
        .subscribe(|event| matches!(event.body, Notification::Tool(ToolEvent::Progress { .. })));
    thread::scope(|scope| {
        scope.spawn(|| host.run(&world.folder, &[append("a", "the call's", 1000)]));
        host.runtime.block_on(has_read.next());
        world.write("a", "the user's\n");
    });
    assert_eq!(world.read("a"), "the user's\nthe call's\n");
}
