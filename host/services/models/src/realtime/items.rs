//! What a session holds, and the events that bring it into line with a history.

use std::collections::HashMap;

use agentos_protocol::{
    CallId, Id,
    message::{Message, calls_in, text_in},
};
use serde_json::{Value, json};

use crate::{history::result_text, tools::wire_name};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    /// The person's speech, by its transcript.
    Heard(String),
    Written(String),
    Reply(String),
    Call(CallId),
    Result(CallId, String),
    /// What no history has, such as the call of a cancelled response.
    Void,
}

#[derive(Default)]
pub(super) struct Items {
    /// In order, each with its id.
    held: Vec<(String, Item)>,
    /// The server's own ids for the calls that it made.
    call_ids: HashMap<CallId, String>,
}

/// One pass over a history. Held items are kept where they match, so speech stays speech.
struct Alignment<'a> {
    items: &'a mut Items,
    /// Those before this are settled.
    place: usize,
    events: Vec<Value>,
}

impl Items {
    /// For an item that the server has added.
    pub(super) fn push(&mut self, id: &str, item: Item) {
        self.held.push((id.to_owned(), item));
    }

    pub(super) fn holds(&self, id: &str) -> bool {
        self.held.iter().any(|(held, _)| held == id)
    }

    pub(super) fn name_call(&mut self, call: CallId, id: &str) {
        self.call_ids.insert(call, id.to_owned());
    }

    pub(super) fn align(&mut self, history: &[Message]) -> Vec<Value> {
        let last = history.iter().rposition(|message| matches!(message, Message::User { .. }));
        let mut alignment = Alignment { items: self, place: 0, events: Vec::new() };
        for (index, message) in history.iter().enumerate() {
            alignment.add(message, Some(index) == last);
        }
        alignment.delete_until(alignment.items.held.len());
        alignment.events
    }
}

impl Alignment<'_> {
    fn add(&mut self, message: &Message, is_latest: bool) {
        let said = |role, kind, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
        match message {
            Message::User { text, speaker } => {
                let heard = speaker.as_ref().and_then(|_| self.keep_speech(text, is_latest));
                // What is left names the speaker, and has any notes and context.
                let text = heard.map_or_else(|| text.clone(), |it| text.replacen(&it, "", 1));
                let text = text.trim();
                if !text.is_empty() {
                    self.require(Item::Written(text.into()), || said("user", "input_text", text));
                }
            }
            Message::Assistant { parts, .. } => {
                let text = text_in(parts);
                // A reply that was stopped is stored with a remark after it.
                let begins = |item: &Item| matches!(item, Item::Reply(it) if text.starts_with(it));
                if !text.is_empty() && self.keep(begins).is_none() {
                    self.create(Item::Reply(text.clone()), said("assistant", "output_text", &text));
                }
                for (call, _) in calls_in(parts) {
                    let id = self.call_id(&call.id);
                    self.require(Item::Call(call.id.clone()), || {
                        let (name, arguments) = (wire_name(&call.tool), call.arguments.to_string());
                        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
                    });
                }
            }
            Message::Tool { id, content, error, .. } => {
                let (call, output) = (self.call_id(id), result_text(content, error.as_ref()));
                self.require(
                    Item::Result(id.clone(), output.clone()),
                    || json!({"type": "function_call_output", "call_id": call, "output": output}),
                );
            }
        }
    }

    fn call_id(&self, call: &CallId) -> String {
        self.items.call_ids.get(call).cloned().unwrap_or_else(|| call.to_string())
    }

    /// Gives its transcript. Speech that has not been answered yet belongs to the latest message.
    fn keep_speech(&mut self, text: &str, is_latest: bool) -> Option<String> {
        let held = &self.items.held;
        let fits = |index: &usize| {
            matches!(&held[*index].1, Item::Heard(it) if text.contains(it))
                && (is_latest || index + 1 < held.len())
        };
        let mut places = self.place..held.len();
        let found = if is_latest { places.rfind(fits) } else { places.find(fits) }?;
        match self.keep_at(found) {
            Item::Heard(transcript) => Some(transcript),
            _ => None,
        }
    }

    /// It does not look past speech, which could not be put back once it was deleted.
    fn keep(&mut self, matches: impl Fn(&Item) -> bool) -> Option<Item> {
        let rest = self.items.held[self.place..].iter().map(|(_, item)| item);
        let found = rest.take_while(|item| !matches!(item, Item::Heard(_))).position(matches)?;
        Some(self.keep_at(self.place + found))
    }

    fn keep_at(&mut self, index: usize) -> Item {
        self.delete_until(index);
        self.place += 1;
        self.items.held[self.place - 1].1.clone()
    }

    fn require(&mut self, item: Item, wire: impl FnOnce() -> Value) {
        if self.keep(|held| *held == item).is_none() {
            self.create(item, wire());
        }
    }

    fn create(&mut self, item: Item, mut wire: Value) {
        let id = format!("item_{}", Id::random());
        wire["id"] = json!(id);
        let mut event = json!({"type": "conversation.item.create", "item": wire});
        if self.place < self.items.held.len() {
            let before = self.items.held[..self.place].last();
            event["previous_item_id"] = json!(before.map_or("root", |(id, _)| id));
        }
        self.events.push(event);
        self.items.held.insert(self.place, (id, item));
        self.place += 1;
    }

    fn delete_until(&mut self, end: usize) {
        let delete = |(id, _)| json!({"type": "conversation.item.delete", "item_id": id});
        self.events.extend(self.items.held.drain(self.place..end).map(delete));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spoken(text: &str) -> Message {
        Message::User { text: text.into(), speaker: Some(Default::default()) }
    }

    fn reply(text: &str) -> Message {
        let parts = vec![agentos_protocol::message::Part::Text { text: text.into() }];
        Message::Assistant { agent: Default::default(), model: String::new(), parts }
    }

    fn held(items: &Items) -> Vec<Item> {
        items.held.iter().map(|(_, item)| item.clone()).collect()
    }

    #[test]
    fn speech_stays_while_the_context_around_it_changes() {
        let (mut items, heard) = (Items::default(), Item::Heard("Yes.".into()));
        items.push("one", heard.clone());
        items.align(&[spoken("[Ann] Yes. <context>")]);
        items.push("answer", Item::Reply("Good.".into()));
        items.push("two", heard.clone());
        let history = [spoken("[Ann] Yes."), reply("Good. [Stopped.]"), spoken("[Ann] Yes.")];
        assert_eq!(items.align(&history).len(), 3);
        let label = Item::Written("[Ann]".into());
        let expected = [heard.clone(), label.clone(), Item::Reply("Good.".into()), heard, label];
        assert_eq!(held(&items), expected);
        assert_eq!(items.align(&history), [] as [Value; 0]);
    }

    #[test]
    fn new_session_gets_the_history_before_the_speech_that_it_has_just_heard() {
        let mut items = Items::default();
        items.push("new", Item::Heard("Yes".into()));
        let events = items.align(&[spoken("Yes please"), reply("Good."), spoken("Yes")]);
        assert_eq!(events[0]["previous_item_id"], "root");
        let (old, answer) = (Item::Written("Yes please".into()), Item::Reply("Good.".into()));
        assert_eq!(held(&items), [old, answer, Item::Heard("Yes".into())]);
    }

    #[test]
    fn what_the_history_lacks_is_deleted() {
        let mut items = Items::default();
        items.push("secret", Item::Heard("My code is 7.".into()));
        items.push("call", Item::Void);
        items.push("new", Item::Heard("Hello.".into()));
        let deleted = items.align(&[spoken("Hello.")]).into_iter().map(|it| it["item_id"].clone());
        assert_eq!(deleted.collect::<Vec<_>>(), ["secret", "call"]);
    }
}
