//! One moment, such as "tomorrow 2pm".

use agentos_sdk::Result;
use jiff::{
    SignedDuration, Timestamp, ZonedDateTime,
    civil::{DateTime, Time},
    tz::TimeZone,
};

use super::{
    MORNING, day, invalid_argument,
    words::{Phrase, Unit, number, split_amounts, unit},
    zones::ZoneName,
};

/// A day with no time takes the first of these still ahead, so that "today" is not overdue at once.
const DEFAULT_TIMES: [Time; 3] = [MORNING, Time::constant(18, 0, 0, 0), LAST_MINUTE];
const LAST_MINUTE: Time = Time::constant(23, 59, 0, 0);

pub(crate) struct Due {
    /// The time in the zone of `now`, unless the words name another.
    pub(crate) at: ZonedDateTime,
    /// True if the words gave the time of day too.
    pub(crate) has_time: bool,
}

impl Due {
    pub(crate) fn parse(text: &str, now: &ZonedDateTime) -> Result<Self> {
        let due = match parse_iso_with_zone(text.trim(), now)? {
            Some(at) => Some(Self { at, has_time: true }),
            None => Phrase::parse(text).map_or(Ok(None), |phrase| from_phrase(&phrase, now))?,
        };
        // Timers count from 1970, and the file has four digits for a year.
        due.filter(|due| due.at.timestamp().as_second() >= 0 && due.at.year() < 9999).ok_or_else(|| {
            invalid_argument(format!("cannot read \"{text}\" as a time")).hint(
                "Write it like \"tomorrow 2pm\", \"friday\", \"in 20 minutes\" or \"25 Dec 14:00\".",
            )
        })
    }
}

/// A zone's name may follow the time, as in "2027-01-05T14:00 Europe/Paris".
fn parse_iso_with_zone(text: &str, now: &ZonedDateTime) -> Result<Option<ZonedDateTime>> {
    let named = text
        .trim_end_matches(']')
        .rsplit_once([' ', '['])
        .filter(|it| !it.1.starts_with(['+', '-']));
    Ok(match named.and_then(|(time, name)| Some((time, ZoneName::parse(name)?))) {
        Some((time, name)) => parse_iso(time.trim_end(), &name.resolve(now)?),
        None => parse_iso(text, now.time_zone()),
    })
}

fn parse_iso(text: &str, zone: &TimeZone) -> Option<ZonedDateTime> {
    if !text.contains(':') {
        return None;
    }
    let text = text.replace(" +", "+").replace(" -", "-");
    if text.ends_with(']') {
        return text.parse().ok();
    }
    match text.parse::<Timestamp>() {
        Ok(instant) => Some(instant.to_zoned_datetime(zone.clone())),
        Err(_) => zone.to_zoned_datetime(text.parse::<DateTime>().ok()?).ok(),
    }
}

fn from_phrase(phrase: &Phrase, now: &ZonedDateTime) -> Result<Option<Due>> {
    let zone = phrase.zone.as_ref().map(|name| name.resolve(now)).transpose()?;
    let now = zone.map_or_else(|| now.clone(), |zone| now.with_time_zone(zone));
    let words = phrase.words();
    let ends_today = phrase.is_end_of_day && matches!(words[..], [] | ["today"]);
    // With no day, "at 9" said in the morning is more likely tomorrow's.
    let may_be_tonight =
        phrase.may_be_pm && (words == ["today"] || (words.is_empty() && now.hour() >= 12));
    let in_evening = |time: Time| time.wrapping_add(SignedDuration::from_hours(12));
    let time = match phrase.times[..] {
        [] if words.is_empty() => return Ok(None),
        [] if words == ["now"] => return Ok(Some(Due { at: now, has_time: true })),
        [] => None,
        [time] if ends_today && time <= now.time() => Some(LAST_MINUTE),
        [time] if may_be_tonight && time <= now.time() && now.time() < in_evening(time) => {
            Some(in_evening(time))
        }
        [time] => Some(time),
        _ => return Ok(None),
    };
    if let Some(amounts) = amounts(&words) {
        return Ok(add_amounts(&amounts, time, &now));
    }
    let is_after_midnight = phrase.is_night && time.is_some_and(|time| time.hour() < 5);
    let is_past_today = match time {
        Some(time) => time <= now.time() && (words.is_empty() || !is_after_midnight),
        None => false,
    };
    // A bare weekday that is today's means the next one, but a date that is today's means today.
    let is_weekday = matches!(words[..], [word] if super::words::weekday(word).is_some());
    let skips_today = if is_weekday {
        (time.is_none() && !phrase.says_this) || is_past_today
    } else {
        words.is_empty() && is_past_today
    };
    let earliest = if skips_today { now.date().tomorrow()? } else { now.date() };
    let Some(mut date) = day::parse(&words, now.date(), earliest)? else { return Ok(None) };
    if is_after_midnight && !words.is_empty() {
        date = date.tomorrow().unwrap_or(date);
    }
    let default_time =
        DEFAULT_TIMES.into_iter().find(|time| date.to_datetime(*time) > now.datetime());
    let at = date.to_datetime(time.or(default_time).unwrap_or(MORNING));
    Ok(now.time_zone().to_zoned_datetime(at).ok().map(|at| Due { at, has_time: time.is_some() }))
}

/// Parses "2 hours 30 minutes", in halves of each unit so that "half an hour" is whole.
fn amounts(words: &[&str]) -> Option<Vec<(i32, Unit)>> {
    let words = split_amounts(words);
    let mut rest = &words[..];
    let mut amounts = Vec::<(i32, Unit)>::new();
    loop {
        let (halves, name, tail) = match rest {
            [] | ["later" | "time"] | ["from", "now"] => break,
            ["a", "half"] => {
                amounts.push((1, amounts.last()?.1));
                break;
            }
            ["half", "a" | "an", name, tail @ ..] => (1, name, tail),
            ["a" | "an", name, tail @ ..] => (2, name, tail),
            [count, name, tail @ ..] => {
                let (whole, half) =
                    count.strip_suffix(".5").map_or((*count, 0), |whole| (whole, 1));
                (number(whole)?.checked_mul(2)? + half, name, tail)
            }
            _ => return None,
        };
        amounts.push((halves, unit(name)?));
        rest = tail;
    }
    Some(amounts).filter(|amounts| !amounts.is_empty())
}

fn add_amounts(amounts: &[(i32, Unit)], time: Option<Time>, now: &ZonedDateTime) -> Option<Due> {
    let mut date = now.date();
    let mut passing = SignedDuration::ZERO;
    for &(halves, unit) in amounts {
        match unit {
            Unit::Seconds(seconds) if time.is_none() => {
                let seconds = i64::from(halves) * i64::from(seconds) / 2;
                passing = passing.checked_add(SignedDuration::from_secs(seconds))?;
            }
            _ if halves % 2 == 0 => date = day::add(date, halves / 2, unit)?,
            _ => return None,
        }
    }
    // `now` knows which pass of a repeated hour it is in, and its date and time do not.
    let start = match date.to_datetime(time.unwrap_or(now.time())) {
        start if start == now.datetime() => now.clone(),
        start => now.time_zone().to_zoned_datetime(start).ok()?,
    };
    Some(Due {
        at: start.checked_add(passing).ok()?,
        has_time: time.is_some() || !passing.is_zero(),
    })
}
