//! Reads Office and OpenDocument files, and archives.

mod archive;
mod block;
mod docx;
mod drawing;
mod numerals;
mod open_document;
mod package;
mod pptx;
mod sheets;
mod xml;

use std::io::{self, Cursor};

use converter::{Error, Images, Reply, Request, Result, Text};

use crate::package::Package;

/// The start of a compound file, which holds Office's older formats and its encrypted files.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

fn main() -> io::Result<()> {
    converter::serve(|operation, request, file| match operation {
        "unpack" => archive::unpack(&file, request.entry.as_deref()),
        _ => read(request, &file),
    })
}

fn read(request: &Request, file: &[u8]) -> Result<Reply> {
    if file.starts_with(COMPOUND_FILE) {
        return read_compound_file(request, file);
    }
    if !archive::is_zip(file) {
        return archive::list(file, request);
    }
    let mut package = Package::open(file)?;
    let Some((format, main)) = package.format()? else { return archive::list(file, request) };
    let mut text = Text::new(format, request);
    match format {
        "docx" => docx::read(&mut package, &main, &mut text)?,
        "pptx" => pptx::read(&mut package, &main, request, &mut text)?,
        "odt" | "odp" | "odg" => open_document::read(&mut package, request, &mut text)?,
        _ => sheets::read(format, file, Some(&mut package), request, &mut text)?,
    }
    add_pictures(&mut package, request.images, &mut text)?;
    text.into_reply()
}

fn read_compound_file(request: &Request, file: &[u8]) -> Result<Reply> {
    let streams = cfb::CompoundFile::open(Cursor::new(file))?;
    if streams.exists("EncryptedPackage") {
        return Err(Error::encrypted());
    }
    if !streams.exists("Workbook") && !streams.exists("Book") {
        return Err(Error::failed("it is in an old Office format, such as doc, ppt or msg")
            .hint("Save it as docx, pptx or PDF, and read that."));
    }
    let mut text = Text::new("xls", request);
    sheets::read("xls", file, None, request, &mut text)?;
    text.into_reply()
}

/// A document with pictures and no text is a scan.
fn add_pictures(package: &mut Package<'_>, images: Images, text: &mut Text) -> Result {
    let pictures = package.pictures();
    let is_scan = !pictures.is_empty() && text.is_empty();
    if is_scan {
        text.scans.push(1);
    }
    if images == Images::All || (images == Images::Scans && is_scan) {
        let mut left_out = Vec::new();
        for name in pictures {
            let is_supported =
                [".png", ".jpg", ".jpeg"].iter().any(|it| name.to_lowercase().ends_with(it));
            if !is_supported || !text.add_image(|| package.bytes(&name))? {
                left_out.push(name);
            }
        }
        if !left_out.is_empty() {
            text.warn(format!("Each of these pictures is an `entry`: {}", left_out.join(", ")));
        }
    }
    Ok(())
}
