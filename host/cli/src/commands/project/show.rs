//! A project, as a person or a script sees it. A stranger wrote it, so nothing is cut short, and
//! every line of theirs is indented under one of ours.

use std::{collections::BTreeSet, path::Path};

use agentos_home::{config::McpServer, project::PROJECT_FILE, variables, yaml};
use agentos_protocol::{Failure, PluginName};
use agentos_registry::{Grants, PluginChange, ProjectPlugin, ProjectReview};
use serde_json::{Map, Value, json};

use crate::{
    commands::plugins,
    output::{BOLD, PLAIN, Stream, YELLOW},
    render::text,
};

pub(super) fn as_json(review: &ProjectReview) -> Value {
    let plugin = |it: &ProjectPlugin| {
        let signer = it.config.signer.as_ref().map(ToString::to_string);
        json!({"source": it.source(), "sha256": it.sha256, "signer": signer, "grants": it.config.grants})
    };
    let plugins: Map<_, _> =
        review.plugins.iter().map(|(name, it)| (name.to_string(), plugin(it))).collect();
    json!({
        "root": review.acceptance.root.to_string_lossy(),
        "accepted": review.has_accepted_files(),
        "changed": review.changed.clone().unwrap_or_default(),
        "plugins": plugins,
        "grants": review.grants,
        "agents": review.acceptance.agents,
        "mcpServers": review.acceptance.mcp_servers,
    })
}

/// Prints the agents first, so that grants and commands are what is on the screen at the question.
pub(super) fn review(stream: Stream, review: &ProjectReview) -> Result<(), Failure> {
    let heading = |text: String| stream.println(BOLD, &text::one_line(&text, usize::MAX));
    let detail = |style, text: String| {
        stream.println(style, &format!("  {}", text::one_line(&text, usize::MAX)));
    };
    let quoted =
        |text: &str| text.lines().for_each(|line| stream.println(PLAIN, &format!("  | {line}")));
    let grants = |grants: &Grants| {
        grants.flags().into_iter().for_each(|flag| detail(YELLOW, format!("Grant: {flag}")));
    };
    let acceptance = &review.acceptance;
    heading(acceptance.root.join(PROJECT_FILE).display().to_string());
    for (name, definition) in &acceptance.agents {
        heading(format!("Agent {name}"));
        quoted(definition);
    }
    for (name, plugin) in &review.plugins {
        let config = &plugin.config;
        heading(format!("Plugin {name}, from {}", plugin.source()));
        match plugin.sha256 {
            Some(sha256) => detail(PLAIN, format!("SHA-256: {sha256}")),
            None => detail(YELLOW, "Not locked: it gets the build that its source has now".into()),
        }
        config.signer.iter().for_each(|signer| detail(PLAIN, format!("Signer: {signer}")));
        config.call_seconds.iter().for_each(|it| detail(PLAIN, format!("Timeout: {it} s")));
        config.exports.iter().for_each(|it| detail(PLAIN, format!("Exports: {}", it.join(", "))));
        if config.read_only {
            detail(PLAIN, "Read-only".into());
        }
        if !config.settings.is_empty() {
            detail(PLAIN, format!("Settings: {}", json!(config.settings)));
        }
        grants(&config.grants);
    }
    for (name, added) in &review.grants {
        heading(format!("Your own plugin {name}, while you work in this project"));
        grants(added);
    }
    for (name, server) in &acceptance.mcp_servers {
        heading(format!("MCP server {name}"));
        quoted(&yaml::render(server, Path::new(PROJECT_FILE))?);
        cautions(server).into_iter().for_each(|caution| detail(YELLOW, caution));
    }
    for (kind, name) in &review.hidden {
        heading(format!("In this project, its {kind} {name} takes the place of your own"));
    }
    let status = match review.changed.as_deref() {
        None => "You have not accepted it.".into(),
        Some([]) => "You have accepted these files.".into(),
        Some(changed) => {
            let names: Vec<_> = changed.iter().map(|path| path.display()).collect();
            format!("Changed since you accepted it: {}", text::comma_list(&names))
        }
    };
    heading(status);
    Ok(())
}

pub(super) fn change(name: &PluginName, change: &PluginChange) {
    let words = match change {
        PluginChange::Updated(_) => "gets another build",
        PluginChange::Displaced => {
            "has another source: its secrets are deleted, and its data is set aside"
        }
        PluginChange::Removed => "is removed, and its secrets are deleted",
        PluginChange::Restored => {
            "is installed, enabled and granted as the project declares, in place of your changes"
        }
    };
    Stream::Stderr.println(BOLD, &format!("{name} {words}"));
    if let PluginChange::Updated(changes) = change {
        plugins::show::changes(name, changes);
    }
}

fn cautions(server: &McpServer) -> Vec<String> {
    let mut cautions = Vec::new();
    if server.command.is_some() {
        cautions.push(match (&server.grants, server.confine) {
            (_, Some(false)) => "It runs a command with all your rights.".into(),
            (None, _) => {
                "It runs a command that can use the network, and change your files.".into()
            }
            (Some(_), _) => {
                "It runs a command, held to its grants where commands can be confined.".into()
            }
        });
    }
    if !server.safe.is_empty() {
        cautions.push("The tools in `safe` run without asking.".into());
    }
    let texts =
        [&server.command, &server.cwd, &server.url].into_iter().flatten().chain(&server.args);
    let texts = texts.chain(server.env.values()).chain(server.headers.values());
    let texts = texts
        .chain(&server.oauth.client_id)
        .chain(&server.oauth.client_secret)
        .chain(&server.roots);
    let names = Vec::from_iter(texts.flat_map(|it| variables::names(it)).collect::<BTreeSet<_>>());
    if !names.is_empty() {
        cautions
            .push(format!("It is given your environment variables: {}", text::comma_list(&names)));
    }
    cautions
}
