//! Compiles a large plugin from the functions of an earlier one.
//!
//! Nearly all of a Python or JavaScript plugin is its interpreter, which an edit leaves alone.
//! Cranelift looks each function up by a hash of its whole body, so plugins can safely share them.

use std::{
    borrow::Cow,
    collections::HashMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use wasmparser::{Parser, Payload};
use wasmtime::{CacheStore, Config, Engine};

use crate::{Digest, compile_cache::CompileCache, compiler::precompile};

/// A smaller component has no interpreter, and keeping its functions would cost more than it saves.
pub(crate) const THRESHOLD_BYTES: usize = 8 << 20;
/// A few functions differ in every build, and are not worth writing all the others again for.
const SAVE_THRESHOLD_BYTES: usize = 1 << 20;

/// Cranelift's compiled functions. On disk, keys and values come in turn, each after its length as
/// four little-endian bytes.
#[derive(Debug, Default)]
struct FunctionCache {
    saved: Vec<u8>,
    index: HashMap<Vec<u8>, Range<usize>>,
    new: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    /// The saved ones that this build has used, so that those of older builds do not pile up.
    used: Mutex<HashMap<Vec<u8>, Range<usize>>>,
    new_bytes: AtomicUsize,
}

impl FunctionCache {
    fn new(saved: Vec<u8>) -> Self {
        let mut end = 0;
        let mut next = || {
            let length = u32::from_le_bytes(*saved.get(end..)?.first_chunk()?) as usize;
            let range = end + 4..end + 4 + length;
            end = range.end;
            saved.get(range.clone()).map(|_| range)
        };
        let index = std::iter::from_fn(|| Some((saved[next()?].to_vec(), next()?))).collect();
        Self { saved, index, ..Self::default() }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let used = self.used.lock();
        let new = self.new.lock();
        let used = used.iter().map(|(key, range)| (key, &self.saved[range.clone()]));
        let mut bytes = Vec::new();
        for (key, value) in used.chain(new.iter().map(|(key, value)| (key, value.as_slice()))) {
            for part in [key, value] {
                bytes.extend((part.len() as u32).to_le_bytes());
                bytes.extend(part);
            }
        }
        bytes
    }
}

impl CacheStore for FunctionCache {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        let range = self.index.get(key)?;
        self.used.lock().insert(key.into(), range.clone());
        Some(self.saved[range.clone()].into())
    }

    fn insert(&self, key: &[u8], value: Vec<u8>) -> bool {
        self.new_bytes.fetch_add(value.len(), Relaxed);
        self.new.lock().insert(key.into(), value);
        true
    }
}

/// Returns the digest of the largest code section, which is the same for all plugins on one
/// interpreter.
fn interpreter_digest(wasm: &[u8]) -> Digest {
    let sections = Parser::new(0).parse_all(wasm).filter_map(|payload| match payload {
        Ok(Payload::CodeSectionStart { range, .. }) => wasm.get(range),
        _ => None,
    });
    Digest::of(sections.max_by_key(|code| code.len()).unwrap_or_default())
}

/// Returns the compiled form. The functions are part of an engine's settings, so this uses an
/// engine of its own, and they leave memory with it.
pub(crate) fn compile(
    wasm: &[u8],
    mut config: Config,
    cache: &CompileCache,
) -> wasmtime::Result<Vec<u8>> {
    let interpreter = interpreter_digest(wasm);
    let functions =
        Arc::new(FunctionCache::new(cache.load_functions(interpreter).unwrap_or_default()));
    let engine = Engine::new(config.enable_incremental_compilation(functions.clone())?)?;
    let compiled = precompile(&engine, wasm)?;
    if functions.new_bytes.load(Relaxed) > SAVE_THRESHOLD_BYTES {
        cache.store_functions(interpreter, &functions.to_bytes());
    }
    Ok(compiled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_functions_are_those_of_the_last_build_and_a_cut_file_loses_only_its_end() {
        let first = FunctionCache::default();
        first.insert(b"kept", b"one".into());
        first.insert(b"dropped", b"two".into());
        let second = FunctionCache::new(first.to_bytes());
        assert_eq!(second.get(b"kept").as_deref(), Some(&b"one"[..]));
        second.insert(b"added", b"three".into());

        let mut saved = second.to_bytes();
        let keys = |saved: &[u8]| {
            let functions = FunctionCache::new(saved.into());
            [&b"kept"[..], b"dropped", b"added"].map(|key| functions.get(key).is_some())
        };
        assert_eq!(keys(&saved), [true, false, true]);
        saved.pop();
        assert_eq!(keys(&saved), [true, false, false]);
    }
}
