//! A command's layer, written here as overlayfs would write it, landed with a crash at each step.

use std::{fs, path::PathBuf};

use agentos_os::overlayfs::create_whiteout;

use super::{
    faults::{Fault, inject},
    support::*,
};
use crate::PathSet;

const START: &[&str] = &[
    "edited=old",
    "gone/",
    "gone/a=1",
    "gone/__pycache__/",
    "gone/__pycache__/a=1",
    "target/",
    "target/CACHEDIR.TAG=",
    "target/app=old",
    "target/stale=1",
];
const UPPER: &[&str] = &[
    "edited=new",
    "many/",
    "many/node_modules/",
    "many/node_modules/a=1",
    "target/",
    "target/app=new",
    "target/more/",
    "target/more/a=1",
];

/// Returns a call whose command has made every kind of change that lands by a move.
fn after_command(fixture: &Fixture) -> TestCall<'_> {
    let mut call = fixture.call();
    let scratch = fixture.journal.scratch_folder().unwrap();
    let index = fixture.home.join("index");
    let layers = call.overlay.export(scratch, &fixture.folder, PathSet::default(), &index).unwrap();
    let upper: PathBuf = layers.folders[0].upper.clone().unwrap();
    populate(&upper, UPPER);
    (0..100).for_each(|number| fs::write(upper.join(format!("many/{number}")), "").unwrap());
    ["gone", "target/stale"].iter().for_each(|name| create_whiteout(&upper.join(name)).unwrap());
    call.overlay.import(layers).unwrap();
    call
}

#[test]
fn crash_at_any_step_of_landing_or_its_undo_leaves_the_old_tree_or_the_new() {
    let (old, new) = {
        let fixture = Fixture::new(START);
        let old = fixture.snapshot();
        fixture.commit(after_command(&fixture)).unwrap();
        (old, fixture.snapshot())
    };
    assert_eq!(new.len(), 109);
    for step in 0.. {
        let fixture = Fixture::new(START);
        // A process that is killed drops nothing, so its layers stay.
        let transaction = after_command(&fixture).overlay.finish().unwrap();
        let commit = || fixture.journal.lock()?.commit(&transaction, &fixture.info());
        let (outcome, was_reached) = inject(step, Fault::Crash, commit);
        fixture.journal.recover().unwrap();
        assert_eq!(&fixture.snapshot(), if outcome.is_ok() { &new } else { &old }, "step {step}");
        if outcome.is_ok() {
            // Its steps are many more, so only every seventh is tried.
            let (undone, _) = inject(step * 7, Fault::Crash, || fixture.undo(None, false));
            fixture.journal.recover().unwrap();
            assert_eq!(
                &fixture.snapshot(),
                if undone.is_ok() { &old } else { &new },
                "step {step}"
            );
        }
        if !was_reached {
            assert!(step > 20, "the commit has only {step} steps");
            break;
        }
    }
}
