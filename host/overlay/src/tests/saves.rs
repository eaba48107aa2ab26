//! An editor, which takes no lock, saves while commits land.

use std::{
    fs,
    io::Write,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use agentos_protocol::Code;
use parking_lot::Mutex;

use super::support::*;

const FILES: usize = 20;
const COMMITS: usize = 1000;

/// Saves in one of the ways that programs do.
fn save(fixture: &Fixture, name: &str, text: &str) {
    let path = fixture.folder.join(name);
    let aside = fixture.folder.with_file_name("saving");
    match fastrand::u8(..4) {
        0 => fs::write(path, text),
        1 => fs::write(&aside, text).and_then(|()| fs::rename(&aside, path)),
        2 => fs::rename(&path, &aside).and_then(|()| fs::write(&path, text)),
        _ => fs::File::options().write(true).open(path).and_then(|mut file| {
            thread::sleep(Duration::from_micros(fastrand::u64(..3000)));
            file.write_all(text.as_bytes())
        }),
    }
    .unwrap();
}

#[test]
fn editor_that_saves_at_random_moments_of_a_thousand_commits_loses_no_save() {
    let fixture = Fixture::new(&[]);
    let text = |commit: usize, save: usize| format!("{commit:06} {save:06}");
    (0..FILES).for_each(|file| fixture.save(&file.to_string(), &text(0, 0)));
    let latest_saves = Mutex::new([0; FILES]);
    let is_over = AtomicBool::new(false);
    let mut conflicts = 0;
    let mut lost = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in (1..).take_while(|_| !is_over.load(Relaxed)) {
                thread::sleep(Duration::from_micros(fastrand::u64(..60_000)));
                let file = fastrand::usize(..FILES);
                let mut latest_saves = latest_saves.lock();
                save(&fixture, &file.to_string(), &text(0, number));
                latest_saves[file] = number;
            }
        });
        // The editor must stop however this ends, or a failure would hang the test.
        let _stop = StopOnDrop(&is_over);
        let mut landed = 0;
        while landed < COMMITS {
            let mut call = fixture.call();
            for name in (0..FILES).map(|file| file.to_string()) {
                let Ok(old) = call.read(&name) else { continue };
                call.write(
                    &name,
                    &format!("{:06}{}", landed + 1, old.get(6..).unwrap_or_default()),
                )
                .ok();
            }
            let Ok(transaction) = call.overlay.finish() else { continue };
            match fixture.journal.lock().unwrap().commit(&transaction, &fixture.info()) {
                Ok(_) => landed += 1,
                Err(failure) if failure.code == Code::CONFLICT => conflicts += 1,
                Err(failure) if failure.message.contains("saved on top") => {}
                Err(failure) => panic!("{failure}"),
            }
            for (file, number) in latest_saves.lock().iter().enumerate() {
                let found = fixture.read(&file.to_string());
                lost.extend(
                    (!found.ends_with(&format!(" {number:06}"))).then_some((file, *number)),
                );
            }
        }
    });
    lost.dedup();
    assert_eq!(lost, []);
    assert!(conflicts > 0);
    assert_eq!(fixture.snapshot().len(), FILES);
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
