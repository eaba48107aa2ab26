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
const WARN_AT: u32 = 2;
const STOP_AT: u32 = 4;

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Continue,
    Warn,
    Stop,
}

#[derive(Default)]
pub(crate) struct Repetition {
    seen: HashSet<u64>,
    previous_calls: Vec<u64>,
    stale_steps: u32,
}

impl Repetition {
    pub(crate) fn judge(&mut self, calls: &[ToolCall], results: &[ToolResult]) -> Verdict {
        let calls: Vec<u64> = calls.iter().map(call_digest).collect();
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
            ..WARN_AT => Verdict::Continue,
            WARN_AT..STOP_AT => Verdict::Warn,
            STOP_AT.. => Verdict::Stop,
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

    use super::{Verdict::*, *};

    /// Each step is a letter for its call and a digit for its result.
    fn verdicts(steps: &str) -> Vec<Verdict> {
        let mut repetition = Repetition::default();
        let judge = |step: &str| {
            let (id, tool) = (CallId::random(), ToolName::new(&step[..1]));
            let call = ToolCall { id: id.clone(), tool: tool.clone(), arguments: ().into() };
            let outcome = Ok(ToolOutput::from_text(&step[1..]));
            let result = ToolResult { id, tool, outcome, changes: vec![], elapsed: Duration::ZERO };
            repetition.judge(&[call], &[result])
        };
        steps.split(' ').map(judge).collect()
    }

    #[test]
    fn same_call_is_warned_then_stopped_whatever_it_returns() {
        for steps in ["a1 a1 a1 a1 a1", "a1 a2 a3 a4 a5"] {
            assert_eq!(verdicts(steps), [Continue, Continue, Warn, Warn, Stop]);
        }
    }

    #[test]
    fn cycle_is_stopped() {
        assert_eq!(verdicts("a1 b1 c1 a1 b1 c1 a1").last(), Some(&Stop));
    }

    #[test]
    fn checking_again_between_changes_is_not_a_loop() {
        for steps in ["t1 a1 t1 b1 t1 c1 t1 d1 t1", "a1 b1 c1 d1 w1 a2 b2 c2 d2"] {
            assert!(verdicts(steps).iter().all(|verdict| *verdict == Continue), "{steps}");
        }
    }
}
