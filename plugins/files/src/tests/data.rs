use agentos_sdk::{Value, json, testing::call};

use super::{fs, working_folder};
use crate::tools::{read::read, search};

fn read_data(arguments: Value) -> Value {
    call::<read>(arguments).unwrap().data
}

#[test]
fn following_next_yields_exactly_the_lines_that_were_asked_for() {
    let lines: Vec<_> = (1..40_000).map(|number| format!("entrée {number}\n")).collect();
    let _folder = working_folder(&[("log", &lines.concat())]);
    let mut arguments = json!({"path": "log", "offset": 11, "limit": 20_000});
    let mut joined = String::new();
    loop {
        let data = read_data(arguments.clone());
        joined += data["text"].as_str().unwrap();
        assert_eq!(data["truncated"], data["next"].is_object());
        let Some(next) = data["next"].as_object() else { break };
        arguments.as_object_mut().unwrap().extend(next.clone());
    }
    assert!(joined == lines[10..20_010].concat());
}

#[test]
fn text_that_is_not_the_files_own_is_truncated_with_no_next() {
    let _folder = working_folder(&[("line", &"x".repeat(60_000))]);
    fs::write("latin", b"caf\xe9").unwrap();
    fs::write("damaged", b"\xff\xfea\0\0\xd8").unwrap();
    let cut = "Line 1 is cut here. files_grep shows the text around a match in it. \
               Read later lines with offset=2.";
    let latin = "The file is not UTF-8. It is shown as Latin-1.";
    for (path, expected) in [
        ("line", json!({"text": "x".repeat(50_000), "truncated": true, "warnings": [cut]})),
        ("latin", json!({"text": "café", "truncated": true, "warnings": [latin]})),
        ("damaged", json!({"text": "a\u{fffd}", "truncated": true})),
    ] {
        assert_eq!(read_data(json!({"path": path})), expected);
    }
}

#[test]
fn cut_line_truncates_a_search() {
    let _folder = working_folder(&[("a\nb", &"x".repeat(2000))]);
    let item = json!({"path": "a\nb", "line": 1, "text": "x".repeat(1000) + "[...]"});
    let data = call::<search::grep>(json!({"pattern": "x"})).unwrap().data;
    assert_eq!(data, json!({"items": [item], "truncated": true}));
}

#[test]
fn skipped_file_truncates_a_replacement() {
    let _folder = working_folder(&[("a", "old old")]);
    fs::write("b", b"old \xcf\xf0\xe8\xe2").unwrap();
    let expected = json!({
        "replacements": 2,
        "files": 1,
        "items": [{"path": "a", "replacements": 2}],
        "truncated": true,
        "warnings": ["Skipped: cannot edit b: line 1 is not UTF-8, and the file is not Windows-1252"],
    });
    let output = call::<search::replace>(json!({"pattern": "old", "new": "new"})).unwrap();
    assert_eq!(output.data, expected);
}
