//! Real Whisper, real CAM++, espeak-ng and people's voices.

use std::{env, fs, path::PathBuf};

use agentos_audio::{INPUT_SAMPLE_RATE, OUTPUT_SAMPLE_RATE, decode, from_pcm, to_wav};
use agentos_mock_model::Reply;
use agentos_test_models::{MockHub, librivox, peers};
use serde_json::{Value, json};

use super::{
    QUESTION, SAVING_PLAYER, SECOND, mock_server::MockSpeechServer, shell, sound, start, topics,
    utterance,
};
use crate::support::{Output, World, assert_contains};

fn voice_world(script: Vec<Reply>, change: impl FnOnce(&mut Value)) -> World {
    let world = World::with_script(script);
    configure(&world, change);
    world
}

fn configure(world: &World, change: impl FnOnce(&mut Value)) {
    let files = json!({"whisper-base": peers().join("whisper-base"), "campplus": peers().join("campplus.pt")});
    let mut config = json!({"model": "ollama/mock", "local_models": files, "voice": {"play_command": shell(SAVING_PLAYER)}});
    change(&mut config);
    world.configure(&config.to_string());
}

/// Runs the binary with espeak-ng on the path.
fn run(world: &World, arguments: &[&str]) -> Output {
    start(world, arguments).finish()
}

/// Writes recordings one after another, with a pause after each.
fn join(world: &World, name: &str, recordings: &[PathBuf]) {
    let read = |path: &PathBuf| {
        [decode(path, INPUT_SAMPLE_RATE).unwrap().samples, vec![0.0; 2 * SECOND]].concat()
    };
    world.write(
        name,
        to_wav(&recordings.iter().flat_map(read).collect::<Vec<_>>(), INPUT_SAMPLE_RATE),
    );
}

fn enroll(world: &World, name: &str, files: &[PathBuf]) -> Output {
    let files: Vec<_> = files.iter().map(|path| path.to_str().unwrap()).collect();
    world.run(&[&["voice", "enroll", name], &files[..]].concat())
}

fn identify(world: &World, file: &std::path::Path) -> Value {
    world.run(&["voice", "identify", "--json", file.to_str().unwrap()]).ok().json().remove(0)
}

fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace("mr.", "mister");
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(String::from)
        .collect()
}

/// Returns the words that are wrong, missing or added, as a share of those that were said.
fn word_error_rate(said: &str, written: &str) -> f64 {
    strsim::generic_levenshtein::<Vec<String>, Vec<String>, &String, &String>(
        &words(said),
        &words(written),
    ) as f64
        / words(said).len() as f64
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn spoken_question_becomes_a_real_call_and_a_spoken_reply() {
    let answer = "You have to water the plants.";
    let world = voice_world(
        vec![Reply::call("tasks_list", json!({"when": "today"})), Reply::text(answer)],
        |_| {},
    );
    world.run(&["call", "tasks_create", "title=Water the plants", "due=today"]).ok();
    enroll(&world, "John", &[sound("john.opus")]).ok();

    let chat =
        run(&world, &["chat", "--voice", "--audio", sound("john-asks.opus").to_str().unwrap()])
            .ok();
    assert_contains(&chat.stderr, "Speaker: John (");
    assert_contains(&chat.stderr, &format!("%)\n> {QUESTION}\n"));
    let path = [
        "voice.audio_received",
        "voice.speaker_identified",
        "workspace.message_received",
        "tool.finished",
        "agent.response_generated",
        "voice.reply_spoken",
    ];
    let events = world.log_lines("events");
    let scope = &events.iter().find(|it| it["topic"] == path[0]).unwrap()["scope"];
    let seen =
        events.iter().filter(|it| it["scope"] == *scope).map(|it| it["topic"].as_str().unwrap());
    assert_eq!(seen.filter(|topic| path.contains(topic)).collect::<Vec<_>>(), path);

    let requests = world.model.requests();
    assert_contains(requests[0].texts("user")[0], "[John says this aloud");
    assert_contains(requests[1].results()[0], "Water the plants");
    assert_contains(
        &world.read(world.thread_file()),
        r#""speaker":{"name":"John","confidence":0."#,
    );
    let played = from_pcm(&fs::read(world.folder.join("played.pcm")).unwrap());
    world.write("reply.wav", to_wav(&played, OUTPUT_SAMPLE_RATE));
    let heard = world.run(&["voice", "transcribe", "reply.wav"]).ok().stdout;
    assert!(word_error_rate(answer, &heard) < 0.4, "{heard}");
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn plugin_is_told_who_spoke_and_nobody_for_what_is_typed() {
    let turn = || [Reply::call("reach_speaker", json!({})), Reply::text("So it is.")];
    let world = voice_world([turn(), turn()].into_iter().flatten().collect(), |_| {});
    world.install("reach", &[]);
    enroll(&world, "John", &[sound("john.opus")]).ok();
    run(&world, &["chat", "--voice", "--audio", sound("john-asks.opus").to_str().unwrap()]).ok();
    world.run(&["run", "--continue", "And now?"]).ok();
    assert_eq!(world.model.requests()[3].results(), [r#""John""#, "null"]);
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn whisper_base_gets_real_speech_right_at_any_length_and_invents_nothing() {
    let world = voice_world(Vec::new(), |_| {});
    let (files, said): (Vec<_>, Vec<_>) = librivox().into_iter().unzip();
    let transcribe = |file: &str| world.run(&["voice", "transcribe", file]).ok().stdout;
    let written: String = files.iter().map(|file| transcribe(file.to_str().unwrap())).collect();
    let rate = word_error_rate(&said.join(" "), &written);
    println!("{:.1}% of {} words", rate * 100.0, words(&said.join(" ")).len());
    assert!(rate <= 0.15, "{written}");

    let unbroken = files.iter().flat_map(|file| decode(file, INPUT_SAMPLE_RATE).unwrap().samples);
    world.write("long.wav", to_wav(&unbroken.collect::<Vec<_>>().repeat(2), INPUT_SAMPLE_RATE));
    let rate = word_error_rate(&[said.clone(), said].concat().join(" "), &transcribe("long.wav"));
    assert!(rate <= 0.15, "{rate} over 49 seconds");

    // Noise that swells like syllables gets past the voice detector.
    let mut random = fastrand::Rng::with_seed(1);
    let gusts = (0..5 * SECOND).map(|at| (random.f32() - 0.5) * (at as f32 / 1500.0).sin().abs());
    world.write("gusts.wav", to_wav(&gusts.collect::<Vec<_>>(), INPUT_SAMPLE_RATE));
    assert_eq!(transcribe("gusts.wav"), "");
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn unknown_speaker_gets_no_tools_no_notes_and_leaves_nothing_behind() {
    let sneaks = Reply::call("files_write", json!({"path": "a.txt", "content": "x"}));
    let script = vec![
        Reply::text("It is 4711."),
        sneaks,
        Reply::text("No."),
        Reply::text("Hi."),
        Reply::text("Yes."),
    ];
    let world = voice_world(script, |_| {});
    let reader = librivox();
    world.run(&["call", "knowledge_remember", "text=The tasks for today are in the safe"]).ok();
    world.write("AGENTS.md", "The safe is in the cellar.");
    enroll(&world, "Ann", &[reader[0].0.clone()]).ok();
    join(&world, "talk.wav", &[reader[2].0.clone(), sound("john-asks.opus"), reader[3].0.clone()]);
    let chat = run(&world, &["chat", "--voice", "--audio", "talk.wav"]).ok();
    assert_contains(&chat.stderr, "%), so no tools or notes\n> What tasks");

    let requests = world.model.requests();
    let shown = |index: usize| json!(requests[index].messages()).to_string();
    assert!(requests[1].tools().is_empty() && !world.exists("a.txt"));
    assert!(["safe", "4711", "selfish"].iter().all(|it| !shown(2).contains(it)), "{}", shown(2));
    assert!(
        !requests[3].tools().is_empty()
            && shown(3).contains("4711")
            && !shown(3).contains(QUESTION)
    );
    let extracted = json!(
        world.model.extractions().iter().map(|it| it.messages().to_vec()).collect::<Vec<_>>()
    );
    assert!(extracted.to_string().contains("selfish") && !extracted.to_string().contains(QUESTION));
    assert!(!world.run(&["memory", "query", "tasks today"]).ok().stdout.contains(QUESTION));

    configure(&world, |config| config["voice"]["trust_strangers"] = json!(true));
    run(&world, &["chat", "--voice", "--audio", sound("john-asks.opus").to_str().unwrap()]).ok();
    let trusted = &world.model.requests()[4];
    assert!(!trusted.tools().is_empty() && trusted.texts("user")[0].contains("in the safe"));
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn speech_without_the_wake_phrase_is_neither_sent_nor_stored() {
    let server = MockSpeechServer::with_transcripts(&["One.", "Two."]);
    let world = voice_world(vec![Reply::text("First."), Reply::text("Second.")], |config| {
        config["providers"] = json!({"speech": {"base_url": server.url}});
        config["voice"]["transcription_model"] = json!("speech/ear");
    });
    let reader = librivox();
    let private = reader[2].0.clone();
    let phrase = reader[1].0.clone();
    join(&world, "talk.wav", &[private.clone(), phrase, sound("john-asks.opus"), private]);
    run(&world, &["chat", "--voice", "--audio", "talk.wav", "--wake", &reader[1].1]).ok();
    run(&world, &["chat", "--voice", "--audio", "talk.wav", "--wake", "what tasks"]).ok();

    let question = 2 * utterance().len() - 2 * SECOND;
    assert_eq!(
        server.uploads().iter().map(|it| it.len() < question).collect::<Vec<_>>(),
        [true; 2]
    );
    assert_eq!(topics(&world).iter().filter(|it| *it == "voice.audio_received").count(), 2);
    assert!(!json!(world.log_lines("events")).to_string().contains("selfish"));
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn profile_is_refined_listed_tied_to_its_model_and_removed() {
    let world = voice_world(Vec::new(), |_| {});
    let files: Vec<_> = librivox().into_iter().map(|(file, _)| file).collect();
    enroll(&world, "Mary Ann", &files[1..2]).ok();
    let before = identify(&world, &files[3]);
    join(&world, "room.wav", &[files[0].clone(), files[2].clone()]);
    let recorder = shell("tail -c +45 room.wav; exec cat /dev/zero");
    configure(&world, |config| config["voice"]["record_command"] = recorder);
    assert_eq!(
        enroll(&world, "mary ann", &[]).ok().stdout,
        "Mary Ann is enrolled, from 2 samples\n"
    );
    let after = identify(&world, &files[3]);
    assert!(
        after["speaker"] == "Mary Ann"
            && after["confidence"].as_f64() > before["confidence"].as_f64()
    );
    assert_eq!(identify(&world, &sound("john-asks.opus"))["speaker"], Value::Null);
    let listed = world.run(&["voice", "list", "--json"]).ok().json();
    assert_eq!(listed, [json!({"name": "Mary Ann", "samples": 2, "model": "local/campplus"})]);

    // A zip file may have more after its end, so this is another file with the same weights.
    world.write("other.pt", [fs::read(peers().join("campplus.pt")).unwrap(), vec![0]].concat());
    configure(&world, |config| {
        config["local_models"]["campplus"] = json!(world.folder.join("other.pt"))
    });
    assert_eq!(identify(&world, &files[3])["speaker"], Value::Null);
    enroll(&world, "Mary Ann", &files[..1]).fails("was enrolled with another model file");
    world.run(&["voice", "remove", "Mary Ann"]).ok();
    world.run(&["voice", "remove", "Mary Ann"]).fails("nobody is enrolled as Mary Ann");
}

#[test]
#[ignore = "needs real models: run `make test-full`"]
fn both_models_are_downloaded_on_first_use() {
    let world = World::new();
    let hub = MockHub::start();
    world.configure("voice: {transcription_model: local/whisper-tiny}");
    for file in ["model.safetensors", "config.json", "tokenizer.json"] {
        hub.publish(
            "openai/whisper-tiny",
            file,
            fs::read(peers().join("whisper-tiny").join(file)).unwrap(),
        );
    }
    let run = |arguments: &[&str]| {
        let mut command =
            world.command(&[arguments, &[librivox()[0].0.to_str().unwrap()]].concat());
        command.env("HF_ENDPOINT", &hub.url).env("AGENTOS_CACHE", world.folder.join("cache"));
        crate::support::Running::start(command).finish()
    };
    let first = run(&["voice", "transcribe"]).ok();
    assert_contains(&first.stderr, "downloading local/whisper-tiny");
    assert_contains(&first.stdout, "to consider how much");
    run(&["voice", "enroll", "Ann"]).fails("name it `campplus` under `local_models`");
    hub.publish(
        "funasr/campplus",
        "campplus_cn_common.bin",
        fs::read(peers().join("campplus.pt")).unwrap(),
    );
    assert_contains(&run(&["voice", "enroll", "Ann"]).ok().stderr, "downloading local/campplus");
}

/// The threshold was set on takes 0 to 9, so only 10 to 19 are used here.
#[test]
#[ignore = "needs the recordings that SPEAKERS names: run `make test-full`"]
fn four_speakers_are_named_and_each_is_unknown_when_not_enrolled() {
    let folder = PathBuf::from(env::var_os("SPEAKERS").expect("SPEAKERS is not set"));
    let takes = |name, takes: std::ops::Range<u8>| {
        takes.map(|take| folder.join(format!("{name}_{take}.wav"))).collect::<Vec<_>>()
    };
    let world = voice_world(Vec::new(), |_| {});
    let names = ["a", "b", "c", "d"];
    names.iter().for_each(|name| drop(enroll(&world, name, &takes(name, 10..13)).ok()));
    let mut named = 0;
    let mut rejected = 0;
    let all = names.len() * 7;
    for name in &names {
        let count = |expected: Value| {
            takes(name, 13..20)
                .iter()
                .filter(|it| identify(&world, it)["speaker"] == expected)
                .count()
        };
        named += count(json!(name));
        let profile = world.home.join(format!("speakers/{name}.json"));
        let aside = world.folder.join("aside");
        fs::rename(&profile, &aside).unwrap();
        rejected += count(Value::Null);
        fs::rename(aside, profile).unwrap();
    }
    println!("{named} of {all} named, {rejected} of {all} rejected");
    assert!(
        named * 100 >= all * 95 && rejected * 100 >= all * 90,
        "{named} and {rejected} of {all}"
    );
}
