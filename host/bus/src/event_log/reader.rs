//! Reads the event log, with every release's lines in today's shape.

use std::{path::PathBuf, time::Duration};

use agentos_protocol::{
    Failure,
    tool::{Content, text_of},
};
use agentos_storage::rotating_log::LogReader;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Follows the events of every process on a home.
pub struct EventLogReader(LogReader);

impl EventLogReader {
    /// Begins with the oldest event that is still kept.
    pub fn from_start(folder: PathBuf) -> Self {
        Self(LogReader::from_start(folder))
    }

    /// Passes over all that has been logged so far.
    pub fn from_end(folder: PathBuf) -> Result<Self, Failure> {
        LogReader::from_end(folder).map(Self)
    }

    /// Returns the events logged since the last time. Those that are no `T` are passed over.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, Failure> {
        let mut events = Vec::new();
        self.each(|event| events.push(event)).map(|()| events)
    }

    /// Works like [`Self::read`], without holding them all at once.
    pub fn each<T: DeserializeOwned>(&mut self, mut take: impl FnMut(T)) -> Result<(), Failure> {
        self.0.each(|mut line: Value| {
            migrate(&mut line);
            serde_json::from_value(line).into_iter().for_each(&mut take);
        })
    }
}

/// Upgrades a line to today's shape. 0.1.0 logged a result's `outcome` as `{"Ok": VALUE}` or
/// `{"Err": ERROR}`, and its time as `elapsed`.
fn migrate(line: &mut Value) -> Option<()> {
    let pointer = match line["topic"].as_str()? {
        "tool.finished" | "tool.failed" => "/payload/result",
        "agent.worker_finished" => "/payload",
        _ => return None,
    };
    let result = line.pointer_mut(pointer)?.as_object_mut()?;
    let outcome = Result::<Value, Value>::deserialize(result.shift_remove("outcome")?).ok()?;
    result.insert("ok".into(), outcome.is_ok().into());
    if let Some(elapsed) = result.shift_remove("elapsed") {
        let content = outcome.clone().unwrap_or(json!([]));
        let text = match &outcome {
            Ok(content) => {
                text_of(&Vec::<Content>::deserialize(content).unwrap_or_default()).into()
            }
            Err(error) => error["message"].clone(),
        };
        let millis = Duration::deserialize(elapsed).ok()?.as_micros() as f64 / 1000.0;
        result.extend([
            ("text".into(), text),
            ("content".into(), content),
            ("millis".into(), millis.into()),
        ]);
    } else if let Ok(text) = &outcome {
        result.insert("text".into(), text.clone());
    }
    result.extend(outcome.err().map(|error| ("error".into(), error)));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_releases_results_read_in_todays_shape() {
        let error = json!({"code": "denied", "message": "no"});
        let content = json!([{"type": "text", "text": "42"}]);
        let elapsed = json!({"secs": 1, "nanos": 500_000});
        for (topic, old, new) in [
            (
                "tool.finished",
                json!({"result": {"outcome": {"Ok": content}, "elapsed": elapsed}}),
                json!({"result": {"ok": true, "text": "42", "content": content, "millis": 1000.5}}),
            ),
            (
                "tool.failed",
                json!({"result": {"outcome": {"Err": error}, "elapsed": elapsed}}),
                json!({"result": {"ok": false, "text": "no", "content": [], "millis": 1000.5, "error": error}}),
            ),
            (
                "agent.worker_finished",
                json!({"outcome": {"Ok": "done"}}),
                json!({"ok": true, "text": "done"}),
            ),
            (
                "agent.worker_finished",
                json!({"outcome": {"Err": error}}),
                json!({"ok": false, "error": error}),
            ),
            ("plugin.own", json!({"outcome": {"Ok": 1}}), json!({"outcome": {"Ok": 1}})),
        ] {
            let mut line = json!({"topic": topic, "payload": old});
            migrate(&mut line);
            assert_eq!(line["payload"], new);
        }
    }
}
