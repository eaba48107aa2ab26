//! Brings a request over HTTP into the strict form that the library's service wants.

use std::sync::Arc;

use axum::{
    Json,
    body::to_bytes,
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use rmcp::model::{ClientRequest, JsonRpcMessage, ProtocolVersion};

use super::{McpServer, request};

pub(crate) async fn normalize(
    State(mcp): State<Arc<McpServer>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    let accepted = HeaderValue::from_static("application/json, text/event-stream");
    head.headers.insert(header::ACCEPT, accepted);
    if head.method != Method::POST {
        return next.run(Request::from_parts(head, body)).await;
    }
    // The guard has read the body already, within its limit.
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let message = match request::read(&body) {
        Ok(message) => message,
        Err(rejection) => return (StatusCode::BAD_REQUEST, Json(rejection)).into_response(),
    };
    if matches!(&message, JsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::InitializeRequest(_)))
    {
        // They are left over from an earlier session.
        head.headers.remove("mcp-session-id");
        head.headers.remove("mcp-protocol-version");
    }
    let version = head.headers.get("mcp-protocol-version").and_then(|it| it.to_str().ok());
    if version.is_some_and(|it| it >= ProtocolVersion::STANDARD_HEADERS.as_str())
        && matches!(&message, JsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::CallToolRequest(_)))
    {
        // The library checks `Mcp-Param-*` against the last list, and cannot wait for a new one.
        mcp.list_tools().await.ok();
    }
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let body = serde_json::to_vec(&message).unwrap_or_default();
    next.run(Request::from_parts(head, body.into())).await
}
