use agentos_sdk::{Result, json, testing};

use super::*;
use crate::memory::EntryKind;

fn remember(text: &str) -> String {
    tools::remember(text.into(), None).unwrap()
}

fn update(entry: &str, text: &str) -> Result<String> {
    tools::update(entry.into(), text.into(), None, None, None)
}

fn forget(entry: &str) -> Result<String> {
    tools::forget(entry.into(), None, None, None)
}

#[test]
fn same_fact_told_twice_is_one_entry_and_one_event() {
    assert_eq!(remember("The user lives in Tromsø."), "Remembered in facts.md.");
    let again = "Already in facts.md (Facts): The user lives in Tromsø.";
    assert_eq!(remember("- user  LIVES in tromsø"), again);
    assert_eq!(
        tools::remember("User lives in Tromsø".into(), Some(EntryKind::Contact)).unwrap(),
        again
    );
    assert_eq!(read("facts.md"), "# Facts\n\n- The user lives in Tromsø.\n");
    let event =
        json!({"change": "remembered", "file": "facts.md", "text": "The user lives in Tromsø."});
    assert_eq!(testing::published(), [("plugin.knowledge_updated".into(), event)]);
}

#[test]
fn facts_that_differ_by_a_sign_or_an_ending_are_both_kept() {
    let facts =
        ["Uses C++", "Uses C#", "Is O+", "Is O-", "1.5 kg", "15 kg", "Likes it", "Liked it"];
    facts.iter().for_each(|fact| drop(remember(fact)));
    assert_eq!(read("facts.md").matches("\n- ").count(), facts.len());
}

#[test]
fn fact_that_may_replace_another_names_it() {
    remember("Ana lives in Oslo");
    let report = "Remembered in facts.md. If that makes one of these wrong, forget it:\n\
        facts.md (Facts): Ana lives in Oslo";
    assert_eq!(remember("Ana lives in Bergen"), report);
}

#[test]
fn every_other_byte_of_a_hand_edited_file_stays() {
    let start = "\u{feff}Mine\r\n====\r\n\r\nSome  prose. \r\n\r\n## Home\r\n\r\n";
    write("facts.md", format!("{start}*   wifi is slow\r\n* the cat is Tom\r\n\r\n<!-- end -->"));
    update("wifi", "wifi is fast\nsince May").unwrap();
    forget("cat").unwrap();
    remember("Bob rows");
    remember("Cy sails");
    let rest = "*   wifi is fast\r\n    since May\r\n\r\n<!-- end -->\r\n\r\n\
        ## Other\r\n\r\n- Bob rows\r\n- Cy sails\r\n";
    assert_eq!(read("facts.md"), format!("{start}{rest}"));
}

#[test]
fn line_or_row_for_each_contact_is_an_entry_each() {
    write(
        "contacts.md",
        "\u{feff}Ana 111\nBob 222\n\n| Who | Phone |\n|---|---|\n| Cy | 3 |\n| Di | 4 |",
    );
    assert_eq!(forget("ana").unwrap(), "Removed from contacts.md: Ana 111");
    update("Cy", "| Cy | 5 |").unwrap();
    let left = "\u{feff}Bob 222\n\n| Who | Phone |\n|---|---|\n| Cy | 5 |\n| Di | 4 |";
    assert_eq!(read("contacts.md"), left);
}

#[test]
fn text_with_markdown_of_its_own_stays_one_entry() {
    write("procedures.md", "```\nnever closed\n");
    let steps = "Deploy:\n1. build\n\n# not a heading\n```\nmake\n```";
    tools::remember(steps.into(), Some(EntryKind::Procedure)).unwrap();
    assert!(
        tools::remember(steps.into(), Some(EntryKind::Procedure)).unwrap().starts_with("Already")
    );
    forget("deploy").unwrap();
    assert_eq!(read("procedures.md"), "```\nnever closed\n\n");
}

#[test]
fn ambiguous_words_name_the_candidates_and_change_nothing() {
    let source = "## Ana\n- likes tea\n## Bob\n- likes tea\n- likes tea cakes\n";
    write("contacts.md", source);
    let message = "2 entries match, so none was changed\n  contacts.md (Ana): likes tea\n  \
        contacts.md (Bob): likes tea\n  Give one of them in full.";
    for error in [forget("likes tea"), update("Likes tea.", "x")].map(Result::unwrap_err) {
        assert_eq!((error.code(), &error.to_string()[..]), ("ambiguous", message));
    }
    assert_eq!(read("contacts.md"), source);
    forget("contacts.md (Bob): likes tea").unwrap();
    assert_eq!(read("contacts.md"), "## Ana\n- likes tea\n## Bob\n- likes tea cakes\n");
}

#[test]
fn words_from_a_nested_item_do_not_take_its_siblings() {
    write("contacts.md", "- Family\n  - Ana\n  - Bob\n");
    assert_eq!(forget("Bob").unwrap_err().code(), "ambiguous");
    update("family", "Family\n- Ana").unwrap();
    assert_eq!(read("contacts.md"), "- Family\n  - Ana\n");
}

#[test]
fn words_that_match_nothing_name_the_nearest() {
    remember("The cat is Tom");
    let message = "no entry has the words \"cat Tim\"\n  The nearest are:\n  facts.md (Facts): The cat is Tom";
    assert_eq!(forget("cat Tim").unwrap_err().to_string(), message);
    for vague in ["", "the", "?"] {
        assert_eq!(forget(vague).unwrap_err().code(), "not-found");
    }
}

#[test]
fn update_leaves_no_duplicate() {
    write("facts.md", "- red\n- blue\n- red\n");
    update("red", "Blue.").unwrap();
    assert_eq!(read("facts.md"), "- blue\n");
}

#[test]
fn file_that_is_not_utf8_is_searched_but_never_rewritten() {
    write("facts.md", b"- caf\xe9 at nine\n");
    assert_eq!(search("cafe"), "facts.md: café at nine");
    for error in [forget("nine"), tools::remember("more".into(), None)].map(Result::unwrap_err) {
        assert!(error.to_string().starts_with("knowledge/facts.md is not UTF-8"));
    }
    assert_eq!(fs::read(path("facts.md")).unwrap(), b"- caf\xe9 at nine\n");
}

#[test]
fn stray_zero_byte_hides_no_entry_and_stays() {
    write("facts.md", "- pasted from an old export\0\n- Tom purrs\n");
    forget("Tom").unwrap();
    assert_eq!(read("facts.md"), "- pasted from an old export\0\n");
}

#[test]
fn empty_huge_and_binary_texts_are_refused() {
    for text in [" - ".into(), "a\0b".into(), "a".repeat(4001)] {
        assert_eq!(tools::remember(text, None).unwrap_err().code(), "invalid-arguments");
    }
}

#[test]
fn whatever_the_file_holds_an_entry_can_be_added_found_and_forgotten() {
    let pieces = [
        "\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        "  ",
        "\t",
        "- ",
        "# ",
        "## ",
        "#",
        "1. ",
        "```",
        "---",
        "===",
        "|",
        ":",
        "\u{feff}",
        "é",
        "猫",
        "น้ำ",
        "\u{301}",
        "word",
        "\u{a0}",
        "•",
    ];
    let mut state = 1_u64;
    for _ in 0..500 {
        let mut piece = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(state >> 33) as usize % pieces.len()]
        };
        let source: String = (0..14).map(&mut piece).collect();
        write("facts.md", &source);
        remember("zebra");
        assert!(search("zebra").ends_with(": zebra"), "{source:?}");
        documents("word 猫");
        forget("zebra").unwrap();
        let after = read("facts.md");
        let mut kept = after.chars();
        let mut before = source.chars().filter(|it| !"\r\n".contains(*it));
        assert!(before.all(|letter| kept.any(|it| it == letter)), "{source:?} became {after:?}");
    }
}

#[test]
fn entry_that_is_named_with_its_file_must_be_exact() {
    let notes = "# Ana\n- Likes tea a lot\n# Bob\n- Likes tea\n  with milk\n";
    write("a.md", notes);
    let edit = |entry: &str, path: &str, heading: &str| {
        let text = "Likes tea\n  with lemon".into();
        tools::update(entry.into(), text, Some(path.into()), Some(heading.into()), None)
    };
    for (entry, path, heading) in [
        ("Likes tea", "a.md", "Ana"),
        ("likes tea a lot.", "a.md", "Ana"),
        ("Likes tea a lot", "a.md", "Bob"),
        ("Likes tea a lot", "b.md", "Ana"),
    ] {
        assert_eq!(edit(entry, path, heading).unwrap_err().code(), "conflict");
    }
    assert_eq!(read("a.md"), notes);
    edit("Likes tea\n  with milk", "a.md", "Bob").unwrap();
    assert_eq!(read("a.md"), notes.replace("milk", "lemon"));
}
