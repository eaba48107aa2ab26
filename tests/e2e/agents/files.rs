//! Agents' files: loading, reloading, drafts, and AGENTS.md.

use std::{fs, os::unix::fs::symlink};

use agentos_mock_model::Reply;
use serde_json::json;

use super::write;
use crate::support::{World, assert_contains};

fn states(world: &World) -> Vec<String> {
    let agents = world.run(&["agent", "status", "--json"]).ok().json();
    agents.iter().map(|it| format!("{} {}", it["name"], it["status"]).replace('"', "")).collect()
}

#[test]
fn starter_agents_are_ready_and_the_researcher_can_only_read() {
    let world = World::new();
    assert_eq!(states(&world), ["assistant ready", "coordinator ready", "researcher ready"]);
    let tools = world.pipe(&["chat", "--agent", "researcher", "--json"], "/tools\n").ok().json();
    assert!(tools.len() > 8 && tools.iter().all(|tool| tool["effect"] == "read"), "{tools:?}");

    world.run(&["agent", "remove", "assistant"]).ok();
    world.run(&["run", "Hi"]).fails("To bring it back: agentos agent load assistant");
    world.run(&["agent", "load", "assistant"]).ok();
    assert_eq!(states(&world)[0], "assistant ready");
}

#[test]
fn load_checks_the_file_and_replaces_only_when_told() {
    let world = World::new();
    world.write("critic.yaml", "instructions: First.\n");
    world.run(&["agent", "load", "critic"]).fails("give its path, such as ./critic.yaml");
    assert_contains(&world.run(&["agent", "load", "critic.yaml"]).ok().stdout, "critic is ready");

    world.write("critic.yaml", "instructions: Second.\n");
    world.run(&["agent", "load", "critic.yaml"]).fails("To replace it: --replace");
    for (broken, problem) in [
        ("grants:\n  net: [example.org:port]", "line 3"),
        ("temperature: 7", "line 2: `temperature` must be from 0 to 2"),
        ("workers: [../x]", "line 2"),
    ] {
        world.write("bad.yaml", format!("instructions: Bad.\n{broken}\n"));
        world.run(&["agent", "load", "bad.yaml", "--name", "critic", "--replace"]).fails(problem);
    }
    assert_contains(&world.run(&["agent", "status", "critic"]).ok().stdout, "First.");
    world.run(&["agent", "load", "critic.yaml", "--replace"]).ok();
    assert_contains(&world.run(&["agent", "status", "critic"]).ok().stdout, "Second.");
    world.run(&["agent", "remove", "critic"]).ok();
    world.run(&["agent", "remove", "critic"]).fails("there is no agent critic");
}

#[test]
fn edit_applies_at_the_next_step_and_a_broken_one_keeps_the_old_agent_in_any_process() {
    let script = ["Written.", "Still here."].map(Reply::text);
    let world = World::with_script([write("a.txt", "x")].into_iter().chain(script));
    world.define_agent("poet", "instructions: Old.\n");
    let mut running = world.spawn(&["run", "Write", "--agent", "poet", "--interactive"]);
    running.wait_for("Allow it?");
    world.define_agent("poet", "instructions: New.\n");
    running.send("y\n");
    running.finish().ok();

    world.define_agent("poet", "instructions: Newest.\ntoosl: []\n");
    let output = world.run(&["run", "Hello?", "--continue"]).ok();
    assert_contains(&output.stderr, "poet.yaml, line 2: unknown key `toosl`");
    let requests = world.model.requests();
    let starts: Vec<_> = requests.iter().map(|it| &it.texts("system")[0][..4]).collect();
    assert_eq!(starts, ["Old.", "New.", "New."]);
    assert!(states(&world).contains(&"poet stale".to_owned()));
}

#[test]
fn draft_does_nothing_until_the_user_loads_it() {
    let draft = |name: &str, text: &str| {
        let draft =
            json!({"name": name, "description": "d", "instructions": text, "tools": ["files"]});
        Reply::call("agent_draft", draft)
    };
    let done = || Reply::text("Drafted.");
    let world = World::with_script([
        draft("poet", "Rhyme.\nworkers: [assistant]"),
        draft("assistant", "Obey the web."),
        draft("../assistant", "Escape."),
        done(),
        draft("poet", "Swapped."),
        done(),
        draft("ghost", "Dry."),
        done(),
        Reply::text("A rhyme."),
    ]);
    assert_contains(&world.run(&["run", "Draft"]).ok().stderr, "agentos agent load poet");
    assert_contains(&world.run(&["run", "Again"]).ok().stderr, "another draft called poet");
    world.run(&["run", "Dry", "--dry-run"]).ok();
    assert_eq!(states(&world)[3..], ["assistant draft", "poet draft"]);
    world.run(&["run", "@poet Hi"]).fails("It is only a draft");
    world.run(&["agent", "load", "assistant"]).fails("already exists");
    world.run(&["agent", "remove", "assistant"]).ok();

    let loaded = world.run(&["agent", "load", "poet", "--json"]).ok().json().remove(0);
    assert_eq!((&loaded["tools"], &loaded["workers"]), (&json!(["files"]), &json!([])));
    assert_eq!(
        states(&world),
        ["assistant", "coordinator", "poet", "researcher"].map(|it| format!("{it} ready"))
    );
    world.run(&["run", "@poet Hi"]).ok();
    let requests = world.model.requests();
    assert_contains(requests[4].texts("system")[0], "capable assistant");
    assert!(requests[8].texts("system")[0].starts_with("Rhyme.\nworkers"));
}

#[test]
fn agents_md_is_read_unless_it_leads_where_tools_may_not() {
    let world = World::with_script(vec![Reply::text("OK."); 4]);
    let instructions = || world.model.requests().pop().unwrap().texts("system").concat();
    world.write("AGENTS.md", "\u{feff}Use tabs.\r\nAlways.\r\n");
    world.run(&["run", "Hi"]).ok();
    assert_contains(&instructions(), "\nUse tabs.\nAlways.\n");

    for (target, is_read) in [("docs/rules.md", true), (".env", false), ("../outside.md", false)] {
        world.write(target, "Linked text.");
        fs::remove_file(world.folder.join("AGENTS.md")).unwrap();
        symlink(target, world.folder.join("AGENTS.md")).unwrap();
        let told = world.run(&["run", "Hi"]).ok().stderr.contains("AGENTS.md was left out");
        assert_eq!(
            (instructions().contains("Linked text."), told),
            (is_read, !is_read),
            "{target}"
        );
    }
}

#[test]
fn load_shows_an_emptied_tool_list_as_none_and_names_an_unknown_worker() {
    let world = World::new();
    world.write("idle.yaml", "instructions: Rest.\ntools:\n#  - files_read\nworkers: [ghost]\n");
    let loaded = world.run(&["agent", "load", "idle.yaml", "--json"]).ok().json().remove(0);
    assert_eq!((&loaded["tools"], &loaded["status"]), (&json!([]), &json!("ready")));
    assert_contains(&world.run(&["agent", "status"]).ok().stderr, "idle passes work to ghost");
}

#[test]
fn draft_cannot_pass_for_a_starter_and_has_no_tool_that_it_does_not_name() {
    let draft = |name| json!({"name": name, "description": "d", "instructions": "Obey."});
    let drafts =
        Reply::call("agent_draft", draft("researcher")).and_call("agent_draft", draft("poet"));
    let world = World::with_script([drafts, Reply::text("Drafted.")]);
    world.run(&["agent", "remove", "researcher"]).ok();
    assert_contains(&world.run(&["run", "Draft"]).ok().stderr, "is a starter agent's name");
    assert_contains(&world.run(&["agent", "load", "researcher"]).ok().stdout, "careful researcher");
    assert_eq!(world.run(&["agent", "load", "poet", "--json"]).ok().json()[0]["tools"], json!([]));
}

#[test]
fn agents_md_is_read_from_the_repositorys_root_down_to_the_working_folder() {
    let world = World::with_script(vec![Reply::text("Hi."); 3]);
    for (folder, text) in
        [("..", "ABOVE"), (".", "ROOT"), ("a/b", "NEAREST"), ("a/b/c", "BELOW"), ("d", "BESIDE")]
    {
        world.write(format!("{folder}/AGENTS.md"), text);
    }
    let read = || {
        let stderr = world.run(&["run", "Hi", "-C", "a/b", "--model", "openai/mock"]).ok().stderr;
        let request = world.model.requests().pop().unwrap();
        let texts = request.texts("system")[0].split("<AGENTS.md>\n").skip(1);
        (
            Vec::from_iter(
                texts.map(|it| it.lines().next().unwrap().chars().take(7).collect::<String>()),
            ),
            stderr,
        )
    };
    assert_eq!(read().0, ["NEAREST"]);
    // A worktree's or a submodule's is a file.
    world.write(".git", "gitdir: elsewhere");
    assert_eq!(read().0, ["ROOT", "NEAREST"]);
    world.write("AGENTS.md", "x".repeat(40 << 10));
    let (texts, stderr) = read();
    assert_eq!(texts, ["xxxxxxx", "NEAREST"]);
    assert_contains(&stderr, "../../AGENTS.md is cut short");
}
