//! The tools with which an agent writes, tries and installs a plugin of its own.
//!
//! None of them builds: that runs a stranger's code, so the agent does it with `shell_run`, where it
//! is confined like any other command.

mod install;
mod scaffold;
mod trial;

use agentos_home::Home;
use agentos_runtime::Tool;

/// Returns the tools, less those whose command, such as `plugins install`, is not enabled.
pub fn agent_tools(home: &Home, is_enabled: impl Fn(&str) -> bool) -> Vec<Tool> {
    let mut tools = Vec::new();
    if is_enabled("plugins new") {
        tools.push(scaffold::tool());
    }
    if is_enabled("plugins install") {
        tools.extend([trial::tool(), install::tool(home.clone())]);
    }
    tools.into_iter().map(Tool::for_agents).collect()
}
