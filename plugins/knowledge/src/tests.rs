//! The tools and handlers, natively, each test in folders of its own.

mod editing;
mod extracting;
mod indexing;
mod recalling;
mod searching;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use crate::paths;

/// The tools, returning only the model's text.
mod tools {
    use std::path::PathBuf;

    use agentos_sdk::Result;

    use crate::memory::EntryKind;

    macro_rules! text_tools {
        ($($tool:ident($($argument:ident: $type:ty),*);)*) => {$(
            pub(super) fn $tool($($argument: $type),*) -> Result<String> {
                crate::tools::$tool($($argument),*).map(|output| output.text)
            }
        )*};
    }

    text_tools! {
        remember(text: String, kind: Option<EntryKind>);
        update(entry: String, text: String, path: Option<String>, heading: Option<String>, line: Option<usize>);
        forget(entry: String, path: Option<String>, heading: Option<String>, line: Option<usize>);
        search(query: String, offset: Option<usize>);
        documents(query: String, path: Option<PathBuf>, offset: Option<usize>);
        list(kind: Option<EntryKind>, offset: Option<usize>, limit: Option<usize>);
        context(message: String, known: Option<Vec<String>>, small_model: Option<bool>);
    }
}

fn path(name: &str) -> PathBuf {
    Path::new(&paths::knowledge()).join(name)
}

fn write(name: &str, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path(name).parent().unwrap()).unwrap();
    fs::write(path(name), contents).unwrap();
}

/// Writes a file with an old modification time, so that its index is cached.
fn write_at(name: &str, contents: impl AsRef<[u8]>, second: u64) {
    write(name, contents);
    File::open(path(name)).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
}

fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn search(query: &str) -> String {
    tools::search(query.into(), None).unwrap()
}

fn context(message: &str) -> String {
    tools::context(message.into(), None, None).unwrap()
}

fn documents(query: &str) -> String {
    let found = tools::documents(query.into(), Some(paths::knowledge().into()), None).unwrap();
    found.replace(&format!("{}/", paths::knowledge()), "")
}

fn cached(ending: &str) -> Vec<PathBuf> {
    let indexes = fs::read_dir(format!("{}/indexes", paths::cache())).into_iter().flatten();
    let files = indexes.flat_map(|index| fs::read_dir(index.unwrap().path()).unwrap());
    files.map(|file| file.unwrap().path()).filter(|it| it.extension().unwrap() == ending).collect()
}
