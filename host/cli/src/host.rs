//! The wiring: the one place that names the services.

use std::{env, path::Path, pin::pin, time::Duration};

use agentos_agents::Agents;
use agentos_bus::{Bus, Context, Service, Subscription, Supervisor};
use agentos_home::{Home, files::Doing};
use agentos_models::Models;
use agentos_orchestrator::{EventLog, Orchestrator, Stay};
use agentos_os::process::SignalKind;
use agentos_protocol::{
    Failure, Id, Notification, Request, SystemEvent,
    plugin::Settle,
    tool::{Approvals, CallOptions},
    workspace::{FinishErrands, Locate, Place},
};
use agentos_registry::Registry;
use agentos_server::Site;
use agentos_voice::Voice;
use agentos_workspace::Workspaces;
use tokio::time::timeout;

use crate::{
    arguments::{CallFlags, Globals, check_enabled},
    bundled,
    follow::{self, View},
    input::Lines,
    output,
    signals::exit_on,
};

/// How much of the host a command uses. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Needs {
    /// Workspaces and agents, which only keep files until they are asked for a turn.
    Workspace,
    Models,
    Tools,
    /// Also watches plugins.
    Watching,
    /// Also fires timers.
    Resident,
}

pub(crate) struct Host {
    pub(crate) globals: Globals,
    pub(crate) home: Home,
    /// The words that name the command.
    command: String,
    /// The command stops cleanly on SIGTERM, so the process must not exit at once.
    handles_signals: bool,
    bus: Bus,
    supervisor: Supervisor,
    /// Opened before any service starts, so that no notice is missed.
    events: Subscription,
    /// Where approvals are answered, if anywhere.
    answers: Option<Lines>,
    runs_plugins: bool,
}

impl Host {
    /// Starts no service.
    pub(crate) fn open(globals: Globals, command: String) -> Result<Self, Failure> {
        // First, so that `-C` does not move a relative AGENTOS_HOME.
        let home = Home::from_environment()?;
        check_enabled(&command, &home)?;
        if let Some(folder) = &globals.folder {
            env::set_current_dir(folder).doing("work in", folder)?;
        }
        let bus = Bus::default();
        let (supervisor, events) = (Supervisor::new(&bus), bus.subscribe(|_| true));
        let (answers, runs_plugins, handles_signals) = Default::default();
        Ok(Self {
            globals,
            home,
            command,
            handles_signals,
            bus,
            supervisor,
            events,
            answers,
            runs_plugins,
        })
    }

    pub(crate) async fn start(&mut self, needs: Needs) -> Result<(), Failure> {
        let workspaces = Workspaces::new(&self.bus, &self.home);
        let stay = match needs {
            Needs::Resident => Stay::Resident,
            Needs::Watching => Stay::Watching,
            _ => Stay::Brief,
        };
        if needs >= Needs::Models {
            self.supervisor.start(EventLog::new(&self.bus, &self.home, stay)).await?;
            self.supervisor.start(Models::new(&self.home)).await?;
        }
        if needs >= Needs::Tools {
            let orchestrator = Orchestrator::new(&self.bus, &self.home, bundled::PLUGINS, stay)?;
            orchestrator.on_progress(output::progress);
            self.supervisor.start(orchestrator).await?;
            self.runs_plugins = true;
            self.take_children_along()?;
        }
        self.supervisor.start(Agents::new(&self.home)).await?;
        self.supervisor.start(workspaces).await?;
        let (command, services) = (self.command.clone(), self.supervisor.names());
        self.bus.context().publish(SystemEvent::CommandStarted { command, services });
        Ok(())
    }

    /// For a process that may start others, which a signal's default action would leave running.
    pub(crate) fn take_children_along(&self) -> Result<(), Failure> {
        if !self.handles_signals {
            exit_on(SignalKind::terminate())?;
        }
        // Listening would undo `nohup`.
        if !agentos_os::shutdown::is_ignored(SignalKind::hangup()) {
            exit_on(SignalKind::hangup())?;
        }
        Ok(())
    }

    /// For a command that serves others until [`Self::serve_until`] returns.
    pub(crate) async fn start_serving(&mut self, needs: Needs) -> Result<Site, Failure> {
        self.handles_signals = true;
        self.start(needs).await?;
        let (place, yes) = (self.place().await?, self.globals.yes);
        Ok(Site { bus: self.bus.clone(), home: self.home.clone(), place, yes })
    }

    pub(crate) async fn add(&mut self, service: impl Service) -> Result<(), Failure> {
        let name = service.name().to_owned();
        self.supervisor.start(service).await?;
        self.bus.context().publish(SystemEvent::Health { service: name, problem: None });
        Ok(())
    }

    pub(crate) async fn add_voice(&mut self) -> Result<(), Failure> {
        self.add(Voice::new(&self.home)).await
    }

    /// Shows notices until `end`, then stops the work that plugins have set off. Nobody is there
    /// to press Ctrl-C, and events wait in the home for the next process.
    pub(crate) async fn serve_until<T>(&mut self, end: impl Future<Output = T>) -> T {
        const TIME_TO_SETTLE: Duration = Duration::from_secs(2);
        const TIME_TO_STOP: Duration = Duration::from_secs(10);
        let mut end = pin!(end);
        // Clients follow their own events, and each one would wake this thread.
        let system = self.bus.subscribe(|event| matches!(event.body, Notification::System(_)));
        let mut earlier = std::mem::replace(&mut self.events, system);
        std::iter::from_fn(move || earlier.try_next())
            .for_each(|it| View::default().show(&it.body));
        let ended = loop {
            tokio::select! {
                ended = &mut end => break ended,
                event = self.events.next() => View::default().show(&event.body),
            }
        };
        self.runs_plugins = false;
        let context = self.bus.context();
        timeout(TIME_TO_SETTLE, context.request(Settle)).await.ok();
        context.cancel();
        timeout(TIME_TO_STOP, context.request(FinishErrands)).await.ok();
        ended
    }

    pub(crate) async fn stop(mut self) {
        // These fail only on Ctrl-C, and the events then wait in the home for the next process.
        while self.runs_plugins {
            output::status("finishing background work");
            let settled = self.request(Settle).await.is_ok();
            self.runs_plugins = self.request(FinishErrands).await == Ok(true) && settled;
        }
        self.bus.context().publish(SystemEvent::CommandEnded {});
        self.supervisor.stop().await;
        while let Some(event) = self.events.try_next() {
            View::default().show(&event.body);
        }
    }

    /// For commands that only change the plugins' files, which running processes pick up.
    pub(crate) fn registry(&self) -> Result<Registry, Failure> {
        let registry = Registry::open(&self.home, bundled::PLUGINS, |text| output::notice(&text));
        registry.inspect(|registry| registry.on_progress(output::progress))
    }

    /// For a command that reports the plugins' problems itself.
    pub(crate) fn quiet_registry(&self) -> Result<Registry, Failure> {
        Registry::open(&self.home, bundled::PLUGINS, drop)
    }

    /// The next notice, for a front end that is waiting for input. Safe to use in `select!`.
    pub(crate) async fn notice(&mut self) -> String {
        loop {
            if let Notification::System(SystemEvent::Notice { text }) =
                &self.events.next().await.body
            {
                return text.clone();
            }
        }
    }

    /// Sends a request in a scope of its own, and shows only its notices and changes.
    pub(crate) async fn request<R: Request>(&mut self, request: R) -> Result<R::Reply, Failure> {
        self.follow(request, &mut View::default()).await
    }

    /// Like [`Self::request`], with its events shown by `view`.
    pub(crate) async fn follow<R: Request>(
        &mut self,
        request: R,
        view: &mut View,
    ) -> Result<R::Reply, Failure> {
        self.follow_in(&self.scope(), request, view).await
    }

    pub(crate) fn scope(&self) -> Context {
        self.bus.context()
    }

    /// Like [`Self::follow`], for requests that share a scope.
    pub(crate) async fn follow_in<R: Request>(
        &mut self,
        context: &Context,
        request: R,
        view: &mut View,
    ) -> Result<R::Reply, Failure> {
        follow::request(request, context, &mut self.events, self.answers.as_ref(), view).await
    }

    /// The current workspace and the working folder.
    pub(crate) async fn place(&mut self) -> Result<Place, Failure> {
        let named = self.globals.folder.is_some();
        self.request(Locate { folder: Path::new(".").into(), named }).await
    }

    /// Also settles where questions are answered. `stdin_is_data` is for a command that reads
    /// something else from standard input.
    pub(crate) fn approvals(&mut self, interactive: bool, stdin_is_data: bool) -> Approvals {
        self.answers = Lines::for_answers(interactive, stdin_is_data);
        match self.answers {
            _ if self.globals.yes => Approvals::Approve,
            Some(_) => Approvals::Ask,
            None => Approvals::Refuse,
        }
    }

    /// Asks a question of the command's own. `None` if there is nobody to ask.
    pub(crate) async fn confirm(&self, question: &str) -> Option<bool> {
        match &self.answers {
            _ if self.globals.yes => Some(true),
            Some(answers) => follow::confirm(question, answers).await,
            None => None,
        }
    }

    pub(crate) fn call_options(
        &mut self,
        place: &Place,
        flags: CallFlags,
        stdin_is_data: bool,
    ) -> CallOptions {
        CallOptions {
            approvals: self.approvals(flags.interactive, stdin_is_data),
            interactive: flags.interactive,
            dry_run: flags.dry_run.then(Id::random),
            ..CallOptions::in_folder(place.folder.clone())
        }
    }
}
