//! How long batches take in units of one call, and how planning grows.

use std::{fs, time::Duration};

use agentos_protocol::{Notification, tool::ToolEvent};
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use crate::{
    Finding, home_with_steady,
    hosted::{self, Hosted},
    medians, scratch, timed,
};

const UNIT: Duration = Duration::from_millis(200);

fn read(path: &str) -> (&'static str, Value) {
    ("steady_read", json!({"path": path, "millis": UNIT.as_millis() as u64}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("steady_append", json!({"path": path, "line": "more", "millis": UNIT.as_millis() as u64}))
}

pub(crate) fn measure() -> Vec<Finding> {
    let host = Hosted::start(
        &home_with_steady("scheduler-home"),
        &hosted::shared_cache(),
        ServiceLevel::Tools,
    );
    let folder = scratch("scheduler");
    ["a", "b", "c", "d", "e"].iter().for_each(|name| fs::write(folder.join(name), "").unwrap());
    let batch = |what: &str, calls: &[(&str, Value)], target| {
        let run = || assert!(host.run(&folder, calls).iter().all(|result| result.outcome.is_ok()));
        let [ours] = medians(5, || [timed(run)]);
        Finding { what: what.into(), ours, baseline: ("one unit", UNIT), target: Some(target) }
    };
    let serial = batch(
        "Two writes to one file, which must take at least 2 units",
        &[write("a"), write("a")],
        2.2,
    );
    assert!(serial.ours >= UNIT * 2);

    // From the request to its plan: checks, paths and dependencies. A third are searches of everything.
    let planning = |count: usize| {
        let call = |index| match index % 3 {
            0 => write(&format!("file-{}", index % (count / 4))),
            1 => read(&format!("file-{}", index / 2)),
            _ => ("files_grep", json!({"pattern": "x"})),
        };
        let request = hosted::batch(&folder, &(0..count).map(call).collect::<Vec<_>>());
        let mut events = host.bus.subscribe(|event| {
            matches!(
                event.body,
                Notification::Tool(ToolEvent::Phase { .. } | ToolEvent::Failed { .. })
            )
        });
        // Cancelled from the start, so that it is planned and nothing runs.
        let context = host.bus.context();
        context.cancel();
        let mut previous = jiff::Timestamp::now();
        host.runtime.block_on(context.request(request)).unwrap();
        // A long batch has several phases, each planned once the last call before it has ended.
        let mut planning = Duration::ZERO;
        while let Some(event) = events.try_next() {
            if let Notification::Tool(ToolEvent::Phase { .. }) = event.body {
                planning += event.time.duration_since(previous).unsigned_abs();
            }
            previous = event.time;
        }
        planning
    };
    let [large, small] = medians(5, || [planning(10_000), planning(1000)]);
    vec![
        batch("5 reads", &["a", "b", "c", "d", "e"].map(read), 1.1),
        batch(
            "3 reads and 2 writes on different files",
            &[read("a"), write("b"), read("c"), write("d"), read("e")],
            1.1,
        ),
        serial,
        Finding {
            what: "Planning 10,000 calls".into(),
            ours: large,
            baseline: ("1,000 calls", small),
            target: Some(13.0),
        },
    ]
}
