//! One model's place in the cache. Its record is written last, so it marks a whole download.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::{self, FileStamp};
use serde::{Deserialize, Serialize};

use super::{checksum::Expected, names::Published};

const RECORD_ENDING: &str = ".checked";
const FOLDER_RECORD: &str = "model";

pub(super) struct Shelf {
    pub(super) folder: PathBuf,
    file: Option<String>,
}

/// While the stamp holds, the file is the one that was checked.
#[derive(Serialize, Deserialize)]
struct Checked {
    #[serde(flatten)]
    expected: Expected,
    stamp: Option<FileStamp>,
}

impl Shelf {
    pub(super) fn new(root: &Path, Published { repository, file }: &Published) -> Self {
        Self { folder: root.join(repository), file: file.clone() }
    }

    /// The long name of each model that has a record.
    pub(super) fn names(root: &Path) -> Vec<String> {
        let inside = |folder: PathBuf| files::entries(&folder).unwrap_or_default();
        let paths = inside(root.to_owned()).into_iter().flat_map(inside).flat_map(inside);
        let name = |path: PathBuf| {
            let name = path.strip_prefix(root).ok()?.to_str()?.strip_suffix(RECORD_ENDING)?;
            Some(name.strip_suffix(&format!("/{FOLDER_RECORD}")).unwrap_or(name).to_owned())
        };
        paths.filter_map(name).collect()
    }

    /// `None` unless every file is there. It reads none of them.
    pub(super) fn size(&self) -> Option<u64> {
        self.read().map(|files| files.iter().map(|file| file.expected.size).sum())
    }

    /// The model's path, or `None` if it is not there. A file that has changed is checked again.
    pub(super) fn open(&self, name: &str) -> Result<Option<PathBuf>, Failure> {
        let Some(files) = self.read() else { return Ok(None) };
        let mut changed = false;
        for Checked { expected, stamp } in &files {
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
            self.record(files.into_iter().map(|file| file.expected).collect()).ok();
        }
        Ok(Some(self.model()))
    }

    /// Gives the model's path.
    pub(super) fn record(&self, files: Vec<Expected>) -> Result<PathBuf, Failure> {
        let stamped = files.into_iter().map(|expected| {
            Ok(Checked { stamp: FileStamp::of(&self.folder.join(&expected.name))?, expected })
        });
        let record: Vec<_> = stamped.collect::<Result<_, Failure>>()?;
        files::write(&self.record_path(), &serde_json::to_vec(&record).map_err(Failure::failed)?)?;
        Ok(self.model())
    }

    /// A record that cannot be read counts as none: a download then checks the files and keeps them.
    fn read(&self) -> Option<Vec<Checked>> {
        let files: Vec<Checked> =
            serde_json::from_slice(&fs::read(self.record_path()).ok()?).ok()?;
        files.iter().all(|file| self.folder.join(&file.expected.name).exists()).then_some(files)
    }

    fn model(&self) -> PathBuf {
        self.file.as_ref().map_or_else(|| self.folder.clone(), |file| self.folder.join(file))
    }

    fn record_path(&self) -> PathBuf {
        self.folder
            .join(format!("{}{RECORD_ENDING}", self.file.as_deref().unwrap_or(FOLDER_RECORD)))
    }
}
