//! Setting up the `reach` fixture, and seeing what it received.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{Running, World};

impl World {
    #[track_caller]
    pub(crate) fn with_reach(flags: &[&str]) -> Self {
        let world = Self::new();
        world.install("reach", flags);
        world
    }

    /// Installs a copy of `reach` whose handlers take these steps after each event.
    #[track_caller]
    pub(crate) fn add_listener(&self, name: &str, grants: Value, steps: Value) {
        self.install("reach", &["--name", name]);
        let config = json!({"grants": grants, "settings": {"then": steps}});
        self.write(self.home.join(format!("plugins/{name}/config.yaml")), config.to_string());
    }

    #[track_caller]
    pub(crate) fn grant(&self, plugin: &str, flags: &[&str]) {
        self.run(&[&["plugins", "grant", plugin], flags].concat()).ok();
    }

    /// `SOURCE TOPIC PAYLOAD` for each event whose handler has landed.
    pub(crate) fn heard(&self, plugin: &str) -> Vec<String> {
        let text = fs::read_to_string(self.home.join(format!("plugins/{plugin}/data/heard")));
        text.unwrap_or_default().lines().map(String::from).collect()
    }

    /// The files of the events and timers that wait for a plugin.
    pub(crate) fn pending(&self, plugin: &str) -> Vec<PathBuf> {
        agentos_storage::files::entries(&self.home.join("events/pending").join(plugin)).unwrap()
    }

    /// A chat that has started its services, and waits for input.
    #[track_caller]
    pub(crate) fn idle_chat(&self) -> Running {
        let mut chat = self.spawn(&["chat"]);
        chat.wait_for("(workspace default");
        chat
    }
}
