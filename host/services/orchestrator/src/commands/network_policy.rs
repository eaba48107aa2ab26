//! Judges a confined command's connections by its plugin's host rules, and asks while it waits.

use std::{
    collections::{BTreeSet, HashMap},
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use agentos_bus::blocking;
use agentos_network::{
    Hop, is_private,
    proxy::{ProxyPolicy, is_covered},
};
use agentos_protocol::{Failure, host_rule::HostRule, manifest::Effect, tool::ApprovalPolicy};
use parking_lot::Mutex;

use crate::{
    approval::{self, ApprovalReason},
    audit::{self, Check, Verdict},
    grant_checks::{PermissionRequest, agent_policy, denials},
    plugin_tool::PluginCall,
    request::RequestContext,
};

/// Past this, a command is only wearing the person down.
const MAX_QUESTIONS: usize = 12;
const MAX_REFUSALS: usize = 5;

pub(super) struct NetworkPolicy {
    request: Arc<RequestContext>,
    call: Arc<PluginCall>,
    /// The request whose front end can ask. A job has none between calls.
    asker: Mutex<Option<Arc<RequestContext>>>,
    /// The granted hosts, and those that the person has allowed.
    rules: Mutex<Vec<HostRule>>,
    /// Held while a question is open.
    answers: tokio::sync::Mutex<Answers>,
    reached: tokio::sync::Mutex<BTreeSet<String>>,
    refusals: Mutex<BTreeSet<String>>,
    was_cut_short: AtomicBool,
}

#[derive(Default)]
struct Answers {
    by_host: HashMap<String, Result<(), Failure>>,
    waited: Duration,
}

/// Lets a job's questions go to one request, until it is dropped.
pub(super) struct Asking<'a>(&'a NetworkPolicy);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        *self.0.asker.lock() = None;
    }
}

impl NetworkPolicy {
    pub(super) fn new(request: &Arc<RequestContext>, call: &Arc<PluginCall>) -> Self {
        // A tunnel hides its method, so a grant cannot tell that a dry run only reads.
        let granted = call.plugin.config.grants.net.iter().filter(|_| request.dry_run.is_none());
        Self {
            request: request.clone(),
            call: call.clone(),
            asker: Some(request.clone()).into(),
            rules: granted.chain(call.allowed_hosts(request)).cloned().collect::<Vec<_>>().into(),
            answers: Default::default(),
            reached: Default::default(),
            refusals: Mutex::default(),
            was_cut_short: AtomicBool::new(false),
        }
    }

    pub(super) fn ask_through(&self, request: &Arc<RequestContext>) -> Asking<'_> {
        *self.asker.lock() = Some(request.clone());
        Asking(self)
    }

    /// Waits until no question is open. Returns how long they have all taken.
    pub(super) async fn wait_for_answers(&self) -> Duration {
        self.answers.lock().await.waited
    }

    pub(super) fn take_refusals(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.refusals.lock())
    }

    /// Returns whether a connection was refused only because this is a dry run.
    pub(super) fn was_cut_short_by_dry_run(&self) -> bool {
        self.was_cut_short.load(Relaxed)
    }

    fn refuse(&self, host: &str, why: &str) -> Failure {
        self.refuse_as(host, why, false)
    }

    fn refuse_as(&self, host: &str, why: &str, unanswered: bool) -> Failure {
        let failure =
            Failure::denied(format!("{} may not reach {host}", self.call.call.tool)).hint(why);
        if self.remember(&failure) {
            audit::note(&self.request, &self.call.call, Verdict::Refused(Check::Running, &failure));
            self.request.report_refusal(&self.call.call, &failure, unanswered);
        }
        failure
    }

    /// Returns whether the refusal is a new one.
    fn remember(&self, failure: &Failure) -> bool {
        let mut refusals = self.refusals.lock();
        refusals.len() < MAX_REFUSALS && refusals.insert(failure.message.clone())
    }

    fn how_to_allow(&self, rule: &HostRule) -> String {
        match (&self.request.options.attached, &self.request.dry_run) {
            (Some(_), _) => {
                format!("To allow it: --allow-net {}", agentos_text::quote(&rule.to_string()))
            }
            (None, Some(_)) => {
                "A dry run has no network unless the user allows the host when asked.".into()
            }
            (None, None) => {
                denials::how_to_allow(&self.call.plugin.name, |it| it.net.push(rule.clone()))
            }
        }
    }

    async fn ask(&self, hop: &Hop, rule: HostRule) -> Result<(), Failure> {
        let host = rule.to_string();
        let mut answers = self.answers.lock().await;
        if let Some(answer) = answers.by_host.get(&host) {
            return answer.clone();
        }
        let is_dry_run = self.request.dry_run.is_some();
        // `--yes` is no decision about this machine's own services, or to act in a dry run.
        let can_decide = |asker: &Arc<RequestContext>| match asker.options.approvals {
            ApprovalPolicy::Ask => true,
            ApprovalPolicy::Approve => !is_dry_run && !is_private(&hop.url),
            ApprovalPolicy::Refuse => false,
        };
        let may_ask =
            self.call.plugin.config.grants.asking && answers.by_host.len() < MAX_QUESTIONS;
        let Some(asker) = self.asker.lock().clone().filter(|it| may_ask && can_decide(it)) else {
            self.was_cut_short.store(is_dry_run, Relaxed);
            return Err(self.refuse_as(&host, &self.how_to_allow(&rule), may_ask && !is_dry_run));
        };
        let reason = match is_dry_run {
            true => ApprovalReason::HostInDryRun(rule.clone()),
            false => ApprovalReason::Permission(PermissionRequest::Host(rule.clone())),
        };
        let started = Instant::now();
        let answer = approval::obtain(&asker, &self.call.call, reason, Vec::new()).await;
        answers.waited += started.elapsed();
        let answer =
            answer.map_err(|failure| failure.hint(format!("It would have reached {host}.")));
        match &answer {
            Ok(()) => self.rules.lock().push(rule),
            Err(failure) => {
                self.was_cut_short.store(is_dry_run, Relaxed);
                self.remember(failure);
            }
        }
        answers.by_host.insert(host, answer.clone());
        answer
    }

    /// Puts the use of a host in the audit trail and the history, before the first byte is sent.
    async fn record(&self, host: String) -> Result<(), Failure> {
        let mut reached = self.reached.lock().await;
        if !reached.contains(&host) {
            audit::write(&self.request, &self.call.call, Verdict::Reached(&host))?;
            let request = self.request.clone();
            let call = self.call.clone();
            blocking(move || call.record_external(&request, ", which used the network")).await?;
            self.request.orchestrator.trust.note_untrusted_input(&self.request);
            reached.insert(host);
        }
        Ok(())
    }
}

#[async_trait::async_trait]
impl ProxyPolicy for NetworkPolicy {
    fn rules(&self) -> Vec<HostRule> {
        self.rules.lock().clone()
    }

    async fn check(&self, hop: &Hop) -> Result<(), Failure> {
        let host = hop.authority();
        let rule =
            HostRule::for_url(&hop.url).ok_or_else(|| self.refuse(&host, "It is no host."))?;
        let allows = |rule: &HostRule| rule.allows(hop.method.as_str(), &hop.url);
        if let Some(why) = agent_policy::why_not_host(&self.request, allows) {
            return Err(self.refuse(&host, &why));
        }
        let asked = &self.call.plugin.manifest.capabilities.net;
        if !asked.iter().any(|rule| rule.parse().as_ref().is_ok_and(allows)) {
            return Err(
                self.refuse(&host, "Its manifest does not ask for that, so no grant can allow it.")
            );
        }
        if !hop.is_read_only() && self.call.max_effect() < Effect::External {
            return Err(self.refuse(
                &host,
                "A tunnel hides its method, so it takes the effect `external`, as a POST does.",
            ));
        }
        if !is_covered(&self.rules(), hop) {
            self.ask(hop, rule).await?;
        }
        self.record(host).await
    }

    fn refuse_private(&self, hop: &Hop, address: IpAddr) -> Failure {
        let literal = SocketAddr::new(address, hop.url.port_or_known_default().unwrap_or(80));
        let fix =
            literal.to_string().parse().map(|rule| self.how_to_allow(&rule)).unwrap_or_default();
        let why = format!(
            "{address} is a loopback or private address, which must be granted by itself.\n{fix}"
        );
        self.refuse(&hop.authority(), &why)
    }
}
