use jiff::Timestamp;

use super::{file_with, london, now, read, task, text};
use crate::{
    change::{TaskChange, complete},
    preconditions::{check_occurrence, check_revision},
    reminders::fire_due,
    task::Task,
};

#[test]
fn occurrence_can_be_completed_after_its_reminder_but_only_once() {
    let mut file = file_with(task("", "daily", &now()));
    let first = "2026-06-11T08:00:00Z";
    assert_eq!(check_occurrence(file.task(1).unwrap(), first, &now()), Ok(()));
    let later = london("2026-06-11T09:30");
    assert_eq!(fire_due(&mut file, &later, Timestamp::MIN).len(), 1);
    let task = file.task(1).unwrap();
    assert_eq!(check_occurrence(task, first, &later), Ok(()));
    complete(task, &later).unwrap();
    let code = |named| check_occurrence(task, named, &later).unwrap_err().code().to_owned();
    assert_eq!([first, "none", "friday"].map(code), ["conflict", "conflict", "invalid-arguments"]);
    assert_eq!(check_occurrence(task, "2026-06-12T09:00:00+01:00", &later), Ok(()));
}

#[test]
fn revision_outlives_the_file_but_not_an_edit_by_hand() {
    let mut file = file_with(task("friday 9am Asia/Tokyo", "weekly", &now()));
    let revision = file.task(1).unwrap().revision();
    let check = |text: &str| check_revision(read(text).task(1).unwrap(), &revision);
    assert_eq!(check(&text(&file)), Ok(()));
    for (old, new) in [("Tea", "Cake"), ("[ ]", "[x]"), ("06-12", "06-19")] {
        assert_eq!(check(&text(&file).replace(old, new)).unwrap_err().code(), "conflict");
    }
}

#[test]
fn reopening_needs_approval_only_if_an_agent_would_start() {
    let reopen = |old| TaskChange { reopen: true, ..TaskChange::default() }.apply(&old, &now());
    let done = Task { is_done: true, ..task("friday", "", &now()) };
    assert_eq!(reopen(done.clone()).unwrap().pending(), done.due.as_ref());
    let assigned = Task { agent: Some("clerk".into()), ..done };
    assert_eq!(reopen(assigned).unwrap_err().code(), "agent-required");
}
