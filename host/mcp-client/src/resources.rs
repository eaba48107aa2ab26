//! A server's resources, and the two tools through which everyone reaches them.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{
    Failure, ToolName,
    mcp::{LIST_RESOURCES_TOOL, READ_RESOURCE_TOOL, ResourceInfo},
    tool::{Content, ToolOutput},
};
use rmcp::model::{
    ClientRequest, ListResourceTemplatesRequest, ListResourcesRequest, ReadResourceRequest,
    ReadResourceRequestParams, Tool,
};
use serde_json::{Value, json};

use crate::{
    Requester, Server, message,
    pages::{identifier, label},
    request::Inputs,
    result,
};

const MAX_URI_BYTES: usize = 2048;

/// Returns the tools that a server with resources gets besides its own.
pub(crate) fn tools(server: &str) -> Vec<Tool> {
    let tools = json!([
        {
            "name": LIST_RESOURCES_TOOL,
            "description": format!("List the resources (documents and data) of the MCP server {server}, with their URIs."),
            "inputSchema": {"type": "object", "properties": {}, "additionalProperties": false},
            "annotations": {"readOnlyHint": true},
        },
        {
            "name": READ_RESOURCE_TOOL,
            "description": format!("Read one resource of the MCP server {server}."),
            "inputSchema": {
                "type": "object",
                "properties": {"uri": {"type": "string", "description": "From the list or a result, or a template filled in."}},
                "required": ["uri"],
                "additionalProperties": false,
            },
            "annotations": {"readOnlyHint": true},
        },
    ]);
    serde_json::from_value(tools).unwrap_or_default()
}

/// Returns whether this is one of the tools that list and read resources.
pub fn is_resource_tool(tool: &ToolName) -> bool {
    tool.split().is_some_and(|(_, name)| [LIST_RESOURCES_TOOL, READ_RESOURCE_TOOL].contains(&name))
}

impl Server {
    /// Returns the server's resources, and then its templates.
    pub async fn resources(
        self: &Arc<Self>,
        context: &Context,
    ) -> Result<Vec<ResourceInfo>, Failure> {
        let plain = self.list_items(context, "resources", |params| {
            ClientRequest::ListResourcesRequest(ListResourcesRequest::with_param(params))
        });
        let plain = plain.await?;
        let templates = self.list_items(context, "resourceTemplates", |params| {
            ClientRequest::ListResourceTemplatesRequest(ListResourceTemplatesRequest::with_param(
                params,
            ))
        });
        let templates = templates.await?;
        let describe = |item: &Value, is_template| {
            Some(ResourceInfo {
                server: self.prefix.clone(),
                uri: identifier(
                    &item[if is_template { "uriTemplate" } else { "uri" }],
                    MAX_URI_BYTES,
                )?,
                is_template,
                name: label(&item["name"]),
                description: label(&item["description"]),
                mime_type: Some(label(&item["mimeType"])).filter(|it| !it.is_empty()),
            })
        };
        let plain = plain.iter().filter_map(|item| describe(item, false));
        Ok(plain.chain(templates.iter().filter_map(|item| describe(item, true))).collect())
    }

    /// Returns whether the call lists resources, or reads one that is listed. The server then gets
    /// only its own words back. Any other URI could carry a model's data out.
    pub async fn only_reads_listed(
        self: &Arc<Self>,
        context: &Context,
        tool: &ToolName,
        arguments: &Value,
    ) -> Result<bool, Failure> {
        Ok(match tool.split().map_or("", |(_, name)| name) {
            LIST_RESOURCES_TOOL => true,
            READ_RESOURCE_TOOL => {
                self.resources(context).await?.iter().any(|it| arguments["uri"] == it.uri)
            }
            _ => false,
        })
    }

    pub(crate) async fn describe_resources(
        self: &Arc<Self>,
        context: &Context,
    ) -> Result<ToolOutput, Failure> {
        let resources = self.resources(context).await?;
        let line = |ResourceInfo { uri, name, description, is_template, .. }: &ResourceInfo| {
            let kind = if *is_template { " (template)" } else { "" };
            let gap = if description.is_empty() { "" } else { ": " };
            format!("{uri}{kind} {name}{gap}{description}").replace(char::is_control, " ")
        };
        let text = match resources.as_slice() {
            [] => "It has no resources now.".to_owned(),
            all => all.iter().map(line).collect::<Vec<_>>().join("\n"),
        };
        self.check_size("the list of resources", text.len())?;
        Ok(ToolOutput { data: Some(json!({"items": resources})), ..ToolOutput::from_text(text) })
    }

    /// The output has one piece for each item of its data's `contents`.
    pub(crate) async fn read_resource(
        self: &Arc<Self>,
        requester: &Arc<dyn Requester>,
        arguments: &Value,
    ) -> Result<ToolOutput, Failure> {
        let uri = arguments["uri"].as_str().unwrap_or_default();
        let build = |inputs: Inputs| {
            let mut params = ReadResourceRequestParams::new(uri);
            params.input_responses = inputs.responses;
            params.request_state = inputs.state;
            ClientRequest::ReadResourceRequest(ReadResourceRequest::new(params))
        };
        let answer = self.request(requester, build).await?;
        let items = message::untyped(&answer).and_then(|it| it["contents"].as_array());
        let items = items.ok_or_else(|| {
            Failure::failed(format!("MCP server {}: its answer is no resource", self.name))
        })?;
        let mut content = Vec::new();
        let mut described = Vec::new();
        for item in items {
            let mut fields = json!({"uri": item["uri"].as_str().unwrap_or(uri)});
            if let Some(mime_type) = item["mimeType"].as_str() {
                fields["mimeType"] = mime_type.into();
            }
            content.push(match (item["text"].as_str(), item["blob"].as_str()) {
                (None, Some(blob)) => Content::Media {
                    mime_type: item["mimeType"].as_str().unwrap_or(result::BINARY).into(),
                    base64: blob.into(),
                },
                (text, _) => {
                    fields["text"] = text.unwrap_or_default().into();
                    Content::Text { text: text.unwrap_or_default().into() }
                }
            });
            described.push(fields);
        }
        self.check_size("the resource", result::size_of_pieces(&content))?;
        Ok(ToolOutput { content, data: Some(json!({"contents": described})), skipped: false })
    }
}
