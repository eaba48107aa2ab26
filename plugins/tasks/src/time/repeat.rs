//! When a task comes round again.
//!
//! A repeat holds its own day and time. Taken from the last occurrence they would drift: 02:30 to
//! 03:30 at a clock change, and the 31st to the 28th in February.

use std::fmt;

use agentos_sdk::{Error, Result};
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::{
    SignedDuration, ZonedDateTime,
    civil::{Date, DateTime, Time},
};

use super::{
    Due, MORNING,
    bounds::{Bounds, END_OF_DAY},
    day::days_from,
    invalid_argument,
    recurrence::Recurrence,
    words::Phrase,
    zones::ZoneName,
};

/// A repeat as it was said, which may leave its day or its time to the due date.
pub(crate) struct RepeatSpec {
    pattern: Pattern,
    zone: Option<ZoneName>,
    bounds: Bounds,
}

#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pattern: Pattern,
    /// The last time that it may come, in the task's zone.
    until: Option<DateTime>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Words(Recurrence, Vec<Time>),
    Cron(Box<Cron>, String),
}

impl RepeatSpec {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (bounds, text) = Bounds::split_off(text);
        let text = text.as_str();
        let is_cron = text.starts_with('@')
            || text.contains('*')
            || text
                .split_whitespace()
                .take(3)
                .filter(|it| it.starts_with(char::is_numeric))
                .count()
                == 3;
        if is_cron {
            let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
            let parser = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build();
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let cron = parser.parse(&text).map_err(|error| {
                invalid_argument(format!("cannot read \"{text}\" as cron: {error}"))
                    .hint("Give five fields: minute, hour, day, month and weekday.")
            })?;
            return Ok(Self { pattern: Pattern::Cron(cron.into(), text), zone: None, bounds });
        }
        let mut phrase = Phrase::parse(text).ok_or_else(|| unreadable(text))?;
        let is_bare =
            phrase.times.is_empty() && matches!(phrase.words()[..], [] | ["every" | "each"]);
        let recurrence = Recurrence::parse(&phrase.words())
            .filter(|it| {
                !is_bare && (phrase.times.is_empty() || !matches!(it, Recurrence::Minutes(_)))
            })
            .ok_or_else(|| unreadable(text))?;
        phrase.times.sort();
        phrase.times.dedup();
        Ok(Self { pattern: Pattern::Words(recurrence, phrase.times), zone: phrase.zone, bounds })
    }

    /// Returns whether the words say when it starts, as in "daily from Monday".
    pub(crate) fn has_start(&self) -> bool {
        self.bounds.has_start()
    }

    pub(crate) fn has_time(&self) -> bool {
        !matches!(&self.pattern, Pattern::Words(_, times) if times.is_empty())
    }

    /// Returns whether the repeat names its own days, as "every Monday" does and "weekly" does not.
    fn has_days(&self) -> bool {
        !matches!(&self.pattern, Pattern::Words(recurrence, _) if recurrence.with_defaults_from(Date::ZERO) != *recurrence)
    }

    /// Returns whether the repeat means the same whatever the due date.
    pub(crate) fn is_complete(&self) -> bool {
        let is_interval = matches!(self.pattern, Pattern::Words(Recurrence::Minutes(_), _));
        self.zone.is_none()
            && self.bounds.are_fixed()
            && self.has_days()
            && (self.has_time() || is_interval)
    }

    /// Returns the repeat and its first occurrence: `due` if that has a time, or the first from
    /// its day on that is still ahead.
    pub(crate) fn start(
        self,
        due: Option<Due>,
        now: &ZonedDateTime,
    ) -> Result<(Repeat, ZonedDateTime)> {
        let due = due.or(self.bounds.start(now)?);
        let named_zone = self.zone.map(|name| name.resolve(now)).transpose()?;
        let zone = due.as_ref().map_or(now, |due| &due.at).time_zone();
        let now = now.with_time_zone(named_zone.unwrap_or_else(|| zone.clone()));
        let is_exact = due.as_ref().is_some_and(|due| due.has_time);
        let exact = due.as_ref().filter(|due| due.has_time);
        let exact = exact.map(|due| due.at.with_time_zone(now.time_zone().clone()));
        let day = exact.as_ref().or(due.as_ref().map(|due| &due.at)).unwrap_or(&now).date();
        let pattern = match self.pattern {
            Pattern::Words(recurrence, mut times) => {
                if times.is_empty() && !matches!(recurrence, Recurrence::Minutes(_)) {
                    let time = exact.as_ref().map_or(MORNING, ZonedDateTime::time);
                    times.push(Time::new(time.hour(), time.minute(), 0, 0)?);
                }
                Pattern::Words(recurrence.with_defaults_from(day), times)
            }
            cron => cron,
        };
        let mut repeat = Repeat { pattern, until: None };
        let first = match (&repeat.pattern, exact, due) {
            (_, Some(exact), _) => Some(exact),
            (Pattern::Words(Recurrence::Minutes(_), _), _, Some(due)) => Some(due.at),
            _ => {
                let midnight = day.to_zoned_datetime(now.time_zone().clone())?;
                let eve = midnight.checked_sub(SignedDuration::from_secs(1))?;
                repeat.search(None, &eve.max(now.clone()))
            }
        };
        if let Some(first) = &first {
            let is_interval = matches!(repeat.pattern, Pattern::Words(Recurrence::Minutes(_), _));
            repeat.until =
                self.bounds.end(first, &now, is_interval, |last| repeat.next(last, last))?;
            if self.bounds.implies_several() && repeat.next(first, first).is_none() {
                return Err(invalid_argument(format!("\"{repeat}\" would come once at most")).hint(
                    "`for` and `until` say when a repeat ends. Put how long each takes in the title. \
                     For certain hours of each day, use cron, as in \"0 9-17 * * *\".",
                ));
            }
        }
        // A due time that was moved past the end still comes.
        let first = first.filter(|first| is_exact || repeat.allows(first));
        let first = first.ok_or_else(|| invalid_argument(format!("\"{repeat}\" never comes")))?;
        Ok((repeat, first))
    }
}

fn unreadable(text: &str) -> Error {
    invalid_argument(format!("cannot read \"{text}\" as a repeat"))
        .hint("Write it like \"every weekday at 9\", \"every 2 hours\" or \"monthly\", or as cron.")
}

impl Repeat {
    /// Returns the first occurrence after both `due` and `now`, in the zone of `due`.
    pub(crate) fn next(&self, due: &ZonedDateTime, now: &ZonedDateTime) -> Option<ZonedDateTime> {
        let next = self.search(Some(due), &now.max(due).with_time_zone(due.time_zone().clone()));
        next.filter(|next| self.allows(next))
    }

    fn allows(&self, time: &ZonedDateTime) -> bool {
        self.until.is_none_or(|until| time.datetime() <= until)
    }

    /// `last` tells which weeks "every other week" means.
    fn search(&self, last: Option<&ZonedDateTime>, after: &ZonedDateTime) -> Option<ZonedDateTime> {
        match &self.pattern {
            Pattern::Cron(cron, _) => cron.find_next_occurrence(after, false).ok(),
            Pattern::Words(Recurrence::Minutes(minutes), _) => {
                let last = last.unwrap_or(after);
                let period = i64::from(*minutes) * 60;
                let periods = after.duration_since(last).as_secs() / period + 1;
                last.checked_add(SignedDuration::from_secs(periods * period)).ok()
            }
            // A time that the clocks skip comes an hour later, and one that they repeat comes at
            // its first pass alone.
            Pattern::Words(recurrence, times) => days_from(after.date())
                .filter(|day| recurrence.includes(*day, last.map_or(*day, ZonedDateTime::date)))
                .flat_map(|day| times.iter().map(move |time| day.to_datetime(*time)))
                .filter_map(|time| after.time_zone().to_zoned_datetime(time).ok())
                .find(|time| time > after),
        }
    }
}

/// Writes words that read back as the same repeat.
impl fmt::Display for Repeat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Pattern::Cron(_, text) => out.write_str(text),
            Pattern::Words(recurrence, times) => {
                write!(out, "{recurrence}")?;
                times.iter().enumerate().try_for_each(|(index, time)| {
                    write!(
                        out,
                        " {} {}",
                        if index == 0 { "at" } else { "and" },
                        time.strftime("%H:%M")
                    )
                })
            }
        }?;
        match self.until {
            Some(until) if until.time() == END_OF_DAY => write!(out, " until {}", until.date()),
            Some(until) if until.second() == 0 => {
                write!(out, " until {}", until.strftime("%F %H:%M"))
            }
            Some(until) => write!(out, " until {}", until.strftime("%F %T")),
            None => Ok(()),
        }
    }
}
