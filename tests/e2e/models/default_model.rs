//! The model that answers when none is named.

use agentos_mock_model::{Installed, Reply};

use super::local::{OfflineWorld, QWEN};
use crate::{
    editors::client::Editor,
    support::{Output, Running, assert_contains},
};

const TOO_SMALL: &str = "note: local/smollm2 is too small for real work";

/// With `--interactive`, the pipe answers questions as a person would.
fn chat_with_key(world: &OfflineWorld, flags: &[&str], input: &str) -> Output {
    let mut command = world.command(&[&["chat"], flags].concat());
    command.env("OPENAI_API_KEY", "found-in-the-environment");
    let mut chat = Running::start(command);
    chat.send(input);
    chat.finish().ok()
}

#[test]
fn ollama_comes_first_and_then_the_embedded_default() {
    let world = OfflineWorld::new().with_qwen();
    let output = world.run(&["run", "Hello"]).ok();
    assert_contains(&output.stderr, "assistant · local/qwen3-4b · text stays on this machine");
    assert_eq!(output.stdout, "Hi\n");
    assert!(!chat_with_key(&world, &["--interactive"], "").stderr.contains("OPENAI_API_KEY"));

    world.model.install([Installed::default()]);
    assert_contains(&world.run(&["chat"]).ok().stderr, "assistant · ollama/mock");
}

#[test]
fn default_that_cannot_be_had_gives_way_to_the_smallest_with_one_warning() {
    let world = OfflineWorld::new().with_smollm2();
    let mut chat = Running::start(world.command(&["chat"]));
    chat.send("Hello\nAgain\n");
    let output = chat.finish().ok();
    assert_contains(&output.stderr, "note: cannot download local/qwen3-4b: 127.0.0.1 answered 404");
    assert_eq!(
        (output.stdout.as_str(), output.stderr.matches(TOO_SMALL).count()),
        ("[assistant] Hi\n[assistant] Hi\n", 1)
    );
    assert_contains(&output.stderr, " cached), 1 out");
}

#[test]
fn model_of_two_billion_weights_comes_before_the_smallest() {
    let world = OfflineWorld::new().with_smollm2();
    let folder = world.folder.with_file_name("larger");
    agentos_test_models::TinyModel::GREETER.save(&folder);
    world.hub.publish_folder("HuggingFaceTB/SmolLM2-1.7B-Instruct", &folder);
    for tries_the_default in [true, false] {
        let stderr = world.run(&["run", "Hello"]).ok().stderr;
        assert_contains(&stderr, "assistant · local/smollm2-1.7b");
        assert_eq!(stderr.contains("qwen3-4b"), tries_the_default, "{stderr}");
    }
}

#[test]
fn with_nothing_to_be_had_the_ways_out_are_named() {
    let output =
        OfflineWorld::new().run(&["run", "Hello"]).fails("no model is at hand: cannot download");
    assert_contains(&output.stderr, "Or start Ollama, or name a model with --model");
}

#[test]
fn editor_is_told_that_there_is_no_model() {
    let world = OfflineWorld::new();
    let mut editor = Editor::of(world.command(&["acp"]));
    let session = editor.open(&world.folder);
    let turn = editor.prompt(&session, "Hello");
    assert_contains(turn.error(), "no model is at hand");
    assert_contains(&turn.text(), "Or start Ollama, or name a model with --model");
}

#[test]
fn editor_is_asked_before_a_large_download_and_sees_its_progress() {
    let world = OfflineWorld::new().with_smollm2();
    world.hub.publish_as_size(QWEN[0], QWEN[1], b"GGUF".into(), 3 << 29);
    let mut editor = Editor::of(world.command(&["acp"]));
    let session = editor.open(&world.folder);
    let prompt = editor.begin(&session, "Hello");
    let question = editor.question();
    let title = &question["params"]["toolCall"]["title"];
    assert_eq!(title, "Download local/qwen3-4b from 127.0.0.1? It is 1.5 GiB.");
    editor.choose(&question, "deny");
    let turn = editor.reply(prompt);
    assert_contains(&turn.text(), "local/smollm2 is too small for real work");
    assert!(turn.text().ends_with("\n\nHi"), "{}", turn.text());
    assert!(world.hub.take_requests().iter().all(|request| request.file != QWEN[1]));
    assert!(turn.calls().iter().any(|call| call["title"] == "Preparing the model"));
    assert!(turn.calls().iter().all(|call| call["status"] != "in_progress"));
}

#[test]
fn large_download_waits_for_a_yes() {
    let world = OfflineWorld::new().with_smollm2();
    world.hub.publish_as_size(QWEN[0], QWEN[1], b"GGUF".into(), 3 << 29);
    let named = ["run", "Hello", "--model", "local/qwen3-4b"];
    world.run(&named).fails("To get its 1.5 GiB: agentos models pull local/qwen3-4b");
    let ask = |answer: &str, model: &[&str]| {
        let mut chat = Running::start(world.command(&[&["chat", "--interactive"], model].concat()));
        chat.wait_for("? Download local/qwen3-4b from 127.0.0.1? It is 1.5 GiB.");
        chat.send(answer);
        chat
    };
    assert_contains(&ask("n\n", &[]).finish().ok().stderr, TOO_SMALL);
    assert!(world.hub.take_requests().iter().all(|request| request.file != QWEN[1]));
    ask("y\n", &named[2..]).wait_for("downloading local/qwen3-4b (1.5 GiB)");
}

#[test]
fn found_key_is_asked_about_once_and_the_answer_holds() {
    for (answer, speaker) in [("y\n", "assistant · openai/"), ("n\n", "assistant · local/smollm2")]
    {
        let world = OfflineWorld::new().with_smollm2();
        let first = chat_with_key(&world, &["--interactive"], answer);
        assert_contains(&first.stderr, "? OPENAI_API_KEY is set. With openai/");
        let second = chat_with_key(&world, &[], "");
        assert!(!second.stderr.contains("OPENAI_API_KEY"), "{second:?}");
        [first, second].iter().for_each(|output| assert_contains(&output.stderr, speaker));
    }
}

#[test]
fn found_key_is_not_used_with_nobody_to_ask_and_yes_holds_for_one_command() {
    let world = OfflineWorld::new().with_smollm2();
    world.model.extend([Reply::text("From afar.")]);
    assert_eq!(chat_with_key(&world, &["--yes"], "Hello\n").stdout, "[assistant] From afar.\n");
    let unasked = chat_with_key(&world, &[], "Hello\n");
    assert_contains(&unasked.stderr, "note: OPENAI_API_KEY is set, and is not used unasked");
    assert_eq!((unasked.stdout.as_str(), world.model.requests().len()), ("[assistant] Hi\n", 1));
}

#[test]
fn stored_key_is_consent_even_after_a_no() {
    let world = OfflineWorld::new().with_smollm2();
    chat_with_key(&world, &["--interactive"], "n\n");
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "found-in-the-environment").ok();
    assert_contains(&chat_with_key(&world, &[], "").stderr, "assistant · openai/");
}

#[test]
fn mistyped_file_for_the_default_is_named() {
    let world = OfflineWorld::new().with_smollm2();
    world.run(&["models", "pull", "smollm2"]).ok();
    world.configure("local_models: {qwen3-4b: ~/nope.gguf}");
    assert_contains(&world.run(&["chat"]).ok().stderr, "nope.gguf, which is not there");
}
