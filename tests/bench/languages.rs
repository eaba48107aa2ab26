//! Each language's `plugins new` template: a fresh-instance call, and an edit to the Python one.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use agentos_runtime::ServiceLevel;
use serde_json::json;

use crate::{
    Finding,
    grep::output,
    hosted::{Hosted, shared_cache},
    instance, medians, scratch, timed,
};

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
    command.current_dir(folder).args(arguments);
    command.env("AGENTOS_HOME", folder.join("home")).env("AGENTOS_CACHE", shared_cache());
    command
}

pub(crate) fn agentos(folder: &Path, arguments: &[&str]) {
    output(&mut command(folder, arguments));
}

/// Each project is named after its language.
fn build(folder: &Path, language: &str) -> Vec<u8> {
    agentos(folder, &["plugins", "build", language]);
    fs::read(folder.join(format!("{language}/{language}.wasm"))).unwrap()
}

pub(crate) fn measure() -> Vec<Finding> {
    let folder = scratch("languages");
    let call = |language: &str| {
        agentos(&folder, &["plugins", "new", language, "--lang", language]);
        instance::compare(
            &format!("A fresh instance and one call, {language}"),
            &build(&folder, language),
            None,
        )
    };
    let mut findings = Vec::from(["rust", "python", "js"].map(call));

    let first = build(&folder, "python");
    let source = folder.join("python/plugin.py");
    fs::write(
        &source,
        fs::read_to_string(&source).unwrap().replace("return text", "return text.upper()"),
    )
    .unwrap();
    let edited = build(&folder, "python");
    let [first, reload] = medians(3, || {
        let home = scratch("python-home");
        let host = Hosted::start(&home, &home.join("cache"), ServiceLevel::LongRunning);
        [(&first, "hi"), (&edited, "HI")].map(|(wasm, expected)| {
            fs::write(home.join("plugins/python.wasm"), wasm).unwrap();
            timed(|| {
                let results = host.run(&folder, &[("python_echo", json!({"text": "hi"}))]);
                assert_eq!(results[0].outcome.as_ref().unwrap().text(), expected);
            })
        })
    });
    let what = "Reloading an edited Python plugin".into();
    findings.push(Finding {
        what,
        ours: reload,
        baseline: ("its first load", first),
        target: Some(0.6),
    });
    findings
}

/// The baseline is what a save cost when `plugins dev` made a full build of each.
pub(crate) fn save_to_answer() -> Finding {
    let folder = &scratch("dev");
    agentos(folder, &["plugins", "new", "python", "--lang", "python"]);
    let source = folder.join("python/plugin.py");
    let template = fs::read_to_string(&source).unwrap();
    let save = || {
        let mark = fastrand::u64(..).to_string();
        fs::write(&source, template.replace("return text", &format!("return {mark:?}"))).unwrap();
        mark
    };
    let wait_for = |mark: String| {
        let mut call = command(folder, &["call", "python_echo", "text=hi"]);
        while !call.output().unwrap().stdout.starts_with(mark.as_bytes()) {
            thread::sleep(Duration::from_millis(50));
        }
    };
    let [ours, full] = medians(3, || {
        let mark = save();
        let mut dev = command(folder, &["plugins", "dev", "python", "--replace"]);
        let mut dev = dev.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_for(mark);
        let ours = timed(|| wait_for(save()));
        dev.kill().unwrap();
        dev.wait().unwrap();
        let full = timed(|| {
            let mark = save();
            agentos(folder, &["plugins", "build", "python"]);
            agentos(folder, &["plugins", "install", "python/python.wasm", "--replace"]);
            wait_for(mark);
        });
        [ours, full]
    });
    let what = "From saving a Python plugin to its answer, in plugins dev".into();
    Finding { what, ours, baseline: ("a full build and install", full), target: Some(0.2) }
}
