//! `agentos voice`.

use std::process::ExitCode;

use agentos_protocol::voice::{
    Enroll, EnrolledSpeaker, IdentifyFile, ListSpeakers, RemoveSpeaker, Speak, TranscribeFile,
};
use agentos_runtime::ServiceLevel;
use serde_json::json;

use super::Outcome;
use crate::{
    arguments::VoiceCommand,
    host::Host,
    output::{self, PLAIN, Stream::Stdout},
    render::{text, voice},
};

pub(super) async fn run(host: &mut Host, command: VoiceCommand) -> Outcome {
    host.start(ServiceLevel::Models).await?;
    host.take_children_along()?;
    host.runtime.add_voice().await?;
    let json = host.globals.json;
    match command {
        VoiceCommand::Transcribe { file } => match host.request(TranscribeFile(file)).await? {
            text if json => output::json(&json!({"text": text}))?,
            text if text.is_empty() => {}
            text => Stdout.say(PLAIN, &text),
        },
        VoiceCommand::Identify { file } => match host.request(IdentifyFile(file)).await? {
            it if json => output::json(&json!({"speaker": it.name, "confidence": it.confidence}))?,
            speaker => Stdout.say(PLAIN, &format!("Speaker: {}", voice::speaker(&speaker))),
        },
        VoiceCommand::Enroll { name, files } => match host.request(Enroll { name, files }).await? {
            enrolled if json => output::json(&enrolled)?,
            EnrolledSpeaker { name, samples, .. } => {
                Stdout.say(
                    PLAIN,
                    &format!("{name} is enrolled, from {}", text::count(samples, "sample")),
                );
            }
        },
        VoiceCommand::List => match host.request(ListSpeakers).await? {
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
            host.request(RemoveSpeaker(name.clone())).await?;
            match json {
                true => output::json(&json!({"removed": name}))?,
                false => Stdout.say(PLAIN, &format!("{name} is no longer enrolled")),
            }
        }
        VoiceCommand::Say { text, output } => host.request(Speak { text, output }).await?,
    }
    Ok(ExitCode::SUCCESS)
}
