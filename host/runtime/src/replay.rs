//! Replays a recorded call in a home and a working folder of its own.

use std::{fs, path::Path};

use agentos_bus::blocking;
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    recording::{Recording, ReplayCall, Replayed},
};
use agentos_registry::Installation;
use agentos_storage::files::{self, PathContext};

use crate::{Runtime, ServiceLevel};

impl Runtime {
    /// Runs a recording against `build`. Of this runtime it uses only the compile cache and the
    /// bundled plugins.
    pub async fn replay(
        &self,
        build: Installation,
        recording: Recording,
    ) -> Result<Replayed, Failure> {
        let scratch =
            tempfile::tempdir().path_context("create", Path::new("a temporary folder"))?;
        let root = scratch.path().canonicalize().path_context("open", scratch.path())?;
        let folder = root.join("work");
        files::create_folder(&folder)?;
        let home = Home::open(&root.join("home"), self.home.cache())?;
        let mut runtime = Self::new(home, self.bundle);
        let registry = runtime.open_registry(drop)?;
        let plugin_cache = registry.cache_of(&recording.plugin()?);
        let recording =
            blocking(move || registry.install_for_replay(build, &recording).map(|()| recording))
                .await?;
        runtime.start(ServiceLevel::Tools, "plugins test").await?;
        let replayed = runtime.bus.context().request(ReplayCall { recording, folder }).await;
        runtime.stop().await;
        files::if_present(fs::remove_dir_all(&plugin_cache))
            .path_context("remove", &plugin_cache)?;
        replayed
    }
}
