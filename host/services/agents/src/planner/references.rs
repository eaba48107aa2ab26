//! `{{stepN}}` and `{{stepN.a.b}}`: how a step takes an earlier one's result.

use agentos_protocol::{goal::StepOutput, tool::MAX_ARGUMENT_BYTES};
use agentos_text as text;
use serde_json::Value;

/// Replaces each reference in `arguments`. No model reads a result before the next step runs, so
/// of a truncated one only `next` may be used, which is how a plan fetches the rest.
pub(super) fn fill_in(arguments: &Value, results: &[StepOutput]) -> Result<Value, String> {
    substitute(arguments, &|step, path| {
        let StepOutput { text, data, truncated } =
            results.get(step.wrapping_sub(1)).ok_or(format!("step {step} has no result"))?;
        let data = data.as_ref().unwrap_or(&Value::Null);
        let keys: Vec<_> = path.split('.').skip(1).collect();
        let next = Some(&data["next"]).filter(|next| next.is_object());
        let truncated = truncated.ok_or(format!(
            "the result of step {step} was stored by an earlier release, and may not be whole"
        ))?;
        if truncated && keys.first() != Some(&"next") {
            let rest = next.map(|next| format!(". For the rest, call again with {next}"));
            return Err(format!(
                "the result of step {step} is not whole, so it cannot be passed on{}",
                rest.unwrap_or_default()
            ));
        }
        let text = Value::from(text.as_str());
        if keys.is_empty() {
            return Ok(text);
        }
        let found = [data, &text].into_iter().filter_map(|value| select(value, &keys));
        // A null in the data gives way to a value in the text.
        found
            .min_by_key(Value::is_null)
            .ok_or(format!("the result of step {step} is not JSON that has `{}`", &path[1..]))
    })
}

/// Follows `keys` into `value`, and on into any string that holds JSON, such as a response's body.
fn select(value: &Value, keys: &[&str]) -> Option<Value> {
    let Some((key, rest)) = keys.split_first() else { return Some(value.clone()) };
    match value {
        Value::Object(fields) => select(fields.get(*key)?, rest),
        Value::Array(items) => select(items.get(key.parse::<usize>().ok()?)?, rest),
        Value::String(json) => select(&serde_json::from_str(json).ok()?, keys),
        _ => None,
    }
}

/// Replaces each reference with what `find` returns. What a result brings in is not searched again,
/// so a file's text cannot ask for another result.
pub(super) fn substitute(
    value: &Value,
    find: &impl Fn(usize, &str) -> Result<Value, String>,
) -> Result<Value, String> {
    let mut rest = match value {
        Value::String(text) => text.as_str(),
        Value::Array(items) => return items.iter().map(|item| substitute(item, find)).collect(),
        Value::Object(fields) => {
            return fields.iter().map(|(key, it)| Ok((key, substitute(it, find)?))).collect();
        }
        _ => return Ok(value.clone()),
    };
    if let Some((step, path, "")) = reference(rest) {
        return find(step, path);
    }
    let mut filled = String::new();
    while let Some(start) = rest.find("{{") {
        filled.push_str(&rest[..start]);
        let Some((step, path, after)) = reference(&rest[start..]) else {
            filled.push('{');
            rest = &rest[start + 1..];
            continue;
        };
        match find(step, path)? {
            Value::String(text) => filled.push_str(&text),
            other => filled.push_str(&other.to_string()),
        }
        if filled.len() > MAX_ARGUMENT_BYTES {
            return Err(format!(
                "an argument would be over {}",
                text::size(MAX_ARGUMENT_BYTES as u64)
            ));
        }
        rest = after;
    }
    Ok((filled + rest).into())
}

/// Parses a leading `{{stepN}}` or `{{stepN.a.b}}` into the number, the path, and what follows.
fn reference(text: &str) -> Option<(usize, &str, &str)> {
    let named = text.strip_prefix("{{")?.trim_start().strip_prefix("step")?;
    let (inside, after) = named.split_once("}}")?;
    let inside = inside.trim_start_matches('_').trim();
    let (number, path) = inside.split_at(inside.find('.').unwrap_or(inside.len()));
    Some((number.parse().ok()?, path, after))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn output(text: &str, data: Option<Value>) -> StepOutput {
        StepOutput { text: text.into(), data, truncated: Some(false) }
    }

    #[test]
    fn results_are_filled_in_once_and_other_braces_stay() {
        let results = [output("{{step2}}", None), output(r#"{"items": [{"id": 7}]}"#, None)];
        let arguments = json!({
            "whole": "{{step1}}",
            "nested": ["{{ step2.items.0.id }}", "é{{{step2.items.0.id}}} {{name}} {{steps}} {{"],
        });
        let expected = json!({"whole": "{{step2}}", "nested": [7, "é{7} {{name}} {{steps}} {{"]});
        assert_eq!(fill_in(&arguments, &results), Ok(expected));
        assert!(fill_in(&json!("{{step1.id}}"), &results).unwrap_err().contains("has `id`"));
        assert_eq!(fill_in(&json!("{{step0}}"), &results).unwrap_err(), "step 0 has no result");
    }

    #[test]
    fn field_comes_from_the_data_and_else_from_json_in_the_text() {
        let file = r#"{"path": "inner", "title": "T", "port": 80}"#;
        let results = [output(file, Some(json!({"path": "a.json", "title": null, "text": file})))];
        let arguments =
            json!(["{{step1.path}}", "{{step1.text.path}}", "{{step1.title}}", "{{step1.port}}"]);
        assert_eq!(fill_in(&arguments, &results), Ok(json!(["a.json", "inner", "T", 80])));
    }

    #[test]
    fn truncated_result_gives_only_its_continuation_whatever_its_text_says() {
        let data = json!({"items": [1], "truncated": true, "next": {"offset": 1}});
        let results = [
            StepOutput { truncated: Some(true), ..output("1", Some(data)) },
            output("[The file goes on.]", Some(json!({}))),
        ];
        let refusal = r#"the result of step 1 is not whole, so it cannot be passed on. For the rest, call again with {"offset":1}"#;
        for reference in ["{{step1}}", "{{step1.items}}", "{{step1.items.0}}"] {
            assert_eq!(fill_in(&json!(reference), &results).unwrap_err(), refusal);
        }
        let usable = json!(["{{step1.next.offset}}", "{{step2}}"]);
        assert_eq!(fill_in(&usable, &results), Ok(json!([1, "[The file goes on.]"])));
    }
}
