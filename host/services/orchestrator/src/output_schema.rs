//! Takes a result's data out of its content, and checks it against the tool's output schema.

use agentos_protocol::{
    Code, Failure, ToolName,
    tool::{Content, ToolOutput},
};
use jsonschema::Validator;

/// Enough to find the mistake, if the whole value is quoted in the message.
const MAX_PROBLEM_BYTES: usize = 300;

/// Separates the last data piece from the pieces for the model. Data that comes first is also all
/// that the tool has for the model, and so stays in the content.
pub(crate) fn check(
    tool: &ToolName,
    mut content: Vec<Content>,
    validator: &Validator,
) -> Result<ToolOutput, Failure> {
    let invalid = |problem: String| {
        Failure::new(Code::INVALID_OUTPUT, format!("{tool} {problem}")).hint(
            "Its file changes were dropped. The plugin's author must fix the tool or its `output`.",
        )
    };
    let piece = match content.iter().rposition(|piece| matches!(piece, Content::Data { .. })) {
        Some(0) => Some(content[0].clone()),
        position => position.map(|position| content.remove(position)),
    };
    let Some(Content::Data { data }) = piece else {
        return Err(invalid("declares an output schema, and returned no data".into()));
    };
    if let Err(error) = validator.validate(&data) {
        let mut problem = format!("data{}: {}", error.instance_path(), error.masked());
        agentos_text::shorten(&mut problem, MAX_PROBLEM_BYTES);
        return Err(invalid(format!(
            "returned data that does not match its output schema: {problem}"
        )));
    }
    Ok(ToolOutput { content, data: Some(data), skipped: false })
}

/// A plain program can only print, so with an output schema what it prints is its data.
pub(crate) fn parse_printed(content: &mut [Content]) {
    if let Some(Content::Text { text }) = content.first()
        && agentos_text::json::check_values("the output", text.as_bytes()).is_ok()
        && let Ok(data) = serde_json::from_str(text)
    {
        content[0] = Content::Data { data };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn text(text: &str) -> Content {
        Content::Text { text: text.into() }
    }

    fn data(data: Value) -> Content {
        Content::Data { data }
    }

    fn checked(content: Vec<Content>) -> Result<ToolOutput, Failure> {
        let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
        check(&ToolName::new("a_b"), content, &jsonschema::validator_for(&schema).unwrap())
    }

    #[test]
    fn model_gets_the_data_only_if_the_tool_has_no_text_for_it() {
        let one = json!({"n": 1});
        let output = |content| Ok(ToolOutput { content, data: Some(one.clone()), skipped: false });
        assert_eq!(checked(vec![text("one"), data(one.clone())]), output(vec![text("one")]));
        let with_hosts_note = vec![data(one.clone()), text("Skipped a name")];
        assert_eq!(checked(with_hosts_note.clone()), output(with_hosts_note));
    }

    #[test]
    fn missing_or_mismatched_data_fails_and_says_where() {
        let headline = |content| {
            let failure = checked(content).unwrap_err();
            assert_eq!(failure.code, Code::INVALID_OUTPUT);
            failure.message.lines().next().unwrap().to_owned()
        };
        assert_eq!(
            headline(vec![text("1")]),
            "a_b declares an output schema, and returned no data"
        );
        assert_eq!(
            headline(vec![data(json!({"n": "private"}))]),
            "a_b returned data that does not match its output schema: data/n: value is not of type \"integer\""
        );
    }

    #[test]
    fn program_prints_its_data() {
        let mut printed = vec![text("{\"n\": 2}\n")];
        parse_printed(&mut printed);
        assert_eq!(checked(printed), Ok(ToolOutput::from_data(json!({"n": 2}))));
    }
}
