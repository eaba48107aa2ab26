//! Reloads plugins as soon as their files change, so that the next call need not wait.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use agentos_protocol::{Failure, PluginName};
use agentos_storage::files;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::{sync::mpsc, task::spawn_blocking, time::timeout};

use crate::{Registry, load::COPY_GRACE_PERIOD};

/// An editor's save or a small copy is a burst of events that is over in less than this.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(40);

/// Watches the plugins' folders, and reloads only while [`Self::next`] is awaited.
pub struct Watcher {
    registry: Arc<Registry>,
    notify: RecommendedWatcher,
    changes: mpsc::Receiver<()>,
    /// A file was bad, perhaps only because it was not finished.
    needs_recheck: bool,
    /// The notes on ignored files that have been given.
    reported_ignored: Vec<String>,
}

impl Watcher {
    /// Loads what is there. Changes from then on are announced.
    pub async fn start(registry: Arc<Registry>) -> Result<Self, Failure> {
        let (sender, changes) = mpsc::channel(1);
        let on_event = move |event: notify::Result<notify::Event>| {
            // Our own reads raise events too. After an error, anything may have changed.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.try_send(()).ok();
            }
        };
        let notify = notify::recommended_watcher(on_event).map_err(cannot_watch)?;
        let mut watcher =
            Self { registry, notify, changes, needs_recheck: false, reported_ignored: Vec::new() };
        watcher.refresh().await?;
        watcher.registry.watched.store(true, Relaxed);
        Ok(watcher)
    }

    /// Waits for the files to change, and returns once the changes are loaded.
    pub async fn next(&mut self) -> Result<(), Failure> {
        let wait = if self.needs_recheck { COPY_GRACE_PERIOD } else { Duration::MAX };
        let changed = timeout(wait, self.changes.recv()).await.is_ok();
        while let Ok(Some(())) = timeout(DEBOUNCE_DELAY, self.changes.recv()).await {}
        self.needs_recheck = self.refresh().await? && changed;
        Ok(())
    }

    /// Says whether any plugin has a problem.
    async fn refresh(&mut self) -> Result<bool, Failure> {
        // Not recursive, since plugins' data changes all the time.
        let plugins = self.registry.home.plugins();
        files::create_folder(&plugins)?;
        self.notify.watch(&plugins, RecursiveMode::NonRecursive).map_err(cannot_watch)?;
        let home = &self.registry.home;
        let is_plugin_folder =
            |path: &&PathBuf| path.is_dir() && home.plugin_of_folder(path).is_some();
        for folder in files::entries(&plugins)?.iter().filter(is_plugin_folder) {
            // It may be gone already. If it cannot be watched, it is still checked at each use.
            self.notify.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        let notes = self.registry.ignored_files()?;
        notes
            .iter()
            .filter(|note| !self.reported_ignored.contains(note))
            .cloned()
            .for_each(&*self.registry.report);
        self.reported_ignored = notes;
        let registry = self.registry.clone();
        let refresh = move || {
            let mut names: BTreeSet<_> = registry.loaded.lock().keys().cloned().collect();
            names.extend(registry.names()?);
            let bad = |name: &&PluginName| !matches!(registry.refresh(name, false), Ok((_, None)));
            Ok(names.iter().filter(bad).count() > 0)
        };
        spawn_blocking(refresh).await.map_err(Failure::failed)?
    }
}

fn cannot_watch(error: notify::Error) -> Failure {
    Failure::failed(format!("cannot watch the plugins folder: {error}"))
        .hint("Changed plugins are still reloaded when they are next used.")
}
