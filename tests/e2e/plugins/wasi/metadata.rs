//! Links, times and the executable bit are part of the transaction.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use super::{assert_answers, run, worlds};
use crate::support::{World, assert_contains};

fn metadata(world: &World, name: &str) -> fs::Metadata {
    fs::symlink_metadata(world.folder.join(name)).unwrap()
}

#[test]
fn links_land_as_links_and_undo_takes_them_back() {
    for world in worlds(&["a=old", "dir/"]) {
        let before = world.snapshot();
        run(
            &world,
            "symlink ../a dir/soft; link a hard; open root new cw; link new dir/new; write f x",
        )
        .text();
        assert_eq!(fs::read_link(world.folder.join("dir/soft")).unwrap().to_str(), Some("../a"));
        for (one, other, text) in [("a", "hard", "old"), ("new", "dir/new", "x")] {
            assert_eq!(metadata(&world, one).ino(), metadata(&world, other).ino());
            assert_eq!(world.read(other), text);
        }
        world.run(&["undo"]).ok();
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn link_cannot_lead_out_of_the_grant_or_to_what_is_hidden_or_protected() {
    let [world, _] = worlds(&["a=x", "dir/", ".env=KEY=1", ".git/", ".git/hooks/"]);
    std::os::unix::fs::symlink("..", world.folder.join("up")).unwrap();
    let before = world.snapshot();
    for target in ["..", "../x", "/etc", "up/x", "dir/../a", "later/../../x", ".env", ".git/hooks"]
    {
        assert_answers(&world, &format!("symlink {target} link -> ACCES"));
    }
    assert_answers(
        &world,
        "link .env copy -> ACCES; link up dir/up -> ok; unlink dir/up -> ok; link a tmp/a -> ACCES",
    );
    for moved in [
        "symlink ../a dir/link; rename dir/link link",
        "mkdir tmp/d; symlink ../x tmp/d/l; rename tmp/d/l l",
    ] {
        run(&world, moved).fails("denied", "a link must have a relative target that is granted");
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn times_land_are_shown_and_are_taken_back() {
    for world in worlds(&["a=old", "dir/"]) {
        let times = |name| metadata(&world, name).modified().unwrap();
        let before = ["a", "dir"].map(times);
        let script = "touch a 5000000000 6000000007; touch dir 0 7000000000";
        let arguments = json!({"stdin": script.replace(';', "\n")}).to_string();
        let shown = world.run(&["call", "syscalls_run", &arguments, "--dry-run"]).ok();
        assert_contains(&(shown.stdout + &shown.stderr), "Set the times of a");
        assert_eq!(["a", "dir"].map(times), before);

        run(&world, script).text();
        assert_eq!((metadata(&world, "a").mtime(), metadata(&world, "a").mtime_nsec()), (6, 7));
        assert_eq!(metadata(&world, "dir").mtime(), 7);
        world.run(&["undo"]).ok();
        assert_eq!((["a", "dir"].map(times), world.read("a")), (before, "old".into()));

        // As an archive is unpacked.
        run(&world, "mkdir d; open root d/f cw; write f x; ftouch f 8000000000 4; touch d 0 9000000000; touch . 0 1000000000").text();
        assert_eq!(["d/f", "d", "."].map(|name| metadata(&world, name).mtime()), [8, 9, 1]);
    }
}

#[test]
fn executable_bit_is_set_kept_and_taken_back() {
    let world = World::with_files(&["old=x"]);
    fs::set_permissions(
        world.folder.join("old"),
        std::os::unix::fs::PermissionsExt::from_mode(0o640),
    )
    .unwrap();
    let write = |path, executable| {
        world.call_tool(
            "files_write",
            json!({"path": path, "content": "x", "executable": executable}),
        )
    };
    let shown =
        world.run(&["call", "files_write", "path=bin/new", "content=x", "executable=true"]).ok();
    assert_contains(&shown.stderr, "100755");
    assert_ne!(metadata(&world, "bin/new").mode() & 0o100, 0);
    for (executable, mode) in [(Some(true), 0o750), (None, 0o750), (Some(false), 0o640)] {
        write("old", executable).text();
        assert_eq!(metadata(&world, "old").mode() & 0o777, mode);
    }
    world.run(&["undo"]).ok();
    assert_eq!(metadata(&world, "old").mode() & 0o777, 0o750);
}

#[test]
fn link_from_an_earlier_call_cannot_be_moved_to_lead_out_of_the_grant() {
    let [world, _] = worlds(&["a/", "a/b/"]);
    std::os::unix::fs::symlink("/usr", world.folder.join("a/own")).unwrap();
    run(&world, "symlink ../.. a/b/up").text();
    run(&world, "rename a/b b").fails("denied", "a link must have");
    assert_answers(&world, "rename a c -> ok");
}

#[test]
fn undo_gives_back_the_mode_the_inode_and_the_time_that_a_link_or_a_move_replaced() {
    let [world, _] = worlds(&["a=same", "b=same", "private=x"]);
    let private = world.folder.join("private");
    fs::set_permissions(private, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    let state = || {
        ["a", "b", "private"].map(|name| metadata(&world, name)).map(|it| (it.mode(), it.nlink()))
    };
    let before = state();
    let time = metadata(&world, "a").modified().unwrap();
    for script in [
        "open root n cw; link n t; rename t private",
        "unlink b; link a b",
        "rename a m; touch m 1 1",
    ] {
        run(&world, script).text();
        world.run(&["undo"]).ok();
        assert_eq!(
            (state(), metadata(&world, "a").modified().unwrap()),
            (before, time),
            "{script}"
        );
    }
}
