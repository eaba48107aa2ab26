//! The AGENTS.md files that govern a working folder.

use std::{fs, path::Path};

use agentos_home::project::governing_folders;
use agentos_os::files::MetadataExt;
use agentos_overlay::{AccessMode, PathSet, Permissions};
use agentos_protocol::{Code, Failure, tool::AgentsMd};
use agentos_storage::files::{self, PathContext};
use agentos_text as text;

use crate::plugin_tool::Plugins;

const FILE_NAME: &str = "AGENTS.md";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads the files from the repository's root down. Outside a repository, only the folder's counts.
pub(crate) fn read_all(plugins: &Plugins, folder: &Path) -> Vec<AgentsMd> {
    let found = governing_folders(folder).enumerate().filter_map(|(level, above)| {
        let text = read(plugins, above, folder).transpose()?;
        Some(AgentsMd { path: "../".repeat(level) + FILE_NAME, text })
    });
    let mut found: Vec<_> = found.collect();
    found.reverse();
    found
}

/// The folder may be untrusted, and a link of that name must not send a key to the model.
fn read(plugins: &Plugins, folder: &Path, working: &Path) -> Result<Option<String>, Failure> {
    let path = folder.join(FILE_NAME);
    let Some(real) = files::if_present(path.canonicalize()).path_context("read", &path)? else {
        return Ok(None);
    };
    let grant = PathSet { read: vec![folder.into()], write: Vec::new() };
    let in_reach =
        Permissions::new(plugins.rules.clone(), grant, false).check(&real, AccessMode::Read);
    let found = fs::metadata(&real).path_context("read", &path)?;
    if in_reach.is_err() || !found.is_file() {
        return Err(Failure::denied("it is no file that tools may read in its own folder"));
    }
    // Anyone can put a repository and a file above a folder in /tmp.
    let owner = fs::metadata(working).path_context("read", working)?.uid();
    if folder != working && found.uid() != owner {
        return Err(Failure::denied("it belongs to another user than the working folder does"));
    }
    if found.len() > MAX_FILE_BYTES {
        let problem = format!("it is over {}", text::size(MAX_FILE_BYTES));
        return Err(Failure::new(Code::LIMIT, problem));
    }
    let mut guidance = text::read(&real)?.replace("\r\n", "\n");
    plugins.registry.mask()?.text(&mut guidance);
    Ok(Some(guidance))
}
