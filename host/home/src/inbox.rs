//! Reminders and agents' results, a JSON file each, which wait until the person has seen them.

mod alert;

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::{Failure, Id, PluginName, ThreadId};
use agentos_storage::files::{self, PathContext};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Home;

pub use alert::alert;

const SEEN_FOLDER: &str = "seen";
const MAX_SEEN_ITEMS: usize = 200;

/// One thing for the person to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InboxItem {
    /// The id of the event that caused the item, so that one event makes one item.
    pub id: Id,
    /// The time of creation, which orders the list.
    pub time: Timestamp,
    /// The plugin that gave the reminder, or that started the agent.
    pub source: PluginName,
    /// The reminder, the agent's result, or why there is none.
    pub text: String,
    /// The thread in which the agent worked, if one did.
    pub thread: Option<ThreadId>,
}

impl InboxItem {
    /// Creates an item dated now, with no thread. It is not stored until [`add`].
    pub fn new(id: Id, source: PluginName, text: String) -> Self {
        Self { id, time: Timestamp::now(), source, text, thread: None }
    }

    fn path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.json", self.id))
    }

    fn json(&self) -> Result<Vec<u8>, Failure> {
        serde_json::to_vec_pretty(self).map_err(Failure::failed)
    }
}

/// Stores an item, and returns `false` if it was added before.
pub fn add(home: &Home, item: &InboxItem) -> Result<bool, Failure> {
    let was_seen = item.path(&home.inbox().join(SEEN_FOLDER)).exists();
    Ok(!was_seen && files::write_new(&item.path(&home.inbox()), &item.json()?)?)
}

/// Stores an item as unseen, even if the one that it replaces was seen.
pub fn replace(home: &Home, item: &InboxItem) -> Result<(), Failure> {
    files::write(&item.path(&home.inbox()), &item.json()?)?;
    let seen = item.path(&home.inbox().join(SEEN_FOLDER));
    files::remove(&seen)
}

/// Returns the items, oldest first. A damaged one is reported, and hides no other.
pub fn list(
    home: &Home,
    with_seen: bool,
    report: impl Fn(Failure),
) -> Result<Vec<InboxItem>, Failure> {
    let mut items = items_in(&home.inbox(), &report)?;
    if with_seen {
        items.extend(items_in(&home.inbox().join(SEEN_FOLDER), &report)?);
    }
    items.sort_by_key(|item| item.time);
    Ok(items)
}

/// Counts the unseen items. If the inbox cannot be read, listing it says why.
pub fn count_unseen(home: &Home) -> usize {
    paths_in(&home.inbox()).map_or(0, |paths| paths.len())
}

/// Moves these out of the unseen, and deletes the oldest seen ones if there are too many.
pub fn mark_seen(home: &Home, items: &[InboxItem]) -> Result<(), Failure> {
    let inbox = home.inbox();
    let seen = home.inbox().join(SEEN_FOLDER);
    for item in items {
        let path = item.path(&inbox);
        // One that was replaced since it was listed is still to be seen.
        if read(&path)?.as_ref() == Some(item) {
            files::create_folder(&seen)?;
            files::if_present(fs::rename(&path, item.path(&seen))).path_context("move", &path)?;
        }
    }
    let mut kept = items_in(&seen, drop)?;
    kept.sort_by_key(|item| item.time);
    kept.iter().rev().skip(MAX_SEEN_ITEMS).try_for_each(|old| {
        files::if_present(fs::remove_file(old.path(&seen))).path_context("remove", &seen).map(drop)
    })
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut paths = files::entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    Ok(paths)
}

fn items_in(folder: &Path, report: impl Fn(Failure)) -> Result<Vec<InboxItem>, Failure> {
    Ok(paths_in(folder)?.iter().filter_map(|path| read(path).map_err(&report).ok()?).collect())
}

fn read(path: &Path) -> Result<Option<InboxItem>, Failure> {
    let json = files::if_present(fs::read(path)).path_context("read", path)?;
    json.map(|json| serde_json::from_slice(&json)).transpose().map_err(|error| {
        Failure::failed(format!("{} is damaged: {error}", path.display()))
            .hint("Mend it, or delete it.")
    })
}
