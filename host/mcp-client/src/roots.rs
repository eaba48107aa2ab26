//! The folders that a server is told to work in. They are advice, and confine nothing.

use std::path::{Path, PathBuf};

use agentos_protocol::Failure;
use serde_json::{Value, json};
use url::Url;

use crate::config;

/// Returns the result of `roots/list`, for an entry's `roots` and a working folder.
pub(crate) fn list(roots: &[String], folder: &Path) -> Result<Value, Failure> {
    let describe = |root: &String| {
        let given = config::expand_path(root, |name| std::env::var(name).ok())?;
        let path: PathBuf = folder.join(given).components().collect();
        let path = path.canonicalize().unwrap_or(path);
        let uri = Url::from_file_path(&path)
            .map_err(|()| Failure::failed(format!("its root {root} is no absolute path")))?;
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Ok(json!({"uri": uri.as_str(), "name": name}))
    };
    Ok(json!({"roots": roots.iter().map(describe).collect::<Result<Vec<_>, Failure>>()?}))
}
