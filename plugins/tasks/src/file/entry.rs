//! One task with its lines.

use std::collections::BTreeMap;

use agentos_sdk::Result;
use jiff::{SignedDuration, ZonedDateTime};

use super::{
    ParseError,
    fields::{self, FieldKey},
    line::{self, FileLine, LineKind},
};
use crate::{
    change::agent_name,
    task::Task,
    time::{self, Due, RepeatSpec},
};

pub(super) struct TaskEntry {
    pub(super) task: Task,
    /// The task's own line first, and then all up to the next task.
    lines: Vec<FileLine>,
    /// The values in the lines. A field is left out if its line has to be rewritten anyway, because
    /// it will mean something else another day.
    on_disk: BTreeMap<FieldKey, Option<String>>,
}

struct Fields<'a>(BTreeMap<FieldKey, (usize, &'a str)>);

impl Fields<'_> {
    fn get<T>(
        &self,
        key: FieldKey,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>, ParseError> {
        let field = self.0.get(&key).filter(|(_, value)| !matches!(*value, "" | "none"));
        field
            .map(|&(line, value)| read(value).map_err(|cause| ParseError { line, cause }))
            .transpose()
    }
}

impl TaskEntry {
    pub(super) fn new(task: Task, note: Option<&str>) -> Self {
        let kind = LineKind::Task { title: String::new(), is_done: false };
        let mut lines = vec![FileLine::new("- [ ]".to_owned(), kind)];
        lines.extend(note.map(|note| FileLine::new(format!("  > {note}"), LineKind::Note)));
        Self { task, lines, on_disk: BTreeMap::new() }
    }

    pub(super) fn parse(lines: Vec<FileLine>, saved: &ZonedDateTime) -> Result<Self, ParseError> {
        let mut task = Task::default();
        let mut fields = Fields(BTreeMap::new());
        for line in &lines {
            match &line.kind {
                LineKind::Task { title, is_done } => {
                    task.title = title.clone();
                    task.is_done = *is_done;
                }
                LineKind::Field { key, value } => {
                    if let Some((first, _)) = fields.0.insert(*key, (line.number, value)) {
                        let cause =
                            format!("this task has its `{}` on line {first} already", key.name());
                        return Err(ParseError::at(line.number, cause));
                    }
                }
                _ => {}
            }
        }
        task.id = fields.get(FieldKey::Id, fields::id)?.unwrap_or(0);
        task.agent = fields.get(FieldKey::Agent, agent_name)?;
        task.origin = fields.get(FieldKey::Origin, |origin| Ok(origin.to_owned()))?;
        let unsettled = parse_schedule(&fields, &mut task, saved)?;
        let settled = FieldKey::ALL.into_iter().filter(|key| !unsettled.contains(key));
        let on_disk = settled.map(|key| (key, key.value(&task))).collect();
        Ok(Self { task, lines, on_disk })
    }

    fn position(lines: &[FileLine], wanted: FieldKey) -> Option<usize> {
        lines
            .iter()
            .position(|line| matches!(line.kind, LineKind::Field { key, .. } if key == wanted))
    }

    pub(super) fn line_of(&self, key: FieldKey) -> usize {
        Self::position(&self.lines, key).map_or(0, |index| self.lines[index].number)
    }

    /// Returns the task's lines, brought up to date.
    pub(super) fn lines(&self) -> Vec<FileLine> {
        let task = &self.task;
        let mut lines = self.lines.clone();
        let Some(first) = lines.first_mut() else { return lines };
        if !matches!(&first.kind, LineKind::Task { title, is_done } if (title, *is_done) == (&task.title, task.is_done))
        {
            first.text = format!(
                "{}[{}] {}",
                first.prefix(),
                if task.is_done { 'x' } else { ' ' },
                task.title
            );
        }
        let nested = format!("{}  - ", &first.text[..first.indent()]);
        for key in FieldKey::ALL {
            let value = key.value(task);
            if self.on_disk.get(&key) == Some(&value) {
                continue;
            }
            match (Self::position(&lines, key), value) {
                (Some(index), Some(value)) => {
                    let line = &mut lines[index];
                    let comment = &line.text[line::strip_comment(&line.text).len()..];
                    line.text = format!("{}{}: {value}{comment}", line.prefix(), key.name());
                }
                (Some(index), None) => drop(lines.remove(index)),
                (None, Some(value)) => {
                    let last =
                        lines.iter().rposition(|line| matches!(line.kind, LineKind::Field { .. }));
                    let prefix = last.map_or(nested.as_str(), |index| lines[index].prefix());
                    let text = format!("{prefix}{}: {value}", key.name());
                    lines.insert(
                        last.unwrap_or(0) + 1,
                        FileLine::new(text, LineKind::Field { key, value }),
                    );
                }
                (None, None) => {}
            }
        }
        lines
    }

    pub(super) fn append(&mut self, lines: Vec<FileLine>) {
        self.lines.extend(lines);
    }

    /// Returns the task, and the lines that outlast it.
    pub(super) fn into_task_and_comments(mut self) -> (Task, Vec<FileLine>) {
        self.lines.retain(|line| {
            matches!(line.kind, LineKind::Comment | LineKind::Counter(_) | LineKind::EmptyTask)
        });
        (self.task, self.lines)
    }
}

/// Returns the fields whose lines do not yet pin their meaning down.
fn parse_schedule(
    fields: &Fields,
    task: &mut Task,
    saved: &ZonedDateTime,
) -> Result<Vec<FieldKey>, ParseError> {
    let zone = fields.get(FieldKey::Zone, time::zone)?;
    let saved = zone.clone().map_or_else(|| saved.clone(), |zone| saved.with_time_zone(zone));
    let due = fields.get(FieldKey::Due, |text| Due::parse(text, &saved))?;
    task.due = due.as_ref().map(|due| due.at.clone());
    let mut unsettled = Vec::new();
    fields.get(FieldKey::Repeat, |text| {
        let request = RepeatSpec::parse(text)?;
        unsettled.extend((!request.is_complete()).then_some(FieldKey::Repeat));
        let (repeat, first) = request.start(due, &saved)?;
        task.repeat = Some(repeat);
        task.due = Some(first);
        Ok(())
    })?;
    let Some(due) = &task.due else { return Ok(unsettled) };

    // Nine years on, every phrase that counts from the present gives another time.
    let later = saved.saturating_add(SignedDuration::from_hours(24 * 366 * 9));
    let later = later.with_time_zone(due.time_zone().clone());
    let is_pinned =
        |text: &str| Ok(Due::parse(text, &later).is_ok_and(|it| it.has_time && it.at == *due));
    if fields.get(FieldKey::Due, is_pinned)? != Some(true) {
        unsettled.push(FieldKey::Due);
    }
    if zone.as_ref().map(time::zone_name) != Some(time::zone_name(due.time_zone())) {
        unsettled.push(FieldKey::Zone);
    }
    let saved = saved.with_time_zone(due.time_zone().clone());
    task.reminded = fields.get(FieldKey::Reminded, |text| Ok(Due::parse(text, &saved)?.at))?;
    Ok(unsettled)
}
