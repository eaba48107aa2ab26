//! `knowledge_documents` against ripgrep, as whole processes, over generated notes.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use crate::{
    Finding,
    grep::{self, output},
    medians, scratch, timed,
};

const NOTES: usize = 10_000;
const NOTES_IN_FOLDER: usize = 500;
const NOTE_BYTES: usize = 2000;
const VOCABULARY: f64 = 50_000.0;
/// One note has it, so ripgrep prints one line.
const RARE: &str = "quokka";
/// Longer than the plugin waits before it trusts a file's time, and so caches its index.
const SETTLING: Duration = Duration::from_millis(2200);

/// Frequent words are short, as in a real language.
fn push_word(text: &mut String, mut rank: usize) {
    while rank > 0 {
        text.extend([b"bdfghklmnprstvz"[rank % 15], b"aeiou"[rank / 15 % 5]].map(char::from));
        rank /= 75;
    }
    text.push(' ');
}

/// A title and sections of words whose frequencies follow Zipf's law.
fn note(number: usize) -> String {
    let mut text = format!("# Note {number}\n");
    let mut state = number as u64;
    let mut push_words = |text: &mut String, count: usize| {
        for _ in 0..count {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            push_word(text, VOCABULARY.powf((state >> 32) as f64 / 2_f64.powi(32)) as usize);
        }
    };
    while text.len() < NOTE_BYTES {
        text.push_str("\n## ");
        push_words(&mut text, 3);
        text.push('\n');
        for _ in 0..8 {
            text.push('\n');
            push_words(&mut text, 15);
        }
        text.push('\n');
    }
    text.truncate(NOTE_BYTES);
    text
}

struct Notes {
    folder: PathBuf,
    home: PathBuf,
    /// The note that has the rare word.
    special: PathBuf,
}

impl Notes {
    fn write(count: usize) -> Self {
        let folder = scratch(&format!("notes-{count}"));
        let path = |number| folder.join(format!("{}/{number}.md", number / NOTES_IN_FOLDER));
        for number in 0..count {
            if number % NOTES_IN_FOLDER == 0 {
                fs::create_dir(path(number).parent().unwrap()).unwrap();
            }
            fs::write(path(number), note(number)).unwrap();
        }
        let special = path(count / 2);
        fs::write(&special, format!("{}\n\n## Sighting\n\nA {RARE}.\n", note(count / 2))).unwrap();
        Self { special, home: scratch(&format!("notes-home-{count}")), folder }
    }

    fn search(&self, query: &str) -> String {
        self.call("knowledge_documents", query)
    }

    fn call(&self, tool: &str, query: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
        command.current_dir(&self.folder);
        // A cache of its own, so that the first search finds no index and the last leaves none.
        command.env("AGENTOS_HOME", &self.home).env("AGENTOS_CACHE", self.home.join("cache"));
        output(command.args(["call", tool, &format!("query={query}")]))
    }

    fn index(&self) {
        while self.search(RARE).contains("not indexed yet") {}
    }

    /// Each edit keeps the size, and the second follows the first within moments.
    fn check_hand_edits(&self) {
        let name = self.special.strip_prefix(&self.folder).unwrap().to_str().unwrap();
        for (old, new) in [(RARE, "wombat"), ("wombat", "numbat")] {
            fs::write(&self.special, fs::read_to_string(&self.special).unwrap().replace(old, new))
                .unwrap();
            let found = self.search(new);
            assert!(found.starts_with(name) && found.contains("> Sighting): A "), "{found}");
            assert_eq!(self.search(old).trim(), "No matches.");
        }
    }
}

fn ripgrep(folder: &Path) -> String {
    output(grep::ripgrep(folder).args(["-j1", "--line-number", RARE, "."]))
}

pub(crate) fn measure() -> Vec<Finding> {
    let [few, many] = [NOTES, NOTES * 10].map(Notes::write);
    thread::sleep(SETTLING);
    // The first call compiles the plugins.
    for notes in [&few, &many] {
        notes.call("knowledge_search", RARE);
    }
    let [first, second] = [&few, &many].map(|notes| timed(|| notes.index()));
    println!("Indexing took {first:.2?} for 20 MB of notes, and {second:.2?} for 200 MB.");

    // The rare word, with ones that most, some and few of the passages have.
    let mut query = format!("{RARE} ");
    [2, 50, 2000].into_iter().for_each(|rank| push_word(&mut query, rank));
    assert!(few.search(&query).contains(RARE) && many.search(&query).contains(RARE));
    assert_eq!(ripgrep(&few.folder).lines().count(), 1);
    let [ours, rg, larger] = medians(11, || {
        let search = |notes: &Notes| timed(|| notes.search(&query));
        [search(&few), timed(|| ripgrep(&few.folder)), search(&many)]
    });

    for notes in [few, many] {
        notes.check_hand_edits();
        [notes.folder, notes.home].iter().for_each(|it| fs::remove_dir_all(it).unwrap());
    }
    vec![
        Finding {
            what: "knowledge_documents over 10,000 notes, once indexed".into(),
            ours,
            baseline: ("rg -j1", rg),
            target: Some(2.0),
        },
        Finding {
            what: "knowledge_documents over 100,000 notes, once indexed".into(),
            ours: larger,
            baseline: ("10,000 notes", ours),
            target: Some(10.0),
        },
    ]
}
