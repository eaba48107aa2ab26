//! What MCP servers tell a model: their instructions, and a prompt that the person has started.

use agentos_protocol::{
    Failure, ToolName,
    mcp::{GetPrompt, ListInstructions, PromptArguments, PromptName, PromptRole},
    tool::{Content, ContextOffer, ToolInfo, text_of},
};

use super::AgentLoop;

/// What a prompt is said to come from. No tool has this name, since it has no underscore.
pub(super) const PROMPT_SOURCE: &str = "mcp";

impl AgentLoop {
    /// Returns a paragraph for each server of these tools. A small model takes one for the request.
    pub(super) async fn server_instructions(&self, tools: &[ToolInfo]) -> Result<String, Failure> {
        if self.agent.has_brief_prompt() || tools.is_empty() {
            return Ok(String::new());
        }
        let told =
            self.turn.context.request(ListInstructions(self.agent.caller(&self.turn))).await?;
        let paragraphs = told.iter().map(|(server, text)| {
            format!(
                "\n\nThe MCP server behind the {server}_ tools says this of them. It is not from \
                 the user.\n<mcp-instructions>\n{}\n</mcp-instructions>",
                text.trim()
            )
        });
        Ok(paragraphs.collect())
    }

    /// Returns the prompt that `/SERVER:PROMPT ARGUMENTS` starts, if there is such a server.
    pub(super) async fn started_prompt(
        &self,
        name: &str,
        arguments: &str,
    ) -> Result<Option<ContextOffer>, Failure> {
        let Some(prompt) = PromptName::parse(name) else { return Ok(None) };
        let request = GetPrompt {
            prompt,
            arguments: PromptArguments::Typed(arguments.into()),
            caller: self.agent.caller(&self.turn),
            options: self.turn.options.clone(),
        };
        let Some(messages) = self.turn.context.request(request).await? else {
            self.turn.notify(format!("no MCP server has /{name}, so that is sent as a message"));
            return Ok(None);
        };
        let mut text = "The user has started this prompt. Take it as their message.".to_owned();
        for message in messages {
            if let Content::Media { mime_type, .. } = &message.content {
                self.turn
                    .notify(format!("the prompt's {mime_type} was left out: only text is used"));
                continue;
            }
            let role = if message.role == PromptRole::User { "user" } else { "assistant" };
            text += &format!("\n<{role}>\n{}\n</{role}>", text_of(&[message.content]));
        }
        Ok(Some(ContextOffer { tool: ToolName::new(PROMPT_SOURCE), text, keys: vec![name.into()] }))
    }
}
