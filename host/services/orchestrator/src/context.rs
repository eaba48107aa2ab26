//! Calls the tools that offer context for a message to an agent.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_home::text::shorten;
use agentos_protocol::{
    CallId, Code, Failure, ToolName,
    tool::{GatherContext, ToolCall, text_of},
};
use serde_json::json;

use crate::{Orchestrator, blocking, execute, job::Setting, prepare::Preparer};

/// Of the message that a tool is given, and of what it gives back.
const LONGEST: usize = 16 << 10;

impl Orchestrator {
    /// A tool that fails is reported, and the turn goes on without it.
    pub(crate) async fn gather(
        self: Arc<Self>,
        GatherContext { mut message, caller, options }: GatherContext,
        context: Context,
    ) -> Result<Vec<(ToolName, String)>, Failure> {
        shorten(&mut message, LONGEST);
        let setting = Setting::new(self.clone(), context, caller, options)?;
        let (this, mut found) = (self.clone(), Vec::new());
        for plugin in blocking(move || this.registry.enabled()).await? {
            let offered =
                plugin.manifest.tools.iter().filter(|it| it.context && plugin.hears_messages());
            let names = offered.map(|tool| ToolName::join(&plugin.name, &tool.name));
            for tool in names.filter(|tool| setting.caller.may_use(tool)).collect::<Vec<_>>() {
                match ask(&setting, &tool, &message).await {
                    Ok(text) if text.trim().is_empty() => {}
                    Ok(text) => found.push((tool, text)),
                    Err(failure) if failure.code == Code::CANCELLED => return Err(failure),
                    Err(failure) => {
                        self.announce(
                            Failure::failed(format!("{tool} gave no context")).hint(failure),
                        );
                    }
                }
            }
        }
        Ok(found)
    }
}

async fn ask(setting: &Arc<Setting>, tool: &ToolName, message: &str) -> Result<String, Failure> {
    let arguments = json!({"message": message});
    let (call, preparing) =
        (ToolCall { id: CallId::random(), tool: tool.clone(), arguments }, setting.clone());
    let job = blocking(move || Preparer::new(&preparing).call(&call).map_err(|it| it.failure));
    let mut text = text_of(&execute::handle(setting, &Arc::new(job.await?)).await?.output.content);
    setting.mask.text(&mut text);
    shorten(&mut text, LONGEST);
    Ok(text)
}
