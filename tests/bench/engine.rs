//! The embedded engine against llama.cpp built for this processor, on SmolLM2-1.7B at 4 bits.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use agentos_inference::{ChatModel, LoadOptions, Progress, Prompt};
use agentos_test_models::peers;
use serde_json::{Value, json};

use crate::{Finding, Kibibytes, medians, pseudo_terminal, report, scratch};

const GENERATED_TOKENS: u32 = 64;
/// Nine tenths of the speed.
const SPEED_TARGET: Option<f64> = Some(1.0 / 0.9);
const SENTENCE: &str = "The harbour froze in January, and the ferry stayed at its berth. ";
const TASK: &str = "Write a long story about this winter.";

fn model() -> PathBuf {
    peers().join("smollm2-1.7b.gguf")
}

/// Returns the prompt's length, and the time for each of its tokens and for each that is generated.
fn time_engine(chat: &mut ChatModel, instructions: String) -> (u32, [Duration; 2]) {
    let messages = vec![
        json!({"role": "system", "content": instructions}),
        json!({"role": "user", "content": TASK}),
    ];
    let prompt = Prompt { messages, temperature: Some(0.0), ..Prompt::default() };
    let started = Instant::now();
    let mut read = 0;
    let mut written = Vec::new();
    let stopped = chat.generate(&prompt, |progress| {
        match progress {
            Progress::Prefill { total, .. } => read = total as u32,
            Progress::Token(_) => written.push(started.elapsed()),
        }
        written.len() <= GENERATED_TOKENS as usize
    });
    assert!(stopped.is_err(), "the reply ended early");
    (
        read,
        [written[0] / read, (written[GENERATED_TOKENS as usize] - written[0]) / GENERATED_TOKENS],
    )
}

fn llama_bench(arguments: &[&str]) -> Command {
    let threads = thread::available_parallelism().unwrap().to_string();
    let mut command = Command::new(peers().join("llama-native/bin/llama-bench"));
    command.arg("--model").arg(model()).args(arguments);
    command.args(["--threads", &threads, "--repetitions", "1", "--output", "json"]);
    command
}

/// Measures the same two times by llama.cpp's own clock.
fn time_llama_cpp(prompt_tokens: u32) -> [Duration; 2] {
    let [read, written] = [prompt_tokens, GENERATED_TOKENS].map(|count| count.to_string());
    [["-p", &read, "-n", "0", "-d", "0"], ["-p", "0", "-n", &written, "-d", &read]].map(|test| {
        let output = llama_bench(&test).output().unwrap();
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        Duration::from_secs_f64(1.0 / results[0]["avg_ts"].as_f64().unwrap())
    })
}

fn speeds() -> Vec<Finding> {
    let mut chat = ChatModel::load(&model(), &LoadOptions::default(), |_| {}).unwrap();
    let mut round = 0;
    let mut findings = Vec::new();
    for (length, sentences) in [("short", 4), ("long", 72)] {
        let [reading, writing, their_reading, their_writing] = medians(1, || {
            round += 1;
            let (read, ours) =
                time_engine(&mut chat, format!("{round}. {}", SENTENCE.repeat(sentences)));
            let theirs = time_llama_cpp(read);
            [ours[0], ours[1], theirs[0], theirs[1]]
        });
        for (what, ours, theirs) in
            [("of", reading, their_reading), ("after", writing, their_writing)]
        {
            let what = format!("One token {what} a {length} prompt");
            findings.push(Finding {
                what,
                ours,
                baseline: ("llama.cpp", theirs),
                target: SPEED_TARGET,
            });
        }
    }
    findings
}

fn agentos(home: &Path, arguments: &[&str]) -> Command {
    let config = json!({"model": "local/laptop", "local_models": {"laptop": model()}});
    fs::write(home.join("config.yaml"), config.to_string()).unwrap();
    fs::create_dir_all(home.join("work")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
    command.args(arguments).current_dir(home.join("work")).env("AGENTOS_HOME", home);
    command.env("AGENTOS_CACHE", home.join("cache")).stdin(Stdio::null());
    command
}

/// Runs a program to its end, and returns the most memory that it held.
fn peak_memory(mut command: Command) -> Kibibytes {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|it| it.trim_end_matches("kB").trim().parse().ok()).unwrap_or(peak);
        thread::sleep(Duration::from_millis(50));
    }
    assert!(child.wait().unwrap().success());
    Kibibytes(peak)
}

fn memory() -> Finding<Kibibytes> {
    let home = scratch("engine-memory");
    fs::create_dir(home.join("agents")).unwrap();
    let agent = json!({"instructions": SENTENCE.repeat(90), "tools": []});
    fs::write(home.join("agents/reader.yaml"), agent.to_string()).unwrap();
    assert!(agentos(&home, &["tools"]).output().unwrap().status.success());
    let question = ["run", "In which month did the harbour freeze?", "--agent", "reader"];
    Finding {
        what: "Peak memory of `agentos run`, at about 1,500 tokens".into(),
        ours: peak_memory(agentos(&home, &question)),
        baseline: (
            "llama.cpp",
            peak_memory(llama_bench(&["-p", "1500", "-n", "0", "--no-warmup"])),
        ),
        target: Some(1.2),
    }
}

/// Measures the time from the start of the process to the first word of its answer. If the model
/// makes a call instead, the time is that to the call's end, which is later than its first token.
fn first_token(home: &Path, question: &str) -> Duration {
    // Only a terminal gets the answer as it is written.
    let (mut terminal, screen) = pseudo_terminal::open();
    let mut command = agentos(home, &["run", question]);
    command.stdout(screen).stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    drop(command);
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let calls = thread::spawn(move || {
        let calls = lines.filter(|line| line.starts_with(['✓', '✗']));
        calls.map(|_| started.elapsed()).min()
    });
    terminal.read_exact(&mut [0]).unwrap();
    let first_word = started.elapsed();
    assert!(child.wait().unwrap().success());
    calls.join().unwrap().map_or(first_word, |call| call.min(first_word))
}

pub(crate) fn second_run() -> Finding {
    let [first, second] = medians(1, || {
        let home = scratch("engine-runs");
        // Plugins are compiled beforehand, so that the first run differs only in its prompt.
        assert!(
            agentos(&home, &["call", "knowledge_context", "message=Hi"])
                .output()
                .unwrap()
                .status
                .success()
        );
        ["Hello", "Good morning"].map(|it| first_token(&home, it))
    });
    let what = "A second `agentos run`, to its first token".into();
    Finding { what, ours: second, baseline: ("the first", first), target: Some(0.1) }
}

pub(crate) fn run() -> bool {
    report(speeds()) & report(vec![memory()])
}
