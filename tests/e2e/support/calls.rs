//! Calling tools with no model.

use agentos_test_trees::{Snapshot, populate, snapshot};
use serde_json::{Value, json};

use super::{World, assert_contains};

/// One line of `--json` output.
#[derive(Debug)]
pub(crate) struct Called(pub(crate) Value);

impl Called {
    #[track_caller]
    pub(crate) fn text(&self) -> &str {
        assert_eq!(self.0["ok"], true, "{}", self.0);
        self.0["text"].as_str().unwrap()
    }

    /// Returns the text of a listing, without each file's size and dates.
    #[track_caller]
    pub(crate) fn names(&self) -> String {
        let name = |line: &str| format!("{}\n", line.split_once("  (").map_or(line, |it| it.0));
        self.text().lines().map(name).collect()
    }

    #[track_caller]
    pub(crate) fn fails(&self, code: &str, message: &str) {
        assert_eq!(self.0["error"]["code"], code, "{}", self.0);
        assert_contains(self.0["error"]["message"].as_str().unwrap(), message);
    }
}

pub(crate) fn batch_of(calls: &[(&str, Value)]) -> String {
    let call = |(tool, arguments): &(&str, Value)| json!({"tool": tool, "arguments": arguments});
    Value::from_iter(calls.iter().map(call)).to_string()
}

impl World {
    /// See [`populate`] for the form of the entries.
    pub(crate) fn with_files(entries: &[&str]) -> Self {
        let world = Self::new();
        populate(&world.folder, entries);
        world
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        snapshot(&self.folder)
    }

    pub(crate) fn configure(&self, yaml: &str) {
        self.write(self.home.join("config.yaml"), yaml);
    }

    pub(crate) fn define_agent(&self, name: &str, yaml: &str) {
        self.write(self.home.join(format!("agents/{name}.yaml")), yaml);
    }

    #[track_caller]
    pub(crate) fn call_tool(&self, tool: &str, arguments: Value) -> Called {
        let output = self.run(&["call", tool, &arguments.to_string(), "--json"]);
        let line = output.json().pop().expect(&output.stderr);
        output.exits(if line["ok"] == true { 0 } else { 1 });
        Called(line)
    }

    #[track_caller]
    pub(crate) fn run_batch(&self, calls: &[(&str, Value)]) -> Vec<Called> {
        let output = self.pipe(&["batch", "-", "--json"], batch_of(calls));
        assert_eq!(output.json().len(), calls.len(), "{}", output.stderr);
        output.json().into_iter().map(Called).collect()
    }

    /// The lines of the audit trail or of the event log.
    pub(crate) fn log_lines(&self, log: &str) -> Vec<Value> {
        agentos_storage::rotating_log::LogReader::from_start(self.home.join(log)).read().unwrap()
    }
}
