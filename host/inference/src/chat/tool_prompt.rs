//! Renders tools, calls and results as text in ordinary messages, for a chat template with no tool
//! support.

use serde_json::{Value, json};

use super::{
    template::spaced_json,
    tool_call_parser::{CLOSE_TAG, OPEN_TAG},
};

pub(super) fn tools_into_text(messages: Vec<Value>, tools: &[Value]) -> Vec<Value> {
    let mut turns: Vec<(&str, String)> = Vec::new();
    let mut add = |role, text: String| match turns.last_mut() {
        // Many templates insist that the roles take turns.
        Some((last, earlier)) if *last == role => *earlier = format!("{earlier}\n{text}"),
        _ => turns.push((role, text)),
    };
    let has_system_message = messages.first().is_some_and(|message| message["role"] == "system");
    let (instructions, rest) = messages.split_at(has_system_message.into());
    instructions.iter().for_each(|message| add("system", text_of(&message["content"]).into()));
    if !tools.is_empty() {
        add("system", describe_tools(tools));
    }
    for message in rest {
        let text = text_of(&message["content"]);
        match text_of(&message["role"]) {
            "tool" => add("user", format!("<tool_response>{text}</tool_response>")),
            role => {
                let calls = message["tool_calls"].as_array().into_iter().flatten().map(call);
                add(role, calls.fold(text.to_owned(), |text, call| text + &call));
            }
        }
    }
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

/// Describes the tools in brief. Whole schemas distract a small model, and constrained decoding
/// enforces them anyway.
fn describe_tools(tools: &[Value]) -> String {
    let lines = tools.iter().map(|tool| {
        let Value::Object(tool) = &tool["function"] else { return String::new() };
        let get = |key| tool.get(key).unwrap_or(&Value::Null);
        let names =
            get("parameters")["properties"].as_object().into_iter().flat_map(|it| it.keys());
        let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
        format!("- {}({names}): {}\n", text_of(get("name")), text_of(get("description")))
    });
    let form = format!(r#"{OPEN_TAG}{{"name": ..., "arguments": {{...}}}}{CLOSE_TAG}"#);
    format!("You can call these tools:\n{}A call is written as {form}", lines.collect::<String>())
}

fn call(call: &Value) -> String {
    let function = &call["function"];
    let call = json!({"name": function["name"], "arguments": function["arguments"]});
    format!("{OPEN_TAG}{}{CLOSE_TAG}", spaced_json(&call))
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
