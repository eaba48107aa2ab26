//! A mirror of a session's conversation items, and the events that sync them with a history.

use std::collections::HashMap;

use agentos_protocol::{
    CallId, Id,
    message::{Message, calls_in, text_in},
};
use serde_json::{Value, json};

use crate::{
    history::{data_urls, result_text, user_text},
    tools::wire_name,
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum ConversationItem {
    /// The user's speech, identified by its transcript.
    UserAudio(String),
    UserText(String),
    AssistantMessage(String),
    FunctionCall(CallId),
    FunctionCallOutput(CallId, String),
    /// An item that no history has, such as the call of a cancelled response.
    Stale,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// The items in order, each with its id.
    items: Vec<(String, ConversationItem)>,
    /// The server's own ids for the calls that it made.
    call_ids: HashMap<CallId, String>,
}

/// One pass over a history. The server's items are kept where they match, so audio stays audio.
struct HistorySync<'a> {
    conversation: &'a mut Conversation,
    /// The items before this index already match the history.
    cursor: usize,
    events: Vec<Value>,
}

impl Conversation {
    /// Records an item that the server has added.
    pub(super) fn push(&mut self, id: &str, item: ConversationItem) {
        self.items.push((id.to_owned(), item));
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.items.iter().any(|(items, _)| items == id)
    }

    pub(super) fn map_call_id(&mut self, call: CallId, id: &str) {
        self.call_ids.insert(call, id.to_owned());
    }

    pub(super) fn sync(&mut self, history: &[Message]) -> Vec<Value> {
        let last = history.iter().rposition(|message| matches!(message, Message::User { .. }));
        let mut pass = HistorySync { conversation: self, cursor: 0, events: Vec::new() };
        for (index, message) in history.iter().enumerate() {
            pass.add(message, Some(index) == last);
        }
        pass.delete_until(pass.conversation.items.len());
        pass.events
    }
}

impl HistorySync<'_> {
    fn add(&mut self, message: &Message, is_latest: bool) {
        let message_item = |role, kind, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
        match message {
            Message::User { text, speaker, attachments, .. } => {
                let text = &user_text(text, attachments);
                let heard = speaker.as_ref().and_then(|_| self.keep_audio(text, is_latest));
                // What is left names the speaker, and has any notes and context.
                let text = heard.map_or_else(|| text.clone(), |it| text.replacen(&it, "", 1));
                let text = text.trim();
                if !text.is_empty() {
                    self.require(ConversationItem::UserText(text.into()), || {
                        message_item("user", "input_text", text)
                    });
                }
            }
            Message::Assistant { parts, .. } => {
                let text = text_in(parts);
                // A reply that was stopped is stored with a remark after it.
                let begins = |item: &ConversationItem| matches!(item, ConversationItem::AssistantMessage(it) if text.starts_with(it));
                if !text.is_empty() && self.keep(begins).is_none() {
                    self.create(
                        ConversationItem::AssistantMessage(text.clone()),
                        message_item("assistant", "output_text", &text),
                    );
                }
                for (call, _) in calls_in(parts) {
                    let id = self.call_id(&call.id);
                    self.require(ConversationItem::FunctionCall(call.id.clone()), || {
let name = wire_name(&call.tool);
let arguments = call.arguments.to_string();
                        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
                    });
                }
            }
            Message::Tool { id, content, error, .. } => {
                let call = self.call_id(id);
                let output = result_text(content, error.as_ref());
                self.require(
                    ConversationItem::FunctionCallOutput(id.clone(), output.clone()),
                    || json!({"type": "function_call_output", "call_id": call, "output": output}),
                );
            }
        }
        for url in data_urls(message.content()) {
            let image = json!({"type": "input_image", "image_url": url});
            self.require(
                ConversationItem::UserText(url),
                || json!({"type": "message", "role": "user", "content": [image]}),
            );
        }
    }

    fn call_id(&self, call: &CallId) -> String {
        self.conversation.call_ids.get(call).cloned().unwrap_or_else(|| call.to_string())
    }

    /// Keeps the audio item for `text`, and returns its transcript. Audio that has not been
    /// answered yet belongs to the latest message.
    fn keep_audio(&mut self, text: &str, is_latest: bool) -> Option<String> {
        let items = &self.conversation.items;
        let fits = |index: &usize| {
            matches!(&items[*index].1, ConversationItem::UserAudio(it) if text.contains(it))
                && (is_latest || index + 1 < items.len())
        };
        let mut indexes = self.cursor..items.len();
        let found = if is_latest { indexes.rfind(fits) } else { indexes.find(fits) }?;
        match self.keep_at(found) {
            ConversationItem::UserAudio(transcript) => Some(transcript),
            _ => None,
        }
    }

    /// Keeps the next matching item. The search stops at audio, which could not be restored once
    /// deleted.
    fn keep(&mut self, matches: impl Fn(&ConversationItem) -> bool) -> Option<ConversationItem> {
        let rest = self.conversation.items[self.cursor..].iter().map(|(_, item)| item);
        let found = rest
            .take_while(|item| !matches!(item, ConversationItem::UserAudio(_)))
            .position(matches)?;
        Some(self.keep_at(self.cursor + found))
    }

    fn keep_at(&mut self, index: usize) -> ConversationItem {
        self.delete_until(index);
        self.cursor += 1;
        self.conversation.items[self.cursor - 1].1.clone()
    }

    fn require(&mut self, item: ConversationItem, wire: impl FnOnce() -> Value) {
        if self.keep(|items| *items == item).is_none() {
            self.create(item, wire());
        }
    }

    fn create(&mut self, item: ConversationItem, mut wire: Value) {
        let id = format!("item_{}", Id::random());
        wire["id"] = json!(id);
        let mut event = json!({"type": "conversation.item.create", "item": wire});
        if self.cursor < self.conversation.items.len() {
            let before = self.conversation.items[..self.cursor].last();
            event["previous_item_id"] = json!(before.map_or("root", |(id, _)| id));
        }
        self.events.push(event);
        self.conversation.items.insert(self.cursor, (id, item));
        self.cursor += 1;
    }

    fn delete_until(&mut self, end: usize) {
        let delete = |(id, _)| json!({"type": "conversation.item.delete", "item_id": id});
        self.events.extend(self.conversation.items.drain(self.cursor..end).map(delete));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spoken(text: &str) -> Message {
        Message::User {
            text: text.into(),
            speaker: Some(Default::default()),
            attachments: Vec::new(),
            context: Vec::new(),
        }
    }

    fn reply(text: &str) -> Message {
        let parts = vec![agentos_protocol::message::Part::Text { text: text.into() }];
        Message::Assistant { agent: Default::default(), model: String::new(), parts }
    }

    fn items(conversation: &Conversation) -> Vec<ConversationItem> {
        conversation.items.iter().map(|(_, item)| item.clone()).collect()
    }

    #[test]
    fn speech_stays_while_the_context_around_it_changes() {
        let mut conversation = Conversation::default();
        let heard = ConversationItem::UserAudio("Yes.".into());
        conversation.push("one", heard.clone());
        conversation.sync(&[spoken("[Ann] Yes. <context>")]);
        conversation.push("answer", ConversationItem::AssistantMessage("Good.".into()));
        conversation.push("two", heard.clone());
        let history = [spoken("[Ann] Yes."), reply("Good. [Stopped.]"), spoken("[Ann] Yes.")];
        assert_eq!(conversation.sync(&history).len(), 3);
        let label = ConversationItem::UserText("[Ann]".into());
        let expected = [
            heard.clone(),
            label.clone(),
            ConversationItem::AssistantMessage("Good.".into()),
            heard,
            label,
        ];
        assert_eq!(items(&conversation), expected);
        assert_eq!(conversation.sync(&history), [] as [Value; 0]);
    }

    #[test]
    fn new_session_gets_the_history_before_the_speech_that_it_has_just_heard() {
        let mut conversation = Conversation::default();
        conversation.push("new", ConversationItem::UserAudio("Yes".into()));
        let events = conversation.sync(&[spoken("Yes please"), reply("Good."), spoken("Yes")]);
        assert_eq!(events[0]["previous_item_id"], "root");
        let old = ConversationItem::UserText("Yes please".into());
        let answer = ConversationItem::AssistantMessage("Good.".into());
        assert_eq!(items(&conversation), [old, answer, ConversationItem::UserAudio("Yes".into())]);
    }

    #[test]
    fn what_the_history_lacks_is_deleted() {
        let mut conversation = Conversation::default();
        conversation.push("secret", ConversationItem::UserAudio("My code is 7.".into()));
        conversation.push("call", ConversationItem::Stale);
        conversation.push("new", ConversationItem::UserAudio("Hello.".into()));
        let deleted =
            conversation.sync(&[spoken("Hello.")]).into_iter().map(|it| it["item_id"].clone());
        assert_eq!(deleted.collect::<Vec<_>>(), ["secret", "call"]);
    }
}
