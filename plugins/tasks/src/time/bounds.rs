//! When a repeat starts and ends, as in "from Monday", "for 10 days", "until Friday" and "5 times".

use agentos_sdk::Result;
use jiff::{
    SignedDuration, ZonedDateTime,
    civil::{DateTime, Time},
};

use super::{
    Due, invalid_argument,
    words::{Unit, number, unit},
};

const MAX_TIMES: i32 = 1000;
pub(super) const END_OF_DAY: Time = Time::constant(23, 59, 59, 0);

#[derive(Default)]
pub(super) struct Bounds {
    start: Option<String>,
    end: Option<End>,
}

enum End {
    For(String),
    Until(String),
    Times(i32),
}

impl Bounds {
    /// Returns the bounds at the end of a repeat, and the words before them.
    pub(super) fn split_off(text: &str) -> (Self, String) {
        let mut words: Vec<_> = text.split_whitespace().collect();
        let mut bounds = Self::default();
        // In "every day for a week at 8", the time is the repeat's.
        let is_bound =
            |word: &&str| ["for", "until", "till"].contains(&word.to_lowercase().as_str());
        let at = words.iter().position(|word| word.eq_ignore_ascii_case("at"));
        let has_interval = words.iter().take_while(|it| !is_bound(it)).any(|it| {
            *it == "hourly"
                || *it == "*"
                || matches!(unit(it.trim_start_matches(char::is_numeric)), Some(Unit::Seconds(_)))
        });
        if let (Some(bound), Some(at), false) = (words.iter().position(is_bound), at, has_interval)
            && bound < at
        {
            words[bound..].rotate_left(at - bound);
        }
        for index in (1..words.len()).rev() {
            let after = words.get(index + 1..).unwrap_or_default().join(" ");
            let after = after.trim_end_matches([',', '.']).to_owned();
            let word = words[index].to_lowercase();
            match (word.as_str(), &bounds) {
                ("for", Self { end: None, .. }) => bounds.end = Some(End::For(after)),
                ("until" | "till" | "til" | "ending", Self { end: None, .. }) => {
                    bounds.end = Some(End::Until(after));
                }
                ("for" | "starting" | "beginning", _) if after.is_empty() => {}
                // "From Monday to Friday" names the days.
                ("starting" | "beginning" | "from", Self { start: None, .. })
                    if !after.contains(" to ") && !after.contains(" through ") =>
                {
                    bounds.start = Some(after);
                }
                (_, Self { end: None, .. })
                    if after == "times"
                        && let Some(count) = number(&word) =>
                {
                    bounds.end = Some(End::Times(count));
                }
                _ => continue,
            }
            words.truncate(index);
        }
        (bounds, words.join(" ").trim_end_matches(',').into())
    }

    /// Returns whether the bounds mean the same on any day.
    pub(super) fn are_fixed(&self) -> bool {
        self.start.is_none()
            && self
                .end
                .as_ref()
                .is_none_or(|end| matches!(end, End::Until(it) if it.parse::<DateTime>().is_ok()))
    }

    /// Returns whether the end was given in a way that nobody would choose for a single occurrence.
    pub(super) fn implies_several(&self) -> bool {
        !self.are_fixed() && matches!(self.end, Some(End::For(_) | End::Until(_)))
    }

    pub(super) fn has_start(&self) -> bool {
        self.start.is_some()
    }

    pub(super) fn start(&self, now: &ZonedDateTime) -> Result<Option<Due>> {
        self.start.as_ref().map(|text| Due::parse(text, now)).transpose()
    }

    /// Returns the last time that the repeat may come. `next` gives the occurrence after another.
    pub(super) fn end(
        &self,
        first: &ZonedDateTime,
        now: &ZonedDateTime,
        is_interval: bool,
        next: impl Fn(&ZonedDateTime) -> Option<ZonedDateTime>,
    ) -> Result<Option<DateTime>> {
        Ok(match &self.end {
            None => None,
            Some(End::Until(text)) => Some(
                match Due::parse(text, now).and_then(|it| {
                    if it.at.date() < first.date() { Due::parse(text, first) } else { Ok(it) }
                })? {
                    Due { at, has_time: true } => {
                        at.with_time_zone(first.time_zone().clone()).datetime()
                    }
                    Due { at, .. } => at.date().to_datetime(END_OF_DAY),
                },
            ),
            Some(End::Times(count @ 1..=MAX_TIMES)) => {
                let occurrences = std::iter::successors(Some(first.clone()), next);
                occurrences.take(*count as usize).last().map(|it| it.datetime())
            }
            Some(End::Times(_)) => {
                return Err(invalid_argument(format!("a repeat can come 1 to {MAX_TIMES} times"))
                    .hint("For more, give its last day, as in \"until 25 Dec\"."));
            }
            Some(End::For(text)) => {
                let length = text.trim_start_matches("the ").trim_start_matches("next ");
                let counted =
                    if unit(length).is_some() { format!("a {length}") } else { length.into() };
                let last_word =
                    length.rsplit([' ', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']).next();
                let Some(unit) = last_word.and_then(|it| unit(&it.to_lowercase())) else {
                    return Err(invalid_argument(format!(
                        "cannot read \"for {text}\" as a length of time"
                    ))
                    .hint("Write it like \"for 10 days\"."));
                };
                let after = Due::parse(&counted, first)?.at;
                Some(match is_interval || matches!(unit, Unit::Seconds(_)) {
                    true => after.checked_sub(SignedDuration::from_secs(1))?.datetime(),
                    false => after.date().yesterday()?.to_datetime(END_OF_DAY),
                })
            }
        })
    }
}
