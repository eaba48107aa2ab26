//! One model's folder in the cache. The manifest is written last, so it marks a complete download.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::{self, FileStamp};
use serde::{Deserialize, Serialize};

use super::{catalog::HubModel, checksum::ExpectedFile};

const MANIFEST_SUFFIX: &str = ".checked";
const FOLDER_MANIFEST: &str = "model";

pub(super) struct ModelCacheDir {
    pub(super) folder: PathBuf,
    file: Option<String>,
}

/// A file whose checksum was verified. While the stamp is unchanged, so is the file.
#[derive(Serialize, Deserialize)]
struct VerifiedFile {
    #[serde(flatten)]
    expected: ExpectedFile,
    stamp: Option<FileStamp>,
}

impl ModelCacheDir {
    pub(super) fn new(root: &Path, HubModel { repository, file }: &HubModel) -> Self {
        Self { folder: root.join(repository), file: file.clone() }
    }

    /// Lists the hub name of each model that has a manifest.
    pub(super) fn names(root: &Path) -> Vec<String> {
        let inside = |folder: PathBuf| files::entries(&folder).unwrap_or_default();
        let paths = inside(root.to_owned()).into_iter().flat_map(inside).flat_map(inside);
        let name = |path: PathBuf| {
            let name = path.strip_prefix(root).ok()?.to_str()?.strip_suffix(MANIFEST_SUFFIX)?;
            Some(name.strip_suffix(&format!("/{FOLDER_MANIFEST}")).unwrap_or(name).to_owned())
        };
        paths.filter_map(name).collect()
    }

    /// Returns the total size without reading the files, or `None` if any is missing.
    pub(super) fn size(&self) -> Option<u64> {
        self.read_manifest().map(|files| files.iter().map(|file| file.expected.size).sum())
    }

    /// Returns the model's path, or `None` if it is not there. A file that has changed is verified
    /// again.
    pub(super) fn open(&self, name: &str) -> Result<Option<PathBuf>, Failure> {
        let Some(files) = self.read_manifest() else { return Ok(None) };
        let mut changed = false;
        for VerifiedFile { expected, stamp } in &files {
            let path = self.folder.join(&expected.name);
            if FileStamp::of(&path)? == *stamp {
                continue;
            }
            if !expected.matches(&path)? {
                let problem = format!("{} is damaged: its checksum is wrong", path.display());
                let fix = format!("To download it again: agentos models pull local/{name}");
                return Err(Failure::failed(problem).hint(fix));
            }
            changed = true;
        }
        if changed {
            // In a cache that cannot be written, the only cost is to check again next time.
            self.write_manifest(files.into_iter().map(|file| file.expected).collect()).ok();
        }
        Ok(Some(self.model()))
    }

    /// Writes the manifest, and returns the model's path.
    pub(super) fn write_manifest(&self, files: Vec<ExpectedFile>) -> Result<PathBuf, Failure> {
        let stamped = files.into_iter().map(|expected| {
            Ok(VerifiedFile { stamp: FileStamp::of(&self.folder.join(&expected.name))?, expected })
        });
        let manifest: Vec<_> = stamped.collect::<Result<_, Failure>>()?;
        files::write(
            &self.manifest_path(),
            &serde_json::to_vec(&manifest).map_err(Failure::failed)?,
        )?;
        Ok(self.model())
    }

    /// An unreadable manifest counts as none: a download then verifies the files and keeps them.
    fn read_manifest(&self) -> Option<Vec<VerifiedFile>> {
        let files: Vec<VerifiedFile> =
            serde_json::from_slice(&fs::read(self.manifest_path()).ok()?).ok()?;
        files.iter().all(|file| self.folder.join(&file.expected.name).exists()).then_some(files)
    }

    fn model(&self) -> PathBuf {
        self.file.as_ref().map_or_else(|| self.folder.clone(), |file| self.folder.join(file))
    }

    fn manifest_path(&self) -> PathBuf {
        self.folder
            .join(format!("{}{MANIFEST_SUFFIX}", self.file.as_deref().unwrap_or(FOLDER_MANIFEST)))
    }
}
