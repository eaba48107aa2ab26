//! The dashboard's files, which the build embeds.

use agentos_protocol::{Code, Failure};
use axum::{
    http::{Method, Uri, header},
    response::IntoResponse,
};

use super::guard::ApiError;

/// Each file's name, content type and text.
static FILES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/dashboard.rs"));

pub(super) async fn file(method: Method, uri: Uri) -> Result<impl IntoResponse, ApiError> {
    let wanted = uri.path().strip_prefix('/').filter(|it| !it.is_empty()).unwrap_or("index.html");
    let found = FILES.iter().find(|(name, ..)| *name == wanted && method.is_safe());
    let (_, kind, text) = found.ok_or_else(|| {
        Failure::new(Code::NOT_FOUND, format!("there is no route {method} {}", uri.path()))
    })?;
    Ok(([(header::CONTENT_TYPE, *kind)], *text))
}
