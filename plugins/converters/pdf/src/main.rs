//! Reads the text of a PDF, and draws its pages.

mod annotations;
mod glyphs;
mod layout;
mod render;
mod spelling;

use std::io;

use converter::{Error, Images, Reply, Request, Result, Text};
use hayro_interpret::InterpreterCache;
use hayro_syntax::{LoadPdfError, Pdf};

use crate::glyphs::PageContents;

fn main() -> io::Result<()> {
    converter::serve(|_, request, file| read(request, file))
}

fn read(request: &Request, file: Vec<u8>) -> Result<Reply> {
    // The parser would mend such a file, and leave out the missing pages without a word.
    if is_cut_short(&file) {
        return Err(Error::damaged("the end of the PDF is missing"));
    }
    let pdf = Pdf::new(file).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Error::encrypted(),
        LoadPdfError::Invalid => Error::damaged("it is not a valid PDF"),
    })?;
    let pages = pdf.pages();
    if pages.is_empty() {
        return Err(Error::damaged("the PDF has no pages"));
    }
    let cache = InterpreterCache::new();
    let mut text = Text::new("pdf", request);
    let mut incomplete = Vec::new();
    let mut first_undrawn = None;
    for number in request.page_numbers(pages.len())? {
        if text.is_full() {
            break;
        }
        let page = &pages[number - 1];
        let contents = PageContents::of(page, &cache);
        text.start_part(format!("Page {number}"), &format!(" of {}", pages.len()))?;
        text.paragraph(&layout::text(&contents.glyphs))?;
        annotations::texts(page).iter().try_for_each(|note| text.paragraph(note))?;
        if !text.is_in_window() {
            continue;
        }
        if contents.is_scan() {
            text.scans.push(number);
        } else if contents.is_incomplete() {
            incomplete.push(number.to_string());
        }
        let is_drawn = match request.images {
            Images::None => false,
            Images::Scans => contents.is_scan(),
            Images::All => true,
        };
        if is_drawn && !text.add_image(|| render::jpeg(page))? {
            first_undrawn.get_or_insert(number);
        }
    }
    if !incomplete.is_empty() {
        text.warn(format!(
            "Some text cannot be decoded, and is missing or shown as \u{fffd}. Pages: {}.",
            incomplete.join(", ")
        ));
    }
    if let Some(number) = first_undrawn {
        text.warn(format!(
            "The images stop before page {number}. Read the file from that page for more."
        ));
    }
    annotations::omissions(&pdf).into_iter().for_each(|warning| text.warn(warning));
    text.into_reply()
}

/// A whole PDF has no object after its last `startxref`.
fn is_cut_short(file: &[u8]) -> bool {
    let last = |word: &[u8], bytes: &[u8]| bytes.windows(word.len()).rposition(|it| it == word);
    last(b"startxref", file).is_none_or(|end| last(b" 0 obj", &file[end..]).is_some())
}
