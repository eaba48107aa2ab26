use agentos_sdk::{json, testing};

use super::*;
use crate::{settings::Language, text, tokenizer::Tokenizer};

#[test]
fn words_are_found_in_any_script_whatever_their_case_accents_and_endings() {
    let cases = [
        ("She was running daily", "RUNS"),
        ("Zoë's résumé", "resume"),
        ("Cafe\u{301} hours", "café"),
        ("Hauptstraße 5", "hauptstrasse"),
        ("İstanbul trip", "istanbul"),
        ("Łódź office", "lodz"),
        ("Ｗｉｄｅ letters", "wide"),
        ("Купил красный диван", "КРАСНОГО"),
        ("Ο δρόμος κλείνει", "ΔΡΟΜΟΙ"),
        ("قرأت الكِتَاب", "كتاب"),
        ("שָׁלוֹם לכולם", "שלום"),
        ("मुझे किताब पसंद है", "किताब"),
        ("我的猫叫咪咪", "猫"),
        ("会議は東京で開かれます", "東京"),
        ("コーヒーがすき", "ｺｰﾋｰ"),
        ("서울에서 살아요", "서울"),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด"),
    ];
    write("notes.md", cases.map(|(entry, _)| format!("- {entry}\n")).concat());
    for (entry, query) in cases {
        assert_eq!(search(query), format!("notes.md: {entry}"));
        assert_eq!(context(query), format!("From the user's saved notes:\nnotes.md: {entry}"));
    }
}

#[test]
fn language_setting_picks_the_stemmer() {
    write_at("facts.md", "- Compramos libros\n", 1);
    assert_eq!(search("comprar"), "No matches.");
    testing::set_settings(json!({"language": "spanish"}));
    assert_eq!(search("comprar"), "facts.md: Compramos libros");
    testing::set_settings(json!({"langauge": "spanish"}));
    assert!(tools::search("a".into(), None).unwrap_err().to_string().contains("`language`"));
}

#[test]
fn no_stemmer_fails_on_odd_words() {
    use Language::*;
    let alphabets = [
        "aeiouyslnrtdmgk猫ðñ1",
        "αεηιουωστνμκρζa1",
        "аеиоуыйьвнстлa1",
        "الوينهمتكفبa",
        "அகளைன்மவுதிa",
    ];
    let languages = [
        Danish, Dutch, English, Finnish, French, German, Hungarian, Italian, Norwegian, Portuguese,
        Romanian, Spanish, Swedish, Turkish,
    ];
    let mut state = 1_u64;
    for (language, alphabet) in languages.into_iter().flat_map(|it| alphabets.map(|of| (it, of))) {
        let letters: Vec<_> = alphabet.chars().chain("   ".chars()).collect();
        let text = (0..20_000).map(|_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            letters[(state >> 33) as usize % letters.len()]
        });
        Tokenizer::new(language).for_each_term(&text.collect::<String>(), drop);
    }
}

#[test]
fn rare_words_and_short_entries_rank_first() {
    write("facts.md", "- tea and a long list of things\n- tea\n- oolong leaves\n- coffee\n");
    let ranked = "facts.md: oolong leaves\nfacts.md: tea\nfacts.md: tea and a long list of things";
    assert_eq!(search("the oolong tea"), ranked);
}

#[test]
fn documents_cite_file_line_and_headings() {
    write(
        "trips/oslo.md",
        "# Oslo\n\nCold.\n\n## Hotels ##\n\n```\n# code\n```\nThe Bristol.\n## Ferry",
    );
    assert_eq!(
        documents("bristol"),
        "trips/oslo.md:7 (Oslo > Hotels): ```\n  # code\n  ```\n  The Bristol."
    );
    assert_eq!(documents("ferries"), "trips/oslo.md:11 (Oslo > Ferry): ");
}

#[test]
fn steps_under_a_heading_come_together() {
    write("procedures.md", "## Deploy\n1. Build\n\n2. Ship\n- Aside\n");
    assert_eq!(search("ship"), "procedures.md (Deploy): 1. Build\n  2. Ship");
}

#[test]
fn only_text_files_outside_hidden_and_generated_folders_are_searched() {
    let utf16: Vec<_> = "\u{feff}kiwi".encode_utf16().flat_map(u16::to_le_bytes).collect();
    write("a.TXT", utf16);
    write("binary.txt", "kiwi\0");
    write("huge.txt", "kiwi ".repeat(2 << 20));
    for name in ["b.rs", ".hidden/c.md", "node_modules/d.md", "out/e.md", "out/CACHEDIR.TAG"] {
        write(name, "kiwi");
    }
    let found = "a.TXT:1: kiwi\n[Skipped huge.txt: over 8 MiB]\n[Skipped binary.txt: not text]";
    assert_eq!(documents("kiwi"), found);
    assert!(
        tools::documents("kiwi".into(), Some(path("b.rs")), None).unwrap().ends_with(":1: kiwi")
    );
}

#[test]
fn long_results_say_how_to_get_the_rest() {
    write("facts.md", (10..22).map(|number| format!("- kiwi {number}\n")).collect::<String>());
    assert!(search("kiwi").ends_with("kiwi 19\n[2 more. Continue with offset=10.]"));
    let page = |offset| tools::search("kiwi".into(), Some(offset)).unwrap();
    assert_eq!(page(10), "facts.md: kiwi 20\nfacts.md: kiwi 21");
    assert_eq!(page(usize::MAX), "No more matches.");
    write("line.txt", "猫".repeat(100_000));
    assert!(documents("猫").len() < 5000);
}

#[test]
fn context_is_empty_when_nothing_matters() {
    assert_eq!(context("Who is my dentist?"), "");
    write("contacts.md", "# Facts\n- The user's dentist is Dr Lee, at number 2\n- 我的猫叫咪咪\n");
    for message in ["", "What is the time?", "Tell me a fact", "What is 2 + 2?", "我的车在哪里"]
    {
        assert_eq!(context(message), "", "{message}");
    }
    assert!(context("Who is my dentist?").ends_with("Dr Lee, at number 2"));
}

#[test]
fn context_keeps_to_its_budget() {
    let entries = (0..15).map(|number| format!("- kiwi {number} {}\n", "long ".repeat(60)));
    write("facts.md", entries.collect::<String>());
    for (budget, lines) in [(400, 5), (40, 2), (8, 0), (0, 0)] {
        testing::set_settings(json!({"context_tokens": budget}));
        let given = context("kiwi");
        assert!(text::tokens(&given) <= budget);
        assert_eq!(given.lines().count(), lines, "{given}");
    }
}

#[test]
fn embeddings_find_what_shares_no_word_and_are_made_once() {
    write("facts.md", "- drives a Volvo\n- eats kale\n");
    let queue_query = || testing::queue_embeddings(vec![vec![1.0, 0.1]]);
    queue_query();
    testing::queue_embeddings(vec![vec![0.9, 0.2], vec![0.0, 1.0]]);
    assert_eq!(search("car"), "facts.md: drives a Volvo");
    queue_query();
    assert_eq!(search("car kale"), "facts.md: eats kale\nfacts.md: drives a Volvo");

    fs::write(&cached("vectors")[0], "cut").unwrap();
    queue_query();
    assert_eq!(search("car kale"), "facts.md: eats kale", "the model fails, and words still work");
}

#[test]
fn files_of_vectors_are_joined_and_none_is_lost() {
    let mut source = String::new();
    for number in 0..20 {
        source.push_str(&format!("- entry {number}\n"));
        write("facts.md", &source);
        (0..2).for_each(|_| testing::queue_embeddings(vec![vec![1.0, 0.0]]));
        search("car");
    }
    assert_eq!(cached("vectors").len(), 4);
    testing::queue_embeddings(vec![vec![1.0, 0.0]]);
    assert!(search("car").ends_with("[10 more. Continue with offset=10.]"));
}

#[test]
fn skipped_file_truncates_the_data() {
    write("a.md", "# Fruit\n- kiwi\n");
    write("binary.txt", "kiwi\0");
    let output = testing::call::<crate::tools::search>(json!({"query": "kiwi"})).unwrap();
    let item = json!({"path": "a.md", "heading": "Fruit", "text": "kiwi"});
    let warning = "Skipped binary.txt: not text";
    assert_eq!(output.data, json!({"items": [item], "truncated": true, "warnings": [warning]}));
}

#[test]
fn context_over_its_budget_is_truncated() {
    write("facts.md", format!("- kiwi{}\n", " long".repeat(100)));
    let data = || json!(crate::tools::context("kiwi".into(), None, None).unwrap().data);
    assert_eq!(data()["truncated"], false);
    testing::set_settings(json!({"context_tokens": 40}));
    let text = format!("kiwi{} …", " long".repeat(23));
    let item = json!({"path": "facts.md", "heading": null, "text": text});
    assert_eq!((&data()["items"], &data()["truncated"]), (&json!([item]), &json!(true)));
}
