//! How a batch was scheduled. Calls are numbered from 1.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use agentos_protocol::tool::{CallDependency, ToolCall, ToolResult};

use super::{calls, text};

pub(crate) struct Phase {
    pub(crate) calls: Range<usize>,
    pub(crate) reason: Option<String>,
    pub(crate) waits: Vec<CallDependency>,
}

pub(crate) fn schedule(
    phases: &[Phase],
    calls: &[ToolCall],
    results: &[ToolResult],
    wall_time: Duration,
) -> String {
    let mut lines = Vec::new();
    for (number, phase) in phases.iter().enumerate() {
        let reason = phase.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let count = text::count(phase.calls.len(), "call");
        lines.push(format!("phase {}: {count}{reason}", number + 1));
        let mut waits = BTreeMap::<usize, Vec<&CallDependency>>::new();
        phase.waits.iter().for_each(|wait| waits.entry(wait.call).or_default().push(wait));
        for index in phase.calls.clone() {
            let Some((call, result)) = calls.get(index).zip(results.get(index)) else { break };
            let summary = calls::summary(call);
            let elapsed = milliseconds(result.elapsed);
            lines.push(format!("  {}. {summary} ({elapsed})", index + 1));
            for CallDependency { on, reason, .. } in waits.remove(&index).unwrap_or_default() {
                lines.push(format!("       waits for {}: {reason}", on + 1));
            }
        }
    }
    let in_order: Duration = results.iter().map(|result| result.elapsed).sum();
    lines.push(format!(
        "{} took {}, against {} in order: a speed-up of {:.1}x",
        text::count(calls.len(), "call"),
        milliseconds(wall_time),
        milliseconds(in_order),
        in_order.div_duration_f64(wall_time.max(Duration::from_nanos(1))),
    ));
    lines.join("\n")
}

fn milliseconds(duration: Duration) -> String {
    format!("{:.1} ms", duration.as_secs_f64() * 1000.0)
}

#[cfg(test)]
mod tests {
    use agentos_protocol::{CallId, ToolName};
    use serde_json::json;

    use super::*;

    #[test]
    fn schedule_names_each_wait_and_the_speed_up() {
        let calls = [("write", "a"), ("read", "b"), ("read", "a")].map(|(tool, path)| ToolCall {
            id: CallId::random(),
            tool: ToolName::new(tool),
            arguments: json!({"path": path}),
        });
        let results = calls.clone().map(|ToolCall { id, tool, .. }| {
            let elapsed = Duration::from_millis(10);
            ToolResult { id, tool, outcome: Ok(Default::default()), changes: vec![], elapsed }
        });
        let waits = vec![CallDependency { call: 2, on: 0, reason: "both use a".to_owned() }];
        let phases = [Phase { calls: 0..3, reason: None, waits }];
        let expected = "\
phase 1: 3 calls
  1. write path=a (10.0 ms)
  2. read path=b (10.0 ms)
  3. read path=a (10.0 ms)
       waits for 1: both use a
3 calls took 20.0 ms, against 30.0 ms in order: a speed-up of 1.5x";
        assert_eq!(schedule(&phases, &calls, &results, Duration::from_millis(20)), expected);
    }
}
