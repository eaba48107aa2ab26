use super::*;

fn edit_once(path: &str, old: &str, new: &str) -> Result<String> {
    edit(path.into(), old.into(), new.into(), None)
}

#[test]
fn write_creates_missing_folders() {
    let _folder = working_folder(&[]);
    assert_eq!(write("a/b/c".into(), "hi".into(), None).unwrap(), "Wrote 2 bytes to a/b/c.");
    assert_eq!(content("a/b/c"), "hi");
    assert_eq!(
        cause(write("a/b/c/d".into(), String::new(), None)),
        "cannot create the folder a/b/c: part of the path is a file, not a folder"
    );
}

#[test]
fn lf_edit_keeps_crlf_the_mark_and_the_missing_final_newline() {
    let _folder = working_folder(&[("a", "\u{feff}one\r\ntwo\r\nthree")]);
    assert_eq!(edit_once("a", "one\ntwo", "1\n2\n2½").unwrap(), "Made 1 replacement in a.");
    edit_once("./a", "2½", "é").unwrap();
    assert_eq!(content("a"), "\u{feff}1\r\n2\r\né\r\nthree");
}

#[cfg(unix)]
#[test]
fn edited_program_stays_executable() {
    use std::os::unix::fs::PermissionsExt;

    let _folder = working_folder(&[("run", "true")]);
    fs::set_permissions("run", fs::Permissions::from_mode(0o755)).unwrap();
    edit_once("run", "true", "false").unwrap();
    assert_eq!(fs::metadata("run").unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn edited_utf16_stays_utf16() {
    let _folder = working_folder(&[]);
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        fs::write("a", utf16("😀\r\nold", encode)).unwrap();
        edit_once("a", "old", "né\nw").unwrap();
        assert_eq!(fs::read("a").unwrap(), utf16("😀\r\nné\r\nw", encode));
    }
}

#[test]
fn file_that_an_edit_could_garble_is_refused_untouched() {
    let _folder = working_folder(&[]);
    let cases: [(&[u8], _); 6] = [
        (b"a\ncaf\xc3\xa9 \xff", "line 2 is not UTF-8"),
        (b"a \xcf\xf0\xe8\xe2\xe5\xf2", "line 1 is not UTF-8"),
        (b"%PDF-1.4\na", "it is a document"),
        (b"a\0", "it is binary"),
        (b"\xff\xfe\0\0a\0\0\0", "it is binary"),
        (b"\xff\xfea\0\0\xd8", "it is damaged UTF-16"),
    ];
    for (bytes, why) in cases {
        fs::write("file", bytes).unwrap();
        assert!(
            cause(edit_once("file", "a", "b")).starts_with(&format!("cannot edit file: {why}"))
        );
        assert_eq!(fs::read("file").unwrap(), bytes);
    }
}

#[test]
fn huge_file_is_refused_with_the_limit() {
    let _folder = working_folder(&[]);
    fs::File::create("log").unwrap().set_len(2 << 30).unwrap();
    assert_eq!(cause(edit_once("log", "a", "b")), "cannot edit log: it is over 64 MiB");
}

#[test]
fn repeated_text_needs_all() {
    let _folder = working_folder(&[("a", "x\ny\nx\n")]);
    assert_eq!(cause(edit_once("a", "x", "z")), "cannot edit a: `old` occurs 2 times (lines 1, 3)");
    let outcome = edit("a".into(), "x".into(), "z".into(), Some(true));
    assert_eq!(outcome.unwrap(), "Made 2 replacements in a.");
    assert_eq!(content("a"), "z\ny\nz\n");
}

#[test]
fn absent_text_is_answered_with_the_nearest_line() {
    let _folder = working_folder(&[("a", "first\nlet colour = 1;\n")]);
    let error = edit_once("a", "let color = 1;", "").unwrap_err().to_string();
    assert!(error.contains("The nearest is line 2: let colour = 1;"), "{error}");
}

#[test]
fn edit_that_can_change_nothing_is_invalid() {
    let _folder = working_folder(&[("a", "x")]);
    assert_eq!(cause(edit_once("a", "", "y")), "`old` is empty");
    assert_eq!(cause(edit_once("a", "x", "x")), "`old` and `new` are the same");
}

#[test]
fn move_creates_missing_folders() {
    let _folder = working_folder(&[("a/file", "1")]);
    assert_eq!(r#move("a".into(), "b/c".into()).unwrap(), "Moved a to b/c.");
    assert_eq!(content("b/c/file"), "1");
    assert!(!Path::new("a").exists());
}

#[test]
fn move_neither_overwrites_nor_enters_itself() {
    let _folder = working_folder(&[("a", "1"), ("b/c", "2")]);
    let attempt = |from: &str, to: &str| r#move(from.into(), to.into());
    assert_eq!(cause(attempt("a", "b/c")), "cannot move to b/c: it already exists");
    assert!(attempt("a", "b").unwrap_err().to_string().ends_with("set `to` to b/a."));
    assert_eq!(cause(attempt("b", "b/d/e")), "cannot move b: a folder cannot go inside itself");
    assert_eq!(cause(attempt("z", "y")), "cannot move z: it does not exist");
    assert_eq!([content("a"), content("b/c")], ["1", "2"]);
}

#[test]
fn delete_takes_a_whole_folder_but_not_the_working_one() {
    let _folder = working_folder(&[("a/b/c", ""), ("kept", "1")]);
    assert_eq!(delete("a".into()).unwrap(), "Deleted a.");
    assert_eq!(cause(delete("a".into())), "cannot delete a: it does not exist");
    assert_eq!(cause(delete(".".into())), "cannot delete .: it is the working folder");
    assert_eq!(content("kept"), "1");
}

#[cfg(unix)]
#[test]
fn delete_takes_a_link_and_leaves_its_target() {
    let _folder = working_folder(&[("target/file", "1"), ("holder/other", "")]);
    std::os::unix::fs::symlink("target", "link").unwrap();
    std::os::unix::fs::symlink("../target", "holder/link").unwrap();
    delete("link".into()).unwrap();
    delete("holder".into()).unwrap();
    assert_eq!(fs::read_dir(".").unwrap().count(), 1);
    assert_eq!(content("target/file"), "1");
}

#[test]
fn appended_lines_are_whole_and_end_as_the_files_do() {
    let _folder = working_folder(&[("open", "a"), ("windows", "\u{feff}a\r\n")]);
    for (path, expected) in
        [("open", "a\nb\nc\n"), ("windows", "\u{feff}a\r\nb\r\nc\r\n"), ("new/file", "b\nc\n")]
    {
        assert_eq!(
            append(path.into(), "b\nc".into()).unwrap(),
            format!("Added 2 lines to {path}.")
        );
        assert_eq!(content(path), expected);
    }
}

#[test]
fn windows_1252_stays_so_unless_the_whole_text_needs_more() {
    let _folder = working_folder(&[]);
    fs::write("a.csv", b"M\xfcller;5 \x80\x81\r\n").unwrap();
    edit_once("a.csv", "Müller", "Œuvre").unwrap();
    append("a.csv".into(), "é".into()).unwrap();
    let edited = b"\x8cuvre;5 \x80\x81\r\n\xe9\r\n";
    assert_eq!(fs::read("a.csv").unwrap(), edited);

    let refusal = cause(edit_once("a.csv", "uvre", "Łódź"));
    assert_eq!(refusal, "cannot write a.csv: it is Windows-1252, which has no Ł");
    assert_eq!(fs::read("a.csv").unwrap(), edited);

    write("a.csv".into(), "ü".into(), None).unwrap();
    assert_eq!(fs::read("a.csv").unwrap(), b"\xfc");
    write("a.csv".into(), "Łódź".into(), None).unwrap();
    assert_eq!(content("a.csv"), "Łódź");
}
