//! `plugins_try`: calls a plugin that is not installed, in a runtime of its own.
//!
//! That runtime has a temporary home and folder, no secrets, no model and nobody to ask. So the
//! plugin can reach nothing of the user's, and needs no approval.

use std::{collections::BTreeMap, time::Duration};

use agentos_protocol::change;
use agentos_runtime::{BoxError, Code, Component, Failure, Files, Runtime, Tool, Value, json};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Map;
use tokio::runtime::Handle;

/// The plugin's name in the trial, whatever its manifest says.
const NAME: &str = "trial";
/// It has no underscore, so it is the name of no plugin's tool.
const SEED_TOOL: &str = "seed";
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The built .wasm file.
    file: String,
    /// The tool to call, without the plugin's name.
    tool: String,
    /// The tool's arguments.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// Text files for it to work on, by path. It sees no others.
    #[serde(default)]
    files: BTreeMap<String, String>,
}

pub(super) fn tool() -> Tool {
    let about = "Try a tool of a plugin that you have built, before it is installed. It runs in an \
        empty folder, with no network and no other permission, and changes nothing.";
    let run = |arguments: Arguments, files: &mut Files| {
        let wasm = files.read(&arguments.file)?;
        Handle::current().block_on(try_plugin(wasm, arguments, files))
    };
    Tool::read("plugins_try", about, run).path("file")
}

async fn try_plugin(
    wasm: Vec<u8>,
    arguments: Arguments,
    outer: &Files,
) -> Result<String, BoxError> {
    let Arguments { tool, arguments, files: samples, .. } = arguments;
    let folder = tempfile::tempdir()?;
    let seed = move |(): (), files: &mut Files| {
        Ok(samples.iter().try_for_each(|(path, text)| files.write(path, text))?)
    };
    let runtime = Runtime::builder()
        .folder(folder.path())
        .component(Component::bytes(NAME, wasm).allow_write("."))
        .tool(Tool::write(SEED_TOOL, "", seed).for_agents())
        .approval_hint("Nothing can be approved in a trial.")
        .start()
        .await?;
    let cancelled = async {
        while !outer.is_cancelled() {
            tokio::time::sleep(CANCEL_POLL_INTERVAL).await;
        }
    };
    let report = tokio::select! {
        report = call(&runtime, &tool, arguments.into()) => report,
        () = cancelled => Err(Failure::cancelled()),
    };
    runtime.stop().await;
    Ok(report?)
}

async fn call(runtime: &Runtime, tool: &str, arguments: Value) -> Result<String, Failure> {
    let tools = runtime.tools().await?;
    let names: Vec<_> = tools.iter().filter_map(|it| Some(it.name.split()?.1)).collect();
    if !names.contains(&tool) {
        let problem = format!("the plugin has no tool called {tool}");
        return Err(
            Failure::new(Code::NOT_FOUND, problem).hint(format!("It has: {}", names.join(", ")))
        );
    }
    runtime.call(SEED_TOOL, json!({})).await?;
    let preview = runtime.dry_run();
    let output = preview.call(&format!("{NAME}_{tool}"), arguments).await.map_err(|failure| {
        match failure.code == Code::DENIED {
            true => failure.hint("A trial has no grants. Installing the plugin asks for them."),
            false => failure,
        }
    })?;
    Ok(match preview.changes().await?.as_slice() {
        [] => output.text(),
        changes => format!("{}\n\nIt would change:\n{}", output.text(), change::describe(changes)),
    })
}
