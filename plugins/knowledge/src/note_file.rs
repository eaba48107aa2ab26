//! One Markdown file of the knowledge folder. An edit touches one entry's bytes and no others.

use std::{fs, io, path::Path};

use agentos_sdk::{Error, Result};
use text_util::encoding::FileEncoding;

use crate::{
    citation::Citation,
    markdown::{self, Block},
    passages::Passage,
    paths, text,
};

/// Where an entry goes in a file that ends with a section of the user's own.
const FALLBACK_HEADING: &str = "Other";

pub(crate) struct NoteFile {
    pub(crate) name: String,
    source: String,
    encoding: FileEncoding,
    is_utf8: bool,
}

impl NoteFile {
    /// A file that does not exist is empty.
    pub(crate) fn open(name: &str) -> Result<Self> {
        let bytes = match fs::read(Path::new(&paths::knowledge()).join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            outcome => outcome.map_err(|error| io_error("read", name, error))?,
        };
        let source = text::decode(&bytes);
        let encoding = FileEncoding::from_bom(&bytes);
        let is_utf8 = str::from_utf8(&bytes).is_ok() && source.is_some();
        Ok(Self { name: name.to_owned(), source: source.unwrap_or_default(), encoding, is_utf8 })
    }

    pub(crate) fn entries(&self) -> Vec<Block> {
        let mut blocks = markdown::blocks(&self.source);
        blocks.retain(|block| !block.range.is_empty());
        blocks
    }

    /// Returns the hash by which the index knows an entry.
    pub(crate) fn hash(&self, entry: &Block) -> u64 {
        Passage { heading: entry.heading.clone(), range: entry.body..entry.range.end }
            .hash(&self.source)
    }

    pub(crate) fn text(&self, entry: &Block) -> &str {
        entry.text(&self.source)
    }

    pub(crate) fn citation(&self, entry: &Block) -> Citation {
        Citation::new(&self.name, &entry.heading, self.text(entry))
    }

    /// Returns the number, from 1, of an entry's first line.
    pub(crate) fn line(&self, entry: &Block) -> usize {
        text::lines(&self.source[..entry.range.start]).count() + 1
    }

    /// Adds an entry at the end of `section`. With none, it goes under the file's title.
    pub(crate) fn add(&mut self, title: &str, section: Option<&str>, text: &str) {
        let ending = text::line_ending(&self.source);
        if self.source.is_empty() {
            self.source.push_str(&format!("# {title}{ending}"));
        }
        let blocks = markdown::blocks(&self.source);
        let is_under =
            |block: &&Block, name: &str| block.heading.rsplit(" > ").next() == Some(name);
        // Under "## Ana", Bob's number would read as hers.
        let is_plain = |block: &&Block| {
            block.level == 0 || (block.level == 1 && blocks[0].heading == block.heading)
        };
        let heading = section.unwrap_or(FALLBACK_HEADING);
        let last = blocks.last().filter(|block| section.is_none() && is_plain(block));
        let item = format!("- {}", indented(text, 2, ending));
        match last.or_else(|| blocks.iter().rfind(|block| is_under(block, heading))) {
            Some(block) => {
                let is_list = block.body > block.range.start;
                let gap = ending.repeat(if is_list { 1 } else { 2 });
                self.source.insert_str(block.range.end, &format!("{gap}{item}"));
            }
            None => {
                while !self.source.ends_with(&ending.repeat(2)) {
                    self.source.push_str(ending);
                }
                self.source.push_str(&format!("## {heading}{ending}{ending}{item}{ending}"));
            }
        }
    }

    pub(crate) fn replace(&mut self, entry: &Block, text: &str) {
        let ending = text::line_ending(&self.source);
        let is_one_block =
            || matches!(&markdown::blocks(text)[..], [it] if it.range == (0..text.len()));
        // An entry is listed with its indentation, which must not grow with each edit.
        let is_indented = |width: usize| {
            let mut rest = text::lines(text).skip(1).filter(|line| !line.trim().is_empty());
            rest.all(|line| line.starts_with('\t') || line.starts_with(&" ".repeat(width)))
        };
        let new = match self.source[entry.range.start..entry.body].chars().count() {
            0 if is_one_block() => indented(text, 0, ending),
            0 => format!("- {}", indented(text, 2, ending)),
            bullet if is_indented(bullet) => indented(text, 0, ending),
            bullet => indented(text, bullet, ending),
        };
        self.source.replace_range(entry.body..entry.range.end, &new);
    }

    pub(crate) fn remove(&mut self, entry: &Block) {
        let after = &self.source[entry.range.end..];
        let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| after.starts_with(ending));
        let end = entry.range.end + ending.map_or(0, str::len);
        self.source.replace_range(entry.range.start..end, "");
    }

    pub(crate) fn check_writable(&self) -> Result {
        if !self.is_utf8 {
            let name = &self.name;
            return Err(Error::new(format!(
                "knowledge/{name} is not UTF-8, so it was left as it is"
            ))
            .hint("Save it as UTF-8 in your editor."));
        }
        Ok(())
    }

    pub(crate) fn save(&self) -> Result {
        self.check_writable()?;
        let path = Path::new(&paths::knowledge()).join(&self.name);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| fs::write(&path, self.encoding.encode(&self.source)));
        written.map_err(|error| io_error("write", &self.name, error))
    }
}

fn indented(text: &str, width: usize, ending: &str) -> String {
    let lines = text::lines(text).enumerate().map(|(index, line)| match line.trim_end() {
        line if index == 0 || line.is_empty() => line.to_owned(),
        line => format!("{:width$}{line}", ""),
    });
    lines.collect::<Vec<_>>().join(ending)
}

fn io_error(verb: &str, name: &str, error: io::Error) -> Error {
    Error::new(format!("cannot {verb} knowledge/{name}: {error}"))
        .with_code(Error::from(error).code())
}
