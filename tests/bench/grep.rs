//! `files_grep` against ripgrep, as whole processes, over the sources of our own dependencies.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use agentos_test_models::peers;

use crate::{Finding, guests, hosted, medians, scratch, timed};

const FILES: usize = 23_500;
/// Each finds few enough lines that our output is not cut short, so both read every file.
const PATTERNS: [&str; 4] = [
    "fn from_raw_fd",
    r"fn (call|instantiate)_async\b",
    "(?i)fn from_raw_fd",
    r"(?i)\bfixme\b.*\w+_overflow|unsafe impl<\w+> Sync for \w+Guard",
];

pub(crate) fn output(command: &mut Command) -> String {
    let name = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("{name} is needed here: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn ripgrep(folder: &Path) -> Command {
    let mut command = Command::new(peers().join("ripgrep/bin/rg"));
    command.current_dir(folder).args(["--no-config", "--no-ignore-parent", "--no-ignore-global"]);
    command
}

/// If the dependencies have too few source files, they are used more than once.
fn corpus() -> PathBuf {
    let vendored = scratch("vendored");
    let mut vendor = Command::new(env!("CARGO"));
    vendor.current_dir(guests::repository()).args([
        "vendor",
        "--locked",
        "--respect-source-config",
    ]);
    output(vendor.args(["--sync", "plugins/Cargo.toml"]).arg(&vendored));
    let listing = output(ripgrep(&vendored).args([
        "--files",
        "--sort=path",
        "--glob=*.{rs,c,h,S,py,js,wit,isle,toml,md}",
    ]));
    let names: Vec<_> = listing.lines().collect();
    let corpus = scratch("corpus");
    for (index, name) in names.iter().cycle().take(FILES).enumerate() {
        let copy = corpus.join((index / names.len()).to_string()).join(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(vendored.join(name), copy).unwrap();
    }
    fs::remove_dir_all(vendored).unwrap();
    println!("The corpus has {FILES} files, {} of them distinct.", names.len().min(FILES));
    corpus
}

pub(crate) fn measure() -> Vec<Finding> {
    let corpus = corpus();
    let home = scratch("grep-home");
    let finding = |pattern: &str| {
        let mut ours = Command::new(env!("CARGO_BIN_EXE_agentos"));
        ours.current_dir(&corpus)
            .env("AGENTOS_HOME", &home)
            .env("AGENTOS_CACHE", hosted::shared_cache());
        ours.args(["call", "files_grep", &format!("pattern={pattern}")]);
        let mut theirs = ripgrep(&corpus);
        theirs.args(["--line-number", pattern, "."]);
        // Sorting takes ripgrep down to one core, so it is timed without.
        let sorted = output(ripgrep(&corpus).args(["--line-number", "--sort=path", pattern, "."]));
        let found: Vec<_> = sorted.lines().map(|line| line.trim_start_matches("./")).collect();
        assert_eq!(output(&mut ours).lines().collect::<Vec<_>>(), found);
        let [ours, rg] =
            medians(15, || [&mut ours, &mut theirs].map(|command| timed(|| output(command))));
        let what = format!("files_grep for {pattern}, finding the same {} lines", found.len());
        Finding { what, ours, baseline: ("rg", rg), target: Some(1.25) }
    };
    PATTERNS.map(finding).into()
}
