//! Collects what a runtime is made of.

use std::{env, path::PathBuf, sync::Arc};

use agentos_bus::{Bus, Supervisor};
use agentos_home::Home;
use agentos_models::Model;
use agentos_orchestrator::HostTools;
use agentos_protocol::{
    Code, Failure,
    tool::{ApprovalDecision, ApprovalRequest},
};
use agentos_registry::Bundle;
use agentos_storage::files::{self, PathContext};

use crate::{
    Component, Runtime, ServiceLevel, Session, Tool, scratch::Scratch, session::ApprovalHandler,
};

/// Builds a [`Runtime`]. Whatever is wrong with its parts is reported by [`Self::start`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    folder: Option<PathBuf>,
    home: HomeChoice,
    cache: Option<PathBuf>,
    config: Option<String>,
    tools: Vec<Tool>,
    on_approval: Option<ApprovalHandler>,
    level: Option<ServiceLevel>,
    setup: Setup,
}

#[derive(Default)]
enum HomeChoice {
    #[default]
    Temporary,
    At(PathBuf),
    Opened(Home),
}

/// What the runtime needs once it starts its services.
pub(crate) struct Setup {
    pub(crate) name: String,
    pub(crate) bundle: Bundle,
    pub(crate) components: Vec<Component>,
    pub(crate) model: Option<Model>,
    pub(crate) approval_hint: &'static str,
    pub(crate) on_progress: Option<fn(Option<&str>)>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            name: "embedded".into(),
            #[cfg(feature = "bundled")]
            bundle: Bundle { plugins: &[], ..crate::bundled::BUNDLE },
            #[cfg(not(feature = "bundled"))]
            bundle: Bundle::default(),
            components: Vec::new(),
            model: None,
            approval_hint: "To be asked, give the runtime's builder an `on_approval` handler.",
            on_progress: None,
        }
    }
}

impl Builder {
    /// Sets the working folder, which tools act on. The default is the current directory.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Adds a closure as a tool.
    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    /// Adds several closures as tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds a WebAssembly component's tools. It is installed in the home.
    pub fn component(mut self, component: Component) -> Self {
        self.setup.components.push(component);
        self
    }

    /// Adds every plugin that the `agentos` binary has, with the grants that it has there.
    /// [`Component::bundled`] adds one.
    #[cfg(feature = "bundled")]
    pub fn bundled_plugins(mut self) -> Self {
        self.setup.bundle = crate::bundled::BUNDLE;
        self
    }

    /// Sets the model for agents and plugins: `"PROVIDER/NAME"`, or [`Model::custom`].
    pub fn model(mut self, model: impl Into<Model>) -> Self {
        self.setup.model = Some(model.into());
        self
    }

    /// Sets who is asked about a call that needs approval. With no handler, such a call is refused.
    pub fn on_approval<F>(
        self,
        handler: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ApprovalDecision> + Send + 'static,
    {
        Self { on_approval: Some(Arc::new(move |request| Box::pin(handler(request)))), ..self }
    }

    /// Keeps the history, threads, plugins and audit trail in this folder, which is created on first
    /// use. Other processes may share it, as the `agentos` binary does through `AGENTOS_HOME`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: HomeChoice::At(folder.into()), ..self }
    }

    /// Works like [`Self::home`], for one that is open. [`Home::from_environment`] is the user's.
    pub fn opened_home(self, home: Home) -> Self {
        Self { home: HomeChoice::Opened(home), ..self }
    }

    /// Keeps compiled components and downloads in this folder, so that the next start is fast.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Gives the temporary home this `config.yaml`: limits, providers, hidden names and the rest.
    pub fn config(self, yaml: impl Into<String>) -> Self {
        Self { config: Some(yaml.into()), ..self }
    }

    /// Sets which services [`Self::start`] starts. The default is [`ServiceLevel::Tools`].
    pub fn level(self, level: ServiceLevel) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Names this program in the home's event log, and as the source of its components.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.setup.name = name.into();
        self
    }

    /// Sets the advice in the failure of a call that needed approval, with nobody to ask.
    pub fn approval_hint(mut self, hint: &'static str) -> Self {
        self.setup.approval_hint = hint;
        self
    }

    /// `show` gets a line when a component starts to compile, and `None` when it has.
    pub fn on_progress(mut self, show: fn(Option<&str>)) -> Self {
        self.setup.on_progress = Some(show);
        self
    }

    /// Builds the runtime, and starts its services on the current Tokio runtime.
    pub async fn start(self) -> Result<Runtime, Failure> {
        let level = self.level.unwrap_or(ServiceLevel::Tools);
        let mut runtime = self.build()?;
        match runtime.start(level).await {
            Ok(()) => Ok(runtime),
            Err(failure) => {
                runtime.stop().await;
                Err(failure)
            }
        }
    }

    /// Opens the home and starts no service, so that [`Runtime::events`] can see every event.
    /// [`Runtime::start`] does the rest.
    pub fn build(self) -> Result<Runtime, Failure> {
        let Self { folder, home, cache, config, tools, on_approval, level: _, setup } = self;
        let mut host_tools = HostTools::default();
        tools.into_iter().try_for_each(|tool| host_tools.add(tool.0))?;
        let folder = match folder {
            // The `.` makes it fail for a file.
            Some(it) => Ok(it.join(".").canonicalize().path_context("work in", &it)?),
            // A program that names a folder for each call does not need this one.
            None => env::current_dir().path_context("work in", ".".as_ref()),
        };
        let (home, scratch) = open_home(home, cache, config)?;
        let scratch = scratch.map(Arc::new);
        // A call that is cancelled by the stop still writes its audit record afterwards.
        let bus = scratch.clone().map_or_else(Bus::default, |scratch| Bus::holding(scratch));
        let session = Session::new(&bus, folder, on_approval);
        let supervisor = Supervisor::new(&bus);
        Ok(Runtime { home, bus, supervisor, session, setup, host_tools, scratch })
    }
}

fn open_home(
    choice: HomeChoice,
    cache: Option<PathBuf>,
    config: Option<String>,
) -> Result<(Home, Option<Scratch>), Failure> {
    let (root, scratch) = match choice {
        HomeChoice::Temporary => {
            let scratch = Scratch::new()?;
            if let Some(yaml) = config {
                files::write(&scratch.path().join("config.yaml"), yaml.as_bytes())?;
            }
            (scratch.path().to_owned(), Some(scratch))
        }
        _ if config.is_some() => {
            return Err(Failure::new(Code::INVALID_ARGUMENTS, "`config` is for a temporary home")
                .hint(
                    "A home that you name has a config.yaml of its own. Put the settings there.",
                ));
        }
        HomeChoice::Opened(home) if cache.is_none() => return Ok((home, None)),
        HomeChoice::Opened(home) => (home.root().to_owned(), None),
        HomeChoice::At(root) => (root, None),
    };
    let cache = cache.unwrap_or_else(|| root.join("cache"));
    Ok((Home::open(&root, &cache)?, scratch))
}
