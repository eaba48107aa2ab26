//! Dates and repeats, as people say them.

mod bounds;
mod day;
mod due;
mod recurrence;
mod repeat;
mod words;
mod zones;

use agentos_sdk::Error;
pub(crate) use due::Due;
use jiff::{ZonedDateTime, civil::Time};
pub(crate) use repeat::{Repeat, RepeatSpec};
pub(crate) use zones::{zone, zone_name};

/// When a day that is named without a time has its reminder.
const MORNING: Time = Time::constant(9, 0, 0, 0);

pub(crate) fn invalid_argument(message: impl std::fmt::Display) -> Error {
    Error::new(message).with_code("invalid-arguments")
}

/// Formats a time for the file, with an offset only in the hour that a clock change repeats.
pub(crate) fn format_for_file(time: &ZonedDateTime) -> String {
    let seconds = if time.second() == 0 { "" } else { ":%S" };
    let is_repeated = time.time_zone().to_ambiguous_timestamp(time.datetime()).is_ambiguous();
    let offset = if is_repeated { "%:z" } else { "" };
    time.strftime(&format!("%Y-%m-%d %H:%M{seconds}{offset}")).to_string()
}

/// Formats a time for programs, in RFC 3339 with the offset of its own zone.
pub(crate) fn format_rfc3339(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// Formats a time for a notice, which may be read anywhere: in the user's zone, and naming it.
pub(crate) fn format_with_zone(time: &ZonedDateTime, now: &ZonedDateTime) -> String {
    let local = time.timestamp().to_zoned_datetime(now.time_zone().clone());
    format!("{} {}", format_for_display(&local, now), zone_name(now.time_zone()))
}

/// Formats a time for results. The weekday lets a reader see that a date was misunderstood.
pub(crate) fn format_for_display(time: &ZonedDateTime, now: &ZonedDateTime) -> String {
    let text = time.strftime("%a %-d %b %Y %H:%M");
    let zone = zone_name(time.time_zone());
    if zone == zone_name(now.time_zone()) { text.to_string() } else { format!("{text} {zone}") }
}
