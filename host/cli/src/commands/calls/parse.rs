//! Calls as people write them. The orchestrator checks the arguments, and gives them their types.

use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    tool::{MAX_ARGUMENT_BYTES, MAX_BATCH_CALLS, ToolCall, arguments_too_large, batch_too_large},
};
use agentos_text::json;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::arguments::USAGE;

const BATCH_FORMAT_HINT: &str =
    r#"A batch is a JSON array of {"tool": "NAME", "arguments": {...}}."#;

/// Twenty JSON values for each call of the largest batch.
const MAX_BATCH_VALUES: usize = 2_000_000;
/// Room for the tool's name and the keys around the arguments.
const ENTRY_OVERHEAD_BYTES: usize = 1024;

/// Parses one JSON object, or `key=value` words.
pub(super) fn arguments(words: &[String]) -> Result<Value, Failure> {
    let wrong = |problem: String| {
        Failure::new(USAGE, problem).hint("Give key=value pairs, or one JSON object in quotes.")
    };
    if let [json] = words
        && json.trim_start().starts_with('{')
    {
        return serde_json::from_str(json).map_err(|error| {
            wrong(format!("the arguments are not valid JSON: {}", json::describe_error(&error)))
        });
    }
    let mut fields = Map::new();
    for word in words {
        let pair = word.split_once('=').filter(|(key, _)| !key.is_empty() && !key.starts_with('{'));
        let (key, value) = pair.ok_or_else(|| wrong(format!("`{word}` is not key=value")))?;
        if fields.insert(key.to_owned(), value.into()).is_some() {
            return Err(wrong(format!("`{key}` is given twice")));
        }
    }
    Ok(fields.into())
}

/// Parses a batch. `source` names it in errors.
pub(super) fn batch(text: &str, source: &str) -> Result<Vec<ToolCall>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct BatchEntry {
        tool: ToolName,
        arguments: Option<Value>,
    }

    check_limits(text.as_bytes())?;
    let wrong =
        |problem: String| Failure::failed(format!("{source}{problem}")).hint(BATCH_FORMAT_HINT);
    let entries: Vec<Value> = serde_json::from_str(text)
        .map_err(|error| wrong(format!(": {}", json::describe_error(&error))))?;
    let call = |(index, entry): (usize, Value)| {
        let BatchEntry { tool, arguments } = serde_json::from_value(entry)
            .map_err(|error| wrong(format!(", entry {}: {error}", index + 1)))?;
        let arguments = arguments.unwrap_or_else(|| Map::new().into());
        Ok(ToolCall { id: CallId::random(), tool, arguments })
    };
    entries.into_iter().enumerate().map(call).collect()
}

/// Checks a batch's size before parsing, which is what takes the time and the memory.
fn check_limits(batch: &[u8]) -> Result<(), Failure> {
    let mut calls = 0;
    // Where the current entry starts, in bytes and in values.
    let mut entry = (0, 0);
    let check_size = |bytes| match bytes > MAX_ARGUMENT_BYTES + ENTRY_OVERHEAD_BYTES {
        true => Err(arguments_too_large()),
        false => Ok(()),
    };
    let mut values = 0;
    for item in json::items(batch) {
        values += item.values;
        check_size(item.offset - entry.0)?;
        if item.depth == 1 {
            calls += 1;
            entry = (item.offset, values);
        } else if values - entry.1 > json::MAX_VALUES {
            return Err(json::too_many_values(&format!("call {calls}")));
        }
        if values > MAX_BATCH_VALUES && calls > MAX_BATCH_CALLS {
            return Err(batch_too_large(format_args!("at least {calls}")));
        } else if values > MAX_BATCH_VALUES {
            let problem = format!("the batch is over the limit of {MAX_BATCH_VALUES} JSON values");
            return Err(Failure::new(Code::LIMIT, problem).hint("Split it into smaller batches."));
        }
    }
    check_size(batch.trim_ascii_end().len() - entry.0.min(batch.trim_ascii_end().len()))?;
    if calls > MAX_BATCH_CALLS { Err(batch_too_large(calls)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(words: &[&str]) -> Result<Value, Failure> {
        arguments(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn values_stay_strings_and_keep_their_equals_signs() {
        let expected = json!({"limit": "5", "new": "a={b}", "old": ""});
        assert_eq!(parsed(&["limit=5", "new=a={b}", "old="]), Ok(expected));
        assert_eq!(parsed(&[r#"{"old": "a=b"}"#]), Ok(json!({"old": "a=b"})));
    }

    #[test]
    fn malformed_arguments_are_wrong_usage() {
        for words in [&["a.txt"][..], &["{oops"], &["a=1", "a=2"], &[r#"{"a":"="}"#, "b=1"]] {
            assert_eq!(parsed(words).unwrap_err().code, USAGE, "{words:?}");
        }
    }

    #[test]
    fn bad_batch_entry_is_named() {
        let failure = batch(r#"[{"tool": "a"}, {"tool": "b", "args": {}}]"#, "b.json").unwrap_err();
        assert!(failure.message.starts_with("b.json, entry 2: unknown field `args`"), "{failure}");
    }
}
