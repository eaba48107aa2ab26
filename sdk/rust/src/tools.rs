//! Other plugins' tools, called inside this call's transaction. Ask for them with `calls`.
//!
//! A tool sees what this call has written so far. Its own changes land with this call's, and if it
//! fails it leaves none.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, host};

/// What a tool returned.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The text that a model would read.
    pub text: String,
    /// The data, which matches the tool's output schema. Null if it gave none.
    pub data: Value,
    /// The tool acts outside the sandbox, and did not run because this is a dry run.
    pub skipped: bool,
}

/// A tool that may be called.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The JSON Schema of its data, if it has one.
    pub output: Option<Value>,
    /// `read`, `write` or `external`.
    pub effect: String,
}

/// Calls a tool, as in `call("files_read", json!({"path": "a.txt"}))`.
pub fn call(name: &str, arguments: impl Serialize) -> Result<ToolResult> {
    let reply = host::call_tool(name, &host::to_json("the arguments", &arguments)?)?;
    host::from_json("the result", reply)
}

/// Returns the tools that this call may call.
pub fn available() -> Result<Vec<ToolInfo>> {
    host::from_json("the list of tools", host::available_tools()?)
}
