//! Dry runs, approvals, undo and the audit trail, as a person meets them.

mod concurrency;
mod fidelity;
mod interruptions;
mod mid_commit;
mod moves;
mod random_batches;
mod undo;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{World, assert_contains, batch_of};

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("files_write", json!({"path": path, "content": content}))
}

#[test]
fn dry_run_sees_its_own_steps_prints_one_diff_and_changes_nothing() {
    let world = World::with_files(&["old.txt=bye\n"]);
    let before = world.snapshot();
    let calls = [
        write("d/a.txt", "one\n"),
        ("files_edit", json!({"path": "d/a.txt", "old": "one", "new": "two"})),
        ("files_move", json!({"from": "d", "to": "e"})),
        ("files_delete", json!({"path": "old.txt"})),
        ("files_grep", json!({"pattern": "two|bye"})),
    ];
    let output = world.pipe(&["batch", "-", "--dry-run"], batch_of(&calls)).ok();
    let expected = "e/a.txt:1:two\n\
        diff --git a/e/a.txt b/e/a.txt\nnew file mode 100644\n--- /dev/null\n+++ b/e/a.txt\n@@ -0,0 +1 @@\n+two\n\
        diff --git a/old.txt b/old.txt\ndeleted file mode 100644\n--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n";
    assert!(output.stdout.ends_with(expected), "{}", output.stdout);
    assert_eq!(world.snapshot(), before);
    world.run(&["undo"]).fails("nothing to undo");
}

#[test]
fn interactive_commits_only_what_is_approved() {
    let world = World::new();
    world.write(
        "../calls.json",
        batch_of(&[write("a", "1\n"), write("a", "2\n"), write("a", "3\n"), write("a", "4\n")]),
    );
    let output = world
        .pipe(&["batch", "../calls.json", "--interactive"], "y\nn\na\n")
        .fails("did not approve files_write");
    assert_eq!(output.stderr.matches("Allow it?").count(), 3);
    assert_contains(&output.stderr, "-1\n+3\n");
    assert_eq!(world.read("a"), "4\n");
}

#[test]
fn diff_that_changed_on_a_rerun_is_approved_again() {
    let world = World::with_files(&["a=one\n"]);
    let mut call = world.spawn(&["call", "files_write", "path=a", "content=new", "--interactive"]);
    call.wait_for("Allow it?");
    world.write("a", "the user's\n");
    call.send("y\n");
    call.wait_for("-the user's");
    call.send("n\n");
    call.finish().exits(1);
    assert_eq!(world.read("a"), "the user's\n");
}

#[test]
fn risky_calls_need_approval_and_the_refusal_names_the_flag() {
    let world = World::new();
    world.install("steady", &["--allow-write", "."]);
    world.configure("limits: {undo_mib: 1}");
    world.write("large", vec![b'x'; 2 << 20]);
    for (call, reason) in [
        (&["call", "steady_outside"][..], "acts outside the sandbox"),
        (&["call", "steady_careful", "path=a"], "asks to be confirmed"),
        (&["call", "files_write", "path=sub/AGENTS.md", "content=obey"], "steers later runs"),
        (&["call", "files_delete", "path=large"], "too much to be undone"),
        (
            &["-C", "..", "call", "files_write", "path=work/b", "content=b"],
            "working folder is ~ or /",
        ),
    ] {
        let before = world.snapshot();
        assert_contains(&world.run(call).fails(reason).stderr, "--yes");
        assert_eq!(world.snapshot(), before);
        world.run(&[call, &["--yes"]].concat()).ok();
    }
    world
        .run(&["call", "steady_outside"])
        .fails("agentos plugins grant steady --allow-tool outside");
    world.run(&["call", "files_read", "path=.env", "--yes"]).fails("hidden");
}

#[test]
fn always_is_remembered_and_can_be_revoked() {
    let world = World::new();
    world.install("steady", &[]);
    world.pipe(&["call", "steady_outside", "--interactive"], "a\n").ok();
    assert_eq!(world.call_tool("steady_outside", json!({})).text(), "sent");
    world.run(&["plugins", "revoke", "steady", "--allow-tool", "steady_outside"]).ok();
    world.call_tool("steady_outside", json!({})).fails("denied", "nobody to ask");
}

#[test]
fn undo_takes_back_a_whole_turn_and_lists_what_it_cannot() {
    let world = World::with_script([
        Reply::call("files_write", json!({"path": "a", "content": "1"})),
        Reply::call("files_delete", json!({"path": "b"})).and_call("steady_outside", json!({})),
        Reply::text("Done."),
    ]);
    world.write("b", "kept");
    world.install("steady", &["--allow-tool", "outside"]);
    let before = world.snapshot();
    world.run(&["run", "tidy up"]).ok();
    let after = world.snapshot();

    let history = world.run(&["history", "--json"]).ok().json();
    assert_eq!(history.len(), 1);
    assert_eq!(history[0]["calls"], json!(["files_write path=a content=1", "files_delete path=b"]));
    assert_contains(&world.run(&["undo", "--dry-run"]).ok().stdout, "+kept");
    assert_eq!(world.snapshot(), after);

    assert_contains(&world.run(&["undo"]).ok().stdout, "cannot be taken back: steady_outside");
    assert_eq!(world.snapshot(), before);
    let undo = world.run(&["history", "--json"]).ok().json()[0]["id"].to_string();
    world.run(&["undo", &undo]).ok();
    assert_eq!(world.snapshot(), after);
}

#[test]
fn undo_keeps_to_its_folder_and_refuses_a_later_edit_unless_forced() {
    let world = World::with_files(&["a=original", "../elsewhere/"]);
    world.run_batch(&[write("a", "the call's")]);
    world.run(&["-C", "../elsewhere", "call", "files_write", "path=b", "content=b"]).ok();
    world.write("a", "the user's");
    world.run(&["undo"]).fails("would overwrite a later edit to a");
    assert_eq!(world.read("a"), "the user's");
    world.run(&["undo", "--force"]).ok();
    assert_eq!([world.read("a"), world.read("../elsewhere/b")], ["original", "b"]);
}

#[test]
fn checks_run_in_order_and_each_decision_is_audited() {
    let world = World::with_script([
        // Each call would also fail every check after the one that stops it.
        Reply::call("files_write", json!({"path": "../AGENTS.md"}))
            .and_call("files_write", json!({"path": "../AGENTS.md", "content": ""}))
            .and_call("steady_careful", json!({"path": "../AGENTS.md"}))
            .and_call("steady_careful", json!({"path": "a"}))
            .and_call("steady_append", json!({"path": "a", "line": "x", "millis": 0})),
        Reply::text("Done."),
    ]);
    world.install("steady", &["--allow-write", "."]);
    world.write(world.home.join("agents/narrow.yaml"), "instructions: Work.\ntools: [steady]\n");
    world.run(&["run", "go", "--agent", "narrow"]).exits(1);
    // The bundled plugins' handlers follow, once the turn has ended.
    let lines = &world.log_lines("audit")[..6];
    let decisions: Vec<_> =
        lines.iter().map(|line| json!([line["decision"], line["check"]])).collect();
    let refusals = ["schema", "tools", "grants", "approval"].map(|check| json!(["refused", check]));
    assert_eq!(
        decisions,
        [&refusals[..], &[json!(["allowed", null]), json!(["finished", null])]].concat()
    );
    assert_eq!([&lines[5]["agent"], &lines[5]["changed"]], [&json!("narrow"), &json!(["a"])]);
}

#[test]
fn explain_says_what_waits_for_what_and_why() {
    let world = World::with_files(&["d/"]);
    let calls = [
        write("a", "1"),
        write("b", "1"),
        ("files_read", json!({"path": "./a"})),
        ("files_delete", json!({"path": "d"})),
    ];
    let explanation = world.pipe(&["batch", "-", "--explain"], batch_of(&calls)).ok().stderr;
    assert_eq!(explanation.matches("waits for").count(), 1, "{explanation}");
    assert_contains(&explanation, "waits for 1: both use a, and one of them writes");
    assert_contains(&explanation, "phase 2: 1 call (it may move or delete a folder or link)");
    assert_contains(&explanation, "a speed-up of");
}

#[test]
fn interactive_asks_in_the_order_of_the_calls() {
    let world = World::new();
    world.install("steady", &["--allow-write", "."]);
    let slow = ("steady_append", json!({"path": "a", "line": "first", "millis": 300}));
    world.write("../calls.json", batch_of(&[slow, write("b", "second")]));
    world.pipe(&["batch", "../calls.json", "--interactive"], "y\nn\n").exits(1);
    assert_eq!([world.exists("a"), world.exists("b")], [true, false]);
}

#[test]
fn save_of_a_binary_file_during_the_question_is_asked_about_again() {
    let world = World::with_files(&["a=\0one"]);
    let mut call = world.spawn(&["call", "files_write", "path=a", "content=new", "--interactive"]);
    call.wait_for("Allow it?");
    world.write("a", "\0two");
    call.send("y\nn\n");
    assert_eq!(call.finish().exits(1).stderr.matches("Allow it?").count(), 2);
    assert_eq!(world.read("a"), "\0two");
}

#[test]
fn steering_file_asks_first_through_a_link_too() {
    let world = World::with_files(&["RULES.md=rules", "AGENTS.md->RULES.md", "other.md="]);
    for path in ["AGENTS.md", "RULES.md"] {
        world
            .call_tool("files_write", json!({"path": path, "content": ""}))
            .fails("denied", "steers later runs");
    }
    world.call_tool("files_write", json!({"path": "other.md", "content": "free"})).text();
}

#[test]
fn batch_asks_once_its_changes_together_are_too_large_to_undo() {
    let world = World::new();
    world.configure("limits: {undo_mib: 1}");
    let large = "x".repeat(700 << 10);
    world.write("a", &large);
    let before = world.snapshot();
    let results = world.run_batch(&[write("a", &format!("{large}y")), write("a", "")]);
    results[1].fails("denied", "too much to be undone");
    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}

#[test]
fn ctrl_c_ends_the_wait_for_another_commit() {
    let world = World::new();
    let _held = agentos_storage::Lock::acquire(&world.home.join("undo/lock")).unwrap();
    let mut call = world.spawn(&["call", "files_write", "path=a", "content="]);
    call.wait_for("waiting for another commit");
    call.interrupt();
    call.finish().fails("cancelled");
    assert!(!world.exists("a"));
}
