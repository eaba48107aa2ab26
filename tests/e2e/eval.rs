//! `make eval`: everyday chores for any model, each judged by the state that it leaves.

mod chore;

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use agentos_home::{Home, yaml};
use agentos_mock_model::Reply;
use chore::{Chore, Chores, Place};
use serde_json::{Value, json};

use crate::support::World;

/// A model that needs longer for one chore has not finished it.
const MAX_SECONDS: u32 = 180;

/// Runs `agentos run`, and returns its JSON and what it showed on the way.
fn run(place: &Place, chore: &Chore, options: &[&str]) -> (Value, String) {
    let arguments = [&["run", &chore.ask, "--json"], options].concat();
    let output = (place.agentos)(&arguments).stdin(Stdio::null()).output().unwrap();
    let shown = String::from_utf8_lossy(&output.stderr).into_owned();
    (serde_json::from_slice(&output.stdout).unwrap_or_default(), shown)
}

fn answer(outcome: &Value) -> Result<String, String> {
    let failure = outcome["error"]["message"].as_str().unwrap_or("it ended with no result");
    outcome["text"].as_str().map(str::to_owned).ok_or(failure.to_owned())
}

#[test]
fn judge_passes_each_solution_and_fails_doing_nothing() {
    let Chores { tuning, held_out } = Chores::read();
    assert!(tuning.len() >= 15 && tuning.len() == held_out.len());
    for chore in tuning.iter().chain(&held_out) {
        for is_solved in [true, false] {
            let world = World::new();
            let agentos = |arguments: &[&str]| world.command(arguments);
            let place = Place { home: &world.home, folder: &world.folder, agentos: &agentos };
            let verdict = chore.judge(&place, || {
                if !is_solved {
                    return Ok("Done.".into());
                }
                let calls = chore.solution.iter().map(|(tool, it)| Reply::call(tool, it.clone()));
                let text = format!("Done: {}", chore.answer.join(" "));
                world.model.extend(calls.chain([Reply::text(&text)]));
                answer(&run(&place, chore, &[]).0)
            });
            assert_eq!(verdict.is_ok(), is_solved, "{}: {verdict:?}", chore.ask);
        }
    }
}

/// Returns the part of the user's config that says how to reach their models.
fn model_settings(home: &Home) -> Value {
    let config: Value = yaml::read(&home.config_file()).unwrap();
    let files = home.config().local_models.iter().map(|(name, path)| {
        (name, json!(if path.starts_with("~") { path.clone() } else { home.root().join(path) }))
    });
    let providers = config.get("providers").cloned().unwrap_or(json!({}));
    json!({"format": 1, "providers": providers, "local_models": files.collect::<Value>()})
}

/// Makes a home with the starter assistant, the user's providers and keys, and nothing else.
fn prepare(root: &Path, user: &Home) -> Home {
    fs::remove_dir_all(root).ok();
    fs::create_dir_all(root.join("work")).unwrap();
    let home = Home::open(&root.join("home"), user.cache()).unwrap();
    fs::write(home.config_file(), model_settings(user).to_string()).unwrap();
    let agent = home.agents().join("assistant.yaml");
    let limited = format!("{}\nmax_seconds: {MAX_SECONDS}\n", fs::read_to_string(&agent).unwrap());
    fs::write(agent, limited).unwrap();
    if user.secrets().exists() {
        fs::copy(user.secrets(), home.secrets()).unwrap();
    }
    home
}

/// `MODEL` names the model, and `CHORES` a half or words of the chores to run.
#[test]
#[ignore = "takes minutes, with a model of your choice: make eval"]
fn chores() {
    let model = env::var("MODEL").expect("MODEL names the model");
    let wanted = env::var("CHORES").unwrap_or_default();
    let binary = env::var("AGENTOS_BINARY").unwrap_or(env!("CARGO_BIN_EXE_agentos").into());
    let user = Home::from_environment().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("chore");
    let folder = root.join("work");
    let agentos = |arguments: &[&str]| {
        let mut command = Command::new(&binary);
        command.args(arguments).current_dir(&folder);
        command.env("AGENTOS_HOME", root.join("home")).env("AGENTOS_CACHE", user.cache());
        command
    };
    prepare(&root, &user);
    if model.starts_with("local/") && !user.config().local_models.contains_key(&model[6..]) {
        assert!(agentos(&["models", "pull", &model]).status().unwrap().success());
    }
    let greeting = agentos(&["run", "Hello", "--model", &model]).stdin(Stdio::null()).status();
    println!("The greeting ended with {}\n", greeting.unwrap());

    let Chores { tuning, held_out } = Chores::read();
    let mut totals = Vec::new();
    for (half, mut chores) in [("tuning", tuning), ("held-out", held_out)] {
        chores.retain(|chore| half == wanted || chore.ask.contains(&wanted));
        let mut finished = 0;
        let mut tokens = 0;
        let mut seconds = 0.0;
        for chore in &chores {
            let home = prepare(&root, &user);
            let place = Place { home: home.root(), folder: &folder, agentos: &agentos };
            let mut cost = String::new();
            let mut steps = String::new();
            let verdict = chore.judge(&place, || {
                let started = Instant::now();
                let outcome;
                (outcome, steps) = run(&place, chore, &["--model", &model]);
                let taken = started.elapsed().as_secs_f64();
                let [read, written] = ["input_tokens", "output_tokens"]
                    .map(|key| outcome["usage"][key].as_u64().unwrap_or(0));
                cost = format!("{read:6} in {written:4} out {taken:5.1} s");
                tokens += read + written;
                seconds += taken;
                answer(&outcome)
            });
            println!("{} {cost}  {}", if verdict.is_ok() { "ok  " } else { "FAIL" }, chore.ask);
            match verdict {
                Ok(()) => finished += 1,
                Err(why) => steps.lines().chain(why.lines()).for_each(|it| println!("       {it}")),
            }
        }
        let count = chores.len();
        totals.extend((count > 0).then(|| {
            format!("{half}: {finished} of {count} finished, {tokens} tokens, {seconds:.0} s")
        }));
    }
    assert!(!totals.is_empty(), "no chore matches CHORES={wanted}");
    println!("\n{model}\n{}", totals.join("\n"));
}
