//! Tools in a form that every provider accepts.
//!
//! An OpenAI-compatible address does not say what stands behind it, so all providers get the
//! strictest one's form.

mod schema;

use agentos_protocol::{ToolName, message::Part, tool::ToolInfo};
use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(crate) use schema::simplify;

const MAX_NAME_CHARS: usize = 64;

pub(crate) fn definitions(tools: &[ToolInfo]) -> Value {
    let definition = |tool: &ToolInfo| {
        let function = json!({
            "name": wire_name(&tool.name),
            "description": tool.description,
            "parameters": simplify(&tool.parameters),
        });
        json!({"type": "function", "function": function})
    };
    tools.iter().map(definition).collect()
}

/// Returns a tool's name as providers accept it. A changed name ends in a digest of the original,
/// which keeps names apart, and keeps each the same whichever other tools come and go.
pub(crate) fn wire_name(name: &ToolName) -> String {
    let name = name.as_str();
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= MAX_NAME_CHARS && name.chars().all(allowed) {
        return name.to_owned();
    }
    let digest = HEXLOWER.encode(&Sha256::digest(name)[..4]);
    let characters = name.chars().map(|c| if allowed(c) { c } else { '_' });
    let stem = (!starts_well).then_some('_').into_iter().chain(characters);
    format!("{}_{digest}", stem.take(MAX_NAME_CHARS - digest.len() - 1).collect::<String>())
}

/// A name that matches no tool stays as the model wrote it, so that it can be told so.
pub(crate) fn restore_names(parts: &mut [Part], tools: &[ToolInfo]) {
    for part in parts {
        if let Part::Call { call, .. } = part
            && let Some(tool) =
                tools.iter().find(|tool| wire_name(&tool.name) == call.tool.as_str())
        {
            call.tool = tool.name.clone();
        }
    }
}
