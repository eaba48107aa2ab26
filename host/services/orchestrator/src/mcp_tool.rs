//! A call to an MCP server's tool, through the same checks, audit and history as a plugin's.

use std::sync::{Arc, OnceLock};

use agentos_bus::blocking;
use agentos_mcp_client::Server;
use agentos_protocol::{Failure, manifest::Effect, tool::ToolCall};
use serde_json::{Value, json};

use crate::{
    approval::ApprovalReason,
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
    arguments: OnceLock<Value>,
}

impl McpCall {
    pub(crate) fn new(call: ToolCall, server: Arc<Server>) -> Self {
        let exclusive = (!server.is_safe(&call.tool)).then_some(ACTS_OUTSIDE);
        let footprint = Footprint { exclusive, ..Footprint::new(Effect::External) };
        Self { call, server, footprint, arguments: OnceLock::new() }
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
        self.arguments.get_or_init(|| arguments);
        Ok(())
    }

    fn approval_reasons(&self, _: &RequestContext) -> Vec<ApprovalReason> {
        let is_safe = self.server.is_safe(&self.call.tool);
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
        let this = self.clone();
        let recording = request.clone();
        blocking(move || commit::record_external(&recording, &this.call, "")).await?;
        let arguments = self.arguments.get().cloned().unwrap_or_default();
        let output = self.server.call(&request.context, &request.mask, &self.call, arguments).await;
        // A failure has the server's words in it too.
        request.orchestrator.trust.note_untrusted_input(&request);
        Ok(Step::Done(Completed { output: output?, changes: Vec::new() }))
    }
}
