//! Opening a long thread and a long history in the dashboard, in a real browser.

use std::{path::Path, process::Command, time::Duration};

use agentos_test_models::peers;
use serde_json::Value;

use crate::Finding;

pub(crate) fn measure() -> Vec<Finding> {
    let check = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/clients/check");
    let mut command = Command::new(check);
    command.arg("time").arg(peers().join("clients"));
    let output = command.env("AGENTOS_BINARY", env!("CARGO_BIN_EXE_agentos")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let last_line = output.stdout.trim_ascii().rsplit(|byte| *byte == b'\n').next().unwrap();
    let times: Value = serde_json::from_slice(last_line).unwrap();
    let finding = |key: &str, what: &str, baseline| {
        let time = |index: usize| Duration::from_secs_f64(times[key][index].as_f64().unwrap());
        let what = format!("Dashboard: opening {what}");
        Finding { what, ours: time(1), baseline: (baseline, time(0)), target: Some(2.0) }
    };
    vec![
        finding("thread", "a thread of 10,000 messages", "100 messages"),
        finding("history", "a history of 10,000 entries", "100 entries"),
    ]
}
