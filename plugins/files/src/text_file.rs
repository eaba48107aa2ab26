//! A whole text file, loaded so that saving it gives back every byte that was not edited.

use std::{fs, io::Read, path::Path};

use agentos_sdk::Result;
use text_util::{
    document::Container,
    encoding::{Encoding, FileEncoding, UTF_8, WINDOWS_1252, decode},
};

use crate::{
    errors::{IoContext, binary_file_error, document_edit_error, path_error},
    text, windows_1252,
};

/// An edit holds several copies of the text, and they must fit in the sandbox's memory.
const MAX_FILE_MIB: u64 = 64;
/// How much of a file shows its encoding, when it is to be overwritten.
const SAMPLE_BYTES: u64 = 1 << 20;
/// This mark starts with that of UTF-16.
const UTF_32LE_BOM: [u8; 4] = [0xff, 0xfe, 0, 0];

pub(crate) struct TextFile {
    /// The text, without the byte order mark.
    pub(crate) text: String,
    /// `None` stands for Windows-1252.
    encoding: Option<FileEncoding>,
}

impl TextFile {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let mut file = fs::File::open(path).context("edit", path)?;
        if file.metadata().context("edit", path)?.len() > MAX_FILE_MIB << 20 {
            return Err(path_error("edit", path, format_args!("it is over {MAX_FILE_MIB} MiB"))
                .hint("Split it, or ask the user to edit it.")
                .with_code("limit"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).context("edit", path)?;
        if Container::of(&bytes, &path.to_string_lossy()).is_some() {
            return Err(document_edit_error(path));
        }
        if text::is_binary(&bytes) {
            return Err(binary_file_error("edit", path));
        }
        let encoding = FileEncoding::from_bom(&bytes);
        let decoded = decode(&bytes, Some(UTF_8));
        if decoded.had_errors
            && encoding == FileEncoding::Utf8
            && windows_1252::is_plausible(&bytes)
        {
            return Ok(Self {
                text: decode(&bytes, Some(WINDOWS_1252)).text.into_owned(),
                encoding: None,
            });
        }
        if decoded.had_errors {
            let cause = if encoding.is_utf16() {
                "it is damaged UTF-16".to_owned()
            } else {
                let line = text::line_number(&bytes, Encoding::utf8_valid_up_to(&bytes));
                format!("line {line} is not UTF-8, and the file is not Windows-1252")
            };
            return Err(path_error("edit", path, cause)
                .hint("An edit could garble it. Convert the file to UTF-8 first."));
        }
        // UTF-32 starts with the mark of UTF-16.
        if decoded.text.contains('\0') {
            return Err(binary_file_error("edit", path));
        }
        Ok(Self { text: decoded.text.into_owned(), encoding: Some(encoding) })
    }

    /// Returns `text` in the encoding of the file that it is to replace, which a reader never saw.
    pub(crate) fn replacing(path: &Path, mut text: String) -> Self {
        let mut start = Vec::new();
        // Whatever is wrong with the path, saving will say.
        fs::File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut start)).ok();
        let encoding = match start.starts_with(&UTF_32LE_BOM) {
            true => FileEncoding::Utf8,
            false => FileEncoding::from_bom(&start),
        };
        // A sample of UTF-8 may end within a character.
        let is_cut = start.len() as u64 == SAMPLE_BYTES;
        let is_legacy = encoding == FileEncoding::Utf8
            && str::from_utf8(&start).is_err_and(|error| error.error_len().is_some() || !is_cut)
            && !text::is_binary(&start)
            && windows_1252::is_plausible(&start);
        if encoding != FileEncoding::Utf8 && text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let stays_legacy = is_legacy && windows_1252::encode(&text).is_ok();
        Self { text, encoding: (!stays_legacy).then_some(encoding) }
    }

    pub(crate) fn save(&self, path: &Path) -> Result {
        let bytes = match self.encoding {
            Some(encoding) => encoding.encode(&self.text),
            None => windows_1252::encode(&self.text).map(Into::into).map_err(|letter| {
                path_error("write", path, format_args!("it is Windows-1252, which has no {letter}"))
                    .hint("Use another character, or write the whole file, which makes it UTF-8.")
            })?,
        };
        fs::write(path, bytes).context("write", path)
    }
}
