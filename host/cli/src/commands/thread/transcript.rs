//! `agentos thread show`: a thread's messages, and among them what else its watchers saw.

use agentos_protocol::{
    message::{Message, Part},
    thread::{ThreadEntry, ThreadLine},
    tool::text_of,
};

use super::stored_events::StoredEvents;
use crate::{
    output::{BOLD, CYAN, DIM, PLAIN, Stream::Stdout, YELLOW},
    render::{calls, text, voice},
};

/// A glimpse of each result. `--json` has them whole.
const MAX_RESULT_CHARS: usize = 200;

pub(super) fn print(mut lines: Vec<ThreadLine>) {
    let mut events = StoredEvents::default();
    for turn in lines.chunk_by_mut(|_, next| !matches!(next.entry, ThreadEntry::Turn { .. })) {
        // Events are stored a moment late. The turn's start and its message stay first.
        turn.get_mut(2..).unwrap_or_default().sort_by_key(|line| line.time);
        events.begin_turn(turn);
        turn.iter().for_each(|line| print_line(line, &mut events));
    }
}

fn print_line(ThreadLine { time, entry }: &ThreadLine, events: &mut StoredEvents) {
    match entry {
        ThreadEntry::Thread { title: Some(title), .. } => Stdout.println(BOLD, title),
        ThreadEntry::Turn { dry_run, .. } => {
            let kind = if dry_run.is_some() { " (dry run)" } else { "" };
            Stdout.println(DIM, &format!("── {}{kind}", text::local_time(*time)));
        }
        ThreadEntry::Note { text } => Stdout.println(YELLOW, &format!("note: {text}")),
        ThreadEntry::Assigned { agents } => {
            Stdout.println(DIM, &format!("assigned to {}", text::comma_list(agents)));
        }
        ThreadEntry::Handoff { from, to, .. } => {
            Stdout.println(DIM, &format!("{from} handed off to {to}"))
        }
        ThreadEntry::Compaction(compaction) => {
            Stdout.println(DIM, &format!("summary so far: {}", compaction.summary));
        }
        ThreadEntry::Message(message) => {
            lines_of(message, "you", events).iter().for_each(|it| Stdout.line(it))
        }
        ThreadEntry::Worker { call, agent, message } => {
            let margin = Stdout.paint(DIM, &format!("  {agent} {call} │"));
            let lines = lines_of(message, "task", events).join("\n");
            lines.lines().for_each(|line| Stdout.line(&format!("{margin} {line}")));
        }
        ThreadEntry::Event(event) => events.print(*time, event),
        ThreadEntry::Thread { .. }
        | ThreadEntry::Context(_)
        | ThreadEntry::Warning { .. }
        | ThreadEntry::Changed(_)
        | ThreadEntry::Usage(_)
        | ThreadEntry::Unknown => {}
    }
}

/// Returns a message's lines, painted for standard output. `user` is what a user's message is
/// labelled.
fn lines_of(message: &Message, user: &str, events: &StoredEvents) -> Vec<String> {
    match message {
        Message::User { text, speaker, attachments, .. } => {
            let spoken = speaker.as_ref().map(|it| format!("{}, aloud", voice::speaker(it)));
            vec![speech(
                spoken.as_deref().unwrap_or(user),
                &format!("{text} {}", text::one_line(&text_of(attachments), MAX_RESULT_CHARS)),
            )]
        }
        Message::Assistant { agent, parts, .. } => {
            let line = |part: &Part| match part {
                Part::Text { text } => Some(speech(agent.as_str(), text)),
                Part::Call { call, .. } => {
                    Some(Stdout.paint(PLAIN, &format!("→ {}", calls::summary(call))))
                }
                Part::Reasoning { text, .. } if text.trim().is_empty() => None,
                Part::Reasoning { text, .. } => {
                    Some(Stdout.paint(DIM, &text::folded_reasoning(text, Stdout.width())))
                }
            };
            parts.iter().filter_map(line).collect()
        }
        Message::Tool { error: Some(failure), .. } => vec![calls::reason(Stdout, failure)],
        Message::Tool { id, content, .. } => {
            let preview = text::one_line(&text_of(content), MAX_RESULT_CHARS);
            events.result_lines(id, &preview)
        }
    }
}

fn speech(speaker: &str, text: &str) -> String {
    let label = Stdout.paint(CYAN.bold(), &format!("[{speaker}]"));
    format!("{label} {}", Stdout.paint(PLAIN, text.trim()))
}
