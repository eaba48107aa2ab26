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
fn save(place: &Place, name: &str, text: &str) {
    let path = place.folder.join(name);
    let aside = place.folder.with_file_name("saving");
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
    let place = Place::new(&[]);
    let text = |commit: usize, save: usize| format!("{commit:06} {save:06}");
    (0..FILES).for_each(|file| place.save(&file.to_string(), &text(0, 0)));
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
                save(&place, &file.to_string(), &text(0, number));
                latest_saves[file] = number;
            }
        });
        // The editor must stop however this ends, or a failure would hang the test.
        let _stop = StopOnDrop(&is_over);
        let mut landed = 0;
        while landed < COMMITS {
            let mut call = place.call();
            for name in (0..FILES).map(|file| file.to_string()) {
                let Ok(old) = call.read(&name) else { continue };
                call.write(
                    &name,
                    &format!("{:06}{}", landed + 1, old.get(6..).unwrap_or_default()),
                )
                .ok();
            }
            let Ok(transaction) = call.overlay.finish() else { continue };
            match place.journal.lock().unwrap().commit(&transaction, &place.origin()) {
                Ok(_) => landed += 1,
                Err(failure) if failure.code == Code::CONFLICT => conflicts += 1,
                Err(failure) if failure.message.contains("saved on top") => {}
                Err(failure) => panic!("{failure}"),
            }
            for (file, number) in latest_saves.lock().iter().enumerate() {
                let found = place.read(&file.to_string());
                lost.extend(
                    (!found.ends_with(&format!(" {number:06}"))).then_some((file, *number)),
                );
            }
        }
    });
    lost.dedup();
    assert_eq!(lost, []);
    assert!(conflicts > 0);
    assert_eq!(place.snapshot().len(), FILES);
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
