//! `plugins_install`: shows a person what a plugin asks for, and installs those very bytes.

use agentos_home::Home;
use agentos_protocol::{Code, Failure, ToolName};
use agentos_registry::{
    Bundle, Candidate, Grants, Installation, Registry, requested_permissions, warnings,
};
use agentos_runtime::{BoxError, Files, Proposal, Tool};
use agentos_text as text;
use schemars::JsonSchema;
use serde::Deserialize;

/// It has no grants, since a model must not choose any.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The built .wasm file.
    file: String,
}

pub(super) fn tool(home: Home) -> Tool {
    let about = "Install a plugin that you have built, so that you can call its tools. The user is \
        shown its permissions, and asked.";
    let propose =
        move |Arguments { file }, files: &mut Files| propose(&home, &file, files.read(&file)?);
    Tool::proposing("plugins_install", about, propose).path("file")
}

fn propose(home: &Home, file: &str, wasm: Vec<u8>) -> Result<Proposal, BoxError> {
    // The runtime's own registry sees the change, as it would another process's.
    let registry = Registry::open(home, Bundle::default(), drop)?;
    let request = Installation { source: file.into(), replace: true, ..Installation::default() };
    let mut candidate = registry.examine_upload(&request, wasm)?;
    let replaces = check_name(&registry, &candidate)?;
    candidate.grant(&offered_grants(&candidate));
    Ok(Proposal::new(summary(&candidate, replaces), move || {
        let name = &candidate.name;
        if check_name(&registry, &candidate)? && !replaces {
            let problem = format!("another {name} was installed while the user was being asked");
            return Err(Failure::new(Code::CONFLICT, problem).into());
        }
        let plugin = registry.install(&candidate)?;
        let tools =
            plugin.manifest.tools.iter().map(|it| ToolName::join(name, &it.name).to_string());
        Ok(format!("Installed {name}. You can now call: {}", tools.collect::<Vec<_>>().join(", ")))
    }))
}

/// Returns whether an earlier build has the name. A plugin that the user got elsewhere is never
/// replaced.
fn check_name(registry: &Registry, candidate: &Candidate) -> Result<bool, Failure> {
    let name = &candidate.name;
    if registry.project_grants(name).is_some() {
        let problem = format!("this project has grants for a plugin called {name}");
        return Err(Failure::new(Code::CONFLICT, problem)
            .hint("Give yours another name, and build it again."));
    }
    if !registry.names()?.contains(name) {
        return Ok(false);
    }
    let source = registry.get(name).ok().and_then(|plugin| plugin.config.source.clone());
    if source.is_some_and(|source| source.starts_with("upload:")) {
        return Ok(true);
    }
    Err(Failure::new(Code::CONFLICT, format!("the user already has a plugin called {name}"))
        .hint("Give yours another name, and build it again."))
}

/// Returns what a yes grants. A command outside the sandbox has all the user's rights, so that
/// takes `plugins grant`.
fn offered_grants(candidate: &Candidate) -> Grants {
    Grants { commands: Vec::new(), ..candidate.missing_grants() }
}

fn summary(candidate: &Candidate, replaces: bool) -> String {
    let Candidate { name, manifest, config, .. } = candidate;
    let mut lines = vec![format!("would install {name} (SHA-256 {})", candidate.digest())];
    if replaces && candidate.displaces {
        lines.push(format!(
            "It replaces the installed {name}, and gets none of its grants, secrets or data."
        ));
    }
    for tool in &manifest.tools {
        lines.push(format!(
            "Tool: {} ({})",
            ToolName::join(name, &tool.name),
            tool.effect.as_str()
        ));
    }
    let permissions = requested_permissions(manifest, &config.grants);
    if permissions.is_empty() {
        lines.push("It asks for no permission.".into());
    }
    for permission in permissions {
        lines.push(match permission.granted {
            true => format!("It will be allowed to {}", permission.words),
            false => format!(
                "It asks to {}, and will not be allowed to. For that: agentos plugins grant {name} {}",
                permission.words, permission.flags
            ),
        });
    }
    if !config.grants.is_empty() {
        lines.push(format!("Grants: {}", config.grants.flags().join(" ")));
    }
    lines.extend(warnings(manifest));
    // The manifest's words must not start a line of their own, or act on the terminal.
    let plain =
        |line: &String| line.replace(|it: char| it.is_control() || text::is_unsafe(it), " ");
    lines.iter().map(plain).collect::<Vec<_>>().join("\n  ")
}
