//! Replays a recorded call in a home and a working folder of its own.

use std::fs;

use agentos_bus::blocking;
use agentos_protocol::{
    Failure,
    recording::{Recording, ReplayCall, Replayed},
};
use agentos_registry::Installation;
use agentos_storage::files::{self, PathContext};

use crate::{Runtime, ServiceLevel, scratch::Scratch};

impl Runtime {
    /// Runs a recording against `build`. Of this runtime it uses only the compile cache and the
    /// bundled plugins.
    pub async fn replay(
        &self,
        build: Installation,
        recording: Recording,
    ) -> Result<Replayed, Failure> {
        let scratch = Scratch::new()?;
        let folder = scratch.path().canonicalize().path_context("open", scratch.path())?;
        let folder = folder.join("work");
        files::create_folder(&folder)?;
        let mut runtime = Self::builder().folder(&folder).cache(self.home.cache()).build()?;
        runtime.setup.bundle = self.setup.bundle;
        let registry = runtime.open_registry(drop)?;
        let plugin_cache = registry.cache_of(&recording.plugin()?);
        let recording =
            blocking(move || registry.install_for_replay(build, &recording).map(|()| recording))
                .await?;
        runtime.start(ServiceLevel::Tools).await?;
        let replayed = runtime.bus.context().request(ReplayCall { recording, folder }).await;
        runtime.stop().await;
        files::if_present(fs::remove_dir_all(&plugin_cache))
            .path_context("remove", &plugin_cache)?;
        replayed
    }
}
