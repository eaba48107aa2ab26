//! Pictures and files that the person sends with a message.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use agentos_protocol::{
    Code, Failure, attachment,
    tool::{CallOptions, Content, MAX_IMAGE_BYTES},
};
use agentos_storage::files::PathContext;

use crate::app::App;

/// Reads files and folders with the `files` tools.
pub(crate) async fn read_with_tools(
    app: &mut App,
    paths: &[PathBuf],
    options: CallOptions,
) -> Result<Vec<Content>, Failure> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let call = |path: &PathBuf| attachment::read_call(path, options.folder.join(path).is_dir());
    let calls: Vec<_> = paths.iter().map(call).collect();
    let results = app.in_session(options, async |session| session.batch(calls).await).await?;
    let mut attachments = Vec::new();
    for (path, result) in paths.iter().zip(results) {
        attachments.extend(attachment::from_result(path, result)?);
    }
    agentos_images::fit_all(&mut attachments);
    Ok(attachments)
}

/// Reads a file if it is a picture. A pipe can be read only once, and so only as a picture.
pub(crate) fn read_image(path: &Path) -> Result<Option<Content>, Failure> {
    let kind = path.metadata().path_context("attach", path)?.file_type();
    if kind.is_dir() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .path_context("attach", path)?;
    let is_image = agentos_images::is_image(&bytes) || !kind.is_file();
    is_image.then(|| fit(&bytes, &path.display().to_string())).transpose()
}

pub(crate) fn fit(bytes: &[u8], name: &str) -> Result<Content, Failure> {
    if bytes.len() > MAX_IMAGE_BYTES {
        let limit = agentos_text::size(MAX_IMAGE_BYTES as u64);
        return Err(Failure::new(Code::LIMIT, format!("cannot attach {name}: it is over {limit}"))
            .hint("Save a smaller copy."));
    }
    agentos_images::fit(bytes).map_err(|why| {
        let fix = match agentos_images::is_image(bytes) {
            true => "Save it again, or save a smaller copy.",
            false => "Convert a picture to PNG or JPEG. Pipe a text in, or name it in the goal.",
        };
        Failure::new(why.code.clone(), format!("cannot attach {name}: {why}")).hint(fix)
    })
}
