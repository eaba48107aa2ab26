//! The words that name a day.

use agentos_sdk::Result;
use jiff::{Span, civil::Date};

use super::{
    invalid_argument,
    words::{MONTHS, Unit, day_of_month, month, number, ordinal, unit, weekday},
};

/// Returns the day that `words` name, if they name one. Where they fit several, as "Friday"
/// does, it is the first from `earliest` on.
pub(super) fn parse(words: &[&str], today: Date, earliest: Date) -> Result<Option<Date>> {
    if let [word] = words
        && let Some(numbers) = numbers_in(word)
    {
        return numeric(word, &numbers, earliest);
    }
    if let [first, rest @ ..] = words
        && let Some(named) = weekday(first)
        && rest.iter().any(|word| word.starts_with(|letter: char| letter.is_ascii_digit()))
    {
        return match parse(rest, today, earliest)? {
            Some(day) if day.weekday() != named => {
                let day = day.strftime("%-d %B %Y is a %A");
                Err(invalid_argument(format!("{day}, not a {named:?}: which day is meant?")))
            }
            day => Ok(day),
        };
    }
    Ok(named(words, today, earliest))
}

fn named(words: &[&str], today: Date, earliest: Date) -> Option<Date> {
    let from_today = |days: i32| add(today, 1, Unit::Days(days));
    let to_next_monday = 7 - i32::from(today.weekday().to_monday_zero_offset());
    match *words {
        [nth, name, ref month @ ..]
            if let (Some(nth), Some(day), [_, ..]) = (ordinal(nth), weekday(name), month) =>
        {
            let is_meant = |date: &Date| match *month {
                ["month"] => true,
                ["next", "month"] => *date > today.last_of_month(),
                [name] => self::month(name) == Some(date.month()),
                _ => false,
            };
            let mut days = days_from(earliest).take(2 * 366).filter(is_meant);
            days.find(|date| date.nth_weekday_of_month(nth, day).is_ok_and(|it| it == *date))
        }
        [] => Some(earliest),
        ["today"] => Some(today),
        ["tomorrow"] => from_today(1),
        ["yesterday"] => from_today(-1),
        ["day", "after", "tomorrow"] => from_today(2),
        ["weekend"] => named(&["saturday"], today, earliest),
        ["end", "week"] => named(&["friday"], today, earliest),
        ["end", "month"] => Some(today.last_of_month()),
        ["next", "week", name] | [name, "next", "week"] => {
            from_today(to_next_monday + i32::from(weekday(name)?.to_monday_zero_offset()))
        }
        ["next", name] if let Some(unit) = unit(name) => add(today, 1, unit),
        ["next", name] => today.nth_weekday(1, weekday(name)?).ok(),
        [name] if let Some(day) = weekday(name) => {
            earliest.yesterday().ok()?.nth_weekday(1, day).ok()
        }
        [day] if number(day).is_none() => {
            let day = day_of_month(day)?;
            days_from(earliest).take(62).find(|date| date.day() == day)
        }
        [one, other] => {
            let (month, day) = month_and_day(one, other)?;
            next_such(month, day, earliest)
        }
        [one, other, year] if year.len() == 4 => {
            let (month, day) = month_and_day(one, other)?;
            Date::new(year.parse().ok()?, month, day).ok()
        }
        _ => None,
    }
}

pub(super) fn month_and_day(one: &str, other: &str) -> Option<(i8, i8)> {
    month(one).zip(day_of_month(other)).or_else(|| month(other).zip(day_of_month(one)))
}

pub(super) fn days_from(first: Date) -> impl Iterator<Item = Date> {
    std::iter::successors(Some(first), |day| day.tomorrow().ok())
}

/// Returns `None` for a unit that is shorter than a day.
pub(super) fn add(day: Date, count: i32, unit: Unit) -> Option<Date> {
    let span = match unit {
        Unit::Seconds(_) => return None,
        Unit::Days(days) => Span::new().try_days(count.checked_mul(days)?),
        Unit::Months(months) => Span::new().try_months(count.checked_mul(months)?),
    };
    day.checked_add(span.ok()?).ok()
}

/// Leap days can be eight years apart.
fn next_such(month: i8, day: i8, earliest: Date) -> Option<Date> {
    let years = (earliest.year()..).take(9);
    years.filter_map(|year| Date::new(year, month, day).ok()).find(|date| *date >= earliest)
}

fn numbers_in(word: &str) -> Option<Vec<i16>> {
    let numbers = word.split(['/', '.', '-']).map(|digits| digits.parse().ok());
    numbers.collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() > 1)
}

/// Countries differ on the order of day and month, so it counts only if one order is impossible.
fn numeric(word: &str, numbers: &[i16], earliest: Date) -> Result<Option<Date>> {
    let date = |year: Option<i16>, month: i16, day: i16| {
        let month = i8::try_from(month).ok()?;
        let day = i8::try_from(day).ok()?;
        year.map_or_else(
            || next_such(month, day, earliest),
            |year| Date::new(year, month, day).ok(),
        )
    };
    let (one, other, year) = match *numbers {
        [year @ 1000..=9999, month, day] => return Ok(date(Some(year), month, day)),
        [one, other] => (one, other, None),
        [one, other, year @ 0..=99] => (one, other, Some(2000 + year)),
        [one, other, year @ 1000..=9999] => (one, other, Some(year)),
        _ => return Ok(None),
    };
    match (date(year, other, one), date(year, one, other)) {
        (Some(first), Some(second)) if first != second => {
            let [first, second] = [first, second].map(|it| format_month_day(it.month(), it.day()));
            Err(invalid_argument(format!("does {word} mean {first} or {second}?"))
                .hint("Find out which is meant, and give the month by its name."))
        }
        (first, second) => Ok(first.or(second)),
    }
}

pub(super) fn format_month_day(month: i8, day: i8) -> String {
    let name = (1..).zip(MONTHS).find(|(number, _)| *number == month);
    format!("{day} {}", name.map_or("", |(_, name)| name))
}
