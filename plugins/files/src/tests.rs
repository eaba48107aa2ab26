//! The tools, called as plain functions on temporary folders.

mod read;
mod search;
mod write;

use std::{
    env, fs,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use agentos_sdk::Result;
use tempfile::TempDir;

/// The current folder, as the working folder is in the sandbox. A process has only one.
struct WorkingFolder {
    _folder: TempDir,
    _lock: MutexGuard<'static, ()>,
}

fn working_folder(files: &[(&str, &str)]) -> WorkingFolder {
    static LOCK: Mutex<()> = Mutex::new(());
    let lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = TempDir::new().unwrap();
    env::set_current_dir(&folder).unwrap();
    for (path, content) in files {
        fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    WorkingFolder { _folder: folder, _lock: lock }
}

fn content(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

/// Returns the first line of an error.
fn cause(outcome: Result<String>) -> String {
    outcome.unwrap_err().to_string().lines().next().unwrap().to_owned()
}

fn utf16(text: &str, encode: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(encode).collect()
}
