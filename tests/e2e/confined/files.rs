//! A command's changes are one transaction, like a plugin's.

use std::{
    fs,
    time::{Duration, SystemTime},
};

use agentos_mock_model::Reply;
use serde_json::json;

use super::called;
use crate::support::{Running, Web, World, assert_contains, batch_of};

/// A script that goes on only once the test has opened the gate.
fn wait_at(web: &Web) -> String {
    let address = web.host.replace(':', "/");
    format!(
        "exec 3<>/dev/tcp/{address}; printf 'GET /gate HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3 >/dev/null"
    )
}

#[test]
fn changes_land_unasked_whatever_the_status_and_undo_takes_them_back() {
    let world = World::with_files(&["edited=old\n", "deleted=gone\n"]);
    let before = world.snapshot();
    let output = world
        .start_shell("echo new > edited; rm deleted; mkdir -p out/{raw,clean}; exit 3", &[])
        .finish()
        .ok();
    assert_eq!(output.stdout, "Exit status 3\n");
    assert_contains(&output.stderr, "-old\n  +new");
    assert!(world.exists("out/raw") && world.exists("out/clean") && !world.exists("deleted"));
    assert_eq!(world.history()[0]["external"], json!([]));
    world.undo();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn interactive_shows_the_diff_and_a_no_changes_nothing() {
    let world = World::with_files(&["a=old\n"]);
    for (answer, status, text) in [("n\n", 1, "old\n"), ("y\n", 0, "new\n")] {
        let mut running = world.start_shell("echo new > a", &["--interactive"]);
        running.send(answer);
        assert_contains(&running.finish().exits(status).stderr, "-old\n+new");
        assert_eq!(world.read("a"), text);
    }
}

#[test]
fn dry_run_shares_its_staged_files_between_tools_and_commands() {
    let world = World::with_files(&["gone/", "gone/a=1", "kept=1"]);
    let before = world.snapshot();
    let batch = batch_of(&[
        ("files_write", json!({"path": "new/a", "content": "one\n"})),
        ("files_delete", json!({"path": "kept"})),
        (
            "shell_run",
            json!({"command": "ls; cat new/a > b; rm -r gone; mkdir -p node_modules/x; echo js > node_modules/x/.npmrc"}),
        ),
        ("files_read", json!({"path": "b"})),
        (
            "shell_run",
            json!({"command": "echo two >> b; mkdir gone; ls gone; cat b node_modules/x/.npmrc"}),
        ),
    ]);
    let mut running = Running::start(world.with_path(&["batch", "-", "--dry-run", "--json"]));
    running.send(&batch);
    let results = running.finish().ok().json();
    assert_eq!(results[2]["data"]["stdout"], "gone\nnew\n");
    assert_contains(results[3]["text"].as_str().unwrap(), "one");
    assert_eq!(results[4]["data"]["stdout"], "one\ntwo\njs\n");
    assert_eq!(world.snapshot(), before);
    assert_eq!(fs::read_dir(world.home.join("undo/layers")).unwrap().count(), 0);
}

#[test]
fn what_lands_keeps_its_time_and_none_of_overlayfs_marks() {
    let world = World::with_files(&["touched=a", "opened=a", "folder/", "folder/a=a"]);
    let time = |name: &str| world.folder.join(name).metadata().unwrap().modified().unwrap();
    let opened = time("opened");
    world.sh("echo b > new; echo b >> folder/a; touch -d @1000 new touched folder/a; : >> opened; mv folder moved; mkfifo pipe");
    let set = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
    assert_eq!(["new", "touched", "moved/a", "opened"].map(time), [set, set, set, opened]);
    for name in ["new", "touched", "moved", "moved/a"] {
        let attributes =
            agentos_os::xattrs::read(&fs::File::open(world.folder.join(name)).unwrap());
        assert_eq!(
            attributes
                .unwrap()
                .keys()
                .filter(|it| it.to_string_lossy().contains("overlay"))
                .count(),
            0
        );
    }
    assert!(!world.exists("pipe"));
}

#[test]
fn save_during_a_command_costs_it_nothing_unless_it_wrote_that_file() {
    for (saved, lands) in [("other", true), ("written", false)] {
        let web = Web::start();
        let world = World::with_files(&["written=old", "other=old"]);
        world.grant("shell", &["--allow-net", &web.host]);
        let running = world.start_shell(
            &format!("cat other; echo command > written; {}", wait_at(&web)),
            &["--json"],
        );
        web.wait_for_request();
        world.write(saved, "the user's");
        web.open_gate();
        let result = called(&running.finish());
        assert_eq!(world.read(saved), "the user's");
        match lands {
            true => assert_eq!(world.read("written"), "command\n"),
            false => result.fails("conflict", "written was changed by something else"),
        }
        // It has used the network, so it is never run again.
        assert_eq!(web.requests().len(), 1);
    }
}

#[test]
fn command_that_conflicts_runs_again_on_the_saved_file() {
    let world = World::with_files(&["a=old\n"]);
    let script = "echo command >> a; expr 1200 + 34; until ls | grep -q go; do sleep 0.02; done";
    let mut running = world.start_shell(script, &[]);
    running.wait_for("1234");
    world.write("a", "the user's\n");
    world.write("go", "");
    running.finish().ok();
    assert_eq!(world.read("a"), "the user's\ncommand\n");
}

#[test]
fn command_has_no_terminal_or_editor_to_hang_on_and_its_result_is_plain() {
    let world = World::with_files(&["a=1"]);
    world.init_repository();
    world.sh("git commit -q --amend && ! (: < /dev/tty) && ! read line");
    assert_eq!(world.sh(r"printf '\033[31mred\033[0m\n10%%\r100%%\n'"), "red\n100%\n");
    assert_contains(
        &world.sh_fails("no-such-program"),
        "Exit status 127\n[stderr]\nno-such-program: command not found",
    );
}

#[test]
fn long_output_is_folded_on_screen_and_can_be_paged_and_searched() {
    let world = World::new();
    assert_contains(
        &world.start_shell("seq 50000", &[]).finish().stderr,
        "10\n… 49980 more lines\n49991",
    );
    let id = &world.shell("seq 50000").0["data"]["output"];
    let page = world.call_tool("shell_output", json!({"id": id}));
    assert!(page.text().starts_with("1\n2\n"));
    let line = &page.0["data"]["next"]["line"];
    assert!(
        world
            .call_tool("shell_output", json!({"id": id, "line": line}))
            .text()
            .starts_with(&format!("{line}\n"))
    );
    assert_eq!(
        world
            .call_tool("shell_output", json!({"id": id, "pattern": "^2345.$", "line": 23459}))
            .text(),
        "23459: 23459\n"
    );
    world.call_tool("shell_output", json!({"id": "../x"})).fails("not-found", "no output is kept");
}

#[test]
fn failing_status_looks_like_a_failure_in_a_turn() {
    let world = World::with_script([
        Reply::call("shell_run", json!({"command": "exit 3"})),
        Reply::text("Done."),
    ]);
    let output = Running::start(world.with_path(&["run", "Go"])).finish().ok();
    assert_contains(&output.stderr, "✗ shell_run command=\"exit 3\"\n  Exit status 3");
}

#[test]
fn always_for_an_outside_command_holds_for_its_thread_or_its_folder() {
    let outside =
        |command: &str| Reply::call("shell_run", json!({"command": command, "outside": true}));
    let world = World::with_script([
        outside("git version"),
        outside("git version --build-options"),
        Reply::text("Done."),
    ]);
    let mut running = Running::start(world.with_path(&["run", "Go", "--interactive"]));
    running.send("t\n");
    let asked = running.finish().ok().stderr;
    assert_contains(
        &asked,
        "[t]hread (`git version …` in this thread), [a]lways (`git version …` in this folder)",
    );
    assert_eq!((asked.matches("Allow it?").count(), asked.matches('✓').count()), (1, 2));

    let call = ["call", "shell_run", "command=git version", "outside=true"];
    Running::start(world.with_path(&call)).finish().fails("nobody to ask");
    let mut running = Running::start(world.with_path(&[&call[..], &["--interactive"]].concat()));
    running.send("a\n");
    running.finish().ok();
    Running::start(world.with_path(&call)).finish().ok();
    world.write("inner/a", "");
    Running::start(world.with_path(&[&call[..], &["-C", "inner"]].concat()))
        .finish()
        .fails("nobody to ask");
    // What does not ask to run outside stays confined.
    let entries = world.history().len();
    world.sh("git version");
    assert_eq!(world.history().len(), entries);
    world.run(&["plugins", "revoke", "shell", "--allow-command", "git version"]).ok();
    Running::start(world.with_path(&call)).finish().fails("nobody to ask");
}

#[test]
fn home_on_another_disk_lands_and_undoes_the_same() {
    let other_disk = agentos_test_trees::quick_folder();
    let world = World::new();
    let folder = other_disk.path().to_str().unwrap();
    agentos_test_trees::populate(
        other_disk.path(),
        &["a=1", "node_modules/", "node_modules/old=1"],
    );
    let before = agentos_test_trees::snapshot(other_disk.path());
    let script = "echo 2 > a; mkdir many; touch many/{1..200}; rm node_modules/old; mkdir node_modules/new; echo 3 > node_modules/new/a";
    world.start_shell(script, &["-C", folder]).finish().ok();
    assert_eq!(
        [
            world.read(other_disk.path().join("a")),
            world.read(other_disk.path().join("node_modules/new/a"))
        ],
        ["2\n", "3\n"]
    );
    assert_eq!(agentos_test_trees::snapshot(other_disk.path()).len(), 205);
    world.run(&["undo", "-C", folder]).ok();
    assert_eq!(agentos_test_trees::snapshot(other_disk.path()), before);
}

#[test]
fn plan_whose_command_fails_in_simulation_changes_nothing() {
    let steps = ["echo built > out", "cat out missing"]
        .map(|it| json!({"tool": "shell_run", "arguments": {"command": it}}));
    let verdict = Reply::call("submit_verdict", json!({"met": true, "text": "I gave up."}));
    let plans =
        [json!({"steps": steps}), json!({"steps": []})].map(|it| Reply::call("submit_plan", it));
    let world = World::with_script(plans.into_iter().chain([verdict]));
    Running::start(world.with_path(&["run", "Build", "--plan"])).finish().ok();
    let told = world.model.requests()[1].texts("user").concat();
    assert_contains(&told, "step 2 failed in simulation: Exit status 1");
    assert!(told.contains("built") && !world.exists("out"));
}

#[test]
fn shell_of_an_earlier_release_is_granted_the_working_folder_once() {
    let world = World::new();
    world.run(&["tools"]).ok();
    let seeded = world.home.join("plugins/.bundled.json");
    let as_released = |is_marked: bool| {
        let mut digests: serde_json::Value = serde_json::from_str(&world.read(&seeded)).unwrap();
        digests["shell"] = digests["calculator"].clone();
        digests.as_object_mut().unwrap().retain(|name, _| is_marked || !name.contains(':'));
        world.write(&seeded, digests.to_string());
        let [old, installed] =
            ["calculator", "shell"].map(|it| world.home.join(format!("plugins/{it}/plugin.wasm")));
        fs::copy(old, installed).unwrap();
        let config = "source: bundled\n# Mine.\ngrants:\n  approved: [run]\n  asking: true\n";
        world.write(world.home.join("plugins/shell/config.yaml"), config);
    };
    as_released(false);
    world.sh("touch a");
    assert_contains(&world.read(world.home.join("plugins/shell/config.yaml")), "# Mine.");
    as_released(true);
    world.sh_fails("touch b");
}

#[test]
fn move_during_a_command_conflicts_if_it_changed_that_file_or_deleted_that_folder() {
    for (script, users) in [("echo more >> a", "mv a b"), ("rm -r out", "mv photos out/")] {
        let web = Web::start();
        let world = World::with_files(&["a=1", "out/", "photos/", "photos/p=1"]);
        world.grant("shell", &["--allow-net", &web.host]);
        let running = world.start_shell(&format!("{script}; {}", wait_at(&web)), &["--json"]);
        web.wait_for_request();
        world.unconfined(users);
        let moved = world.snapshot();
        web.open_gate();
        called(&running.finish()).fails("conflict", "was changed by something else");
        assert_eq!(world.snapshot(), moved);
    }
}
