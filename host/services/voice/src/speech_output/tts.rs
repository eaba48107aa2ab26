//! Text to speech, with a program on this machine.

use agentos_audio::{OUTPUT_SAMPLE_RATE, decode};
use agentos_bus::blocking;
use agentos_home::config;
use agentos_protocol::Failure;
use tokio::io::AsyncWriteExt;

use crate::programs::{Program, ProgramKind};

pub(crate) async fn synthesize(text: &str, config: &config::Voice) -> Result<Vec<f32>, Failure> {
    let command = ProgramKind::Speak.commands(config).into_iter().next();
    let command = command.ok_or_else(|| ProgramKind::Speak.failure(Vec::new()))?;
    run(&command, text).await.map_err(|cause| ProgramKind::Speak.failure(vec![cause]))
}

async fn run(command: &[String], text: &str) -> Result<Vec<f32>, Failure> {
    let folder = tempfile::tempdir().map_err(Failure::failed)?;
    let path = folder.path().join("speech.wav");
    let mut program = Program::start(ProgramKind::Speak, command, Some(path.clone()))?;
    if let Some(mut input) = program.child.stdin.take() {
        // If it did not read this, its exit status or its file says why.
        input.write_all(format!("{text}\n").as_bytes()).await.ok();
    }
    program.finish().await?;
    Ok(blocking(move || decode(&path, OUTPUT_SAMPLE_RATE)).await?.samples)
}
