//! Files that go with a message.
//!
//! They are read with the `files` tools. So a document is parsed in the sandbox, hidden files stay
//! hidden, and secrets are masked.

use std::path::Path;

use serde_json::json;

use crate::{
    Failure,
    tool::{Content, ToolCall, ToolResult, text_of},
};

/// Returns a path as a message names it, which is relative if it is inside the working folder.
pub fn short_path<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    path.strip_prefix(folder).ok().filter(|it| it.file_name().is_some()).unwrap_or(path)
}

/// Returns the call that reads a file or lists a folder.
pub fn read_call(path: &Path, is_folder: bool) -> ToolCall {
    let tool = if is_folder { "files_list" } else { "files_read" };
    ToolCall::new(tool, json!({"path": path.to_string_lossy()}))
}

/// Returns the attachments for the result of a [`read_call`]. Its images have yet to be scaled.
pub fn from_result(path: &Path, result: ToolResult) -> Result<Vec<Content>, Failure> {
    let output = result.outcome.map_err(|why| {
        Failure::new(why.code.clone(), format!("cannot attach {}", path.display())).hint(why)
    })?;
    let (images, texts): (Vec<_>, Vec<_>) = output.content.into_iter().partition(Content::is_image);
    let text = from_text(&path.to_string_lossy(), &text_of(&texts));
    Ok([text].into_iter().chain(images).collect())
}

/// Returns the attachment for a file's text.
pub fn from_text(name: &str, text: &str) -> Content {
    Content::Text { text: format!("<file path={}>\n{}\n</file>", json!(name), text.trim_end()) }
}
