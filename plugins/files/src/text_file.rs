//! A whole text file, loaded so that saving it gives back every byte that was not edited.

use std::{fs, io::Read, path::Path};

use agentos_sdk::Result;
use text_util::encoding::{Encoding, FileEncoding, UTF_8, decode};

use crate::{
    errors::{IoContext, binary_file_error, path_error},
    text,
};

/// An edit holds several copies of the text, and they must fit in the sandbox's memory.
const MAX_FILE_MIB: u64 = 64;
/// This mark starts with that of UTF-16.
const UTF_32LE_BOM: [u8; 4] = [0xff, 0xfe, 0, 0];

pub(crate) struct TextFile {
    /// The text, without the byte order mark.
    pub(crate) text: String,
    encoding: FileEncoding,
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
        if text::is_binary(&bytes) {
            return Err(binary_file_error("edit", path));
        }
        let encoding = FileEncoding::from_bom(&bytes);
        let decoded = decode(&bytes, Some(UTF_8));
        if decoded.had_errors {
            let cause = if encoding.is_utf16() {
                "it is damaged UTF-16".to_owned()
            } else {
                let line = text::line_number(&bytes, Encoding::utf8_valid_up_to(&bytes));
                format!("line {line} is not UTF-8 (it may be Latin-1)")
            };
            return Err(path_error("edit", path, cause)
                .hint("An edit could garble it. Convert the file to UTF-8 first."));
        }
        // UTF-32 starts with the mark of UTF-16.
        if decoded.text.contains('\0') {
            return Err(binary_file_error("edit", path));
        }
        Ok(Self { text: decoded.text.into_owned(), encoding })
    }

    /// Returns `text` in the encoding of the file that it is to replace, which a reader never saw.
    pub(crate) fn replacing(path: &Path, mut text: String) -> Self {
        let mut start = Vec::new();
        // Whatever is wrong with the path, saving will say.
        fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).ok();
        let encoding =
            if start == UTF_32LE_BOM { FileEncoding::Utf8 } else { FileEncoding::from_bom(&start) };
        if encoding != FileEncoding::Utf8 && text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self { text, encoding }
    }

    pub(crate) fn save(&self, path: &Path) -> Result {
        fs::write(path, self.encoding.encode(&self.text)).context("write", path)
    }
}
