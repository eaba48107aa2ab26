//! Shows the work of a planner and of workers.

use std::collections::HashMap;

use agentos_protocol::{
    AgentName, CallId,
    agent::AgentEvent,
    goal::{self, GoalEvent},
    message::{Message, calls_in},
    model::ModelInfo,
    thread::ThreadEntry,
};

use crate::{
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr, YELLOW},
    render::{models, text},
};

/// A plan's arguments may hold whole files, which the diffs show better.
const LINE_CHARACTERS: usize = 160;

#[derive(Default)]
pub(super) struct Team {
    /// Who made each call that a worker made.
    workers: HashMap<CallId, AgentName>,
    pub(super) is_simulating: bool,
}

impl Team {
    pub(super) fn worker_of(&self, call: &CallId) -> Option<&AgentName> {
        self.workers.get(call)
    }

    /// What goes before a call's line.
    pub(super) fn margin(&self, call: &CallId) -> String {
        match self.worker_of(call) {
            Some(worker) => format!("  {}", models::label(Stderr, worker, "")),
            None if self.is_simulating => Stderr.paint(DIM, "  simulated "),
            None => String::new(),
        }
    }

    /// `announced` is the model that the person has been told of.
    pub(super) fn show_agent(&mut self, event: &AgentEvent, announced: Option<&ModelInfo>) {
        match event {
            AgentEvent::EntriesStored { entries, .. } => {
                entries.iter().for_each(|entry| self.note_calls(entry));
            }
            AgentEvent::WorkerStarted { agent, model, task, .. } => {
                let task = text::one_line(task, LINE_CHARACTERS);
                let label = models::label(Stderr, agent, "");
                Stderr.line(&format!("  {label}{}", Stderr.paint(DIM, &format!("starts: {task}"))));
                if announced != Some(model) {
                    Stderr.say(DIM, &format!("  {}", models::speaker(agent, model)));
                }
                output::status("waiting for workers");
            }
            _ => {}
        }
    }

    pub(super) fn show_goal(&mut self, event: &GoalEvent) {
        self.is_simulating = *event == GoalEvent::Simulating;
        match event {
            GoalEvent::Started { goal } => Stderr.say(DIM, &format!("goal {goal}")),
            GoalEvent::Planned { steps } => {
                Stderr.say(BOLD, "Plan");
                for line in goal::outline(steps).lines() {
                    Stderr.say(PLAIN, &format!("  {}", text::cut(line, LINE_CHARACTERS)));
                }
            }
            GoalEvent::Simulating => Stderr.say(BOLD, "Simulating"),
            GoalEvent::Rejected { reason } => {
                let headline = reason.lines().next().unwrap_or_default();
                Stderr.say(YELLOW, &format!("Rejected: {}", text::cut(headline, LINE_CHARACTERS)));
            }
            GoalEvent::Executing { unsimulated } => {
                if let Some(number) = unsimulated {
                    Stderr.say(
                        DIM,
                        &format!(
                            "  The simulation ends at step {number}, which cannot be simulated."
                        ),
                    );
                }
                Stderr.say(BOLD, "Executing");
            }
            GoalEvent::Judged(verdict) if verdict.met => Stderr.say(BOLD, "The goal is met"),
            GoalEvent::Judged(verdict) => {
                Stderr.say(YELLOW, &format!("The goal is not met: {}", verdict.text));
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
