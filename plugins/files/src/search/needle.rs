//! Finds one ASCII text in bytes, with or without regard to case.
//!
//! `memmem` has no case-blind form, and in WebAssembly it takes twice as long, since each turn of
//! its loop covers one vector and pays for a check of the call's deadline.

use std::ops::Range;

use memchr::arch::all::packedpair::Pair;

/// The positions that are tried at once, which the compiler turns into four vectors.
const BLOCK: usize = 64;
const CASE_BIT: u8 = 0x20;

pub(super) struct Needle {
    pub(super) text: Vec<u8>,
    /// The positions of its two rarest bytes, and of one more.
    probes: [usize; 3],
    ignores_case: bool,
}

impl Needle {
    /// Returns `None` for a text of under three bytes.
    pub(super) fn new(text: Vec<u8>, ignores_case: bool) -> Option<Self> {
        let rarest = Pair::new(&text)?;
        let [first, second] = [rarest.index1(), rarest.index2()].map(usize::from);
        let third = (0..text.len()).rfind(|it| ![first, second].contains(it))?;
        Some(Self { text, probes: [first, second, third], ignores_case })
    }

    pub(super) fn find(&self, bytes: &[u8]) -> Option<usize> {
        let last_start = bytes.len().checked_sub(self.text.len())?;
        let case = if self.ignores_case { CASE_BIT } else { 0 };
        let wanted = self.probes.map(|probe| self.text[probe] | case);
        let [first, second, third] =
            self.probes.map(|probe| bytes[probe..=probe + last_start].as_chunks::<BLOCK>().0);
        for (index, ((first, second), third)) in first.iter().zip(second).zip(third).enumerate() {
            let mut is_likely = false;
            for lane in 0..BLOCK {
                is_likely |= (first[lane] | case == wanted[0])
                    & (second[lane] | case == wanted[1])
                    & (third[lane] | case == wanted[2]);
            }
            let starts = index * BLOCK..(index + 1) * BLOCK;
            if is_likely && let Some(start) = self.compare_each(bytes, starts) {
                return Some(start);
            }
        }
        self.compare_each(bytes, first.len() * BLOCK..last_start + 1)
    }

    fn compare_each(&self, bytes: &[u8], mut starts: Range<usize>) -> Option<usize> {
        let rarest = self.probes[0];
        starts.find(|start| {
            let window = &bytes[*start..][..self.text.len()];
            window[rarest] | CASE_BIT == self.text[rarest] | CASE_BIT
                && match self.ignores_case {
                    true => window.eq_ignore_ascii_case(&self.text),
                    false => window == self.text,
                }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_at_every_position_and_only_in_a_case_that_counts() {
        let [exact, blind] = [false, true].map(|it| Needle::new(b"fn a_z".into(), it).unwrap());
        for length in 6..3 * BLOCK {
            for start in 0..=length - 6 {
                for (text, expected) in
                    [("fn a_z", [true; 2]), ("FN A_z", [false, true]), ("fn a\x7fz", [false; 2])]
                {
                    let mut bytes = vec![b'z'; length];
                    bytes[start..start + 6].copy_from_slice(text.as_bytes());
                    let found = [exact.find(&bytes), blind.find(&bytes)];
                    assert_eq!(found, expected.map(|it| it.then_some(start)), "{text} in {length}");
                }
            }
        }
        assert_eq!(exact.find(b"fn a_"), None);
    }
}
