//! Runs the programs in `examples/`. The one for voice is with the other tests of voice.

use std::{fs, path::Path, process::Command};

use agentos_mock_model::Reply;
use serde_json::json;

use crate::{
    devkit::workshop::repository,
    support::{Running, World},
};

pub(super) const EMBEDDING_OUTPUT: &str = "diff --git a/notes.txt b/notes.txt
new file mode 100644
--- /dev/null
+++ b/notes.txt
@@ -0,0 +1 @@
+Buy milk
The notes say: Buy milk
Undone: notes_add text=\"Buy milk\"
";

/// Returns what a program prints. It must leave nothing in the user's home or in `TMPDIR`.
pub(super) fn run_program(world: &World, program: &Path, arguments: &[&str]) -> String {
    let [home, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&world.folder).env_clear();
    command.env("HOME", home.path()).env("AGENTOS_HOME", home.path().join("agentos"));
    command.env("TMPDIR", temporary.path()).envs(world.model.environment());
    let printed = Running::start(command).finish().ok().stdout;
    assert_eq!([&home, &temporary].map(|it| fs::read_dir(it).unwrap().count()), [0, 0]);
    printed
}

pub(crate) fn run_example(world: &World, name: &str, arguments: &[&str]) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_agentos")).with_file_name("examples").join(name);
    assert!(program.exists(), "build it first: cargo build --workspace --examples");
    run_program(world, &program, arguments)
}

#[test]
fn embedding_previews_calls_and_undoes() {
    let world = World::new();
    assert_eq!(run_example(&world, "embedding", &[]), EMBEDDING_OUTPUT);
    assert!(!world.exists("notes.txt"));
}

#[test]
fn custom_agent_gets_one_call_approved_and_one_refused() {
    let printed = run_example(&World::new(), "custom_agent", &[]);
    assert_eq!(printed, "Refunded 20 euros.\nThat needs a manager.\n");
}

#[test]
fn scheduler_orders_only_the_calls_on_one_file() {
    let expected = "a.log has one\nb.log has two\na.log has one, three\n\
        Call 2 waited for call 0: both use a.log, and one of them writes\n\
        One undo removed 2 files\n";
    assert_eq!(run_example(&World::new(), "scheduler", &[]), expected);
}

#[test]
fn events_tell_of_each_call() {
    let expected =
        "started mark_done\nchanged done.txt\nfailed mark_done\nits code was invalid-arguments\n";
    assert_eq!(run_example(&World::new(), "events", &[]), expected);
}

#[test]
fn planner_shows_its_steps_and_their_diff() {
    let step = json!({"tool": "files_write", "arguments": {"path": "a.txt", "content": "Rain\n"}});
    let world = World::with_script([
        Reply::call("submit_plan", json!({"steps": [step]})),
        Reply::call("submit_verdict", json!({"met": true, "text": "Written."})),
    ]);
    let printed = run_example(&world, "planner", &["ollama/mock", "Write a poem"]);
    let step = r#"Step: files_write {"path":"a.txt","content":"Rain\n"}"#;
    assert!(printed.starts_with(&format!("{step}\nWritten.\n")), "{printed}");
    assert!(printed.ends_with("+Rain\n") && !world.exists("a.txt"), "{printed}");
}

#[test]
fn all_code_in_the_guide_is_from_an_example() {
    let read = |path| fs::read_to_string(path).unwrap();
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let examples = fs::read_dir(repository().join("examples")).unwrap();
    let examples: String = examples.map(|it| read(it.unwrap().path())).collect();
    let guide = read(repository().join("docs/guides/embedding.md"));
    let blocks: Vec<_> = guide.split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let code = block.split("```").next().unwrap();
        assert!(unindented(&examples).contains(&unindented(code)), "{code}");
    }
}
