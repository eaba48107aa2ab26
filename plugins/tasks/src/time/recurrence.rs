//! The days of a repeat, such as "every other Monday".

use std::fmt;

use jiff::civil::Date;

use super::{
    day::{days_from, format_month_day, month_and_day},
    words::{
        ORDINALS, Unit, WEEKDAYS, day_of_month, number, ordinal, split_amounts, unit, weekday,
    },
};

/// Days are searched one by one, so a period has to be bounded.
const MAX_PERIOD_UNITS: i32 = 1000;
/// Monday is the lowest bit.
const WORKING_DAYS: u8 = 0b001_1111;
const WEEKEND: u8 = 0b110_0000;

/// A field that the words leave open is 0, until [`Self::with_defaults_from`] fills it in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Recurrence {
    Minutes(i32),
    Days(i32),
    Weeks {
        every: i32,
        days: u8,
    },
    /// A month that is too short for `day` uses its last day.
    Months {
        every: i32,
        day: i8,
    },
    /// The `nth` of a month's `days`, where -1 is the last.
    MonthlyWeekday {
        every: i32,
        nth: i8,
        days: u8,
    },
    Years {
        every: i32,
        month: i8,
        day: i8,
    },
}

impl Recurrence {
    pub(super) fn parse(words: &[&str]) -> Option<Self> {
        let words: Vec<_> = words.iter().flat_map(|word| expand_word(word)).collect();
        if let Some(monthly) = Self::parse_monthly_weekday(&words) {
            return Some(monthly);
        }
        let words = words.strip_prefix(&["every"]).unwrap_or(&words);
        let (count, words) = match words {
            ["other", rest @ ..] => (2, rest),
            [count, name, ..]
                if unit(name).is_some()
                    && let Some(count) = number(count) =>
            {
                (count, &words[1..])
            }
            _ => (1, words),
        };
        if !(1..=MAX_PERIOD_UNITS).contains(&count) {
            return None;
        }
        let (unit, rest) = match words {
            ["half", "hour"] | ["half", "an", "hour"] => (Unit::Seconds(1800), &[][..]),
            [name, rest @ ..] if let Some(unit) = unit(name) => (unit, rest),
            [day @ .., "every", "month"] | [day @ .., "month"] => (Unit::Months(1), day),
            [one, other] if month_and_day(one, other).is_some() => (Unit::Months(12), words),
            [] => (Unit::Days(1), words),
            _ => (Unit::Days(7), words),
        };
        match (unit, rest) {
            (Unit::Seconds(seconds @ 60..), []) => Some(Self::Minutes(count * seconds / 60)),
            (Unit::Days(1), []) => Some(Self::Days(count)),
            (Unit::Days(days @ 7..), names) => {
                Some(Self::Weeks { every: count * days / 7, days: weekdays(names)? })
            }
            (Unit::Months(12), []) => Some(Self::Years { every: count, month: 0, day: 0 }),
            (Unit::Months(12), [one, other]) => {
                let (month, day) = month_and_day(one, other)?;
                Date::new(2000, month, day).ok().map(|_| Self::Years { every: count, month, day })
            }
            (Unit::Months(months @ ..12), day) => {
                let day = match day {
                    [] => 0,
                    ["last", "day"] | ["end"] => 31,
                    [day] | ["day", day] | [day, "day"] => day_of_month(day)?,
                    _ => return None,
                };
                Some(Self::Months { every: count * months, day })
            }
            _ => None,
        }
        // What is written to the file has to read back.
        .filter(|recurrence| !matches!(recurrence, Self::Weeks { every, .. } | Self::Months { every, .. } if *every > MAX_PERIOD_UNITS))
    }

    /// Parses "first Monday of every month" and "every 3 months on the last weekday".
    fn parse_monthly_weekday(words: &[&str]) -> Option<Self> {
        let (index, nth) =
            words.iter().enumerate().find_map(|(index, it)| Some((index, ordinal(it)?)))?;
        let (days, after) = match &words[index + 1..] {
            ["working" | "business" | "work", "day", after @ ..]
            | ["weekday" | "workday", after @ ..] => (WORKING_DAYS, after),
            [name, after @ ..] => (1 << weekday(name)?.to_monday_zero_offset(), after),
            [] => return None,
        };
        let mut period = [&words[..index], after].concat();
        period.retain(|word| *word != "every");
        let every = match Self::parse(&period) {
            Some(Self::Months { every, day: 0 }) => every,
            // "Every second Monday" may as well be every other one.
            _ if period.is_empty() && nth != 2 && index > 0 => 1,
            _ => return None,
        };
        Some(Self::MonthlyWeekday { every, nth, days })
    }

    pub(super) fn with_defaults_from(self, first: Date) -> Self {
        match self {
            Self::Weeks { every, days: 0 } => Self::Weeks { every, days: bit(first) },
            Self::Months { every, day: 0 } => Self::Months { every, day: first.day() },
            Self::Years { every, day: 0, .. } => {
                Self::Years { every, month: first.month(), day: first.day() }
            }
            settled => settled,
        }
    }

    /// Returns whether there is an occurrence on `date`, if there was one on `earlier`.
    pub(super) fn includes(self, date: Date, earlier: Date) -> bool {
        let days = date.duration_since(earlier).as_hours() / 24;
        let years = i32::from(date.year() - earlier.year());
        let months = years * 12 + i32::from(date.month() - earlier.month());
        let is_day = |day: i8| date.day() == day.min(date.days_in_month());
        match self {
            Self::Minutes(_) => true,
            Self::Days(every) => days % i64::from(every) == 0,
            Self::Weeks { every, days: chosen } => {
                let weeks = (days + i64::from(earlier.weekday().to_monday_zero_offset())) / 7;
                weeks % i64::from(every) == 0 && chosen & bit(date) != 0
            }
            Self::Months { every, day } => months % every == 0 && is_day(day),
            Self::MonthlyWeekday { every, nth, days } => {
                let month = days_from(date.first_of_month()).take(date.days_in_month() as usize);
                let mut chosen = month.filter(|day| days & bit(*day) != 0);
                months % every == 0
                    && Some(date)
                        == if nth < 0 { chosen.last() } else { chosen.nth(nth as usize - 1) }
            }
            Self::Years { every, month, day } => {
                years % every == 0 && date.month() == month && is_day(day)
            }
        }
    }
}

fn expand_word(word: &str) -> Vec<&str> {
    match word {
        "each" => vec!["every"],
        "hourly" => vec!["hour"],
        "daily" | "everyday" => vec!["day"],
        "weekly" => vec!["week"],
        "fortnightly" => vec!["fortnight"],
        "monthly" => vec!["month"],
        "quarterly" => vec!["quarter"],
        "yearly" | "annually" => vec!["year"],
        _ if day_of_month(word).is_some() => vec![word],
        _ if word.starts_with(char::is_numeric) => split_amounts(&[word]),
        _ => word
            .split_inclusive('-')
            .flat_map(|it| it.strip_suffix('-').map_or(vec![it], |it| vec![it, "to"]))
            .collect(),
    }
}

fn bit(date: Date) -> u8 {
    1 << date.weekday().to_monday_zero_offset()
}

fn weekdays(names: &[&str]) -> Option<u8> {
    if let [first, "to" | "through", last] = names.strip_prefix(&["from"]).unwrap_or(names) {
        let first = weekday(first)?;
        let last = weekday(last)?;
        let days = (0..=first.until(last)).map(|step| first.wrapping_add(step));
        return Some(days.fold(0, |bits, day| bits | 1 << day.to_monday_zero_offset()));
    }
    names.iter().try_fold(0, |bits, name| match name.trim_end_matches('s') {
        "weekday" | "workday" => Some(bits | WORKING_DAYS),
        "weekend" => Some(bits | WEEKEND),
        _ => Some(bits | 1 << weekday(name)?.to_monday_zero_offset()),
    })
}

impl fmt::Display for Recurrence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = |count: i32, unit: &str| match count {
            1 => format!("every {unit}"),
            _ => format!("every {count} {unit}s"),
        };
        out.write_str(&match *self {
            Self::Minutes(minutes) if minutes % 60 == 0 => each(minutes / 60, "hour"),
            Self::Minutes(minutes) => each(minutes, "minute"),
            Self::Days(every) => each(every, "day"),
            Self::Weeks { every: 1, days: WORKING_DAYS } => "every weekday".to_owned(),
            Self::Weeks { every, days } => {
                let names = (0..).zip(WEEKDAYS).filter(|(index, _)| days & (1 << index) != 0);
                let names = names.map(|(_, name)| name).collect::<Vec<_>>().join(", ");
                match every {
                    1 => format!("every {names}"),
                    _ => format!("every {every} weeks on {names}"),
                }
            }
            Self::Months { every, day } => format!("{} on day {day}", each(every, "month")),
            Self::MonthlyWeekday { every, nth, days } => {
                let nth = (1..).zip(ORDINALS).find(|it| it.0 == nth).map_or("last", |it| it.1);
                let day =
                    (0..).zip(WEEKDAYS).find(|it| days == 1 << it.0).map_or("weekday", |it| it.1);
                format!("{} on the {nth} {day}", each(every, "month"))
            }
            Self::Years { every, month, day } => {
                format!("{} on {}", each(every, "year"), format_month_day(month, day))
            }
        })
    }
}
