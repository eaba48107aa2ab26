//! The file on disk, its timer, and what the host says of the call.

use std::{fs, io::ErrorKind, time::SystemTime};

use agentos_sdk::{
    Error, Result, Value,
    context::{self, Level},
    timers,
};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};

use crate::{
    file::{ParseError, TaskFile},
    reminders, time,
};

const PATH: &str = "/.agentos/data/tasks.md";
const DISPLAY_PATH: &str = "plugins/tasks/data/tasks.md";
/// Undo takes the file's own counter back, but it does not reach the cache.
const NEXT_ID_PATH: &str = "/.agentos/cache/next-id";
const TIMER: &str = "due";

pub(crate) struct Store {
    pub(crate) file: TaskFile,
    /// The current time, in the user's zone.
    pub(crate) now: ZonedDateTime,
    pub(crate) context: Value,
    original_bytes: Vec<u8>,
}

impl Store {
    pub(crate) fn open() -> Result<Self> {
        let context = context::current();
        let zone =
            time::zone(context["time_zone"].as_str().unwrap_or("UTC")).unwrap_or_else(|error| {
                context::log(Level::Warn, format_args!("using UTC: {error}"));
                TimeZone::UTC
            });
        let now = truncate_to_second(Timestamp::now(), &zone);
        let original_bytes = match fs::read(PATH) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => {
                other.map_err(|error| Error::new(format!("cannot read {DISPLAY_PATH}: {error}")))?
            }
        };
        let modified = fs::metadata(PATH).and_then(|it| it.modified()).ok();
        let modified = modified
            .and_then(|time| Timestamp::try_from(time).ok())
            .filter(|it| it.as_second() > 0);
        let saved = modified
            .map_or_else(|| now.clone(), |it| truncate_to_second(it, &zone).min(now.clone()));
        let min_id =
            fs::read_to_string(NEXT_ID_PATH).ok().and_then(|text| text.parse::<u32>().ok());
        let file =
            TaskFile::parse(&original_bytes, &saved, min_id.unwrap_or(1)).map_err(parse_error)?;
        Ok(Self { file, now, context, original_bytes })
    }

    /// Writes the file and sets the timer, so that every write takes up what was edited by hand.
    pub(crate) fn save(&self) -> Result {
        let bytes = self.file.to_bytes();
        if bytes != self.original_bytes {
            fs::write(PATH, bytes)?;
            if let Err(error) = fs::write(NEXT_ID_PATH, self.file.next_id().to_string()) {
                context::log(Level::Warn, format_args!("cannot write {NEXT_ID_PATH}: {error}"));
            }
        }
        match reminders::earliest(&self.file) {
            Some(due) => timers::schedule(TIMER, SystemTime::try_from(due)?),
            None => timers::cancel(TIMER),
        }
    }

    pub(crate) fn origin(&self) -> Option<&str> {
        self.context["origin"].as_str()
    }

    pub(crate) fn timers_fire(&self) -> bool {
        self.context["timers_fire"] == true
    }
}

/// The file keeps nothing finer.
pub(crate) fn truncate_to_second(time: Timestamp, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_second(time.as_second()).unwrap_or(time).to_zoned_datetime(zone.clone())
}

fn parse_error(ParseError { line, cause }: ParseError) -> Error {
    Error::new(format!("{DISPLAY_PATH}, line {line}: {cause}"))
        .hint("The file is in the AgentOS home. It is left as it is, and reminders wait, until that line is mended.")
}
