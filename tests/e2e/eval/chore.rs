//! A chore, and the judge of the state that it leaves.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Chores {
    pub(super) tuning: Vec<Chore>,
    pub(super) held_out: Vec<Chore>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Chore {
    pub(super) ask: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    setup: Vec<(String, Value)>,
    #[serde(default)]
    pub(super) answer: Vec<String>,
    /// `None` means that the file must be gone.
    #[serde(default)]
    after: BTreeMap<String, Option<Expected>>,
    #[serde(default)]
    pub(super) solution: Vec<(String, Value)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    has: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    lines: Option<usize>,
}

/// The text of each file by its path, and of the lists `tasks` and `notes`.
type State = BTreeMap<String, String>;

/// An empty home and working folder, and the binary with its arguments, ready to run in them.
pub(super) struct Place<'a> {
    pub(super) home: &'a Path,
    pub(super) folder: &'a Path,
    pub(super) agentos: &'a dyn Fn(&[&str]) -> Command,
}

impl Chores {
    pub(super) fn read() -> Self {
        agentos_home::yaml::parse(include_str!("chores.yaml"), Path::new("chores.yaml")).unwrap()
    }
}

impl Chore {
    /// Sets the chore up, has `attempt` do it, and returns what is wrong with the outcome.
    /// `attempt` returns the answer, or why there is none.
    pub(super) fn judge(
        &self,
        place: &Place,
        attempt: impl FnOnce() -> Result<String, String>,
    ) -> Result<(), String> {
        for (path, text) in &self.files {
            let path = place.folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.setup.iter().for_each(|(tool, arguments)| drop(place.call(tool, arguments)));
        let before = place.state();
        let answer = attempt()?;
        let after = place.state();

        if let Some(missing) = self.answer.iter().find(|wanted| !has(&answer, wanted)) {
            return Err(format!("the answer lacks {missing:?}: {answer:?}"));
        }
        for name in before.keys().chain(after.keys()).chain(self.after.keys()) {
            let found = after.get(name);
            let is_right = match self.after.get(name) {
                None => found == before.get(name),
                Some(None) => found.is_none(),
                Some(Some(expected)) => found.is_some_and(|text| expected.is_met_by(text)),
            };
            if !is_right {
                return Err(format!("{name} is wrong: {found:?}"));
            }
        }
        Ok(())
    }
}

impl Expected {
    fn is_met_by(&self, text: &str) -> bool {
        self.has.iter().all(|wanted| has(text, wanted))
            && !self.lacks.iter().any(|unwanted| has(text, unwanted))
            && self.lines.is_none_or(|lines| text.lines().count() == lines)
    }
}

fn has(text: &str, alternatives: &str) -> bool {
    alternatives.split('|').any(|wanted| text.to_lowercase().contains(&wanted.to_lowercase()))
}

impl Place<'_> {
    fn call(&self, tool: &str, arguments: &Value) -> Value {
        let mut command = (self.agentos)(&["call", tool, &arguments.to_string(), "--json"]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{tool}: {output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["data"].take()
    }

    fn state(&self) -> State {
        let tasks = self.call("tasks_list", &serde_json::json!({"when": "all"}));
        let tasks = tasks["items"].as_array().unwrap().iter().map(|task| {
            let [title, status, schedule] =
                ["title", "status", "schedule"].map(|key| task[key].as_str().unwrap_or_default());
            format!("{title} {status} {schedule}\n")
        });
        let notes = texts_under(&self.home.join("knowledge"), "").into_values();
        let mut state = texts_under(self.folder, "");
        state.extend([("tasks".into(), tasks.collect()), ("notes".into(), notes.collect())]);
        state
    }
}

fn texts_under(folder: &Path, prefix: &str) -> State {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let texts = entries.flat_map(|entry| {
        let name = format!("{prefix}{}", entry.file_name().display());
        match fs::read(entry.path()) {
            Ok(bytes) => [(name, String::from_utf8_lossy(&bytes).into_owned())].into(),
            Err(_) => texts_under(&entry.path(), &format!("{name}/")),
        }
    });
    texts.collect()
}
