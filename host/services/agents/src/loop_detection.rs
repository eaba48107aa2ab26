//! Notices when a model goes round in circles.
//!
//! A step is stale when it makes the very calls of the step before, or when each of its calls has
//! been made before with the same result. That catches cycles of any length, and leaves alone a
//! model that reads a file again after changing it.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use agentos_protocol::tool::{ToolCall, ToolOutput, ToolResult};

/// One repeat is often deliberate. After the warning, the model has two steps to change course.
const WARN_AT_STALE_STEPS: u32 = 2;
const STOP_AT_STALE_STEPS: u32 = 4;

#[derive(Debug, PartialEq)]
pub(crate) enum LoopAction {
    Continue,
    Warn,
    Stop,
}

#[derive(Default)]
pub(crate) struct LoopDetector {
    seen: HashSet<u64>,
    previous_calls: Vec<u64>,
    stale_steps: u32,
    /// The calls from the last step that changed a file on.
    since_change: HashSet<u64>,
}

impl LoopDetector {
    /// Returns whether each call has been made before, with no other change since. A small model
    /// does that when it should answer.
    pub(crate) fn repeats(&self, calls: &[ToolCall]) -> bool {
        calls.iter().all(|call| self.since_change.contains(&call_digest(call)))
    }

    pub(crate) fn observe(&mut self, calls: &[ToolCall], results: &[ToolResult]) -> LoopAction {
        let calls: Vec<u64> = calls.iter().map(call_digest).collect();
        if results.iter().any(|result| !result.changes.is_empty()) {
            self.since_change.clear();
        }
        self.since_change.extend(&calls);
        let mut learned = false;
        for (call, result) in calls.iter().zip(results) {
            let outcome =
                result.outcome.as_ref().map(ToolOutput::text).map_err(|error| &error.message);
            learned |= self.seen.insert(digest((call, outcome)));
        }
        let stale = !learned || calls == self.previous_calls;
        self.stale_steps = if stale { self.stale_steps + 1 } else { 0 };
        self.previous_calls = calls;
        match self.stale_steps {
            ..WARN_AT_STALE_STEPS => LoopAction::Continue,
            WARN_AT_STALE_STEPS..STOP_AT_STALE_STEPS => LoopAction::Warn,
            STOP_AT_STALE_STEPS.. => LoopAction::Stop,
        }
    }
}

fn call_digest(call: &ToolCall) -> u64 {
    let mut arguments = call.arguments.clone();
    arguments.sort_all_objects();
    digest((&call.tool, arguments.to_string()))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use agentos_protocol::{CallId, ToolName};

    use super::{LoopAction::*, *};

    /// Each step is a letter for its call and a digit for its result.
    fn actions(steps: &str) -> Vec<LoopAction> {
        let mut detector = LoopDetector::default();
        let observe = |step: &str| {
            let id = CallId::random();
            let tool = ToolName::new(&step[..1]);
            let call = ToolCall { id: id.clone(), tool: tool.clone(), arguments: ().into() };
            let outcome = Ok(ToolOutput::from_text(&step[1..]));
            let result = ToolResult { id, tool, outcome, changes: vec![], elapsed: Duration::ZERO };
            detector.observe(&[call], &[result])
        };
        steps.split(' ').map(observe).collect()
    }

    #[test]
    fn same_call_is_warned_then_stopped_whatever_it_returns() {
        for steps in ["a1 a1 a1 a1 a1", "a1 a2 a3 a4 a5"] {
            assert_eq!(actions(steps), [Continue, Continue, Warn, Warn, Stop]);
        }
    }

    #[test]
    fn cycle_is_stopped() {
        assert_eq!(actions("a1 b1 c1 a1 b1 c1 a1").last(), Some(&Stop));
    }

    #[test]
    fn checking_again_between_changes_is_not_a_loop() {
        for steps in ["t1 a1 t1 b1 t1 c1 t1 d1 t1", "a1 b1 c1 d1 w1 a2 b2 c2 d2"] {
            assert!(actions(steps).iter().all(|action| *action == Continue), "{steps}");
        }
    }
}
