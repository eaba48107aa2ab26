//! What the monitor knows, from the log's lines. They are read as plain JSON, since long values in
//! them are cut short and other releases write there too.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    fmt,
    time::Duration,
};

use agentos_protocol::model::Usage;
use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;

use crate::render::text;

const MAX_EVENTS: usize = 1000;
/// A tool's latencies are those of its last calls.
const MAX_LATENCY_SAMPLES: usize = 1000;
const MAX_DETAIL_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct MonitorStats {
    /// The time of the first line that is counted.
    pub(super) since: Option<Timestamp>,
    pub(super) processes: BTreeMap<u64, ProcessStatus>,
    pub(super) tools: HashMap<String, ToolStats>,
    /// Each model's requests and tokens.
    pub(super) models: BTreeMap<String, (u64, Usage)>,
    pub(super) events: VecDeque<EventRow>,
}

#[derive(Default)]
pub(super) struct ProcessStatus {
    pub(super) command: String,
    /// Each service with its problem, if it has one.
    pub(super) services: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub(super) struct ToolStats {
    pub(super) count: u64,
    pub(super) failed: u64,
    times: VecDeque<Duration>,
}

impl ToolStats {
    /// Returns the median, the 95th percentile and the longest.
    pub(super) fn latencies(&self) -> Option<[Duration; 3]> {
        let mut times = Vec::from(self.times.clone());
        times.sort_unstable();
        let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        (!times.is_empty()).then(|| [50, 95, 100].map(at))
    }
}

/// Returns the string at `pointer`, made safe to show.
fn text_at(value: &Value, pointer: &str) -> Option<String> {
    Some(text::one_line(value.pointer(pointer)?.as_str()?, MAX_DETAIL_CHARS))
}

impl MonitorStats {
    pub(super) fn add(&mut self, line: &Value) {
        let row = EventRow::of(line);
        self.since = self.since.or(row.time);
        let field = |pointer| text_at(&line["payload"], pointer);
        let name = |pointer| field(pointer).unwrap_or_default();
        let process = self.processes.entry(row.process).or_default();
        match row.topic.as_str() {
            "cli.command_executed" => {
                process.command = name("/command");
                for service in line["payload"]["services"].as_array().into_iter().flatten() {
                    process.services.entry(text_at(service, "").unwrap_or_default()).or_default();
                }
            }
            "cli.command_ended" => drop(self.processes.remove(&row.process)),
            "system.health" => drop(process.services.insert(name("/service"), field("/problem"))),
            "system.service_restarting" => {
                process.services.insert(name("/service"), Some(name("/reason")));
            }
            "tool.finished" | "tool.failed" => {
                let calls = self.tools.entry(name("/call/tool")).or_default();
                calls.count += 1;
                calls.failed += u64::from(row.is_failure);
                calls.times.extend(elapsed(line));
                calls.times.drain(..calls.times.len().saturating_sub(MAX_LATENCY_SAMPLES));
            }
            "model.completed" => {
                let (requests, usage) = self.models.entry(name("/model")).or_default();
                *requests += 1;
                *usage += Usage::deserialize(&line["payload"]["usage"]).unwrap_or_default();
            }
            _ => {}
        }
        self.events.push_back(row);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }

    pub(super) fn reset(&mut self) {
        let processes = std::mem::take(&mut self.processes);
        *self = Self { since: Some(Timestamp::now()), processes, ..Self::default() };
    }
}

/// Returns a call's duration, or `None` for a call that was refused before it ran.
fn elapsed(line: &Value) -> Option<Duration> {
    let millis = line.pointer("/payload/result/millis")?.as_f64()?;
    Duration::try_from_secs_f64(millis / 1000.0).ok().filter(|it| !it.is_zero())
}

pub(super) fn short_time(time: Duration) -> String {
    match time.as_secs_f64() * 1000.0 {
        millis if millis < 10.0 => format!("{millis:.2} ms"),
        millis if millis < 1000.0 => format!("{millis:.0} ms"),
        millis => format!("{:.1} s", millis / 1000.0),
    }
}

/// One event, for a person.
pub(super) struct EventRow {
    time: Option<Timestamp>,
    process: u64,
    topic: String,
    detail: String,
    pub(super) is_failure: bool,
}

impl EventRow {
    pub(super) fn of(line: &Value) -> Self {
        const PROBLEMS: [&str; 4] =
            ["/result/error/message", "/error/message", "/problem", "/reason"];
        const SUBJECTS: [&str; 7] =
            ["/call/tool", "/tool", "/command", "/service", "/source", "/agent", "/model"];
        const TEXTS: [&str; 5] = ["/text", "/message", "/title", "/decision", "/model/model"];
        let payload = &line["payload"];
        let first = |pointers: &[&str]| pointers.iter().find_map(|it| text_at(payload, it));
        let tokens = Usage::deserialize(&payload["usage"])
            .ok()
            .map(|usage| format!("{} tokens in, {} out", usage.input_tokens, usage.output_tokens));
        let topic = text_at(line, "/topic").unwrap_or_default();
        let problem = first(&PROBLEMS);
        let is_failure = problem.is_some() && topic != "tool.approval_requested";
        let parts =
            [first(&SUBJECTS), elapsed(line).map(short_time), tokens, problem, first(&TEXTS)];
        Self {
            time: Timestamp::deserialize(&line["time"]).ok(),
            process: line["process"].as_u64().unwrap_or_default(),
            detail: parts.into_iter().flatten().collect::<Vec<_>>().join("  "),
            topic,
            is_failure,
        }
    }
}

impl fmt::Display for EventRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, process, topic, detail, .. } = self;
        let time =
            time.unwrap_or_default().to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S");
        formatter.write_str(format!("{time} {process:>7}  {topic:<26} {detail}").trim_end())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stats_of(lines: impl IntoIterator<Item = (&'static str, Value)>) -> MonitorStats {
        let mut stats = MonitorStats::default();
        for (topic, payload) in lines {
            stats.add(&json!({"process": 7, "topic": topic, "payload": payload}));
        }
        stats
    }

    #[test]
    fn refused_call_counts_but_has_no_latency() {
        let call = |secs| json!({"call": {"tool": "t"}, "result": {"millis": secs * 1000}});
        let mut refused = call(0);
        refused["result"]["error"] = json!({"message": "no"});
        let finished = (1..=100).map(|seconds| ("tool.finished", call(seconds)));
        let calls = &stats_of(finished.chain([("tool.failed", refused)])).tools["t"];
        assert_eq!((calls.count, calls.failed), (101, 1));
        assert_eq!(calls.latencies(), Some([50, 95, 100].map(Duration::from_secs)));
    }

    #[test]
    fn service_is_unhealthy_until_it_says_otherwise_and_its_words_cannot_steer_the_terminal() {
        let started = ("cli.command_executed", json!({"command": "chat", "services": ["models"]}));
        let down = ("system.service_restarting", json!({"service": "models", "reason": "\x1b[2J"}));
        let up = ("system.health", json!({"service": "models", "problem": null}));
        let problem = |stats: MonitorStats| stats.processes[&7].services["models"].clone();
        let shown = problem(stats_of([started.clone(), down.clone()])).unwrap();
        assert!(shown.ends_with("[2J") && !shown.contains('\x1b'), "{shown:?}");
        assert_eq!(problem(stats_of([started.clone(), down, up])), None);
        assert!(stats_of([started, ("cli.command_ended", json!({}))]).processes.is_empty());
    }
}
