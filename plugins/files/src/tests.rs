//! The tools, called as plain functions on temporary folders.

mod copy;
mod data;
mod read;
mod search;
mod write;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use agentos_sdk::{__private::IsTool, Result, Value, json, testing::call};
use tempfile::TempDir;

use crate::tools;

/// Defines, for each tool, a function of the same name that returns only the model's text.
macro_rules! text_tools {
    ($($module:ident::$tool:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $tool($($argument: $type),*) -> Result<String> {
            crate::tools::$module::$tool($($argument),*).map(|output| output.text)
        }
    )*};
}

text_tools! {
    search::glob(pattern: String, path: Option<PathBuf>);
    search::replace(pattern: String, new: String, path: Option<PathBuf>, glob: Option<String>);
    write::edit(path: PathBuf, old: String, new: String, all: Option<bool>);
    write::append(path: PathBuf, text: String);
    write::r#move(from: PathBuf, to: PathBuf);
    write::delete(path: PathBuf);
}

fn read(path: PathBuf, offset: Option<u64>, limit: Option<u64>) -> Result<String> {
    text::<tools::read::read>(json!({"path": path, "offset": offset, "limit": limit}))
}

fn list(path: PathBuf) -> Result<String> {
    text::<tools::read::list>(json!({"path": path}))
}

fn grep(pattern: String, path: Option<PathBuf>, glob: Option<String>) -> Result<String> {
    tools::search::grep(pattern, path, glob, None).map(|output| output.text)
}

fn text<T: IsTool>(arguments: Value) -> Result<String> {
    call::<T>(arguments).map(|output| output.text)
}

fn write(path: PathBuf, content: String, executable: Option<bool>) -> Result<String> {
    crate::tools::write::write(path, content, executable, None).map(|output| output.text)
}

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
