//! Watches the plugins' files, and tells clients when the list of tools has changed.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use agentos_bus::Tasks;
use agentos_protocol::{Failure, PluginName, SystemEvent, tool::ToolEvent};
use agentos_registry::{Plugin, Watcher};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Orchestrator;

const MAX_RELOAD_TIMES: usize = 20;

type Enabled = HashMap<PluginName, Arc<Plugin>>;

/// The reloads that this process has seen.
#[derive(Default)]
pub(crate) struct Reloads {
    /// `None` until the first look.
    enabled: Mutex<Option<Enabled>>,
    times: Mutex<HashMap<PluginName, VecDeque<Timestamp>>>,
}

impl Reloads {
    pub(crate) fn times(&self, plugin: &PluginName) -> VecDeque<Timestamp> {
        self.times.lock().get(plugin).cloned().unwrap_or_default()
    }
}

pub(crate) async fn watch(
    orchestrator: Arc<Orchestrator>,
    tasks: &mut Tasks,
    reloaded: Arc<Notify>,
) {
    let mut watcher = match Watcher::start(orchestrator.plugins.registry.clone()).await {
        Ok(watcher) => watcher,
        Err(failure) => return orchestrator.notify(failure),
    };
    // Here and not in the task, so that no change can pass for how things were at first.
    publish_changes(&orchestrator).await.unwrap_or_else(|failure| orchestrator.notify(failure));
    tasks.spawn(async move {
        loop {
            watcher.next().await?;
            publish_changes(&orchestrator).await?;
            orchestrator.bus.context().publish(SystemEvent::PluginsChanged {});
            reloaded.notify_one();
        }
    });
}

/// Publishes what differs from the last look.
async fn publish_changes(Orchestrator { bus, plugins, .. }: &Orchestrator) -> Result<(), Failure> {
    let now: Enabled =
        plugins.enabled().await?.into_iter().map(|it| (it.name.clone(), it)).collect();
    let Some(before) = plugins.reloads.enabled.lock().replace(now.clone()) else { return Ok(()) };
    for name in before.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
        if let (Some(old), Some(new)) = (before.get(name), now.get(name)) {
            if old.digest == new.digest && old.manifest == new.manifest {
                continue;
            }
            let mut reloads = plugins.reloads.times.lock();
            let times = reloads.entry(name.clone()).or_default();
            times.push_back(Timestamp::now());
            times.drain(..times.len().saturating_sub(MAX_RELOAD_TIMES));
        }
        bus.context().publish(ToolEvent::ListChanged { source: name.clone() });
    }
    Ok(())
}
