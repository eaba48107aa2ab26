//! Splits bytes into lines. Only whole lines are decoded, so no character is ever cut.

use encoding_rs::UTF_8;

use super::MAX_RESPONSE_BYTES;
use crate::error::ProviderError;

#[derive(Default)]
pub(super) struct LineSplitter {
    pending: Vec<u8>,
    after_carriage_return: bool,
}

impl LineSplitter {
    /// Returns the lines that these bytes complete. A line ends with LF, CRLF or CR.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<Vec<String>, ProviderError> {
        let mut lines = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_carriage_return => {}
                b'\n' | b'\r' => {
                    let (line, _) = UTF_8.decode_with_bom_removal(&self.pending);
                    lines.push(line.into_owned());
                    self.pending.clear();
                }
                _ if self.pending.len() >= MAX_RESPONSE_BYTES => {
                    return Err(ProviderError::TooLarge);
                }
                _ => self.pending.push(byte),
            }
            self.after_carriage_return = byte == b'\r';
        }
        Ok(lines)
    }
}
