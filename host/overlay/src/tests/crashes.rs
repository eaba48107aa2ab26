//! A commit interrupted at each of its steps.

use std::fs;

use super::{
    faults::{Fault, inject},
    support::*,
};

const START: &[&str] = &[
    "edited=old@755",
    "deleted=gone",
    "tree/@750",
    "tree/leaf=leaf",
    "tree/link->leaf",
    "to-folder=file",
    "to-file/",
    "to-file/inner=inner",
];

/// The home is on another file system than the folder, where the machine has two.
fn fixture() -> Fixture {
    Fixture::with(START, 1 << 20, tempfile::tempdir().unwrap())
}

/// Stages one of each kind of change.
fn busy_call(fixture: &Fixture) -> TestCall<'_> {
    let mut call = fixture.call();
    call.write("edited", "new").unwrap();
    call.write("created", "fresh").unwrap();
    call.remove("deleted").unwrap();
    call.rename("tree", "moved").unwrap();
    call.remove("to-folder").unwrap();
    call.create_folder("to-folder").unwrap();
    call.write("to-folder/inner", "nested").unwrap();
    call.remove("to-file/inner").unwrap();
    call.remove_folder("to-file").unwrap();
    call.write("to-file", "flat").unwrap();
    call
}

fn old_and_new() -> (Snapshot, Snapshot) {
    let fixture = fixture();
    let old = fixture.snapshot();
    fixture.commit(busy_call(&fixture)).unwrap();
    (old, fixture.snapshot())
}

/// Gives the place after a fault at each step in turn, and whether the commit reported success.
fn interrupted(fault: Fault) -> impl Iterator<Item = (usize, Fixture, bool)> {
    (0..).map_while(move |step| {
        let fixture = fixture();
        let (outcome, reached) = inject(step, fault, || fixture.commit(busy_call(&fixture)));
        assert!(reached || step > 40, "the commit has only {step} steps");
        reached.then_some((step, fixture, outcome.is_ok()))
    })
}

#[test]
fn crash_at_any_step_leaves_the_old_tree_or_an_undoable_new_one() {
    let (old, new) = old_and_new();
    for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
        fixture.journal.recover().unwrap();
        assert_eq!(&fixture.snapshot(), if acknowledged { &new } else { &old }, "step {step}");
        assert_eq!(fixture.undo(None, false).is_ok(), acknowledged, "step {step}");
        assert_eq!(fixture.snapshot(), old, "step {step}");
    }
}

#[test]
fn crash_at_any_step_of_the_recovery_is_recovered_too() {
    let (old, new) = old_and_new();
    for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
        // Each attempt gets one step further before it dies.
        let finished =
            (0..200).any(|_| inject(1, Fault::Crash, || fixture.journal.recover()).0.is_ok());
        assert!(finished, "step {step}");
        assert_eq!(&fixture.snapshot(), if acknowledged { &new } else { &old }, "step {step}");
    }
}

#[test]
fn full_disk_at_any_step_changes_nothing_or_everything() {
    let (old, new) = old_and_new();
    for (step, fixture, acknowledged) in interrupted(Fault::DiskFull) {
        if acknowledged {
            fixture.journal.recover().unwrap();
        }
        assert_eq!(&fixture.snapshot(), if acknowledged { &new } else { &old }, "step {step}");
    }
}

#[test]
fn edit_made_after_a_crash_is_kept() {
    let (old, new) = old_and_new();
    let mut rescues = 0;
    for name in ["edited", "created", "deleted"] {
        for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
            fixture.save(name, "the user's");
            fixture.journal.recover().unwrap();
            assert_eq!(fixture.read(name), "the user's", "{name}, step {step}");
            let mut found = fixture.snapshot();
            let mut expected = if acknowledged { new.clone() } else { old.clone() };
            found.remove(std::path::Path::new(name));
            expected.remove(std::path::Path::new(name));
            assert_eq!(found, expected, "{name}, step {step}");
            for report in fixture.reports.lock().iter() {
                if let Some((_, copy)) = report.split_once("earlier contents are in ") {
                    assert!(["old", "gone"].contains(&fs::read_to_string(copy).unwrap().as_str()));
                    rescues += 1;
                }
            }
        }
    }
    assert!(rescues > 0);
}

#[test]
fn file_added_to_a_new_folder_after_a_crash_is_kept() {
    let mut added = 0;
    for (step, fixture, _) in interrupted(Fault::Crash) {
        if fs::write(fixture.folder.join("moved/mine"), "the user's").is_ok() {
            fixture.journal.recover().unwrap();
            assert_eq!(fixture.read("moved/mine"), "the user's", "step {step}");
            added += 1;
        }
    }
    assert!(added > 0);
}

#[test]
fn folder_that_is_away_during_a_recovery_is_recovered_once_it_is_back() {
    let (old, new) = old_and_new();
    for is_replaced in [false, true] {
        for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
            let away = fixture.folder.with_file_name("away");
            fs::rename(&fixture.folder, &away).unwrap();
            if is_replaced {
                fs::create_dir(&fixture.folder).unwrap();
            }
            fixture.journal.recover().unwrap();
            assert!(
                !fixture.reports.lock().iter().any(|it| it.contains("were taken back")),
                "step {step}"
            );
            if is_replaced {
                fs::remove_dir(&fixture.folder).unwrap();
            }
            fs::rename(&away, &fixture.folder).unwrap();
            fixture.journal.recover().unwrap();
            assert_eq!(&fixture.snapshot(), if acknowledged { &new } else { &old }, "step {step}");
            assert_eq!(fixture.journal.unfinished(None), [], "step {step}");
        }
    }
}

fn remove_temporaries(fixture: &Fixture) {
    for path in agentos_storage::files::entries(&fixture.folder).unwrap() {
        if path.file_name().unwrap().to_string_lossy().starts_with(".agentos-tmp-") {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
    }
}

#[test]
fn temporary_files_that_are_removed_after_a_crash_are_made_again_from_the_record() {
    let (old, new) = old_and_new();
    for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
        remove_temporaries(&fixture);
        // The recovery is interrupted too.
        inject(step % 16, Fault::Crash, || fixture.journal.recover()).0.ok();
        fixture.journal.recover().unwrap();
        assert_eq!(&fixture.snapshot(), if acknowledged { &new } else { &old }, "step {step}");
        assert_eq!(fixture.journal.unfinished(None), [], "step {step}");
    }
}

#[test]
fn earlier_contents_outlast_a_clean_up_and_an_edit_after_a_crash() {
    for (name, earlier) in [("edited", "old"), ("deleted", "gone"), ("tree/leaf", "leaf")] {
        let mut rescues = 0;
        for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
            let is_displaced =
                fs::read_to_string(fixture.folder.join(name)).ok().is_none_or(|it| it != earlier);
            if acknowledged || !is_displaced {
                continue;
            }
            remove_temporaries(&fixture);
            fs::create_dir_all(fixture.folder.join("tree")).unwrap();
            fixture.save(name, "the user's");
            fixture.journal.recover().unwrap();
            assert_eq!(fixture.read(name), "the user's", "{name}, step {step}");
            let rescued =
                agentos_storage::files::entries(&fixture.home.join("undo/rescued")).unwrap();
            assert_eq!(fs::read_to_string(rescued[0].join(name)).unwrap(), earlier, "step {step}");
            rescues += 1;
        }
        assert!(rescues > 0);
    }
}

#[test]
fn file_that_no_recovery_can_restore_is_named_and_the_rest_is_restored_only_once() {
    let mut named = 0;
    for (step, fixture, acknowledged) in interrupted(Fault::Crash) {
        remove_temporaries(&fixture);
        fs::remove_file(fixture.folder.join("moved/leaf")).ok();
        fixture.journal.recover().unwrap();
        if acknowledged || fixture.folder.join("tree/leaf").exists() {
            continue;
        }
        named += 1;
        let unfinished = fixture.journal.unfinished(None);
        assert!(
            unfinished[0].message.contains("tree/leaf is missing"),
            "step {step}: {unfinished:?}"
        );
        assert_eq!([fixture.read("edited"), fixture.read("deleted")], ["old", "gone"]);
        fs::remove_file(fixture.folder.join("deleted")).unwrap();
        fixture.journal.recover().unwrap();
        assert!(!fixture.folder.join("deleted").exists(), "step {step}");
    }
    assert!(named > 0);
}

#[test]
fn damaged_record_is_kept_and_blocks_no_later_commit() {
    let fixture = fixture();
    agentos_storage::files::write(&fixture.home.join("undo/applying"), b"{oops\n").unwrap();
    fixture.commit(busy_call(&fixture)).unwrap();
    assert!(fixture.journal.unfinished(None)[0].message.contains("its record is damaged"));
}
