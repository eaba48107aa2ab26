//! Keeps a project installed as it is edited. Running chats pick up each build from the home.

use std::{convert::Infallible, path::Path, sync::Arc, time::Duration};

use agentos_bus::{EventLogReader, blocking};
use agentos_home::Home;
use agentos_protocol::{Code, Failure, PluginName, ToolName};
use agentos_registry::{Grants, Installation, Plugin, Registry};
use tokio::sync::watch;

use crate::{Project, activity, sources::SourceSnapshot};

/// Bounds how long a line in the event log waits to be shown.
const LOG_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// An update from a [`Development`] for the plugin's author.
pub enum Report {
    /// A build has begun: the first, or one after an edit.
    Building,
    /// A build was installed.
    Installed {
        /// The version that is now in use.
        plugin: Arc<Plugin>,
        /// The version that this run installed before. `None` the first time, and after a change of
        /// name.
        previous: Option<Arc<Plugin>>,
    },
    /// A build or its install failed. Whatever was installed stays in use.
    BuildFailed(Failure),
    /// One of the plugin's tools logged a line, in any process on this home.
    Logged {
        /// The tool that was running.
        tool: ToolName,
        /// The log level: `debug`, `info`, `warn` or `error`.
        level: String,
        /// The logged text, with secrets masked.
        message: String,
    },
    /// A call to one of the plugin's tools failed, in any process on this home.
    CallFailed {
        /// The tool's full name, with the plugin's in front.
        tool: ToolName,
        /// The failure that the caller got.
        failure: Failure,
    },
    /// The notice that was given when the plugin could not handle an event.
    HandlerFailed(String),
}

/// Builds and installs a project again after each edit.
pub struct Development {
    /// The project whose sources are watched.
    pub project: Project,
    /// The home whose event log is followed for the plugin's logs and failures.
    pub home: Home,
    /// The registry in which each good build is installed.
    pub registry: Arc<Registry>,
    /// Grants to add at the first install only, so that a save does not bring back one that was
    /// revoked since.
    pub grants: Grants,
    /// Lets the plugin take the name of one from another source.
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
            failure = follow_event_log(log, named, &report) => failure,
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
            let sources = SourceSnapshot::of(&self.project);
            report(Report::Building);
            let installed = match self
                .project
                .build_with(self.home.cache(), Some(self.registry.clone()))
                .await
            {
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
            sources.wait_for_edit(&self.project).await;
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
        let registry = self.registry.clone();
        let may_displace = self.replace && is_first;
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
        blocking(install).await
    }
}

async fn follow_event_log(
    mut log: EventLogReader,
    name: watch::Receiver<Option<PluginName>>,
    report: &impl Fn(Report),
) -> Result<Infallible, Failure> {
    loop {
        tokio::time::sleep(LOG_POLL_INTERVAL).await;
        let Some(name) = name.borrow().clone() else { continue };
        log.read()?
            .into_iter()
            .filter_map(|event| activity::report_for(&name, event))
            .for_each(report);
    }
}
