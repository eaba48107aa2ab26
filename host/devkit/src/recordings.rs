//! A plugin's recorded calls, which are its tests.

use std::path::{Path, PathBuf};

use agentos_protocol::{
    Code, Failure,
    recording::{RecordedOutcome, Recording, Replayed},
};
use agentos_storage::files;
use agentos_text as text;
use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

/// The folder of a project that holds its recordings.
const RECORDINGS_FOLDER: &str = "recordings";

/// How a replay differs from its recording.
#[derive(Debug, Serialize)]
pub struct Mismatch {
    /// A unified diff from the recorded result and changes to the replay's. Empty if they are equal.
    pub diff: String,
    /// The requests that the recording has no reply for.
    pub unanswered: Vec<Value>,
    /// The recorded requests that the replay did not make.
    pub unasked: Vec<Value>,
}

impl Mismatch {
    /// Returns `None` if the replay did all that the recorded call did, and no more.
    pub fn between(expected: &RecordedOutcome, replayed: &Replayed) -> Option<Self> {
        let Replayed { outcome, unanswered, unasked } = replayed.clone();
        if outcome == *expected && unanswered.is_empty() && unasked.is_empty() {
            return None;
        }
        let [before, after] = [expected, &outcome].map(pretty);
        let diff = TextDiff::from_lines(&before, &after);
        let diff = diff.unified_diff().header("recorded", "replayed").to_string();
        Some(Self { diff, unanswered, unasked })
    }

    /// Returns whether the call asked for the same things, so that only its outcome differs.
    pub fn is_only_in_outcome(&self) -> bool {
        self.unanswered.is_empty() && self.unasked.is_empty()
    }
}

fn pretty(value: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(value))
}

/// Returns a project's recordings, by name. It fails if there are none, since nothing would be tested.
pub fn find_recordings(project: &Path) -> Result<Vec<PathBuf>, Failure> {
    let folder = project.join(RECORDINGS_FOLDER);
    let mut found = files::entries(&folder)?;
    found.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")));
    found.sort();
    if found.is_empty() {
        let example = folder.join("NAME.json");
        return Err(Failure::new(
            Code::NOT_FOUND,
            format!("{} has no recordings", folder.display()),
        )
        .hint(format!("To make one: agentos call TOOL ARGUMENTS --record {}", example.display())));
    }
    Ok(found)
}

/// Reads a recording's file.
pub fn read_recording(path: &Path) -> Result<Recording, Failure> {
    serde_json::from_str(&text::read(path)?).map_err(|error| {
        let cause = text::json::describe_error(&error);
        Failure::failed(format!("{} is not a recording: {cause}", path.display()))
            .hint("Correct it, or record the call again.")
    })
}

/// Fails if `path` holds something other than a recording, which writing one would destroy, or if
/// its folder cannot be created.
pub fn check_replaceable(path: &Path) -> Result<(), Failure> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    folder.map(files::create_folder).transpose()?;
    if path.symlink_metadata().is_err() || read_recording(path).is_ok() {
        return Ok(());
    }
    Err(Failure::new(Code::CONFLICT, format!("{} exists, and is not a recording", path.display()))
        .hint("Name another file, or delete it first."))
}

/// Writes a recording's file, with the folders above it.
pub fn write_recording(path: &Path, recording: &Recording) -> Result<(), Failure> {
    files::write(path, pretty(recording).as_bytes())
}
