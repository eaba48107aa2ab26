//! `agentos thread`.

use std::process::ExitCode;

use agentos_protocol::{
    message::{Message, Part},
    thread::{ThreadEntry, ThreadLine},
    tool::text_of,
    workspace::{AssignThread, CreateThread, LatestThread, ListThreads, ReadThread},
};
use agentos_runtime::ServiceLevel;

use super::CommandResult;
use crate::{
    app::App,
    arguments::ThreadCommand,
    output::{self, BOLD, CYAN, DIM, PLAIN, Stream::Stdout, YELLOW},
    render::{calls, text, voice},
};

/// A glimpse of each result. `--json` has them whole.
const MAX_RESULT_CHARS: usize = 200;

pub(super) async fn run(app: &mut App, command: ThreadCommand) -> CommandResult {
    app.start(ServiceLevel::Workspace).await?;
    let location = app.location().await?;
    let json = app.globals.json;
    let workspace = location.workspace.clone();
    match command {
        ThreadCommand::Create { title } => {
            let thread = app.request(CreateThread { location, title }).await?;
            if json { output::json(&thread)? } else { Stdout.println(PLAIN, thread.id.as_str()) }
        }
        ThreadCommand::List => match app.request(ListThreads { workspace }).await? {
            threads if json => threads.iter().try_for_each(output::json)?,
            threads if threads.is_empty() => {
                output::notice(&format!("workspace {} has no threads yet", location.workspace));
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
            app.request(request).await?;
            if json {
                output::json(&serde_json::json!({"thread": id, "agents": agents}))?
            } else {
                Stdout.println(
                    PLAIN,
                    &format!("thread {id} is assigned to {}", text::comma_list(&agents)),
                )
            }
        }
        ThreadCommand::Show { id } => {
            let thread = match id {
                Some(id) => id,
                None => app.request(LatestThread { location }).await?,
            };
            let lines = app.request(ReadThread { workspace, thread }).await?;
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
            lines_of(message, "you").iter().for_each(|it| Stdout.line(it))
        }
        ThreadEntry::Worker { call, agent, message } => {
            let margin = Stdout.paint(DIM, &format!("  {agent} {call} │"));
            let lines = lines_of(message, "task").join("\n");
            lines.lines().for_each(|line| Stdout.line(&format!("{margin} {line}")));
        }
        ThreadEntry::Thread { .. }
        | ThreadEntry::Context(_)
        | ThreadEntry::Warning { .. }
        | ThreadEntry::Unknown => {}
    }
}

/// Returns a message's lines, painted for standard output. `user` is what a user's message is
/// labelled.
fn lines_of(message: &Message, user: &str) -> Vec<String> {
    match message {
        Message::User { text, speaker, attachments, .. } => {
            let spoken = speaker.as_ref().map(|it| format!("{}, aloud", voice::speaker(it)));
            vec![speech(
                spoken.as_deref().unwrap_or(user),
                &format!("{text} {}", text_of(attachments)),
            )]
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
            let preview = text::one_line(&text_of(content), MAX_RESULT_CHARS);
            vec![Stdout.paint(DIM, &format!("  {preview}"))]
        }
    }
}

fn speech(speaker: &str, text: &str) -> String {
    let label = Stdout.paint(CYAN.bold(), &format!("[{speaker}]"));
    format!("{label} {}", Stdout.paint(PLAIN, text.trim()))
}
