//! `agentos thread`.

use std::process::ExitCode;

use agentos_protocol::{
    message::{Message, Part},
    thread::{ThreadEntry, ThreadLine},
    tool::text_of,
    workspace::{AssignThread, CreateThread, LatestThread, ListThreads, ReadThread},
};
use agentos_runtime::ServiceLevel;

use super::Outcome;
use crate::{
    arguments::ThreadCommand,
    host::Host,
    output::{self, BOLD, CYAN, DIM, PLAIN, Stream::Stdout, YELLOW},
    render::{calls, text, voice},
};

/// A glimpse of each result. `--json` has them whole.
const RESULT_CHARACTERS: usize = 200;

pub(super) async fn run(host: &mut Host, command: ThreadCommand) -> Outcome {
    host.start(ServiceLevel::Workspace).await?;
    let (place, json) = (host.place().await?, host.globals.json);
    let workspace = place.workspace.clone();
    match command {
        ThreadCommand::Create { title } => {
            let thread = host.request(CreateThread { place, title }).await?;
            if json { output::json(&thread)? } else { Stdout.say(PLAIN, thread.id.as_str()) }
        }
        ThreadCommand::List => match host.request(ListThreads { workspace }).await? {
            threads if json => threads.iter().try_for_each(output::json)?,
            threads if threads.is_empty() => {
                output::notice(&format!("workspace {} has no threads yet", place.workspace));
            }
            threads => {
                let rows = threads
                    .into_iter()
                    .map(|it| [it.id.to_string(), text::local_time(it.updated), it.title]);
                Stdout.write(&text::table(rows, Stdout.width()));
            }
        },
        ThreadCommand::Assign { id, agents } => {
            let request = AssignThread { workspace, thread: id.clone(), agents: agents.clone() };
            host.request(request).await?;
            if json {
                output::json(&serde_json::json!({"thread": id, "agents": agents}))?
            } else {
                Stdout.say(PLAIN, &format!("thread {id} is assigned to {}", text::listed(&agents)))
            }
        }
        ThreadCommand::Show { id } => {
            let thread = match id {
                Some(id) => id,
                None => host.request(LatestThread { place }).await?,
            };
            let lines = host.request(ReadThread { workspace, thread }).await?;
            if json {
                lines.iter().try_for_each(output::json)?
            } else {
                lines.iter().for_each(print)
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print(ThreadLine { time, entry }: &ThreadLine) {
    match entry {
        ThreadEntry::Thread { title: Some(title), .. } => Stdout.say(BOLD, title),
        ThreadEntry::Turn { dry_run, .. } => {
            let kind = if dry_run.is_some() { " (dry run)" } else { "" };
            Stdout.say(DIM, &format!("── {}{kind}", text::local_time(*time)));
        }
        ThreadEntry::Note { text } => Stdout.say(YELLOW, &format!("note: {text}")),
        ThreadEntry::Assigned { agents } => {
            Stdout.say(DIM, &format!("assigned to {}", text::listed(agents)));
        }
        ThreadEntry::Handoff { from, to, .. } => {
            Stdout.say(DIM, &format!("{from} handed off to {to}"))
        }
        ThreadEntry::Compaction(compaction) => {
            Stdout.say(DIM, &format!("summary so far: {}", compaction.summary));
        }
        ThreadEntry::Message(message) => {
            lines_of(message, "you").iter().for_each(|it| Stdout.line(it))
        }
        ThreadEntry::Worker { call, agent, message } => {
            let margin = Stdout.paint(DIM, &format!("  {agent} {call} │"));
            let lines = lines_of(message, "task").join("\n");
            lines.lines().for_each(|line| Stdout.line(&format!("{margin} {line}")));
        }
        ThreadEntry::Thread { .. } | ThreadEntry::Unknown => {}
    }
}

/// Painted for standard output. `user` is what a user's message is labelled.
fn lines_of(message: &Message, user: &str) -> Vec<String> {
    match message {
        Message::User { text, speaker } => {
            let spoken = speaker.as_ref().map(|it| format!("{}, aloud", voice::speaker(it)));
            vec![speech(spoken.as_deref().unwrap_or(user), text)]
        }
        Message::Assistant { agent, parts, .. } => {
            let line = |part: &Part| match part {
                Part::Text { text } => Some(speech(agent.as_str(), text)),
                Part::Call { call, .. } => {
                    Some(Stdout.paint(PLAIN, &format!("→ {}", calls::summary(call))))
                }
                Part::Reasoning { .. } => None,
            };
            parts.iter().filter_map(line).collect()
        }
        Message::Tool { error: Some(failure), .. } => vec![calls::reason(Stdout, failure)],
        Message::Tool { content, .. } => {
            let glimpse = text::one_line(&text_of(content), RESULT_CHARACTERS);
            vec![Stdout.paint(DIM, &format!("  {glimpse}"))]
        }
    }
}

fn speech(speaker: &str, text: &str) -> String {
    let label = Stdout.paint(CYAN.bold(), &format!("[{speaker}]"));
    format!("{label} {}", Stdout.paint(PLAIN, text.trim()))
}
