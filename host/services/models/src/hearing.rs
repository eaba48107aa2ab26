//! Hands sound to the embedded engine, a transcription server or a Realtime model.

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    model::{ModelEvent, is_realtime},
    voice::{EmbedSpeaker, LoadTranscriber, SpeakerEmbedding, Transcribe},
};

use crate::{
    Models,
    provider::{LOCAL, split},
    realtime::Target,
};

impl Models {
    pub(crate) async fn prepare_hearing(
        &self,
        LoadTranscriber(model): LoadTranscriber,
        context: &Context,
    ) -> Result<Option<String>, Failure> {
        let (provider, name) = split(&model)?;
        if provider == LOCAL {
            return self.local.transcribe(name, Vec::new(), context).await.map(|_| None);
        }
        if is_realtime(name) {
            self.realtime.connect(&Target::new(&self.remote, provider, name)?, context).await?;
        }
        Ok(self.remote.hearing_provider(provider)?.remote())
    }

    pub(crate) async fn transcribe(
        &self,
        Transcribe { model, pieces }: Transcribe,
        context: &Context,
    ) -> Result<String, Failure> {
        let (provider, name) = split(&model)?;
        if provider != LOCAL && is_realtime(name) {
            let target = Target::new(&self.remote, provider, name)?;
            return self.realtime.hear(&target, pieces.concat(), context).await;
        }
        let (count, mut texts) = (pieces.len(), Vec::new());
        for (number, piece) in (1..).zip(pieces) {
            let part =
                if count > 1 { format!(": part {number} of {count}") } else { String::new() };
            context.publish(ModelEvent::Progress { text: format!("transcribing{part}") });
            texts.push(match provider {
                LOCAL => self.local.transcribe(name, piece, context).await?,
                _ => self.remote.transcribe(provider, name, &piece, context).await?,
            });
        }
        texts.retain(|text| text.chars().any(char::is_alphanumeric));
        Ok(texts.join(" "))
    }

    pub(crate) async fn voiceprint(
        &self,
        EmbedSpeaker { model, pieces }: EmbedSpeaker,
        context: &Context,
    ) -> Result<SpeakerEmbedding, Failure> {
        let Ok((LOCAL, name)) = split(&model) else {
            let problem = format!("{model} cannot tell speakers apart: only a local model can");
            let fix = "Set voice.speaker_model in config.yaml to local/campplus.";
            return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix));
        };
        self.local.voiceprint(name, pieces, context).await
    }
}
