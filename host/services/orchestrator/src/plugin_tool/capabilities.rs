//! What a guest can reach beyond files. Each use is first put to `grant_checks`.

mod lifecycle;
mod models;
mod time_zone;

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::SystemTime,
};

use agentos_bus::{Context, blocking};
use agentos_event_queue::{CallOrigin, Outbox};
use agentos_network::{Fetcher, Secrets};
use agentos_overlay::Overlay;
use agentos_protocol::{
    AgentName, CallId, Code, Failure, ToolName,
    plugin::AGENT_TOPIC,
    recording::ExchangeKind,
    secret::Mask,
    tool::{Caller, ToolEvent},
};
use agentos_registry::Plugin;
use agentos_sandbox::{CommandOutput, Converter, Deadline, Host, Program};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{InnerWork, PluginCall};
use crate::{
    commands::CommandRunner,
    grant_checks::{GrantChecker, PermissionRequest},
    inner_calls::{self, InnerCalls},
    request::RequestContext,
};

pub(crate) use lifecycle::Lifecycle;

/// Bounds a topic, and a timer's id.
const MAX_NAME_BYTES: usize = 200;
/// Each one is a synced file in the commit.
const MAX_OUTBOX_ITEMS: usize = 1000;

pub(crate) struct Capabilities {
    request: Arc<RequestContext>,
    job: Arc<PluginCall>,
    pub(super) grants: GrantChecker,
    outbox: Mutex<Outbox>,
    /// Counts the call's HTTP responses.
    received_bytes: AtomicU64,
    inner_calls: tokio::sync::Mutex<Option<InnerCalls>>,
    pub(super) inner_work: Arc<InnerWork>,
}

impl Capabilities {
    pub(crate) fn new(
        request: &Arc<RequestContext>,
        job: &Arc<PluginCall>,
        permitted: Vec<PermissionRequest>,
    ) -> Self {
        Self {
            request: request.clone(),
            job: job.clone(),
            grants: GrantChecker::new(request, job, permitted),
            outbox: Mutex::default(),
            received_bytes: AtomicU64::default(),
            inner_calls: Default::default(),
            inner_work: Arc::default(),
        }
    }

    pub(crate) fn take_outbox(&self) -> Outbox {
        std::mem::take(&mut self.outbox.lock())
    }

    fn commands(&self) -> CommandRunner<'_> {
        CommandRunner { request: &self.request, call: &self.job, grants: &self.grants }
    }

    /// Gets a reply from `live`, unless the call is being replayed. It is JSON, as the request is.
    async fn taped(
        &self,
        kind: ExchangeKind,
        request: &str,
        live: impl Future<Output = Result<String, Failure>>,
    ) -> Result<String, Failure> {
        let Some(tape) = &self.request.tape else { return live.await };
        let live = async { parse::<Value>("reply", &live.await?) };
        Ok(tape.exchange(kind, parse("request", request)?, live).await?.to_string())
    }

    async fn fetch_live(
        &self,
        outgoing: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, Failure> {
        let RequestContext { orchestrator, secrets, mask, .. } = &*self.request;
        let plugin = &self.job.plugin;
        let fetcher = Fetcher {
            clients: &orchestrator.plugins.http_clients,
            permissions: &self.grants,
            secrets: Secrets {
                plugin: &plugin.name,
                declared: &plugin.manifest.capabilities.secrets,
                stored: secrets,
            },
            mask,
            received_bytes: &self.received_bytes,
            max_received_bytes: u64::from(orchestrator.home.config().limits.http_mib) << 20,
        };
        let response = fetcher.fetch(outgoing).await?;
        orchestrator.trust.note_untrusted_input(&self.request);
        Ok(response)
    }

    fn add_to_outbox(&self, add: impl FnOnce(&mut Outbox)) -> Result<(), Failure> {
        let mut outbox = self.outbox.lock();
        if outbox.events.len() + outbox.timers.len() >= MAX_OUTBOX_ITEMS {
            return Err(Failure::new(
                Code::LIMIT,
                format!("a call may have {MAX_OUTBOX_ITEMS} events and timers at most"),
            ));
        }
        add(&mut outbox);
        Ok(())
    }
}

pub(crate) fn invalid(message: impl std::fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, message)
}

pub(crate) fn check_topic(topic: &str) -> Result<(), Failure> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if topic.len() > MAX_NAME_BYTES || !topic.bytes().all(plain) {
        return Err(invalid(format!(
            "a topic is up to {MAX_NAME_BYTES} letters, digits, '.', '_' and '-'"
        )));
    }
    Ok(())
}

pub(crate) fn parse<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Failure> {
    agentos_text::json::check_values(&format!("the {what}"), json.as_bytes())?;
    serde_json::from_str(json).map_err(|error| invalid(format!("the {what} is invalid: {error}")))
}

fn context(plugin: &Plugin, caller: &Caller, folders: Vec<Value>) -> Value {
    json!({
        "workspace": caller.workspace,
        "thread": caller.thread,
        "agent": caller.agent,
        "speaker": caller.speaker.as_ref().and_then(|speaker| speaker.name.as_ref()),
        "time_zone": time_zone::name(),
        "folders": folders,
        "settings": plugin.config.settings,
    })
}

fn log(
    context: &Context,
    mask: &Mask,
    id: &CallId,
    tool: &ToolName,
    agent: Option<&AgentName>,
    level: &str,
    message: &str,
) {
    let level =
        ["debug", "warn", "error"].into_iter().find(|known| *known == level).unwrap_or("info");
    let mut message = message.to_owned();
    mask.text(&mut message);
    context.publish(ToolEvent::Log {
        id: id.clone(),
        tool: tool.clone(),
        agent: agent.cloned(),
        level: level.into(),
        message,
    });
}

#[async_trait::async_trait]
impl Host for Capabilities {
    fn context(&self) -> String {
        let PluginCall { rights, mounts, plugin, .. } = &*self.job;
        let folders = rights
            .grant()
            .paths()
            .map(|path| mounts.to_guest(path).to_string_lossy().into())
            .collect();
        let mut context = context(plugin, &self.request.caller, folders);
        let orchestrator = &self.request.orchestrator;
        if plugin.manifest.capabilities.timers {
            context["timers_fire"] = orchestrator.plugins.events.has_timer_process().into();
        }
        if plugin.publishes(AGENT_TOPIC) == [true; 2] {
            let origin = CallOrigin::new(&mounts.folder, &self.request.caller);
            let id = origin.save(&orchestrator.home.call_origins(&plugin.name));
            context["origin"] = id.map_err(|failure| orchestrator.notify(failure)).ok().into();
        }
        self.request.tape.iter().for_each(|tape| tape.surroundings(&mut context));
        context.to_string()
    }

    fn config(&self) -> Result<Vec<(String, String)>, Failure> {
        self.job.plugin.config_values()
    }

    fn now(&self) -> SystemTime {
        self.request.tape.as_ref().map_or_else(SystemTime::now, |tape| tape.now())
    }

    fn log(&self, level: &str, message: &str) {
        log(
            &self.request.context,
            &self.request.mask,
            &self.job.call.id,
            &self.job.call.tool,
            self.request.caller.agent.as_ref(),
            level,
            message,
        );
    }

    fn progress(&self, done: u64, total: Option<u64>, message: &str) {
        let mut message = message.to_owned();
        self.request.mask.text(&mut message);
        self.request.context.publish(ToolEvent::Progress {
            id: self.job.call.id.clone(),
            done,
            total,
            message,
        });
    }

    async fn converter(&self, converter: Converter) -> Result<Program, Failure> {
        let registry = self.request.orchestrator.plugins.registry.clone();
        blocking(move || registry.converter(converter)).await
    }

    fn publish(&self, topic: &str, payload: &str) -> Result<(), Failure> {
        check_topic(topic)?;
        let RequestContext { options, caller, .. } = &*self.request;
        let is_background_turn =
            options.background && caller.agent.is_some() && self.job.pending_event().is_none();
        if topic == AGENT_TOPIC && is_background_turn {
            let why = "An agent that a plugin started cannot start another.";
            return Err(self.grants.deny("start an agent", why.into()));
        }
        self.grants.check_publish(topic)?;
        let mut payload = parse("payload", payload)?;
        // A handler, or an agent that the event starts, would reach the real world.
        if self.request.tape.as_ref().is_some_and(|tape| tape.is_replay()) {
            return Ok(());
        }
        self.request.mask.json(&mut payload);
        self.add_to_outbox(|outbox| outbox.events.push((topic.into(), payload)))
    }

    fn set_timer(&self, id: &str, unix_millis: Option<u64>) -> Result<(), Failure> {
        self.grants.check_timers()?;
        if id.len() > MAX_NAME_BYTES {
            return Err(invalid(format!("a timer's id is up to {MAX_NAME_BYTES} bytes")));
        }
        let time = |millis| {
            i64::try_from(millis).ok().and_then(|it| jiff::Timestamp::from_millisecond(it).ok())
        };
        let due = unix_millis
            .map(|millis| time(millis).ok_or_else(|| invalid("that time is too far off")))
            .transpose()?;
        self.add_to_outbox(|outbox| {
            outbox.timers.insert(id.into(), due);
        })
    }

    async fn complete(&self, request: &str) -> Result<String, Failure> {
        self.taped(ExchangeKind::Completion, request, models::complete(self, request)).await
    }

    async fn embed(&self, request: &str) -> Result<String, Failure> {
        self.taped(ExchangeKind::Embedding, request, models::embed(self, request)).await
    }

    async fn run(
        &self,
        request: &str,
        stdin: Vec<u8>,
        files: &mut Overlay,
    ) -> Result<CommandOutput, Failure> {
        match &self.request.tape {
            Some(tape) => {
                let request_json = parse("request", request)?;
                let commands = self.commands();
                tape.command(request_json, &stdin, commands.run(request, stdin.clone(), files))
                    .await
            }
            None => self.commands().run(request, stdin, files).await,
        }
    }

    async fn shell(&self, request: &str, files: &mut Overlay) -> Result<String, Failure> {
        self.taped(ExchangeKind::Shell, request, self.commands().shell(request, files)).await
    }

    async fn job(&self, request: &str, files: &mut Overlay) -> Result<String, Failure> {
        self.taped(ExchangeKind::Job, request, self.commands().job(request, files)).await
    }

    async fn fetch(
        &self,
        outgoing: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, Failure> {
        match &self.request.tape {
            Some(tape) => tape.http(outgoing, |outgoing| self.fetch_live(outgoing)).await,
            None => self.fetch_live(outgoing).await,
        }
    }

    async fn call_tool(
        &self,
        name: &str,
        arguments: &str,
        files: &mut Overlay,
        deadline: &Deadline,
    ) -> Result<String, Failure> {
        let Self { request, job, inner_work, .. } = self;
        if name.len() > MAX_NAME_BYTES {
            return Err(invalid(format!("a tool's name is up to {MAX_NAME_BYTES} bytes")));
        }
        let mut calls = self.inner_calls.lock().await;
        let calls =
            calls.get_or_insert_with(|| InnerCalls::new(request, job, inner_work, files, deadline));
        let outcome = calls.call(ToolName::new(name), parse("arguments", arguments)?, files).await;
        if !job.can_rerun(request) {
            self.grants.note_external_effect();
        }
        let output = outcome?;
        if output.skipped {
            self.grants.note_left_out();
        }
        serde_json::to_string(&output).map_err(Failure::failed)
    }

    async fn available_tools(&self) -> Result<String, Failure> {
        let tools = inner_calls::available(&self.request, &self.job).await?;
        serde_json::to_string(&tools).map_err(Failure::failed)
    }

    fn roll_back(&self) {
        self.take_outbox();
        self.inner_work.take();
    }
}
