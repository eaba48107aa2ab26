//! The plugins in `tests/fixtures`, built once for all tests.

#[path = "../../../host/runtime/build/guests.rs"]
mod guests;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use super::World;

static BUILT: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(|| {
    let folders = fs::read_dir(guests::repository().join("tests/fixtures")).unwrap();
    let names: Vec<_> = folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    let built = guests::build(Path::new(env!("AGENTOS_GUEST_TARGET")), &names);
    names.into_iter().zip(built.unwrap_or_else(|log| panic!("{log}"))).collect()
});

pub(crate) fn fixture(name: &str) -> PathBuf {
    BUILT[name].clone()
}

/// Returns a fixture as a WASI preview 1 module.
pub(crate) fn module_fixture(name: &str) -> PathBuf {
    let built =
        guests::build_for("wasm32-wasip1", Path::new(env!("AGENTOS_GUEST_TARGET")), &[name]);
    built.unwrap_or_else(|log| panic!("{log}")).remove(0)
}

impl World {
    #[track_caller]
    pub(crate) fn install(&self, name: &str, flags: &[&str]) {
        let path = fixture(name);
        self.run(&[&["plugins", "install", path.to_str().unwrap()], flags].concat()).ok();
    }
}
