//! Reads a server's question as a form, and writes the answer.

use agentos_protocol::{
    Failure,
    form::{FieldChoice, FieldKind, Form, FormContent, FormField},
};
use agentos_text as text;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

/// A question is never cut, since the person must see all that they agree to.
const MAX_QUESTION_BYTES: usize = 32 << 10;
const MAX_FIELDS: usize = 50;

/// The person's answer to a [`Form`].
#[derive(Clone, Debug, PartialEq)]
pub enum FormAnswer {
    /// They agree, with these values. A question with a URL has none.
    Accept(Option<FormContent>),
    /// They refuse.
    Decline,
    /// Nobody chose.
    Cancel,
}

impl FormAnswer {
    pub(crate) fn into_result(self) -> Value {
        match self {
            Self::Accept(Some(content)) => json!({"action": "accept", "content": content}),
            Self::Accept(None) => json!({"action": "accept"}),
            Self::Decline => json!({"action": "decline"}),
            Self::Cancel => json!({"action": "cancel"}),
        }
    }
}

/// Reads the parameters of `elicitation/create`.
pub(crate) fn read(server: &str, params: &Value) -> Result<Form, Failure> {
    let malformed = |why: &str| Failure::failed(format!("its question cannot be shown: {why}"));
    if params.to_string().len() > MAX_QUESTION_BYTES {
        return Err(malformed(&format!("it is over {}", text::size(MAX_QUESTION_BYTES as u64))));
    }
    let mut form = Form {
        server: server.into(),
        message: params["message"].as_str().unwrap_or_default().into(),
        url: None,
        fields: Vec::new(),
        schema: json!({"type": "object", "properties": {}}),
        problem: None,
    };
    if params["mode"] == "url" {
        // Parsed, so that a host in look-alike letters shows as Punycode.
        let url = params["url"].as_str().and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        form.url = Some(url.ok_or_else(|| malformed("its address is no web page"))?.into());
        return Ok(form);
    }
    let schema = &params["requestedSchema"];
    let Some(properties) = schema["properties"].as_object() else { return Ok(form) };
    if properties.len() > MAX_FIELDS {
        return Err(malformed(&format!("it has over {MAX_FIELDS} fields")));
    }
    let mut required = Vec::new();
    for (name, property) in properties {
        let is_required = schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        let field = field(name, property, is_required).ok_or_else(|| {
            malformed(&format!("{name:.40} is no text, number, boolean or choice"))
        })?;
        required.extend(is_required.then_some(name));
        form.fields.push(field);
    }
    form.schema = json!({"type": "object", "properties": properties, "required": required});
    Ok(form)
}

fn field(name: &str, property: &Value, required: bool) -> Option<FormField> {
    let kind = match &property["type"] {
        Value::Null if property.is_object() => FieldKind::String,
        kind => FieldKind::deserialize(kind).ok()?,
    };
    Some(FormField {
        name: name.into(),
        title: property["title"].as_str().unwrap_or(name).into(),
        description: property["description"].as_str().unwrap_or_default().into(),
        kind,
        required,
        default: property.get("default").filter(|it| !it.is_null()).cloned(),
        choices: choices(if kind == FieldKind::Array { &property["items"] } else { property }),
    })
}

/// Reads either spelling: `enum` with its `enumNames`, or constants with titles.
fn choices(schema: &Value) -> Vec<FieldChoice> {
    let choice = |value: &Value, title: &Value| FieldChoice {
        value: value.clone(),
        title: title.as_str().or(value.as_str()).map_or_else(|| value.to_string(), String::from),
    };
    if let Some(values) = schema["enum"].as_array() {
        let named = values.iter().enumerate();
        return named.map(|(index, value)| choice(value, &schema["enumNames"][index])).collect();
    }
    let cases = schema["oneOf"].as_array().or(schema["anyOf"].as_array()).into_iter().flatten();
    cases.filter_map(|case| Some(choice(case.get("const")?, &case["title"]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_field(field: Value) -> Result<Form, Failure> {
        read("s", &json!({"requestedSchema": {"properties": {"it": field}}}))
    }

    #[test]
    fn each_spelling_of_a_choice_is_read() {
        let titled = json!([{"const": "a", "title": "First"}]);
        for field in [
            json!({"type": "string", "enum": ["a"], "enumNames": ["First"]}),
            json!({"type": "string", "oneOf": titled}),
            json!({"type": "array", "items": {"anyOf": titled}}),
        ] {
            let expected = [FieldChoice { value: "a".into(), title: "First".into() }];
            assert_eq!(with_field(field).unwrap().fields[0].choices, expected);
        }
    }

    #[test]
    fn question_that_cannot_be_shown_whole_is_refused() {
        assert!(with_field(json!({"type": "object"})).is_err());
        assert!(with_field(json!({"description": "x".repeat(MAX_QUESTION_BYTES)})).is_err());
        assert!(read("s", &json!({"mode": "url", "url": "javascript:alert(1)"})).is_err());
    }

    #[test]
    fn look_alike_host_shows_as_punycode() {
        let form = read("s", &json!({"mode": "url", "url": "https://\u{430}.example/"})).unwrap();
        assert_eq!(form.url.as_deref(), Some("https://xn--80a.example/"));
    }
}
