use super::*;

fn search(pattern: &str) -> String {
    grep(pattern.into(), None, None).unwrap()
}

fn files(pattern: &str, path: &str) -> String {
    glob(pattern.into(), Some(path.into())).unwrap()
}

#[test]
fn grep_prints_path_line_and_text_in_name_order() {
    let _folder =
        working_folder(&[("b.md", "x\nhit\r\n"), ("a/é z.rs", "\u{feff}hit"), ("c", "hit\n\0")]);
    assert_eq!(search("^hit$"), "a/é z.rs:1:hit\nb.md:2:hit\n");
    assert_eq!(grep("hit".into(), None, Some("*.md".into())).unwrap(), "b.md:2:hit\n");
    assert_eq!(grep("hit".into(), Some("b.md".into()), None).unwrap(), "b.md:2:hit\n");
    assert!(search("miss").starts_with("No matches."));
    assert!(cause(grep("hit".into(), Some("c".into()), None)).contains("c: it is binary"));
    assert_eq!(grep("hit".into(), Some("d".into()), None).unwrap_err().code(), "not-found");
}

#[test]
fn grep_searches_utf16_latin1_and_large_files() {
    let _folder = working_folder(&[("large", &format!("{}cafe\n", "filler\n".repeat(50_000)))]);
    fs::write("old", b"caf\xe9").unwrap();
    fs::write("wide", utf16("a\r\ncafé", u16::to_le_bytes)).unwrap();
    assert_eq!(search("caf"), "large:50001:cafe\nold:1:café\nwide:2:café\n");
}

#[test]
fn many_matches_are_cut_with_advice() {
    let _folder = working_folder(&[("a", &"hit\n".repeat(100_000))]);
    let found = search("hit");
    assert!((49_000..50_200).contains(&found.len()));
    assert!(found.ends_with("Narrow `pattern`, `path` or `glob` to get the rest.]\n"));
}

#[test]
fn huge_line_is_shown_around_its_match() {
    let padding = "€".repeat(500_000);
    let _folder = working_folder(&[("a", &format!("{padding}hit{padding}"))]);
    let expected = format!("a:1:[...]{}hit{}[...]\n", "€".repeat(67), "€".repeat(265));
    assert_eq!(search("hit"), expected);
}

#[test]
fn bad_pattern_is_an_invalid_argument() {
    for pattern in ["call(", "a)(b", r"a\nb", r"\p{Nonsense}"] {
        let error = grep(pattern.into(), None, None).unwrap_err();
        assert_eq!(error.code(), "invalid-arguments", "{pattern}");
    }
}

#[test]
fn ignore_files_hold_outside_a_repository_and_from_above() {
    let _folder = working_folder(&[
        (".gitignore", "\u{feff}*.log\r\n[z-a]\r\n/src/deep/made\r\nbuild/\r\n"),
        ("build/out", ""),
        ("src/.gitignore", "!kept.log"),
        ("src/deep/a.log", ""),
        ("src/deep/kept.log", ""),
        ("src/deep/made", ""),
        ("top/kept.log", ""),
    ]);
    for path in [".", "src", "src/deep"] {
        assert_eq!(files("*", path), "src/deep/kept.log\n");
    }
    assert_eq!(files("*", "build"), "build/out\n");
}

#[test]
fn inner_repository_has_its_own_rules() {
    let _folder = working_folder(&[
        (".gitignore", "a"),
        (".ignore", "b"),
        ("inner/.git/info/exclude", "c"),
        ("inner/src/a", ""),
        ("inner/src/b", ""),
        ("inner/src/c", ""),
    ]);
    let absolute = env::current_dir().unwrap().join("inner/src").display().to_string();
    assert_eq!([files("*", "."), files("*", "inner/src")], ["inner/src/a\n"; 2]);
    assert_eq!(files("*", &absolute), format!("{absolute}/a\n"));
}

#[test]
fn hidden_files_appear_only_when_asked_for() {
    let _folder = working_folder(&[(".ci/a.yml", ""), (".git/b.yml", ""), ("c.yml", "\0")]);
    assert_eq!(files("*.yml", "."), "c.yml\n");
    assert_eq!(files(".*/*.yml", "."), ".ci/a.yml\n");
    assert_eq!(files("*.yml", ".ci"), ".ci/a.yml\n");
}

#[cfg(unix)]
#[test]
fn links_are_not_followed() {
    let _folder = working_folder(&[("a", "hit")]);
    std::os::unix::fs::symlink(".", "loop").unwrap();
    std::os::unix::fs::symlink("a", "again").unwrap();
    assert_eq!(search("hit"), "a:1:hit\n");
}

#[test]
fn replace_changes_the_selected_text_files_only() {
    let _folder = working_folder(&[
        (".gitignore", "made.rs"),
        ("a.rs", "\u{feff}old_a old_b\r\n"),
        ("b/c.rs", "old_c"),
        ("binary.rs", "old_d\n\0"),
        ("made.rs", "old_e"),
        ("notes.md", "old_f"),
    ]);
    fs::write("latin.rs", b"old_g \xe9").unwrap();
    assert_eq!(
        replace(r"old_(\w)".into(), "$1_new".into(), None, Some("*.rs".into())).unwrap(),
        "Made 4 replacements in 3 files.\na.rs: 2\nb/c.rs: 1\nlatin.rs: 1\n"
    );
    assert_eq!(
        ["a.rs", "b/c.rs", "binary.rs", "made.rs", "notes.md"].map(content),
        ["\u{feff}a_new b_new\r\n", "c_new", "old_d\n\0", "old_e", "old_f"]
    );
    assert_eq!(fs::read("latin.rs").unwrap(), b"g_new \xe9");
}

#[test]
fn replace_goes_on_after_its_report_is_full() {
    let _folder = working_folder(&[]);
    (0..300).for_each(|number| fs::write(format!("{number:0200}"), "old").unwrap());
    let report = replace("old".into(), "new".into(), None, None).unwrap();
    assert!(report.starts_with("Made 300 replacements in 300 files.") && report.len() < 50_200);
    assert_eq!(cause(replace("old".into(), "new".into(), None, None)), "nothing to replace in .");
}

#[test]
fn context_lines_are_marked_and_never_repeated() {
    let _folder = working_folder(&[("a", "1\nhit\n3\nhit\n5\n6\n")]);
    let output = call::<tools::search::grep>(json!({"pattern": "hit", "context": 1})).unwrap();
    assert_eq!(output.text, "a-1-1\na:2:hit\na-3-3\na:4:hit\na-5-5\n");
    assert_eq!(
        output.data["items"][0],
        json!({"path": "a", "line": 1, "text": "1", "context": true})
    );
}
