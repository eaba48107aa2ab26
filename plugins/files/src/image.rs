//! Reads an image whole. The host scales it for a model.

use std::{io::Read, path::Path};

use agentos_sdk::{Media, Output, Result};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, path_error},
    line_range::FileContent,
};

/// The host's allowance for the images in one result.
const MAX_IMAGE_MIB: u64 = 32;

/// Returns the media type of a file that starts as an image which models take.
pub(crate) fn media_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        // A text may start with these letters too.
        _ if !start.contains(&0) => None,
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

pub(crate) fn read(
    file: ChunkReader,
    media_type: &str,
    path: &Path,
) -> Result<Output<FileContent>> {
    let mut bytes = Vec::new();
    file.take((MAX_IMAGE_MIB << 20) + 1).read_to_end(&mut bytes).context("read", path)?;
    if bytes.len() as u64 > MAX_IMAGE_MIB << 20 {
        return Err(path_error(
            "read",
            path,
            format_args!("the image is over {MAX_IMAGE_MIB} MiB"),
        )
        .hint("Make a smaller copy, and read that.")
        .with_code("limit"));
    }
    let text = format!("{} is an image.", path.display());
    Ok(Output::new(text, FileContent::of_image()).with_media(Media::new(media_type, bytes)))
}
