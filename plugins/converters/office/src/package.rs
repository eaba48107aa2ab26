//! A zip file that holds a document's parts.

use std::io::Cursor;

use converter::{Error, Result};
use roxmltree::Document;
use zip::ZipArchive;

use crate::{archive, xml::Element};

/// A sheet of equal rows shrinks very much, so only a document this large can be a zip bomb.
const MIN_BOMB_BYTES: u64 = 32 << 20;

pub(crate) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

/// A link from one part to another, or to an address.
pub(crate) struct Relationship {
    id: String,
    /// The last word of the type, such as `header`.
    pub(crate) kind: String,
    pub(crate) target: String,
}

pub(crate) struct Relationships(pub(crate) Vec<Relationship>);

impl Relationships {
    pub(crate) fn target(&self, id: Option<&str>) -> Option<&str> {
        self.0.iter().find(|it| Some(&*it.id) == id).map(|it| &*it.target)
    }

    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |it| it.kind == kind).map(|it| &*it.target)
    }
}

impl<'a> Package<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Self> {
        let mut zip = ZipArchive::new(Cursor::new(file))?;
        let mut size = 0_u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index)?;
            if entry.encrypted() {
                return Err(Error::encrypted());
            }
            size = size.saturating_add(entry.size());
        }
        if size > MIN_BOMB_BYTES {
            archive::check_expansion(size, file.len())?;
        }
        Ok(Self(zip))
    }

    /// Returns a document's format and its main part, or `None` for a plain archive.
    pub(crate) fn format(&mut self) -> Result<Option<(&'static str, String)>> {
        if self.has("mimetype") {
            let media_type = self.text("mimetype")?;
            let kind = media_type.trim().strip_prefix("application/vnd.oasis.opendocument.");
            let format = match kind.and_then(|kind| kind.split('-').next()) {
                Some("text") => "odt",
                Some("spreadsheet") => "ods",
                Some("presentation") => "odp",
                Some("graphics") => "odg",
                _ => return Ok(None),
            };
            let manifest = self.optional_text(Some("META-INF/manifest.xml"))?;
            if Document::parse(&manifest)?.root().below("encryption-data").next().is_some() {
                return Err(Error::encrypted());
            }
            return Ok(Some((format, "content.xml".into())));
        }
        let relationships = self.relationships("")?;
        let Some(main) = relationships.of_kind("officeDocument").next() else { return Ok(None) };
        let format = match main.split('/').next() {
            Some("word") => "docx",
            Some("ppt") => "pptx",
            Some("xl") if main.ends_with(".bin") => "xlsb",
            Some("xl") => "xlsx",
            _ => return Ok(None),
        };
        Ok(Some((format, main.into())))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.0.file_names().flatten().map(String::from)
    }

    pub(crate) fn pictures(&self) -> Vec<String> {
        let is_picture = |name: &String| {
            !name.ends_with('/') && (name.contains("media/") || name.starts_with("Pictures/"))
        };
        self.names().filter(is_picture).collect()
    }

    pub(crate) fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let index = self.0.index_for_name(name);
        let mut entry =
            self.0.by_index(index.ok_or_else(|| Error::damaged(format!("it lacks {name}")))?)?;
        let size = entry.size();
        archive::read_exactly(&mut entry, size)
    }

    pub(crate) fn text(&mut self, name: &str) -> Result<String> {
        let bytes = self.bytes(name)?;
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16(&rest.as_chunks().0.iter().map(|it| unit(*it)).collect::<Vec<_>>())
        };
        Ok(match &bytes[..] {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
            _ => String::from_utf8(bytes)?,
        })
    }

    /// Returns an empty XML document for a part that is not there.
    pub(crate) fn optional_text(&mut self, name: Option<&str>) -> Result<String> {
        name.filter(|name| self.has(name)).map_or(Ok("<none/>".into()), |name| self.text(name))
    }

    /// `part` is empty for the package's own.
    pub(crate) fn relationships(&mut self, part: &str) -> Result<Relationships> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let xml = self.optional_text(Some(&format!("{folder}_rels/{name}.rels")))?;
        let document = Document::parse(&xml)?;
        let root = document.root();
        let relationships = root.below("Relationship").filter_map(|node| {
            let target = node.value("Target")?;
            Some(Relationship {
                id: node.value("Id")?.into(),
                kind: node.value("Type")?.rsplit('/').next()?.into(),
                target: match node.value("TargetMode") {
                    Some("External") => target.into(),
                    _ => resolve(folder, target),
                },
            })
        });
        Ok(Relationships(relationships.collect()))
    }
}

fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut parts = Vec::new();
    for part in folder.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
