//! One connection's conversation. The client decides when an utterance ends and when to answer,
//! because it must first know who spoke and whether they spoke to it.

use std::time::Duration;

use agentos_audio::OUTPUT_SAMPLE_RATE;
use agentos_bus::Context;
use agentos_protocol::{
    CallId,
    message::{calls_in, text_in},
    model::{Complete, Completion, Usage},
    voice::VoiceEvent,
};
use data_encoding::BASE64;
use serde_json::{Value, json};

use super::{
    conversation::{Conversation, ConversationItem},
    websocket::EventSocket,
};
use crate::{
    error::ProviderError,
    provider::Provider,
    stream::{CompletionBuilder, MAX_TOOL_CALLS, RawToolCall},
    tools,
    transport::Transport,
};

const TRANSCRIPTION_MODEL: &str = "gpt-transcribe";
const BYTES_PER_MILLISECOND: usize = 2 * OUTPUT_SAMPLE_RATE as usize / 1000;
/// Each event appends two seconds of audio, far below the limit on an event's size.
const APPEND_BYTES: usize = 2000 * BYTES_PER_MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modality {
    Audio,
    Text,
}

pub(super) struct Session {
    socket: EventSocket,
    model: String,
    conversation: Conversation,
    /// The last `session.update` event that set the instructions and the tools.
    update: Value,
    /// The id and the bytes of audio of each item that has spoken since the user did.
    audio_items: Vec<(String, usize)>,
}

impl Session {
    pub(super) async fn open(
        transport: &Transport,
        provider: &Provider,
        model: &str,
        language: Option<&str>,
        modality: Modality,
    ) -> Result<Self, ProviderError> {
        let query: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
        let mut socket =
            EventSocket::open(transport, provider, &format!("realtime?model={query}")).await?;
        let mut session = json!({"type": "realtime", "output_modalities": ["text"]});
        if modality == Modality::Audio {
            let format = json!({"type": "audio/pcm", "rate": OUTPUT_SAMPLE_RATE});
            let mut transcription = json!({"model": TRANSCRIPTION_MODEL});
            language.into_iter().for_each(|code| transcription["language"] = json!(code));
            let input =
                json!({"format": format, "transcription": transcription, "turn_detection": null});
            session["audio"] = json!({"input": input, "output": {"format": format}});
            session["output_modalities"] = json!(["audio"]);
        }
        socket.send(json!({"type": "session.update", "session": session})).await?;
        while socket.next().await?["type"] != "session.updated" {}
        Ok(Self {
            socket,
            model: model.to_owned(),
            conversation: Conversation::default(),
            update: Value::Null,
            audio_items: Vec::new(),
        })
    }

    pub(super) fn is_open_to(&self, model: &str) -> bool {
        self.socket.is_open() && self.model == model
    }

    /// Sends and commits the audio, and returns its transcript.
    pub(super) async fn transcribe(&mut self, pcm: &[u8]) -> Result<String, ProviderError> {
        self.audio_items.clear();
        for audio in pcm.chunks(APPEND_BYTES).map(|bytes| BASE64.encode(bytes)) {
            self.socket.send(json!({"type": "input_audio_buffer.append", "audio": audio})).await?;
        }
        self.socket.send(json!({"type": "input_audio_buffer.commit"})).await?;
        loop {
            let event = self.socket.next().await?;
            match text(&event["type"]).strip_prefix("conversation.item.input_audio_transcription.")
            {
                Some("completed") => {
                    let transcript = text(&event["transcript"]).trim().to_owned();
                    let heard = (!transcript.is_empty())
                        .then(|| ConversationItem::UserAudio(transcript.clone()));
                    self.conversation
                        .push(text(&event["item_id"]), heard.unwrap_or(ConversationItem::Stale));
                    return Ok(transcript);
                }
                Some("failed") => return Err(ProviderError::from_stream_event(&event.to_string())),
                _ => {}
            }
        }
    }

    /// Requests a response. Returns `None` if either side cancelled it, and its tool calls are then
    /// dropped.
    pub(super) async fn respond(
        &mut self,
        request: &Complete,
        context: &Context,
    ) -> Result<Option<Completion>, ProviderError> {
        if context.cancellation().is_cancelled() {
            return Ok(None);
        }
        let update = update_for(request);
        if update != self.update {
            self.socket.send(update.clone()).await?;
            self.update = update;
        }
        for event in self.conversation.sync(&request.messages) {
            self.socket.send(event).await?;
        }
        self.socket.send(json!({"type": "response.create"})).await?;

        let mut builder = CompletionBuilder::default();
        loop {
            let next = context.cancellation().run_until_cancelled(self.socket.next()).await;
            let Some(event) = next.transpose()? else {
                return self.cancel(builder).await.map(|()| None);
            };
            match text(&event["type"]) {
                "response.output_text.delta" | "response.output_audio_transcript.delta" => {
                    builder.push_text(text(&event["delta"]))?;
                    builder.publish(&mut |event| context.publish(event));
                }
                "response.output_audio.delta" => {
                    let pcm = BASE64.decode(text(&event["delta"]).as_bytes());
                    let pcm = pcm
                        .map_err(|_| ProviderError::Malformed("sound that is not Base64".into()))?;
                    self.count_audio(text(&event["item_id"]), pcm.len());
                    context.publish(VoiceEvent::Sound { pcm });
                }
                "response.done" => {
                    return self.finish_response(&event["response"], builder, context);
                }
                _ => {}
            }
        }
    }

    /// Removes from the conversation whatever the model said after the part that was heard.
    pub(super) async fn truncate(&mut self, heard: Duration) -> Result<(), ProviderError> {
        let mut heard = heard.as_millis() as usize;
        for (id, bytes) in std::mem::take(&mut self.audio_items) {
            let length = bytes / BYTES_PER_MILLISECOND;
            if heard < length && self.conversation.contains(&id) {
                let kind = "conversation.item.truncate";
                let event =
                    json!({"type": kind, "item_id": id, "content_index": 0, "audio_end_ms": heard});
                self.socket.send(event).await?;
            }
            heard = heard.saturating_sub(length);
        }
        Ok(())
    }

    fn count_audio(&mut self, item: &str, bytes: usize) {
        match self.audio_items.last_mut() {
            Some((id, count)) if id == item => *count += bytes,
            _ => self.audio_items.push((item.to_owned(), bytes)),
        }
    }

    async fn cancel(&mut self, mut builder: CompletionBuilder) -> Result<(), ProviderError> {
        self.socket.send(json!({"type": "response.cancel"})).await?;
        loop {
            let event = self.socket.next().await?;
            if event["type"] == "response.done" {
                self.record(&event["response"], text_in(&builder.take_parts()), Vec::new());
                return Ok(());
            }
        }
    }

    fn finish_response(
        &mut self,
        response: &Value,
        mut builder: CompletionBuilder,
        context: &Context,
    ) -> Result<Option<Completion>, ProviderError> {
        let status = text(&response["status"]);
        let details = &response["status_details"];
        match (status, text(&details["reason"])) {
            ("completed" | "cancelled", _) | ("incomplete", "max_output_tokens") => {}
            ("incomplete", reason) => {
                return Err(ProviderError::ContentFiltered(reason.to_owned()));
            }
            _ => return Err(ProviderError::from_stream_event(&details.to_string())),
        }
        let mut are_new = Vec::new();
        for item in output(response).filter(|it| is_call(it) && status != "cancelled") {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|key| text(&item[key]).into());
            let is_new = builder.add_call(RawToolCall {
                id,
                name,
                arguments: arguments.into(),
                signature: None,
            });
            are_new.push(is_new);
            if builder.calls.len() > MAX_TOOL_CALLS {
                return Err(ProviderError::TooLarge);
            }
        }
        let count =
            |pointer| response["usage"].pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        builder.truncated = status == "incomplete";
        builder.usage = Usage {
            input_tokens: count("/input_tokens"),
            cached_tokens: count("/input_token_details/cached_tokens"),
            output_tokens: count("/output_tokens"),
        };
        let completion = builder.finish(&mut |event| context.publish(event));
        let mut ids = calls_in(&completion.parts).map(|(call, _)| call.id.clone());
        let calls =
            are_new.into_iter().map(|is_new| is_new.then(|| ids.next()).flatten()).collect();
        drop(ids);
        self.record(response, text_in(&completion.parts), calls);
        Ok((status != "cancelled").then_some(completion))
    }

    /// Records the items that a response has added. `reply` and `calls` are as the history will
    /// have them, with `None` for a call that was only sent again.
    fn record(&mut self, response: &Value, reply: String, calls: Vec<Option<CallId>>) {
        let mut reply = Some(reply).filter(|it| !it.is_empty());
        let mut calls = calls.into_iter();
        for added in output(response) {
            let item = match text(&added["type"]) {
                "message" => reply.take().map(ConversationItem::AssistantMessage),
                _ if is_call(added) => calls.next().flatten().map(|call| {
                    self.conversation.map_call_id(call.clone(), text(&added["call_id"]));
                    ConversationItem::FunctionCall(call)
                }),
                _ => None,
            };
            self.conversation.push(text(&added["id"]), item.unwrap_or(ConversationItem::Stale));
        }
    }
}

fn update_for(request: &Complete) -> Value {
    let mut tools = tools::definitions(&request.tools);
    // Here a tool's fields are not nested.
    for tool in tools.as_array_mut().into_iter().flatten() {
        *tool = tool["function"].take();
        tool["type"] = json!("function");
    }
    let session = json!({"type": "realtime", "instructions": request.instructions, "tools": tools});
    json!({"type": "session.update", "session": session})
}

fn output(response: &Value) -> impl Iterator<Item = &Value> {
    response["output"].as_array().into_iter().flatten()
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
