//! Commands that use no local model, against the same source with neither the engine nor the
//! packed relocations that pay for it.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use agentos_test_models::peers;

use crate::{Finding, medians, scratch, timed};

pub(crate) fn measure() -> Vec<Finding> {
    let home = scratch("start-home");
    let folder = scratch("start");
    let programs = [env!("CARGO_BIN_EXE_agentos").into(), peers().join("agentos-without-engine")];
    // How a file was written decides how the system maps it, so both are fresh copies.
    let programs = programs.map(|program: PathBuf| {
        let copy = home.join(program.file_name().unwrap());
        fs::copy(program, &copy).unwrap();
        copy
    });
    let finding = |arguments: &[&str]| {
        let [ours, without] = medians(501, || {
            programs.each_ref().map(|program| {
                let mut command = Command::new(program);
                command.args(arguments).current_dir(&folder).env_clear().env("AGENTOS_HOME", &home);
                timed(|| assert!(command.stdout(Stdio::null()).status().unwrap().success()))
            })
        });
        let what = format!("agentos {}", arguments.join(" "));
        Finding {
            what,
            ours,
            baseline: ("a plain build without the engine", without),
            target: Some(1.0),
        }
    };
    vec![finding(&["--version"]), finding(&["call", "files_list", "path=."])]
}
