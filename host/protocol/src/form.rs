//! A question from an MCP server, which the protocol calls an elicitation.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a server asks the person. All but `server` and `problem` is the server's own text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    /// The server's name in the config.
    pub server: String,
    /// The question.
    pub message: String,
    /// A web page on which the person is to answer, in place of fields. Nothing opens it by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What to fill in. With none, the answer is yes or no.
    pub fields: Vec<FormField>,
    /// The JSON Schema that the fields were read from, and that the answer must match.
    pub schema: Value,
    /// What was wrong with the last answer, if the form is asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Form {
    /// Returns the question as a person reads it. It may have any character.
    pub fn describe(&self) -> String {
        let mut text = format!("The MCP server {} asks:\n{}", self.server, self.message.trim());
        text.extend(self.url.iter().map(|url| format!("\nAnswer it on this page: {url}")));
        text.extend(self.problem.iter().map(|it| format!("\nYour last answer was not sent: {it}")));
        text
    }

    /// Returns what is sent for `given`: only the form's own fields, with defaults for the missing.
    pub fn with_defaults(&self, mut given: FormContent) -> FormContent {
        let value = |field: &FormField| {
            let value = given.remove(&field.name).filter(|it| !it.is_null());
            Some((field.name.clone(), value.or_else(|| field.default.clone())?))
        };
        self.fields.iter().filter_map(value).collect()
    }
}

/// One value of a [`Form`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormField {
    /// The value's key in the answer.
    pub name: String,
    /// The label, which is the name if the server gave none.
    pub title: String,
    /// More about the value, or nothing.
    pub description: String,
    /// The value's type.
    pub kind: FieldKind,
    /// The answer must have it.
    pub required: bool,
    /// The value that is sent if the answer has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// The values that are allowed. With none, any of its type is.
    pub choices: Vec<FieldChoice>,
}

/// The type of a [`FormField`], by JSON Schema's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    /// Text.
    String,
    /// Any number.
    Number,
    /// A whole number.
    Integer,
    /// Yes or no.
    Boolean,
    /// Any number of the field's choices.
    Array,
}

/// One allowed value of a [`FormField`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChoice {
    /// What is sent.
    pub value: Value,
    /// What is shown.
    pub title: String,
}

/// The values that a person has filled in, by their fields' names.
pub type FormContent = Map<String, Value>;
