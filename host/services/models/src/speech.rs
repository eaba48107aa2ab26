//! Routes audio to the embedded engine, a transcription server or a Realtime model.

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    model::{ModelEvent, is_realtime},
    voice::{EmbedSpeaker, LoadTranscriber, SpeakerEmbedding, Transcribe},
};

use crate::{
    Models,
    provider::{LOCAL, split_model_name},
    realtime::RealtimeModel,
};

impl Models {
    pub(crate) async fn load_transcriber(
        &self,
        LoadTranscriber(model): LoadTranscriber,
        context: &Context,
    ) -> Result<Option<String>, Failure> {
        let (provider, name) = split_model_name(&model)?;
        if provider == LOCAL {
            return self.local.transcribe(name, Vec::new(), context).await.map(|_| None);
        }
        if is_realtime(name) {
            self.realtime
                .connect(&RealtimeModel::new(&self.remote, provider, name)?, context)
                .await?;
        }
        Ok(self.remote.audio_provider(provider)?.remote())
    }

    pub(crate) async fn transcribe(
        &self,
        Transcribe { model, pieces }: Transcribe,
        context: &Context,
    ) -> Result<String, Failure> {
        let (provider, name) = split_model_name(&model)?;
        if provider != LOCAL && is_realtime(name) {
            let target = RealtimeModel::new(&self.remote, provider, name)?;
            return self.realtime.transcribe(&target, pieces.concat(), context).await;
        }
        let count = pieces.len();
        let mut texts = Vec::new();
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

    pub(crate) async fn embed_speaker(
        &self,
        EmbedSpeaker { model, pieces }: EmbedSpeaker,
        context: &Context,
    ) -> Result<SpeakerEmbedding, Failure> {
        let Ok((LOCAL, name)) = split_model_name(&model) else {
            let problem = format!("{model} cannot tell speakers apart: only a local model can");
            let fix = "Set voice.speaker_model in config.yaml to local/campplus.";
            return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix));
        };
        self.local.embed_speaker(name, pieces, context).await
    }
}
