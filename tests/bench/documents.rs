//! Documents against other programs that read them, and what they cost whoever reads none.

use std::{env, fs, path::Path, process::Command};

use agentos_test_models::peers;

use crate::{Finding, grep::output, guests, medians, scratch, timed};

fn call(program: &Path, home: &Path, folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    output(
        command
            .current_dir(folder)
            .env_clear()
            .env("AGENTOS_HOME", home)
            .arg("call")
            .args(arguments),
    )
}

pub(crate) fn measure() -> Vec<Finding> {
    let folder = scratch("documents");
    let home = scratch("documents-home");
    let python = || Command::new(peers().join("documents/bin/python"));
    output(
        python()
            .arg("-B")
            .arg(guests::repository().join("tests/peers/documents"))
            .arg("large")
            .arg(&folder),
    );
    let program = Path::new(env!("CARGO_BIN_EXE_agentos"));
    // A search takes all of the text, where a read would stop at 50 KB. A failure would stop the run.
    let find_last = |path: &str, text: &str| {
        let arguments = ["files_grep", &format!("path={path}"), &format!("pattern={text}")];
        timed(|| assert!(call(program, &home, &folder, &arguments).contains(text)))
    };

    let [ours, poppler] = medians(7, || {
        let mut poppler = Command::new("pdftotext");
        poppler.current_dir(&folder).args(["long.pdf", "-"]);
        [find_last("long.pdf", "End of page 200"), timed(|| output(&mut poppler))]
    });
    let what = "The text of a PDF of 200 pages".into();
    let pdf = Finding { what, ours, baseline: ("pdftotext", poppler), target: Some(3.0) };

    let script = "import openpyxl; list(openpyxl.load_workbook('long.xlsx', True).active.values)";
    let [ours, openpyxl] = medians(3, || {
        let theirs = timed(|| output(python().current_dir(&folder).args(["-c", script])));
        [find_last("long.xlsx", "Row 100000"), theirs]
    });
    let what = "A sheet of 100,000 rows, within the default memory limit".into();
    let sheet = Finding { what, ours, baseline: ("openpyxl", openpyxl), target: None };

    [pdf, sheet].into_iter().chain(plain_text(program, &folder)).collect()
}

/// Compares with the binary that `AGENTOS_BASELINE` names, such as the last release's.
fn plain_text(program: &Path, folder: &Path) -> Vec<Finding> {
    let Some(baseline) = env::var_os("AGENTOS_BASELINE") else {
        println!("SKIPPED: plain reads and a first start, since AGENTOS_BASELINE names no binary");
        return Vec::new();
    };
    fs::write(folder.join("plain.txt"), "A line of plain text.\n".repeat(1000)).unwrap();
    let programs = [(program, "documents-ours"), (Path::new(&baseline), "documents-baseline")];
    let read = ["files_read", "path=plain.txt"];
    let finding = |what: &str, [ours, earlier]: [_; 2]| Finding {
        what: what.into(),
        ours,
        baseline: ("the baseline", earlier),
        target: Some(1.0),
    };
    let first = medians(7, || {
        programs.map(|(program, name)| {
            let home = scratch(name);
            timed(|| call(program, &home, folder, &read))
        })
    });
    let homes = programs.map(|(program, name)| (program, scratch(name)));
    let later = medians(201, || {
        homes.each_ref().map(|(program, home)| timed(|| call(program, home, folder, &read)))
    });
    vec![
        finding("A first start, with files_read of plain text", first),
        finding("files_read of plain text", later),
    ]
}
