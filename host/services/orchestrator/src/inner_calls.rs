//! The calls that a running plugin makes to other tools.
//!
//! Each goes through the pipeline, for the same caller and under the outer call's id. It runs on the
//! outer call's thread and in its slot, and its changes land with the outer call's or not at all.

use std::{collections::HashSet, iter, mem, sync::Arc};

use agentos_bus::blocking;
use agentos_overlay::{OuterFiles, Overlay};
use agentos_protocol::{
    Failure, ToolName,
    manifest::Effect,
    recording::ExchangeKind,
    tool::{ListTools, ToolCall, ToolInfo},
};
use agentos_sandbox::Deadline;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    audit::{self, Check, Verdict},
    catalog,
    grant_checks::denials,
    handler::PreparedCall,
    pipeline,
    plugin_tool::{InnerWork, MountedPlugins, PluginCall, Preparer},
    request::RequestContext,
};

/// What inner calls know of the call that makes them.
pub(crate) struct OuterCall {
    pub(crate) job: Arc<PluginCall>,
    pub(crate) files: OuterFiles,
    pub(crate) deadline: Deadline,
    /// What the inner calls have left for the outer call's commit, apart from files.
    pub(crate) work: Arc<InnerWork>,
    /// The calls that are waiting for it, nearest first.
    callers: Vec<Arc<PluginCall>>,
}

impl OuterCall {
    /// Returns this call, and then each that is waiting for it.
    pub(crate) fn jobs(&self) -> impl Iterator<Item = &Arc<PluginCall>> {
        iter::once(&self.job).chain(&self.callers)
    }
}

/// A result as the calling plugin gets it.
#[derive(Serialize, Deserialize)]
pub(crate) struct InnerResult {
    text: String,
    data: Option<Value>,
    #[serde(default)]
    pub(crate) skipped: bool,
}

/// Makes the inner calls of one attempt.
pub(crate) struct InnerCalls {
    request: Arc<RequestContext>,
    /// The request that the outer call belongs to, which may itself be an inner one.
    outer_request: Arc<RequestContext>,
    outer: Arc<OuterCall>,
    plugins: MountedPlugins,
    /// The tools that have been found once, and so can be again with nothing to load.
    found: HashSet<ToolName>,
}

impl InnerCalls {
    pub(crate) fn new(
        request: &Arc<RequestContext>,
        job: &Arc<PluginCall>,
        work: &Arc<InnerWork>,
        overlay: &Overlay,
        deadline: &Deadline,
    ) -> Self {
        let outer = Arc::new(OuterCall {
            job: job.clone(),
            files: OuterFiles::of(overlay),
            deadline: deadline.clone(),
            work: work.clone(),
            callers: request.outer.iter().flat_map(|outer| outer.jobs()).cloned().collect(),
        });
        let outer_request = request.clone();
        let request = request.within(outer.clone());
        Self {
            request,
            outer_request,
            outer,
            plugins: MountedPlugins::default(),
            found: HashSet::new(),
        }
    }

    pub(crate) async fn call(
        &mut self,
        tool: ToolName,
        arguments: Value,
        overlay: &mut Overlay,
    ) -> Result<InnerResult, Failure> {
        let call = ToolCall { id: self.outer.job.call.id.clone(), tool, arguments };
        let request = self.request.clone();
        let registry = &request.orchestrator.plugins.registry;
        let is_bundled = || call.tool.split().is_some_and(|(name, _)| registry.is_bundled(&name));
        // A replay has no other tools, so it gets their results as it does a server's replies.
        let Some(tape) = request.tape.clone().filter(|_| !is_bundled()) else {
            return self.run(request, call, overlay).await;
        };
        let asked = json!({"tool": call.tool, "arguments": call.arguments});
        let untaped = Arc::new(RequestContext { tape: None, ..RequestContext::clone(&request) });
        tape.exchange(ExchangeKind::Tool, asked, Box::pin(self.run(untaped, call, overlay))).await
    }

    async fn run(
        &mut self,
        request: Arc<RequestContext>,
        call: ToolCall,
        overlay: &mut Overlay,
    ) -> Result<InnerResult, Failure> {
        let outer = self.outer.clone();
        let refuse = |call: &ToolCall, check, failure: Failure| {
            audit::note(&request, call, Verdict::Refused(check, &failure));
            failure
        };
        check_grants(&self.outer_request, &outer.job, &call.tool)
            .map_err(|failure| refuse(&call, Check::Grants, failure))?;
        let _loan = outer.files.borrow(overlay);
        let PreparedCall { call, handler } = self.prepare(call).await?;
        let handler = handler.map_err(|it| refuse(&call, it.check, it.failure))?;
        let effect = handler.footprint().effect;
        check_effect(&outer.job, &call.tool, effect)
            .map_err(|failure| refuse(&call, Check::Grants, failure))?;
        if effect == Effect::External && request.dry_run.is_none() {
            outer.job.forbid_rerun();
        }
        let output = pipeline::run_quietly(&request, &call, handler).await?.output;
        Ok(InnerResult { text: output.text(), data: output.data, skipped: output.skipped })
    }

    /// Loading a plugin may compile it, which is no work for a guest's stack or its clock.
    async fn prepare(&mut self, call: ToolCall) -> Result<PreparedCall, Failure> {
        let is_loaded = self.found.contains(&call.tool);
        let request = self.request.clone();
        let plugins = mem::take(&mut self.plugins);
        let resolve = move || {
            let mut preparer = Preparer::resume(&request, plugins);
            let prepared = catalog::resolve(&request, &mut preparer, call);
            Ok((prepared, preparer.into_plugins()))
        };
        let prepared;
        (prepared, self.plugins) = match is_loaded {
            true => resolve()?,
            false => self.outer.deadline.paused(blocking(resolve)).await?,
        };
        if prepared.handler.is_ok() && !is_loaded {
            self.found.insert(prepared.call.tool.clone());
        }
        Ok(prepared)
    }
}

/// Returns the tools that `job` may call.
pub(crate) async fn available(
    request: &RequestContext,
    job: &PluginCall,
) -> Result<Vec<ToolInfo>, Failure> {
    if !job.plugin.calls_tools() {
        return Ok(Vec::new());
    }
    let list = ListTools { caller: request.caller.clone() };
    let mut tools =
        catalog::list_tools(request.orchestrator.clone(), list, request.context.clone()).await?;
    tools.retain(|tool| {
        check_grants(request, job, &tool.name)
            .and(check_effect(job, &tool.name, tool.effect))
            .is_ok()
    });
    Ok(tools)
}

/// Every plugin that is waiting for the call must be allowed to make it, or one could gain by way
/// of another what it is not granted.
fn check_grants(
    request: &RequestContext,
    job: &PluginCall,
    tool: &ToolName,
) -> Result<(), Failure> {
    for caller in
        iter::once(job).chain(request.outer.iter().flat_map(|outer| outer.jobs()).map(Arc::as_ref))
    {
        let plugin = &caller.plugin;
        let why = match plugin.calls(tool) {
            // A service's memory would not know what its second instance had changed.
            _ if tool.split().is_some_and(|(owner, _)| owner == plugin.name) => {
                "A plugin cannot call its own tools.".into()
            }
            [false, _] => "Its manifest does not ask for that, so no grant can allow it.".into(),
            [true, false] => {
                denials::how_to_allow(&plugin.name, |grants| grants.calls.push(tool.to_string()))
            }
            [true, true] => continue,
        };
        return Err(Failure::denied(format!("{} may not call {tool}", caller.call.tool)).hint(why));
    }
    Ok(())
}

fn check_effect(job: &PluginCall, tool: &ToolName, effect: Effect) -> Result<(), Failure> {
    if job.effect() != Effect::Read || effect == Effect::Read {
        return Ok(());
    }
    Err(Failure::denied(format!("{} may not call {tool}", job.call.tool))
        .hint(format!("Its effect is `read`, and that call's is `{}`.", effect.as_str())))
}
