//! Searches the text of documents, and the files in archives.

use std::{collections::HashMap, ops::ControlFlow, path::Path};

use agentos_sdk::{
    Result,
    documents::{self, Document, Selection},
};
use text_util::document::warnings;

use super::{FoundLine, LineSink, Search, Visitor};
use crate::{chunk_reader::ChunkReader, document, errors::IoContext, listing::SkippedFiles};

const MAX_CACHED_BYTES: usize = 64 << 20;

/// The documents that a call has read, since a search that finds nothing looks once more.
#[derive(Default)]
pub(crate) struct DocumentCache {
    by_path: HashMap<String, Result<Document>>,
    bytes: usize,
}

impl DocumentCache {
    fn read(&mut self, file: ChunkReader, name: &str) -> Result<Document> {
        if let Some(document) = self.by_path.get(name) {
            return document.clone();
        }
        let path = Path::new(name);
        let file = document::load(file, "search", path)?;
        let document = documents::read(&file, &Selection::default()).context("search", path);
        self.bytes = self.bytes.saturating_add(document.as_ref().map_or(0, |it| it.text.len()));
        if self.bytes <= MAX_CACHED_BYTES {
            self.by_path.insert(name.to_owned(), document.clone());
        }
        document
    }
}

impl Search<'_> {
    pub(super) fn document(
        &mut self,
        file: ChunkReader,
        name: &str,
        skipped: &mut SkippedFiles,
        visit: &mut Visitor<'_>,
    ) -> Result<ControlFlow<()>> {
        let document = self.documents.read(file, name)?;
        if let lacking @ [_, ..] = &warnings(&document)[..] {
            skipped.warn(format!("{name}: {}", lacking.join(" ")));
        }
        let mut visit = |line: FoundLine<'_>| {
            let begun = document.parts.partition_point(|part| part.line <= line.number);
            visit(FoundLine {
                part: document.parts[..begun].last().map(|part| &*part.name),
                ..line
            })
        };
        let mut sink = LineSink { visit: &mut visit, flow: ControlFlow::Continue(()) };
        let searched =
            self.searcher.search_slice(&self.pattern.matcher, document.text.as_bytes(), &mut sink);
        searched.context("search", Path::new(name)).map(|()| sink.flow)
    }

    pub(super) fn archive(
        &mut self,
        file: ChunkReader,
        name: &str,
        skipped: &mut SkippedFiles,
        visit: &mut Visitor<'_>,
    ) -> Result<ControlFlow<()>> {
        let path = Path::new(name);
        let archive = documents::unpack(&document::load(file, "search", path)?, None)
            .context("search", path)?;
        for entry in archive.entries.into_iter().filter(|entry| !entry.is_folder) {
            let mut visit =
                |line: FoundLine<'_>| visit(FoundLine { entry: Some(&entry.name), ..line });
            let file = ChunkReader::from_bytes(entry.bytes);
            match self.file(file, &format!("{name}/{}", entry.name), false, skipped, &mut visit) {
                Ok(ControlFlow::Break(())) => return Ok(ControlFlow::Break(())),
                Ok(ControlFlow::Continue(())) => {}
                Err(error) => skipped.add(&error),
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
