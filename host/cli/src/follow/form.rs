//! Asks an MCP server's question, one field at a time.

use agentos_protocol::{
    form::{FieldKind, Form, FormContent, FormField},
    tool::{ApprovalDecision, ToolEvent},
};
use serde_json::Value;

use super::approval::{Answers, yes_or_no};
use crate::{
    output::{DIM, PLAIN, Stream::Stderr},
    render::text,
};

/// Returns `None` if no answer comes.
pub(super) async fn fill_in(form: &Form, mut answers: Answers<'_>) -> Option<ToolEvent> {
    let action = if form.fields.is_empty() { "Accept?" } else { "Fill it in?" };
    // Indented, so that no line of the server's can pass for a question of ours.
    let question = format!("{}\n{action}", form.describe().replace('\n', "\n    "));
    if !yes_or_no(&question, &mut answers).await? {
        return Some(ToolEvent::answered(ApprovalDecision::Deny));
    }
    let mut content = FormContent::new();
    for field in &form.fields {
        if !field.description.is_empty() {
            Stderr.println(DIM, &text::indented(&field.description));
        }
        for (index, choice) in field.choices.iter().enumerate() {
            Stderr.println(PLAIN, &text::indented(&format!("{}. {}", index + 1, choice.title)));
        }
        let value = answers.read(&prompt(field), |line| parse(field, line)).await?;
        content.extend(value.map(|value| (field.name.clone(), value)));
    }
    Some(ToolEvent::filled_in(Some(content)))
}

fn prompt(field: &FormField) -> String {
    let kind = match field.kind {
        FieldKind::Boolean => " (yes or no)",
        FieldKind::Array => " (several, with commas)",
        _ => "",
    };
    let empty = match &field.default {
        Some(value) => format!(" [{}]", as_typed(field, value)),
        None if field.required => String::new(),
        None => " [optional]".into(),
    };
    text::escape_controls(&format!("{}{kind}{empty}: ", field.title).replace('\n', " ")).into()
}

/// Returns a value as a person would type it.
fn as_typed(field: &FormField, value: &Value) -> String {
    match (field.choices.iter().find(|choice| choice.value == *value), value) {
        (Some(choice), _) => choice.title.clone(),
        (None, Value::Array(items)) => {
            items.iter().map(|item| as_typed(field, item)).collect::<Vec<_>>().join(", ")
        }
        (None, Value::String(text)) => text.clone(),
        (None, Value::Bool(is_yes)) => if *is_yes { "yes" } else { "no" }.into(),
        (None, other) => other.to_string(),
    }
}

/// An empty line gives no value, and so the default.
fn parse(field: &FormField, line: &str) -> Result<Option<Value>, &'static str> {
    let line = line.trim();
    if line.is_empty() {
        let may_be_empty = !field.required || field.default.is_some();
        return may_be_empty.then_some(None).ok_or("It needs a value.");
    }
    let choose = |word: &str| {
        let word = word.trim();
        let named =
            field.choices.iter().find(|it| it.value == word || it.title.eq_ignore_ascii_case(word));
        let numbered = || field.choices.get(word.parse::<usize>().ok()?.checked_sub(1)?);
        named.or_else(numbered).map(|it| it.value.clone()).ok_or("That is not one of the choices.")
    };
    Ok(Some(match field.kind {
        FieldKind::Array => line.split(',').map(choose).collect::<Result<_, _>>()?,
        _ if !field.choices.is_empty() => choose(line)?,
        FieldKind::String => line.into(),
        FieldKind::Integer => {
            line.parse::<i64>().map_err(|_| "That is not a whole number.")?.into()
        }
        FieldKind::Number => Value::Number(line.parse().map_err(|_| "That is not a number.")?),
        FieldKind::Boolean => match line.to_lowercase().as_str() {
            "y" | "yes" | "true" => true.into(),
            "n" | "no" | "false" => false.into(),
            _ => return Err("Answer yes or no."),
        },
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(kind: &str, choices: &[&str], line: &str) -> Option<Value> {
        let choices: Vec<_> = choices.iter().map(|it| json!({"value": it, "title": it})).collect();
        let field = json!({"name": "", "title": "", "description": "", "kind": kind, "required": true, "choices": choices});
        parse(&serde_json::from_value(field).unwrap(), line).ok().flatten()
    }

    #[test]
    fn line_is_read_by_the_fields_type() {
        assert_eq!(read("string", &[], " 007 "), Some(json!("007")));
        assert_eq!(read("number", &[], "1.5"), Some(json!(1.5)));
        assert_eq!(read("boolean", &[], "No"), Some(json!(false)));
        assert_eq!(read("array", &["red", "blue"], "2, RED"), Some(json!(["blue", "red"])));
        assert_eq!(read("string", &["2", "1"], "1"), Some(json!("1")));
        for (kind, line) in [("integer", "1.5"), ("number", "NaN"), ("string", ""), ("array", "0")]
        {
            assert_eq!(read(kind, &[], line), None, "{kind}");
        }
    }
}
