//! The agents that plugins start. Each runs in a thread of its own with nobody to ask, and its
//! outcome goes to the inbox.

use std::{collections::HashMap, sync::Arc};

use agentos_bus::{Bus, Context, Subscription};
use agentos_home::{
    Home,
    inbox::{self, InboxItem},
};
use agentos_protocol::{
    Event, Failure, Id, Notification, SystemEvent, ThreadId,
    agent::{AgentChoice, TurnMode},
    plugin::AgentRequest,
    tool::{CallOptions, ToolEvent},
    workspace::{AddNote, CreateThread, Location, MessageTarget, ResolveLocation, SendMessage},
};
use tokio::sync::{Mutex, Notify, Semaphore, watch};

use crate::blocking;

/// Many can fall due together after a long absence, and each one keeps a model busy.
const MAX_CONCURRENT_TURNS: usize = 2;

pub(crate) struct BackgroundTurns {
    bus: Bus,
    home: Home,
    requests: Mutex<Subscription>,
    /// Makes the loop release `requests`, so that none can be taken and not yet counted.
    interrupt: Notify,
    running: watch::Sender<HashMap<Id, Context>>,
    permits: Semaphore,
}

impl BackgroundTurns {
    pub(crate) fn new(bus: &Bus, home: &Home) -> Self {
        let wanted =
            |it: &Event| matches!(it.body, Notification::Tool(ToolEvent::AgentRequested(_)));
        Self {
            bus: bus.clone(),
            home: home.clone(),
            requests: bus.subscribe(wanted).into(),
            interrupt: Notify::new(),
            running: watch::Sender::default(),
            permits: Semaphore::new(MAX_CONCURRENT_TURNS),
        }
    }

    pub(crate) async fn accept_requests(self: Arc<Self>) -> Result<(), Failure> {
        loop {
            let mut requests = self.requests.lock().await;
            tokio::select! {
                event = requests.next() => self.spawn_turn(&event),
                () = self.interrupt.notified() => {}
            }
        }
    }

    pub(crate) async fn wait_for_all(self: Arc<Self>, context: Context) -> Result<bool, Failure> {
        let (mut requests, ()) = tokio::join!(biased; self.requests.lock(), async {
            self.interrupt.notify_one();
        });
        std::iter::from_fn(|| requests.try_next()).for_each(|event| self.spawn_turn(&event));
        drop(requests);
        let mut running = self.running.subscribe();
        if running.borrow().is_empty() {
            return Ok(false);
        }
        let text = "waiting for an agent that a plugin started; Ctrl-C stops it".to_owned();
        if !context.cancellation().is_cancelled() {
            context.notify(text);
        }
        let mut ended = async || running.wait_for(HashMap::is_empty).await.is_ok();
        if context.cancellation().run_until_cancelled(ended()).await.is_some() {
            return Ok(true);
        }
        self.running.borrow().values().for_each(Context::cancel);
        ended().await;
        Err(Failure::cancelled())
    }

    fn spawn_turn(self: &Arc<Self>, event: &Event) {
        let Notification::Tool(ToolEvent::AgentRequested(request)) = event.body.clone() else {
            return;
        };
        let this = self.clone();
        let context = self.bus.context();
        self.running.send_modify(|running| drop(running.insert(request.id, context.clone())));
        tokio::spawn(async move {
            if let Err(failure) = this.run_and_report(&request, &context).await {
                context.notify(failure.message);
            }
            this.running.send_modify(|running| drop(running.remove(&request.id)));
        });
    }

    async fn run_and_report(
        &self,
        request: &AgentRequest,
        context: &Context,
    ) -> Result<(), Failure> {
        let _permit = self.permits.acquire().await;
        let AgentRequest { id, source, agent, title, .. } = request;
        let mut thread = None;
        let (verb, detail) = match run(request, &mut thread, context).await {
            Ok(answer) => ("finished", answer),
            Err(failure) => ("failed at", failure.message),
        };
        let in_thread = thread.as_ref().map(|id| format!(" (thread {id})")).unwrap_or_default();
        let headline = format!("{agent} {verb} \"{title}\"{in_thread}");
        let text = format!("{headline}\n{}", detail.trim());
        let home = self.home.clone();
        let item = InboxItem { thread, ..InboxItem::new(*id, source.clone(), text) };
        let notice = Failure::failed(format!("{source}: {headline}")).hint(detail.trim()).message;
        let context = context.clone();
        blocking(move || {
            inbox::replace(&home, &item)?;
            context.publish(SystemEvent::Notice { text: notice, in_inbox: true });
            inbox::alert(&home, &item)
        })
        .await
    }
}

/// Runs the turn, and returns the agent's answer. A failure is noted in the thread, once there is
/// one.
async fn run(
    request: &AgentRequest,
    thread: &mut Option<ThreadId>,
    context: &Context,
) -> Result<String, Failure> {
    let AgentRequest { agent, title, text, workspace, folder, limits, .. } = request.clone();
    let found = context.request(ResolveLocation { folder, named: true }).await?;
    let location = Location { workspace: workspace.unwrap_or(found.workspace), ..found };
    let workspace = location.workspace.clone();
    let folder = location.folder.clone();
    let id = context.request(CreateThread { location, title: Some(title) }).await?.id;
    *thread = Some(id.clone());

    let choice = AgentChoice { agent: Some(agent), model: None };
    let target = MessageTarget { workspace: workspace.clone(), thread: thread.clone(), choice };
    let options = CallOptions { background: true, limits, ..CallOptions::in_folder(folder) };
    let turn = context
        .request(SendMessage {
            target,
            text,
            attachments: Vec::new(),
            settings: Default::default(),
            mode: TurnMode::Converse,
            options,
        })
        .await;
    let failure = match turn.and_then(|turn| turn.outcome) {
        Ok(answer) => return Ok(answer.text),
        Err(failure) => failure,
    };
    let note = AddNote { workspace, thread: id, text: format!("This run failed: {failure}") };
    context.detached().request(note).await?;
    Err(failure)
}
