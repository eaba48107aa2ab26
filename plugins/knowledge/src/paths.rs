//! The plugin's own folders.

pub(crate) fn knowledge() -> String {
    under_root("knowledge")
}

pub(crate) fn cache() -> String {
    under_root("cache")
}

pub(crate) fn data() -> String {
    under_root("data")
}

#[cfg(not(test))]
fn under_root(name: &str) -> String {
    format!("/.agentos/{name}")
}

/// Each test's thread has folders of its own.
#[cfg(test)]
pub(crate) fn under_root(name: &str) -> String {
    thread_local!(static ROOT: tempfile::TempDir = tempfile::tempdir().unwrap());
    let folder = ROOT.with(|root| root.path().join(name));
    std::fs::create_dir_all(&folder).unwrap();
    folder.to_str().unwrap().to_owned()
}
