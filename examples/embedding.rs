//! Makes a tool of a closure. Previews a call, runs it, and takes it back.

use agentos_runtime::{BoxError, Runtime, Tool, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Note {
    /// What to write down.
    text: String,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let add = Tool::write("notes_add", "Add a line to the notes.", |Note { text }, files| {
        Ok(files.append("notes.txt", text + "\n")?)
    });
    let runtime = Runtime::builder().tool(add).start().await?;

    let preview = runtime.dry_run();
    preview.call("notes_add", json!({"text": "Buy milk"})).await?;
    print!("{}", preview.changes().await?[0].diff);

    runtime.call("notes_add", json!({"text": "Buy milk"})).await?;
    print!("The notes say: {}", std::fs::read_to_string("notes.txt")?);
    println!("Undone: {}", runtime.undo().await?.entry.calls[0]);
    runtime.stop().await;
    Ok(())
}
