//! The resources that a client gets: the skills' files, and those of the user's own servers.

use std::path::Path;

use agentos_protocol::{
    Code, Failure, SkillName, ToolName,
    mcp::{ListResources, READ_RESOURCE_TOOL, ResourceInfo},
    tool::{Content, QueueCall, ToolCall},
};
use agentos_skills::Skill;
use serde_json::{Value, json};
use url::Url;

use super::McpServer;

const SKILL_SCHEME: &str = "skill://";

pub(super) fn skill_uri(skill: &SkillName, file: &Path) -> String {
    let encoded = Url::from_file_path(Path::new("/").join(file));
    format!("{SKILL_SCHEME}{skill}{}", encoded.as_ref().map_or("", Url::path))
}

fn skill_file(uri: &str) -> Option<(&str, std::path::PathBuf)> {
    let (skill, file) = uri.strip_prefix(SKILL_SCHEME)?.split_once('/')?;
    let path = Url::parse(&format!("file:///{file}")).ok()?.to_file_path().ok()?;
    Some((skill, path.strip_prefix("/").ok()?.into()))
}

impl McpServer {
    /// Returns the skills, unless the client is to get only certain plugins.
    pub(super) async fn skills(&self) -> Result<Vec<Skill>, Failure> {
        match self.filter.plugins.is_empty() {
            true => self.server.with_skills(|_, catalog| Ok(catalog.skills)).await,
            false => Ok(Vec::new()),
        }
    }

    async fn relayed_resources(&self) -> Result<Vec<ResourceInfo>, Failure> {
        let mut all = self.server.request(ListResources(self.filter.caller())).await?;
        all.retain(|resource| self.filter.check(&resource.server).is_ok());
        Ok(all)
    }

    /// Lists the resources, or else the templates.
    pub(super) async fn list_resources(&self, templates: bool) -> Result<Value, Failure> {
        let key = if templates { "uriTemplate" } else { "uri" };
        let describe = |uri: &str, name: &str, description: &str, mime_type: Option<&str>| json!({key: uri, "name": name, "description": description, "mimeType": mime_type});
        let skills = if templates { Vec::new() } else { self.skills().await? };
        // A model may read what is listed, and a manual skill is only for a person to start.
        let own =
            skills.iter().filter(|it| !it.manual).map(|Skill { name, description, .. }| {
                let uri = skill_uri(name, Path::new("SKILL.md"));
                describe(&uri, name.as_str(), description, Some("text/markdown"))
            });
        let relayed = self.relayed_resources().await?;
        let relayed = relayed.iter().filter(|it| it.is_template == templates);
        let relayed =
            relayed.map(|it| describe(&it.uri, &it.name, &it.description, it.mime_type.as_deref()));
        Ok(own.chain(relayed).collect())
    }

    /// Returns the resource's contents.
    pub(super) async fn read_resource(&self, uri: &str) -> Result<Value, Failure> {
        if let Some((name, file)) = skill_file(uri)
            && let Some(skill) =
                self.skills().await?.into_iter().find(|it| it.name.as_str() == name)
        {
            let text = self.server.with_skills(move |it, _| it.read_file(&skill, &file)).await?;
            return Ok(json!([{"uri": uri, "text": text}]));
        }
        let all = self.relayed_resources().await?;
        let fixed_part = |it: &&ResourceInfo| it.uri.find('{').unwrap_or(it.uri.len());
        let templates =
            all.iter().filter(|it| it.is_template && uri.starts_with(&it.uri[..fixed_part(it)]));
        let owner = all.iter().find(|it| it.uri == uri).or(templates.max_by_key(fixed_part));
        let owner = owner
            .ok_or_else(|| Failure::new(Code::NOT_FOUND, format!("no resource is at {uri}")))?;
        let tool = ToolName::join(&owner.server, READ_RESOURCE_TOOL);
        let request = QueueCall {
            call: ToolCall::new(tool.as_str(), json!({"uri": uri})),
            caller: self.filter.caller(),
            options: self.server.options(false, false),
        };
        let output = self.server.request(request).await?.outcome?;
        let mut contents = output.data.unwrap_or_default()["contents"].take();
        for (item, piece) in contents.as_array_mut().into_iter().flatten().zip(output.content) {
            if let Content::Media { base64, .. } = piece {
                item["blob"] = base64.into();
            }
        }
        Ok(contents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_name_comes_back_from_its_uri() {
        let file = Path::new("notes/50% é #1?.md");
        let uri = skill_uri(&"pdf".parse().unwrap(), file);
        assert_eq!(uri, "skill://pdf/notes/50%25%20%C3%A9%20%231%3F.md");
        assert_eq!(skill_file(&uri), Some(("pdf", file.into())));
        assert_eq!(skill_file("skill://pdf/../../x"), Some(("pdf", "x".into())));
    }
}
