//! The tasks file: a Markdown checklist, with each task's fields in a list beneath it.
//!
//! It is kept line by line, and only a line whose meaning has changed is written anew. Other
//! Markdown stays as it is. A field that cannot be read is an error: passing over it could lose a reminder.

mod entry;
mod fields;
mod line;

use std::collections::BTreeMap;

use agentos_sdk::{Error, Result};
use entry::TaskEntry;
use jiff::ZonedDateTime;
use line::{FileLine, LineKind};
use text_util::encoding::{FileEncoding, UTF_8, decode};

use crate::task::Task;

#[derive(Debug)]
pub(crate) struct ParseError {
    /// The line's number, from 1.
    pub(crate) line: usize,
    pub(crate) cause: Error,
}

impl ParseError {
    fn at(line: usize, cause: impl std::fmt::Display) -> Self {
        Self { line, cause: Error::new(cause) }
    }
}

pub(crate) struct TaskFile {
    /// The file goes back in the encoding that its editor chose.
    encoding: FileEncoding,
    /// The lines before the first task.
    head: Vec<FileLine>,
    entries: Vec<TaskEntry>,
    next_id: u32,
    /// An empty file is left so: an editor may be about to fill it.
    needs_counter: bool,
}

impl TaskFile {
    /// Words like "tomorrow" count from `saved`, whose zone is that of a task which names none.
    /// A task with no id gets one, from `min_id` up.
    pub(crate) fn parse(
        bytes: &[u8],
        saved: &ZonedDateTime,
        min_id: u32,
    ) -> Result<Self, ParseError> {
        let encoding = FileEncoding::from_bom(bytes);
        let decoded = decode(bytes, Some(UTF_8));
        let text = decoded.text;
        let is_invalid = |letter| {
            letter == '\0' || (decoded.had_errors && letter == char::REPLACEMENT_CHARACTER)
        };
        if let Some(position) = text.find(is_invalid) {
            let line = text[..position].matches('\n').count() + 1;
            return Err(ParseError::at(line, "this is not UTF-8 text. Save the file as UTF-8"));
        }
        let mut head = Vec::new();
        let mut groups = Vec::<Vec<FileLine>>::new();
        let mut next_id = min_id.clamp(1, line::MAX_ID);
        for line in line::split(&text)? {
            if let LineKind::Counter(id) = line.kind {
                next_id = next_id.max(id);
            }
            match (&line.kind, groups.last_mut()) {
                (LineKind::Task { .. }, _) => groups.push(vec![line]),
                (_, Some(group)) => group.push(line),
                (LineKind::Field { .. }, None) => {
                    return Err(ParseError::at(line.number, "this field has no task above it"));
                }
                (_, None) => head.push(line),
            }
        }
        return_fields_to_parents(&mut groups);
        let entries = groups.into_iter().map(|lines| TaskEntry::parse(lines, saved));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        let mut seen = BTreeMap::new();
        for entry in entries.iter().filter(|entry| entry.task.id != 0) {
            let id = entry.task.id;
            let line = entry.line_of(fields::FieldKey::Id);
            if let Some(first) = seen.insert(id, line) {
                let cause = format!(
                    "line {first} has the id {id} too. Delete this line, and the task gets a new one"
                );
                return Err(ParseError::at(line, cause));
            }
            next_id = next_id.max(id + 1);
        }
        for entry in entries.iter_mut().filter(|entry| entry.task.id == 0) {
            entry.task.id = next_id;
            next_id += 1;
        }
        Ok(Self { encoding, head, needs_counter: !entries.is_empty(), entries, next_id })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut lines = self.head.clone();
        lines.extend(self.entries.iter().flat_map(TaskEntry::lines));
        let counter = line::counter(self.next_id);
        match lines.iter_mut().find(|line| matches!(line.kind, LineKind::Counter(_))) {
            Some(line) if self.needs_counter => line.text = counter.text,
            None if self.needs_counter => {
                let top = lines.iter().take_while(|it| matches!(it.kind, LineKind::FrontMatter));
                lines.insert(top.count(), counter);
            }
            _ => {}
        }
        self.encoding.encode(&line::join(&lines)).into_owned()
    }

    pub(crate) fn next_id(&self) -> u32 {
        self.next_id
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.entries.iter().map(|entry| &entry.task)
    }

    pub(crate) fn tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.entries.iter_mut().map(|entry| &mut entry.task)
    }

    pub(crate) fn task(&mut self, id: u32) -> Result<&mut Task> {
        self.tasks_mut().find(|task| task.id == id).ok_or_else(|| unknown(id))
    }

    /// Adds a task with the next id. `note` is kept as a comment beneath it.
    pub(crate) fn add(&mut self, task: Task, note: Option<&str>) -> Result<Task> {
        if self.next_id >= line::MAX_ID {
            return Err(
                Error::new("there are no ids left").hint("Lower `next id` in the tasks file.")
            );
        }
        if self.head.is_empty() && self.entries.is_empty() {
            self.head = vec![FileLine::comment("# Tasks"), FileLine::comment("")];
        }
        let task = Task { id: self.next_id, ..task };
        self.next_id += 1;
        self.needs_counter = true;
        self.entries.push(TaskEntry::new(task.clone(), note));
        Ok(task)
    }

    pub(crate) fn remove(&mut self, id: u32) -> Result<Task> {
        let index = self.tasks().position(|task| task.id == id).ok_or_else(|| unknown(id))?;
        let (task, comments) = self.entries.remove(index).into_task_and_comments();
        match index.checked_sub(1) {
            Some(before) => self.entries[before].append(comments),
            None => self.head.extend(comments),
        }
        Ok(task)
    }
}

/// A subtask may be typed between a task and its fields, which then stand level with it. Once the
/// file has been written, both have an id of their own and are left alone.
fn return_fields_to_parents(groups: &mut [Vec<FileLine>]) {
    let has_id = |lines: &[FileLine]| {
        lines.iter().any(|it| matches!(it.kind, LineKind::Field { key: fields::FieldKey::Id, .. }))
    };
    for index in 1..groups.len() {
        let (earlier, [child, ..]) = groups.split_at_mut(index) else { break };
        let indent = child[0].indent();
        let parent = earlier.iter_mut().rfind(|group| group[0].indent() < indent);
        if let Some(parent) = parent.filter(|parent| !(has_id(parent) && has_id(child))) {
            let is_level = |it: &mut FileLine| {
                matches!(it.kind, LineKind::Field { .. }) && it.indent() <= indent
            };
            parent.extend(child.extract_if(.., is_level));
        }
    }
}

fn unknown(id: u32) -> Error {
    Error::new(format!("there is no task {id}"))
        .hint("tasks_list, or `agentos tasks`, shows the ids.")
        .with_code("not-found")
}
