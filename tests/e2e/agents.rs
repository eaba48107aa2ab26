//! Agents that plan, reflect and work together.

mod compaction;
mod files;
mod goals;
mod grants;
mod memory;
mod plan_overlap;
mod planner;
mod routing;
mod shell;
mod workers;

use agentos_mock_model::{Reply, Request};
use serde_json::{Value, json};

use crate::{
    conversation::{MODELS, write},
    support::World,
};

pub(crate) fn plan(steps: &[(&str, Value)]) -> Reply {
    let step = |(tool, arguments): &(&str, Value)| json!({"tool": tool, "arguments": arguments});
    Reply::call("submit_plan", json!({"steps": Value::from_iter(steps.iter().map(step))}))
}

pub(crate) fn verdict(met: bool, text: &str) -> Reply {
    Reply::call("submit_verdict", json!({"met": met, "text": text}))
}

/// A step that shows each time that it is run.
fn append(line: &str) -> (&'static str, Value) {
    ("steady_append", json!({"path": "log.txt", "line": line, "millis": 0}))
}

/// A step that waits for approval.
fn careful() -> (&'static str, Value) {
    ("steady_careful", json!({"path": "careful.txt"}))
}

fn last_said(request: &Request) -> &str {
    request.texts("user").pop().unwrap()
}

impl World {
    fn with_steady(script: impl IntoIterator<Item = Reply>) -> Self {
        let world = Self::with_script(script);
        world.install("steady", &["--allow-write", "."]);
        world
    }

    fn latest_goal(&self) -> Value {
        self.run(&["goals", "list", "--json"]).ok().json().remove(0)
    }

    fn latest_goal_id(&self) -> String {
        self.latest_goal()["id"].as_str().unwrap().to_owned()
    }

    /// The requests of the conversation that starts with this text.
    fn requests_for(&self, opening: &str) -> Vec<Request> {
        let requests = self.model.requests().into_iter();
        requests.filter(|request| request.texts("user")[0].starts_with(opening)).collect()
    }
}
