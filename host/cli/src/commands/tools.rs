//! `agentos tools`.

use agentos_protocol::{AgentName, Failure, agent::ListAgentTools, tool::ListTools};

use crate::{
    app::App,
    output::{self, Stream::Stdout},
    render::text,
};

/// Prints the tools of every plugin, or those that one agent is offered.
pub(super) async fn list(app: &mut App, agent: Option<AgentName>) -> Result<(), Failure> {
    let tools = match agent {
        Some(agent) => app.request(ListAgentTools(agent)).await?,
        None => app.request(ListTools::default()).await?,
    };
    if app.globals.json {
        return tools.iter().try_for_each(output::json);
    }
    if tools.is_empty() {
        output::notice("there are no tools to use");
    }
    let rows = tools.iter().map(|tool| {
        let summary = tool.description.split("\n\n").next().unwrap_or_default();
        [tool.name.to_string(), tool.effect.as_str().to_owned(), summary.to_owned()]
    });
    Stdout.write(&text::table(rows, Stdout.width()));
    Ok(())
}
