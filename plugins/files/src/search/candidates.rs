//! Finds, on every core, the few files of a tree that a search has something to say about.
//!
//! Workers only pick files. The call then searches those in order, so its result is the same on any
//! number of cores.

use std::{io, mem, ops::ControlFlow, path::Path};

use agentos_sdk::{
    Result, files,
    parallel::{Pool, Worker},
};
use disk::File;
use text_util::document::Container;

use super::{DocumentCache, Pattern, Search, prefilter::Prefilter};
use crate::{
    chunk_reader::ChunkReader,
    glob_filter::GlobFilter,
    listing::SkippedFiles,
    walk::{WalkEntry, walk},
};

/// About two milliseconds' work. A tree with no more files than this is searched with no worker.
const FILES_PER_TASK: usize = 128;
/// Enough to keep every core busy, and little to throw away when the output is full.
const MAX_OPEN_TASKS: usize = 32;
/// What is read at once should still be in the processor's cache when it is searched.
const FILES_PER_READ: usize = 16;
const CHUNK_BYTES: usize = 128 << 10;

/// Works like [`walk`], and leaves out files in which `pattern` has no match and that need no note.
pub(crate) fn walk_candidates(
    root: &Path,
    filter: &GlobFilter,
    pattern: &Pattern,
    skipped: &mut SkippedFiles,
    mut visit: impl FnMut(&WalkEntry, &mut SkippedFiles) -> Result<ControlFlow<()>>,
) -> Result {
    let mut pool = Pool::<CandidateFinder>::new(&pattern.text)?;
    let mut batch = Vec::new();
    let mut seen = 0;
    let mut flow = ControlFlow::Continue(());
    walk(root, filter, skipped, |entry, skipped| {
        seen += 1;
        if seen <= FILES_PER_TASK {
            return visit(entry, skipped);
        }
        batch.push(entry.path.to_owned());
        if batch.len() == FILES_PER_TASK {
            pool.spawn(&mem::take(&mut batch))?;
            if seen / FILES_PER_TASK > MAX_OPEN_TASKS {
                flow =
                    visit_each(&pool.next().transpose()?.unwrap_or_default(), skipped, &mut visit)?;
            }
        }
        Ok(flow)
    })?;
    if flow.is_continue() && !batch.is_empty() {
        pool.spawn(&batch)?;
    }
    while flow.is_continue()
        && let Some(found) = pool.next()
    {
        flow = visit_each(&found?, skipped, &mut visit)?;
    }
    Ok(())
}

fn visit_each(
    paths: &[String],
    skipped: &mut SkippedFiles,
    visit: &mut impl FnMut(&WalkEntry, &mut SkippedFiles) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    for path in paths {
        if visit(&WalkEntry { path, is_explicit: false }, skipped)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

pub(crate) struct CandidateFinder {
    pattern: Pattern,
    prefilter: Option<Prefilter>,
}

impl Worker for CandidateFinder {
    type Setup = String;
    type Task = Vec<String>;
    type Output = Vec<String>;

    fn new(pattern: String) -> Result<Self> {
        Ok(Self { pattern: Pattern::new(&pattern)?, prefilter: Prefilter::new(&pattern) })
    }

    fn run(&mut self, paths: Vec<String>) -> Result<Vec<String>> {
        let mut documents = DocumentCache::default();
        let mut search = Search::new(&self.pattern, 0, &mut documents);
        let mut candidates = Vec::new();
        for paths in paths.chunks(FILES_PER_READ) {
            for (path, whole) in paths.iter().zip(files::read_many(paths, CHUNK_BYTES as u32)) {
                // The call meets an error again, and reports it.
                if is_candidate(path, whole, self.prefilter.as_ref(), &mut search).unwrap_or(true) {
                    candidates.push(path.clone());
                }
            }
        }
        Ok(candidates)
    }
}

fn is_candidate(
    path: &str,
    whole: io::Result<Vec<u8>>,
    prefilter: Option<&Prefilter>,
    search: &mut Search<'_>,
) -> Result<bool> {
    let reader = match whole {
        Ok(bytes) if Container::of(&bytes, path).is_some() => return Ok(true),
        Ok(bytes) => match prefilter.is_some_and(|it| it.rules_out(search.pattern, &bytes)) {
            true => return Ok(false),
            false => ChunkReader::from_bytes(bytes),
        },
        Err(_) => {
            let file = File::open(path)?;
            let start = file.read(0, CHUNK_BYTES)?;
            if Container::of(&start, path).is_some() {
                return Ok(true);
            }
            if let Some(prefilter) = prefilter
                && rules_out_chunks(prefilter, search.pattern, &file, start)?
            {
                return Ok(false);
            }
            ChunkReader::new(file)
        }
    };
    let mut skipped = SkippedFiles::default();
    let flow = search.file(reader, path, false, &mut skipped, &mut |_| ControlFlow::Break(()))?;
    Ok(flow.is_break() || !skipped.is_empty())
}

fn rules_out_chunks(
    prefilter: &Prefilter,
    pattern: &Pattern,
    file: &File,
    start: Vec<u8>,
) -> io::Result<bool> {
    let Some(step) = CHUNK_BYTES.checked_sub(prefilter.overlap()).filter(|step| *step > 0) else {
        return Ok(false);
    };
    let mut chunk = start;
    let mut offset = 0;
    while prefilter.rules_out(pattern, &chunk) {
        if chunk.len() < CHUNK_BYTES {
            return Ok(true);
        }
        offset += step as u64;
        chunk = file.read(offset, CHUNK_BYTES)?;
    }
    Ok(false)
}
