use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use super::{make, read};
use crate::support::{Called, Running, World, assert_contains};

fn archives() -> World {
    let world = World::new();
    make("archives", &world.folder);
    world
}

#[test]
#[ignore = "needs Python: run `make test-full`"]
fn archive_is_listed_read_searched_and_unpacked_as_one_change() {
    let world = archives();
    let before = world.snapshot();
    for path in ["good.zip", "good.tar.gz"] {
        assert_contains(
            read(&world, path).text(),
            "été/notes.txt  (11 bytes)\nrun.sh  (5 bytes)\na.docx  (",
        );
        let entry = |name| world.call_tool("files_read", json!({"path": path, "entry": name}));
        assert_eq!(entry("été/notes.txt").text(), "hay\nneedle\n");
        assert_eq!(entry("a.docx").text(), "The needle in a letter\n");
        entry("absent").fails("not-found", "it has no file named absent");
        assert_eq!(
            world.call_tool("files_grep", json!({"pattern": "needle", "path": path})).text(),
            format!("{path}:2:[été/notes.txt] needle\n{path}:1:[a.docx] The needle in a letter\n")
        );

        let unpack =
            || world.call_tool("files_copy", json!({"from": path, "to": "out", "unpack": true}));
        assert_eq!(unpack().text(), format!("Unpacked {path} to out (3 files)."));
        assert_eq!(world.read("out/été/notes.txt"), "hay\nneedle\n");
        let script = fs::metadata(world.folder.join("out/run.sh")).unwrap();
        assert_eq!((script.mode() & 0o100, script.mtime()), (0o100, 1_577_934_246));
        unpack().fails("failed", "it already exists");
        world.run(&["undo"]).ok();
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
#[ignore = "needs Python: run `make test-full`"]
fn harmful_archive_is_refused_quickly_and_nothing_is_written() {
    let world = archives();
    // Compiling would use up the time that each refusal has.
    read(&world, "good.zip").text();
    let before = world.snapshot();
    let both = |name: &str| [format!("{name}.zip"), format!("{name}.tar.gz")].to_vec();
    for (paths, code, cause) in [
        (both("bomb"), "limit", "it expands to more than 250 times its size"),
        (vec!["bomb.docx".into()], "limit", "it expands to more than 250 times its size"),
        (both("escape"), "failed", r#""a/../../escaped.txt" leads outside"#),
        (both("absolute"), "failed", r#""/escaped.txt" leads outside"#),
        (both("cut"), "failed", "it is damaged or cut short"),
        (vec!["locked.zip".into()], "failed", "it is encrypted"),
    ] {
        for path in paths {
            for (tool, arguments) in [
                ("files_read", json!({"path": path})),
                ("files_copy", json!({"from": path, "to": "out", "unpack": true})),
            ] {
                let command = world.capped(&["call", tool, &arguments.to_string(), "--json"]);
                Called(Running::start(command).finish().json().pop().unwrap()).fails(code, cause);
            }
        }
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn copy_keeps_modes_and_dates_leaves_protected_files_and_can_be_undone() {
    let world = World::with_files(&[
        "a/",
        "a/deep/",
        "a/.git/",
        "a/.git/HEAD=x",
        "a/run.sh=true@755",
        "a/deep/private=x@600",
        "a/.env=KEY=1",
    ]);
    let before = world.snapshot();
    let results = world.run_batch(&[
        ("files_mkdir", json!({"path": "empty/inner"})),
        ("files_copy", json!({"from": "a", "to": "b"})),
    ]);
    assert_eq!(
        results[1].text(),
        "Copied a to b (2 files).\n[Skipped: cannot create the folder b/.git: access is denied]\n\
         [Not copied, by files.hidden in config.yaml: 1]"
    );
    for name in ["run.sh", "deep/private"] {
        let [source, copy] =
            ["a", "b"].map(|it| fs::metadata(world.folder.join(it).join(name)).unwrap());
        assert_eq!(
            (copy.mode(), copy.modified().unwrap()),
            (source.mode(), source.modified().unwrap())
        );
    }
    assert!(world.exists("empty/inner") && !world.exists("b/.env"));
    world.call_tool("files_copy", json!({"from": "a/.env", "to": "key"})).fails("denied", ".env");
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
#[ignore = "needs Python: run `make test-full`"]
fn protected_names_in_an_archive_are_left_out_and_said() {
    let world = archives();
    let unpack = |to| {
        world.call_tool("files_copy", json!({"from": "project.zip", "to": to, "unpack": true}))
    };
    assert_eq!(
        unpack("out").text(),
        "Unpacked project.zip to out (1 file).\n\
         [Skipped: cannot write out/.env: access is denied]\n\
         [Skipped: cannot create the folder out/.git/hooks: access is denied]"
    );
    assert!(world.exists("out/main.py") && !world.exists("out/.env") && !world.exists("out/.git"));
    unpack("../outside").fails("denied", "outside");
}
