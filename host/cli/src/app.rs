//! A command's runtime, joined to the terminal: it shows events, and answers questions.

use std::{
    env,
    io::{self, IsTerminal},
    path::Path,
    pin::pin,
};

use agentos_bus::{Context, Subscription};
use agentos_home::Home;
use agentos_os::process::SignalKind;
use agentos_protocol::{
    Failure, Id, Notification, Request, SystemEvent,
    event_queue::DrainEvents,
    tool::{ApprovalPolicy, CallOptions, ToolCall, ToolResult},
    workspace::{AwaitBackgroundTurns, Location, ResolveLocation},
};
use agentos_registry::Registry;
use agentos_runtime::{Runtime, ServiceLevel, Session};
use agentos_server::ServerContext;
use agentos_storage::files::PathContext;

use crate::{
    arguments::{CallFlags, Globals, check_enabled},
    follow::{self, EventView},
    input::LineReader,
    output,
    signals::exit_on,
};

pub(crate) struct App {
    pub(crate) globals: Globals,
    pub(crate) home: Home,
    /// The command stops cleanly on SIGTERM, so the process must not exit at once.
    handles_signals: bool,
    pub(crate) runtime: Runtime,
    /// The bus's events, subscribed to before any service starts so that no notice is missed.
    events: Subscription,
    /// Where approvals are answered, if anywhere.
    answers: Option<LineReader>,
    runs_plugins: bool,
}

impl App {
    /// Opens the home, and starts no service.
    pub(crate) fn open(globals: Globals, command: String) -> Result<Self, Failure> {
        // First, so that `-C` does not move a relative AGENTOS_HOME.
        let home = Home::from_environment()?;
        check_enabled(&command, &home)?;
        if let Some(folder) = &globals.folder {
            env::set_current_dir(folder).path_context("work in", folder)?;
        }
        let home = home.seen_from(Path::new("."))?;
        let runtime = Runtime::builder()
            .opened_home(home.clone())
            .bundled_plugins()
            .tools(agentos_devkit::agent_tools(&home, |words| check_enabled(words, &home).is_ok()))
            .name(command)
            .approval_hint("To approve without being asked: --yes")
            .on_progress(output::progress)
            .build()?;
        Ok(Self {
            globals,
            home,
            handles_signals: false,
            events: runtime.events(),
            runtime,
            answers: None,
            runs_plugins: false,
        })
    }

    pub(crate) async fn start(&mut self, level: ServiceLevel) -> Result<(), Failure> {
        if level >= ServiceLevel::Tools {
            self.exit_on_signals()?;
        }
        self.runtime.start(level).await?;
        self.runs_plugins = level >= ServiceLevel::Tools;
        Ok(())
    }

    /// Makes SIGTERM and SIGHUP stop child processes too, which a signal's default action would
    /// leave running.
    pub(crate) fn exit_on_signals(&self) -> Result<(), Failure> {
        if !self.handles_signals {
            exit_on(SignalKind::terminate())?;
        }
        // Listening would undo `nohup`.
        if !agentos_os::shutdown::is_ignored(SignalKind::hangup()) {
            exit_on(SignalKind::hangup())?;
        }
        Ok(())
    }

    /// Starts the services for a command that serves others until [`Self::serve_until`] returns.
    pub(crate) async fn start_serving(
        &mut self,
        level: ServiceLevel,
    ) -> Result<ServerContext, Failure> {
        self.handles_signals = true;
        self.start(level).await?;
        let location = self.location().await?;
        let yes = self.globals.yes;
        Ok(ServerContext {
            bus: self.runtime.bus().clone(),
            home: self.home.clone(),
            location,
            yes,
        })
    }

    /// Shows notices until `end`, then stops the work that plugins have set off. Nobody is there
    /// to press Ctrl-C, and events wait in the home for the next process.
    pub(crate) async fn serve_until<T>(&mut self, end: impl Future<Output = T>) -> T {
        let mut end = pin!(end);
        // Clients follow their own events, and each one would wake this thread.
        let system =
            self.runtime.bus().subscribe(|event| matches!(event.body, Notification::System(_)));
        let mut earlier = std::mem::replace(&mut self.events, system);
        std::iter::from_fn(move || earlier.try_next())
            .for_each(|it| EventView::default().show(&it.body));
        let ended = loop {
            tokio::select! {
                ended = &mut end => break ended,
                event = self.events.next() => EventView::default().show(&event.body),
            }
        };
        self.runs_plugins = false;
        self.runtime.cancel_background_work().await;
        ended
    }

    pub(crate) async fn stop(mut self) {
        // These fail only on Ctrl-C, and the events then wait in the home for the next process.
        while self.runs_plugins {
            output::status("finishing background work");
            let settled = self.request(DrainEvents).await.is_ok();
            self.runs_plugins = self.request(AwaitBackgroundTurns).await == Ok(true) && settled;
        }
        self.runtime.stop().await;
        while let Some(event) = self.events.try_next() {
            EventView::default().show(&event.body);
        }
    }

    /// Opens the registry, for commands that only change the plugins' files, which running
    /// processes pick up.
    pub(crate) fn registry(&self) -> Result<Registry, Failure> {
        self.runtime.open_registry(|text| output::notice(&text))
    }

    /// Opens the registry with no notices, for a command that reports the plugins' problems itself.
    pub(crate) fn quiet_registry(&self) -> Result<Registry, Failure> {
        self.runtime.open_registry(drop)
    }

    /// Returns the next notice, for a front end that is waiting for input. Safe to use in
    /// `select!`.
    pub(crate) async fn notice(&mut self) -> String {
        loop {
            if let Notification::System(SystemEvent::Notice { text, .. }) =
                &self.events.next().await.body
            {
                return text.clone();
            }
        }
    }

    /// Sends a request in a scope of its own, and shows only its notices and changes.
    pub(crate) async fn request<R: Request>(&mut self, request: R) -> Result<R::Reply, Failure> {
        self.follow(request, &mut EventView::default()).await
    }

    /// Sends a request in a scope of its own, with its events shown by `view`.
    pub(crate) async fn follow<R: Request>(
        &mut self,
        request: R,
        view: &mut EventView,
    ) -> Result<R::Reply, Failure> {
        self.follow_in(&self.scope(), request, view).await
    }

    pub(crate) fn scope(&self) -> Context {
        self.runtime.bus().context()
    }

    /// Sends a request in the scope of `context`, with its events shown by `view`.
    pub(crate) async fn follow_in<R: Request>(
        &mut self,
        context: &Context,
        request: R,
        view: &mut EventView,
    ) -> Result<R::Reply, Failure> {
        let session = self.runtime.in_scope(context);
        self.follow_work(context, session.request(request), view).await
    }

    /// Runs calls as one batch in the scope of `context`, with their events shown by `view`.
    pub(crate) async fn batch(
        &mut self,
        context: &Context,
        calls: Vec<ToolCall>,
        options: CallOptions,
        view: &mut EventView,
    ) -> Result<Vec<ToolResult>, Failure> {
        let session = self.runtime.in_scope(context).with_options(options);
        self.follow_work(context, session.batch(calls), view).await
    }

    /// Does `work` in a scope of its own, and shows only its notices and changes.
    pub(crate) async fn in_session<T>(
        &mut self,
        options: CallOptions,
        work: impl AsyncFnOnce(&Session) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let context = self.scope();
        let session = self.runtime.in_scope(&context).with_options(options);
        self.follow_work(&context, work(&session), &mut EventView::default()).await
    }

    async fn follow_work<T>(
        &mut self,
        context: &Context,
        work: impl Future<Output = Result<T, Failure>>,
        view: &mut EventView,
    ) -> Result<T, Failure> {
        follow::work(work, context, &mut self.events, self.answers.as_ref(), view).await
    }

    /// Returns the current workspace and the working folder.
    pub(crate) async fn location(&mut self) -> Result<Location, Failure> {
        let named = self.globals.folder.is_some();
        self.request(ResolveLocation { folder: Path::new(".").into(), named }).await
    }

    /// Returns the approval policy, and settles where questions are answered. `stdin_is_data` is
    /// for a command that reads something else from standard input.
    pub(crate) fn approvals(&mut self, interactive: bool, stdin_is_data: bool) -> ApprovalPolicy {
        self.answers = LineReader::for_answers(interactive, stdin_is_data);
        match self.answers {
            _ if self.globals.yes => ApprovalPolicy::Approve,
            Some(_) => ApprovalPolicy::Ask,
            None => ApprovalPolicy::Refuse,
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

    /// Returns whether a person types and reads at a terminal, with no flag that a script would give.
    pub(crate) fn is_attended(&self) -> bool {
        let Globals { json, yes, .. } = self.globals;
        let streams = [output::Stream::Stdout, output::Stream::Stderr];
        !json && !yes && io::stdin().is_terminal() && streams.iter().all(|it| it.is_terminal())
    }

    /// Returns where questions are answered, if anywhere.
    pub(crate) fn answers(&self) -> Option<&LineReader> {
        self.answers.as_ref()
    }

    pub(crate) fn call_options(
        &mut self,
        location: &Location,
        flags: CallFlags,
        stdin_is_data: bool,
    ) -> CallOptions {
        CallOptions {
            approvals: self.approvals(flags.interactive, stdin_is_data),
            interactive: flags.interactive,
            accepts_offers: self.is_attended(),
            dry_run: flags.dry_run.then(Id::random),
            ..CallOptions::in_folder(location.folder.clone())
        }
    }
}
