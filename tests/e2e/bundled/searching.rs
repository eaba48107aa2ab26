//! "No matches" means that there are none, and names that look the same are found.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{World, assert_contains};

#[track_caller]
fn found(world: &World, tool: &str, arguments: Value) -> Vec<String> {
    let result = world.call_tool(tool, arguments);
    result.text();
    let items = result.0["data"]["items"].as_array().unwrap();
    items.iter().map(|item| item["path"].as_str().unwrap().into()).collect()
}

fn world_with(files: &[(&str, &str)]) -> World {
    let world = World::new();
    files.iter().for_each(|(path, text)| world.write(path, text));
    world
}

#[test]
fn folder_that_is_named_is_searched_however_it_is_ignored() {
    let world = world_with(&[
        (".gitignore", "scripts/*\n!scripts/kept\nvendor/\ndist\n*.log\n"),
        ("scripts/a", "needle"),
        (".venv/.gitignore", "*\n"),
        (".venv/lib/b", "needle"),
        ("vendor/x/dist/c", "needle"),
        ("src/d", "needle"),
        ("src/e.log", "needle"),
    ]);
    for (path, file) in [
        ("scripts", "scripts/a"),
        (".venv", ".venv/lib/b"),
        (".venv/lib", ".venv/lib/b"),
        ("vendor", "vendor/x/dist/c"),
        ("src", "src/d"),
    ] {
        assert_eq!(found(&world, "files_grep", json!({"pattern": "needle", "path": path})), [file]);
        let glob = format!("{path}/**");
        assert_eq!(found(&world, "files_grep", json!({"pattern": "needle", "glob": glob})), [file]);
    }
}

#[test]
fn empty_result_says_what_was_passed_over() {
    let files = [
        (".gitignore", "out/\n"),
        ("out/a", "needle"),
        (".config/b", "needle"),
        ("c.bin", "\0needle"),
        ("id_rsa", "needle"),
    ];
    let world = world_with(&files);
    symlink("out", world.folder.join("linked")).unwrap();
    let result = world.call_tool("files_grep", json!({"pattern": "needle"}));
    for kind in [
        "ignored: out/",
        "hidden: .config/, .gitignore",
        "links or devices: linked",
        "binary: c.bin",
        "config.yaml: 1",
    ] {
        assert_contains(result.text(), kind);
    }
}

#[test]
fn glob_may_be_absolute_lead_through_links_and_hold_real_brackets() {
    let world = world_with(&[
        ("src/a.rs", ""),
        ("src/deep/b.rs", ""),
        ("app/[id]/page.tsx", ""),
        ("app/i/page.tsx", ""),
        ("{{x}}/c", ""),
        ("../shared/d.rs", ""),
    ]);
    symlink("src", world.folder.join("linked")).unwrap();
    symlink("../shared", world.folder.join("outside")).unwrap();
    let alias = world.folder.with_file_name("alias");
    symlink(&world.folder, &alias).unwrap();
    let folder = world.folder.display();
    for (pattern, path, expected) in [
        (format!("{folder}/src/*.rs"), None, &["src/a.rs"][..]),
        (format!("{folder}/**/b.rs"), None, &["src/deep/b.rs"]),
        (format!("{folder}/**/*.rs"), Some("src/deep"), &["src/deep/b.rs"]),
        (format!("{}/**/a.rs", alias.display()), None, &["src/a.rs"]),
        ("/src/*.rs".into(), None, &["src/a.rs"]),
        ("src/**/*.rs".into(), Some("src/deep"), &["src/deep/b.rs"]),
        ("src/*/*.rs".into(), None, &["src/deep/b.rs"]),
        (format!("{folder}/*.rs"), Some("src"), &[]),
        (format!("!{folder}/src/deep/**"), Some("src"), &["src/a.rs"]),
        ("./src/deep/*".into(), Some("src"), &["src/deep/b.rs"]),
        ("deep/*".into(), Some("src"), &["src/deep/b.rs"]),
        ("linked/*.rs".into(), None, &["linked/a.rs"]),
        ("app/[id]/*.tsx".into(), None, &["app/[id]/page.tsx"]),
        ("**/[id]/*.tsx".into(), None, &["app/[id]/page.tsx", "app/i/page.tsx"]),
        ("{{x}}/*".into(), None, &["{{x}}/c"]),
    ] {
        assert_eq!(
            found(&world, "files_glob", json!({"pattern": pattern, "path": path})),
            expected,
            "{pattern}"
        );
    }
    let outside = json!({"pattern": "outside/*.rs"});
    world.call_tool("files_glob", outside.clone()).fails("denied", "--allow-read");
    world
        .grant("files", &["--allow-read", world.folder.with_file_name("shared").to_str().unwrap()]);
    assert_eq!(found(&world, "files_glob", outside), ["outside/d.rs"]);
}

#[test]
fn text_is_found_in_windows_1252_wherever_it_is_in_the_file() {
    let world = World::new();
    world.write("early", b"M\xfcller \x80\n");
    world.write("late", [&b"plain\n".repeat(50_000)[..], b"M\xfcller \x80\n"].concat());
    for pattern in ["Müller €", "(?i)MÜLLER", r"^M\wller", "M.ller", "M[äöü]"] {
        let result = world.call_tool("files_grep", json!({"pattern": pattern}));
        assert_eq!(result.text(), "early:1:Müller €\nlate:50001:Müller €\n", "{pattern}");
    }
    let replace = json!({"pattern": "Müller", "new": "x"});
    world.call_tool("files_replace", replace).text();
    assert!(std::fs::read(world.folder.join("early")).unwrap().starts_with(b"x \x80"));
}

#[test]
fn name_that_is_typed_plainly_is_the_one_that_looks_the_same() {
    let screenshot = "Screenshot at 9.41\u{202f}AM.txt";
    let world = world_with(&[
        (screenshot, "a"),
        ("Re\u{301}sume\u{301}s/Bob\u{2019}s", "b"),
        ("caf\u{e9} ", "c"),
    ]);
    for (path, text) in
        [("Screenshot at 9.41 AM.txt", "a"), ("Résumés/Bob's", "b"), ("cafe\u{301}", "c")]
    {
        assert_eq!(world.call_tool("files_read", json!({"path": path})).text(), text);
    }
    assert_eq!(found(&world, "files_glob", json!({"pattern": "*9.41 AM*"})), [screenshot]);
    world.call_tool("files_write", json!({"path": "Résumés/new", "content": "d"})).text();
    assert_eq!(world.read("Re\u{301}sume\u{301}s/new"), "d");
    world
        .call_tool("files_move", json!({"from": screenshot, "to": "Screenshot at 9.41 AM.txt"}))
        .text();
    assert_eq!(world.read("Screenshot at 9.41 AM.txt"), "a");
}

#[test]
fn several_lookalikes_are_named_and_an_exact_name_is_itself() {
    let world = world_with(&[("a\u{a0}b", "1"), ("a\u{202f}b", "2")]);
    world
        .call_tool("files_delete", json!({"path": "a b"}))
        .fails("invalid-arguments", r#""a\u00a0b", "a\u202fb""#);
    world.write("1\u{2013}2", "kept");
    let write = json!({"path": "1-2", "content": ""});
    world.call_tool("files_write", write).fails("invalid-arguments", r"1\u20132");
    world.write("a b", "3");
    assert_eq!(world.call_tool("files_read", json!({"path": "a b"})).text(), "3");
}

#[test]
fn text_that_only_looks_the_same_is_found_or_its_difference_named() {
    let world = world_with(&[("a", "first\nIt\u{2019}s 5\u{a0}km to Zu\u{308}rich\n")]);
    for pattern in ["It's 5 km", "Zürich"] {
        let result = world.call_tool("files_grep", json!({"pattern": pattern}));
        assert_contains(result.text(), "a:2:");
        assert_contains(
            result.text(),
            r"only look the same. The first is: It\u2019s 5\u00a0km to Zu\u0308rich",
        );
    }
    let edit = json!({"path": "a", "old": "5 km", "new": "6 km"});
    world.call_tool("files_edit", edit).fails("failed", r"Line 2 has: It\u2019s 5\u00a0km");
}

/// Past its first files, a search hands the tree to workers, which rule files out by other means.
#[test]
fn large_tree_gives_the_lines_that_its_files_give_one_by_one_and_in_order() {
    let world = World::new();
    let far = [&b"plain\n".repeat(21_844)[..], b"xx a needle across two chunks\n"].concat();
    let utf16: Vec<_> = "\u{feff}a needle\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let special: [&[u8]; 6] =
        [b"a needle\n", b"x\r\nA NEEDLE\r\n", b"M\xfcller's needle\n", &far, &utf16, b"needles\n"];
    let path = |number: usize| format!("{:02}/{number:04}", number / 100);
    (0..5000).for_each(|number| world.write(path(number), "hay\n"));
    let paths = [3, 130, 1500, 2999, 4200, 4999].map(path);
    paths.iter().zip(special).for_each(|(path, bytes)| world.write(path, bytes));
    world.write("49/binary", "\0needle");
    for (pattern, count) in [
        ("needle", 5),
        (r"(?i)\bneedle\b", 5),
        ("(pin|needle)s", 1),
        ("üller", 1),
        (r"NEEDLE\z", 1),
        ("(?-m)^A NEEDLE$", 1),
    ] {
        let lines = |arguments| world.call_tool("files_grep", arguments).0["data"]["items"].take();
        let each = paths.iter().map(|path| lines(json!({"pattern": pattern, "path": path})));
        let expected: Vec<_> = each.flat_map(|it| it.as_array().unwrap().clone()).collect();
        assert_eq!((lines(json!({"pattern": pattern})), expected.len()), (json!(expected), count));
    }
    assert_contains(world.call_tool("files_grep", json!({"pattern": "pin"})).text(), "49/binary");
    let replaced = world.call_tool("files_replace", json!({"pattern": "needles", "new": "pins"}));
    assert_contains(replaced.text(), "1 replacement in 1 file");
    assert_eq!(world.read(&paths[5]), "pins\n");
}
