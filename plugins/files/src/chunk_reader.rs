//! Reads a file in chunks, using each where the host put it rather than copying it to a buffer.

use std::io::{self, BufRead, Read};

use disk::File;

/// Most source files fit in one chunk, and it is as much as ripgrep reads of a binary file.
const CHUNK_BYTES: usize = 64 << 10;

pub(crate) struct ChunkReader {
    /// `None` if the one chunk is all that there is.
    file: Option<File>,
    chunk: Vec<u8>,
    consumed: usize,
    offset: u64,
    ended: bool,
    pub(crate) has_failed: bool,
}

impl ChunkReader {
    pub(crate) fn new(file: File) -> Self {
        Self { file: Some(file), ended: false, ..Self::from_bytes(Vec::new()) }
    }

    pub(crate) fn from_bytes(chunk: Vec<u8>) -> Self {
        Self { file: None, chunk, consumed: 0, offset: 0, ended: true, has_failed: false }
    }

    /// Returns the whole file, or `None` if it has more than `max_bytes`.
    pub(crate) fn into_bytes(mut self, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
        let size = self.file.as_ref().map(File::size).transpose()?;
        let size = size.unwrap_or(self.chunk.len() as u64);
        if size > max_bytes as u64 || self.ended {
            return Ok((size <= max_bytes as u64).then_some(self.chunk));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        self.read_to_end(&mut bytes).map(|_| Some(bytes))
    }

    /// Returns the file's first chunk, and whether that is all of it. Call this before reading.
    pub(crate) fn start(&mut self) -> io::Result<(&[u8], bool)> {
        self.fill_buf()?;
        while !self.ended && self.chunk.len() < CHUNK_BYTES {
            let more = self.fetch()?;
            self.chunk.extend(more);
        }
        Ok((&self.chunk, self.ended))
    }

    /// Returns the chunk that was read last.
    pub(crate) fn current(&self) -> &[u8] {
        &self.chunk
    }

    fn fetch(&mut self) -> io::Result<Vec<u8>> {
        let Some(file) = &self.file else { return Ok(Vec::new()) };
        let read = file.read_some(self.offset, CHUNK_BYTES);
        let (bytes, ended) = read.inspect_err(|_| self.has_failed = true)?;
        self.offset += bytes.len() as u64;
        self.ended = ended || bytes.is_empty();
        Ok(bytes)
    }
}

impl BufRead for ChunkReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.chunk.len() && !self.ended {
            self.chunk = self.fetch()?;
            self.consumed = 0;
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

impl Read for ChunkReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
