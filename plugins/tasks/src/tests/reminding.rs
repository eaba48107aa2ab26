use agentos_sdk::json;
use jiff::{Timestamp, ZonedDateTime};

use super::{file_with, london, now, read, task, text};
use crate::{
    change::{TaskChange, complete},
    file::TaskFile,
    listing::{Selection, TaskFilter, page},
    reminders::{earliest, fire_due},
    task::Task,
};

fn texts(file: &mut TaskFile, now: &ZonedDateTime) -> Vec<String> {
    fire_due(file, now, now.timestamp()).into_iter().map(|reminder| reminder.text).collect()
}

/// Returns when a chat that never stops would remind, if its user has moved to another zone.
fn firings(task: Task, count: usize) -> Vec<String> {
    let mut file = file_with(task);
    let fire = |_| {
        let now = earliest(&file).unwrap().in_tz("Asia/Tokyo").unwrap();
        file = TaskFile::parse(&file.to_bytes(), &now, 1).unwrap();
        assert_eq!(texts(&mut file, &now), ["Reminder: \"Tea\" (task 1)"]);
        now.timestamp().strftime("%Y-%m-%d %H:%M").to_string()
    };
    (0..count).map(fire).collect()
}

#[test]
fn reminder_that_fell_due_while_nothing_ran_fires_once_and_is_marked_late() {
    let mut file = file_with(task("tomorrow 2pm", "", &now()));
    let start = london("2026-06-12T08:00");
    assert_eq!(texts(&mut file, &london("2026-06-11T13:59:59")), [""; 0]);
    assert_eq!(
        texts(&mut file, &start),
        ["Reminder (late, was due Thu 11 Jun 2026 14:00 Europe/London): \"Tea\" (task 1)"]
    );
    let mut file = read(&text(&file));
    assert_eq!((texts(&mut file, &start), earliest(&file)), (vec![], None));
}

#[test]
fn short_delay_is_late_only_if_nothing_ran() {
    let is_late = |started| {
        let mut file = file_with(task("11:00", "", &now()));
        fire_due(&mut file, &london("2026-06-10T11:00:20"), started)[0].text.contains("late")
    };
    assert!(!is_late(now().timestamp()));
    assert!(is_late(london("2026-06-10T11:00:19").timestamp()));
}

#[test]
fn repeat_that_missed_several_fires_once_and_keeps_its_interval() {
    for (repeat, next) in [
        ("every 2 hours", "2026-06-20T14:30"),
        ("every 3 days", "2026-06-23T09:00"),
        ("0 9 * * *", "2026-06-21T09:00"),
    ] {
        let mut file = file_with(task("", repeat, &now()));
        assert_eq!(texts(&mut file, &london("2026-06-20T13:00")).len(), 1);
        assert_eq!(earliest(&file), Some(london(next).timestamp()), "{repeat}");
    }
}

#[test]
fn daily_task_fires_once_a_day_in_its_own_zone_across_both_clock_changes() {
    let from = |day: &str, repeat| {
        firings(task("", repeat, &format!("{day}T12:00[Europe/Berlin]").parse().unwrap()), 3)
    };
    assert_eq!(
        from("2026-03-27", "every day at 02:30"),
        ["2026-03-28 01:30", "2026-03-29 01:30", "2026-03-30 00:30"]
    );
    assert_eq!(
        from("2026-03-27", "30 2 * * *"),
        ["2026-03-28 01:30", "2026-03-29 01:00", "2026-03-30 00:30"]
    );
    for repeat in ["every day at 02:30", "30 2 * * *"] {
        assert_eq!(
            from("2026-10-23", repeat),
            ["2026-10-24 00:30", "2026-10-25 00:30", "2026-10-26 01:30"]
        );
    }
}

#[test]
fn hourly_task_fires_in_both_passes_of_a_repeated_hour() {
    let hourly = task("", "hourly", &london("2026-10-25T00:30"));
    assert_eq!(firings(hourly, 3), ["2026-10-25 00:30", "2026-10-25 01:30", "2026-10-25 02:30"]);
}

#[test]
fn repeats_keep_their_day() {
    let from = |due, repeat| firings(task(due, repeat, &now()), 3);
    assert_eq!(from("31 Dec", "monthly")[1..], ["2027-01-31 09:00", "2027-02-28 09:00"]);
    assert_eq!(from("31 Jan", "monthly")[2], "2027-03-31 08:00");
    assert_eq!(
        from("", "every 2 weeks on mon and fri"),
        ["2026-06-12 08:00", "2026-06-22 08:00", "2026-06-26 08:00"]
    );
    assert_eq!(
        from("29 Feb", "every 2 years"),
        ["2028-02-29 09:00", "2030-02-28 09:00", "2032-02-29 09:00"]
    );
}

#[test]
fn due_time_changed_by_hand_is_reminded_of_again() {
    let mut file = file_with(task("11:00", "", &now()));
    texts(&mut file, &london("2026-06-10T11:00"));
    let file = read(&text(&file).replace("due: 2026-06-10 11:00", "due: friday"));
    assert_eq!(earliest(&file), Some(london("2026-06-12T09:00").timestamp()));
}

#[test]
fn undo_of_a_postponement_gives_no_second_reminder() {
    for (repeat, next) in [("", None), ("daily", Some(london("2026-06-11T11:00").timestamp()))] {
        let mut file = file_with(task("11:00", repeat, &now()));
        let noon = london("2026-06-10T12:00");
        file.task(1).unwrap().reminded = Some(noon.clone());
        assert_eq!((texts(&mut file, &noon), earliest(&file)), (vec![], next));
    }
}

#[test]
fn completing_a_repeat_settles_one_occurrence() {
    let mut file = file_with(task("", "daily", &now()));
    let nine = london("2026-06-11T09:00");
    texts(&mut file, &nine);
    for next in ["2026-06-12T09:00", "2026-06-13T09:00"] {
        complete(file.task(1).unwrap(), &nine).unwrap();
        assert_eq!(earliest(&file), Some(london(next).timestamp()));
    }
}

#[test]
fn agent_starts_only_with_an_origin() {
    let mut file = read(
        "- [ ] Sums\n  due: 2026-01-01\n  agent: clerk\n  origin: abc\n- [ ] More\n  due: 2026-01-02\n  agent: clerk\n",
    );
    let fired = fire_due(&mut file, &now(), Timestamp::MIN);
    assert_eq!(
        fired[0].request,
        Some(json!({"agent": "clerk", "text": "Sums", "title": "Sums", "origin": "abc"}))
    );
    assert_eq!(fired[1].request, None);
    assert!(fired[1].text.ends_with("agentos tasks edit 2 --agent clerk"));
}

#[test]
fn what_an_agent_is_told_changes_only_with_the_agent_given_again() {
    let old = Task {
        agent: Some("clerk".into()),
        origin: Some("old".into()),
        ..task("friday", "", &now())
    };
    let origin = |change: TaskChange| {
        TaskChange { origin: Some("new"), ..change }.apply(&old, &now()).map(|task| task.origin)
    };
    assert!(origin(TaskChange { title: "Wire money", ..TaskChange::default() }).is_err());
    assert!(origin(TaskChange { repeat: "every minute", ..TaskChange::default() }).is_err());
    assert!(origin(TaskChange { due: "every minute", ..TaskChange::default() }).is_err());
    assert_eq!(
        origin(TaskChange { due: "monday", ..TaskChange::default() }),
        Ok(Some("old".into()))
    );
    assert_eq!(
        origin(TaskChange { title: "Sums", agent: "clerk", ..TaskChange::default() }),
        Ok(Some("new".into()))
    );
    assert_eq!(origin(TaskChange { agent: "none", ..TaskChange::default() }), Ok(None));
}

#[test]
fn agent_that_has_run_is_not_scheduled_again_unasked() {
    let mut old = Task { agent: Some("clerk".into()), ..task("now", "", &now()) };
    old.reminded = old.due.clone();
    let again = |agent| {
        TaskChange { due: "in 1 minute", agent, ..TaskChange::default() }.apply(&old, &now())
    };
    assert!(again("").is_err() && again("clerk").is_ok());
}

#[test]
fn lists_choose_by_time_and_agent() {
    let file = read(
        "- [ ] Some day\n- [ ] Later\n  due: friday\n  agent: clerk\n- [ ] Soon\n  due: 4pm\n\
        - [ ] Missed\n  due: yesterday\n- [x] Over\n  due: today\n",
    );
    let ids = |when, agent| {
        let page = page(&file, Selection { when, agent, query: "" }, 0, &now()).text;
        page.lines().filter_map(|line| line.strip_prefix("id ")?.get(..1)).collect::<String>()
    };
    let choices = [
        TaskFilter::Today,
        TaskFilter::Overdue,
        TaskFilter::Upcoming,
        TaskFilter::Done,
        TaskFilter::All,
    ];
    assert_eq!(choices.map(|when| ids(Some(when), "")), ["43", "4", "32", "5", "43215"]);
    assert_eq!([ids(None, ""), ids(None, "Clerk")], ["4321", "2"]);
    assert_eq!(
        page(&file, Selection { when: Some(TaskFilter::Today), ..Selection::default() }, 0, &now())
            .text,
        "id 4: \"Missed\", due Tue 9 Jun 2026 09:00 (overdue)\n\
        id 3: \"Soon\", due Wed 10 Jun 2026 16:00\nIt is now Wed 10 Jun 2026 10:30."
    );
}

#[test]
fn long_list_says_how_to_get_the_rest() {
    let file = read(&format!("- [ ] {}\n", "word ".repeat(100)).repeat(50));
    assert!(
        page(&file, Selection::default(), 0, &now())
            .text
            .ends_with("12 more: call again with offset=38.")
    );
    assert_eq!(page(&file, Selection::default(), 38, &now()).text.lines().count(), 12);
}

#[test]
fn new_or_earlier_time_for_an_agent_needs_approval() {
    let assigned = |due, repeat| crate::task::Task {
        agent: Some("clerk".into()),
        ..task(due, repeat, &now())
    };
    let moved =
        |old: &_, due, agent| TaskChange { due, agent, ..TaskChange::default() }.apply(old, &now());
    let mut spent = assigned("yesterday", "");
    spent.reminded = spent.due.clone();
    let cleared = moved(&spent, "none", "").unwrap();
    for old in [spent, cleared, assigned("", ""), assigned("friday", ""), assigned("", "daily")] {
        let error = moved(&old, "in 1 minute", "").unwrap_err();
        assert!(error.to_string().contains("needs approval"), "{error}");
        assert!(moved(&old, "in 1 minute", "clerk").is_ok());
    }
    assert!(moved(&assigned("friday", ""), "saturday", "").is_ok());
}

#[test]
fn list_data_has_each_field_and_the_whole_title() {
    let title = "x".repeat(300);
    let file = read(&format!(
        "- [ ] {title}\n  due: 2026-06-10 09:00\n  repeat: daily\n  agent: clerk\n- [x] Over\n"
    ));
    let revisions = Vec::from_iter(file.tasks().map(Task::revision));
    let expected = json!({
        "items": [
            {
                "id": 1,
                "title": title,
                "status": "overdue",
                "agent": "clerk",
                "due": "2026-06-10T09:00:00+01:00",
                "repeat": "every day at 09:00",
                "schedule": "due Wed 10 Jun 2026 09:00, repeats every day at 09:00",
                "zone": "Europe/London",
                "occurrence": "2026-06-10T09:00:00+01:00",
                "revision": revisions[0],
            },
            {
                "id": 2,
                "title": "Over",
                "status": "done",
                "agent": null,
                "due": null,
                "repeat": null,
                "schedule": null,
                "zone": null,
                "occurrence": null,
                "revision": revisions[1],
            },
        ],
        "total": 2,
        "now": "2026-06-10T10:30:00+01:00",
        "truncated": false,
    });
    assert_eq!(
        json!(
            page(
                &file,
                Selection { when: Some(TaskFilter::All), ..Selection::default() },
                0,
                &now()
            )
            .data
        ),
        expected
    );
}
