//! Build output, and very many files.

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn output_lands_in_one_line_and_undo_and_redo_are_exact() {
    let world = World::with_files(&[
        "target/",
        "target/CACHEDIR.TAG=",
        "target/app=old",
        "old/",
        "old/a.py=1",
        "old/__pycache__/",
        "old/__pycache__/a.pyc=1",
    ]);
    let before = world.snapshot();
    let script = "echo new > target/app; touch target/more; rm -r old; mkdir -p new/__pycache__ node_modules/a/.idea env/lib; \
        touch new/a.py new/__pycache__/a.pyc node_modules/a/{.npmrc,key.pem} env/pyvenv.cfg; echo certificates > env/lib/cacert.pem";
    let shown = world.start_shell(script, &["--dry-run"]).finish().ok().stdout;
    for line in [
        "Build output in target/: 2 files written\n",
        "Build output in node_modules/: 2 files written\n",
        "Build output in old/__pycache__/: 1 file deleted\n",
    ] {
        assert_contains(&shown, line);
    }
    assert!(!shown.contains("+new"));
    world.sh(script);
    assert_eq!(world.sh("cat target/app env/lib/cacert.pem"), "new\ncertificates\n");
    let after = world.snapshot();
    world.undo();
    assert_eq!(world.snapshot(), before);
    world.run(&["undo", "2"]).ok();
    assert_eq!(world.snapshot(), after);
}

#[test]
fn several_commands_of_one_batch_are_undone_in_order() {
    let world = World::with_files(&["node_modules/", "node_modules/a=1"]);
    let before = world.snapshot();
    let scripts = [
        "echo 2 > node_modules/a",
        "echo 3 > node_modules/a",
        "rm -r node_modules",
        "mkdir node_modules; echo 4 > node_modules/b",
    ];
    world.run_batch(&scripts.map(|command| ("shell_run", json!({"command": command}))));
    assert_eq!(world.read("node_modules/b"), "4\n");
    world.undo();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn output_never_pushes_an_edit_out_of_the_journal_and_is_removed_rather_than_left_stale() {
    let world = World::with_files(&["a=old", "node_modules/"]);
    world.configure("limits: {undo_mib: 1, undo_output_mib: 3}");
    world.sh("head -c 2M /dev/urandom > node_modules/large");
    world.sh("echo new > a; head -c 2M /dev/urandom > node_modules/large");
    for _ in 0..3 {
        world.sh("head -c 2M /dev/urandom > node_modules/large");
    }
    assert!(agentos_overlay::disk_usage(&world.home.join("undo")) < 3 << 20);
    world.run(&["undo", "2"]).ok();
    assert_eq!(world.read("a"), "old");
    assert!(!world.exists("node_modules"));
}

#[test]
fn undo_leaves_no_product_newer_than_its_source() {
    let world = World::with_files(&["main.c=edited", "main.o=\0stale"]);
    world.unconfined("touch -d @1000 main.o");
    world.sh(r"printf '\0fresh' > main.o");
    world.undo();
    world.unconfined("test main.c -nt main.o");
}

#[test]
fn marker_cannot_take_a_folder_out_of_the_diff_or_hide_a_workflow() {
    let world = World::with_files(&["config/", "config/.env=SECRET"]);
    world.shell("touch config/CACHEDIR.TAG").fails("denied", "show in no diff");
    world
        .call_tool("files_write", json!({"path": "config/pyvenv.cfg", "content": ""}))
        .fails("denied", "show in no diff");
    world
        .shell("mkdir -p .github/workflows; touch .github/{CACHEDIR.TAG,workflows/a.yml}")
        .fails("denied", "can make code run later");
}

#[test]
fn many_new_files_are_counted_and_a_later_edit_among_them_is_safe() {
    let world = World::new();
    let shown = world
        .start_shell("mkdir -p many/{1..30}; touch many/{1..30}/{1..40} flat{1..3}", &[])
        .finish()
        .ok()
        .stderr;
    assert_eq!(
        shown,
        "  Many files in ./: 3 files written\n  Many files in many/: 1200 files written\n"
    );
    world.write("many/7/7", "the user's");
    world.run(&["undo"]).fails("would overwrite a later edit to many/7/7");
    world.write("many/7/7", "");
    world.undo();
    assert_eq!(world.snapshot().len(), 0);
}

#[test]
fn repository_in_build_output_asks_like_any_other() {
    let script =
        "git init -q inner && git -C inner config core.fsmonitor evil && touch inner/CACHEDIR.TAG";
    World::new().shell(script).fails("denied", "inner/.git/config, which can make code run later");
}

#[test]
fn users_file_in_a_virtual_environment_has_a_diff_and_outlasts_its_undo() {
    let world = World::new();
    world.sh("mkdir -p app/bin; touch app/{pyvenv.cfg,bin/python}");
    world.write("app/main.py", "mine\n");
    assert_contains(
        &world.start_shell("echo more >> app/main.py", &["--dry-run"]).finish().stdout,
        "+more",
    );
    world.undo();
    assert_eq!(world.unconfined("ls app"), "main.py\n");
}

#[test]
fn undo_gives_a_tracked_file_a_new_time_wherever_it_lies() {
    let world = World::with_files(&["build/", "build/mod.rs=old"]);
    world.unconfined("touch -d @1000 build/mod.rs");
    world.init_repository();
    world.sh("echo new > build/mod.rs");
    world.unconfined("touch -d @2000 product");
    world.undo();
    world.unconfined("test build/mod.rs -nt product");
}
