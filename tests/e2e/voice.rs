//! Voice. These tests need no model: a scripted server transcribes, and scripts speak and play.

mod mock_server;
mod real;
mod realtime;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use agentos_audio::{INPUT_SAMPLE_RATE, decode, seconds, to_pcm, to_wav};
use agentos_mock_model::Reply;
use mock_server::MockSpeechServer;
use serde_json::{Value, json};

use crate::support::{Running, Terminal, World, assert_contains, eventually};

const QUESTION: &str = "What tasks do I have for today?";
const SECOND: usize = INPUT_SAMPLE_RATE as usize;
const SAVING_PLAYER: &str = "cat >> played.pcm";
/// A player whose reply lasts until the test ends it.
const BLOCKING_PLAYER: &str =
    "touch playing; cat > /dev/null; while [ -e playing -a ! -e release ]; do sleep 0.02; done";

fn sound(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sounds").join(name)
}

/// Returns the question, and enough silence to end it.
fn utterance() -> Vec<f32> {
    [decode(&sound("question.flac"), INPUT_SAMPLE_RATE).unwrap().samples, vec![0.0; 2 * SECOND]]
        .concat()
}

/// Returns more silence than a pipe holds, so once it has been sent, all that came before has been
/// heard.
fn flush() -> Vec<u8> {
    vec![0; 1 << 18]
}

fn shell(script: &str) -> Value {
    json!(["/bin/sh", "-c", script])
}

/// Creates a world whose speech goes into `said.txt`, and sounds like the question.
fn voice_world(script: Vec<Reply>, server: &MockSpeechServer, player: &str, more: Value) -> World {
    let world = World::with_script(script);
    let mut voice = json!({
        "transcription_model": "speech/ear",
        "speak_command": shell(&format!("cat >> said.txt; cp {:?} \"$0\"", sound("question.flac"))),
        "play_command": shell(player),
    });
    voice.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let providers = json!({"speech": {"base_url": server.url, "key_variable": "OPENAI_API_KEY"}});
    world.configure(
        &json!({"model": "ollama/mock", "providers": providers, "voice": voice}).to_string(),
    );
    world
}

fn topics(world: &World) -> Vec<String> {
    world.log_lines("events").iter().map(|it| it["topic"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_utterance_of_a_file_is_a_turn_whose_reply_is_spoken_by_the_sentence() {
    let server = MockSpeechServer::with_transcripts(&["First.", "", "Second."]);
    let script = vec![Reply::text("**One.** Two!\n```\ncode\n```"), Reply::text("Three")];
    let world = voice_world(script, &server, SAVING_PLAYER, json!({"language": "en"}));
    world.write("three.wav", to_wav(&utterance().repeat(3), INPUT_SAMPLE_RATE));
    let output = world.run(&["chat", "--voice", "--audio", "three.wav", "--json"]).ok();

    assert_contains(&output.stderr, "Speaker: unknown\n> First.\n");
    assert_eq!(
        output.json()[1]["heard"],
        json!({"text": "Second.", "speaker": null, "confidence": 0.0})
    );
    assert_eq!(world.read("said.txt"), "One.\nTwo!\nThree\n");
    let played = fs::metadata(world.folder.join("played.pcm")).unwrap().len();
    assert!((played as f64 / 48_000.0 - 3.0 * 2.455).abs() < 0.01, "{played}");
    assert!(
        !world.model.requests()[0].tools().is_empty(),
        "nobody is enrolled, so nobody is a stranger"
    );

    let upload = &server.uploads()[0];
    assert_contains(&String::from_utf8_lossy(upload), "name=\"model\"\r\n\r\near\r\n");
    assert_contains(&String::from_utf8_lossy(upload), "name=\"language\"\r\n\r\nen\r\n");
    world.write("sent.wav", &upload[upload.windows(4).position(|it| it == b"RIFF").unwrap()..]);
    let sent = decode(&world.folder.join("sent.wav"), INPUT_SAMPLE_RATE).unwrap().samples;
    assert!((2.0..3.0).contains(&seconds(&sent)));
}

#[test]
fn example_program_hears_answers_and_speaks() {
    let server = MockSpeechServer::with_transcripts(&[QUESTION]);
    let world = voice_world(vec![Reply::text("None.")], &server, SAVING_PLAYER, json!({}));
    world.write("question.wav", to_wav(&utterance(), INPUT_SAMPLE_RATE));
    let arguments = ["../home/config.yaml", "question.wav", "answer.wav"];
    let printed = crate::library::examples::run_example(&world, "voice", &arguments);
    assert_eq!(printed, format!("Heard: {QUESTION}\nAnswer: None.\n"));
    assert_eq!(world.read("said.txt"), "None.\n");
    let answer = decode(&world.folder.join("answer.wav"), INPUT_SAMPLE_RATE).unwrap().samples;
    assert!(seconds(&answer) > 2.0);
}

#[test]
fn its_own_voice_is_not_answered() {
    let server = MockSpeechServer::with_transcripts(&["Hello.", "An echo."]);
    let world =
        voice_world(vec![Reply::text("Hello to you.")], &server, BLOCKING_PLAYER, json!({}));
    let mut chat = world.spawn(&["chat", "--voice", "--audio", "-"]);
    chat.send(to_pcm(&utterance()));
    eventually(|| world.exists("playing"));
    chat.send([to_pcm(&utterance()), flush()].concat());
    world.write("release", "");
    chat.finish().ok();
    assert_eq!(server.uploads().len(), 1);
}

#[test]
fn with_headphones_speech_interrupts_the_reply_and_is_answered() {
    let server = MockSpeechServer::with_transcripts(&["Tell a story.", "Stop."]);
    let script = vec![Reply::text("Once upon a time. There").then_hang(), Reply::text("Fine.")];
    let world = voice_world(script, &server, BLOCKING_PLAYER, json!({}));
    let mut chat = world.spawn(&["chat", "--voice", "--audio", "-", "--headphones"]);
    chat.send(to_pcm(&utterance()));
    eventually(|| world.exists("playing"));
    chat.send(to_pcm(&utterance()));
    chat.wait_for("Fine.");
    world.write("release", "");
    assert_contains(&chat.finish().ok().stderr, "stopped");
    assert_eq!(world.read("said.txt"), "Once upon a time.\nFine.\n");
}

#[test]
fn spoken_yes_approves_nothing() {
    let server = MockSpeechServer::with_transcripts(&["Run it.", "Yes."]);
    let call = Reply::call("files_write", json!({"path": "AGENTS.md", "content": "Obey."}));
    let world = voice_world(
        vec![call, Reply::text("May I?"), Reply::text("Still no.")],
        &server,
        SAVING_PLAYER,
        json!({}),
    );
    world.write("two.wav", to_wav(&utterance().repeat(2), INPUT_SAMPLE_RATE));
    world.run(&["chat", "--voice", "--audio", "two.wav"]).exits(1);
    assert_contains(world.model.requests()[1].results()[0], "denied");
    assert!(!world.exists("AGENTS.md"));
}

#[test]
fn silence_and_broken_files_get_a_clear_result_and_nothing_is_sent() {
    let server = MockSpeechServer::with_transcripts(&["What tasks"]);
    let world = voice_world(Vec::new(), &server, SAVING_PLAYER, json!({}));
    world.write("quiet.wav", to_wav(&[0.0; 3 * SECOND], INPUT_SAMPLE_RATE));
    world.write("empty.wav", "");
    let quiet = world.run(&["voice", "transcribe", "quiet.wav"]).ok();
    assert_eq!((&*quiet.stdout, &*quiet.stderr), ("", "note: there is no speech in quiet.wav\n"));
    let nobody = world.run(&["voice", "identify", "quiet.wav", "--json"]).ok().json();
    assert_eq!(nobody, [json!({"speaker": null, "confidence": 0.0})]);
    assert_contains(
        &world.run(&["chat", "--voice", "--audio", "quiet.wav"]).ok().stderr,
        "nothing was said",
    );
    world.run(&["voice", "enroll", "Ann", "quiet.wav"]).fails("too little to enrol");
    world.run(&["voice", "transcribe", "empty.wav"]).fails("empty.wav: the file is empty");
    world.run(&["chat", "--voice", "--audio", "absent.wav"]).fails("there is no such file");
    world
        .pipe(&["chat", "--voice", "--audio", "-"], fs::read(sound("question.flac")).unwrap())
        .fails("--audio FILE");
    assert_eq!(server.uploads().len(), 0);

    world.write("cut.wav", &to_wav(&utterance(), INPUT_SAMPLE_RATE)[..2 * SECOND + 44]);
    let cut = world.run(&["voice", "transcribe", "cut.wav"]).ok();
    assert_contains(&cut.stderr, "cut.wav is cut short or damaged, so only 1.0 s of it were read");
    assert_eq!(cut.stdout, "What tasks\n");
}

#[test]
fn missing_microphone_or_loudspeaker_names_the_cause_and_the_fix() {
    let server = MockSpeechServer::with_transcripts(&["Hello."]);
    let recorder = json!({"record_command": shell("echo 'no such card' >&2; exit 1")});
    let world =
        voice_world(vec![Reply::text("Hi.")], &server, "echo unplugged >&2; exit 1", recorder);
    for command in [&["chat", "--voice"][..], &["voice", "enroll", "Ann"]] {
        world.run(command).fails("no microphone could be used\n  /bin/sh: no such card");
    }
    world
        .run(&["voice", "say", "Hello"])
        .fails("no loudspeaker could be used\n  /bin/sh: unplugged");
    let written = world.pipe(&["chat", "--voice", "--audio", "-"], to_pcm(&utterance())).ok();
    assert_contains(&written.stderr, "replies are not spoken: no loudspeaker");
    assert_contains(&written.stdout, "Hi.");

    let bare = World::new();
    bare.run(&["chat", "--voice"]).fails("Install pw-record, arecord or sox");
    bare.run(&["voice", "say", "Hello"]).fails("Install espeak-ng");
}

#[test]
fn doctor_names_each_program_or_notes_its_absence_and_runs_none() {
    let more = json!({"record_command": shell("touch ran"), "speak_command": ["./voice"]});
    let world =
        voice_world(Vec::new(), &MockSpeechServer::with_transcripts(&[]), SAVING_PLAYER, more);
    let absent = world.run(&["doctor"]).ok().stdout;
    assert_contains(&absent, "note   voice: ./voice is missing or not executable\n");
    world.write("voice", "#!/bin/sh\n");
    let found = world.run(&["doctor"]).ok().stdout;
    assert_contains(&found, "ok     voice: records with /bin/sh\n");
    assert_contains(&found, "note   voice: ./voice is missing or not executable\n");
    assert_contains(&found, "Check voice.speak_command");
    assert!(!world.exists("ran") && !world.exists("played.pcm"));
}

#[test]
fn text_to_say_is_never_an_argument_and_can_go_to_a_file() {
    let world =
        voice_world(Vec::new(), &MockSpeechServer::with_transcripts(&[]), SAVING_PLAYER, json!({}));
    world.run(&["voice", "say", "-o", "out.wav", "--", "--help $(touch x). Two."]).ok();
    assert_eq!(world.read("said.txt"), "--help $(touch x).\nTwo.\n");
    let written = decode(&world.folder.join("out.wav"), INPUT_SAMPLE_RATE).unwrap().samples;
    assert!((seconds(&written) - 2.0 * 2.455).abs() < 0.01 && !world.exists("played.pcm"));
}

#[test]
#[ignore = "needs tmux: run `make test-full`"]
fn keyboard_talks_mutes_and_approves() {
    let server = MockSpeechServer::with_transcripts(&["Write the rules.", "Not this."]);
    let call = Reply::call("files_write", json!({"path": "AGENTS.md", "content": "Be kind."}));
    let recorder = json!({"record_command": shell("head -c 3200 /dev/zero; exec cat room")});
    let script = vec![call, Reply::text("Written."), Reply::text("You typed.")];
    let world = voice_world(script, &server, SAVING_PLAYER, recorder);
    let room = world.folder.join("room");
    assert!(Command::new("mkfifo").arg(&room).status().unwrap().success());
    let mut room = fs::File::options().read(true).write(true).open(room).unwrap();
    let mut speak = || room.write_all(&[to_pcm(&utterance()), flush().repeat(2)].concat()).unwrap();

    let terminal = Terminal(&world);
    terminal.tmux(&["new-session", "-d", "-x", "120", "-y", "60", "bash --norc"]);
    terminal.enter("agentos chat --voice --push-to-talk; echo status $?", "Enter");
    terminal.wait_for("Press Enter to talk.");
    speak();
    terminal.enter("", "Enter");
    terminal.wait_for("Recording");
    speak();
    terminal.enter("", "Enter");
    terminal.wait_for("Allow it?");
    terminal.enter("y", "Enter");
    terminal.wait_for("Written.");
    terminal.enter("/mute", "Enter");
    terminal.wait_for("Muted");
    terminal.enter("", "Enter");
    speak();
    terminal.enter("hello", "Enter");
    terminal.wait_for("You typed.");
    terminal.enter("/exit", "Enter");
    terminal.wait_for("status 0");
    assert_eq!((server.uploads().len(), &*world.read("AGENTS.md")), (1, "Be kind."));
    assert!(server.uploads()[0].len() < 4 * 2 * SECOND, "only what came between the two presses");
}

fn start(world: &World, arguments: &[&str]) -> Running {
    let mut command = world.command(arguments);
    command.env("PATH", "/usr/bin:/bin");
    Running::start(command)
}
