//! A call to one of a server's tools.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure, ToolName,
    mcp::{LIST_RESOURCES_TOOL, READ_RESOURCE_TOOL},
    tool::{ToolInfo, ToolOutput},
};
use agentos_text as text;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, ServerResult};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{Requester, Server, request::Inputs, result};

impl Server {
    /// Returns the server's tools once it is up, within the time that a call has.
    pub async fn tools(self: &Arc<Self>, context: &Context) -> Result<Arc<[ToolInfo]>, Failure> {
        self.within(context, &Notify::new(), self.connected()).await.map(|(_, tools)| tools)
    }

    /// Calls a tool with arguments that have been checked.
    pub async fn call(
        self: &Arc<Self>,
        requester: &Arc<dyn Requester>,
        tool: &ToolName,
        arguments: Value,
    ) -> Result<ToolOutput, Failure> {
        let name = match tool.split().map_or("", |(_, name)| name) {
            LIST_RESOURCES_TOOL => return self.describe_resources(requester.context()).await,
            READ_RESOURCE_TOOL => return self.read_resource(requester, &arguments).await,
            name => name,
        };
        let build = |inputs: Inputs| {
            let mut params = CallToolRequestParams::new(name.to_owned());
            params.arguments = arguments.as_object().cloned();
            params.input_responses = inputs.responses;
            params.request_state = inputs.state;
            ClientRequest::CallToolRequest(CallToolRequest::new(params))
        };
        let ServerResult::CallToolResult(result) = self.request(requester, build).await? else {
            return Err(Failure::failed(format!("{tool} gave something that is no result")));
        };
        self.check_size(&format!("{tool}'s result"), result::size_without_images(&result))?;
        result::convert(result)
    }

    pub(crate) fn check_size(&self, what: &str, bytes: usize) -> Result<(), Failure> {
        let limit = u64::from(self.confiner.home.config().limits.output_kib) << 10;
        if bytes as u64 <= limit {
            return Ok(());
        }
        Err(Failure::new(Code::LIMIT, format!("{what} is over the limit of {}", text::size(limit)))
            .hint("To allow more, raise limits.output_kib in config.yaml."))
    }
}
