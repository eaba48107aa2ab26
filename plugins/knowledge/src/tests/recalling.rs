use agentos_sdk::{Value, json, testing};

use super::*;
use crate::memory::EntryKind;

fn filler(count: usize) -> String {
    (0..count).map(|number| format!("- I lent book {number} to a neighbour\n")).collect()
}

fn data(message: &str, known: &Value) -> Value {
    let arguments = json!({"message": message, "known": known});
    testing::call::<crate::tools::context>(arguments).unwrap().data
}

#[test]
fn key_facts_stand_among_hundreds_in_any_wording() {
    let key_facts = [
        "I am vegetarian and allergic to peanuts",
        "The user lives in Lisbon",
        "Allergic to penicillin",
        "Always answer in French",
        "Ich habe eine Nussallergie",
        "Soy celíaca",
        "我对花生过敏",
        "У меня диабет",
    ];
    let listed: String = key_facts.iter().map(|fact| format!("- {fact}\n")).collect();
    write("facts.md", filler(300) + &listed + &filler(300));
    write("preferences.md", "- Sipendi pilipili\n");
    let given = context("Suggest a dinner recipe");
    let missing = key_facts.iter().chain(&["Sipendi pilipili"]).filter(|it| !given.contains(*it));
    assert_eq!(missing.collect::<Vec<_>>(), [&""; 0]);
    assert!(crate::text::tokens(&given) <= 400);
}

#[test]
fn few_facts_all_stand_but_a_secret_waits_to_be_asked_for() {
    write(
        "facts.md",
        "- Sili nyama\n- My Wi-Fi password is hunter2\n- Card: 4111 1111 1111 1111\n",
    );
    assert_eq!(context("?"), "From the user's saved notes:\nfacts.md: Sili nyama");
    assert!(context("What is the password?").contains("hunter2"));
}

#[test]
fn thread_is_given_only_what_it_lacks() {
    write("facts.md", filler(200));
    let known = data("Hello", &json!([]))["keys"].take();
    assert_eq!(data("Hello again", &known)["items"], json!([]));
    tools::remember("I am vegan".into(), None).unwrap();
    let item = json!({"path": "facts.md", "heading": null, "text": "I am vegan"});
    assert_eq!(data("Hello again", &known)["items"], json!([item]));
}

#[test]
fn fact_that_is_remembered_as_a_preference_moves() {
    write("facts.md", "- No emoji\n- Other\n");
    tools::remember("No emoji".into(), Some(EntryKind::Preference)).unwrap();
    assert_eq!(
        [read("facts.md"), read("preferences.md")],
        ["- Other\n", "# Preferences\n\n- No emoji\n"]
    );
    assert!(
        tools::remember("no emoji".into(), None).unwrap().starts_with("Already in preferences")
    );
}

#[test]
fn part_of_a_word_finds_an_entry_after_those_with_the_whole() {
    write("facts.md", "- Allergic to peanuts\n- A nut is loose\n- Lives in Tromsø\n");
    assert_eq!(search("nut"), "facts.md: A nut is loose\nfacts.md: Allergic to peanuts");
    assert_eq!(search("ROMSO"), "facts.md: Lives in Tromsø");
    assert_eq!(search("al"), "facts.md: Allergic to peanuts");
}

#[test]
fn list_gives_every_entry_in_pages_or_one_kind() {
    assert_eq!(tools::list(None, None, None).unwrap(), "No entries.");
    for name in ["journal/2020-01-01.md", "trips.md", "facts.md", "preferences.md"] {
        write(name, "- x\n");
    }
    let list = |kind, offset| tools::list(kind, offset, Some(3)).unwrap();
    let first = "preferences.md: x\nfacts.md: x\ntrips.md: x\n[1 more. Continue with offset=3.]";
    assert_eq!(list(None, None), first);
    assert_eq!(list(None, Some(3)), "journal/2020-01-01.md: x");
    assert_eq!(list(Some(EntryKind::Journal), None), "journal/2020-01-01.md: x");
}

#[test]
fn faint_likeness_recalls_a_fact_about_the_user_but_not_their_secret() {
    let long = "long ".repeat(330);
    write("facts.md", format!("- I sail, {long}\n- My password is hunter2\n- Boats float\n"));
    testing::queue_embeddings(vec![vec![1.0, 0.0]]);
    testing::queue_embeddings(vec![vec![0.15, 1.0]; 3]);
    let given = context("weekend");
    assert!(given.contains("I sail") && given.lines().count() == 2, "{given}");
}
