//! Tasks and notes, from their tools' data.

use serde_json::Value;

use super::text;
use crate::output::{DIM, PLAIN, Stream};

fn field(data: &Value, name: &str) -> String {
    text::one_line(data[name].as_str().unwrap_or_default(), usize::MAX)
}

/// Returns what a call did to a task or a note, or `None` for any other tool.
pub(crate) fn sentence(tool: &str, data: &Value) -> Option<String> {
    let task = |verb| Some(format!("{verb} task {}: {}", data["id"].as_u64()?, task_line(data)));
    let note = |verb| data["text"].is_string().then(|| format!("{verb} {}", note_line(data)));
    match tool {
        "tasks_create" => task("Added"),
        "tasks_update" => task("Changed"),
        "tasks_complete" if data["status"] == "done" => task("Completed"),
        "tasks_complete" => task("Completed one occurrence of"),
        "tasks_delete" => task("Deleted"),
        "tasks_run" => task("Started"),
        "knowledge_remember" if data["added"] == false => note("Already in"),
        "knowledge_remember" => note("Remembered in"),
        "knowledge_update" => {
            Some(format!("{} (was: {})", note("Changed in")?, field(data, "previous")))
        }
        "knowledge_forget" => note("Removed from"),
        _ => None,
    }
}

fn task_line(task: &Value) -> String {
    let details = details(task);
    format!("{}{}{details}", field(task, "title"), if details.is_empty() { "" } else { ", " })
}

fn details(task: &Value) -> String {
    let agent = task["agent"].is_string().then(|| format!("for {}", field(task, "agent")));
    let schedule = task["schedule"].is_string().then(|| field(task, "schedule"));
    schedule.into_iter().chain(agent).collect::<Vec<_>>().join(", ")
}

pub(crate) fn task_table(stream: Stream, tasks: &[Value]) -> String {
    let row = |task: &Value| [task["id"].to_string(), field(task, "status"), task_line(task)];
    stream.paint(PLAIN, &text::table(tasks.iter().map(row), None))
}

pub(crate) fn note_line(note: &Value) -> String {
    format!("{}: {}", field(note, "path"), field(note, "text"))
}

/// Renders each note after its file and heading, so that a line still makes sense to `grep`.
pub(crate) fn note_list(stream: Stream, notes: &[Value]) -> String {
    let line = |note: &Value| {
        let heading = note["heading"].is_string().then(|| format!(" ({})", field(note, "heading")));
        let place = format!("{}{}:", field(note, "path"), heading.unwrap_or_default());
        let text = text::indented(note["text"].as_str().unwrap_or_default());
        format!("{} {}\n", stream.paint(DIM, &place), stream.paint(PLAIN, text.trim_start()))
    };
    notes.iter().map(line).collect()
}
