//! A working folder's AGENTS.md.

use std::{fs, path::Path};

use agentos_overlay::{AccessMode, PathSet, Permissions};
use agentos_protocol::{Code, Failure};
use agentos_storage::files::{self, PathContext};
use agentos_text as text;

use crate::plugin_tool::Plugins;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The folder may be untrusted, and a link of that name must not send a key to the model.
pub(crate) fn read(plugins: &Plugins, folder: &Path) -> Result<Option<String>, Failure> {
    let path = folder.join("AGENTS.md");
    let Some(real) = files::if_present(path.canonicalize()).path_context("read", &path)? else {
        return Ok(None);
    };
    let grant = PathSet { read: vec![folder.into()], write: Vec::new() };
    let in_reach =
        Permissions::new(plugins.rules.clone(), grant, false).check(&real, AccessMode::Read);
    let found = fs::metadata(&real).path_context("read", &path)?;
    if in_reach.is_err() || !found.is_file() {
        return Err(Failure::denied("it is no file that tools may read in the working folder"));
    }
    if found.len() > MAX_FILE_BYTES {
        let problem = format!("it is over {}", text::size(MAX_FILE_BYTES));
        return Err(Failure::new(Code::LIMIT, problem));
    }
    let mut guidance = text::read(&real)?.replace("\r\n", "\n");
    plugins.registry.mask()?.text(&mut guidance);
    Ok(Some(guidance))
}
