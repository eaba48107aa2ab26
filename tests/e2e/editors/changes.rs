//! Diffs, modes, plans and `/undo`.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::{
    client::{Editor, diffs, texts},
    write,
};
use crate::{
    agents::{plan, verdict},
    support::{World, assert_contains},
};

fn delete(path: &str) -> Reply {
    Reply::call("files_delete", json!({"path": path}))
}

#[test]
fn diffs_have_whole_texts_without_secrets_and_other_files_are_named() {
    let edit = |path| Reply::call("files_edit", json!({"path": path, "old": "old", "new": "new"}));
    let world = World::with_script([
        edit("a.txt"),
        write("new.txt", "fresh\n"),
        delete("gone.txt"),
        delete("blob"),
        edit("huge.txt"),
        Reply::text("Done."),
    ]);
    world.pipe(&["secrets", "set", "ANTHROPIC_API_KEY"], "sk-very-private").ok();
    let far = "line\n".repeat(20);
    world.write("a.txt", format!("sk-very-private\n{far}old\n"));
    world.write("gone.txt", "bye\n");
    world.write("blob", b"\0\x01");
    world.write("huge.txt", "line\n".repeat(500_000) + "old\n");
    let link = world.folder.with_file_name("link");
    std::os::unix::fs::symlink(&world.folder, &link).unwrap();
    let mut editor = Editor::start(&world);
    let session = editor.open(&link);
    let turn = editor.prompt(&session, "Change them");

    let calls = turn.calls();
    let whole = |last| format!("[secret]\n{far}{last}\n");
    let expected = json!([
        [[link.join("a.txt"), whole("old"), whole("new")]],
        [[link.join("new.txt"), null, "fresh\n"]],
        [[link.join("gone.txt"), "bye\n", ""]],
        [],
        []
    ]);
    assert_eq!(calls.iter().map(diffs).collect::<Value>(), expected);
    assert_eq!([&calls[0]["title"], &calls[0]["kind"]], ["files_edit `a.txt`", "edit"]);
    assert_contains(&texts(&calls[2]), "deleted gone.txt");
    assert_contains(&texts(&calls[3]), "Binary files a/blob and /dev/null differ");
    assert_contains(&texts(&calls[4]), "-old\n+new\n");
    assert!(!editor.agent.finish().ok().stdout.contains("sk-very-private"));
    assert!(!world.read(world.thread_file()).contains(&"line\\n".repeat(20)));
}

#[test]
fn review_asks_with_the_diff_and_only_a_choice_on_offer_lets_it_land() {
    let world = World::new();
    let mut editor = Editor::start(&world);
    let session = editor.open(&world.folder);
    editor.set_mode(&session, "review").result();
    for (option, status) in [("deny", "failed"), ("made-up", "failed"), ("once", "completed")] {
        world.model.extend([write("a.txt", "a\n"), Reply::text("Done.")]);
        let prompt = editor.begin(&session, "Write it");
        let question = editor.question();
        let proposed = json!([[world.folder.join("a.txt"), null, "a\n"]]);
        assert_eq!(diffs(&question["params"]["toolCall"]), proposed);
        assert!(!world.exists("a.txt"));
        editor.choose(&question, option);
        let call = editor.reply(prompt).calls().remove(0);
        assert_eq!(call["status"], status);
        assert_eq!([world.exists("a.txt"), diffs(&call) == proposed], [option == "once"; 2]);
    }
    let loaded = Editor::start(&world).load(&session, &world.folder);
    assert_eq!(loaded.result()["modes"]["currentModeId"], "review");
}

#[test]
fn dry_run_changes_nothing_and_never_looks_as_if_it_had() {
    let read = || Reply::call("files_read", json!({"path": "a.txt"}));
    let done = || Reply::text("Done.");
    let world = World::with_script([write("a.txt", "staged\n"), done(), read(), done()]);
    let mut editor = Editor::start(&world);
    let session = editor.open(&world.folder);
    editor.set_mode(&session, "dry-run").result();
    let live = editor.prompt(&session, "Write it");
    let loaded = Editor::start(&world).load(&session, &world.folder);
    assert_eq!(loaded.result()["modes"]["currentModeId"], "dry-run");
    for call in [&live.calls()[0], &loaded.calls()[0]] {
        assert_eq!(
            (&call["title"], diffs(call)),
            (&json!("Dry run: files_write `a.txt`"), json!([]))
        );
        assert_contains(&texts(call), "No file was changed");
        assert_contains(&texts(call), "+staged");
    }
    assert_contains(&texts(&editor.prompt(&session, "Read it").calls()[0]), "staged");
    assert_contains(&editor.prompt(&session, "/diff").text(), "+staged");
    assert_contains(&editor.prompt(&session, "/undo").text(), "nothing to undo");

    editor.set_mode(&session, "default").result();
    world.model.extend([read(), done()]);
    assert_eq!(editor.prompt(&session, "Read it").calls()[0]["status"], "failed");
    assert!(!world.exists("a.txt"));
}

#[test]
fn undo_takes_back_this_sessions_changes_and_never_anothers() {
    let world = World::new();
    let mut editor = Editor::start(&world);
    let mine = editor.open(&world.folder);
    let other = editor.open(&world.folder);
    for (session, path) in [(&mine, "first"), (&mine, "second"), (&other, "theirs")] {
        world.model.extend([write(path, "text\n"), Reply::text("Done.")]);
        editor.prompt(session, "Write it").result();
    }
    let files = || ["first", "second", "theirs"].map(|path| world.exists(path));
    let open_file = json!({"type": "resource_link", "name": "a", "uri": "file:///a"});
    let undo = editor.begin_with(&mine, json!([{"type": "text", "text": "/undo"}, open_file]));
    let undone = editor.reply(undo);
    assert_eq!(diffs(&undone.calls()[0]), json!([[world.folder.join("second"), "text\n", ""]]));
    assert_eq!(files(), [true, false, true]);

    let mut editor = Editor::start(&world);
    editor.load(&mine, &world.folder).result();
    world.write("first", "my own edit\n");
    assert_contains(&editor.prompt(&mine, "/undo").text(), "--force");
    assert_eq!(world.read("first"), "my own edit\n");
    assert_contains(&editor.prompt(&mine, "/undo --force").text(), "Copies are in");
    assert_contains(&editor.prompt(&mine, "/undo").text(), "this session has no change to undo");
    assert_contains(&editor.prompt(&mine, "/undo all").text(), "/undo [ID] [--force]");
    assert_eq!(files(), [false, false, true]);

    world.model.extend([Reply::text("I see.")]);
    editor.prompt(&mine, "/unknown  word").result();
    let said = world.model.requests().pop().unwrap().texts("user").concat();
    assert_contains(&said, "The user undid earlier changes");
    assert_contains(&said, "/unknown  word");
}

#[test]
fn plan_is_a_checklist_that_runs_after_a_yes() {
    let step = |path| ("files_write", json!({"path": path, "content": "x\n"}));
    let steps = || plan(&[step("a"), step("b")]);
    let world = World::with_script([steps(), steps(), verdict(true, "Both are there.")]);
    let mut editor = Editor::start(&world);
    let session = editor.open(&world.folder);
    let mut run = |option| {
        let prompt = editor.begin(&session, "/plan Write both");
        let question = editor.question();
        assert_eq!(diffs(&question["params"]["toolCall"]).as_array().unwrap().len(), 2);
        assert!(!world.exists("a"));
        editor.choose(&question, option);
        editor.reply(prompt)
    };
    assert_contains(&run("deny").text(), "the plan was not approved");
    let turn = run("once");
    let statuses = |plan: &Value| [0, 1].map(|index| plan["entries"][index]["status"].clone());
    let plans = turn.of_kind("plan");
    assert_eq!(statuses(plans[0]), ["pending"; 2]);
    assert_eq!(statuses(plans.last().unwrap()), ["completed"; 2]);
    assert!(turn.calls()[0]["title"].as_str().unwrap().starts_with("Simulated: "));
    assert_eq!(turn.text(), "Both are there.");
    assert_eq!([world.read("a"), world.read("b")], ["x\n"; 2]);
}
