//! Descriptors, the environment, `/tmp`, exit statuses and exceptions.

use serde_json::json;

use super::{Reference, assert_answers, install, run, worlds};
use crate::support::{World, assert_contains, module_fixture};

const FILES: [&str; 3] = ["a=hello", "dir/", "dir/b=inner"];

#[test]
fn module_gets_the_answers_and_leaves_the_files_that_it_would_under_wasmtime() {
    let wasm = module_fixture("syscalls");
    let reference = Reference::new(&wasm);
    let script = "open root a w; access f; read f; write f HE; seek f cur 0; close f; close f; write f
        open root a r; access f; write f x; read f; read f; pread f 3; seek f end -2; seek f cur -9; seek f set 99
        open root a rwa; access f; write f !; seek f cur 0; flags f -; seek f set 0; write f J; pwrite f far 9; pread f 0
        resize f 3; fstat f; open root new cw; open root new cxw; open root new tr; renumber f g; close f; fstat g
        write 77; write 77 x; read 1; write 0 x; seek 1 set 0; renumber g 77; sleep 20
        open root dir d; may_truncate f; list f; read f; write f x; seek f set 0; open f b r; open g ../a r; open f x r
        open root dir w; open root a d; open root a/ r; open root ../a r; open root /a r; open root dir/../a r
        mkdir dir; mkdir a/b; rmdir dir; rmdir a; unlink dir; unlink a/; rename dir a; rename a dir; rename dir moved
        symlink a soft; symlink a soft; symlink a gone/; symlink nowhere dangling; symlink loop loop; lstat soft; stat soft
        stat dangling; open root soft r; open root soft rl; read f; open root loop rl; readlink dangling 3; readlink a 9
        symlink ../a moved/up; stat moved/up; unlink loop; unlink dangling
        link a hard; link a hard; link moved other; link absent other; same a hard; stat a; open root hard wa; write f +; stat a
        unlink a; stat hard; rename hard a; touch a 1000000001 2000000002; times a; open root a r; ftouch f 7 4; times a
        ftouch f 7 12; touch soft 3 4; times soft; times a; open root . d; list f; shutdown 1; shutdown 77"
        .replace('\n', ";");
    let [ours, theirs] = [(); 2].map(|()| World::with_files(&FILES));
    install(&ours, &wasm);
    let lines: Vec<_> = script.split(';').map(str::trim).collect();
    let expected = reference.run(&theirs.folder, &["syscalls"], &lines.join("\n"));
    let answers = run(&ours, &script);
    assert_eq!(expected.lines().count(), lines.len());
    let differences: Vec<_> =
        answers.text().lines().zip(expected.lines()).filter(|it| it.0 != it.1).collect();
    assert_eq!(differences, []);
    assert_eq!(answers.text().lines().count(), lines.len());
    assert_eq!(ours.snapshot(), theirs.snapshot());
}

#[test]
fn descriptor_has_the_rights_and_flags_that_it_was_opened_with() {
    for world in worlds(&FILES) {
        assert_answers(
            &world,
            "open root a ws -> ok; access f -> ws; open root a r -> ok; access f -> r",
        );
    }
}

#[test]
fn program_has_only_the_variables_in_its_settings() {
    for world in worlds(&[]) {
        assert_answers(&world, "environment -> []");
        let config = world.home.join("plugins/syscalls/config.yaml");
        let installed = world.read(&config).replace("settings: {}\n", "");
        world.write(&config, format!("{installed}settings:\n  env: {{A: x=y, N: 5, EMPTY: }}\n"));
        assert_answers(&world, r#"environment -> [("A", "x=y"), ("N", "5"), ("EMPTY", "")]"#);
        world.write(&config, format!("{installed}settings:\n  env: [A=1]\n"));
        run(&world, "environment")
            .fails("failed", "settings.env is not a map in syscalls's config.yaml");
    }
}

#[test]
fn tmp_is_not_the_users_folder_and_what_is_left_there_is_named() {
    for world in worlds(&["tmpl/"]) {
        let script = "open root tmp/x cw -> ok; write f kept -> 4; rename tmp/x tmpl/x -> ok";
        assert_answers(&world, script);
        let left = run(&world, "open root tmp/y cw");
        assert_contains(&left.0.to_string(), r#"Left in /tmp, which is not kept: \"y\""#);
        assert_eq!(world.snapshot(), World::with_files(&["tmpl/", "tmpl/x=kept"]).snapshot());
    }
}

#[test]
fn users_own_tmp_stays_in_reach_and_tmpdir_then_names_the_scratch_folder() {
    let [world, _] = worlds(&[]);
    let named = json!({"args": ["--out=tmp/a"], "stdin": "mkdir tmp\nopen root tmp/a cw"});
    world.call_tool("syscalls_run", named).text();
    assert!(world.exists("tmp/a"));
    let expected = r#"stat tmp/a -> REGULAR_FILE size=0 links=1; environment -> [("TMPDIR", "/.agentos/tmp")]"#;
    assert_answers(&world, expected);
}

#[test]
fn exit_status_is_kept_and_a_failure_commits_nothing() {
    let [world, _] = worlds(&[]);
    for status in [1, 33, 200] {
        let result = run(&world, &format!("mkdir made; exit {status}"));
        result.fails("failed", &format!("it exited with status {status}"));
        assert_eq!(result.0["error"]["exit_status"], status);
    }
    assert!(!world.exists("made"));
    run(&world, "mkdir made; exit 0").text();
    assert!(world.exists("made"));
}

/// Installs a module that can call `$exit`, and whose `_start` has this body.
fn install_text(world: &World, body: &str) -> crate::support::Output {
    let text = format!(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
           (memory (export "memory") 1) (tag $thrown (param i32)) (func (export "_start") {body}))"#
    );
    world.write("../text.wasm", wat::parse_str(text).unwrap());
    world.run(&["plugins", "install", "../text.wasm", "--replace"])
}

#[test]
fn module_with_exceptions_runs() {
    let world = World::new();
    let caught = "(block (result i32) (try_table (catch $thrown 0) (throw $thrown (i32.const 7))) (i32.const 1)) call $exit";
    install_text(&world, caught).ok();
    world.call_tool("text_run", json!({})).fails("failed", "status 7");
    install_text(&world, "(throw $thrown (i32.const 7))").ok();
    world.call_tool("text_run", json!({})).fails("trap", "an exception that nothing caught");
    // C++ libraries have atomic instructions even in a program with one thread.
    install_text(&world, "(call $exit (i32.atomic.load (i32.const 0)))").ok();
    world.call_tool("text_run", json!({})).text();
    install_text(&world, "try catch_all end").fails("-wasm-use-legacy-eh=false");
}

#[test]
fn module_is_held_to_the_limits() {
    let world = World::new();
    world.configure("limits: {call_seconds: 0.5, memory_mib: 16, handles: 20}");
    install_text(&world, "(loop (br 0))").ok();
    world.call_tool("text_run", json!({})).fails("timeout", "ran for more than");
    install_text(&world, "(drop (memory.grow (i32.const 1000))) unreachable").ok();
    world.call_tool("text_run", json!({})).fails("limit", "memory_mib");
    install(&world, &module_fixture("syscalls"));
    run(&world, "sleep 100000").fails("timeout", "ran for more than");
    run(&world, &["open root . d"; 20].join(";")).fails("limit", "20 handles");
}

/// Go's and AssemblyScript's allocators take every page above their data for their own.
#[test]
fn host_keeps_nothing_in_a_modules_memory() {
    let world = World::new();
    let text = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\08\00\00\00\02\00\00\00ok")
        (func $print (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))
        (func (export "_start")
            call $print
            (memory.fill (i32.const 32) (i32.const 255) (i32.sub (i32.shl (memory.size) (i32.const 16)) (i32.const 32)))
            call $print))"#;
    world.write("../greedy.wasm", wat::parse_str(text).unwrap());
    install(&world, "../greedy.wasm".as_ref());
    assert_eq!(world.call_tool("greedy_run", json!({})).text(), "okok");
}
