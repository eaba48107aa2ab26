//! What other programs and signals do in the middle of a many-file commit, and after one has died.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use agentos_test_trees::{Snapshot, snapshot};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{PATIENCE, Running, World, assert_contains};

const FILES: usize = 400;
const REPLACE: &[&str] = &["call", "files_replace", "pattern=old", "new=new"];
const DELETE: &[&str] = &["call", "files_delete", "path=d"];
const MOVE: &[&str] = &["call", "files_move", "from=d", "to=e"];

fn name(number: usize) -> String {
    format!("d/{number:04}")
}

/// Returns a call that is paused after its renames have begun, and the tree from before it.
fn paused(call: &[&str]) -> (World, Running, Snapshot) {
    for _ in 0..50 {
        let world = World::with_files(&["d/@700"]);
        (0..FILES).for_each(|number| world.write(name(number), format!("old {number}\n")));
        let before = world.snapshot();
        let running = world.spawn(call);
        let is_untouched = |number| {
            fs::read(world.folder.join(name(number))).is_ok_and(|it| it.starts_with(b"old"))
        };
        let started = Instant::now();
        while [0, FILES - 1].into_iter().all(is_untouched) {
            assert!(started.elapsed() < PATIENCE, "{:?}", running.kill());
            thread::yield_now();
        }
        running.signal(Signal::STOP);
        thread::sleep(Duration::from_millis(50));
        if is_untouched(FILES / 2) && world.home.join("undo/applying").exists() {
            return (world, running, before);
        }
    }
    panic!("no commit was caught half done");
}

fn temporaries(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = agentos_storage::files::entries(folder).unwrap().into_iter();
    entries
        .filter(|it| it.file_name().unwrap().to_string_lossy().starts_with(".agentos-tmp-"))
        .collect()
}

#[test]
fn save_between_the_renames_is_kept() {
    for by_rename in [false, true] {
        let (world, running, _) = paused(REPLACE);
        let saved = name(FILES / 2);
        world.write(if by_rename { "saving" } else { &saved }, "old, and mine\n");
        if by_rename {
            fs::rename(world.folder.join("saving"), world.folder.join(&saved)).unwrap();
        }
        running.signal(Signal::CONT);
        running.finish().ok();
        assert_eq!([world.read(saved), world.read(name(0))], ["new, and mine\n", "new 0\n"]);
        assert_eq!(world.snapshot().len(), FILES + 1);
    }
}

#[test]
fn call_does_not_run_again_over_a_save_that_has_its_change() {
    let (world, running, _) = paused(&["call", "files_replace", "pattern=^", "new=> "]);
    let saved = [name(0), name(FILES / 2)];
    saved.iter().for_each(|name| world.write(name, world.read(name).replace('\n', " mine\n")));
    running.signal(Signal::CONT);
    running.finish().fails("may remain in what was saved on top of them: d/0000");
    assert_eq!(saved.map(|name| world.read(name)), ["> old 0 mine\n", "old 200 mine\n"]);
    assert_eq!(world.read(name(1)), "old 1\n");
}

#[test]
fn termination_and_hang_up_finish_the_commit() {
    for signal in [Signal::TERM, Signal::HUP] {
        let (world, running, before) = paused(MOVE);
        running.signal(signal);
        running.signal(Signal::CONT);
        running.finish();
        assert_eq!(
            agentos_storage::files::entries(&world.folder).unwrap(),
            [world.folder.join("e")]
        );
        world.run(&["undo"]).ok();
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn recovery_waits_for_a_folder_that_was_renamed_and_blocks_no_other() {
    let (world, running, before) = paused(MOVE);
    running.kill();
    let away = world.folder.with_file_name("away");
    fs::rename(&world.folder, &away).unwrap();
    fs::create_dir(&world.folder).unwrap();

    let elsewhere = world.run(&["call", "files_write", "path=a", "content=1"]).ok();
    assert_contains(&elsewhere.stderr, "work is missing, or is another folder now");
    assert!(!elsewhere.stderr.contains("were taken back"), "{}", elsewhere.stderr);
    assert_contains(&world.run(&["doctor"]).exits(1).stdout, "could not be wholly taken back");
    assert_eq!(world.snapshot().len(), 1);

    fs::remove_dir_all(&world.folder).unwrap();
    fs::rename(&away, &world.folder).unwrap();
    assert_contains(&world.run(&["tools"]).ok().stderr, "its changes were taken back");
    assert_eq!(world.snapshot(), before);
    assert_contains(&world.run(&["doctor"]).stdout, "no commit is unfinished");
}

#[test]
fn recovery_restores_from_the_record_what_git_clean_removed() {
    for call in [DELETE, REPLACE, MOVE] {
        let (world, running, before) = paused(call);
        running.kill();
        for path in [temporaries(&world.folder), temporaries(&world.folder.join("d"))].concat() {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
        assert_contains(&world.run(&["tools"]).ok().stderr, "its changes were taken back");
        assert_eq!(world.snapshot(), before, "{call:?}");
    }
}

#[test]
fn what_is_set_aside_from_a_private_folder_stays_private() {
    let (world, _running, _) = paused(DELETE);
    let set_aside = temporaries(&world.folder);
    assert!(!set_aside.is_empty());
    for path in set_aside {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
#[ignore = "needs root, to act as two users: make test-full"]
fn as_root_another_users_file_in_a_sticky_folder_blocks_nothing() {
    const NOBODY: u32 = 65534;
    let world = World::with_files(&["shared/@1777", "shared/theirs=old@666"]);
    let root = world.folder.parent().unwrap();
    let program = root.join("agentos");
    fs::copy(env!("CARGO_BIN_EXE_agentos"), &program).unwrap();
    for folder in [root, &world.folder] {
        std::os::unix::fs::chown(folder, Some(NOBODY), None).unwrap();
    }
    let call = |tool: &str, arguments: serde_json::Value| {
        let mut command = Command::new(&program);
        command.args(["call", tool, &arguments.to_string()]).current_dir(&world.folder);
        command.env_clear().env("AGENTOS_HOME", &world.home).uid(NOBODY).gid(NOBODY);
        Running::start(command).finish()
    };
    let before = snapshot(&world.folder.join("shared"));
    call("files_edit", json!({"path": "shared/theirs", "old": "old", "new": "new"})).exits(1);
    call("files_move", json!({"from": "shared/theirs", "to": "shared/mine"})).exits(1);
    assert_eq!(snapshot(&world.folder.join("shared")), before);
    call("files_write", json!({"path": "a", "content": "1"})).ok();
    call("files_write", json!({"path": "shared/mine", "content": "1"})).ok();
}
