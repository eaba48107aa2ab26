//! What the agents behind a call leave of its plugin's rights, and why they refuse the rest.

use std::path::Path;

use agentos_overlay::{AccessMode, PathSet};
use agentos_protocol::{
    Failure, ToolName,
    host_rule::HostRule,
    policy::{AgentGrants, AgentPolicy},
};
use agentos_registry::granted_folders;

use super::denials::listed;
use crate::request::RequestContext;

pub(crate) fn check_tool(request: &RequestContext, tool: &ToolName) -> Result<(), Failure> {
    let caller = &request.caller;
    let Some(limit) = caller.limits.iter().rfind(|limit| !limit.allows(tool)) else {
        return Ok(());
    };
    let agent = caller.agent.as_ref().map_or("this agent", |agent| agent.as_str());
    let failure = Failure::denied(format!("{agent} may not use {tool}"));
    Err(match &limit.agent {
        own if *own == caller.agent => {
            failure.hint(format!("To allow it, add it to `tools` in {}", file(request, limit)))
        }
        Some(_) => failure.hint("It was started for an agent that may not."),
        None => failure.hint("This run is limited to other tools."),
    })
}

pub(crate) fn narrow(request: &RequestContext, grant: PathSet) -> PathSet {
    let agents = request.caller.limits.iter().filter_map(|limit| limit.grants.as_ref());
    let grant = agents.fold(grant, |grant, agent| grant.meet(&folders(request, agent)));
    outer_arguments(request).fold(grant, |grant, (_, paths)| grant.meet(paths))
}

/// A tool that is held to the paths in its arguments holds the tools that it calls to them too.
fn outer_arguments(request: &RequestContext) -> impl Iterator<Item = (&ToolName, &PathSet)> {
    let jobs = request.outer.iter().flat_map(|outer| outer.jobs());
    jobs.filter_map(|job| Some((&job.call.tool, job.rights.arguments()?)))
}

pub(crate) fn why_not_path(request: &RequestContext, path: &Path, writes: bool) -> Option<String> {
    let (key, need) =
        if writes { ("write", AccessMode::Write) } else { ("read", AccessMode::Read) };
    if let Some((tool, _)) = outer_arguments(request).find(|(_, paths)| !paths.allows(path, need)) {
        return Some(format!(
            "It was called by {tool}, which is held to the paths in its arguments."
        ));
    }
    why_not(request, key, |grants| {
        let only_read = grants.read.iter().filter(|path| !writes && !grants.write.contains(path));
        let held = only_read.chain(&grants.write);
        let held = held.map(|path| path.display().to_string()).collect();
        (!folders(request, grants).allows(path, need)).then_some(held)
    })
}

pub(crate) fn why_not_host(
    request: &RequestContext,
    allows: impl Fn(&HostRule) -> bool,
) -> Option<String> {
    why_not(request, "net", |AgentGrants { net, .. }| {
        (!net.iter().any(|rule| rule.parse().as_ref().is_ok_and(&allows))).then(|| net.clone())
    })
}

pub(crate) fn why_not_command(
    request: &RequestContext,
    covered: impl Fn(&[String]) -> bool,
) -> Option<String> {
    why_not(request, "commands", |AgentGrants { commands, .. }| {
        (!covered(commands)).then(|| commands.clone())
    })
}

/// `refuses` gives what an agent holds under `key`, if that is not enough.
fn why_not(
    request: &RequestContext,
    key: &str,
    refuses: impl Fn(&AgentGrants) -> Option<Vec<String>>,
) -> Option<String> {
    request.caller.limits.iter().rev().find_map(|limit| {
        let held = listed(refuses(limit.grants.as_ref()?)?.into_iter());
        let agent = limit.agent.clone().unwrap_or_default();
        let file = file(request, limit);
        Some(format!(
            "The agent {agent} is granted: {held}\nTo allow it, add it to `grants.{key}` in {file}"
        ))
    })
}

fn folders(request: &RequestContext, AgentGrants { read, write, .. }: &AgentGrants) -> PathSet {
    granted_folders(read, write, &request.options.folder)
}

fn file(request: &RequestContext, limit: &AgentPolicy) -> String {
    let name = format!("{}.yaml", limit.agent.clone().unwrap_or_default());
    request.orchestrator.home.agents().join(name).display().to_string()
}
