//! Conflicts, quotas, diffs and undo.

use std::{fs, os::unix::fs::MetadataExt};

use agentos_protocol::Code;

use super::support::*;
use crate::*;

fn write(fixture: &Fixture, name: &str, text: &str, info: CommitInfo) -> u64 {
    let mut call = fixture.call();
    call.write(name, text).unwrap();
    fixture.commit_as(call, &info).unwrap().unwrap()
}

#[test]
fn commit_conflicts_with_a_change_to_anything_that_it_read_listed_or_missed() {
    for (saved, conflicts) in
        [("read", true), ("d/added", true), ("absent", true), ("out", true), ("other", false)]
    {
        let fixture = Fixture::new(&["read=1", "d/", "other=1"]);
        let mut call = fixture.call();
        call.read("read").unwrap();
        call.list("d").unwrap();
        call.read("absent").unwrap_err();
        call.write("out", "the call's").unwrap();
        fixture.save(saved, "2");
        assert_eq!(
            fixture.commit(call).err().map(|it| it.code),
            conflicts.then_some(Code::CONFLICT),
            "{saved}"
        );
        assert_eq!(fixture.read(saved), "2");
    }
}

#[test]
fn save_by_rename_keeps_the_mode_and_a_move_keeps_the_inode() {
    let fixture = Fixture::new(&["run=old@755", "big=data"]);
    let inode = |name| fs::metadata(fixture.folder.join(name)).unwrap().ino();
    let before = inode("big");
    let mut call = fixture.call();
    call.write("run.tmp", "new").unwrap();
    call.rename("run.tmp", "run").unwrap();
    call.rename("big", "moved").unwrap();
    fixture.commit(call).unwrap();
    assert_eq!(fixture.snapshot(), Fixture::new(&["run=new@755", "moved=data"]).snapshot());
    assert_eq!(inode("moved"), before);
}

#[test]
fn large_write_spills_and_the_quota_stops_a_larger_one() {
    let fixture = Fixture::new(&[]);
    let text = "0123456789".repeat(1 << 20);
    let mut call = fixture.call();
    call.write("large", &text).unwrap();
    call.write("large", &text).unwrap();
    call.overlay.check_quota().unwrap();
    fixture.commit(call).unwrap();
    assert!(fixture.read("large") == text);

    let mut call = fixture.call();
    call.write("one", &text).unwrap();
    assert_eq!(call.write("two", &text), Err(Errno::DQUOT.into()));
    assert_eq!(call.overlay.check_quota().unwrap_err().code, Code::LIMIT);
}

#[test]
fn diff_shows_edits_new_files_and_moves() {
    let fixture = Fixture::new(&["a=1\n2\n", "from=same\n"]);
    let mut call = fixture.call();
    call.write("a", "1\ntwo").unwrap();
    call.write("new\n+++ b", "x\n").unwrap();
    call.rename("from", "to").unwrap();
    let changes = call.overlay.finish().unwrap().describe(&fixture.folder);
    assert_eq!(
        changes.iter().map(|change| change.diff.as_str()).collect::<String>(),
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+two\n\\ No newline at end of file\n\
         diff --git \"a/new\\012+++ b\" \"b/new\\012+++ b\"\nnew file mode 100644\n\
         --- /dev/null\n+++ \"b/new\\012+++ b\"\t\n@@ -0,0 +1 @@\n+x\n\
         diff --git a/from b/to\nsimilarity index 100%\nrename from from\nrename to to\n"
    );
}

#[test]
fn undo_refuses_a_later_edit_unless_forced_and_even_then_loses_nothing() {
    let fixture = Fixture::new(&["a=original"]);
    write(&fixture, "a", "the call's", fixture.info());
    fixture.save("a", "the user's");
    assert_eq!(fixture.undo(None, false).unwrap_err().code, Code::CONFLICT);
    assert_eq!(fixture.read("a"), "the user's");
    let forced = fixture.undo(None, true).unwrap();
    assert_eq!(fixture.read("a"), "original");
    fixture.undo(forced.id, false).unwrap();
    assert_eq!(fixture.read("a"), "the user's");
}

#[test]
fn plain_undo_walks_back_past_undos_and_background_work() {
    let fixture = Fixture::new(&["a=0"]);
    write(&fixture, "a", "1", fixture.info());
    write(&fixture, "a", "2", fixture.info());
    let background =
        write(&fixture, "b", "noted", CommitInfo { background: true, ..fixture.info() });
    for expected in ["1", "0"] {
        fixture.undo(None, false).unwrap();
        assert_eq!([fixture.read("a"), fixture.read("b")], [expected, "noted"]);
    }
    assert_eq!(fixture.undo(None, false).unwrap_err().code, Code::NOT_FOUND);
    fixture.undo(Some(background), false).unwrap();
    assert_eq!(fixture.snapshot(), Fixture::new(&["a=0"]).snapshot());
}

#[test]
fn undo_leaves_a_new_folder_that_the_user_has_added_to() {
    let fixture = Fixture::new(&[]);
    let mut call = fixture.call();
    call.create_folder("d").unwrap();
    call.write("d/theirs", "1").unwrap();
    fixture.commit(call).unwrap();
    fixture.save("d/mine", "2");
    fixture.undo(None, false).unwrap();
    assert_eq!(fixture.snapshot(), Fixture::new(&["d/", "d/mine=2"]).snapshot());
}

#[test]
fn journal_stays_within_its_limit() {
    let limit = 100 << 10;
    let fixture = Fixture::with(&[], limit, agentos_test_trees::quick_folder());
    for round in 0..20 {
        write(&fixture, "a", &format!("{round:>30000}"), fixture.info());
    }
    let stored: u64 = fs::read_dir(fixture.home.join("undo"))
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .sum();
    assert!(stored <= limit, "{stored}");
    let ids: Vec<_> =
        fixture.journal.history(&fixture.folder).unwrap().iter().map(|entry| entry.id).collect();
    assert_eq!(ids, [20, 19, 18]);

    fixture.save("huge", &"x".repeat(200 << 10));
    let mut call = fixture.call();
    call.remove("huge").unwrap();
    call.write("a", "last").unwrap();
    fixture.commit_as(call, &CommitInfo { forget_old: true, ..fixture.info() }).unwrap();
    assert!(fixture.undo(None, false).unwrap_err().message.contains("too large to keep"));
}

#[test]
fn latest_entry_can_be_undone_however_many_commits_it_has() {
    let fixture = Fixture::with(&[], 32 << 10, agentos_test_trees::quick_folder());
    let mut entry = None;
    for file in 0..10 {
        entry =
            Some(write(&fixture, &file.to_string(), "", CommitInfo { entry, ..fixture.info() }));
    }
    fixture.save("3", &"the user's".repeat(10_000));
    let edited = fixture.snapshot();
    let forced = fixture.undo(None, true).unwrap();
    assert!(fixture.snapshot().is_empty());
    fixture.undo(forced.id, false).unwrap();
    assert_eq!(fixture.snapshot(), edited);
}

#[test]
fn turn_that_goes_on_after_an_undo_can_be_undone_again() {
    let fixture = Fixture::new(&["a=0"]);
    let entry = Some(write(&fixture, "a", "1", fixture.info()));
    fixture.undo(None, false).unwrap();
    for name in ["a", "b"] {
        write(&fixture, name, "2", CommitInfo { entry, ..fixture.info() });
    }
    fixture.undo(None, false).unwrap();
    assert_eq!(fixture.snapshot(), Fixture::new(&["a=0"]).snapshot());
}

#[test]
fn forced_undo_restores_what_it_can_and_names_the_rest() {
    let fixture = Fixture::new(&["moved=1", "deleted=2"]);
    let mut call = fixture.call();
    call.rename("moved", "b").unwrap();
    call.remove("deleted").unwrap();
    fixture.commit(call).unwrap();
    fs::rename(fixture.folder.join("b"), fixture.folder.join("c")).unwrap();
    assert!(fixture.undo(None, false).unwrap_err().message.contains("--force"));
    assert_eq!(
        fixture.undo(None, true).unwrap().lost,
        ["cannot restore moved: it was moved, and is gone from its new place"]
    );
    assert_eq!(fixture.snapshot(), Fixture::new(&["c=1", "deleted=2"]).snapshot());
}

#[test]
fn diff_marks_a_last_line_that_ends_in_a_carriage_return_and_decodes_old_encodings() {
    let fixture = Fixture::new(&["mac=a\r"]);
    fs::write(fixture.folder.join("latin"), b"caf\xe9\n").unwrap();
    let mut call = fixture.call();
    call.write("mac", "b\r").unwrap();
    call.write("latin", "tea\n").unwrap();
    let changes = call.overlay.finish().unwrap().describe(&fixture.folder);
    assert!(changes[0].diff.ends_with("@@\n-café\n+tea\n"), "{}", changes[0].diff);
    assert_eq!(changes[1].diff.matches("\r\n\\ No newline at end of file\n").count(), 2);
}

#[test]
fn pages_of_the_history_add_up_to_it_however_turns_and_undos_interleave() {
    let fixture = Fixture::with(&[], 1 << 30, agentos_test_trees::quick_folder());
    let mut random = fastrand::Rng::with_seed(7);
    let mut entries = Vec::new();
    for number in 0..150 {
        match (random.u8(..6), random.choice(entries.clone())) {
            (0, Some(id)) => entries.extend(fixture.undo(Some(id), true).ok().and_then(|it| it.id)),
            (kind, entry) => {
                let info = CommitInfo { entry: entry.filter(|_| kind < 3), ..fixture.info() };
                entries.push(write(&fixture, &format!("{number}"), "text", info));
            }
        }
    }
    let Fixture { journal, folder, .. } = &fixture;
    let whole = journal.history(folder).unwrap();
    for limit in [1, 7, whole.len(), usize::MAX] {
        let page = |after| journal.history_page(folder, after, limit).unwrap();
        let pages = std::iter::successors(Some(page(None)), |last| Some(page(Some(last.next?))));
        assert!(pages.flat_map(|page| page.entries).eq(whole.clone()), "pages of {limit}");
    }
    for entry in &whole {
        let found = journal.history_entries(folder, &[entry.id, 9999]).unwrap();
        assert_eq!(found, std::slice::from_ref(entry));
    }
}
