//! Tells clients which part of the home has changed, whatever process changed it.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use agentos_protocol::{Failure, Notification, SystemEvent, tool::ToolEvent};
use agentos_storage::files;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use socketioxide::SocketIo;
use tokio::sync::Notify;

use crate::{ServerContext, thread_sessions::ThreadSessions};

/// A turn writes many times a second, and each announcement makes every tab read a list.
const MIN_INTERVAL: Duration = Duration::from_millis(150);

/// Something that a client may have read, and should read again when it changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Resource {
    Activity,
    Agents,
    Goals,
    History,
    Inbox,
    Memory,
    Notes,
    Plugins,
    Threads,
}

/// The resources that have changed since clients were last told.
#[derive(Default)]
pub(crate) struct ChangedResources {
    pending: Mutex<BTreeSet<Resource>>,
    added: Notify,
}

impl ChangedResources {
    pub(crate) fn add(&self, resource: Resource) {
        self.pending.lock().insert(resource);
        self.added.notify_one();
    }
}

pub(super) struct HomeWatch {
    watcher: Mutex<Option<RecommendedWatcher>>,
    folders: Vec<(Resource, PathBuf, RecursiveMode)>,
    changed: Arc<ChangedResources>,
    sessions: Arc<ThreadSessions>,
}

impl HomeWatch {
    pub(super) fn new(
        server: &ServerContext,
        changed: Arc<ChangedResources>,
        sessions: Arc<ThreadSessions>,
    ) -> Self {
        use RecursiveMode::{NonRecursive, Recursive};
        let home = &server.home;
        let folders = vec![
            (Resource::Activity, home.audit(), NonRecursive),
            (Resource::Activity, home.events(), NonRecursive),
            (Resource::Agents, home.agents(), NonRecursive),
            (Resource::Goals, home.goals(), NonRecursive),
            (Resource::History, home.undo(), NonRecursive),
            (Resource::Inbox, home.inbox(), NonRecursive),
            (Resource::Memory, home.memory(), NonRecursive),
            (Resource::Notes, home.knowledge(), Recursive),
            (Resource::Threads, home.threads(&server.location.workspace), NonRecursive),
        ];
        Self { watcher: Mutex::default(), folders, changed, sessions }
    }

    /// Watches each folder. Call it now and then, since a watch ends when its folder is deleted.
    pub(super) fn renew(&self) -> Result<(), Failure> {
        let mut watcher = self.watcher.lock();
        let watcher = match &mut *watcher {
            Some(watcher) => watcher,
            none => none.insert(self.new_watcher().map_err(cannot_watch)?),
        };
        let watched = watcher.watched_paths().map_err(cannot_watch)?;
        for (resource, folder, mode) in &self.folders {
            // The next command brings the starter agents back only if their folder is missing.
            let is_wanted = *resource != Resource::Agents || folder.exists();
            if is_wanted && !watched.iter().any(|it| it.path == *folder) {
                files::create_folder(folder)?;
                watcher.watch(folder, *mode).map_err(cannot_watch)?;
                self.changed.add(*resource);
            }
        }
        Ok(())
    }

    fn new_watcher(&self) -> notify::Result<RecommendedWatcher> {
        let folders = self.folders.clone();
        let changed = self.changed.clone();
        let sessions = self.sessions.clone();
        notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let event = event.unwrap_or_default();
            if event.kind.is_access() {
                return;
            }
            // An error or an overflow names no path, and may have hidden any change.
            if event.paths.is_empty() {
                folders.iter().for_each(|(resource, ..)| changed.add(*resource));
                sessions.file_changed(None);
            }
            for path in &event.paths {
                let found = folders.iter().find(|(_, folder, _)| path.starts_with(folder));
                let Some((resource, ..)) = found else { continue };
                changed.add(*resource);
                let name = path.file_stem().and_then(|name| name.to_str()?.parse().ok());
                if let (Resource::Threads, Some(thread)) = (resource, name) {
                    sessions.file_changed(Some(&thread));
                }
            }
        })
    }

    pub(super) fn broadcast(
        &self,
        sockets: SocketIo,
        server: &ServerContext,
    ) -> impl Future<Output = Result<(), Failure>> + use<> {
        let changed = self.changed.clone();
        // The registry watches the plugins' files already.
        let mut plugin_events = server.bus.subscribe(|event| {
            matches!(
                event.body,
                Notification::Tool(ToolEvent::ListChanged { .. })
                    | Notification::System(
                        SystemEvent::Health { .. } | SystemEvent::PluginsChanged {}
                    )
            )
        });
        async move {
            loop {
                tokio::select! {
                    _ = plugin_events.next() => changed.add(Resource::Plugins),
                    () = changed.added.notified() => {
                        let resources = std::mem::take(&mut *changed.pending.lock());
                        // It fails for the clients that are not keeping up, and reaches the others.
                        sockets.emit("changed", &json!({"resources": resources})).await.ok();
                        tokio::time::sleep(MIN_INTERVAL).await;
                    }
                }
            }
        }
    }
}

fn cannot_watch(error: notify::Error) -> Failure {
    Failure::failed(format!("cannot watch the home for changes: {error}"))
        .hint("The dashboard shows what other programs do only after a reload.")
}
