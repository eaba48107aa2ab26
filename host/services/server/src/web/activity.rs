//! The audit trail and plugins' logs, as one list with the newest first.

use std::{collections::VecDeque, ops::ControlFlow, path::Path};

use agentos_bus::blocking;
use agentos_home::{Home, secrets};
use agentos_protocol::Failure;
use agentos_storage::rotating_log::{LogPosition, search_backwards};
use axum::extract::{Query, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    api::{Reply, StateExtractor},
    paging::{Paging, wrong_cursor},
};
use crate::wire;

const DEFAULT_LIMIT: usize = 50;
/// The two logs may hold 64 MiB, which no reply should.
const MAX_LIMIT: usize = 1000;
/// A plugin may log a whole file. The event log keeps the rest.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
const LOG_TOPIC: &str = "tool.log";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Audit,
    Log,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Decision {
    Refused,
    Approved,
    Allowed,
    Skipped,
    Reached,
    Finished,
    Failed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    kind: Option<Kind>,
    /// A tool, or a plugin for all of its tools and handlers.
    tool: Option<String>,
    agent: Option<String>,
    decision: Option<Decision>,
}

impl Filter {
    fn reads(&self, kind: Kind) -> bool {
        self.kind.is_none_or(|only| only == kind)
            && (kind == Kind::Audit || self.decision.is_none())
    }

    /// Returns texts that every matching line has.
    fn texts(&self, kind: Kind) -> Vec<String> {
        let topic = (kind == Kind::Log).then_some(LOG_TOPIC);
        let values = [json!(topic), json!(self.decision), json!(self.agent), json!(self.tool)];
        let quoted = values.iter().filter(|value| !value.is_null()).map(Value::to_string);
        // With no closing quote, since a plugin's name is only the start of its tools'.
        quoted.map(|text| text[..text.len() - 1].to_owned()).collect()
    }

    fn matches(&self, record: &Value) -> bool {
        let tool = record["tool"].as_str().unwrap_or_default();
        let plugin = tool.split('_').next().unwrap_or_default();
        self.tool.as_ref().is_none_or(|wanted| wanted == tool || wanted == plugin)
            && self.agent.as_ref().is_none_or(|wanted| record["agent"] == *wanted)
            && self.decision.is_none_or(|wanted| record["decision"] == json!(wanted))
    }
}

struct ActivityRecord {
    position: LogPosition,
    time: Timestamp,
    json: Value,
}

pub(super) async fn list(
    State(state): StateExtractor,
    Query(mut fields): Query<Map<String, Value>>,
    paging: Paging,
) -> Reply {
    fields.retain(|key, value| key != "limit" && key != "after" && value != "");
    let filter: Filter = wire::parse(fields.into())?;
    let limit = paging.limit.map_or(DEFAULT_LIMIT, |limit| limit.get().min(MAX_LIMIT));
    let cursor = paging.after.as_deref().map_or(Ok([LogPosition::END; 2]), parse_cursor)?;
    let (records, next) =
        blocking(move || read_page(&state.server.home, &filter, cursor, limit)).await?;
    Ok(paging.reply(records, next))
}

/// A cursor has the next record of the audit trail, and that of the event log.
fn parse_cursor(cursor: &str) -> Result<[LogPosition; 2], Failure> {
    let positions = cursor.split_once('-').map(|(audit, log)| (audit.parse(), log.parse()));
    match positions {
        Some((Ok(audit), Ok(log))) => Ok([audit, log]),
        _ => Err(wrong_cursor()),
    }
}

fn read_page(
    home: &Home,
    filter: &Filter,
    [next_audit, next_log]: [LogPosition; 2],
    limit: usize,
) -> Result<(Vec<Value>, Option<String>), Failure> {
    let mut sources = [
        read(&home.audit(), Kind::Audit, filter, next_audit, limit + 1)?,
        read(&home.events(), Kind::Log, filter, next_log, limit + 1)?,
    ];
    let newest = || {
        let source = sources.iter_mut().max_by_key(|it| it.front().map(|record| record.time))?;
        source.pop_front().map(|record| record.json)
    };
    let mut records: Vec<_> = std::iter::from_fn(newest).take(limit).collect();
    // Again, since a secret may have been set after a line was written.
    let mask = secrets::mask(home)?;
    for record in &mut records {
        mask.json(record);
        if let Some(Value::String(message)) = record.get_mut("message") {
            agentos_text::shorten(message, MAX_MESSAGE_BYTES);
        }
    }
    let has_more = sources.iter().any(|source| !source.is_empty());
    let [audit, log] = sources.map(|it| it.front().map_or(LogPosition::START, |it| it.position));
    Ok((records, has_more.then(|| format!("{audit}-{log}"))))
}

fn read(
    folder: &Path,
    kind: Kind,
    filter: &Filter,
    newest: LogPosition,
    count: usize,
) -> Result<VecDeque<ActivityRecord>, Failure> {
    let mut records = VecDeque::new();
    if filter.reads(kind) {
        search_backwards(folder, newest, &filter.texts(kind), |position, line| {
            records.extend(to_record(kind, position, line).filter(|it| filter.matches(&it.json)));
            if records.len() < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    Ok(records)
}

fn to_record(kind: Kind, position: LogPosition, line: Value) -> Option<ActivityRecord> {
    let time = line["time"].as_str()?.parse().ok()?;
    let mut json = match kind {
        Kind::Audit => line,
        Kind::Log if line["topic"] == LOG_TOPIC => {
            let mut payload = line["payload"].as_object()?.clone();
            let call = payload.shift_remove("id")?;
            payload.extend([("time".into(), json!(time)), ("call".into(), call)]);
            payload.into()
        }
        Kind::Log => return None,
    };
    json["kind"] = json!(kind);
    json["tool"].is_string().then_some(ActivityRecord { position, time, json })
}
