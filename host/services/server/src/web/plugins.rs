//! The routes that list, install and change plugins.

use std::sync::Arc;

use agentos_protocol::{
    Code, Failure,
    plugin::ListPlugins,
    plugin_management::{ChangePlugin, InstallPlugin, MAX_PLUGIN_BYTES, PluginChange},
};
use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Path, Query, State},
    http::Uri,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    WebState,
    api::{Reply, StateExtractor, parse, reply},
    guard,
    paging::Paging,
};
use crate::wire;

pub(super) const UPLOAD_PATH: &str = "/api/plugins/upload";
/// The fields of an upload's query that are text. The others are JSON.
const TEXT_FIELDS: [&str; 3] = ["source", "sha256", "name"];

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/api/plugins", get(list).post(install))
        .route(UPLOAD_PATH, post(upload))
        .route("/api/plugins/{name}/{action}", post(change))
}

async fn list(State(state): StateExtractor, paging: Paging) -> Reply {
    let plugins = state.server.request(ListPlugins).await?;
    Ok(paging.slice_by_name(plugins, |it| it["name"].as_str().unwrap_or_default().to_owned()))
}

async fn install(State(state): StateExtractor, body: Bytes) -> Reply {
    reply(state.server.request(InstallPlugin { options: parse(&body)?, upload: None }).await?)
}

async fn upload(State(state): StateExtractor, uri: Uri, body: Body) -> Reply {
    // First, since a client that is still sending would not see a refusal.
    let upload = Some(guard::read(body, MAX_PLUGIN_BYTES as usize).await?);
    let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&uri).map_err(wire::invalid)?;
    let field = |(key, text): (String, String)| {
        let json =
            serde_json::from_str(&text).ok().filter(|_| !TEXT_FIELDS.contains(&key.as_str()));
        (key, json.unwrap_or(Value::String(text)))
    };
    let options = wire::parse(pairs.into_iter().map(field).collect::<Map<_, _>>().into())?;
    reply(state.server.request(InstallPlugin { options, upload }).await?)
}

async fn change(
    State(state): StateExtractor,
    Path((name, action)): Path<(String, String)>,
    body: Bytes,
) -> Reply {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Fields {
        grants: Option<Value>,
        sha256: Option<String>,
        dry_run: bool,
    }

    let Fields { grants, sha256, dry_run } = parse(&body)?;
    let change = match (action.as_str(), grants, dry_run) {
        ("enable", None, false) => Ok(PluginChange::Enable),
        ("disable", None, false) => Ok(PluginChange::Disable),
        ("grant", Some(grants), false) => Ok(PluginChange::Grant(grants)),
        ("revoke", Some(grants), false) => Ok(PluginChange::Revoke(grants)),
        ("rollback", None, true) => Ok(PluginChange::PreviewRollback),
        ("rollback", None, false) => Ok(PluginChange::RollBack),
        ("enable" | "disable" | "grant" | "revoke" | "rollback", ..) => Err(wire::invalid(
            format!("wrong fields for {action}"),
        )
        .hint(
            "grant and revoke need `grants`, which no other takes. Only rollback takes `dry_run`.",
        )),
        _ => Err(Failure::new(Code::NOT_FOUND, format!("a plugin has no action {action:?}"))
            .hint("The actions are enable, disable, grant, revoke and rollback.")),
    }?;
    let name = name.parse().map_err(Failure::from)?;
    reply(state.server.request(ChangePlugin { name, change, sha256 }).await?)
}
