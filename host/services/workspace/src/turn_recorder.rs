//! Stores a turn's events in its thread, so that it can be shown again as it was seen.
//!
//! What the thread's messages hold already is left out: the message's text, and the arguments and
//! content of the calls that a model made. A reader takes those from the messages.

use std::{collections::HashMap, path::PathBuf, pin::pin, time::Duration};

use agentos_bus::{Context, Subscription};
use agentos_protocol::{
    CallId, Event, Failure, Notification,
    agent::{AgentEvent, Answer},
    message::{Message, calls_in},
    model::ModelEvent,
    thread::{ChangeRef, ThreadEntry, ThreadLine},
    tool::{ApprovalRequest, ToolEvent},
    turn_event::{TurnAnswer, TurnEnd, TurnEvent},
    workspace::WorkspaceEvent,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use crate::{blocking, threads::ThreadFile};

/// Events gather for this long. It is how far another process's view lags, and how much of a
/// streamed reply makes one line.
const WRITE_DELAY: Duration = Duration::from_millis(400);
/// The limit on one event's diffs. Each turn reads the thread back to its last summary.
const MAX_DIFF_BYTES: usize = 256 << 10;
/// More than the dashboard shows of a command's output.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

pub(crate) struct TurnRecorder {
    context: Context,
    events: Subscription,
    /// The thread, unless the turn is ephemeral.
    thread: Option<ThreadFile>,
    folder: PathBuf,
    /// The turn is in its thread, or for an ephemeral one has an agent.
    has_begun: bool,
    undo: Option<u64>,
    /// The arguments of each call that is in a message.
    stored_calls: HashMap<CallId, Value>,
    /// The end of what each running command has printed.
    outputs: HashMap<CallId, String>,
    pending: Vec<ThreadLine>,
    due: Option<Instant>,
    has_failed: bool,
}

impl TurnRecorder {
    /// Creates a recorder that misses none of the scope's events from now on.
    pub(crate) fn new(context: &Context, thread: Option<ThreadFile>, folder: PathBuf) -> Self {
        Self {
            events: context.subscribe(),
            context: context.clone(),
            thread,
            folder,
            has_begun: false,
            undo: None,
            stored_calls: HashMap::new(),
            outputs: HashMap::new(),
            pending: Vec::new(),
            due: None,
            has_failed: false,
        }
    }

    /// Runs the turn, and announces its end. The outer error is for a turn that never began.
    pub(crate) async fn record(
        mut self,
        turn: impl Future<Output = Result<Answer, Failure>>,
    ) -> Result<Result<Answer, Failure>, Failure> {
        let mut turn = pin!(turn);
        let outcome = loop {
            let due = self.due.filter(|_| self.has_begun);
            tokio::select! {
                biased;
                outcome = &mut turn => break outcome,
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    self.write().await;
                }
                event = self.events.next() => self.add(&event),
            }
        };
        self.add_waiting();
        if let (Err(failure), false) = (&outcome, self.has_begun) {
            return Err(failure.clone());
        }
        let answer = |Answer { agent, text, usage, .. }| TurnAnswer { agent, text, usage };
        let end = TurnEnd { undo: self.undo, outcome: outcome.clone().map(answer) };
        self.context.publish(WorkspaceEvent::TurnEnded(end));
        self.add_waiting();
        self.write().await;
        Ok(outcome)
    }

    fn add_waiting(&mut self) {
        while let Some(event) = self.events.try_next() {
            self.add(&event);
        }
    }

    fn add(&mut self, event: &Event) {
        match &event.body {
            Notification::Workspace(WorkspaceEvent::MessageReceived { .. }) => {
                self.has_begun = true
            }
            Notification::Agent(AgentEvent::TurnStarted { .. }) if self.thread.is_none() => {
                self.has_begun = true;
            }
            Notification::Agent(AgentEvent::EntriesStored { entries, .. }) => {
                entries.iter().for_each(|entry| self.note_calls(entry));
            }
            &Notification::Tool(ToolEvent::Committed { entry }) if self.undo.is_none() => {
                self.undo = Some(entry);
                let change = ChangeRef { entry, folder: self.folder.clone() };
                self.pending
                    .push(ThreadLine { time: event.time, entry: ThreadEntry::Changed(change) });
                // At once, so that even a turn that crashes can be rewound.
                self.due = Some(Instant::now());
            }
            // A later event takes the place of each of these.
            Notification::Model(ModelEvent::Progress { .. })
            | Notification::Tool(ToolEvent::Progress { .. }) => return,
            Notification::Tool(ToolEvent::Output { id, text }) => {
                return self.note_output(id, text);
            }
            Notification::Tool(ToolEvent::Finished { call, .. }) => {
                _ = self.outputs.remove(&call.id)
            }
            // A call that fails gives no result, so what it printed is all that there is.
            Notification::Tool(ToolEvent::Failed { call, .. })
                if let Some(text) = self.outputs.remove(&call.id) =>
            {
                let output = TurnEvent::new("tool.output", json!({"id": call.id, "text": text}));
                self.pending
                    .push(ThreadLine { time: event.time, entry: ThreadEntry::Event(output) });
            }
            _ => {}
        }
        let Some(mut public) = self.thread.as_ref().and_then(|_| TurnEvent::of(event)) else {
            return;
        };
        self.due.get_or_insert_with(|| Instant::now() + WRITE_DELAY);
        if let Notification::Model(ModelEvent::Text { text } | ModelEvent::Reasoning { text }) =
            &event.body
            && let Some(ThreadLine { entry: ThreadEntry::Event(last), .. }) =
                self.pending.last_mut()
            && last.topic == public.topic
            && let Value::String(so_far) = &mut last.payload["text"]
        {
            return so_far.push_str(text);
        }
        self.leave_out_repeats(&event.body, &mut public.payload);
        self.pending.push(ThreadLine { time: event.time, entry: ThreadEntry::Event(public) });
    }

    fn note_output(&mut self, call: &CallId, text: &str) {
        let output = self.outputs.entry(call.clone()).or_default();
        output.push_str(text);
        output.extend((!text.ends_with('\n')).then_some('\n'));
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES)));
    }

    fn note_calls(&mut self, entry: &ThreadEntry) {
        if let ThreadEntry::Message(Message::Assistant { parts, .. })
        | ThreadEntry::Worker { message: Message::Assistant { parts, .. }, .. } = entry
        {
            let calls = calls_in(parts).map(|(call, _)| (call.id.clone(), call.arguments.clone()));
            self.stored_calls.extend(calls);
        }
    }

    fn leave_out_repeats(&self, notification: &Notification, payload: &mut Value) {
        match notification {
            Notification::Workspace(WorkspaceEvent::MessageReceived { .. }) => {
                remove(payload, "text");
            }
            Notification::Tool(
                ToolEvent::Started { call }
                | ToolEvent::Finished { call, .. }
                | ToolEvent::Failed { call, .. }
                | ToolEvent::ApprovalRequested(ApprovalRequest { call, .. }),
            ) => {
                let stored = self.stored_calls.get(&call.id);
                // They differ where a secret was masked.
                if stored == Some(&call.arguments) {
                    remove(&mut payload["call"], "arguments");
                }
                if let Some(result) = payload.get_mut("result") {
                    remove(result, "text");
                    if stored.is_some() && result["ok"] == true {
                        remove(result, "content");
                    }
                    result.get_mut("data").map(agentos_text::json::abridge);
                    cut_diffs(result);
                }
            }
            _ => {}
        }
        cut_diffs(payload);
    }

    async fn write(&mut self) {
        self.due = None;
        let lines = std::mem::take(&mut self.pending);
        let Some(thread) = self.thread.clone() else { return };
        let is_needed = lines.iter().any(|it| matches!(it.entry, ThreadEntry::Changed(_)));
        let Err(failure) = blocking(move || thread.append_lines(&lines, is_needed)).await else {
            return;
        };
        let problem = match self.undo.filter(|_| is_needed) {
            Some(id) => format!("a rewind will not take this back, but `agentos undo {id}` will"),
            // The notice is an event too, and would fail in its turn.
            None if self.has_failed => return,
            None => "the thread will not show all of this turn".to_owned(),
        };
        self.has_failed = true;
        self.context.notify(Failure::failed(problem).hint(failure).message);
    }
}

fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().and_then(|fields| fields.remove(key));
}

/// Cuts the diffs of an object's `changes` at whole lines, and marks each that has lost any.
fn cut_diffs(object: &mut Value) {
    let mut room = MAX_DIFF_BYTES;
    for change in object.get_mut("changes").and_then(Value::as_array_mut).into_iter().flatten() {
        remove(change, "patch");
        let Some(Value::String(diff)) = change.get_mut("diff") else { continue };
        if let Some(left) = room.checked_sub(diff.len()) {
            room = left;
            continue;
        }
        // Half of what is left, so that one huge diff leaves some for those after it.
        let start = &diff.as_bytes()[..room / 2];
        diff.truncate(start.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        room -= diff.len();
        change["diff_cut"] = true.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_diff_is_cut_at_a_line_and_leaves_room_for_the_next() {
        let mut result = json!({"changes": [{"diff": "+é\n".repeat(100_000)}, {"diff": "-b\n"}]});
        cut_diffs(&mut result);
        let kept = json!({"diff": "+é\n".repeat(MAX_DIFF_BYTES / 8), "diff_cut": true});
        assert!(result == json!({"changes": [kept, {"diff": "-b\n"}]}));
    }
}
