//! Text as people save it.

use std::{fs::File, io::Read, path::Path};

use agentos_protocol::{Code, Failure};

use crate::files::Doing;

/// Room for a batch with a few of the largest calls, and a bound for a file that never ends.
const LARGEST_FILE: u64 = 256 << 20;

/// Reads a file that a person wrote. See [`decode`].
pub fn read(path: &Path) -> Result<String, Failure> {
    let file = File::open(path).doing("read", path)?;
    let mut length = file.metadata().doing("read", path)?.len();
    let mut bytes = Vec::new();
    if length <= LARGEST_FILE {
        bytes.reserve_exact(length as usize);
        length = file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).doing("read", path)? as u64;
    }
    if length > LARGEST_FILE {
        let problem = format!("{} is over the limit of {}", path.display(), size(LARGEST_FILE));
        return Err(Failure::new(Code::LIMIT, problem));
    }
    decode(bytes, &path.display().to_string())
}

/// What is wrong with some JSON. The parser has a limit on nesting, and does not say what it is.
pub fn json_problem(error: &serde_json::Error) -> String {
    error
        .to_string()
        .replace("recursion limit exceeded", "it nests deeper than the limit of 127 levels")
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and drops the mark. `source` is for errors.
pub fn decode(bytes: Vec<u8>, source: &str) -> Result<String, Failure> {
    let refuse = |cause| Failure::failed(format!("{source}{cause}")).hint("Save it as UTF-8.");
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        let text = String::from_utf16(&units).ok().filter(|_| odd.is_empty());
        text.ok_or_else(|| refuse(" is damaged UTF-16".to_owned()))
    };
    let mut text = match bytes.as_slice() {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
            refuse(format!(", line {line}: this is not UTF-8 text"))
        })?,
    };
    if text.contains('\0') {
        return Err(refuse(" is binary, or UTF-16 with no byte order mark".to_owned()));
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// The candidate that `given` is most likely a misspelling of.
pub fn closest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Lower, and unrelated short words start to match.
    const LEAST_SIMILARITY: f64 = 0.8;
    let given = given.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&given, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, candidate)| candidate)
}

/// A size in the largest binary unit that it fills.
pub fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) if bytes.is_multiple_of(unit) => format!("{} {name}", bytes / unit),
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} bytes"),
    }
}

/// A number with its noun, which is plural unless that is 1.
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Control characters act on a terminal, and direction overrides reorder what it shows.
pub fn is_unsafe(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts text that is longer than `bytes`, and marks the cut.
pub fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
}
