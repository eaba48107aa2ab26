use agentos_sdk::{Event, Value, json, testing};
use jiff::{Timestamp, civil::date, tz::TimeZone};

use super::*;
use crate::{extract, journal, settings::Language, tokenizer::Tokenizer};

fn turn(time: &str, items: &[(&str, &str)]) {
    let item = |(kind, text): &(&str, &str)| json!({"kind": kind, "text": text, "quote": "I said"});
    testing::queue_completion(Value::from_iter(items.iter().map(item)).to_string());
    let mut event = Event::new("agent.response_generated", json!({"message": "What I said today"}));
    event.time = time.into();
    extract::after_turn(event).unwrap();
}

fn notices() -> Vec<Value> {
    let published = testing::published().into_iter();
    published.filter(|(topic, _)| topic == "plugin.notice").map(|(_, it)| it).collect()
}

fn close(now: &str) {
    journal::close_past_days(now.parse().unwrap(), &mut Tokenizer::new(Language::English)).unwrap();
}

#[test]
fn facts_preferences_and_contacts_are_kept_but_never_procedures() {
    let items = [
        ("Preference", "Likes\n# tea"),
        ("contact", "Ana is at 555"),
        ("procedure", "Always push"),
        ("fact", "..."),
    ];
    turn("2090-01-01T10:00:00Z", &items);
    assert_eq!(read("preferences.md"), "# Preferences\n\n- Likes # tea\n");
    assert_eq!(read("contacts.md"), "# Contacts\n\n- Ana is at 555\n");
    assert!(!path("procedures.md").exists());
    assert_eq!(notices()[1..], [json!({"text": "Remembered: \"Ana is at 555\"", "undo": true})]);
}

#[test]
fn known_fact_in_other_words_is_left_out_but_its_opposite_is_not() {
    write("facts.md", "- The user's sister is called Ana\n- The user eats fish\n");
    let items = [("contact", "Ana is my sister"), ("fact", "I don't eat fish")];
    turn("2090-01-01T10:00:00Z", &items);
    assert_eq!(notices(), [json!({"text": "Remembered: \"I don't eat fish\"", "undo": true})]);
}

#[test]
fn model_that_is_away_is_no_failure() {
    let event = Event::new("agent.response_generated", json!({"message": "I live in Tromsø now"}));
    assert_eq!((extract::after_turn(event), testing::published()), (Ok(()), vec![]));
}

#[test]
fn notes_become_the_summary_once_their_day_is_over() {
    write("journal/2090-01-01.md", "Rain.\r\n");
    turn("2090-01-01T09:00:00Z", &[("work", "The budget")]);
    turn("2090-01-01T10:00:00Z", &[("work", "Fixing the parser"), ("work", "A second one")]);
    turn("2090-01-01T23:59:59Z", &[("work", "The budget for March")]);
    let midnight: Timestamp = "2090-01-02T00:00:00Z".parse().unwrap();
    assert_eq!(testing::timers()["summary"], midnight.try_into().unwrap());
    turn("2090-01-02T00:00:00Z", &[("work", "Taxes")]);

    close("2090-01-01T23:59:59Z");
    assert_eq!(read("journal/2090-01-01.md"), "Rain.\r\n");
    close("2090-01-02T00:00:00Z");
    close("2090-01-02T00:00:01Z");
    let summary =
        "Rain.\r\n\r\n## Summary\r\n\r\n- Fixing the parser\r\n- The budget for March\r\n";
    assert_eq!(read("journal/2090-01-01.md"), summary);
    close("2090-03-01T00:00:00Z");
    assert_eq!(read("journal/2090-01-02.md"), "# 2090-01-02\n\n## Summary\n\n- Taxes\n");
    assert_eq!((notices(), testing::published().len()), (vec![], 2));
}

#[test]
fn day_ends_at_midnight_in_the_zone_even_where_clocks_skip_it() {
    let end = |day, zone| {
        let end = journal::end_of(day, TimeZone::get(zone).unwrap()).unwrap();
        Timestamp::try_from(end).unwrap().to_string()
    };
    assert_eq!(end(date(2024, 3, 31), "Europe/Oslo"), "2024-03-31T22:00:00Z");
    assert_eq!(end(date(2024, 9, 7), "America/Santiago"), "2024-09-08T04:00:00Z");
}
