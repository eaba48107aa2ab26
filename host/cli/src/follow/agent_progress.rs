//! Shows the work of a planner and of workers.

use std::collections::HashMap;

use agentos_protocol::{
    AgentName, CallId,
    agent::AgentEvent,
    change::FileChange,
    goal::{self, GoalEvent},
    message::{Message, calls_in},
    model::ModelInfo,
    thread::ThreadEntry,
    tool::ToolResult,
};

use crate::{
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr, YELLOW},
    render::{models, text},
};

/// A plan's arguments may hold whole files, which the diffs show better.
const MAX_LINE_CHARS: usize = 160;

#[derive(Default)]
pub(super) struct AgentProgress {
    /// Who made each call that a worker made.
    workers: HashMap<CallId, AgentName>,
    pub(super) is_simulating: bool,
    /// The changes that were shown with the question about the plan.
    proposed: Vec<FileChange>,
}

impl AgentProgress {
    pub(super) fn worker_of(&self, call: &CallId) -> Option<&AgentName> {
        self.workers.get(call)
    }

    /// Returns whether the person has seen just these changes, with the plan.
    pub(super) fn is_previewed(&self, result: &ToolResult) -> bool {
        let is_same =
            |one: &FileChange, other: &FileChange| one.path == other.path && one.diff == other.diff;
        result.changes.iter().all(|change| self.proposed.iter().any(|it| is_same(it, change)))
    }

    /// Returns what goes before a call's line.
    pub(super) fn line_prefix(&self, call: &CallId) -> String {
        match self.worker_of(call) {
            Some(worker) => format!("  {}", models::label(Stderr, worker, "")),
            None if self.is_simulating => Stderr.paint(DIM, "  simulated "),
            None => String::new(),
        }
    }

    /// Shows a worker's start. `announced` is the model that the person has been told of.
    pub(super) fn show_agent(&mut self, event: &AgentEvent, announced: Option<&ModelInfo>) {
        match event {
            AgentEvent::EntriesStored { entries, .. } => {
                entries.iter().for_each(|entry| self.note_calls(entry));
            }
            AgentEvent::WorkerStarted { agent, model, task, .. } => {
                let task = text::one_line(task, MAX_LINE_CHARS);
                let label = models::label(Stderr, agent, "");
                Stderr.line(&format!("  {label}{}", Stderr.paint(DIM, &format!("starts: {task}"))));
                if announced != Some(model) {
                    Stderr.println(DIM, &format!("  {}", models::agent_line(agent, model)));
                }
                output::status("waiting for workers");
            }
            _ => {}
        }
    }

    pub(super) fn show_goal(&mut self, event: &GoalEvent) {
        self.is_simulating = *event == GoalEvent::Simulating;
        match event {
            GoalEvent::Started { goal } => Stderr.println(DIM, &format!("goal {goal}")),
            GoalEvent::Planned { steps } => {
                Stderr.println(BOLD, "Plan");
                for line in goal::outline(steps).lines() {
                    Stderr.println(PLAIN, &format!("  {}", text::truncate(line, MAX_LINE_CHARS)));
                }
            }
            GoalEvent::Proposed { changes, .. } => return self.proposed.clone_from(changes),
            GoalEvent::Answered { .. } => {}
            GoalEvent::Simulating => Stderr.println(BOLD, "Simulating"),
            GoalEvent::Rejected { reason } => {
                let headline = reason.lines().next().unwrap_or_default();
                Stderr.println(
                    YELLOW,
                    &format!("Rejected: {}", text::truncate(headline, MAX_LINE_CHARS)),
                );
            }
            GoalEvent::Executing { unsimulated } => {
                if let Some(number) = unsimulated {
                    Stderr.println(
                        DIM,
                        &format!(
                            "  The simulation ends at step {number}, which cannot be simulated."
                        ),
                    );
                }
                Stderr.println(BOLD, "Executing");
            }
            GoalEvent::Judged(verdict) if verdict.met => Stderr.println(BOLD, "The goal is met"),
            GoalEvent::Judged(verdict) => {
                Stderr.println(YELLOW, &format!("The goal is not met: {}", verdict.text));
            }
        }
        output::status("working on the goal");
    }

    fn note_calls(&mut self, entry: &ThreadEntry) {
        let ThreadEntry::Worker { agent, message: Message::Assistant { parts, .. }, .. } = entry
        else {
            return;
        };
        self.workers.extend(calls_in(parts).map(|(call, _)| (call.id.clone(), agent.clone())));
    }
}
