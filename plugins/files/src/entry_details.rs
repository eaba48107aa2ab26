//! The size and the dates of a folder's entry.

use std::{fmt, path::Path};

use agentos_sdk::{data, documents, files};
use disk::File;
use jiff::Timestamp;
use text_util::document::{MAX_DOCUMENT_MIB, has_document_name, has_extension};

/// A JPEG's metadata comes before its picture, in a few segments of up to 64 KiB.
const JPEG_HEADER_BYTES: u64 = 256 << 10;
/// What one listing reads for its dates: about a second's work.
const MAX_READ_BYTES: u64 = 512 << 20;
const JPEG: [&str; 2] = ["jpg", "jpeg"];
const OTHER_PHOTOS: [&str; 10] =
    ["heic", "heif", "avif", "png", "webp", "tif", "tiff", "dng", "nef", "cr2"];

#[data]
#[derive(Default)]
pub(crate) struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    modified: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<String>,
}

impl fmt::Display for Details {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((size, modified)) = self.size.zip(self.modified.as_ref()) else { return Ok(()) };
        write!(out, "  ({}, modified {modified}", readable_size(size))?;
        self.created.iter().try_for_each(|created| write!(out, ", created {created}"))?;
        out.write_str(")")
    }
}

fn readable_size(bytes: u64) -> String {
    let units = [("GB", 1_000_000_000), ("MB", 1_000_000), ("KB", 1000)];
    match units.iter().find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) => format!("{}.{} {name}", bytes / unit, bytes % unit * 10 / unit),
        None => format!("{bytes} B"),
    }
}

/// Finds the details of one folder's files.
pub(crate) struct DetailsReader<'a> {
    folder: &'a Path,
    read_bytes: u64,
    /// How many photos and documents could not be looked into.
    pub(crate) unread: usize,
}

impl<'a> DetailsReader<'a> {
    pub(crate) fn new(folder: &'a Path) -> Self {
        Self { folder, read_bytes: 0, unread: 0 }
    }

    /// A file that has gone, or a link that leads nowhere, has no details.
    pub(crate) fn details(&mut self, name: &str) -> Details {
        let Some(stat) = files::stat(self.folder.join(name)).ok().filter(|stat| stat.is_file)
        else {
            return Details::default();
        };
        let modified = Timestamp::from_second(stat.modified.as_secs() as i64).ok();
        Details {
            size: Some(stat.size),
            modified: modified.map(|time| time.to_string()),
            created: self.created(name, stat.size),
        }
    }

    /// Only the name says which files to open, since opening one may download it from a cloud drive.
    fn created(&mut self, name: &str, size: u64) -> Option<String> {
        let length = match () {
            () if has_extension(name, &JPEG) => size.min(JPEG_HEADER_BYTES),
            () if has_extension(name, &OTHER_PHOTOS) || has_document_name(name) => size,
            () => return None,
        };
        let fits =
            length <= (MAX_DOCUMENT_MIB as u64) << 20 && self.read_bytes + length <= MAX_READ_BYTES;
        let bytes = fits.then(|| File::open(self.folder.join(name))?.read(0, length as usize));
        self.read_bytes += if fits { length } else { 0 };
        let date = bytes.and_then(|bytes| documents::date(&bytes.ok()?).ok());
        self.unread += usize::from(date.is_none());
        date.flatten()
    }
}
