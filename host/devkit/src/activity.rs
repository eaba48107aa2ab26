//! Picks one plugin's logs and failures out of the events of every process.

use agentos_protocol::{
    Event, Notification, PluginName, ToolName, event_queue::QueueEvent, tool::ToolEvent,
};

use crate::Report;

pub(crate) fn report_for(plugin: &PluginName, event: Event) -> Option<Report> {
    let is_ours = |tool: &ToolName| tool.split().is_some_and(|(owner, _)| owner == *plugin);
    match event.body {
        Notification::Tool(ToolEvent::Log { tool, level, message, .. }) if is_ours(&tool) => {
            Some(Report::Logged { tool, level, message })
        }
        Notification::Tool(ToolEvent::Failed { result, .. }) if is_ours(&result.tool) => {
            Some(Report::CallFailed { tool: result.tool, failure: result.outcome.err()? })
        }
        Notification::Queue(QueueEvent::HandlerFailed { plugin: owner, error })
            if owner == *plugin =>
        {
            Some(Report::HandlerFailed(error.message))
        }
        _ => None,
    }
}
