//! Has a model plan the steps to a goal, with the bundled `files` plugin, in a dry run.
//!
//! `cargo run --example planner -- ollama/qwen3 "Write a haiku to haiku.txt"`

use agentos_runtime::{Agent, BoxError, Component, Runtime};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, goal] = &arguments[..] else {
        return Err("give a model as PROVIDER/NAME, and a goal".into());
    };
    let runtime = Runtime::builder()
        .component(Component::bundled("files"))
        .model(model.as_str())
        .start()
        .await?;

    let preview = runtime.dry_run();
    let writer = Agent::new("writer", "You work on the files in the working folder.");
    let answer = preview.conversation(writer).plan(goal).await?;
    for step in answer.plan.iter().flatten() {
        println!("Step: {} {}", step.tool, step.arguments);
    }
    println!("{}", answer.text);
    preview.changes().await?.iter().for_each(|change| print!("{}", change.diff));
    runtime.stop().await;
    Ok(())
}
