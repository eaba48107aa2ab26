//! What a guest can reach beyond files. Each use needs all three of: the effect, the manifest's
//! request, and the user's grant.

mod commands;
pub(crate) mod http;
mod lifecycle;
mod models;
mod wish;
mod zone;

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    manifest::Effect,
    tool::{Caller, ToolEvent},
};
use agentos_registry::{AGENT_TOPIC, Grants, Mask, Plugin};
use agentos_sandbox::{CommandOutput, Host};
use bytes::Bytes;
pub(crate) use lifecycle::Lifecycle;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use wish::Wish;
use wish::Wishing;

use crate::{
    audit::{self, Check, Verdict},
    job::{Job, Setting},
    mail::Outbox,
    origin::Origin,
    refusal,
};

const LONGEST_NAME: usize = 200;
/// Each one is a synced file in the commit.
const MOST_IN_OUTBOX: usize = 1000;

pub(crate) struct Capabilities {
    setting: Arc<Setting>,
    job: Arc<Job>,
    outbox: Mutex<Outbox>,
    /// Bytes of HTTP responses so far.
    received: Mutex<u64>,
    wishing: Mutex<Wishing>,
}

/// One use of a capability, to be judged.
struct Use<F> {
    /// Follows "may not".
    action: String,
    needs: Effect,
    asked: bool,
    granted: bool,
    grant: F,
}

impl Capabilities {
    pub(crate) fn new(setting: &Arc<Setting>, job: &Arc<Job>) -> Self {
        Self {
            setting: setting.clone(),
            job: job.clone(),
            outbox: Mutex::default(),
            received: Mutex::default(),
            wishing: Mutex::default(),
        }
    }

    pub(crate) fn take_outbox(&self) -> Outbox {
        std::mem::take(&mut self.outbox.lock())
    }

    fn permit(&self, wanted: Use<impl FnOnce(&mut Grants)>) -> Result<(), Failure> {
        let why = match wanted {
            Use { needs, .. } if self.job.effect < needs => {
                let needed =
                    if needs == Effect::External { "`external`" } else { "`write` or `external`" };
                format!("Its effect is `{}`, and that takes {needed}.", self.job.effect.as_str())
            }
            Use { asked: false, .. } => {
                "Its manifest does not ask for that, so no grant can allow it.".into()
            }
            Use { granted: false, grant, .. } => refusal::how_to_allow(&self.job, grant),
            _ => return Ok(()),
        };
        Err(self.deny(&wanted.action, why))
    }

    /// Recorded here, since the guest may hide it and carry on.
    fn deny(&self, action: &str, why: String) -> Failure {
        let failure = Failure::denied(format!("{} may not {action}", self.job.call.tool)).hint(why);
        audit::note(&self.setting, &self.job.call, Verdict::Refused(Check::Running, &failure));
        failure
    }

    fn add_to_outbox(&self, add: impl FnOnce(&mut Outbox)) -> Result<(), Failure> {
        let mut outbox = self.outbox.lock();
        if outbox.events.len() + outbox.timers.len() >= MOST_IN_OUTBOX {
            return Err(Failure::new(
                Code::LIMIT,
                format!("a call may have {MOST_IN_OUTBOX} events and timers at most"),
            ));
        }
        add(&mut outbox);
        Ok(())
    }
}

fn invalid(message: impl std::fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, message)
}

pub(crate) fn check_topic(topic: &str) -> Result<(), Failure> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if topic.len() > LONGEST_NAME || !topic.bytes().all(plain) {
        return Err(invalid(format!(
            "a topic is up to {LONGEST_NAME} letters, digits, '.', '_' and '-'"
        )));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Failure> {
    agentos_home::json::check_values(&format!("the {what}"), json.as_bytes())?;
    serde_json::from_str(json).map_err(|error| invalid(format!("the {what} is invalid: {error}")))
}

fn context(plugin: &Plugin, caller: &Caller, folders: Vec<Value>) -> Value {
    json!({
        "workspace": caller.workspace,
        "thread": caller.thread,
        "agent": caller.agent,
        "speaker": caller.speaker.as_ref().and_then(|speaker| speaker.name.as_ref()),
        "time_zone": zone::name(),
        "folders": folders,
        "settings": plugin.config.settings,
    })
}

fn log(context: &Context, mask: &Mask, id: &CallId, tool: &ToolName, level: &str, message: &str) {
    let level =
        ["debug", "warn", "error"].into_iter().find(|known| *known == level).unwrap_or("info");
    let mut message = message.to_owned();
    mask.text(&mut message);
    context.publish(ToolEvent::Log {
        id: id.clone(),
        tool: tool.clone(),
        level: level.into(),
        message,
    });
}

#[async_trait::async_trait]
impl Host for Capabilities {
    fn context(&self) -> String {
        let Job { rights, mounts, plugin, .. } = &*self.job;
        let folders = rights
            .grant()
            .paths()
            .map(|path| mounts.to_guest(path).to_string_lossy().into())
            .collect();
        let (mut context, orchestrator) =
            (context(plugin, &self.setting.caller, folders), &self.setting.orchestrator);
        if plugin.manifest.capabilities.timers {
            context["timers_fire"] = orchestrator.timers_fire().into();
        }
        if plugin.publishes(AGENT_TOPIC) == [true; 2] {
            let origin = Origin::new(&mounts.folder, &self.setting.caller);
            let id = origin.save(&orchestrator.registry.origins_of(&plugin.name));
            context["origin"] = id.map_err(|failure| orchestrator.announce(failure)).ok().into();
        }
        context.to_string()
    }

    fn log(&self, level: &str, message: &str) {
        log(
            &self.setting.context,
            &self.setting.mask,
            &self.job.call.id,
            &self.job.call.tool,
            level,
            message,
        );
    }

    fn progress(&self, done: u64, total: Option<u64>, message: &str) {
        let mut message = message.to_owned();
        self.setting.mask.text(&mut message);
        self.setting.context.publish(ToolEvent::Progress {
            id: self.job.call.id.clone(),
            done,
            total,
            message,
        });
    }

    fn publish(&self, topic: &str, payload: &str) -> Result<(), Failure> {
        check_topic(topic)?;
        let Setting { options, caller, .. } = &*self.setting;
        let is_errand =
            options.background && caller.agent.is_some() && self.job.delivery().is_none();
        if topic == AGENT_TOPIC && is_errand {
            let why = "An agent that a plugin started cannot start another.";
            return Err(self.deny("start an agent", why.into()));
        }
        let [asked, granted] = self.job.plugin.publishes(topic);
        // A manifest can ask only for `plugin.` topics, so no grant lets it pose as the host or the user.
        self.permit(Use {
            action: format!("publish {topic}"),
            needs: Effect::Write,
            asked,
            granted,
            grant: |grants: &mut Grants| grants.publish.push(topic.into()),
        })?;
        let mut payload = parse("payload", payload)?;
        self.setting.mask.json(&mut payload);
        self.add_to_outbox(|outbox| outbox.events.push((topic.into(), payload)))
    }

    fn set_timer(&self, id: &str, unix_millis: Option<u64>) -> Result<(), Failure> {
        self.permit(Use {
            action: "set timers".into(),
            needs: Effect::Write,
            asked: self.job.plugin.manifest.capabilities.timers,
            granted: self.job.plugin.config.grants.timers,
            grant: |grants: &mut Grants| grants.timers = true,
        })?;
        if id.len() > LONGEST_NAME {
            return Err(invalid(format!("a timer's id is up to {LONGEST_NAME} bytes")));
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
        models::complete(self, request).await
    }

    async fn embed(&self, request: &str) -> Result<String, Failure> {
        models::embed(self, request).await
    }

    async fn run(&self, request: &str, stdin: Vec<u8>) -> Result<CommandOutput, Failure> {
        commands::run(self, request, stdin).await
    }

    async fn fetch(
        &self,
        request: ::http::Request<Bytes>,
    ) -> Result<::http::Response<Bytes>, Failure> {
        let response = http::fetch(self, request).await?;
        self.setting.note_untrusted();
        Ok(response)
    }
}
