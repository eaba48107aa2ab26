//! Calls that overlap, within one process and between several.

use std::thread;

use agentos_protocol::{Notification, tool::ToolEvent};
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use crate::support::{Hosted, Web, World, hosted};

/// A world with the `gated` plugin, whose calls stay in their guests until the gate opens.
fn gated_world() -> (World, Web) {
    let world = World::with_files(&["a=", "b=", "c="]);
    let web = Web::start();
    world.install("gated", &["--allow-write", ".", "--allow-net", &web.host]);
    (world, web)
}

fn read(web: &Web, path: &str) -> (&'static str, Value) {
    ("gated_read", json!({"path": path, "gate": web.url("/gate")}))
}

fn append(web: &Web, path: &str, line: &str) -> (&'static str, Value) {
    ("gated_append", json!({"path": path, "line": line, "gate": web.url("/gate")}))
}

/// Fails unless `expected` calls are inside their guests at once, and no more ever run together.
/// The gate opens only when that many have reached it, so calls that ran one by one never would.
#[track_caller]
fn assert_overlap(world: &World, web: &Web, calls: &[(&str, Value)], expected: usize) {
    let host = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::Tools);
    let mut events = host.bus.subscribe(|_| true);
    let results = thread::scope(|scope| {
        let batch = scope.spawn(|| host.run(&world.folder, calls));
        web.wait_for_requests(expected);
        web.open_gate();
        batch.join().unwrap()
    });
    assert!(results.iter().all(|result| result.outcome.is_ok()), "{results:?}");
    let running = std::iter::from_fn(|| events.try_next()).scan(0, |running, event| {
        match event.body {
            Notification::Tool(ToolEvent::Started { .. }) => *running += 1,
            Notification::Tool(ToolEvent::Finished { .. }) => *running -= 1,
            _ => {}
        }
        Some(*running)
    });
    assert_eq!(running.max(), Some(expected));
}

#[test]
fn reads_of_one_file_overlap() {
    let (world, web) = gated_world();
    assert_overlap(&world, &web, &vec![read(&web, "a"); 5], 5);
}

#[test]
fn writes_to_separate_files_overlap_with_each_other_and_with_a_read() {
    let (world, web) = gated_world();
    assert_overlap(
        &world,
        &web,
        &[read(&web, "a"), append(&web, "b", ""), append(&web, "c", "")],
        3,
    );
}

#[test]
fn calls_that_conflict_do_not_overlap() {
    let (world, web) = gated_world();
    assert_overlap(
        &world,
        &web,
        &[append(&web, "a", ""), read(&web, "a"), append(&web, "./a", "")],
        1,
    );
}

#[test]
fn no_more_calls_overlap_than_the_limit() {
    let (world, web) = gated_world();
    world.configure("max_parallel: 2");
    assert_overlap(&world, &web, &vec![read(&web, "a"); 5], 2);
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
    let (world, web) = gated_world();
    thread::scope(|scope| {
        scope.spawn(|| world.run_batch(&[append(&web, "a", "the call's")]));
        web.wait_for_request();
        world.write("a", "the user's\n");
        web.open_gate();
    });
    assert_eq!(world.read("a"), "the user's\nthe call's\n");
}
