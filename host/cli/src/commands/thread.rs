//! `agentos thread`.

use std::process::ExitCode;

use agentos_protocol::{
    Code, Failure,
    message::{Message, Part},
    thread::{ThreadEntry, ThreadLine},
    thread_actions::{DeleteThread, OutlineThread, RenameThread, SearchThreads, ThreadRef},
    tool::text_of,
    workspace::{AssignThread, CreateThread, LatestThread, ListThreads, ReadThread, ThreadInfo},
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
        ThreadCommand::Search { terms } => {
            let found = app.request(SearchThreads { workspace, terms }).await?;
            if found.is_empty() && !json {
                output::notice(&format!("no thread in workspace {} has that", location.workspace));
            }
            for it in found {
                if json {
                    output::json(&it)?;
                    continue;
                }
                let heading = [
                    it.thread.id.to_string(),
                    text::local_time(it.thread.updated),
                    it.thread.title,
                ];
                Stdout.write(&text::table([heading], Stdout.width()));
                let room = Stdout.width().map_or(usize::MAX, |width| width.saturating_sub(2));
                Stdout.println(DIM, &format!("  {}", text::one_line(&it.excerpt, room)));
            }
        }
        ThreadCommand::Rename { id, title } => {
            let target = ThreadRef { workspace, thread: id };
            let thread = app.request(RenameThread(target, title.join(" "))).await?;
            match json {
                true => output::json(&thread)?,
                false => Stdout.println(
                    PLAIN,
                    &format!("thread {} is now called {}", thread.id, thread.title),
                ),
            }
        }
        ThreadCommand::Delete { ids } => {
            app.approvals(false, false);
            for thread in ids.iter().cloned() {
                delete(app, ThreadRef { workspace: workspace.clone(), thread }).await?;
            }
            for ThreadInfo { id, source, .. } in app.request(ListThreads { workspace }).await? {
                if let Some(source) = source.filter(|it| ids.contains(it)) {
                    let fix = format!("To delete that too: agentos thread delete {id}");
                    output::notice(&format!(
                        "a fork or a rewind left messages of {source} in thread {id}\n  {fix}"
                    ));
                }
            }
        }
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

async fn delete(app: &mut App, target: ThreadRef) -> Result<(), Failure> {
    let id = target.thread.clone();
    let title = match app.request(OutlineThread(target.clone())).await {
        Ok(it) => format!(" ({}, {})", it.thread.title, text::count(it.turns.len(), "message")),
        Err(failure) if failure.code == Code::NOT_FOUND => return Err(failure),
        // A damaged thread can be deleted too.
        Err(_) => String::new(),
    };
    match app.confirm(&format!("Delete thread {id}{title}? This cannot be undone.")).await {
        Some(true) => app.request(DeleteThread(target)).await?,
        Some(false) => return Err(Failure::denied(format!("thread {id} was not deleted"))),
        None => {
            let problem =
                format!("deleting thread {id} cannot be undone, and there is nobody to ask");
            return Err(Failure::denied(problem).hint("To delete it without being asked: --yes"));
        }
    }
    if app.globals.json {
        return output::json(&serde_json::json!({"thread": id, "deleted": true}));
    }
    Stdout.println(PLAIN, &format!("thread {id} is deleted"));
    Ok(())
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
        | ThreadEntry::Changed(_)
        | ThreadEntry::Usage(_)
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
