//! Reads Office and OpenDocument files, and archives.

mod archive;
mod block;
mod docx;
mod drawing;
#[cfg(test)]
#[path = "../../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Random bytes would not get past a zip's checksums, so the input is one part of a sound package.
    #[test]
    fn fuzz_office_documents() {
        let seeds = [
            r#"<w:document xmlns:w="w"><w:body><w:p><w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr></w:pPr><w:r><w:t>a</w:t></w:r></w:p><w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p/></w:tc></w:tr></w:tbl></w:body></w:document>"#,
            r#"<document-content><body><text><h outline-level="2">a<s c="2"/></h><list><list-item><p>b</p></list-item></list><table><table-row number-rows-repeated="2"><table-cell number-columns-repeated="2"><p>c</p></table-cell></table-row></table></text></body></document-content>"#,
        ];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let relation = br#"<Relationships><Relationship Id="a" Type="a/officeDocument" Target="word/document.xml"/></Relationships>"#;
            let docx = [("_rels/.rels", &relation[..]), ("word/document.xml", bytes)];
            let odt = [
                ("mimetype", &b"application/vnd.oasis.opendocument.text"[..]),
                ("content.xml", bytes),
            ];
            for parts in [docx, odt] {
                let mut file = zip::ZipWriter::new(Cursor::new(Vec::new()));
                for (name, contents) in parts {
                    let stored = zip::write::SimpleFileOptions::default()
                        .compression_method(zip::CompressionMethod::Stored);
                    file.start_file(name, stored).unwrap();
                    io::Write::write_all(&mut file, contents).unwrap();
                }
                let file = file.finish().unwrap().into_inner();
                assert!(Package::open(&file).is_ok_and(|mut it| !matches!(it.format(), Ok(None))));
                drop(read(&Request::default(), &file));
            }
        });
    }
}
