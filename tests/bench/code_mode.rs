//! A call that a script makes, against the same call in a batch.

use std::fs;

use agentos_protocol::tool::ToolOutput;
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use crate::{
    Finding, guest,
    hosted::{self, Hosted},
    languages, medians, scratch, timed,
};

const CALLS: u32 = 2000;

pub(crate) fn measure() -> Vec<Finding> {
    let folder = scratch("code-mode");
    let work = folder.join("work");
    let script = folder.join("script.wasm");
    fs::create_dir(&work).unwrap();
    fs::write(work.join("a.txt"), "A line of ordinary text, forty in all.\n".repeat(100)).unwrap();
    fs::write(&script, guest("script")).unwrap();
    languages::agentos(&folder, &["plugins", "install", "python"]);
    languages::agentos(&folder, &["plugins", "install", "script.wasm", "--allow-call", "files"]);

    let host = Hosted::start(&folder.join("home"), &hosted::shared_cache(), ServiceLevel::Tools);
    let read = ("files_read", json!({"path": "a.txt"}));
    let each = |calls: &[(&str, Value)]| {
        let succeeded =
            |it: &Result<ToolOutput, _>| matches!(it, Ok(output) if !output.reports_failure());
        timed(|| assert!(host.run(&work, calls).iter().all(|it| succeeded(&it.outcome)))) / CALLS
    };
    let batch = vec![read.clone(); CALLS as usize];
    let code = format!("for _ in range({CALLS}): tools.files_read(path='a.txt')");
    let [batch, rust, python] = medians(9, || {
        [
            each(&batch),
            each(&[("script_run", json!({"steps": [{"repeat": [CALLS, read.0, read.1]}]}))]),
            each(&[("python_run", json!({"code": code}))]),
        ]
    });
    let finding = |language, ours| Finding {
        what: format!("A 4 KB read from a {language} script"),
        ours,
        baseline: ("one call of a batch", batch),
        target: Some(2.0),
    };
    vec![finding("Rust", rust), finding("Python", python)]
}
