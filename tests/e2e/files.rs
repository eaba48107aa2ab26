//! The bundled `files` plugin, as a real component on real files.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::ffi::OsStrExt,
};

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn edit_keeps_endings_mark_mode_and_every_other_byte() {
    let world = World::with_files(&["run.sh=\u{feff}one\r\ntwo\r\nthree@755"]);
    world
        .call_tool("files_edit", json!({"path": "run.sh", "old": "one\ntwo", "new": "1\n2"}))
        .text();
    assert_eq!(
        world.snapshot(),
        World::with_files(&["run.sh=\u{feff}1\r\n2\r\nthree@755"]).snapshot()
    );
}

#[test]
fn other_encodings_are_read_as_text_or_refused_and_never_garbled() {
    let world = World::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    world.write("wide.txt", utf16("café\n"));
    world.write("latin.txt", b"caf\xe9\n");
    world.write("binary.txt", b"caf\0\x01");
    let read = |path| world.call_tool("files_read", json!({"path": path}));
    let edit =
        |path| world.call_tool("files_edit", json!({"path": path, "old": "caf", "new": "th"}));
    assert_eq!(read("wide.txt").text(), "café\n");
    assert_contains(read("latin.txt").text(), "café");
    read("binary.txt").fails("failed", "binary");

    edit("wide.txt").text();
    assert_eq!(fs::read(world.folder.join("wide.txt")).unwrap(), utf16("thé\n"));
    edit("latin.txt").text();
    assert_eq!(fs::read(world.folder.join("latin.txt")).unwrap(), b"th\xe9\n");
    let before = world.snapshot();
    edit("binary.txt").fails("failed", "binary");
    assert_eq!(world.snapshot(), before);
}

#[test]
fn edit_that_matches_twice_or_nowhere_says_where() {
    let world = World::with_files(&["a.txt=let x = 1;\nlet y = 1;\n"]);
    let edit =
        |old| world.call_tool("files_edit", json!({"path": "a.txt", "old": old, "new": "z"}));
    edit("= 1").fails("failed", "occurs 2 times (lines 1, 2)");
    edit("let y = 2;").fails("failed", "The nearest is line 2: let y = 1;");
}

#[test]
fn edits_to_one_file_apply_in_order_however_it_is_spelled() {
    let world = World::with_files(&["a.txt=0", "d/", "link->a.txt"]);
    let absolute = world.folder.join("a.txt").display().to_string();
    let edits = ["a.txt", "./a.txt", "d/../a.txt", &absolute, "link"].into_iter().enumerate();
    let edits = edits.map(|(step, path)| {
        (
            "files_edit",
            json!({"path": path, "old": step.to_string(), "new": (step + 1).to_string()}),
        )
    });
    world.run_batch(&edits.collect::<Vec<_>>());
    assert_eq!(world.snapshot(), World::with_files(&["a.txt=5", "d/", "link->a.txt"]).snapshot());
}

#[test]
fn huge_inputs_give_bounded_output_that_says_how_to_get_the_rest() {
    let world = World::new();
    world.write("line.txt", "x".repeat(50 << 20));
    world.write("many.txt", "match\n".repeat(100_000));
    let mut log = File::create(world.folder.join("big.log")).unwrap();
    log.write_all("an entry\n".repeat(200_000).as_bytes()).unwrap();
    log.set_len(2 << 30).unwrap();
    for (tool, arguments, advice) in [
        ("files_read", json!({"path": "big.log"}), "offset"),
        ("files_read", json!({"path": "line.txt"}), "grep"),
        ("files_grep", json!({"pattern": "x", "path": "line.txt"}), "[...]"),
        ("files_grep", json!({"pattern": "match", "path": "many.txt"}), "to get the rest"),
    ] {
        let result = world.call_tool(tool, arguments);
        assert!(result.text().len() < 60_000);
        assert_contains(result.text().lines().last().unwrap(), advice);
    }
    world.call_tool("files_move", json!({"from": "big.log", "to": "logs/old.log"})).text();
    assert_eq!(world.folder.join("logs/old.log").metadata().unwrap().len(), 2 << 30);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "other systems refuse such a name")]
fn odd_names_work_or_are_skipped_with_a_note() {
    let world = World::with_files(&["d/", "d/my café.txt=needle\n"]);
    world.write(OsStr::from_bytes(b"d/bad\xff.txt"), "needle\n");
    let found = world.call_tool("files_grep", json!({"pattern": "needle"}));
    assert_contains(found.text(), "d/my café.txt:1:needle\n");
    assert_contains(found.text(), "Skipped because the name is not UTF-8: \"bad\\xFF.txt\"");

    let before = world.snapshot();
    world.call_tool("files_move", json!({"from": "d", "to": "e"})).text();
    assert!(world.exists(OsStr::from_bytes(b"e/bad\xff.txt")));
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn searches_honour_ignore_files_above_their_path_and_never_see_secrets() {
    let world = World::with_files(&[
        ".gitignore=*.log\n",
        "src/",
        "src/a.rs=needle\n",
        "src/b.log=needle\n",
        "src/server.key=needle\n",
    ]);
    assert_eq!(
        world.run(&["call", "files_grep", "pattern=needle", "path=src"]).ok().stdout,
        "src/a.rs:1:needle\n"
    );
    assert_eq!(world.call_tool("files_glob", json!({"pattern": "*"})).text(), "src/a.rs\n");
    assert_eq!(
        world.call_tool("files_list", json!({"path": "src"})).names(),
        "a.rs\nb.log\n[1 entry is hidden from tools. See files.hidden in config.yaml.]\n"
    );
    world.call_tool("files_replace", json!({"pattern": "needle", "new": "pin"})).text();
    assert_eq!(
        ["src/a.rs", "src/b.log", "src/server.key"].map(|path| world.read(path)),
        ["pin\n", "needle\n", "needle\n"]
    );
}

#[test]
fn protected_entries_hold_their_folder_until_config_makes_an_exception() {
    let world = World::with_files(&["app/", "app/main.py=", "app/.env=KEY", ".git/"]);
    let before = world.snapshot();
    world.call_tool("files_delete", json!({"path": "app"})).fails("denied", "app/.env");
    world.call_tool("files_move", json!({"from": "app", "to": "old"})).fails("denied", "app/.env");
    world
        .call_tool("files_write", json!({"path": ".git/hooks/pre-commit", "content": ""}))
        .fails("denied", "read-only pattern `.git`");
    assert_eq!(world.snapshot(), before);
    world.configure("files:\n  hidden: ['!.env', '*.py']\n");
    assert_eq!(
        world.call_tool("files_list", json!({"path": "app"})).names(),
        ".env\n[1 entry is hidden from tools. See files.hidden in config.yaml.]\n"
    );
}

#[test]
fn wrong_calls_name_the_field_or_the_likely_tool() {
    let world = World::with_files(&["a.txt=1\n2\n3\n"]);
    world
        .run(&["call", "files_read", "path=a.txt", "limit=many"])
        .fails("`limit` is not of type \"integer\"");
    world
        .call_tool("files_write", json!({"path": "a.txt"}))
        .fails("invalid-arguments", "`content` is missing");
    world.call_tool("files_raed", json!({})).fails("not-found", "Did you mean files_read?");
    assert_contains(
        world
            .call_tool("files_read", json!({"path": "a.txt", "offset": "3", "limit": null}))
            .text(),
        "3\n",
    );
}

#[test]
fn final_slash_means_a_folder() {
    let world = World::with_files(&["a=text", "d/", "d/kept=", "link->d"]);
    world
        .call_tool("files_move", json!({"from": "a", "to": "archive/"}))
        .fails("failed", "archive/");
    world.call_tool("files_write", json!({"path": "new/", "content": ""})).fails("failed", "new/");
    world.call_tool("files_delete", json!({"path": "link/"})).text();
    world.call_tool("files_move", json!({"from": "d/", "to": "e/"})).text();
    assert_eq!(
        world.call_tool("files_glob", json!({"pattern": "*", "path": "e/"})).text(),
        "e/kept\n"
    );
    assert_eq!(world.snapshot(), World::with_files(&["a=text", "e/", "e/kept="]).snapshot());
}

#[test]
fn text_does_not_replace_a_document_that_cannot_be_written() {
    let world = World::new();
    for (path, bytes) in [("a.pdf", "%PDF-1.7"), ("a.odt", "PK\x03\x04mimetype")] {
        world.write(path, bytes);
        let written = world.call_tool("files_write", json!({"path": path, "content": "new"}));
        written.fails("failed", "plain text would destroy");
        assert_eq!(world.read(path), bytes);
    }
}
