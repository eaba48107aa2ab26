//! Whether a saved fact reaches the model when a question shares no word with it.
//!
//! The pairs are model-labelled. The ranking was tuned on `tuning_pairs.txt`, and
//! `held_out_pairs.txt` was written afterwards. None is to be edited to pass.

use std::collections::HashSet;

use agentos_mock_model::Reply;
use agentos_test_models::peers;
use serde_json::json;

use super::notes;
use crate::support::World;

const OTHER_FACTS: &str = include_str!("recall/facts.txt");
const OTHER_FILES: [(&str, &str, &str); 3] = [
    ("contacts.md", "# Contacts", include_str!("recall/contacts.txt")),
    ("procedures.md", "# Procedures", include_str!("recall/procedures.txt")),
    ("journal/2026-11-03.md", "# 2026-11-03\n\n## Summary", include_str!("recall/journal.txt")),
];

fn words(text: &str) -> HashSet<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The facts are spread evenly through `facts.md`, so that no position favours them.
fn world_with(facts: &[&str]) -> World {
    let world = World::new();
    // This stands for the download. Every setting has its default.
    world.configure(&format!("local_models: {}", json!({"all-minilm": peers().join("minilm")})));
    let write = |name: &str, title: &str, entries: &[&str]| {
        let list: String = entries.iter().map(|entry| format!("- {entry}\n")).collect();
        world.write(notes(&world, name), format!("{title}\n\n{list}"));
        entries.len()
    };
    let mut mixed: Vec<_> = OTHER_FACTS.lines().collect();
    let gap = mixed.len() / facts.len();
    facts.iter().enumerate().for_each(|(index, fact)| mixed.insert(index * (gap + 1), fact));
    let others =
        OTHER_FILES.map(|(name, title, text)| write(name, title, &Vec::from_iter(text.lines())));
    assert_eq!(write("facts.md", "# Facts", &mixed) + others.iter().sum::<usize>(), 530);
    world
}

fn recalled(pairs: &[&str]) -> usize {
    let (facts, questions): (Vec<_>, Vec<_>) =
        pairs.iter().map(|line| line.split_once(" | ").unwrap()).unzip();
    assert_eq!(facts.len(), 30);
    let world = world_with(&facts);
    let sent_with = |message: &str| {
        world.model.extend([Reply::text("Yes.")]);
        world.run(&["run", message]).ok();
        world.model.requests().pop().unwrap().texts("user").concat()
    };
    let mut count = 0;
    for (fact, question) in facts.iter().zip(questions) {
        assert!(words(fact).is_disjoint(&words(question)), "{fact} | {question}");
        let sent = sent_with(question);
        let entries = sent.matches(".md").count();
        println!("{:5} among {entries}: {fact}", sent.contains(fact));
        count += usize::from(sent.contains(fact));
    }
    let unprompted = sent_with("?");
    let standing = facts.iter().filter(|fact| unprompted.contains(*fact)).count();
    println!("{count} of 30 reached the model, and {standing} go with any message");
    assert!(standing <= 15, "most facts should have to be found");
    count
}

#[test]
#[ignore = "needs MiniLM: make test-full"]
fn fact_that_shares_no_word_reaches_the_model_in_27_of_30_model_labelled_pairs() {
    let pairs = Vec::from_iter(include_str!("recall/tuning_pairs.txt").lines());
    let counts: Vec<_> = pairs.chunks(30).map(recalled).collect();
    assert!(counts.len() == 3 && counts.iter().all(|count| *count >= 27), "{counts:?}");
}

/// This is what was measured, and is one short of the goal.
#[test]
#[ignore = "needs MiniLM: make test-full"]
fn it_does_in_26_of_30_pairs_that_were_written_after_the_tuning() {
    let pairs = Vec::from_iter(include_str!("recall/held_out_pairs.txt").lines());
    assert!(recalled(&pairs) >= 26);
}
