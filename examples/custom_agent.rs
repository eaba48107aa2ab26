//! Runs an agent with your own tools, your own model and your own approval handler.

use agentos_runtime::{
    Agent, ApprovalDecision, BoxError, Complete, Completion, Failure, Message, Model, Runtime,
    Tool, ToolCall, json, protocol::tool::text_of,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    /// The amount in euros.
    euros: u32,
}

/// Stands in for a call to your own model. For a provider's, use `.model("ollama/qwen3")`.
async fn model(request: Complete) -> Result<Completion, Failure> {
    Ok(match request.messages.last() {
        Some(Message::Tool { error: Some(_), .. }) => Completion::text("That needs a manager."),
        Some(Message::Tool { content, .. }) => Completion::text(text_of(content)),
        Some(Message::User { text, .. }) => {
            let euros = text.split_whitespace().find_map(|word| word.parse::<u32>().ok());
            Completion::calls([ToolCall::new("shop_refund", json!({"euros": euros}))])
        }
        _ => Completion::text("How can I help?"),
    })
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let refund = Tool::external("shop_refund", "Pay money back.", |Refund { euros }, _| {
        Ok(format!("Refunded {euros} euros."))
    });
    let runtime = Runtime::builder()
        .tool(refund)
        .model(Model::custom(32_000, model))
        .on_approval(async |request| match request.call.arguments["euros"].as_u64() {
            Some(..=50) => ApprovalDecision::Once,
            _ => ApprovalDecision::Deny,
        })
        .start()
        .await?;

    let clerk = Agent::new("clerk", "You help the shop's customers.").tools(["shop"]);
    let mut chat = runtime.conversation(clerk);
    println!("{}", chat.send("I want my 20 euros back").await?.text);
    println!("{}", chat.send("And 900 more").await?.text);
    runtime.stop().await;
    Ok(())
}
