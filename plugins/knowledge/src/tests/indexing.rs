use std::time::Instant;

use super::*;
use crate::{
    cache::CacheDir, index::Index, passages::Granularity, settings::Language, tokenizer::Tokenizer,
    walk::FileTree,
};

#[test]
fn edit_of_the_same_size_is_seen_at_once() {
    write_at("a.md", "apple", 1);
    assert_eq!(search("apple"), "a.md: apple");
    write("a.md", "lemon");
    assert_eq!([search("lemon"), search("apple")], ["a.md: lemon", "No matches."]);

    // As on a file system whose clock has not ticked.
    let time = fs::metadata(path("a.md")).unwrap().modified().unwrap();
    write("a.md", "mango");
    File::open(path("a.md")).unwrap().set_modified(time).unwrap();
    assert_eq!(search("mango"), "a.md: mango");
}

#[test]
fn text_that_is_gone_is_never_cited_even_if_the_stamp_is_the_same() {
    write_at("a.md", "apple", 1);
    search("apple");
    write_at("a.md", "lemon", 1);
    assert_eq!([search("apple"), search("lemon")], ["No matches.", "a.md: lemon"]);
    fs::remove_file(path("a.md")).unwrap();
    assert_eq!((search("lemon"), cached("segment")), ("No matches.".into(), vec![]));
}

#[test]
fn index_cut_or_changed_at_any_byte_gives_the_same_result() {
    write_at("a.md", "- apple pie\n- apple\n", 1);
    write_at("b.md", "pear", 1);
    let expected = search("apple pear");
    let file = cached("segment").remove(0);
    let sound = fs::read(&file).unwrap();
    for position in 0..sound.len() {
        let mut changed = sound.clone();
        changed[position] ^= 0xff;
        for damaged in [&sound[..position], &changed] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(search("apple pear"), expected);
            assert_eq!(fs::read(&file).unwrap(), sound);
        }
    }
}

#[test]
fn file_that_two_calls_indexed_is_cited_once() {
    write_at("a.md", "apple", 1);
    search("apple");
    let file = cached("segment").remove(0);
    fs::copy(&file, file.with_file_name("other.segment")).unwrap();
    assert_eq!((search("apple"), cached("segment").len()), ("a.md: apple".into(), 1));
}

#[test]
fn many_edits_leave_few_segments_and_the_ranking_of_a_fresh_index() {
    for number in 0..200 {
        let text = format!("apple {}", "pear ".repeat(number % 7));
        write_at(&format!("{}.md", number % 150), text, number as u64);
        search("apple");
        assert!(cached("segment").len() <= 8);
    }
    let ranked = search("apple pear");
    fs::remove_dir_all(paths::cache()).unwrap();
    assert_eq!(search("apple pear"), ranked);
}

#[test]
fn indexing_that_runs_out_of_time_goes_on_in_the_next_call() {
    ["a.md", "b.md", "c.md"].iter().zip([900, 90, 9]).for_each(|(name, words)| {
        write_at(name, "apple ".repeat(words), 1);
    });
    let tree = FileTree::walk(&paths::knowledge()).unwrap();
    let cache_dir = CacheDir::for_index(0);
    let tokenizer = &mut Tokenizer::new(Language::English);
    let left = [(); 3].map(|()| {
        Index::open(&tree, &cache_dir, Granularity::Entries, tokenizer, Instant::now()).unindexed
    });
    assert_eq!(left, [2, 1, 0]);
}

#[test]
fn indexes_of_old_folders_are_evicted() {
    for number in 0..40 {
        write_at(&format!("{number}/a.md"), "apple", 1);
        tools::documents("apple".into(), Some(path(&number.to_string())), None).unwrap();
    }
    assert_eq!(cached("segment").len(), 32);
}
