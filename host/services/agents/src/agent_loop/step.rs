//! The request for one step of the loop: what the model is told, and which tools it is shown.

use std::collections::HashSet;

use agentos_protocol::{Failure, message::Message, model::Completion, tool::ToolInfo};

use super::{AgentLoop, Prompt, RequestKind, ToolSet};
use crate::{brief_prompt, tool_selection};

impl AgentLoop {
    pub(super) fn described_tools(&self, tools: &ToolSet) -> Vec<ToolInfo> {
        let agent = &self.agent;
        let history = &self.conversation.messages;
        if agent.has_brief_prompt() {
            return brief_prompt::tools(&tools.available, history);
        }
        let is_listed = agent.definition.tools.is_some();
        tool_selection::describe(&tools.available, is_listed, &agent.model, history)
    }

    pub(super) async fn step(
        &mut self,
        tools: &ToolSet,
        answer_only: bool,
    ) -> Result<Completion, Failure> {
        let name = &self.agent.name;
        let mut setting = self.agent.setting(&self.turn) + self.memory_prompt(&tools.available);
        if self.conversation.has_other_agents(name) {
            setting.push_str(&format!(
                "\n\nYou are {name}. Replies that start with a name in brackets are other \
                 agents'. Do not label your own."
            ));
        }
        if let Some(schema) =
            self.turn.settings.schema.as_ref().filter(|_| self.parent_call.is_none())
        {
            setting.push_str(&format!(
                "\n\nA program reads your last reply. Make it only JSON that matches this schema: {schema}"
            ));
        }
        let described = self.described_tools(tools);
        let called: HashSet<_> = (self.conversation.messages.iter())
            .filter_map(|it| if let Message::Tool { tool, .. } = it { Some(tool) } else { None })
            .collect();
        let recalled = tools.available.iter().filter(|it| called.contains(&it.name));
        let mut instructions = self.agent.instructions(&self.turn);
        instructions
            .extend(self.skills_listing(&described).into_iter().flat_map(|it| ["\n\n", it]));
        instructions += &self.server_instructions(&tools.available).await?;
        let mut prompt = Prompt {
            instructions,
            setting: setting.trim_start().to_owned(),
            examples: Vec::new(),
            messages: self.conversation.messages_for(name),
            recalled_tools: recalled.filter(|it| !described.contains(it)).cloned().collect(),
            tools: described,
            answer_only,
            kind: match self.parent_call {
                None => RequestKind::StreamedStep,
                Some(_) => RequestKind::SilentStep,
            },
        };
        let aliases = self.agent.has_brief_prompt().then(|| brief_prompt::apply(&mut prompt, name));
        let mut completion = self.complete(&prompt).await?;
        if let Some(aliases) = aliases {
            aliases.restore(&mut completion.parts);
        }
        Ok(completion)
    }
}
