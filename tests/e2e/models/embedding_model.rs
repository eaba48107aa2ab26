//! The one question before the default embedding model is downloaded.

use agentos_mock_model::Reply;
use agentos_test_models::TinyModel;

use super::local::OfflineWorld;
use crate::support::{Pty, Running};

const ASK: &[&str] = &["run", "Hello", "--model", "openai/mock"];
const QUESTION: &str = "Download local/all-minilm";

fn world_with_hub() -> OfflineWorld {
    let world = OfflineWorld::new();
    world.define_agent("assistant", "instructions: Help.");
    world.model.extend(vec![Reply::text("Answered."); 4]);
    let folder = world.home.with_file_name("minilm");
    TinyModel::GREETER.save(&folder);
    world.hub.publish_folder("sentence-transformers/all-MiniLM-L6-v2", &folder);
    world
}

/// Runs a turn at a terminal. With no answer, a question would keep it from ending.
fn turn(world: &OfflineWorld, answer: Option<&str>) {
    let mut command = world.command(ASK);
    command.envs(world.model.environment());
    let mut terminal = Pty::start(command, "");
    if let Some(answer) = answer {
        terminal.wait_for(QUESTION);
        terminal.wait_for("[N]o: ");
        terminal.type_text(answer);
    }
    terminal.wait_for("Answered.");
    assert_eq!(terminal.finish(), Some(0));
}

#[test]
fn question_comes_with_the_first_note_and_either_answer_is_kept() {
    for (answer, downloads) in [("n\n", false), ("y\n", true)] {
        let world = world_with_hub();
        turn(&world, None);
        world.run(&["notes", "add", "I like tea"]).ok();
        turn(&world, Some(answer));
        assert_eq!(!world.hub.take_requests().is_empty(), downloads);
        turn(&world, None);
        assert!(world.hub.take_requests().is_empty());
    }
}

#[test]
fn script_is_not_asked_and_downloads_nothing() {
    let world = world_with_hub();
    world.run(&["notes", "add", "I like tea"]).ok();
    for flags in [&[][..], &["--yes"], &["--interactive"]] {
        let mut command = world.command(&[ASK, flags].concat());
        command.envs(world.model.environment());
        let output = Running::start(command).finish().ok();
        assert!(!output.stderr.contains("minilm"), "{output:?}");
    }
    assert!(
        world.hub.take_requests().is_empty() && !world.exists(world.home.join("downloads.yaml"))
    );
    world.configure("embedding_model: none");
    turn(&world, None);
}
