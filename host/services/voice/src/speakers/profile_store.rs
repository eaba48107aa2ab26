//! `speakers/`, with one file for each profile. No recording is kept.

use std::path::{Path, PathBuf};

use agentos_home::Home;
use agentos_protocol::{Code, Failure};
use agentos_storage::{Lock, files};
use agentos_text as text;

use super::profile::SpeakerProfile;

const EXTENSION: &str = "json";

#[derive(Clone)]
pub(crate) struct ProfileStore(PathBuf);

impl ProfileStore {
    pub(crate) fn new(home: &Home) -> Self {
        Self(home.speakers())
    }

    /// Reads every profile. An unreadable one still counts, so that damage lets no unknown speaker
    /// in.
    pub(crate) fn all(&self) -> Result<Vec<Result<SpeakerProfile, Failure>>, Failure> {
        let mut paths = files::entries(&self.0)?;
        paths.retain(|path| path.extension().is_some_and(|ending| ending == EXTENSION));
        paths.sort();
        Ok(paths.iter().map(|path| read(path)).collect())
    }

    pub(crate) fn update(
        &self,
        name: &str,
        change: impl FnOnce(Option<SpeakerProfile>) -> Result<SpeakerProfile, Failure>,
    ) -> Result<SpeakerProfile, Failure> {
        let _lock = Lock::acquire(&self.0.join(".lock"))?;
        let path = self.path(name);
        let profile = change(path.exists().then(|| read(&path)).transpose()?)?;
        files::write(&path, &serde_json::to_vec(&profile).map_err(Failure::failed)?)?;
        Ok(profile)
    }

    pub(crate) fn remove(&self, name: &str) -> Result<(), Failure> {
        let _lock = Lock::acquire(&self.0.join(".lock"))?;
        let path = self.path(name);
        if !path.exists() {
            return Err(Failure::new(Code::NOT_FOUND, format!("nobody is enrolled as {name}"))
                .hint("See `agentos voice list`."));
        }
        files::remove(&path)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{}.{EXTENSION}", name.to_lowercase()))
    }
}

fn read(path: &Path) -> Result<SpeakerProfile, Failure> {
    let profile =
        text::read(path).and_then(|it| serde_json::from_str(&it).map_err(Failure::failed));
    profile.map_err(|cause| {
        Failure::failed(format!("{} is not a profile: {cause}", path.display()))
            .hint("Delete it, and enrol that speaker again.")
    })
}
