//! The `python` plugin, which the binary carries as source.
//!
//! Built, it is over 20 MB, and compiling the host would need Python.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::{Lock, files};
use tokio::task::spawn_blocking;

use crate::{Project, embedded};

/// Its name, which `plugins install` takes in place of a file.
pub const PYTHON_PLUGIN: &str = "python";
const SOURCE: &str = "plugins/python";
const INPUTS: [&str; 3] = [SOURCE, "sdk/python", "wit"];

/// Gives the component, and calls `announce` first if it has to be built. The path is the same for
/// every version, so that each install has the same source and keeps the user's grants.
pub async fn build_python_plugin(
    cache: &Path,
    announce: impl FnOnce(),
) -> Result<PathBuf, Failure> {
    let root = cache.join("bundled");
    let (folder, stamp) = (root.join(SOURCE), root.join("python.stamp"));
    let component = folder.join(format!("{PYTHON_PLUGIN}.wasm"));
    files::create_folder(&root)?;
    let lock = root.join("python.lock");
    let _lock = spawn_blocking(move || Lock::acquire(&lock)).await.map_err(Failure::failed)??;
    if fs::read_to_string(&stamp).is_ok_and(|stamp| stamp == fingerprint(&component)) {
        return Ok(component);
    }
    embedded::refresh(SOURCE, &root)?;
    let project = Project::open(&folder)?;
    project.check_toolchain().await?;
    announce();
    project.build(cache).await?;
    files::write(&stamp, fingerprint(&component).as_bytes())?;
    Ok(component)
}

/// It covers the component too, so that one which is damaged or gone is built again.
fn fingerprint(component: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    INPUTS.into_iter().flat_map(embedded::below).for_each(|file| file.hash(&mut hasher));
    fs::read(component).ok().hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_is_embedded_without_its_tests() {
        let paths: Vec<_> = embedded::below(SOURCE).map(|(path, _)| path).collect();
        assert!(paths.contains(&"plugin.py") && paths.contains(&"pyproject.toml"), "{paths:?}");
        assert!(!paths.iter().any(|path| path.starts_with("tests/")), "{paths:?}");
    }
}
