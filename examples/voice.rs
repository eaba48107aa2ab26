//! Transcribes a spoken question, has an agent answer it, and writes the answer as speech.
//!
//! `cargo run --example voice -- config.yaml question.wav answer.wav`
//!
//! The config names a `model` and a `voice.transcription_model`. See docs/guides/voice.md.

use agentos_runtime::{
    BoxError, Runtime,
    protocol::voice::{Speak, TranscribeFile},
};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [config, question, answer] = &arguments[..] else {
        return Err("give a config.yaml, a recording, and a WAV file to write".into());
    };
    let mut runtime = Runtime::builder().config(std::fs::read_to_string(config)?).start().await?;
    runtime.add_voice().await?;

    let heard = runtime.request(TranscribeFile(question.into())).await?;
    println!("Heard: {heard}");
    let text = runtime.run(&heard).await?.text;
    println!("Answer: {text}");
    runtime.request(Speak { text, output: Some(answer.into()) }).await?;
    runtime.stop().await;
    Ok(())
}
