//! The text of a document as it is put together.

use serde::Serialize;

use crate::{Error, Reply, Request, Result};

/// The converter and its caller each hold the text twice, within the default memory limit.
const MAX_TEXT_MIB: usize = 64;
/// A page is about 1,500 tokens as an image.
const MAX_IMAGES: usize = 4;

/// The reply to `read`.
#[derive(Default, Serialize)]
pub struct Text {
    format: &'static str,
    #[serde(rename = "text")]
    pub(crate) contents: String,
    parts: Vec<Part>,
    /// The pages that are pictures with no text.
    pub scans: Vec<usize>,
    warnings: Vec<String>,
    #[serde(skip)]
    images: Vec<Vec<u8>>,
    #[serde(skip)]
    lines: u64,
    #[serde(skip)]
    window: Option<(u64, usize)>,
    #[serde(skip)]
    bytes_in_window: usize,
}

#[derive(Serialize)]
struct Part {
    name: String,
    line: u64,
}

impl Text {
    /// Starts the text of a document whose usual extension is `format`.
    pub fn new(format: &'static str, request: &Request) -> Self {
        let mut text = Self { format, window: request.window, ..Self::default() };
        if request.pages.is_some() && !matches!(format, "pdf" | "pptx" | "odp" | "odg") {
            text.warn(format!("`pages` is ignored: a {format} file has no fixed pages."));
        }
        if request.sheet.is_some() && !matches!(format, "xlsx" | "xlsb" | "xls" | "ods") {
            text.warn(format!("`sheet` is ignored: a {format} file has no sheets."));
        }
        text
    }

    /// Starts a page, a slide or a sheet, under a heading of its name and `remark`.
    pub fn start_part(&mut self, name: String, remark: &str) -> Result {
        self.gap()?;
        let heading = format!("## {name}{remark}");
        self.parts.push(Part { name, line: self.lines + 1 });
        self.push(&heading)
    }

    /// Adds one or more lines.
    pub fn push(&mut self, lines: &str) -> Result {
        for line in lines.split('\n') {
            if self.is_in_window() {
                self.bytes_in_window += line.len() + 1;
            }
            self.lines += 1;
            // A zero byte would make the text binary, and an escape could drive a terminal.
            let is_control = |it: char| it.is_ascii_control() && it != '\t';
            match line.contains(is_control) {
                true => self.contents.push_str(&line.replace(is_control, " ")),
                false => self.contents.push_str(line),
            }
            self.contents.push('\n');
        }
        if self.contents.len() > MAX_TEXT_MIB << 20 {
            return Err(Error::limit(format!("its text is over {MAX_TEXT_MIB} MiB"))
                .hint("Read some of its pages, or one sheet."));
        }
        Ok(())
    }

    /// Adds a paragraph after an empty line, unless it is blank.
    pub fn paragraph(&mut self, text: &str) -> Result {
        if text.trim().is_empty() {
            return Ok(());
        }
        self.gap()?;
        self.push(text.trim_end())
    }

    /// Ends the text so far with one empty line.
    pub fn gap(&mut self) -> Result {
        if self.is_empty() || self.contents.ends_with("\n\n") { Ok(()) } else { self.push("") }
    }

    /// Returns whether no line has been added.
    pub fn is_empty(&self) -> bool {
        self.contents.is_empty()
    }

    /// Returns whether the reader will see the next line, rather than skip it.
    pub fn is_in_window(&self) -> bool {
        self.window.is_none_or(|(lines, _)| self.lines >= lines)
    }

    /// Returns whether the reader has all that it wants.
    pub fn is_full(&self) -> bool {
        self.window.is_some_and(|(_, bytes)| self.bytes_in_window > bytes)
    }

    /// Names something that the text lacks, once.
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds the PNG or JPEG that `make` gives, and returns false if there is no room for it.
    pub fn add_image(&mut self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<bool> {
        let has_room = self.images.len() < MAX_IMAGES;
        if has_room {
            self.images.push(make()?);
        }
        Ok(has_room)
    }

    /// Ends the text.
    pub fn into_reply(mut self) -> Result<Reply> {
        let images = std::mem::take(&mut self.images);
        Reply::new(&self, images)
    }

    /// Returns the text so far.
    pub fn as_str(&self) -> &str {
        &self.contents
    }
}
