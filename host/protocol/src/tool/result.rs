//! What a call gives back. A result has two readers: the model gets text, and code gets data.

use std::{borrow::Cow, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{CallId, Failure, ToolName, change::FileChange};

/// One piece of a tool's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Content {
    /// Text for a model or a person to read.
    Text {
        /// The text, in no set format.
        text: String,
    },
    /// Data for a program to take apart.
    Data {
        /// The data, which is any JSON.
        data: Value,
    },
    /// An image, a sound or other bytes.
    Media {
        /// The media type, such as `image/png`.
        mime_type: String,
        /// The bytes, in standard base64.
        base64: String,
    },
}

/// The limit on the images in one result or message, which do not count as other output does.
pub const MAX_IMAGE_BYTES: usize = 32 << 20;

/// Returns whether a media type is an image's.
pub fn is_image_type(mime_type: &str) -> bool {
    mime_type.get(..6).is_some_and(|kind| kind.eq_ignore_ascii_case("image/"))
}

impl Content {
    /// Returns whether this is media with an image's type.
    pub fn is_image(&self) -> bool {
        matches!(self, Self::Media { mime_type, .. } if is_image_type(mime_type))
    }
}

/// Returns a result as text: data as JSON, and media by its type.
pub fn text_of(content: &[Content]) -> String {
    let pieces = content.iter().map(|piece| match piece {
        Content::Text { text } => text.clone(),
        Content::Data { data } => data.to_string(),
        Content::Media { mime_type, .. } => format!("[{mime_type}]"),
    });
    pieces.collect::<Vec<_>>().join("\n")
}

/// What a successful call returned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    /// What a model or a person is shown.
    pub content: Vec<Content>,
    /// The result for code. If the tool declares an output schema, this matches it.
    pub data: Option<Value>,
    /// A dry run left out what the call would do outside, so this is not what a real run would give.
    pub skipped: bool,
}

impl ToolOutput {
    /// Returns an output that is one text.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text { text: text.into() }], ..Self::default() }
    }

    /// Returns an output that is only data, which a model is shown as JSON.
    pub fn from_data(data: Value) -> Self {
        Self {
            content: vec![Content::Data { data: data.clone() }],
            data: Some(data),
            skipped: false,
        }
    }

    /// Wraps the content of a tool with no output schema. A sole data piece is also its data.
    pub fn from_content(content: Vec<Content>) -> Self {
        let mut pieces = content.iter().filter_map(|piece| match piece {
            Content::Data { data } => Some(data),
            _ => None,
        });
        let data = pieces.next().filter(|_| pieces.next().is_none()).cloned();
        Self { content, data, skipped: false }
    }

    /// Returns whether the data says that what the call did has failed, as for a command whose exit
    /// status is not 0.
    pub fn reports_failure(&self) -> bool {
        self.data.as_ref().is_some_and(|data| data["success"] == false)
    }

    /// Returns the content as the model reads it.
    pub fn text(&self) -> String {
        text_of(&self.content)
    }
}

/// How one call ended.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    /// The call's id.
    pub id: CallId,
    /// The tool, as the call named it.
    pub tool: ToolName,
    /// What the tool gave, or why it failed or never ran.
    pub outcome: Result<ToolOutput, Failure>,
    /// What the call committed, or in a dry run staged.
    pub changes: Vec<FileChange>,
    /// Time spent working, not waiting for a slot or a person.
    pub elapsed: Duration,
}

impl ToolResult {
    /// Returns the output's text, or the failure's message.
    pub fn text(&self) -> String {
        self.outcome.as_ref().map_or_else(Failure::to_string, ToolOutput::text)
    }
}

/// A [`ToolResult`] as the API and the event log have it.
#[derive(Serialize, Deserialize)]
struct ResultJson<'a> {
    id: Cow<'a, CallId>,
    tool: Cow<'a, ToolName>,
    ok: bool,
    text: String,
    content: Cow<'a, [Content]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<Cow<'a, Value>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    skipped: bool,
    changes: Cow<'a, [FileChange]>,
    millis: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<Cow<'a, Failure>>,
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let output = self.outcome.as_ref().ok();
        let content = output.map_or(&[][..], |output| &output.content);
        let json = ResultJson {
            id: Cow::Borrowed(&self.id),
            tool: Cow::Borrowed(&self.tool),
            ok: output.is_some(),
            text: self.text(),
            content: content.into(),
            data: output.and_then(|output| output.data.as_ref()).map(Cow::Borrowed),
            skipped: output.is_some_and(|output| output.skipped),
            changes: Cow::Borrowed(&self.changes),
            millis: self.elapsed.as_micros() as f64 / 1000.0,
            error: self.outcome.as_ref().err().map(Cow::Borrowed),
        };
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolResult {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = ResultJson::deserialize(deserializer)?;
        let output = ToolOutput {
            content: json.content.into(),
            data: json.data.map(Cow::into_owned),
            skipped: json.skipped,
        };
        Ok(Self {
            id: json.id.into_owned(),
            tool: json.tool.into_owned(),
            outcome: json.error.map_or(Ok(output), |error| Err(error.into_owned())),
            changes: json.changes.into(),
            elapsed: Duration::from_micros((json.millis * 1000.0).round() as u64),
        })
    }
}
