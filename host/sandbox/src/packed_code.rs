//! Compiled plugins at the end of the program's own file, which spare a new home the compiler.
//!
//! After the program come the plugins' code, an index in JSON, its length as eight little-endian
//! bytes, and [`MAGIC`]. A plugin's code is copied to the cache at its first use, since wasmtime maps
//! only whole files. Code that does not suit the engine or the processor is compiled again.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Take, Write},
    path::Path,
};

use agentos_os::{files::FileExt, process::open_current_exe};
use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wasmtime::Engine;

use crate::{Digest, compiler::precompile, engine};

const MAGIC: [u8; 16] = *b"agentos-compiled";
const FOOTER_BYTES: u64 = 8 + MAGIC.len() as u64;

#[derive(Serialize, Deserialize)]
struct Index {
    /// The length of the program by itself.
    program_bytes: u64,
    /// Each plugin's digest, with the offset and the length of its code.
    code: Vec<(Digest, u64, usize)>,
}

fn read_index(file: &File) -> Option<Index> {
    let footer = file.metadata().ok()?.len().checked_sub(FOOTER_BYTES)?;
    let bytes = read_at(file, footer, FOOTER_BYTES as usize)?;
    let length = u64::from_le_bytes(*bytes.strip_suffix(&MAGIC)?.first_chunk()?);
    serde_json::from_slice(&read_at(file, footer.checked_sub(length)?, length as usize)?).ok()
}

fn read_at(file: &File, offset: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// Returns the compiled form of the plugin with this digest, if the running program has it.
pub(crate) fn find(digest: Digest) -> Option<Take<File>> {
    let mut file = open_current_exe().ok()?;
    let (_, offset, length) = read_index(&file)?.code.into_iter().find(|it| it.0 == digest)?;
    file.seek(SeekFrom::Start(offset)).ok()?;
    Some(file.take(length as u64))
}

/// Writes to `output` the running program with these plugins compiled, in place of any that it has.
pub fn pack_executable(plugins: &[&[u8]], output: &Path) -> Result<(), Failure> {
    let broken = |error| Failure::failed(format!("cannot compile the plugins: {error:#}"));
    let engine = portable_engine().map_err(broken)?;
    let compile = |wasm: &&[u8]| Ok((Digest::of(wasm), precompile(&engine, wasm)?));
    let compiled = plugins.iter().map(compile).collect::<Result<Vec<_>, _>>().map_err(broken)?;
    write(&compiled, output).path_context("write", output)
}

/// The file may be run on another processor. On x86-64 that needs AVX2, as nearly all since 2015 have.
fn portable_engine() -> wasmtime::Result<Engine> {
    let mut config = engine::config(None);
    config.target(&target_lexicon::HOST.to_string())?;
    if cfg!(target_arch = "x86_64") {
        // SAFETY: an engine refuses code that needs a feature which its processor lacks.
        #[allow(unsafe_code)]
        unsafe {
            config.cranelift_flag_enable("x86-64-v3")
        };
    }
    Engine::new(&config)
}

fn write(compiled: &[(Digest, Vec<u8>)], output: &Path) -> io::Result<()> {
    let mut program = open_current_exe()?;
    let metadata = program.metadata()?;
    let program_bytes = read_index(&program).map_or(metadata.len(), |index| index.program_bytes);
    let mut packed = NamedTempFile::new_in(std::path::absolute(output)?.with_file_name(""))?;
    io::copy(&mut Read::by_ref(&mut program).take(program_bytes), packed.as_file_mut())?;
    let mut index = Index { program_bytes, code: Vec::new() };
    for (digest, code) in compiled {
        index.code.push((*digest, packed.seek(SeekFrom::End(0))?, code.len()));
        packed.write_all(code)?;
    }
    let index = serde_json::to_vec(&index)?;
    packed.write_all(&[&index[..], &(index.len() as u64).to_le_bytes(), &MAGIC].concat())?;
    packed.as_file().set_permissions(metadata.permissions())?;
    packed.as_file().sync_all()?;
    Ok(packed.persist(output).map(drop)?)
}
