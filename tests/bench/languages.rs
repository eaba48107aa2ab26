//! Each language's `plugins new` template: a fresh-instance call, and reloading Python after an edit.

use std::{fs, path::Path, process::Command};

use agentos_runtime::ServiceLevel;
use serde_json::json;

use crate::{
    Finding,
    hosted::{Hosted, shared_cache},
    instance, medians, scratch, timed,
};

pub(crate) fn agentos(folder: &Path, arguments: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
    command.current_dir(folder).args(arguments);
    command.env("AGENTOS_HOME", folder.join("home")).env("AGENTOS_CACHE", shared_cache());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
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
