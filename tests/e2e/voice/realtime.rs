//! `chat --voice --realtime`, against the scripted server.

use std::{fs, process::Command};

use agentos_audio::{INPUT_SAMPLE_RATE, to_pcm, to_wav};
use agentos_mock_model::without_time;
use agentos_test_models::peers;
use serde_json::{Value, json};

use super::{
    BLOCKING_PLAYER, QUESTION, SAVING_PLAYER,
    mock_server::{MockSpeechServer, ResponseEnd, SOUND, ScriptedResponse},
    utterance, voice_world,
};
use crate::support::{World, assert_contains, eventually};

const MODEL: &str = "speech/gpt-realtime";
const CHAT: [&str; 7] = ["chat", "--voice", "--audio", "-", "--realtime", "--model", MODEL];
const WRITE: Option<(&str, &str)> = Some(("files_write", r#"{"path": "a.txt", "content": "x"}"#));
const LABEL: &str = "user: [Someone says this aloud, and will hear your reply.]";

fn says(text: &'static str) -> ScriptedResponse {
    ScriptedResponse { text: Some(text), ..ScriptedResponse::default() }
}

/// Plugins would ask the same model for facts and tasks, and take answers from the script.
fn realtime_world(server: &MockSpeechServer, player: &str) -> World {
    let world = voice_world(Vec::new(), server, player, json!({"language": "en"}));
    for plugin in ["tasks", "knowledge"] {
        world.run(&["plugins", "disable", plugin]).ok();
    }
    world
}

/// Returns the items that the server held when it was last asked for a response.
fn conversation(server: &MockSpeechServer) -> Vec<String> {
    let line = |item: &Value| {
        let text = |it: &Value| it.as_str().map(str::to_owned);
        let part = &item["content"][0];
        let kind = text(&item["role"]).or(text(&item["type"])).unwrap();
        let aloud = text(&part["transcript"]).map(|it| format!("(sound) {it}"));
        let content =
            aloud.or(text(&part["text"])).or(text(&item["name"])).or(text(&item["output"]));
        format!("{kind}: {}", without_time(&content.unwrap()).trim_end())
    };
    server.state.lock().unwrap().conversations.last().unwrap().iter().map(line).collect()
}

fn received(server: &MockSpeechServer, kind: &str) -> Vec<Value> {
    server.state.lock().unwrap().received.iter().filter(|it| it["type"] == kind).cloned().collect()
}

fn run_tool_call_scenario() -> MockSpeechServer {
    let call = ScriptedResponse {
        call: Some(("calculator_eval", r#"{"expression": "6*7"}"#)),
        ..ScriptedResponse::default()
    };
    let server = MockSpeechServer::with_transcripts(&[QUESTION, "Thanks."]).with_answers(&[
        call,
        says("It is 42."),
        says("Bye."),
    ]);
    let world = realtime_world(&server, SAVING_PLAYER);
    world.write("two.wav", to_wav(&utterance().repeat(2), INPUT_SAMPLE_RATE));
    let output = world.run(&CHAT.map(|word| if word == "-" { "two.wav" } else { word })).ok();

    assert_contains(&output.stdout, "It is 42.");
    let expected = [
        &format!("user: (sound) {QUESTION}"),
        LABEL,
        "function_call: calculator_eval",
        "function_call_output: 42",
        "assistant: (sound) It is 42.",
        "user: (sound) Thanks.",
        LABEL,
    ];
    assert_eq!(conversation(&server), expected);
    assert_eq!(fs::read(world.folder.join("played.pcm")).unwrap(), SOUND.repeat(2));
    assert!(!world.exists("said.txt"), "the local voice is not used");
    assert_eq!(world.log_lines("audit")[0]["tool"], "calculator_eval");
    assert_contains(&world.run(&["thread", "show"]).ok().stdout, QUESTION);

    let heads = server.state.lock().unwrap().heads.clone();
    assert!(heads.len() == 1 && heads[0].starts_with("GET /v1/realtime?model=gpt-realtime "));
    assert!(heads[0].contains("authorization: Bearer ") && !heads[0].contains("openai-beta"));
    server
}

fn run_interruption_scenario() -> MockSpeechServer {
    let endless =
        ScriptedResponse { call: WRITE, end: ResponseEnd::Never, ..says("Let me write that.") };
    let server = MockSpeechServer::with_transcripts(&["Write it.", "No, stop."])
        .with_answers(&[endless, says("Stopped.")]);
    let world = realtime_world(&server, BLOCKING_PLAYER);
    let mut chat = world.spawn(&[&CHAT[..], &["--headphones"]].concat());
    chat.send(to_pcm(&utterance()));
    eventually(|| world.exists("playing"));
    // A slow machine may take longer over this than the answer lasts, and then all of it was heard.
    chat.send(to_pcm(&utterance()));
    chat.wait_for("Stopped.");
    world.write("release", "");
    chat.finish().ok();

    assert!(!world.exists("a.txt"));
    assert_eq!(received(&server, "response.cancel").len(), 1);
    let spoken =
        world.log_lines("events").into_iter().find(|it| it["topic"] == "voice.reply_spoken");
    let heard = (spoken.unwrap()["payload"]["seconds"].as_f64().unwrap() * 1000.0) as u64;
    let cuts = received(&server, "conversation.item.truncate");
    let cut = cuts.first().map_or(1000, |it| it["audio_end_ms"].as_u64().unwrap());
    assert!(cut.abs_diff(heard) <= 1, "{cut} and {heard}");
    let expected = [
        "user: (sound) Write it.",
        LABEL,
        "assistant: (sound) Let me write that.",
        "user: (sound) No, stop.",
        LABEL,
    ];
    assert_eq!(conversation(&server), expected);
    server
}

fn run_reconnection_scenario() -> MockSpeechServer {
    let write = ScriptedResponse { call: WRITE, ..ScriptedResponse::default() };
    let lost = ResponseEnd::Disconnected;
    let answers =
        [write, ScriptedResponse { end: lost, ..write }, says("Written."), says("Typed.")];
    let server = MockSpeechServer::with_transcripts(&["Write it."]).with_answers(&answers);
    let world = realtime_world(&server, SAVING_PLAYER);
    assert_contains(&world.pipe(&CHAT, to_pcm(&utterance())).ok().stdout, "Written.");

    let runs = world.log_lines("audit").iter().filter(|it| it["decision"] == "allowed").count();
    assert_eq!((server.state.lock().unwrap().heads.len(), runs), (2, 1));
    let replayed = conversation(&server);
    assert_eq!(replayed[..2], [&format!("{LABEL} Write it."), "function_call: files_write"]);
    assert_eq!(fs::read(world.folder.join("played.pcm")).unwrap(), SOUND);
    assert_eq!(world.run(&["run", "--continue", "And now?"]).ok().stdout, "Typed.\n");
    server
}

#[test]
fn speech_is_answered_in_speech_and_calls_go_through_the_orchestrator() {
    run_tool_call_scenario();
}

#[test]
fn interruption_cancels_the_response_and_its_call_does_not_run() {
    run_interruption_scenario();
}

#[test]
fn lost_connection_is_made_again_with_the_history_and_no_call_runs_twice() {
    run_reconnection_scenario();
}

#[test]
fn response_that_the_server_cancels_runs_no_call() {
    let cancelled = ScriptedResponse {
        call: WRITE,
        end: ResponseEnd::Cancelled,
        ..ScriptedResponse::default()
    };
    let world = realtime_world(
        &MockSpeechServer::with_transcripts(&["Write it."]).with_answers(&[cancelled]),
        SAVING_PLAYER,
    );
    assert_contains(&world.pipe(&CHAT, to_pcm(&utterance())).ok().stderr, "stopped");
    assert!(!world.exists("a.txt"));
}

#[test]
fn servers_error_is_shown_and_another_kind_of_model_is_refused() {
    let world = realtime_world(&MockSpeechServer::with_transcripts(&["Hello."]), SAVING_PLAYER);
    world.pipe(&CHAT, to_pcm(&utterance())).fails("cannot do");
    world.run(&["chat", "--voice", "--realtime", "--model", "ollama/mock"]).exits(2);
}

#[test]
#[ignore = "needs Node.js and OpenAI's SDK: run `make test-full`"]
fn every_event_in_either_direction_fits_the_types_of_openais_sdk() {
    let mut source = "import type * as Api from 'openai/resources/realtime/realtime';\n".to_owned();
    for (index, server) in
        [run_tool_call_scenario(), run_interruption_scenario(), run_reconnection_scenario()]
            .iter()
            .enumerate()
    {
        let state = server.state.lock().unwrap();
        for (side, events) in [("Client", &state.received), ("Server", &state.sent)] {
            source += &format!(
                "export const a{side}{index}: Api.Realtime{side}Event[] = {};\n",
                json!(events)
            );
        }
    }
    let folder = tempfile::tempdir_in(peers().join("clients")).unwrap();
    let check = |source: &str| {
        fs::write(folder.path().join("events.ts"), source).unwrap();
        let mut compiler = Command::new(peers().join("clients/node_modules/.bin/tsc"));
        compiler.args([
            "--noEmit",
            "--strict",
            "--skipLibCheck",
            "--module",
            "nodenext",
            "events.ts",
        ]);
        let output = compiler.current_dir(&folder).output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    };
    assert_eq!(check(&source), (true, String::new()));
    assert!(
        !check(&source.replace("output_modalities", "modalities")).0,
        "the beta's name is refused"
    );
}
