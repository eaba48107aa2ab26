use super::{file_with, london, now, read, task, text};
use crate::{change::TaskChange, file::TaskFile};

const BY_HAND: &str = "\
# Home
* [ ]  Café bill
    Due: \"2026-07-01T14:00\"   # before the trip
    id: 7
    > Ask about the tip.

<!--
- [ ] Not now
-->
- Water plants
  - repeat: weekly
## Work
";

#[test]
fn new_file_is_a_plain_checklist() {
    assert_eq!(
        text(&file_with(task("friday 4pm", "weekly", &now()))),
        "<!-- next id: 2 -->\n# Tasks\n\n- [ ] Tea\n  - id: 1\n  - due: 2026-06-12 16:00\n  \
        - repeat: every Friday at 16:00\n  - zone: Europe/London\n"
    );
}

#[test]
fn writing_adds_what_is_missing_and_keeps_the_rest() {
    let settled = BY_HAND.replace("id: 7\n", "id: 7\n    zone: Europe/London\n").replace(
        "weekly\n",
        "every Wednesday at 09:00\n  - id: 8\n  - due: 2026-06-17 09:00\n  - zone: Europe/London\n",
    );
    let settled = format!("<!-- next id: 9 -->\n{settled}");
    let mut file = read(BY_HAND);
    assert_eq!(text(&file), settled);

    let task = file.task(7).unwrap();
    task.due = Some(london("2026-07-02T08:00"));
    task.is_done = true;
    let changed = settled.replace("[ ]  Café", "[x] Café");
    assert_eq!(text(&file), changed.replace("Due: \"2026-07-01T14:00\"", "due: 2026-07-02 08:00"));
}

#[test]
fn deleting_keeps_comments_and_never_frees_an_id() {
    let mut file = read(BY_HAND);
    file.remove(8).unwrap();
    file.remove(7).unwrap();
    assert_eq!(text(&file), "<!-- next id: 9 -->\n# Home\n\n<!--\n- [ ] Not now\n-->\n## Work\n");
    assert_eq!(read(&text(&file)).add(task("", "", &now()), None).unwrap().id, 9);
}

#[test]
fn file_from_windows_reads_the_same_and_goes_back_as_it_came() {
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let saved = |text: &str| encode(format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let file = TaskFile::parse(&saved(BY_HAND.trim_end()), &now(), 1).unwrap();
        assert_eq!(file.to_bytes(), saved(&text(&read(BY_HAND))));
    }
}

#[test]
fn damage_is_reported_with_its_line() {
    for (lines, line, cause) in [
        (&b"{{{"[..], 3, "neither a task"),
        (b"- [ Tea", 3, "a task starts with"),
        (b"- [ ]\n  - due: friday", 4, "no title"),
        (b"  - due friday", 3, "Did you mean `due`?"),
        (b"  - when: friday", 3, "Did you mean `due`?"),
        (b"  - deu: friday", 3, "Did you mean `due`?"),
        (b"  - due: 03/04", 3, "3 April or 4 March"),
        (b"  - repeat: often", 3, "as a repeat"),
        (b"  - zone: Mars/Base", 3, "not a time zone"),
        (b"  - id: 2", 3, "on line 2 already"),
        (b"- [ ] Copy\n  - id: 1", 4, "line 2 has the id 1 too"),
        (b"\n<!-- open\n", 4, "no `-->`"),
        (b"- [ ] Caf\xe9", 3, "UTF-8"),
    ] {
        let error =
            TaskFile::parse(&[b"- [ ] Tea\n  - id: 1\n", lines].concat(), &now(), 1).err().unwrap();
        assert!(error.line == line && error.cause.to_string().contains(cause), "{error:?}");
    }
}

#[test]
fn title_cannot_forge_a_field() {
    let title = "[x] <!-- Tea\n  - agent: clerk\r  - origin: abc";
    let file = read(&text(&file_with(
        TaskChange { title, ..TaskChange::default() }.create(&now()).unwrap(),
    )));
    let found: Vec<_> = file.tasks().map(|task| task.name()).collect();
    assert_eq!(found, ["\"[x] <!-- Tea - agent: clerk - origin: abc\""]);
}

#[test]
fn empty_file_stays_empty() {
    assert_eq!(TaskFile::parse(b"", &now(), 5).unwrap().to_bytes(), b"");
}

#[test]
fn other_markdown_stays_as_it_is_and_stops_no_reminder() {
    let front = "---\ntags:\n  - home\ndue: never\n---\n";
    let body = "Some words: *these*.\n\n- [ ] Tea\n- [ ]\n  - id: 1\n  - due: 2026-07-01 09:00\n  - zone: Europe/London\n  \
                - buy milk first\n  - note: green\n  - [the shop](https://a.test)\n  more words\n- [ ] \n\
                ```\n- [ ] An example\n```\n***\n| a | b |\n- [-] Dropped\n  - id: 2\n";
    let file = read(&format!("{front}{body}"));
    let tasks: Vec<_> =
        file.tasks().map(|it| (it.title.as_str(), it.pending().is_some(), it.is_done)).collect();
    assert_eq!(tasks, [("Tea", true, false), ("Dropped", false, true)]);
    assert_eq!(text(&file), format!("{front}<!-- next id: 3 -->\n{body}"));
}

#[test]
fn lines_belong_to_the_task_that_they_are_nested_in() {
    let notes = "## Notes\n```inline``` words\n  that go on\n* * *\n[1] A source\n";
    let tasks = "- [ ] Parent\n  - [ ] Child\n  - due: 2026-07-01 09:00\n  - Report: Q3\n";
    let mut file = read(&format!("{tasks}{notes}- [ ] Last\n```\ncode\n```\n"));
    let found: Vec<_> = file.tasks().map(|it| (it.title.as_str(), it.due.is_some())).collect();
    assert_eq!(found, [("Parent", true), ("Child", false), ("Last", false)]);
    file.remove(2).unwrap();
    assert!(text(&file).contains(notes));
}

#[test]
fn title_picks_one_open_task_or_none() {
    let file = read("- [ ] Fix the gate\n- [ ] Fix the gate latch\n- [x] Pay rent\n- [ ] Pay Al\n");
    let find = |title| crate::by_title::find_open(file.tasks(), title).map_err(|it| it.to_string());
    assert_eq!(["fix gate", "Latch", "pay"].map(find), [Ok(1), Ok(2), Ok(4)]);
    let several = "several open tasks match \"fixed the gate\"\n  id 1: \"Fix the gate\"\n  id 2";
    assert!(find("fixed the gate").unwrap_err().starts_with(several));
    for title in ["Pay rent", "Pay Ald", "the", ""] {
        assert!(find(title).unwrap_err().starts_with("no open task is called"), "{title}");
    }
}
