//! Git's binary patch, for an edit to text that a diff can show only decoded.

use sha1::{Digest, Sha1};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE_BYTES: usize = 52;
const MAX_INSERT_BYTES: usize = 127;
/// Copies from the old file, with four bytes of offset and three of length to follow.
const COPY: u8 = 0xff;

/// Returns what follows the `diff --git` line. `old` must be under 16 MiB.
pub(crate) fn between(old: &[u8], new: &[u8], deadline: std::time::Instant) -> String {
    // Git refuses a delta as short as that of an empty file.
    let (form, data) =
        if new.is_empty() { ("literal", Vec::new()) } else { ("delta", delta(old, new, deadline)) };
    let mut patch = format!("index {}..{}\nGIT binary patch\n", blob_id(old), blob_id(new));
    patch += &format!("{form} {}\n", data.len());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(&data, 6).chunks(LINE_BYTES) {
        // The length is a letter, from `A` for 1 to `z` for 52.
        patch.push(BASE85[9 + line.len()].into());
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let digit = |place| BASE85[(u32::from_be_bytes(word) / 85u32.pow(place) % 85) as usize];
            patch.extend((0..5).rev().map(digit).map(char::from));
        }
        patch.push('\n');
    }
    patch + "\n"
}

fn blob_id(bytes: &[u8]) -> String {
    let hasher = Sha1::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(bytes);
    data_encoding::HEXLOWER.encode(&hasher.finalize())
}

/// Encodes only the changed lines, so that the patch gives away no more than the diff does.
fn delta(old: &[u8], new: &[u8], deadline: std::time::Instant) -> Vec<u8> {
    let mut delta = Vec::new();
    for mut size in [old.len(), new.len()] {
        while size > 0x7f {
            delta.push(size as u8 | 0x80);
            size >>= 7;
        }
        delta.push(size as u8);
    }
    let [old, new] = [old, new].map(crate::merge::lines);
    let mut offset = 0u32;
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, in_old, in_new) = operation.as_tag_tuple();
        let length: u32 = old[in_old].iter().map(|line| line.len() as u32).sum();
        if tag == DiffTag::Equal {
            delta.push(COPY);
            delta.extend(offset.to_le_bytes());
            delta.extend(&length.to_le_bytes()[..3]);
        } else {
            for inserted in new[in_new].concat().chunks(MAX_INSERT_BYTES) {
                delta.push(inserted.len() as u8);
                delta.extend(inserted);
            }
        }
        offset += length;
    }
    delta
}
