//! Turns a thread's lines back into the events that its watchers saw.
//!
//! A stored event lacks what the thread's messages hold, so that is filled in here. A turn that has
//! no stored events gets those that its messages imply.

use agentos_protocol::{
    CallId, Code, Failure, Id,
    message::{Message, Part, calls_in},
    thread::{ThreadEntry, ThreadLine},
    tool::{Content, ToolCall, ToolOutput, ToolResult, text_of},
    turn_event::{MESSAGE_RECEIVED, TURN_ENDED, TurnEnd, TurnEvent},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

/// An event as clients get it.
#[derive(Serialize)]
pub(crate) struct TimedEvent {
    pub(crate) turn: Id,
    pub(crate) time: Timestamp,
    #[serde(flatten)]
    pub(crate) event: TurnEvent,
    /// The event was read from the thread. If its turn is running, another process has it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) stored: bool,
}

/// Adds the images among a message's attachments to the event that announces it.
pub(crate) fn add_images(payload: &mut Value, attachments: &[Content]) {
    let images: Vec<_> = attachments.iter().filter(|piece| piece.is_image()).collect();
    if !images.is_empty() {
        payload["images"] = json!(images);
    }
}

/// Returns the events of whole turns. The last is given an end unless it `is_running`.
pub(crate) fn events_of(lines: Vec<ThreadLine>, is_running: bool) -> Vec<TimedEvent> {
    let mut replay = Replay::default();
    lines.into_iter().for_each(|line| replay.push(line));
    if !is_running {
        replay.end_turn();
    }
    replay.take_events()
}

#[derive(Default)]
pub(crate) struct Replay {
    turn: ReplayedTurn,
    events: Vec<TimedEvent>,
}

struct ReplayedTurn {
    id: Id,
    has_stored_events: bool,
    is_running: bool,
    is_dry_run: bool,
    /// The time of the latest event.
    time: Timestamp,
    /// The opening message's text and attachments, until an event has announced them.
    message: Option<(String, Vec<Content>)>,
    has_message: bool,
    calls: Vec<ReplayedCall>,
    undo: Option<u64>,
}

impl Default for ReplayedTurn {
    fn default() -> Self {
        Self {
            id: Id::random(),
            has_stored_events: false,
            is_running: false,
            is_dry_run: false,
            time: Timestamp::default(),
            message: None,
            has_message: false,
            calls: Vec::new(),
            undo: None,
        }
    }
}

/// A call that has yet to be given its end. Its event and its result are stored in either order.
struct ReplayedCall {
    call: ToolCall,
    result: Option<Result<Vec<Content>, Failure>>,
    end: Option<(Timestamp, TurnEvent)>,
}

impl Replay {
    pub(crate) fn is_running(&self) -> bool {
        self.turn.is_running
    }

    pub(crate) fn take_events(&mut self) -> Vec<TimedEvent> {
        std::mem::take(&mut self.events)
    }

    pub(crate) fn push(&mut self, ThreadLine { time, entry }: ThreadLine) {
        let is_implied = !self.turn.has_stored_events;
        if is_implied {
            self.turn.time = time;
            TurnEvent::worker_calls(&entry).into_iter().for_each(|it| self.emit(time, it));
        }
        match entry {
            ThreadEntry::Turn { id, dry_run, .. } => {
                self.end_turn();
                self.turn = ReplayedTurn {
                    id: id.unwrap_or_else(Id::random),
                    has_stored_events: id.is_some(),
                    is_running: true,
                    is_dry_run: dry_run.is_some(),
                    time,
                    ..ReplayedTurn::default()
                };
            }
            ThreadEntry::Event(event) if event.payload.is_object() => self.add_event(time, event),
            ThreadEntry::Message(message) => self.add_message(message),
            ThreadEntry::Worker { message, .. } => self.add_calls_or_result(message),
            ThreadEntry::Changed(change) => _ = self.turn.undo.get_or_insert(change.entry),
            ThreadEntry::Handoff { from, to, .. } if is_implied => {
                self.imply("agent.handoff_requested", json!({"from": from, "to": to}));
            }
            ThreadEntry::Note { text } => {
                self.emit(time, TurnEvent::new("thread.note", json!({"text": text})));
            }
            // One that a turn makes for itself has a notice.
            ThreadEntry::Compaction(_) if is_implied || !self.turn.is_running => {
                self.emit(time, TurnEvent::new("thread.compacted", json!({})));
            }
            _ => {}
        }
    }

    /// Ends a turn that has stored no end, and never will.
    pub(crate) fn end_turn(&mut self) {
        if !self.turn.is_running {
            return;
        }
        let undo = self.turn.undo;
        let cause = "interrupted: the program stopped before this turn ended";
        let outcome = Err(Failure::new(Code::INTERRUPTED, cause));
        let end = match self.turn.has_stored_events {
            true => TurnEvent::new(TURN_ENDED, TurnEnd { undo, outcome }),
            false => TurnEvent::new(TURN_ENDED, json!({"undo": undo})),
        };
        self.add_event(self.turn.time, end);
    }

    fn emit(&mut self, time: Timestamp, event: TurnEvent) {
        self.events.push(TimedEvent { turn: self.turn.id, time, event, stored: true });
    }

    fn imply(&mut self, topic: &str, payload: Value) {
        self.add_event(self.turn.time, TurnEvent::new(topic, payload));
    }

    fn imply_message(&mut self) {
        if self.turn.message.is_some() {
            self.imply(MESSAGE_RECEIVED, json!({"dry_run": self.turn.is_dry_run}));
        }
    }

    fn add_event(&mut self, time: Timestamp, mut event: TurnEvent) {
        self.turn.time = time;
        if event.topic == TURN_ENDED {
            self.imply_message();
            (0..self.turn.calls.len()).for_each(|_| self.end_call(0));
            self.turn.is_running = false;
        } else if event.topic == MESSAGE_RECEIVED {
            let (text, attachments) = self.turn.message.take().unwrap_or_default();
            event.payload["text"] = text.into();
            add_images(&mut event.payload, &attachments);
        }
        let id = event.payload["call"]["id"].as_str();
        let known = self.turn.calls.iter().position(|it| Some(it.call.id.as_str()) == id);
        if let (Some(index), Some(Value::Object(shown))) = (known, event.payload.get_mut("call")) {
            let call = &mut self.turn.calls[index];
            shown.entry("arguments").or_insert_with(|| call.call.arguments.clone());
            if event.payload["result"].is_object() {
                let is_whole = call.result.is_some() || event.payload["result"]["ok"] == false;
                call.end = Some((time, event));
                if is_whole {
                    self.end_call(index);
                }
                return;
            }
        }
        self.emit(time, with_result_text(event));
    }

    fn add_message(&mut self, message: Message) {
        let is_implied = !self.turn.has_stored_events;
        match message {
            Message::User { text, attachments, .. } if !self.turn.has_message => {
                self.turn.has_message = true;
                self.turn.is_running = true;
                self.turn.message = Some((text, attachments));
                if is_implied {
                    self.imply_message();
                }
            }
            Message::User { text, .. } if is_implied => {
                self.imply("agent.steering_taken", json!({"text": text}));
            }
            Message::Assistant { ref agent, ref model, ref parts } if is_implied => {
                let speaker = json!({"agent": agent, "model": {"model": model}});
                self.imply("agent.speaker_changed", speaker);
                for part in parts {
                    match part {
                        Part::Text { text } => self.imply("model.text", json!({"text": text})),
                        Part::Reasoning { text, .. } if !text.is_empty() => {
                            self.imply("model.reasoning", json!({"text": text}));
                        }
                        _ => {}
                    }
                }
                self.add_calls_or_result(message);
            }
            _ => self.add_calls_or_result(message),
        }
    }

    fn add_calls_or_result(&mut self, message: Message) {
        match message {
            Message::Assistant { parts, .. } => {
                let open = |(call, _): (&ToolCall, _)| ReplayedCall {
                    call: call.clone(),
                    result: None,
                    end: None,
                };
                self.turn.calls.extend(calls_in(&parts).map(open));
            }
            Message::Tool { id, content, error, .. } => {
                self.add_result(&id, error.map_or(Ok(content), Err))
            }
            Message::User { .. } => {}
        }
    }

    fn add_result(&mut self, id: &CallId, result: Result<Vec<Content>, Failure>) {
        let Some(index) = self.turn.calls.iter().position(|it| it.call.id == *id) else { return };
        let call = &mut self.turn.calls[index];
        call.result = Some(result);
        if call.end.is_some() || !self.turn.has_stored_events {
            self.end_call(index);
        }
    }

    fn end_call(&mut self, index: usize) {
        let ReplayedCall { call, result, end } = self.turn.calls.remove(index);
        let (time, event) = match end {
            Some((time, mut event)) => {
                event.payload["result"]["content"] =
                    json!(result.and_then(Result::ok).unwrap_or_default());
                (time, with_result_text(event))
            }
            None => {
                let outcome = result.unwrap_or_else(|| Err(Failure::interrupted("call")));
                (self.turn.time, implied_end(call, outcome))
            }
        };
        self.emit(time, event);
    }
}

fn implied_end(call: ToolCall, outcome: Result<Vec<Content>, Failure>) -> TurnEvent {
    let topic = if outcome.is_ok() { "tool.finished" } else { "tool.failed" };
    let result = ToolResult {
        id: call.id.clone(),
        tool: call.tool.clone(),
        outcome: outcome.map(ToolOutput::from_content),
        changes: Vec::new(),
        elapsed: Default::default(),
    };
    TurnEvent::new(topic, json!({"call": call, "result": result}))
}

fn with_result_text(mut event: TurnEvent) -> TurnEvent {
    if let Some(result) = event.payload.get_mut("result").filter(|it| it.is_object()) {
        let content: Vec<Content> =
            serde::Deserialize::deserialize(&result["content"]).unwrap_or_default();
        let failure = result["error"]["message"].as_str().map(str::to_owned);
        result["text"] = failure.unwrap_or_else(|| text_of(&content)).into();
    }
    event
}
