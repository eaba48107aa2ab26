//! Speech to text on a server with OpenAI's transcription API.

use agentos_audio::{INPUT_SAMPLE_RATE, to_wav};
use agentos_bus::Context;
use agentos_protocol::{Failure, Id};
use serde_json::Value;

use super::RemoteModels;
use crate::{
    error::ProviderError,
    provider::{Api, Provider},
    retry::with_retries,
};

impl RemoteModels {
    /// Resolves a provider that has OpenAI's API, since no other takes audio.
    pub(crate) fn audio_provider(&self, name: &str) -> Result<Provider, Failure> {
        let provider = self.provider(name)?;
        if !matches!(provider.api, Api::OpenAi(_)) {
            return Err(Failure::failed(format!("{name} takes no sound"))
                .hint("Use local/whisper-base, or a provider with OpenAI's API."));
        }
        Ok(provider)
    }

    pub(crate) async fn transcribe(
        &self,
        provider: &str,
        name: &str,
        samples: &[f32],
        context: &Context,
    ) -> Result<String, Failure> {
        let provider = self.audio_provider(provider)?;
        let language = self.home.config().voice.language.as_deref();
        let fields =
            [("model", Some(name)), ("language", language), ("response_format", Some("json"))];
        let (kind, body) = form(&fields, &to_wav(samples, INPUT_SAMPLE_RATE));
        let attempt = || async {
            let sent =
                self.transport.upload(&provider, "audio/transcriptions", &kind, body.clone());
            let reply = sent.await?.text().await?;
            let document: Value = serde_json::from_str(&reply).unwrap_or_default();
            document["text"]
                .as_str()
                .map(|it| it.trim().to_owned())
                .ok_or(ProviderError::Malformed(reply))
        };
        let explain = |error: &ProviderError| error.explain(&provider, name);
        with_retries(context, attempt, explain).await.map_err(|error| explain(&error))
    }
}

/// Returns the content type and the body of a multipart form.
fn form(fields: &[(&str, Option<&str>)], wav: &[u8]) -> (String, Vec<u8>) {
    let boundary = format!("{}{}", Id::random(), Id::random());
    let start = |name| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let given = fields.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
    let mut head: String =
        given.map(|(name, value)| format!("{}\r\n\r\n{value}\r\n", start(name))).collect();
    head +=
        &format!("{}; filename=\"speech.wav\"\r\nContent-Type: audio/wav\r\n\r\n", start("file"));
    let body = [head.as_bytes(), wav, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    (format!("multipart/form-data; boundary={boundary}"), body)
}
