//! A plugin's first call with the binary as `make install` and the archive have it.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use crate::{Finding, grep::output, medians, scratch, timed};

pub(crate) fn measure() -> Vec<Finding> {
    let packed = scratch("packed").join("agentos");
    output(Command::new(env!("CARGO_BIN_EXE_agentos")).arg("pack").arg(&packed));
    let folder = scratch("first-call");
    fs::write(folder.join("a.txt"), "text").unwrap();
    let run = |home: &Path, arguments: &[&str]| {
        let mut command = Command::new(&packed);
        command.args(arguments).current_dir(&folder).env_clear().env("AGENTOS_HOME", home);
        timed(|| assert!(command.stdout(Stdio::null()).status().unwrap().success()))
    };
    let read = ["call", "files_read", "path=a.txt"];
    let add = ["call", "calculator_eval", "expression=6*7"];
    let [very_first, later_add, first_read, later_read] = medians(15, || {
        let home = scratch("first-call-home");
        [add, add, read, read].map(|arguments| run(&home, &arguments))
    });
    let finding = |what: &str, ours, later| Finding {
        what: what.into(),
        ours,
        baseline: ("a later one", later),
        target: Some(2.0),
    };
    vec![
        finding("The first call of files, the largest plugin", first_read, later_read),
        finding("A call that also creates the home", very_first, later_add),
    ]
}
