//! What real providers refuse in a request's tools and images.
//!
//! The names, the media types and the required keys are those of the providers' SDKs. The rules for
//! schemas and the limits are in no SDK, and come from the providers' error messages.

use serde_json::Value;

use crate::{
    Dialect, Request,
    request::{images_in, items},
};

const MAX_OPENAI_TOOLS: usize = 128;
const MAX_NAME_BYTES: usize = 64;
const MAX_IMAGE_LETTERS: usize = 5 << 20;
const MAX_IMAGES: usize = 100;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

pub(crate) fn check(dialect: Dialect, request: &Request) -> Result<(), String> {
    let tools = items(&request.body["tools"]);
    require(dialect != Dialect::OpenAi || tools.len() <= MAX_OPENAI_TOOLS, "too many tools")?;
    require(!tools.is_empty() || request.body["tool_choice"].is_null(), "tool_choice needs tools")?;
    for (tool, name) in tools.iter().zip(request.tools()) {
        let tool = tool.get("function").unwrap_or(tool);
        let schema = tool.get("input_schema").unwrap_or(&tool["parameters"]);
        let named = |problem| format!("the tool {name}: {problem}");
        require(is_name(name, "_-"), "its name is not valid").map_err(named)?;
        check_top(schema).and_then(|()| check_schema(schema)).map_err(named)?;
    }
    let images: Vec<_> = request.messages().iter().flat_map(images_in).collect();
    require(images.len() <= MAX_IMAGES, "too many images")?;
    for (kind, base64) in images {
        require(kind.is_none_or(|it| IMAGE_TYPES.contains(&it)), "an image has a wrong type")?;
        require((1..=MAX_IMAGE_LETTERS).contains(&base64.len()), "an image has a wrong size")?;
    }
    let mut results = request.messages().iter().filter(|message| message["role"] == "tool");
    let is_shown = dialect == Dialect::Ollama || results.all(|it| images_in(it).is_empty());
    require(is_shown, "only a user's message may have images")
}

fn check_top(schema: &Value) -> Result<(), String> {
    require(schema["type"] == "object", "its schema is not of an object")?;
    for keyword in ["anyOf", "oneOf", "allOf", "enum", "not"] {
        require(schema[keyword].is_null(), &format!("its schema has {keyword} at the top"))?;
    }
    let mut names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    require(names.all(|name| is_name(name, "_")), "a parameter's name is not valid")
}

fn check_schema(schema: &Value) -> Result<(), String> {
    require(schema["type"] != "array" || schema["items"].is_object(), "an array has no items")?;
    for flag in ["exclusiveMinimum", "exclusiveMaximum", "required"] {
        require(!schema[flag].is_boolean(), &format!("{flag} is a boolean"))?;
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
    properties.chain(items(&schema["anyOf"])).chain(schema.get("items")).try_for_each(check_schema)
}

fn is_name(name: &str, marks: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

pub(crate) fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
