//! The `python` plugin, which the binary carries as source.
//!
//! Built, it is over 20 MB, and compiling the host would need Python.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use agentos_bus::blocking;
use agentos_protocol::Failure;
use agentos_storage::{Lock, files};

use crate::{Project, embedded};

/// The plugin's name, which `plugins install` takes in place of a file.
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
    let folder = root.join(SOURCE);
    let stamp = root.join("python.stamp");
    let component = folder.join(format!("{PYTHON_PLUGIN}.wasm"));
    files::create_folder(&root)?;
    let lock = root.join("python.lock");
    let _lock = blocking(move || Lock::acquire(&lock)).await?;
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

/// Hashes the sources and the component too, so that one which is damaged or gone is built again.
fn fingerprint(component: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    INPUTS.into_iter().flat_map(embedded::files_under).for_each(|file| file.hash(&mut hasher));
    fs::read(component).ok().hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_is_embedded_without_its_tests() {
        let paths: Vec<_> = embedded::files_under(SOURCE).map(|(path, _)| path).collect();
        assert!(paths.contains(&"plugin.py") && paths.contains(&"pyproject.toml"), "{paths:?}");
        assert!(!paths.iter().any(|path| path.starts_with("tests/")), "{paths:?}");
    }
}
