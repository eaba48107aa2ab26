//! The entries of a zip, tar or gzip file, in one shape.

use std::io::{self, Cursor, Read};

use converter::{Error, Result};
use flate2::read::MultiGzDecoder;
use jiff::{civil::DateTime, tz::Offset};
use zip::{ZipArchive, result::ZipError};

use super::{MAX_EXPANSION, MIN_BOMB_BYTES, read_exactly};

const GZIP: &[u8] = b"\x1f\x8b";
const TAR_HEADER_BYTES: u64 = 512;
const TAR_MAGIC_OFFSET: usize = 257;

pub(super) struct Entry {
    pub(super) name: String,
    pub(super) kind: EntryKind,
    pub(super) size: u64,
    pub(super) mode: u32,
    pub(super) modified: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    File,
    Folder,
    Other,
}

/// Takes an entry, and a function that reads its contents.
type Visitor<'a> = dyn FnMut(Entry, &mut dyn FnMut() -> Result<Vec<u8>>) -> Result + 'a;

pub(crate) fn is_zip(file: &[u8]) -> bool {
    file.starts_with(b"PK\x03\x04") || file.starts_with(b"PK\x05\x06")
}

fn is_tar(start: &[u8]) -> bool {
    start.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"))
}

pub(super) fn format(file: &[u8]) -> Result<&'static str> {
    match () {
        () if is_zip(file) => Ok("zip"),
        () if file.starts_with(GZIP) => Ok("gz"),
        () if is_tar(file) => Ok("tar"),
        () => Err(Error::failed("it is not a zip, tar or gzip archive, whatever its name says")),
    }
}

pub(super) fn visit(file: &[u8], visit: &mut Visitor<'_>) -> Result {
    match format(file)? {
        "zip" => visit_zip(file, visit),
        "tar" => visit_tar(&mut { file }, visit),
        _ => visit_gzip(file, visit),
    }
}

fn visit_zip(file: &[u8], visit: &mut Visitor<'_>) -> Result {
    let mut zip = ZipArchive::new(Cursor::new(file))?;
    for index in 0..zip.len() {
        let stored = zip.by_index_raw(index)?;
        if stored.encrypted() {
            return Err(Error::encrypted());
        }
        let size = stored.size();
        // macOS writes UTF-8 without saying so.
        let name = match str::from_utf8(stored.name_raw()) {
            Ok(name) => name.to_owned(),
            Err(_) => stored.name()?.into_owned(),
        };
        let kind = match () {
            () if stored.is_symlink() => EntryKind::Other,
            () if name.ends_with(['/', '\\']) => EntryKind::Folder,
            () => EntryKind::File,
        };
        let mode = stored.unix_mode().unwrap_or(0);
        let modified = stored.last_modified().and_then(seconds);
        drop(stored);
        visit(Entry { name, kind, size, mode, modified }, &mut || match zip.by_index(index) {
            Ok(mut contents) => read_exactly(&mut contents, size),
            Err(
                error @ (ZipError::UnsupportedArchive(_)
                | ZipError::CompressionMethodNotSupported(_)),
            ) => Err(Error::failed(format!("only Deflate can be unpacked: {error}"))
                .hint("Unpack it with a command, such as 7z.")),
            Err(error) => Err(error.into()),
        })?;
    }
    Ok(())
}

/// A zip file's times have no zone, so they are taken as UTC.
fn seconds(time: zip::DateTime) -> Option<u64> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|it| it as i8);
    let time = DateTime::new(time.year() as i16, month, day, hour, minute, second, 0).ok()?;
    Offset::UTC.to_timestamp(time).ok()?.as_second().try_into().ok()
}

fn visit_tar(file: &mut dyn Read, visit: &mut Visitor<'_>) -> Result {
    for stored in tar::Archive::new(file).entries()? {
        let mut stored = stored?;
        let header = stored.header();
        let kind = match header.entry_type() {
            kind if kind.is_pax_global_extensions() => continue,
            kind if kind.is_file() || kind.is_gnu_sparse() => EntryKind::File,
            kind if kind.is_dir() => EntryKind::Folder,
            _ => EntryKind::Other,
        };
        let size = stored.size();
        let name = String::from_utf8_lossy(&stored.path_bytes()).into_owned();
        let entry = Entry { name, kind, size, mode: header.mode()?, modified: header.mtime().ok() };
        visit(entry, &mut || read_exactly(&mut stored, size))?;
    }
    Ok(())
}

fn visit_gzip(file: &[u8], visit: &mut Visitor<'_>) -> Result {
    // Only unpacking tells the size, so it stops just past what the checks allow.
    let most = MIN_BOMB_BYTES.max(file.len() as u64 * MAX_EXPANSION) + 1;
    let mut start = Vec::new();
    MultiGzDecoder::new(file).take(TAR_HEADER_BYTES).read_to_end(&mut start)?;
    let mut decoder = MultiGzDecoder::new(file);
    if is_tar(&start) {
        visit_tar(&mut decoder, visit)?;
        // The checksum comes after the archive's own end.
        return Ok(io::copy(&mut decoder.take(most), &mut io::sink()).map(drop)?);
    }
    let name = decoder.header().and_then(|header| header.filename());
    let name = String::from_utf8_lossy(name.unwrap_or(b"contents")).into_owned();
    let size = io::copy(&mut decoder.take(most), &mut io::sink())?;
    let entry = Entry { name, kind: EntryKind::File, size, mode: 0, modified: None };
    visit(entry, &mut || read_exactly(&mut MultiGzDecoder::new(file), size))
}
