//! Reads text that is not all UTF-8 as UTF-8, taking each other line for Windows-1252.

use std::io::{self, BufRead, Read};

use text_util::encoding::decode;

/// The longest UTF-8 character.
const MAX_CHARACTER_BYTES: usize = 4;

pub(crate) struct LegacyText<R> {
    source: R,
    /// The end of the last chunk, which may be the start of a character.
    undecided: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> LegacyText<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { source, undecided: Vec::new(), decoded: io::Cursor::default() }
    }

    /// Returns false at the end.
    fn decode_chunk(&mut self) -> io::Result<bool> {
        let mut bytes = std::mem::take(&mut self.undecided);
        let chunk = self.source.fill_buf()?;
        let length = chunk.len();
        bytes.extend_from_slice(chunk);
        self.source.consume(length);
        let mut end = bytes.len().saturating_sub(MAX_CHARACTER_BYTES - 1)..bytes.len();
        if let Some(start) = end.rfind(|at| length > 0 && bytes[*at] >= 0xc0) {
            self.undecided = bytes.split_off(start);
        }
        let has_more = length > 0 || !bytes.is_empty();
        if simdutf8::basic::from_utf8(&bytes).is_err() {
            let lines =
                bytes.split_inclusive(|byte| *byte == b'\n').map(|line| decode(line, None).text);
            bytes = lines.collect::<String>().into();
        }
        self.decoded = io::Cursor::new(bytes);
        Ok(has_more)
    }
}

impl<R: BufRead> Read for LegacyText<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() && self.decode_chunk()? {}
        self.decoded.read(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixed_text_reads_the_same_at_every_chunk_size() {
        let bytes = b"M\xfcller\n\xf0\x9f\x98\x80 \xc3\xa9\n\x80 caf\xe9";
        for size in 1..bytes.len() {
            let reader = LegacyText::new(io::BufReader::with_capacity(size, &bytes[..]));
            assert_eq!(io::read_to_string(reader).unwrap(), "Müller\n😀 é\n€ café");
        }
    }
}
