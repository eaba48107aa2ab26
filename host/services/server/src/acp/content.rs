//! A prompt's blocks as a message with attachments.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use agentos_bus::blocking;
use agentos_home::secrets;
use agentos_protocol::{
    Failure, attachment,
    secret::Mask,
    tool::{Caller, Content, RunBatch, is_image_type},
};
use url::Url;

use super::{prompt::Prompt, session::Session};
use crate::{MAX_IMAGES, wire};

#[derive(Default)]
pub(super) struct UserMessage {
    /// What was typed, with each file's name where the editor had it.
    pub(super) text: String,
    /// The text alone, which a command is read from. An editor may add the open file to any message.
    pub(super) typed: String,
    attachments: Vec<Content>,
    /// The files and folders that are still to be read.
    links: Vec<PathBuf>,
}

impl UserMessage {
    /// Scaling the images takes a while.
    pub(super) fn read(blocks: Vec<acp::ContentBlock>, session: &Session) -> Result<Self, Failure> {
        let mask = secrets::mask(&session.server.home)?;
        let mut message = Self::default();
        let mut follows_name = false;
        let mut leading_names = 0;
        for block in blocks {
            let was_name = std::mem::take(&mut follows_name);
            let uri = match block {
                acp::ContentBlock::Text(acp::TextContent { text, .. }) => {
                    if was_name && text.starts_with(char::is_alphanumeric) {
                        message.text.push(' ');
                    }
                    message.text.push_str(&text);
                    message.typed.push_str(&text);
                    continue;
                }
                acp::ContentBlock::Image(image) => {
                    message.add_image(&image.data)?;
                    continue;
                }
                acp::ContentBlock::ResourceLink(link) => {
                    message.add_link(&link.uri, session);
                    link.uri
                }
                acp::ContentBlock::Resource(it) => message.embed(it.resource, &mask, session)?,
                _ => return Err(wire::invalid("a message can have only text, images and files")),
            };
            if message.text.ends_with(|last: char| !last.is_whitespace()) {
                message.text.push(' ');
            }
            message.text.push_str(&name_of(&uri, session));
            follows_name = true;
            if message.typed.trim().is_empty() {
                leading_names = message.text.len();
            }
        }
        message.typed = message.typed.trim_start().into();
        // A command counts only at the start.
        if message.typed.starts_with('/') {
            let (names, command) = message.text.split_at(leading_names);
            message.text = format!("{}\n\n{}", command.trim(), names.trim()).trim_end().into();
        }
        if message.text.trim().is_empty() {
            if message.attachments.is_empty() {
                return Err(wire::invalid("the message has no text"));
            }
            // Providers refuse an empty text.
            message.text = "[image]".into();
        }
        Ok(message)
    }

    fn add_image(&mut self, base64: &str) -> Result<(), Failure> {
        let number = self.attachments.iter().filter(|it| it.is_image()).count() + 1;
        if number > MAX_IMAGES {
            return Err(wire::invalid(format!("the message has more than {MAX_IMAGES} images")));
        }
        let image = agentos_images::fit_base64(base64)
            .map_err(|why| wire::invalid(format!("cannot attach image {number}: {why}")))?;
        self.attachments.push(image);
        Ok(())
    }

    /// Any other link than a file's stays in the text, for the agent to follow with its own tools.
    fn add_link(&mut self, uri: &str, session: &Session) {
        self.links.extend(path_of(uri, session).filter(|path| !self.links.contains(path)));
    }

    /// Attaches what the editor has read itself, which may be unsaved. Returns its address.
    fn embed(
        &mut self,
        resource: acp::EmbeddedResourceResource,
        mask: &Mask,
        session: &Session,
    ) -> Result<String, Failure> {
        match resource {
            acp::EmbeddedResourceResource::TextResourceContents(mut file) => {
                mask.text(&mut file.text);
                self.attachments
                    .push(attachment::from_text(&name_of(&file.uri, session), &file.text));
                Ok(file.uri)
            }
            acp::EmbeddedResourceResource::BlobResourceContents(file) => {
                if file.mime_type.as_deref().is_some_and(is_image_type) {
                    self.add_image(&file.blob)?;
                } else if path_of(&file.uri, session).is_some() {
                    // Documents are parsed only in the sandbox, which reads them from the disk.
                    self.add_link(&file.uri, session);
                } else {
                    return Err(wire::invalid(format!("cannot attach {}: it is binary", file.uri))
                        .hint("Save it in the working folder, and attach that file."));
                }
                Ok(file.uri)
            }
            _ => Err(wire::invalid("an embedded file must have `text` or `blob`")),
        }
    }

    /// Reads the linked files, with the grants and the questions of `@path` in a chat.
    pub(super) async fn into_attachments(
        self,
        prompt: &mut Prompt,
    ) -> Result<Vec<Content>, Failure> {
        let Self { mut attachments, links, .. } = self;
        if links.is_empty() {
            return Ok(attachments);
        }
        let options = prompt.session.options();
        let call = |path: &PathBuf| attachment::read_call(path, options.folder.join(path).is_dir());
        let calls = links.iter().map(call).collect();
        let results = prompt.follow(RunBatch { calls, caller: Caller::default(), options }).await?;
        for (path, result) in links.iter().zip(results) {
            attachments.extend(attachment::from_result(path, result)?);
        }
        blocking(move || {
            agentos_images::fit_all(&mut attachments);
            Ok(attachments)
        })
        .await
    }
}

fn path_of(uri: &str, session: &Session) -> Option<PathBuf> {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    Some(attachment::short_path(&path, &session.cwd).to_owned())
}

/// Returns a file's path with any range of lines, or else the address.
fn name_of(uri: &str, session: &Session) -> String {
    let Some(path) = path_of(uri, session) else { return uri.to_owned() };
    let lines = uri.split_once('#').map(|(_, lines)| format!("#{lines}")).unwrap_or_default();
    // At the start of a message, such a name would be taken for an agent's.
    let prefix = if path.to_string_lossy().starts_with('@') { "./" } else { "" };
    format!("{prefix}{}{lines}", path.display())
}
