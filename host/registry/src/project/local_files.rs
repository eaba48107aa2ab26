//! Reads the files that a project names, and notes what each held.

use std::{
    collections::BTreeMap,
    env, fs,
    io::Read,
    path::{Path, PathBuf},
};

use agentos_home::{config::McpServer, project::Fingerprint, variables};
use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;
use agentos_text as text;

/// Far more than anyone can review.
const MAX_TEXT_BYTES: u64 = 1 << 20;

pub(super) struct LocalFiles<'a> {
    pub(super) root: &'a Path,
    pub(super) seen: BTreeMap<PathBuf, Option<Fingerprint>>,
}

impl LocalFiles<'_> {
    /// A stranger wrote the path, and may have made it a link to a key or to a device.
    pub(super) fn locate(&self, path: &Path) -> Result<PathBuf, Failure> {
        let real = self.root.join(path).canonicalize().path_context("read", path)?;
        if real.starts_with(self.root) && real.is_file() {
            return Ok(real);
        }
        Err(Failure::denied(format!("{} is not a file inside the project", path.display()))
            .hint(format!("Copy it into {}, and give its path from there.", self.root.display())))
    }

    /// The fingerprint is of the very bytes that are shown and used.
    pub(super) fn read(&mut self, path: &Path) -> Result<String, Failure> {
        let mut bytes = Vec::new();
        fs::File::open(self.locate(path)?)
            .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
            .path_context("read", path)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            let limit = text::size(MAX_TEXT_BYTES);
            return Err(Failure::new(
                Code::LIMIT,
                format!("{} is over the limit of {limit}", path.display()),
            ));
        }
        self.seen.insert(path.components().collect(), Some(Fingerprint::of_bytes(&bytes)));
        text::decode(&bytes, &path.display().to_string())
    }

    /// Notes what is at a path, which may be nothing.
    pub(super) fn note(&mut self, path: &Path) -> Result<Option<Fingerprint>, Failure> {
        let found = Fingerprint::of_file(&self.root.join(path))?;
        Ok(self.seen.entry(path.components().collect()).or_insert(found).clone())
    }

    /// Notes each word of a server's command that names a file in the project, or could come to.
    pub(super) fn note_command(&mut self, server: &McpServer) -> Result<(), Failure> {
        let expand = |it: &str| variables::expand(it, |name| env::var(name).ok()).ok();
        let folder = self.root.join(server.cwd.as_deref().and_then(expand).unwrap_or_default());
        for word in server.command.iter().chain(&server.args).filter_map(|word| expand(word)) {
            // A word may be a flag with its value, or a line for a shell.
            let parts = word.split(|it: char| it.is_whitespace() || "=;'\"".contains(it));
            for part in parts.chain([word.as_str()]).filter(|it| !it.is_empty()) {
                if let Ok(path) = folder.join(part).strip_prefix(self.root) {
                    self.note(path)?;
                }
            }
        }
        Ok(())
    }
}
