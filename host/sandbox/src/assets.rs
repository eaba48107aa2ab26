//! A component's assets: a last section, which its code can read and the compiler need not see.

use wasmparser::BinaryReader;

const SECTION_NAME: &str = "agentos-assets";
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;

/// Returns the file without that section, and the section's contents.
pub(crate) fn split(wasm: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut sections = BinaryReader::new(wasm, 0);
    sections.read_bytes(HEADER_BYTES).ok()?;
    loop {
        let start = sections.current_position();
        let kind = sections.read_u8().ok()?;
        let mut section = sections.read_reader().ok()?;
        if sections.eof() {
            let is_assets = kind == CUSTOM_SECTION && section.read_string().ok()? == SECTION_NAME;
            let assets = section.read_bytes(section.bytes_remaining()).ok()?;
            return is_assets.then_some((&wasm[..start], assets));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_section_of_that_name_is_split_off() {
        let code = b"\0asm\x0d\0\x01\0\0\x02\x01a";
        let whole = [code, &b"\0\x11\x0eagentos-assetshi"[..]].concat();
        assert_eq!(split(&whole), Some((&code[..], &b"hi"[..])));
        assert_eq!(split(&[&whole, &code[HEADER_BYTES..]].concat()), None);
        assert!((0..whole.len()).all(|length| split(&whole[..length]).is_none()));
    }

    #[test]
    fn fuzz_asset_sections() {
        let seeds = [b"\0asm\x0d\0\x01\0\0\x02\x01a\0\x11\x0eagentos-assetshi"];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Some((code, assets)) = split(bytes) else { return };
            assert!(bytes.starts_with(code) && bytes[code.len()..].ends_with(assets));
        });
    }
}
