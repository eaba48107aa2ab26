//! Puts a WIT package's doc comments in a component, since no toolchain keeps them.

use std::{borrow::Cow, fs, path::Path};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Chunk, Parser, Payload};
use wit_parser::{PackageMetadata, Resolve};

/// Rewrites `component` with the comments of `wit`, a file or a folder, in place of any that it has.
pub fn add_doc_comments(component: &Path, wit: &Path) -> Result<(), Failure> {
    let unreadable = |error| Failure::failed(format!("cannot read {}: {error:#}", wit.display()));
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_path(wit).map_err(unreadable)?;
    let docs = PackageMetadata::extract(&resolve, package).encode().map_err(unreadable)?;
    let bytes = fs::read(component).path_context("read", component)?;
    let (mut documented, exports) = without_doc_comments(&bytes).ok_or_else(|| {
        Failure::failed(format!("{} is not a WebAssembly component", component.display()))
            .hint("Give the .wasm file first, and then its WIT.")
    })?;
    let worlds = resolve.packages[package].worlds.values().map(|id| &resolve.worlds[*id]);
    let described = worlds.flat_map(|it| it.exports.keys()).map(|it| resolve.name_world_key(it));
    let mut described = described.chain(resolve.packages[package].interfaces.keys().cloned());
    if !described.any(|name| exports.contains(&short_name(&name))) {
        let problem = format!("{} has none of {}'s exports", wit.display(), component.display());
        return Err(Failure::failed(problem).hint("Give the WIT that it was built from."));
    }
    let name = PackageMetadata::SECTION_NAME.into();
    CustomSection { name, data: Cow::Owned(docs) }.append_to_component(&mut documented);
    let permissions = component.metadata().path_context("read", component)?.permissions();
    files::write(component, &documented)?;
    fs::set_permissions(component, permissions).path_context("write", component)
}

/// Leaves out the package and the version of an interface.
fn short_name(name: &str) -> &str {
    let name = name.rsplit_once('/').map_or(name, |(_, name)| name);
    name.split_once('@').map_or(name, |(name, _)| name)
}

/// Returns the rest of a component, and the short names of its exports.
fn without_doc_comments(mut bytes: &[u8]) -> Option<(Vec<u8>, Vec<&str>)> {
    let mut parser = Parser::is_component(bytes).then(|| Parser::new(0))?;
    let mut kept = Vec::new();
    let mut exports = Vec::new();
    loop {
        let Chunk::Parsed { consumed, payload } = parser.parse(bytes, true).ok()? else {
            return None;
        };
        let (length, is_docs) = match payload {
            Payload::End(_) => return Some((kept, exports)),
            Payload::ComponentExportSection(section) => {
                exports.extend(section.into_iter().flatten().map(|it| short_name(it.name.name)));
                (consumed, false)
            }
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                (consumed + unchecked_range.len(), false)
            }
            Payload::CustomSection(it) => (consumed, it.name() == PackageMetadata::SECTION_NAME),
            _ => (consumed, false),
        };
        let section;
        (section, bytes) = bytes.split_at_checked(length)?;
        kept.extend_from_slice(if is_docs { &[] } else { section });
    }
}
