//! `agentos voice`.

use std::process::ExitCode;

use agentos_protocol::voice::{
    Enroll, EnrolledSpeaker, IdentifyFile, ListSpeakers, RemoveSpeaker, Speak, TranscribeFile,
};
use agentos_runtime::ServiceLevel;
use serde_json::json;

use super::CommandResult;
use crate::{
    app::App,
    arguments::VoiceCommand,
    output::{self, PLAIN, Stream::Stdout},
    render::{text, voice},
};

pub(super) async fn run(app: &mut App, command: VoiceCommand) -> CommandResult {
    app.start(ServiceLevel::Models).await?;
    app.exit_on_signals()?;
    app.runtime.add_voice().await?;
    let json = app.globals.json;
    match command {
        VoiceCommand::Transcribe { file } => match app.request(TranscribeFile(file)).await? {
            text if json => output::json(&json!({"text": text}))?,
            text if text.is_empty() => {}
            text => Stdout.println(PLAIN, &text),
        },
        VoiceCommand::Identify { file } => match app.request(IdentifyFile(file)).await? {
            it if json => output::json(&json!({"speaker": it.name, "confidence": it.confidence}))?,
            speaker => Stdout.println(PLAIN, &format!("Speaker: {}", voice::speaker(&speaker))),
        },
        VoiceCommand::Enroll { name, files } => match app.request(Enroll { name, files }).await? {
            enrolled if json => output::json(&enrolled)?,
            EnrolledSpeaker { name, samples, .. } => {
                Stdout.println(
                    PLAIN,
                    &format!("{name} is enrolled, from {}", text::count(samples, "sample")),
                );
            }
        },
        VoiceCommand::List => match app.request(ListSpeakers).await? {
            all if json => all.iter().try_for_each(output::json)?,
            all if all.is_empty() => {
                output::notice("nobody is enrolled: see `agentos voice enroll --help`")
            }
            all => {
                let row =
                    |it: EnrolledSpeaker| [it.name, text::count(it.samples, "sample"), it.model];
                Stdout.write(&text::table(all.into_iter().map(row), None));
            }
        },
        VoiceCommand::Remove { name } => {
            app.request(RemoveSpeaker(name.clone())).await?;
            match json {
                true => output::json(&json!({"removed": name}))?,
                false => Stdout.println(PLAIN, &format!("{name} is no longer enrolled")),
            }
        }
        VoiceCommand::Say { text, output } => app.request(Speak { text, output }).await?,
    }
    Ok(ExitCode::SUCCESS)
}
