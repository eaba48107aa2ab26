//! Prints what a turn's stored events add to its messages.

use std::collections::HashMap;

use agentos_protocol::{
    CallId, Code, Id, Notification, SystemEvent, ToolName,
    agent::AgentEvent,
    change::FileChange,
    goal::{self, GoalEvent},
    model::ModelEvent,
    thread::{ThreadEntry, ThreadLine},
    tool::ApprovalDecision,
    turn_event::{QUESTION_ANSWERED, QuestionAnswer, TURN_ENDED, TurnEnd, TurnEvent},
};
use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    output::{BOLD, DIM, RED, Stream::Stdout, YELLOW},
    render::{diff, models, text},
};

/// A stored result has no content, which the call's message has.
#[derive(Deserialize)]
struct StoredResult {
    id: CallId,
    changes: Vec<FileChange>,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
struct StoredApproval {
    call: StoredCall,
    reason: String,
    changes: Vec<FileChange>,
}

#[derive(Deserialize)]
struct StoredCall {
    tool: ToolName,
}

#[derive(Default)]
pub(super) struct StoredEvents {
    /// The last line that named an agent and its model, which is not repeated.
    announced: String,
    results: HashMap<CallId, StoredResult>,
    /// The time of each question, and the changes that it was about.
    questions: HashMap<Id, (Timestamp, Vec<FileChange>)>,
}

/// An event of a later release may not parse, and is then left out.
fn parse<T: DeserializeOwned>(json: &Value) -> Option<T> {
    T::deserialize(json).ok()
}

impl StoredEvents {
    pub(super) fn begin_turn(&mut self, turn: &[ThreadLine]) {
        let results = turn.iter().filter_map(|line| match &line.entry {
            ThreadEntry::Event(event) => parse::<StoredResult>(event.payload.get("result")?),
            _ => None,
        });
        self.results = results.map(|it| (it.id.clone(), it)).collect();
    }

    /// Returns a result's preview, and under it the call's diff.
    pub(super) fn result_lines(&self, call: &CallId, preview: &str) -> Vec<String> {
        let result = self.results.get(call);
        let first = match result.is_some_and(|it| it.data["success"] == false) {
            true => Stdout.paint(RED, &format!("  ✗ {preview}")),
            false => Stdout.paint(DIM, &format!("  {preview}")),
        };
        let changes = result.map_or(String::new(), |it| diff::preview(Stdout, &it.changes));
        [first].into_iter().chain(changes.lines().map(str::to_owned)).collect()
    }

    pub(super) fn print(&mut self, time: Timestamp, TurnEvent { id, topic, payload }: &TurnEvent) {
        if topic == TURN_ENDED {
            return parse(payload).into_iter().for_each(print_end);
        }
        if topic == QUESTION_ANSWERED {
            return parse(payload).into_iter().for_each(|it| self.print_answer(time, it));
        }
        let mut ask = |question: &str, changes| {
            Stdout.println(YELLOW, &format!("? {question}"));
            self.questions.insert(*id, (time, changes));
        };
        if let Some(StoredApproval { call, reason, changes }) = parse(payload) {
            return ask(&format!("{} {reason}", call.tool), changes);
        }
        match parse(&json!({"topic": topic, "payload": payload})) {
            Some(Notification::Agent(
                AgentEvent::TurnStarted { agent, model, .. }
                | AgentEvent::SpeakerChanged { agent, model }
                | AgentEvent::ModelChanged { agent, model }
                | AgentEvent::WorkerStarted { agent, model, .. },
            )) => {
                let line = models::agent_line(&agent, &model);
                if std::mem::replace(&mut self.announced, line) != self.announced {
                    Stdout.println(DIM, &self.announced);
                }
            }
            Some(Notification::Model(ModelEvent::Question { text })) => ask(&text, Vec::new()),
            Some(Notification::Model(ModelEvent::Retrying { reason, .. })) => {
                Stdout.println(YELLOW, &format!("trying again: {reason}"));
            }
            Some(Notification::System(SystemEvent::Notice { text, .. })) => {
                Stdout.println(YELLOW, &format!("notice: {text}"));
            }
            Some(Notification::Goal(GoalEvent::Proposed { changes, .. })) => {
                ask("Run the plan?", changes);
            }
            Some(Notification::Goal(event)) => print_goal(event),
            _ => {}
        }
    }

    fn print_answer(&mut self, time: Timestamp, answer: QuestionAnswer) {
        let Some((asked, changes)) = self.questions.remove(&answer.question) else { return };
        let verb = match answer.decision {
            ApprovalDecision::Once => "approved",
            ApprovalDecision::Thread => "approved for this thread",
            ApprovalDecision::Always => "approved for always",
            ApprovalDecision::Deny => {
                // An approved change shows under its call.
                Stdout.write(&diff::preview(Stdout, &changes));
                "denied"
            }
        };
        let seconds = time.duration_since(asked).as_secs_f64();
        let reason = answer.reason.map(|it| format!(": {it}")).unwrap_or_default();
        Stdout.println(YELLOW, &format!("  {verb} after {seconds:.1} s{reason}"));
    }
}

fn print_goal(event: GoalEvent) {
    match event {
        GoalEvent::Planned { steps } => {
            Stdout.println(BOLD, "Plan");
            Stdout.println(DIM, &text::indented(&goal::outline(&steps)));
        }
        GoalEvent::Rejected { reason } => Stdout.println(YELLOW, &format!("Rejected: {reason}")),
        GoalEvent::Judged(verdict) if verdict.met => Stdout.println(BOLD, "The goal is met"),
        GoalEvent::Judged(verdict) => {
            Stdout.println(YELLOW, &format!("The goal is not met: {}", verdict.text));
        }
        _ => {}
    }
}

fn print_end(end: TurnEnd) {
    match end.outcome {
        Ok(_) => {}
        Err(failure) if failure.code == Code::CANCELLED => Stdout.println(YELLOW, "stopped"),
        Err(failure) => Stdout.println(RED, &format!("error: {failure}")),
    }
}
