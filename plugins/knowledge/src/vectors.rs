//! One model's cached vectors, by the hash of their passage.
//!
//! A file is a checksum, then for each vector its hash and a byte for each dimension.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::cache::CacheDir;

const EXTENSION: &str = ".vectors";
/// Each call adds a small file. At this many they are joined, less the vectors of passages now gone.
const MAX_VECTOR_FILES: usize = 16;

pub(crate) struct Vectors<'a> {
    cache_dir: &'a CacheDir,
    /// How this model's files end.
    ending: String,
    query: Vec<i8>,
    query_square: f32,
    files: Vec<String>,
    /// Each known passage's cosine with the query.
    pub(crate) similarities: FxHashMap<u64, f32>,
    added: Vec<u8>,
}

impl<'a> Vectors<'a> {
    pub(crate) fn load(cache_dir: &'a CacheDir, model: &str, query: &[f32]) -> Self {
        let ending = format!("-{:016x}-{}{EXTENSION}", xxh3_64(model.as_bytes()), query.len());
        let query: Vec<_> = quantized(query).collect();
        let query_square = query.iter().map(|value| f32::from(*value).powi(2)).sum();
        let mut vectors = Self {
            cache_dir,
            ending,
            query,
            query_square,
            files: Vec::new(),
            similarities: FxHashMap::default(),
            added: Vec::new(),
        };
        for name in cache_dir.names(&vectors.ending) {
            match vectors.read(&name) {
                Some(records) => {
                    vectors.compare(&records);
                    vectors.files.push(name);
                }
                None => cache_dir.remove(&name),
            }
        }
        vectors
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = self.cache_dir.read(name)?;
        let (checksum, records) = bytes.split_first_chunk()?;
        (xxh3_64(records) == u64::from_le_bytes(*checksum)).then_some(())?;
        bytes.drain(..8);
        Some(bytes)
    }

    fn compare(&mut self, bytes: &[u8]) {
        for (hash, vector) in records(bytes, self.query.len()) {
            let mut product = 0_i32;
            let mut square = 0_i32;
            for (value, wanted) in vector.iter().zip(&self.query) {
                let value = i32::from(value.cast_signed());
                product = product.wrapping_add(value * i32::from(*wanted));
                square = square.wrapping_add(value * value);
            }
            let lengths = (square as f32 * self.query_square).sqrt().max(1.0);
            self.similarities.insert(hash, product as f32 / lengths);
        }
    }

    pub(crate) fn add(&mut self, hash: u64, vector: &[f32]) {
        if vector.len() == self.query.len() {
            let mut record = hash.to_le_bytes().to_vec();
            record.extend(quantized(vector).map(i8::cast_unsigned));
            self.compare(&record);
            self.added.extend(record);
        }
    }

    pub(crate) fn save(&mut self, live: impl Iterator<Item = u64>) {
        let mut bytes = std::mem::take(&mut self.added);
        if bytes.is_empty() {
            return;
        }
        if self.files.len() >= MAX_VECTOR_FILES {
            let mut live: FxHashSet<_> = live.collect();
            for old in self.files.iter().filter_map(|name| self.read(name)) {
                for (hash, vector) in records(&old, self.query.len()) {
                    if live.remove(&hash) {
                        bytes.extend(hash.to_le_bytes().iter().chain(vector));
                    }
                }
            }
            // Those of other models go too.
            self.cache_dir.names(EXTENSION).iter().for_each(|name| self.cache_dir.remove(name));
        }
        let checksum = xxh3_64(&bytes);
        bytes.splice(..0, checksum.to_le_bytes());
        self.cache_dir.write(&format!("{checksum:016x}{}", self.ending), &bytes);
    }
}

fn records(bytes: &[u8], dimensions: usize) -> impl Iterator<Item = (u64, &[u8])> {
    let records = bytes.chunks_exact(8 + dimensions).filter_map(<[u8]>::split_first_chunk);
    records.map(|(hash, vector)| (u64::from_le_bytes(*hash), vector))
}

/// A cosine ignores scale, so none is kept.
fn quantized(vector: &[f32]) -> impl Iterator<Item = i8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    vector.iter().map(move |value| (value / largest * 127.0).round() as i8)
}
