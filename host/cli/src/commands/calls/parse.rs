//! Calls as people write them. The orchestrator checks the arguments, and gives them their types.

use agentos_home::text::json_problem;
use agentos_protocol::{CallId, Failure, ToolName, tool::ToolCall};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::arguments::USAGE;

const ENTRY_FORM: &str = r#"A batch is a JSON array of {"tool": "NAME", "arguments": {...}}."#;

/// One JSON object, or `key=value` words.
pub(super) fn arguments(words: &[String]) -> Result<Value, Failure> {
    let wrong = |problem: String| {
        Failure::new(USAGE, problem).hint("Give key=value pairs, or one JSON object in quotes.")
    };
    if let [json] = words
        && json.trim_start().starts_with('{')
    {
        return serde_json::from_str(json).map_err(|error| {
            wrong(format!("the arguments are not valid JSON: {}", json_problem(&error)))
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

/// `source` is for errors.
pub(super) fn batch(text: &str, source: &str) -> Result<Vec<ToolCall>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct Entry {
        tool: ToolName,
        arguments: Option<Value>,
    }

    let wrong = |problem: String| Failure::failed(format!("{source}{problem}")).hint(ENTRY_FORM);
    let entries: Vec<Value> =
        serde_json::from_str(text).map_err(|error| wrong(format!(": {}", json_problem(&error))))?;
    let call = |(index, entry): (usize, Value)| {
        let Entry { tool, arguments } = serde_json::from_value(entry)
            .map_err(|error| wrong(format!(", entry {}: {error}", index + 1)))?;
        let arguments = arguments.unwrap_or_else(|| Map::new().into());
        Ok(ToolCall { id: CallId::random(), tool, arguments })
    };
    entries.into_iter().enumerate().map(call).collect()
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
