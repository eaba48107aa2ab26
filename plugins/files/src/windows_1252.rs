//! Windows-1252, in which Excel saves CSV files in Western Europe and the Americas.

use text_util::encoding::WINDOWS_1252;

/// No Western word has this many accented letters in a row. In other scripts most words do.
const MIN_FOREIGN_RUN: usize = 4;

/// Returns whether bytes that are not UTF-8 can be edited as Windows-1252. Any bytes would come back
/// the same, but new letters would be garbled in damaged UTF-8, or in Shift JIS or Windows-1251.
pub(crate) fn is_plausible(bytes: &[u8]) -> bool {
    let high = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let runs = bytes.split(u8::is_ascii).map(<[u8]>::len);
    let in_long_runs: usize = runs.filter(|length| *length >= MIN_FOREIGN_RUN).sum();
    invalid * 2 > high && in_long_runs * 2 < high
}

/// Fails with the first character that the encoding lacks.
pub(crate) fn encode(text: &str) -> Result<Vec<u8>, char> {
    let is_missing = |letter: &char| WINDOWS_1252.encode(letter.encode_utf8(&mut [0; 4])).2;
    match WINDOWS_1252.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => Err(text.chars().find(is_missing).unwrap_or_default()),
    }
}
