//! What dates and repeats have in common: numbers, names, units and times of day.

use jiff::civil::{Time, Weekday};

use super::zones::ZoneName;

pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const NUMBERS: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];
pub(super) const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
const FILLERS: [&str; 13] =
    ["at", "@", "on", "in", "the", "of", "by", "before", "due", "this", "coming", "and", "o'clock"];

/// A phrase, taken apart.
pub(super) struct Phrase {
    /// The remaining words, in lower case and without fillers.
    words: Vec<String>,
    pub(super) times: Vec<Time>,
    pub(super) zone: Option<ZoneName>,
    /// A time such as "10:30" has been taken for the morning, and may mean the evening.
    pub(super) may_be_pm: bool,
    /// A time early in the day means the night that follows, as in "Friday at midnight".
    pub(super) is_night: bool,
    pub(super) is_end_of_day: bool,
    /// "This Friday" may be today, which "Friday" and "this coming Friday" are not.
    pub(super) says_this: bool,
}

impl Phrase {
    /// Returns `None` if the text holds a time that no clock shows.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = Vec::<String>::new();
        let mut zone = None;
        let text = text.to_lowercase().replace("utc +", "utc+").replace("utc -", "utc-");
        let text = text.replace("gmt +", "gmt+").replace("gmt -", "gmt-");
        for word in text.split(|letter: char| letter.is_whitespace() || letter == ',') {
            let lower = word.replace(".m", "m").replace('’', "'");
            let lower = lower.trim_end_matches(['.', '!']);
            match lower {
                "" => {}
                "am" | "pm" if let Some(last) = words.last_mut() => last.push_str(lower),
                "time" | "standard" | "daylight" if zone.is_some() => {}
                "time" if let Some(city) = take_city(&mut words) => zone = Some(city),
                _ if let Some(named) = ZoneName::parse(lower) => zone = Some(named),
                _ => words.push(lower.to_owned()),
            }
            shorten_end_of_day(&mut words);
        }
        let says = |wanted: &str| words.iter().any(|word| word == wanted);
        let is_end_of_day = says("eod");
        let says_this = says("this") && !says("coming");
        let part = words.iter().find_map(|word| part_of_day(word));
        let has_iso_date = words.iter().any(|word| word.matches('-').count() == 2);
        let is_night = part == Some(NIGHT) || says("midnight");
        let mut phrase = Self {
            words: Vec::new(),
            times: Vec::new(),
            zone,
            may_be_pm: false,
            is_night,
            is_end_of_day,
            says_this,
        };
        let mut follows_time = false;
        for (index, word) in words.iter().enumerate() {
            let before = index.checked_sub(1).map_or("", |index| &words[index]);
            let after = words.get(index + 1).map_or("", String::as_str);
            let is_announced = matches!(before, "at" | "@" | "by" | "before") || follows_time;
            let is_hour = after == "o'clock"
                || (is_announced && month(after).is_none() && unit(after).is_none());
            let digits = word.strip_suffix("am").or(word.strip_suffix("pm")).unwrap_or(word);
            let is_numeric =
                number(&digits.replacen([':', '.'], "", 1).replacen(':', "", 1)).is_some();
            let count = phrase.times.len();
            match word.as_str() {
                "noon" | "midday" => phrase.times.push(Time::constant(12, 0, 0, 0)),
                "midnight" => phrase.times.push(Time::midnight()),
                _ if is_numeric && (is_hour || digits != word || word.contains(':')) => {
                    let time = clock(digits, &word[digits.len()..], part, has_iso_date)?;
                    phrase.may_be_pm = digits == word
                        && part.is_none()
                        && !digits.starts_with('0')
                        && (7..12).contains(&time.hour());
                    phrase.times.push(time);
                }
                "tonight" => phrase.words.push("today".to_owned()),
                _ if part_of_day(word).is_some() || FILLERS.contains(&word.as_str()) => {}
                _ => phrase.words.push(word.clone()),
            }
            follows_time = phrase.times.len() > count || (follows_time && word == "and");
        }
        if phrase.times.is_empty() {
            phrase.times.extend(part.and_then(|hour| Time::new(hour, 0, 0, 0).ok()));
        }
        Some(phrase)
    }

    pub(super) fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

/// Takes the last word or two if they name a zone's city.
fn take_city(words: &mut Vec<String>) -> Option<ZoneName> {
    let mut starts = words.len().saturating_sub(2)..words.len();
    let (start, zone) =
        starts.find_map(|it| Some((it, ZoneName::of_city(&words[it..].join("_"))?)))?;
    words.truncate(start);
    Some(zone)
}

fn shorten_end_of_day(words: &mut Vec<String>) {
    for ending in [&["end", "of", "day"][..], &["end", "of", "the", "day"]] {
        let start = words.len().saturating_sub(ending.len());
        if words[start..] == *ending {
            words.splice(start.., ["eod".to_owned()]);
        }
    }
}

const NIGHT: i8 = 20;

/// Returns the hour that a word such as "evening" stands for.
fn part_of_day(word: &str) -> Option<i8> {
    match word.trim_end_matches('s') {
        "morning" => Some(super::MORNING.hour()),
        "afternoon" => Some(14),
        "eod" => Some(17),
        "evening" => Some(18),
        "night" | "tonight" | "nightly" => Some(NIGHT),
        _ => None,
    }
}

fn clock(digits: &str, suffix: &str, part: Option<i8>, has_iso_date: bool) -> Option<Time> {
    let mut parts = digits.split([':', '.']);
    let hour = i8::try_from(number(parts.next()?)?).ok()?;
    let mut sixtieths =
        || parts.next().map_or(Some(0), |it| it.parse().ok().filter(|_| it.len() == 2));
    let is_plain = has_iso_date || digits.starts_with('0');
    let hour = match (suffix, hour, part) {
        ("am", 0..=12, _) => hour % 12,
        ("pm", 1..=12, _) => hour % 12 + 12,
        ("am", ..) | ("pm", 0, _) => return None,
        _ if is_plain => hour,
        (_, 1..=4 | 12, Some(NIGHT)) => hour % 12,
        (_, 1..=11, Some(12..)) => hour + 12,
        // Nobody who says "at 3" means the night.
        (_, 1..=6, None) => hour + 12,
        _ => hour,
    };
    Time::new(hour, sixtieths()?, sixtieths()?, 0).ok()
}

pub(super) fn number(word: &str) -> Option<i32> {
    let named = (1..).zip(NUMBERS).find(|(_, name)| *name == word).map(|(number, _)| number);
    named.or_else(|| word.parse().ok().filter(|_| word.bytes().all(|byte| byte.is_ascii_digit())))
}

/// Parses "25th" or "25".
pub(super) fn day_of_month(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
    let day = if word == "first" { 1 } else { number(digits.unwrap_or(word))? };
    i8::try_from(day).ok().filter(|day| (1..=31).contains(day))
}

/// Parses "second" or "2nd", and "last" as -1.
pub(super) fn ordinal(word: &str) -> Option<i8> {
    let named = (1..).zip(ORDINALS).find(|(_, name)| *name == word).map(|(number, _)| number);
    let numbered = || day_of_month(word).filter(|it| *it <= 5 && number(word).is_none());
    if word == "last" { Some(-1) } else { named.or_else(numbered) }
}

/// Returns a name's position, from 1. Three letters of a name are enough.
fn position(names: &[&str], word: &str) -> Option<i8> {
    let matches = |name: &str| word.len() >= 3 && name.to_lowercase().starts_with(word);
    (1..).zip(names).find(|(_, name)| matches(name)).map(|(position, _)| position)
}

pub(super) fn weekday(word: &str) -> Option<Weekday> {
    Weekday::from_monday_one_offset(position(&WEEKDAYS, word.trim_end_matches('s'))?).ok()
}

pub(super) fn month(word: &str) -> Option<i8> {
    position(&MONTHS, word)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    /// Time that passes, whatever the clocks do.
    Seconds(i32),
    Days(i32),
    Months(i32),
}

pub(super) fn unit(word: &str) -> Option<Unit> {
    Some(match word.strip_suffix('s').filter(|rest| rest.len() > 1).unwrap_or(word) {
        "s" | "sec" | "second" => Unit::Seconds(1),
        "m" | "min" | "minute" => Unit::Seconds(60),
        "h" | "hr" | "hour" => Unit::Seconds(3600),
        "d" | "day" => Unit::Days(1),
        "w" | "wk" | "week" => Unit::Days(7),
        "fortnight" => Unit::Days(14),
        "month" => Unit::Months(1),
        "quarter" => Unit::Months(3),
        "y" | "yr" | "year" => Unit::Months(12),
        _ => return None,
    })
}

/// Splits "1h30m" into "1", "h", "30" and "m".
pub(super) fn split_amounts<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let pieces = words
        .iter()
        .flat_map(|word| word.as_bytes().chunk_by(|one, next| (*one > b'9') == (*next > b'9')));
    pieces.filter_map(|piece| str::from_utf8(piece).ok()).collect()
}
