use super::{file_with, london, now, read, task, text};
use crate::{
    change::TaskChange,
    time::{Due, RepeatSpec, format_for_file},
};

#[test]
fn dates_are_read_as_people_say_them() {
    for (said, meant) in [
        ("tomorrow 2pm", "2026-06-11 14:00"),
        ("2 P.M. tomorrow", "2026-06-11 14:00"),
        ("tomorrow at 2.30pm", "2026-06-11 14:30"),
        ("tomorrow at 3", "2026-06-11 15:00"),
        ("tomorrow at 03:00", "2026-06-11 03:00"),
        ("tomorrow at 5 in the morning", "2026-06-11 05:00"),
        ("tomorrow evening", "2026-06-11 18:00"),
        ("the day after tomorrow at noon", "2026-06-12 12:00"),
        ("today", "2026-06-10 18:00"),
        ("tonight at 9", "2026-06-10 21:00"),
        ("tonight at 1", "2026-06-11 01:00"),
        ("midnight", "2026-06-11 00:00"),
        ("friday at midnight", "2026-06-13 00:00"),
        ("12am", "2026-06-11 00:00"),
        ("9am", "2026-06-11 09:00"),
        ("five o'clock", "2026-06-10 17:00"),
        ("friday", "2026-06-12 09:00"),
        ("by Thurs", "2026-06-11 09:00"),
        ("wednesday", "2026-06-17 09:00"),
        ("this wednesday", "2026-06-10 18:00"),
        ("this coming wednesday", "2026-06-17 09:00"),
        ("this friday", "2026-06-12 09:00"),
        ("EOD", "2026-06-10 17:00"),
        ("by the end of the day", "2026-06-10 17:00"),
        ("end of day tomorrow", "2026-06-11 17:00"),
        ("friday EOD", "2026-06-12 17:00"),
        ("wednesday 4pm", "2026-06-10 16:00"),
        ("next Monday at 9", "2026-06-15 09:00"),
        ("friday next week", "2026-06-19 09:00"),
        ("next month", "2026-07-10 09:00"),
        ("end of the month", "2026-06-30 09:00"),
        ("in 20 minutes", "2026-06-10 10:50"),
        ("in 5 seconds", "2026-06-10 10:30:05"),
        ("in half an hour", "2026-06-10 11:00"),
        ("in an hour and a half", "2026-06-10 12:00"),
        ("1h30m", "2026-06-10 12:00"),
        ("in two weeks at 8", "2026-06-24 08:00"),
        ("3 days from now", "2026-06-13 10:30"),
        ("25 Dec", "2026-12-25 09:00"),
        ("by 25 Dec", "2026-12-25 09:00"),
        ("Fri 25 Dec 2026 14:00", "2026-12-25 14:00"),
        ("March 3rd, 2028 at 7pm", "2028-03-03 19:00"),
        ("1 Jan", "2027-01-01 09:00"),
        ("29 Feb", "2028-02-29 09:00"),
        ("the 3rd", "2026-07-03 09:00"),
        ("25/12", "2026-12-25 09:00"),
        ("12/25/26 5pm", "2026-12-25 17:00"),
        ("04/04", "2027-04-04 09:00"),
        ("2026-07-01", "2026-07-01 09:00"),
        ("2026-07-01 2:30", "2026-07-01 02:30"),
        ("2026-07-01 2:30 pm", "2026-07-01 14:30"),
        ("2026-07-01T14:00:00Z", "2026-07-01 15:00"),
        ("2026-07-01 14:00 -04:00", "2026-07-01 19:00"),
        ("2026-10-25T01:30Z", "2026-10-25 01:30+00:00"),
        ("tomorrow 9am Asia/Tokyo", "2026-06-11 01:00"),
        ("3pm EST", "2026-06-10 20:00"),
        ("tomorrow at 9 (PT)", "2026-06-11 17:00"),
        ("3pm Eastern Standard Time", "2026-06-10 20:00"),
        ("3pm New York time", "2026-06-10 20:00"),
        ("3pm BST", "2026-06-10 15:00"),
        ("9am UTC+2", "2026-06-11 08:00"),
        ("5pm GMT +5:30", "2026-06-10 12:30"),
        ("9am -04:00", "2026-06-10 14:00"),
        ("2026-07-01T14:00 Europe/Paris", "2026-07-01 13:00"),
        ("2026-07-01T14:00:00+02:00 Europe/Paris", "2026-07-01 13:00"),
        ("2026-07-01T14:00:00+02:00[Europe/Paris]", "2026-07-01 13:00"),
        ("2026-07-01T14:00[Europe/Paris]", "2026-07-01 13:00"),
        ("2026-12-01 14:00:00 EST", "2026-12-01 19:00"),
        ("2026-07-01T14:00:00 UTC", "2026-07-01 15:00"),
        ("today at 9:30", "2026-06-10 21:30"),
        ("today at 11", "2026-06-10 11:00"),
        ("at 9", "2026-06-11 09:00"),
        ("the first Monday of next month", "2026-07-06 09:00"),
        ("last Friday of March at noon", "2027-03-26 12:00"),
    ] {
        let due = task(said, "", &now()).due.unwrap();
        assert_eq!(
            format_for_file(&due.with_time_zone(now().time_zone().clone())),
            meant,
            "{said}"
        );
    }
}

#[test]
fn tomorrow_is_the_users_and_not_that_of_utc() {
    let now = "2026-06-10T23:30[America/Los_Angeles]".parse().unwrap();
    let due = task("tomorrow 2pm", "", &now).due.unwrap();
    assert_eq!(due.timestamp().to_string(), "2026-06-11T21:00:00Z");
}

#[test]
fn date_with_two_readings_is_a_question() {
    let question = |text| Due::parse(text, &now()).err().unwrap().to_string();
    assert!(question("03/04").starts_with("does 03/04 mean 3 April or 4 March?"));
    assert!(question("3.4.2027 at 9").starts_with("does 3.4.2027 mean 3 April or 4 March?"));
    assert_eq!(
        question("Monday 25 Dec"),
        "25 December 2026 is a Friday, not a Monday: which day is meant?"
    );
}

#[test]
fn nonsense_is_refused_and_not_half_read() {
    for due in [
        "soon",
        "31 Feb",
        "25:00",
        "13am",
        "at",
        "5",
        "tomorrow 2pm 3pm",
        "friday or so",
        "2pm IST",
        "2pm UTC+25",
        "in 99999999 years",
        "明日",
    ] {
        let error =
            TaskChange { title: "Tea", due, ..TaskChange::default() }.create(&now()).unwrap_err();
        assert_eq!(error.code(), "invalid-arguments", "{due}");
    }
    for repeat in [
        "often",
        "every",
        "every 0 days",
        "every second",
        "every 2 hours at 9",
        "every second monday",
        "sixth monday of every month",
        "every day for 10",
        "every Monday at 9 for 1 hour",
        "every weekday from 9am until 5pm",
        "every day for 0 days",
        "every day until yesterday",
        "61 * * * *",
        "* * * * * *",
        "0 0 30 2 *",
        "every year on 30 Feb",
    ] {
        let error = TaskChange { title: "Tea", repeat, ..TaskChange::default() }
            .create(&now())
            .unwrap_err();
        assert_eq!(error.code(), "invalid-arguments", "{repeat}");
    }
}

#[test]
fn repeats_are_spelt_out_in_full_and_start_at_their_first_occurrence() {
    for (due, said, meant, first) in [
        ("", "every day at 02:30", "every day at 02:30", "2026-06-11 02:30"),
        ("", "daily at 5pm and 8am", "every day at 08:00 and 17:00", "2026-06-10 17:00"),
        ("", "every evening", "every day at 18:00", "2026-06-10 18:00"),
        ("", "every weekday at 9", "every weekday at 09:00", "2026-06-11 09:00"),
        ("", "mon-fri 8:15", "every weekday at 08:15", "2026-06-11 08:15"),
        ("", "Mondays and Thursdays", "every Monday, Thursday at 09:00", "2026-06-11 09:00"),
        ("", "every other tuesday", "every 2 weeks on Tuesday at 09:00", "2026-06-16 09:00"),
        ("", "every 2 hours", "every 2 hours", "2026-06-10 12:30"),
        ("", "every 15m", "every 15 minutes", "2026-06-10 10:45"),
        ("", "monthly", "every month on day 10 at 09:00", "2026-07-10 09:00"),
        ("", "the 1st of every month", "every month on day 1 at 09:00", "2026-07-01 09:00"),
        ("", "every 25 Dec", "every year on 25 December at 09:00", "2026-12-25 09:00"),
        ("", "*/20 9-17 * * MON", "*/20 9-17 * * MON", "2026-06-15 09:00"),
        ("", "@daily", "@daily", "2026-06-11 00:00"),
        ("friday 4pm", "weekly", "every Friday at 16:00", "2026-06-12 16:00"),
        ("saturday", "every weekday at 7", "every weekday at 07:00", "2026-06-15 07:00"),
        (
            "",
            "first Monday of every month at 10",
            "every month on the first Monday at 10:00",
            "2026-07-06 10:00",
        ),
        (
            "",
            "last Friday of every month",
            "every month on the last Friday at 09:00",
            "2026-06-26 09:00",
        ),
        (
            "",
            "every 2nd Tuesday of the month",
            "every month on the second Tuesday at 09:00",
            "2026-07-14 09:00",
        ),
        (
            "",
            "quarterly on the last working day",
            "every 3 months on the last weekday at 09:00",
            "2026-06-30 09:00",
        ),
        (
            "",
            "every day at 8am for 10 days",
            "every day at 08:00 until 2026-06-20",
            "2026-06-11 08:00",
        ),
        (
            "every day at 8am for a week",
            "",
            "every day at 08:00 until 2026-06-17",
            "2026-06-11 08:00",
        ),
        (
            "",
            "every 20 minutes for 1 hour",
            "every 20 minutes until 2026-06-10 11:49:59",
            "2026-06-10 10:50",
        ),
        (
            "",
            "every Monday, 3 times",
            "every Monday at 09:00 until 2026-06-29 09:00",
            "2026-06-15 09:00",
        ),
        (
            "",
            "daily from Friday until 1 July",
            "every day at 09:00 until 2026-07-01",
            "2026-06-12 09:00",
        ),
        ("", "from Monday to Friday at 8", "every weekday at 08:00", "2026-06-11 08:00"),
        ("", "0 9 * * * until friday", "0 9 * * * until 2026-06-12", "2026-06-11 09:00"),
        ("", "every day at 9am UTC+2", "every day at 09:00", "2026-06-11 09:00"),
        ("every day at 8", "", "every day at 08:00", "2026-06-11 08:00"),
    ] {
        let file = read(&text(&file_with(task(due, said, &now()))));
        let task = file.tasks().next().unwrap();
        let found = (
            task.repeat.as_ref().unwrap().to_string(),
            format_for_file(task.due.as_ref().unwrap()),
        );
        assert_eq!(found, (meant.to_owned(), first.to_owned()), "{said}");
    }
}

/// A task that could be made but not read back would damage the file.
#[test]
fn any_three_words_are_refused_or_survive_the_file() {
    let words = [
        "",
        "every",
        "at",
        "in",
        "2",
        "1000",
        "0",
        "31st",
        "feb",
        "mon",
        "day",
        "weeks",
        "months",
        "years",
        "quarters",
        "minutes",
        "half",
        "night",
        "12am",
        "9:05:07",
        "2026-03-29",
        "9998-12-31",
        "1/13",
        "utc",
        "é-",
        "*",
    ];
    for phrase in words
        .iter()
        .flat_map(|a| words.iter().flat_map(move |b| words.map(|c| format!("{a} {b} {c}"))))
    {
        for (due, repeat) in [(phrase.as_str(), ""), ("", &phrase)] {
            let Ok(task) =
                (TaskChange { title: "Tea", due, repeat, ..TaskChange::default() }).create(&now())
            else {
                continue;
            };
            let saved = text(&file_with(task));
            let again =
                crate::file::TaskFile::parse(saved.as_bytes(), &london("2027-01-01T00:00"), 1);
            assert_eq!(again.ok().map(|file| text(&file)), Some(saved), "{phrase}");
        }
    }
    assert!(RepeatSpec::parse("every 1001 days").is_err());
}

#[test]
fn end_of_day_said_in_the_evening_is_still_today() {
    let due = task("EOD", "", &london("2026-06-10T19:00")).due.unwrap();
    assert_eq!(format_for_file(&due), "2026-06-10 23:59");
}

#[test]
fn hour_that_has_passed_in_the_morning_means_the_evening() {
    for (said, meant) in [
        ("today at 10:30", "2026-06-10 22:30"),
        ("at 8", "2026-06-10 20:00"),
        ("at 7", "2026-06-11 07:00"),
        ("08:00", "2026-06-11 08:00"),
        ("tomorrow at 10:30", "2026-06-11 10:30"),
    ] {
        assert_eq!(
            format_for_file(&task(said, "", &london("2026-06-10T19:30")).due.unwrap()),
            meant
        );
    }
}

#[test]
fn abbreviation_of_the_users_own_zone_means_that_zone() {
    for zone in ["Asia/Shanghai", "America/Chicago"] {
        let now = format!("2026-06-10T10:30[{zone}]").parse().unwrap();
        assert_eq!(task("3pm CST", "", &now).due.unwrap().time_zone().iana_name(), Some(zone));
    }
}

#[test]
fn repeat_with_an_end_comes_that_often() {
    for (said, count) in [
        ("every day at 8am for 10 days", 10),
        ("every 15m for an hour", 4),
        ("weekly, 3 times", 3),
        ("every 8 hours for 7 days", 21),
        ("every day for 3 days at 8pm", 3),
        ("every day at 8am from Monday until Friday", 5),
    ] {
        let mut saved = text(&file_with(task("", said, &now())));
        let reminders = std::iter::from_fn(|| {
            let mut file = read(&saved);
            let due = file.tasks().next()?.pending()?.clone();
            let given = crate::reminders::fire_due(&mut file, &due, due.timestamp());
            saved = text(&file);
            Some(given)
        });
        assert_eq!(reminders.take(100).flatten().count(), count, "{said}");
    }
}
