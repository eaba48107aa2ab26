//! The prompts that a client gets: the skills, and those of the user's own servers.

use agentos_protocol::{
    Code, Failure,
    mcp::{GetPrompt, ListPrompts, PromptArguments, PromptName},
};
use agentos_skills::no_such_skill;
use rmcp::model::GetPromptRequestParams;
use serde_json::{Value, json};

use super::{McpServer, resources::skill_uri, results};

/// A skill's one argument.
const REQUEST: &str = "request";

impl McpServer {
    pub(super) async fn list_prompts(&self) -> Result<Value, Failure> {
        let argument = json!({"name": REQUEST, "description": "What to use the skill for"});
        let skills = self.skills().await?.into_iter();
        let own = skills.map(
            |it| json!({"name": it.name, "description": it.description, "arguments": [argument]}),
        );
        let relayed = self.server.request(ListPrompts(self.filter.caller())).await?;
        let relayed = relayed.iter().filter(|it| self.filter.check(&it.name.server).is_ok()).map(|it| {
            json!({"name": it.name.to_string(), "description": it.description, "arguments": it.arguments})
        });
        Ok(own.chain(relayed).collect())
    }

    /// Returns the prompt's messages.
    pub(super) async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
    ) -> Result<Value, Failure> {
        let as_text = |(name, value): (String, Value)| {
            (name, value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        let mut arguments = params.arguments.into_iter().flatten().map(as_text);
        let Some(prompt) = PromptName::parse(&params.name) else {
            let request = arguments.find(|(name, _)| name == REQUEST).map(|(_, text)| text);
            let text = self.skill_prompt(&params.name, request.unwrap_or_default()).await?;
            return Ok(json!([{"role": "user", "content": {"type": "text", "text": text}}]));
        };
        self.filter.check(&prompt.server)?;
        let request = GetPrompt {
            prompt,
            arguments: PromptArguments::Named(arguments.collect()),
            caller: self.filter.caller(),
            options: self.server.options(false, false),
        };
        let messages = self.server.request(request).await?.ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("no prompt is called {}", params.name))
        })?;
        let messages = messages.into_iter().enumerate();
        Ok(messages
            .map(|(index, it)| json!({"role": it.role, "content": results::block(index, it.content)}))
            .collect())
    }

    async fn skill_prompt(&self, name: &str, request: String) -> Result<String, Failure> {
        let skills = self.skills().await?;
        let skill = skills.iter().find(|it| it.name.as_str() == name).cloned();
        let skill = skill.ok_or_else(|| no_such_skill(name, &skills))?;
        self.server
            .with_skills(move |reader, _| {
                let instructions = reader.instructions(&skill)?;
                let mut text = instructions.body;
                if !instructions.files.is_empty() {
                    let uris: Vec<_> = instructions
                        .files
                        .iter()
                        .map(|file| skill_uri(&skill.name, file))
                        .collect();
                    text +=
                        &format!("\n\nThe skill's files are these resources: {}", uris.join(" "));
                }
                Ok(format!("{text}\n\n{request}").trim_end().to_owned())
            })
            .await
    }
}
