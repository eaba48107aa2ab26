//! Images that the person sends with a message.

use std::{fs::File, io::Read, path::Path};

use agentos_protocol::{
    Code, Failure,
    tool::{Content, MAX_IMAGE_BYTES},
};
use agentos_storage::files::PathContext;

pub(crate) fn read(path: &Path) -> Result<Content, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .path_context("attach", path)?;
    fit(&bytes, &path.display().to_string())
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
