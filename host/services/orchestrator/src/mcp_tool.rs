//! A call to an MCP server's tool, through the same checks, audit and history as a plugin's.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use agentos_bus::{Context, blocking};
use agentos_mcp_client::{FormAnswer, Requester, Server, is_resource_tool};
use agentos_protocol::{
    CallId, Failure, form::Form, manifest::Effect, secret::Mask, tool::ToolCall,
};
use serde_json::{Value, json};

use crate::{
    approval::{self, ApprovalReason},
    arguments,
    audit::Check,
    catalog::no_such_tool,
    commit,
    grant_checks::agent_policy,
    handler::{ACTS_OUTSIDE, Attempt, Completed, Footprint, Permit, Refusal, Step, ToolHandler},
    request::RequestContext,
};

pub(crate) struct McpCall {
    call: ToolCall,
    server: Arc<Server>,
    footprint: Footprint,
    /// Set by the check, which needs the server to be up for the tool's schema.
    checked: OnceLock<Checked>,
}

struct Checked {
    arguments: Value,
    /// The call reads a resource that the server has listed, and so can neither act nor leak.
    only_reads: bool,
}

/// Joins a request to a server with the call that it is made for.
pub(crate) struct McpRequester {
    pub(crate) request: Arc<RequestContext>,
    pub(crate) call: ToolCall,
}

#[async_trait::async_trait]
impl Requester for McpRequester {
    fn context(&self) -> &Context {
        &self.request.context
    }

    fn call_id(&self) -> &CallId {
        &self.call.id
    }

    fn mask(&self) -> &Mask {
        &self.request.mask
    }

    fn folder(&self) -> &Path {
        &self.request.options.folder
    }

    async fn ask(&self, form: Form) -> FormAnswer {
        approval::fill_in(&self.request, &self.call, form).await
    }
}

impl McpCall {
    pub(crate) fn new(call: ToolCall, server: Arc<Server>) -> Self {
        let exclusive =
            (!server.is_safe(&call.tool) && !is_resource_tool(&call.tool)).then_some(ACTS_OUTSIDE);
        let footprint = Footprint { exclusive, ..Footprint::new(Effect::External) };
        Self { call, server, footprint, checked: OnceLock::new() }
    }

    fn only_reads(&self) -> bool {
        self.checked.get().is_some_and(|checked| checked.only_reads)
    }

    async fn check_arguments(&self, request: &RequestContext) -> Result<Value, Failure> {
        let ToolCall { tool: name, arguments, .. } = &self.call;
        let tools = self.server.tools(&request.context).await?;
        let Some(tool) = tools.iter().find(|tool| tool.name == *name) else {
            let known: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
            return Err(no_such_tool(name, &known));
        };
        // A schema that cannot be compiled here is left to the server, which checks in any case.
        let validator = jsonschema::validator_for(&tool.parameters)
            .or_else(|_| jsonschema::validator_for(&json!({"type": "object"})))
            .map_err(Failure::failed)?;
        arguments::check(name, arguments, &tool.parameters, &validator)
    }
}

#[async_trait::async_trait]
impl ToolHandler for McpCall {
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }

    /// The agent's list comes first here, so that a call which it forbids starts no server.
    async fn check(&self, request: &RequestContext) -> Result<(), Refusal> {
        let tool = &self.call.tool;
        agent_policy::check_tool(request, tool).map_err(Refusal::at(Check::Tools))?;
        self.server.check_folder(&request.options.folder).map_err(Refusal::at(Check::Grants))?;
        if !self.server.admits(&request.caller) {
            let problem = format!("an agent with `grants` may not use {tool}");
            let fix = format!(
                "Grants cannot bind a server. To allow it, add {} to `tools`.",
                self.server.prefix()
            );
            return Err(Refusal {
                check: Check::Grants,
                failure: Failure::denied(problem).hint(fix),
            });
        }
        let arguments = self.check_arguments(request).await.map_err(Refusal::at(Check::Schema))?;
        let only_reads = self.server.only_reads_listed(&request.context, tool, &arguments).await;
        self.checked.get_or_init(|| Checked { arguments, only_reads: only_reads == Ok(true) });
        Ok(())
    }

    fn approval_reasons(&self, _: &RequestContext) -> Vec<ApprovalReason> {
        let is_safe = self.server.is_safe(&self.call.tool) || self.only_reads();
        Vec::from_iter((!is_safe).then(|| ApprovalReason::McpServer(self.server.name().into())))
    }

    async fn acquire_permit(&self, _: &RequestContext) -> Result<Permit, Failure> {
        Ok(Arc::new(self.server.acquire_slot().await?))
    }

    async fn attempt(
        self: Arc<Self>,
        request: Arc<RequestContext>,
        _: Attempt,
    ) -> Result<Step, Failure> {
        if !self.only_reads() {
            let this = self.clone();
            let recording = request.clone();
            blocking(move || commit::record_external(&recording, &this.call, "")).await?;
        }
        let arguments = self.checked.get().map(|it| it.arguments.clone()).unwrap_or_default();
        let requester: Arc<dyn Requester> =
            Arc::new(McpRequester { request: request.clone(), call: self.call.clone() });
        let output = self.server.call(&requester, &self.call.tool, arguments).await;
        // A failure has the server's words in it too.
        request.orchestrator.trust.note_untrusted_input(&request);
        Ok(Step::Done(Completed { output: output?, changes: Vec::new() }))
    }
}
