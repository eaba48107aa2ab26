//! Checks a call's arguments against its schema, after mending what has only one reading.

use agentos_protocol::{Code, Failure, ToolName};
use agentos_text as text;
use jsonschema::{Validator, error::ValidationErrorKind};
use serde_json::{Map, Value};

/// Bounds a schema that refers to itself.
const MAX_SCHEMA_DEPTH: usize = 32;
const MAX_LISTED_PROBLEMS: usize = 5;

pub(crate) fn check(
    tool: &ToolName,
    given: &Value,
    schema: &Value,
    validator: &Validator,
) -> Result<Value, Failure> {
    let mut arguments = if given.is_null() { Value::Object(Map::new()) } else { given.clone() };
    coerce(&mut arguments, schema, schema, 0);
    if validator.is_valid(&arguments) {
        return Ok(arguments);
    }
    let names =
        || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let problems = validator.iter_errors(&arguments).take(MAX_LISTED_PROBLEMS).map(|error| {
        let place = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
        let within =
            |name: &str| if place.is_empty() { name.into() } else { format!("{place}.{name}") };
        match error.kind() {
            ValidationErrorKind::Required { property } => {
                format!("`{}` is missing", within(property.as_str().unwrap_or_default()))
            }
            ValidationErrorKind::AdditionalProperties { unexpected } => {
                let unknown = unexpected.iter().take(MAX_LISTED_PROBLEMS).map(|name| {
                    match text::closest(name, names()) {
                        Some(likely) if place.is_empty() => {
                            format!("`{name}` is unknown (did you mean `{likely}`?)")
                        }
                        _ => format!("`{}` is unknown", within(name)),
                    }
                });
                unknown.collect::<Vec<_>>().join(", ")
            }
            ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. }
                if let Some(cases) =
                    schema.pointer(error.schema_path().as_str()).and_then(cases)
                    && !place.is_empty() =>
            {
                format!("`{place}` must be {cases}")
            }
            // Masked, since a wrong value can be a whole file.
            _ if place.is_empty() => error.masked_with("the arguments").to_string(),
            _ => error.masked_with(format!("`{place}`")).to_string(),
        }
    });
    let problems = problems.collect::<Vec<_>>().join("; ");
    let takes: Vec<_> = names()
        .map(|name| format!("{name}{}", if is_required(schema, name) { "" } else { "?" }))
        .collect();
    let takes = if takes.is_empty() { "no arguments".into() } else { takes.join(", ") };
    Err(Failure::new(Code::INVALID_ARGUMENTS, format!("wrong arguments for {tool}: {problems}"))
        .hint(format!("It takes: {takes}")))
}

/// Lists the cases of a variant, in which each is a word or an object with one key.
fn cases(alternatives: &Value) -> Option<String> {
    let case = |schema: &Value| match (&schema["enum"], &schema["const"], &schema["required"]) {
        (Value::Array(words), ..) => Some(words.iter().map(Value::to_string).collect()),
        (_, word @ Value::String(_), _) => Some(vec![word.to_string()]),
        (.., Value::Array(keys)) if keys.len() == 1 => Some(vec![format!("{{{}: …}}", keys[0])]),
        _ => None,
    };
    let cases = alternatives.as_array()?.iter().map(case).collect::<Option<Vec<Vec<_>>>>()?;
    Some(cases.concat().join(" or "))
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|it| it == name))
}

/// The schemas that a value may match, with references followed and alternatives spread.
fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut found = Vec::new();
    let mut pending = vec![schema];
    for _ in 0..MAX_SCHEMA_DEPTH {
        let Some(schema) = pending.pop() else { return found };
        let target = schema["$ref"].as_str().and_then(|name| root.pointer(name.strip_prefix('#')?));
        match (target, schema["anyOf"].as_array().or(schema["oneOf"].as_array())) {
            (Some(target), _) => pending.push(target),
            (_, Some(choices)) if schema.get("type").is_none() => pending.extend(choices),
            _ => found.push(schema),
        }
    }
    Vec::new()
}

/// A schema with no type takes anything.
fn accepts(schema: &Value, value: &Value) -> bool {
    let is = |kind: &Value| match (kind.as_str(), value) {
        (Some("integer"), Value::Number(number)) => !number.is_f64(),
        (Some("number"), Value::Number(_))
        | (Some("null"), Value::Null)
        | (Some("boolean"), Value::Bool(_))
        | (Some("string"), Value::String(_))
        | (Some("array"), Value::Array(_))
        | (Some("object"), Value::Object(_)) => true,
        _ => false,
    };
    match &schema["type"] {
        Value::Null => true,
        Value::Array(kinds) => kinds.iter().any(is),
        kind => is(kind),
    }
}

/// What else a value could stand for, the likelier first.
fn readings(value: &Value) -> Vec<Value> {
    let other = match value {
        Value::String(text) if text.eq_ignore_ascii_case("true") => Some(true.into()),
        Value::String(text) if text.eq_ignore_ascii_case("false") => Some(false.into()),
        Value::String(text) => serde_json::from_str(text).ok(),
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < 2f64.powi(53))
            .map(|it| (it as i64).into()),
        // 1.10 would come out as "1.1", so only whole numbers become text.
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => return Vec::new(),
    };
    other.into_iter().chain([Value::Array(vec![value.clone()])]).collect()
}

fn coerce(value: &mut Value, schema: &Value, root: &Value, depth: usize) {
    let choices = alternatives(schema, root);
    let fits = |value: &Value| choices.iter().any(|choice| accepts(choice, value));
    if depth > MAX_SCHEMA_DEPTH {
        return;
    }
    if !fits(value) {
        let Some(reading) = readings(value).into_iter().find(fits) else { return };
        *value = reading;
    }
    let matching: Vec<_> = choices.iter().filter(|choice| accepts(choice, value)).collect();
    let [schema] = matching[..] else { return };
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| coerce(item, &schema["items"], root, depth + 1))
        }
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(property) = schema["properties"].get(name) else { return true };
            coerce(field, property, root, depth + 1);
            let takes_null =
                || alternatives(property, root).iter().any(|it| accepts(it, &Value::Null));
            !field.is_null() || is_required(schema, name) || takes_null()
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(given: Value) -> Result<Value, String> {
        let schema = json!({
            "type": "object",
            "properties": {
                "path": {"type": "string"},
                "limit": {"type": "integer"},
                "all": {"type": "boolean"},
                "tags": {"type": "array", "items": {"type": "string"}},
                "either": {"type": ["string", "integer"]},
                "range": {"anyOf": [{"$ref": "#/$defs/Range"}, {"type": "null"}]},
            },
            "required": ["path"],
            "additionalProperties": false,
            "$defs": {"Range": {"type": "object", "properties": {"from": {"type": "number"}}}},
        });
        let validator = jsonschema::validator_for(&schema).unwrap();
        check(&ToolName::new("p_t"), &given, &schema, &validator).map_err(|failure| failure.message)
    }

    #[test]
    fn value_with_one_reading_is_accepted() {
        assert_eq!(
            checked(
                json!({"path": 5, "limit": "5", "all": "True", "tags": "a", "either": "5", "range": "{\"from\": \"1.5\"}"})
            ),
            Ok(
                json!({"path": "5", "limit": 5, "all": true, "tags": ["a"], "either": "5", "range": {"from": 1.5}})
            )
        );
        assert_eq!(
            checked(json!({"path": "true", "limit": 2.0, "all": null, "tags": "[\"a\", 1]"})),
            Ok(json!({"path": "true", "limit": 2, "tags": ["a", "1"]}))
        );
    }

    #[test]
    fn wrong_arguments_are_named() {
        let takes = "\n  It takes: path, limit?, all?, tags?, either?, range?";
        for (given, problem) in [
            (json!({"path": "a", "limit": "many"}), "`limit` is not of type \"integer\""),
            (json!({"path": 1.10}), "`path` is not of type \"string\""),
            (json!({"path": null}), "`path` is not of type \"string\""),
            (json!(null), "`path` is missing"),
            (json!({"path": "a", "limt": 1}), "`limt` is unknown (did you mean `limit`?)"),
        ] {
            assert_eq!(checked(given), Err(format!("wrong arguments for p_t: {problem}{takes}")));
        }
    }
}
