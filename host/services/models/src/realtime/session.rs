//! One connection's conversation. The client decides when an utterance ends and when to answer,
//! because it must first know who spoke and whether they spoke to it.

use std::time::Duration;

use agentos_audio::SPEAKING_RATE;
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
    items::{Item, Items},
    socket::Socket,
};
use crate::{
    fault::Fault,
    provider::Provider,
    stream::{Draft, MOST_CALLS, RawCall},
    tools,
    transport::Transport,
};

const TRANSCRIBER: &str = "gpt-4o-mini-transcribe";
const BYTES_PER_MILLISECOND: usize = 2 * SPEAKING_RATE as usize / 1000;
/// Two seconds of sound, far below the limit on an event.
const APPEND_BYTES: usize = 2000 * BYTES_PER_MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Speech,
    Text,
}

pub(super) struct Session {
    socket: Socket,
    model: String,
    items: Items,
    /// The last that set the instructions and the tools.
    update: Value,
    /// Each item that has spoken since the person did, with its bytes of sound.
    speeches: Vec<(String, usize)>,
}

impl Session {
    pub(super) async fn open(
        transport: &Transport,
        provider: &Provider,
        model: &str,
        language: Option<&str>,
        output: Output,
    ) -> Result<Self, Fault> {
        let query: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
        let mut socket =
            Socket::open(transport, provider, &format!("realtime?model={query}")).await?;
        let mut session = json!({"type": "realtime", "output_modalities": ["text"]});
        if output == Output::Speech {
            let format = json!({"type": "audio/pcm", "rate": SPEAKING_RATE});
            let mut transcription = json!({"model": TRANSCRIBER});
            language.into_iter().for_each(|code| transcription["language"] = json!(code));
            let input =
                json!({"format": format, "transcription": transcription, "turn_detection": null});
            session["audio"] = json!({"input": input, "output": {"format": format}});
            session["output_modalities"] = json!(["audio"]);
        }
        socket.send(json!({"type": "session.update", "session": session})).await?;
        while socket.next().await?["type"] != "session.updated" {}
        let (items, update, speeches) = Default::default();
        Ok(Self { socket, model: model.to_owned(), items, update, speeches })
    }

    pub(super) fn is_open_to(&self, model: &str) -> bool {
        self.socket.is_open() && self.model == model
    }

    /// Gives the transcript.
    pub(super) async fn hear(&mut self, pcm: &[u8]) -> Result<String, Fault> {
        self.speeches.clear();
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
                    let heard = (!transcript.is_empty()).then(|| Item::Heard(transcript.clone()));
                    self.items.push(text(&event["item_id"]), heard.unwrap_or(Item::Void));
                    return Ok(transcript);
                }
                Some("failed") => return Err(Fault::reported(&event.to_string())),
                _ => {}
            }
        }
    }

    /// `None` if it was cancelled, by either side. Its calls then go no further.
    pub(super) async fn respond(
        &mut self,
        request: &Complete,
        context: &Context,
    ) -> Result<Option<Completion>, Fault> {
        if context.cancellation().is_cancelled() {
            return Ok(None);
        }
        let update = update_for(request);
        if update != self.update {
            self.socket.send(update.clone()).await?;
            self.update = update;
        }
        for event in self.items.align(&request.messages) {
            self.socket.send(event).await?;
        }
        self.socket.send(json!({"type": "response.create"})).await?;

        let mut draft = Draft::default();
        loop {
            let next = context.cancellation().run_until_cancelled(self.socket.next()).await;
            let Some(event) = next.transpose()? else {
                return self.cancel(draft).await.map(|()| None);
            };
            match text(&event["type"]) {
                "response.output_text.delta" | "response.output_audio_transcript.delta" => {
                    draft.text(text(&event["delta"]))?;
                    draft.publish(&mut |event| context.publish(event));
                }
                "response.output_audio.delta" => {
                    let pcm = BASE64.decode(text(&event["delta"]).as_bytes());
                    let pcm = pcm.map_err(|_| Fault::Garbled("sound that is not Base64".into()))?;
                    self.count_speech(text(&event["item_id"]), pcm.len());
                    context.publish(VoiceEvent::Sound { pcm });
                }
                "response.done" => return self.conclude(&event["response"], draft, context),
                _ => {}
            }
        }
    }

    /// Takes out of the model's memory whatever it said after this much.
    pub(super) async fn cut(&mut self, heard: Duration) -> Result<(), Fault> {
        let mut heard = heard.as_millis() as usize;
        for (id, bytes) in std::mem::take(&mut self.speeches) {
            let length = bytes / BYTES_PER_MILLISECOND;
            if heard < length && self.items.holds(&id) {
                let kind = "conversation.item.truncate";
                let event =
                    json!({"type": kind, "item_id": id, "content_index": 0, "audio_end_ms": heard});
                self.socket.send(event).await?;
            }
            heard = heard.saturating_sub(length);
        }
        Ok(())
    }

    fn count_speech(&mut self, item: &str, bytes: usize) {
        match self.speeches.last_mut() {
            Some((id, count)) if id == item => *count += bytes,
            _ => self.speeches.push((item.to_owned(), bytes)),
        }
    }

    async fn cancel(&mut self, mut draft: Draft) -> Result<(), Fault> {
        self.socket.send(json!({"type": "response.cancel"})).await?;
        loop {
            let event = self.socket.next().await?;
            if event["type"] == "response.done" {
                self.record(&event["response"], text_in(&draft.take_parts()), Vec::new());
                return Ok(());
            }
        }
    }

    fn conclude(
        &mut self,
        response: &Value,
        mut draft: Draft,
        context: &Context,
    ) -> Result<Option<Completion>, Fault> {
        let (status, details) = (text(&response["status"]), &response["status_details"]);
        match (status, text(&details["reason"])) {
            ("completed" | "cancelled", _) | ("incomplete", "max_output_tokens") => {}
            ("incomplete", reason) => return Err(Fault::Declined(reason.to_owned())),
            _ => return Err(Fault::reported(&details.to_string())),
        }
        let mut are_new = Vec::new();
        for item in output(response).filter(|it| is_call(it) && status != "cancelled") {
            let [id, name, arguments] =
                ["call_id", "name", "arguments"].map(|key| text(&item[key]).into());
            let is_new = draft.add_call(RawCall { id, name, arguments, signature: None });
            are_new.push(is_new);
            if draft.calls.len() > MOST_CALLS {
                return Err(Fault::TooLarge);
            }
        }
        let count = |place| response["usage"].pointer(place).and_then(Value::as_u64).unwrap_or(0);
        draft.truncated = status == "incomplete";
        draft.usage = Usage {
            input_tokens: count("/input_tokens"),
            cached_tokens: count("/input_token_details/cached_tokens"),
            output_tokens: count("/output_tokens"),
        };
        let completion = draft.finish(&mut |event| context.publish(event));
        let mut ids = calls_in(&completion.parts).map(|(call, _)| call.id.clone());
        let calls =
            are_new.into_iter().map(|is_new| is_new.then(|| ids.next()).flatten()).collect();
        drop(ids);
        self.record(response, text_in(&completion.parts), calls);
        Ok((status != "cancelled").then_some(completion))
    }

    /// Notes what a response has added. `reply` and `calls` are as the history will have them,
    /// with `None` for a call that was only sent again.
    fn record(&mut self, response: &Value, reply: String, calls: Vec<Option<CallId>>) {
        let (mut reply, mut calls) = (Some(reply).filter(|it| !it.is_empty()), calls.into_iter());
        for added in output(response) {
            let item = match text(&added["type"]) {
                "message" => reply.take().map(Item::Reply),
                _ if is_call(added) => calls.next().flatten().map(|call| {
                    self.items.name_call(call.clone(), text(&added["call_id"]));
                    Item::Call(call)
                }),
                _ => None,
            };
            self.items.push(text(&added["id"]), item.unwrap_or(Item::Void));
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
