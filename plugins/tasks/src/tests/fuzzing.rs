#[path = "../../../../tests/fuzz/driver.rs"]
mod driver;

use super::*;

/// Checks that a file reads back as it was saved.
fn check_saved(file: &TaskFile) {
    let saved = file.to_bytes();
    let again = TaskFile::parse(&saved, &now(), 1);
    let again = again.unwrap_or_else(|error| panic!("{error:?} in {}", saved.escape_ascii()));
    assert_eq!(again.tasks().count(), file.tasks().count());
    assert_eq!(again.to_bytes().escape_ascii().to_string(), saved.escape_ascii().to_string());
}

#[test]
fn fuzz_dates() {
    let seeds = [
        "tomorrow 2pm|",
        "next friday at 9:30 Europe/Paris|every 2 weeks",
        "in 3 days|monthly",
        "2027-03-28T01:30|every day",
        "|every weekday at 9 and 17",
        "31 January 2028|0 9 * * 1-5",
        "03/04|@daily",
        "|every last day of the month",
        "in 90 minutes|every 15 minutes",
    ];
    driver::fuzz(&seeds, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let (due, repeat) = text.split_once('|').unwrap_or((&text, ""));
        if let Ok(task) =
            (TaskChange { title: "Tea", due, repeat, ..TaskChange::default() }).create(&now())
        {
            check_saved(&file_with(task));
        }
    });
}

#[test]
fn fuzz_tasks_file() {
    let saved = text(&file_with(task("tomorrow 2pm", "every day", &now())));
    let seeds =
        [&saved, "\u{feff}# Mine\r\n- [x] Done\r\n* [ ] Tea\r\n\t- Due: friday\r\n  a note\r\n"];
    driver::fuzz(&seeds, |bytes| TaskFile::parse(bytes, &now(), 1).iter().for_each(check_saved));
}
