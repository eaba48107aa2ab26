//! What only a long-running process does: watching plugins, and keeping their services up.

use std::{fs::File, path::PathBuf, sync::Arc, time::Duration};

use agentos_bus::Tasks;
use agentos_home::files::{self, Doing};
use agentos_os::files::{is_marked, mark};
use agentos_protocol::{
    Failure,
    tool::{CallOptions, Caller},
};
use agentos_registry::{Plugin, Watcher, World};
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use crate::{Orchestrator, Stay, blocking, job::Setting};

const PRESENCE: &str = "resident.lock";
const HEALTH_INTERVAL: Duration = Duration::from_secs(30);

impl Orchestrator {
    pub(crate) async fn reside(self: &Arc<Self>, tasks: &mut Tasks) {
        match self.mark_presence() {
            Ok(mark) => tasks.spawn(async move {
                let _held = mark;
                std::future::pending().await
            }),
            Err(failure) => self.announce(failure),
        }
        let reloaded = Arc::new(Notify::new());
        tasks.spawn(self.clone().tend_services(reloaded.clone()));
        self.watch(tasks, reloaded).await;
    }

    pub(crate) async fn watch(self: &Arc<Self>, tasks: &mut Tasks, reloaded: Arc<Notify>) {
        let mut watcher = match Watcher::start(self.registry.clone()).await {
            Ok(watcher) => watcher,
            Err(failure) => return self.announce(failure),
        };
        let this = self.clone();
        // Here and not in the task, so that no change can pass for how things were at first.
        self.note_reloads().await.unwrap_or_else(|failure| self.announce(failure));
        tasks.spawn(async move {
            loop {
                watcher.next().await?;
                this.note_reloads().await?;
                reloaded.notify_one();
            }
        });
    }

    fn mark_presence(&self) -> Result<File, Failure> {
        let path = self.home.events().join(PRESENCE);
        files::create_folder(&self.home.events())?;
        let file = File::options().read(true).append(true).create(true).open(&path);
        let file = file.doing("open", &path)?;
        mark(&file).doing("lock", &path)?;
        Ok(file)
    }

    /// Whether this process or another on its home fires timers.
    pub(crate) fn timers_fire(&self) -> bool {
        self.stay == Stay::Resident
            || File::open(self.home.events().join(PRESENCE)).is_ok_and(|file| is_marked(&file))
    }

    /// Starts the services that are down once their back-off allows, and checks the rest.
    async fn tend_services(self: Arc<Self>, reloaded: Arc<Notify>) -> Result<(), Failure> {
        let mut next_check = Instant::now() + HEALTH_INTERVAL;
        loop {
            let this = self.clone();
            let services = blocking(move || this.wanted_services()).await?;
            let check_all = Instant::now() >= next_check;
            if check_all {
                next_check = Instant::now() + HEALTH_INTERVAL;
            }
            let mut wake = next_check;
            for plugin in services {
                let due = self
                    .instances
                    .down_until(&plugin)
                    .map_or(check_all, |until| until <= Instant::now());
                if due {
                    let problem = self.check_service(&plugin).await.err();
                    self.note_health(&plugin.name, problem.as_ref());
                    if let Some(failure) = problem {
                        self.announce(failure.hint(format!("{} will be restarted.", plugin.name)));
                    }
                }
                wake = wake.min(self.instances.down_until(&plugin).unwrap_or(wake));
            }
            // Never at once, in case a service is down for a reason that sets no back-off.
            timeout_at(wake.max(Instant::now() + Duration::from_millis(250)), reloaded.notified())
                .await
                .ok();
        }
    }

    /// Also stops the ones that have been disabled or removed.
    fn wanted_services(&self) -> Result<Vec<Arc<Plugin>>, Failure> {
        let services =
            self.registry.enabled()?.into_iter().filter(|plugin| plugin.world == World::Service);
        let services: Vec<_> =
            services.filter_map(|plugin| self.registry.runnable(&plugin.name).ok()).collect();
        let unwanted =
            self.instances.take_unless(|name| services.iter().any(|plugin| plugin.name == *name));
        unwanted.into_iter().for_each(|live| live.stop());
        Ok(services)
    }

    async fn check_service(self: &Arc<Self>, plugin: &Arc<Plugin>) -> Result<(), Failure> {
        let turn = self.instances.turn(plugin, None).await?;
        // Lifecycle functions reach no working folder.
        let options =
            CallOptions { background: true, ..CallOptions::in_folder(PathBuf::from("/")) };
        let setting = Setting::new(self.clone(), self.bus.context(), Caller::default(), options)?;
        let plugin = plugin.clone();
        blocking(move || {
            let (_turn, lease) = (turn, setting.orchestrator.instances.lease(&setting, &plugin)?);
            let is_new = lease.check_health(&setting).map_err(|failure| {
                Failure::failed(format!("{} is unhealthy: {failure}", plugin.name))
            })?;
            if is_new { setting.orchestrator.post_started(&plugin) } else { Ok(()) }
        })
        .await
    }
}
