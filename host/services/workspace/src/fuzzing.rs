#[path = "../../../../tests/fuzz/driver.rs"]
mod driver;

use agentos_protocol::{
    message::{Message, calls_in},
    thread::ThreadLine,
};
use agentos_storage::jsonl;

use crate::transcript::{
    self,
    tests::{SPOKEN, TEAM, THREAD},
};

#[test]
fn fuzz_thread_file() {
    driver::fuzz(
        &[[THREAD, TEAM, SPOKEN].join("\n"), format!("\u{feff}{THREAD}\r\n{{\"ti")],
        |bytes| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            let Ok(lines) = jsonl::read::<ThreadLine>(file.path()) else { return };
            assert_eq!(jsonl::read_since(file.path(), |_| false).as_ref(), Ok(&lines));

            // Whatever the file holds, a model must get each call's result and no other.
            let mut open = Vec::new();
            for message in transcript::resume(lines, Message::user("Go on".into()), None).history {
                match message {
                    Message::Tool { id, .. } => assert_eq!(open.remove(0), id),
                    _ if !open.is_empty() => panic!("{open:?} have no results"),
                    Message::Assistant { parts, .. } => {
                        open.extend(calls_in(&parts).map(|it| it.0.id.clone()))
                    }
                    Message::User { .. } => {}
                }
            }
        },
    );
}
