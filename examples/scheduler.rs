//! Runs a batch. Calls on different files overlap, and calls on the same file keep their order.

use agentos_runtime::{BoxError, Notification, Runtime, Tool, ToolCall, ToolEvent, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Line {
    path: String,
    text: String,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let append = Tool::write("log_add", "Add a line to a file.", |Line { path, text }, files| {
        files.append(&path, text + "\n")?;
        Ok(format!("{path} has {}", files.read_to_string(&path)?.trim().replace('\n', ", ")))
    });
    // The scheduler orders calls by the paths in this argument.
    let runtime = Runtime::builder().tool(append.path("path")).start().await?;
    let mut events = runtime.events();

    let lines = [("a.log", "one"), ("b.log", "two"), ("a.log", "three")];
    let calls =
        lines.map(|(path, text)| ToolCall::new("log_add", json!({"path": path, "text": text})));
    for result in runtime.batch(calls).await? {
        println!("{}", result.outcome?.text());
    }
    while let Some(event) = events.try_next() {
        if let Notification::Tool(ToolEvent::Phase { waits, .. }) = &event.body {
            for wait in waits {
                println!("Call {} waited for call {}: {}", wait.call, wait.on, wait.reason);
            }
        }
    }
    println!("One undo removed {} files", runtime.undo().await?.changes.len());
    runtime.stop().await;
    Ok(())
}
