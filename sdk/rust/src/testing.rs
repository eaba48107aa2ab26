//! What a native test has in place of the host. Each test's thread has its own.
//!
//! Nothing reaches a network, a model or a program: each request takes the next queued answer, and
//! fails as `unavailable` when there is none. No grant or effect is checked.

use std::{collections::BTreeMap, time::SystemTime};

use serde_json::{Value, json};

use crate::{
    Output, Result, arguments::Arguments, commands, host::MOCK_HOST, http::Response,
    plugin::IsTool, return_value::Content,
};

/// Calls a tool with JSON arguments, as in `call::<count>(json!({"text": "a b"}))`.
///
/// Returns the text that the model would read, and the data as JSON, or null if there is none.
/// No service is started, so a tool that takes `#[state]` has to be called as a plain function.
pub fn call<T: IsTool>(arguments: Value) -> Result<Output<Value>> {
    let mut text = None;
    let mut data = Value::Null;
    let mut media = Vec::new();
    for content in (T::TOOL.call)(&Arguments::parse(&arguments.to_string())?)? {
        match content {
            Content::Text(piece) => text = Some(piece),
            Content::Data(json) => {
                data = serde_json::from_str(&json)?;
                text.get_or_insert(json);
            }
            Content::Media(piece) => media.push(piece),
        }
    }
    Ok(Output { media, ..Output::new(text.unwrap_or_default(), data) })
}

/// Sets what [`context::settings`](crate::context::settings) reads.
pub fn set_settings(settings: Value) {
    MOCK_HOST.with_borrow_mut(|host| host.settings = Some(settings));
}

/// Returns the topic and payload of each event so far.
pub fn published() -> Vec<(String, Value)> {
    MOCK_HOST.with_borrow(|host| host.published.clone())
}

/// Returns when each timer is due, by its id.
pub fn timers() -> BTreeMap<String, SystemTime> {
    MOCK_HOST.with_borrow(|host| host.timers.clone())
}

/// Answers one HTTP request.
pub fn queue_response(status: u16, body: impl Into<Vec<u8>>) {
    let response = Response { status, headers: Vec::new(), body: body.into() };
    MOCK_HOST.with_borrow_mut(|host| host.responses.push_back(response));
}

/// Answers one [`models::complete`](crate::models::complete).
pub fn queue_completion(text: impl Into<String>) {
    MOCK_HOST.with_borrow_mut(|host| host.completions.push_back(text.into()));
}

/// Answers one [`models::embed`](crate::models::embed).
pub fn queue_embeddings(vectors: Vec<Vec<f32>>) {
    MOCK_HOST.with_borrow_mut(|host| host.embeddings.push_back(vectors));
}

/// Answers one [`commands::run`](crate::commands::run).
pub fn queue_output(status: i32, stdout: impl Into<Vec<u8>>) {
    let output = commands::Output { status, stdout: stdout.into(), stderr: Vec::new() };
    MOCK_HOST.with_borrow_mut(|host| host.outputs.push_back(output));
}

/// Answers one [`tools::call`](crate::tools::call).
pub fn queue_tool_result(text: impl Into<String>, data: Value) {
    let result = json!({"text": text.into(), "data": data, "skipped": false});
    MOCK_HOST.with_borrow_mut(|host| host.tool_results.push_back(result));
}
