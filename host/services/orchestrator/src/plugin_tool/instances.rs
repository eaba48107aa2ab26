//! The instances of service plugins.
//!
//! A service's memory is only a copy of its data. So its instance is kept just as long as the two
//! are known to agree, and `start` rebuilds it otherwise. The lifecycle functions run as `read`.

use std::{collections::HashMap, sync::Arc, time::Duration};

use agentos_overlay::{FolderSnapshot, PathSet, Permissions, Transaction};
use agentos_protocol::{Code, Failure, Id, PluginName, manifest::Effect};
use agentos_registry::{Plugin, World};
use agentos_sandbox::{
    CallContext, CallOutcome, Deadline, FileSystem, GuestExport, Instance, Mounts,
};
use agentos_storage::files::PathContext;
use parking_lot::Mutex;
use tokio::{sync::OwnedMutexGuard, time::Instant};

use super::{PluginCall, capabilities::Lifecycle, mounts, outcome};
use crate::{commit, request::RequestContext};

const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A call waits out a shorter back-off than this, and fails at once in a longer one.
const MAX_BACKOFF_WAIT: Duration = Duration::from_secs(2);
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// The plugin, and the dry run, since each of those has instances of its own.
type Key = (PluginName, Option<Id>);

#[derive(Default)]
pub(crate) struct Instances(Mutex<HashMap<Key, Arc<ServiceSlot>>>);

#[derive(Default)]
struct ServiceSlot {
    lock: Arc<tokio::sync::Mutex<()>>,
    running: Mutex<Option<RunningService>>,
    backoff: Mutex<Option<Backoff>>,
}

struct Backoff {
    /// A new version gets a fresh start.
    plugin: Arc<Plugin>,
    cause: Failure,
    delay: Duration,
    until: Instant,
}

/// A service that has started.
pub(crate) struct RunningService {
    plugin: Arc<Plugin>,
    instance: Instance,
    /// The service's data, as its memory has it.
    watch: FolderSnapshot,
    mounts: Mounts,
    /// What its lifecycle functions get: its own data, to read.
    rights: Permissions,
    quota: agentos_overlay::Quota,
    host: Arc<Lifecycle>,
    /// A chat has yet to tell it that it has started.
    is_new: bool,
}

/// An instance that is in use. Dropping it drops the instance.
pub(crate) enum Lease {
    Fresh(Instance),
    Service(Box<RunningService>, SlotHandle),
}

pub(crate) struct SlotHandle(Arc<ServiceSlot>);

impl Instances {
    fn slot(&self, plugin: &PluginName, dry_run: Option<Id>) -> Arc<ServiceSlot> {
        self.0.lock().entry((plugin.clone(), dry_run)).or_default().clone()
    }

    /// Waits until a service is free and may be started. Other plugins need no lock.
    pub(crate) async fn lock(
        &self,
        plugin: &Arc<Plugin>,
        dry_run: Option<Id>,
    ) -> Result<Option<OwnedMutexGuard<()>>, Failure> {
        if plugin.world != World::Service {
            return Ok(None);
        }
        let slot = self.slot(&plugin.name, dry_run);
        let guard = slot.lock.clone().lock_owned().await;
        if let Some((until, cause)) = slot.backing_off(plugin) {
            let left = until.saturating_duration_since(Instant::now());
            if left > MAX_BACKOFF_WAIT {
                let message =
                    format!("{} keeps failing, and restarts in {} s", plugin.name, left.as_secs());
                return Err(Failure::new(Code::UNAVAILABLE, message).hint(cause));
            }
            tokio::time::sleep_until(until).await;
        }
        Ok(Some(guard))
    }

    /// Returns an instance to call. A service must be locked first, and this blocks if it has to start.
    pub(crate) fn lease(
        &self,
        request: &RequestContext,
        plugin: &Arc<Plugin>,
    ) -> Result<Lease, Failure> {
        if plugin.world != World::Service {
            return Ok(Lease::Fresh(plugin.program()?.instance()));
        }
        let slot = self.slot(&plugin.name, request.options.dry_run);
        let kept = slot.running.lock().take();
        let running = match kept {
            Some(running)
                if running.plugin.is_same_version(plugin) && running.watch.is_current() =>
            {
                running
            }
            outdated => {
                outdated.into_iter().for_each(RunningService::stop);
                RunningService::start(request, plugin)
                    .inspect_err(|failure| slot.record_failure(plugin, failure))?
            }
        };
        Ok(Lease::Service(Box::new(running), SlotHandle(slot)))
    }

    /// Returns when a service that is down may next be started. `None` if it is up.
    pub(crate) fn down_until(&self, plugin: &Arc<Plugin>) -> Option<Instant> {
        let slot = self.slot(&plugin.name, None);
        let up = slot
            .running
            .lock()
            .as_ref()
            .is_some_and(|running| running.plugin.is_same_version(plugin));
        (!up).then(|| slot.backing_off(plugin).map_or_else(Instant::now, |(until, _)| until))
    }

    /// Whether a call would be refused for now, because the service keeps failing.
    pub(crate) fn is_backing_off(&self, plugin: &Arc<Plugin>) -> bool {
        let backoff = self.slot(&plugin.name, None).backing_off(plugin);
        backoff.is_some_and(|(until, _)| until > Instant::now() + MAX_BACKOFF_WAIT)
    }

    /// Takes out the idle services that `wanted` rejects, to be stopped.
    pub(crate) fn take_unless(&self, wanted: impl Fn(&PluginName) -> bool) -> Vec<RunningService> {
        let slots = self.0.lock();
        slots
            .iter()
            .filter(|((name, _), _)| !wanted(name))
            .filter_map(|(_, slot)| slot.running.lock().take())
            .collect()
    }

    /// Takes out the services of a dry run that has ended, to be stopped.
    pub(crate) fn take_those_of(&self, dry_run: Id) -> Vec<RunningService> {
        let mut slots = self.0.lock();
        let ended = slots.extract_if(|(_, id), _| *id == Some(dry_run));
        ended.filter_map(|(_, slot)| slot.running.lock().take()).collect()
    }
}

impl ServiceSlot {
    fn backing_off(&self, plugin: &Arc<Plugin>) -> Option<(Instant, Failure)> {
        let backoff = self.backoff.lock();
        backoff
            .as_ref()
            .filter(|it| it.plugin.is_same_version(plugin))
            .map(|it| (it.until, it.cause.clone()))
    }

    fn record_failure(&self, plugin: &Arc<Plugin>, cause: &Failure) {
        if cause.code == Code::CANCELLED {
            return;
        }
        let mut backoff = self.backoff.lock();
        let earlier = backoff.as_ref().filter(|it| it.plugin.is_same_version(plugin));
        let delay = earlier.map_or(INITIAL_BACKOFF, |it| MAX_BACKOFF.min(it.delay * 2));
        *backoff = Some(Backoff {
            plugin: plugin.clone(),
            cause: cause.clone(),
            delay,
            until: Instant::now() + delay,
        });
    }
}

/// Starts an instance of a service for inner calls, on the outer call's files.
pub(super) async fn start_within(
    request: &RequestContext,
    outer: &Deadline,
    PluginCall { plugin, mounts, .. }: &PluginCall,
) -> Result<Instance, Failure> {
    let rights = mounts::rights(request, plugin, mounts, PathSet::default(), Effect::Read);
    let call = CallContext {
        files: Some(mounts::files(request, rights, mounts)),
        host: Arc::new(Lifecycle::new(request, plugin)),
        cancellation: request.context.cancellation().clone(),
        time: outcome::timeout(request, plugin),
    };
    let mut instance = plugin.program()?.instance();
    check_started(plugin, instance.call_within(outer, GuestExport::Start, call).await)?;
    Ok(instance)
}

fn check_started(plugin: &Plugin, started: CallOutcome) -> Result<(), Failure> {
    started.result.map(drop).map_err(|failure| Failure {
        message: format!("{} did not start: {failure}", plugin.name),
        ..failure
    })
}

impl RunningService {
    fn start(request: &RequestContext, plugin: &Arc<Plugin>) -> Result<Self, Failure> {
        let mounts = mounts::prepare(request, plugin)?;
        let mut running = Self {
            plugin: plugin.clone(),
            instance: plugin.program()?.instance(),
            watch: FolderSnapshot::of(&mounts.data).path_context("read", &mounts.data)?,
            rights: mounts::rights(request, plugin, &mounts, PathSet::default(), Effect::Read),
            quota: commit::staging_quota(&request.orchestrator.home),
            host: Arc::new(Lifecycle::new(request, plugin)),
            mounts,
            is_new: true,
        };
        let started = running.instance.call(GuestExport::Start, running.call_in(request));
        check_started(plugin, started)?;
        Ok(running)
    }

    fn call_in(&self, request: &RequestContext) -> CallContext {
        CallContext {
            files: Some(mounts::files(request, self.rights.clone(), &self.mounts)),
            host: self.host.clone(),
            cancellation: request.context.cancellation().clone(),
            time: outcome::timeout(request, &self.plugin),
        }
    }

    /// Blocks while the service stops. Nothing can depend on how it ends, since a crash would skip it altogether.
    pub(crate) fn stop(mut self) {
        let overlay = agentos_overlay::Overlay::new(self.rights, self.quota);
        let files = Some(FileSystem { overlay, mounts: self.mounts });
        self.instance.call(
            GuestExport::Stop,
            CallContext {
                files,
                host: self.host,
                cancellation: Default::default(),
                time: STOP_TIMEOUT,
            },
        );
    }
}

impl Lease {
    pub(crate) fn call(&mut self, action: GuestExport<'_>, call: CallContext) -> CallOutcome {
        let (running, slot) = match self {
            Self::Fresh(instance) => return instance.call(action, call),
            Self::Service(running, SlotHandle(slot)) => (running, slot),
        };
        let outcome = running.instance.call(action, call);
        match &outcome.result {
            Err(failure) if !outcome.returned || matches!(action, GuestExport::Health) => {
                slot.record_failure(&running.plugin, failure)
            }
            _ => *slot.backoff.lock() = None,
        }
        outcome
    }

    /// Returns whether this is the instance's first check.
    pub(crate) fn check_health(mut self, request: &RequestContext) -> Result<bool, Failure> {
        let Self::Service(running, _) = &mut self else { return Ok(false) };
        let call = running.call_in(request);
        let is_new = std::mem::take(&mut running.is_new);
        self.call(GuestExport::Health, call).result?;
        self.keep(false);
        Ok(is_new)
    }

    /// Makes the commit conflict if the service's data has changed behind its back.
    pub(crate) fn guard(&self, transaction: &mut Transaction) {
        if let Self::Service(running, _) = self {
            transaction.require(&running.watch);
        }
    }

    /// Puts a service back for its next call. `committed` says that its data is now as it wrote it.
    pub(crate) fn keep(self, committed: bool) {
        let Self::Service(mut running, SlotHandle(slot)) = self else { return };
        if committed {
            // If the data cannot be read, the next `start` will say why.
            let Ok(watch) = FolderSnapshot::of(&running.mounts.data) else { return };
            running.watch = watch;
        }
        *slot.running.lock() = Some(*running);
    }
}
