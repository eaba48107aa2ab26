//! The pure core, on a clock that the tests set.

mod dates;
mod editing;
mod extracting;
mod fuzzing;
mod reminding;
mod stale_calls;

use jiff::ZonedDateTime;

use crate::{change::TaskChange, file::TaskFile, task::Task};

fn london(time: &str) -> ZonedDateTime {
    format!("{time}[Europe/London]").parse().unwrap()
}

/// A Wednesday.
fn now() -> ZonedDateTime {
    london("2026-06-10T10:30")
}

fn read(text: &str) -> TaskFile {
    TaskFile::parse(text.as_bytes(), &now(), 1).unwrap()
}

fn text(file: &TaskFile) -> String {
    String::from_utf8(file.to_bytes()).unwrap()
}

fn task(due: &str, repeat: &str, now: &ZonedDateTime) -> Task {
    let task = TaskChange { title: "Tea", due, repeat, ..TaskChange::default() }.create(now);
    task.unwrap_or_else(|error| panic!("{due:?}, {repeat:?}: {error}"))
}

fn file_with(task: Task) -> TaskFile {
    let mut file = read("");
    file.add(task, None).unwrap();
    file
}
