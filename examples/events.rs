//! Follows a runtime's events from another task, as a dashboard or a log would.

use agentos_runtime::{
    BoxError, Notification, Runtime, Tool, ToolEvent, json, protocol::SystemEvent,
};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let touch = Tool::write("mark_done", "Mark the work as done.", |(), files| {
        Ok(files.write("done.txt", "yes\n")?)
    });
    let runtime = Runtime::builder().tool(touch).start().await?;

    let mut events = runtime.events();
    let follower = tokio::spawn(async move {
        loop {
            match &events.next().await.body {
                Notification::Tool(ToolEvent::Started { call }) => {
                    println!("started {}", call.tool)
                }
                Notification::Tool(ToolEvent::Finished { result, .. }) => {
                    result.changes.iter().for_each(|change| println!("changed {}", change.path));
                }
                Notification::Tool(ToolEvent::Failed { call, .. }) => {
                    println!("failed {}", call.tool)
                }
                Notification::System(SystemEvent::CommandEnded {}) => break,
                _ => {}
            }
        }
    });

    runtime.call("mark_done", json!({})).await?;
    let refused = runtime.call("mark_done", json!({"twice": true})).await.err();
    runtime.undo().await?;
    runtime.stop().await;
    follower.await?;
    refused.iter().for_each(|failure| println!("its code was {}", failure.code.as_str()));
    Ok(())
}
