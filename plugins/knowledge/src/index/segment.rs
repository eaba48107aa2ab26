//! An inverted index of some files, which never changes once it is written.
//!
//! It holds hashes and counts, and no text. Numbers are little-endian, and those of postings LEB128.
//!
//! | Part | Holds |
//! |---|---|
//! | Header | A checksum of the next four rows; the counts of files, passages and buckets |
//! | Files | For each, its fingerprint and its number of passages |
//! | Passages | For each, its hash and its number of terms |
//! | Directory | For each bucket, where it ends and its checksum |
//! | Buckets | For each term, its hash, the size of its postings, and pairs of a gap and a count |

use std::borrow::Cow;

use disk::File;
use xxhash_rust::xxh3::xxh3_64;

use crate::tokenizer::Term;

const HEADER_BYTES: usize = 20;
/// Every table's row is a `u64` and a `u32`.
const ROW_BYTES: usize = 12;
/// Terms in a bucket, as occurrences. A bucket is then a few kilobytes, and one read.
const OCCURRENCES_PER_BUCKET: usize = 2048;

pub(super) type Row = (u64, u32);

pub(super) enum SegmentStorage {
    Disk(File),
    Memory(Vec<u8>),
}

impl SegmentStorage {
    fn read(&self, offset: usize, length: usize) -> Option<Cow<'_, [u8]>> {
        let bytes = match self {
            Self::Disk(file) => Cow::Owned(file.read(offset as u64, length).ok()?),
            Self::Memory(bytes) => Cow::Borrowed(bytes.get(offset..)?.get(..length)?),
        };
        (bytes.len() == length).then_some(bytes)
    }
}

pub(super) struct Segment {
    storage: SegmentStorage,
    /// The three tables, after the counts.
    head: Vec<u8>,
    counts: [usize; 3],
}

impl Segment {
    /// Returns `None` if the segment is damaged.
    pub(super) fn open(storage: SegmentStorage) -> Option<Self> {
        let header = storage.read(0, HEADER_BYTES)?;
        let (checksum, counts) = header.split_first_chunk()?;
        let checksum = u64::from_le_bytes(*checksum);
        let counts: [[u8; 4]; 3] = counts.as_chunks().0.try_into().ok()?;
        let counts = counts.map(|count| u32::from_le_bytes(count) as usize);
        let rows = counts.iter().try_fold(1_usize, |sum, count| sum.checked_add(*count))?;
        let head =
            storage.read(HEADER_BYTES - ROW_BYTES, rows.checked_mul(ROW_BYTES)?)?.into_owned();
        (xxh3_64(&head) == checksum).then_some(Self { storage, head, counts })
    }

    fn table(&self, index: usize) -> &[[u8; ROW_BYTES]] {
        let before: usize = self.counts[..index].iter().sum();
        &self.head.as_chunks().0[1 + before..][..self.counts[index]]
    }

    /// Returns each file's fingerprint and number of passages.
    pub(super) fn files(&self) -> impl Iterator<Item = Row> {
        self.table(0).iter().map(row)
    }

    /// Returns each passage's hash and number of terms.
    pub(super) fn passages(&self) -> impl Iterator<Item = Row> {
        self.table(1).iter().map(row)
    }

    /// Visits each passage with the term, and its count. Returns `None` if the segment is damaged.
    pub(super) fn postings(&self, term: Term, mut take: impl FnMut(usize, u32)) -> Option<()> {
        let directory = self.table(2);
        let index = bucket(term, directory.len());
        let (checksum, end) = row(directory.get(index)?);
        let start = index.checked_sub(1).map_or(0, |before| row(&directory[before]).1);
        let offset = (HEADER_BYTES - ROW_BYTES + self.head.len()).checked_add(start as usize)?;
        let bytes = self.storage.read(offset, end.checked_sub(start)? as usize)?;
        let mut rest = (xxh3_64(&bytes) == checksum).then_some(&bytes[..])?;
        while let Some((found, mut after)) = rest.split_first_chunk() {
            let size = read_varint(&mut after)? as usize;
            let mut postings;
            (postings, rest) = after.split_at_checked(size)?;
            let mut passage = 0_u32;
            while u64::from_le_bytes(*found) == term && !postings.is_empty() {
                passage = passage.checked_add(read_varint(&mut postings)?)?;
                take(passage as usize, read_varint(&mut postings)?);
            }
        }
        Some(())
    }
}

/// `occurrences` has a term and its passage for each word of the files.
pub(super) fn encode(files: &[Row], passages: &[Row], occurrences: &mut [(Term, u32)]) -> Vec<u8> {
    occurrences.sort_unstable();
    let count = occurrences.len() / OCCURRENCES_PER_BUCKET + 1;
    let mut directory = Vec::new();
    let mut buckets = Vec::new();
    let mut postings = Vec::new();
    let mut terms = occurrences.chunk_by(|left, right| left.0 == right.0).peekable();
    for index in 0..count {
        let start = buckets.len();
        while let Some(term) = terms.next_if(|term| bucket(term[0].0, count) == index) {
            let mut previous = 0;
            for repeats in term.chunk_by(|left, right| left.1 == right.1) {
                write_varint(&mut postings, repeats[0].1 - previous);
                write_varint(&mut postings, repeats.len() as u32);
                previous = repeats[0].1;
            }
            buckets.extend(term[0].0.to_le_bytes());
            write_varint(&mut buckets, postings.len() as u32);
            buckets.append(&mut postings);
        }
        directory.push((xxh3_64(&buckets[start..]), buckets.len() as u32));
    }
    let tables = [files, passages, &directory];
    let mut head: Vec<_> = tables.iter().flat_map(|it| (it.len() as u32).to_le_bytes()).collect();
    for (wide, narrow) in tables.into_iter().flatten() {
        head.extend(wide.to_le_bytes());
        head.extend(narrow.to_le_bytes());
    }
    [&xxh3_64(&head).to_le_bytes()[..], &head, &buckets].concat()
}

/// A term's bucket never falls as the term rises, so sorted terms fill the buckets in order.
fn bucket(term: Term, count: usize) -> usize {
    (((term >> 32) * count as u64) >> 32) as usize
}

fn row(bytes: &[u8; ROW_BYTES]) -> Row {
    let [wide @ .., first, second, third, fourth] = *bytes;
    (u64::from_le_bytes(wide), u32::from_le_bytes([first, second, third, fourth]))
}

fn write_varint(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
