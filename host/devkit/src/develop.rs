//! Keeps a project installed as it is edited. Running chats pick up each build from the home.

use std::{convert::Infallible, path::Path, sync::Arc, time::Duration};

use agentos_bus::EventLogReader;
use agentos_home::Home;
use agentos_protocol::{Code, Failure, PluginName, ToolName};
use agentos_registry::{Grants, Installation, Plugin, Registry};
use tokio::{sync::watch, task::spawn_blocking};

use crate::{Project, activity, sources::Sources};

/// How long a line in the event log may wait to be shown.
const ROUND: Duration = Duration::from_millis(100);

/// What a [`Development`] has to tell the plugin's author.
pub enum Report {
    /// A build has begun: the first, or one after an edit.
    Building,
    /// `previous` is what this run installed before, under the same name.
    Installed {
        /// The version that is now in use.
        plugin: Arc<Plugin>,
        /// `None` the first time, and after a change of name.
        previous: Option<Arc<Plugin>>,
    },
    /// Whatever was installed stays in use.
    BuildFailed(Failure),
    /// One of the plugin's tools logged a line, in any process on this home.
    Logged {
        /// The one that was running.
        tool: ToolName,
        /// `debug`, `info`, `warn` or `error`.
        level: String,
        /// With secrets masked.
        message: String,
    },
    /// A call to one of the plugin's tools failed, in any process on this home.
    CallFailed {
        /// With the plugin's name in front.
        tool: ToolName,
        /// As its caller got it.
        failure: Failure,
    },
    /// The notice that was given when the plugin could not handle an event.
    HandlerFailed(String),
}

/// Builds and installs a project again after each edit.
pub struct Development {
    /// Its sources are watched.
    pub project: Project,
    /// Its event log is followed for the plugin's logs and failures.
    pub home: Home,
    /// Where each good build is installed.
    pub registry: Arc<Registry>,
    /// Added once, so that a save does not bring back a grant that was revoked since.
    pub grants: Grants,
    /// Whether it may take the name of a plugin from another source.
    pub replace: bool,
}

impl Development {
    /// Runs until it is dropped, or meets something that no edit can fix.
    pub async fn run(&self, report: impl Fn(Report)) -> Result<Infallible, Failure> {
        self.project.check_toolchain().await?;
        let log = EventLogReader::from_end(self.home.events())?;
        let (name, named) = watch::channel(None);
        tokio::select! {
            failure = self.rebuild(name, &report) => failure,
            failure = follow(log, named, &report) => failure,
        }
    }

    async fn rebuild(
        &self,
        name: watch::Sender<Option<PluginName>>,
        report: &impl Fn(Report),
    ) -> Result<Infallible, Failure> {
        let mut current: Option<Arc<Plugin>> = None;
        loop {
            // Taken first, so that a save during the build is not missed.
            let sources = Sources::of(&self.project);
            report(Report::Building);
            let installed = match self.project.build(self.home.cache()).await {
                Ok(file) => self.install(&file, current.as_ref().map(|it| it.name.clone())).await,
                Err(failure) => Err(failure),
            };
            match installed {
                Ok(plugin) => {
                    name.send_replace(Some(plugin.name.clone()));
                    let previous =
                        current.replace(plugin.clone()).filter(|it| it.name == plugin.name);
                    report(Report::Installed { plugin, previous });
                }
                Err(failure) if failure.code == Code::CONFLICT && current.is_none() => {
                    return Err(failure);
                }
                Err(failure) => report(Report::BuildFailed(failure)),
            }
            sources.edited(&self.project).await;
        }
    }

    async fn install(&self, file: &Path, last: Option<PluginName>) -> Result<Arc<Plugin>, Failure> {
        let is_first = last.is_none();
        let request = Installation {
            source: file.display().to_string(),
            replace: true,
            grants: if is_first { self.grants.clone() } else { Grants::default() },
            ..Installation::default()
        };
        let (registry, may_displace) = (self.registry.clone(), self.replace && is_first);
        let install = move || {
            let candidate = registry.examine(&request)?;
            let name = &candidate.name;
            if candidate.displaces && !may_displace && registry.names()?.contains(name) {
                let taken = format!("a plugin from another source is already called {name}");
                return Err(Failure::new(Code::CONFLICT, taken)
                    .hint("Rename this one, or start again with --replace."));
            }
            registry.install(&candidate)
        };
        spawn_blocking(install).await.map_err(Failure::failed)?
    }
}

async fn follow(
    mut log: EventLogReader,
    name: watch::Receiver<Option<PluginName>>,
    report: &impl Fn(Report),
) -> Result<Infallible, Failure> {
    loop {
        tokio::time::sleep(ROUND).await;
        let Some(name) = name.borrow().clone() else { continue };
        log.read()?.into_iter().filter_map(|event| activity::of(&name, event)).for_each(report);
    }
}
