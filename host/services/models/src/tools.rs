//! Tools in a form that every provider accepts.
//!
//! An OpenAI-compatible address does not say what stands behind it, so all providers get the
//! strictest one's form.

mod references;
mod schema;

use agentos_protocol::{
    ToolName,
    message::{Message, Part},
    tool::ToolInfo,
};
use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(crate) use schema::mend;

const MAX_NAME_CHARS: usize = 64;

/// Lists tools whose schemas are already mended.
pub(crate) fn definitions(tools: &[ToolInfo]) -> Value {
    let definition = |tool: &ToolInfo| {
        let function = json!({
            "name": wire_name(&tool.name),
            "description": tool.description,
            "parameters": tool.parameters,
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
    let digest = digest(name);
    let characters = name.chars().map(|c| if allowed(c) { c } else { '_' });
    let stem = (!starts_well).then_some('_').into_iter().chain(characters);
    format!("{}_{digest}", stem.take(MAX_NAME_CHARS - digest.len() - 1).collect::<String>())
}

/// Returns a parameter's name in letters, digits and underscores, which is all that Gemini takes.
fn wire_parameter(name: &str) -> String {
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    let characters = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let plain: String = (!starts_well).then_some('_').into_iter().chain(characters).collect();
    if name.is_ascii() && plain.len() <= MAX_NAME_CHARS {
        return plain;
    }
    let digest = digest(name);
    format!("{}_{digest}", &plain[..plain.len().min(MAX_NAME_CHARS - digest.len() - 1)])
}

fn digest(name: &str) -> String {
    HEXLOWER.encode(&Sha256::digest(name)[..4])
}

/// Gives the declared arguments of a reply's calls the names that the model knows them by.
pub(crate) fn rename_arguments(message: &mut Message, tools: &[ToolInfo]) {
    let Message::Assistant { parts, .. } = message else { return };
    for part in parts {
        if let Part::Call { call, .. } = part
            && let Some(tool) = tools.iter().find(|tool| tool.name == call.tool)
        {
            let is_declared =
                |name: &str| schema::parameter_names(&tool.parameters).iter().any(|it| it == name);
            rename_keys(&mut call.arguments, |name| {
                Some(wire_parameter(name)).filter(|sent| sent != name && is_declared(name))
            });
        }
    }
}

/// Gives tools and parameters their own names again. A name that matches none stays as the model
/// wrote it, so that it can be told so.
pub(crate) fn restore_names(parts: &mut [Part], tools: &[ToolInfo]) {
    for part in parts {
        if let Part::Call { call, .. } = part
            && let Some(tool) =
                tools.iter().find(|tool| wire_name(&tool.name) == call.tool.as_str())
        {
            call.tool = tool.name.clone();
            let own = schema::parameter_names(&tool.parameters);
            rename_keys(&mut call.arguments, |sent| {
                own.iter().find(|name| wire_parameter(name) == sent).cloned()
            });
        }
    }
}

fn rename_keys(arguments: &mut Value, rename: impl Fn(&str) -> Option<String>) {
    if let Value::Object(fields) = arguments {
        let renamed = std::mem::take(fields).into_iter();
        fields.extend(renamed.map(|(name, value)| (rename(&name).unwrap_or(name), value)));
    }
}
