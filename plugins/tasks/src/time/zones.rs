//! Time zones, by the names that people give them.

use agentos_sdk::Result;
use jiff::{
    SignedDuration, ZonedDateTime,
    tz::{self, Offset, TimeZone},
};

use super::invalid_argument;

/// People say "EST" all year round, so each name stands for its region's clocks. One with several
/// regions has to be the user's own.
const ABBREVIATIONS: [(&str, &str); 22] = [
    ("et est edt eastern", "America/New_York"),
    ("ct cst cdt central", "America/Chicago"),
    ("mt mst mdt mountain", "America/Denver"),
    ("pt pst pdt pacific", "America/Los_Angeles"),
    ("akst akdt", "America/Anchorage"),
    ("hst", "Pacific/Honolulu"),
    ("brt", "America/Sao_Paulo"),
    ("bst uk", "Europe/London"),
    ("wet west", "Europe/Lisbon"),
    ("cet cest", "Europe/Berlin"),
    ("eet eest", "Europe/Athens"),
    ("msk", "Europe/Moscow"),
    ("sast", "Africa/Johannesburg"),
    ("sgt", "Asia/Singapore"),
    ("hkt", "Asia/Hong_Kong"),
    ("jst", "Asia/Tokyo"),
    ("kst", "Asia/Seoul"),
    ("awst", "Australia/Perth"),
    ("aet aest aedt", "Australia/Sydney"),
    ("nzst nzdt", "Pacific/Auckland"),
    ("ist", "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"),
    ("ast", "America/Halifax or Asia/Riyadh"),
];
const MAX_OFFSET_HOURS: i32 = 14;
const HALF_A_YEAR: SignedDuration = SignedDuration::from_hours(24 * 183);

/// A zone as it was said.
#[derive(Clone)]
pub(super) enum ZoneName {
    Exact(TimeZone),
    Abbreviation { word: String, regions: &'static str },
}

impl ZoneName {
    pub(super) fn parse(word: &str) -> Option<Self> {
        let word = word.trim_matches(['(', ')']).to_lowercase();
        let listed = ABBREVIATIONS.iter().find(|(names, _)| names.split(' ').any(|it| it == word));
        let is_exact =
            word.contains('/') || ["utc", "gmt", "+", "-"].iter().any(|it| word.starts_with(it));
        match listed {
            Some((_, regions)) => Some(Self::Abbreviation { word, regions }),
            None => is_exact.then(|| zone(&word).ok())?.map(Self::Exact),
        }
    }

    /// Finds the zone of "Tokyo time", from the words before "time" joined with `_`.
    pub(super) fn of_city(city: &str) -> Option<Self> {
        let is_city =
            |name: &String| name.rsplit_once('/').is_some_and(|it| it.1.eq_ignore_ascii_case(city));
        zone(&tz::db().available().map(|it| it.to_string()).find(is_city)?).ok().map(Self::Exact)
    }

    /// An abbreviation that the zone of `now` uses, in winter or in summer, means that zone.
    pub(super) fn resolve(&self, now: &ZonedDateTime) -> Result<TimeZone> {
        let (word, regions) = match self {
            Self::Exact(zone) => return Ok(zone.clone()),
            Self::Abbreviation { word, regions } => (word, regions),
        };
        let seasons = [now.clone(), now.saturating_add(HALF_A_YEAR)];
        if seasons.iter().any(|it| it.strftime("%Z").to_string().eq_ignore_ascii_case(word)) {
            return Ok(now.time_zone().clone());
        }
        zone(regions).map_err(|_| {
            invalid_argument(format!("does {} mean {regions}?", word.to_uppercase()))
                .hint("Find out which is meant, and give the zone by that name.")
        })
    }
}

/// Returns the zone with a name such as `Europe/London` or `UTC+2`.
pub(crate) fn zone(name: &str) -> Result<TimeZone> {
    let known = || TimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some());
    offset(name).map(TimeZone::fixed).or_else(known).ok_or_else(|| {
        invalid_argument(format!("\"{name}\" is not a time zone"))
            .hint("Name one like Europe/London.")
    })
}

/// Returns a name that [`zone`] reads back.
pub(crate) fn zone_name(zone: &TimeZone) -> String {
    let offset = || {
        jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(zone.clone()).strftime("UTC%:z").to_string()
    };
    zone.iana_name().map_or_else(offset, String::from)
}

fn offset(name: &str) -> Option<Offset> {
    let name = name.to_lowercase().replace('−', "-");
    let named = name.strip_prefix("utc").or(name.strip_prefix("gmt"));
    let (sign, digits) = named.unwrap_or(&name).split_at_checked(1)?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        // By itself, "+2" may be anything.
        None => named.map(|_| (digits, "00"))?,
    };
    let [hours, minutes] = [hours, minutes].map(|it| it.parse::<u8>().ok().map(i32::from));
    let seconds =
        hours.filter(|it| *it <= MAX_OFFSET_HOURS)? * 3600 + minutes.filter(|it| *it < 60)? * 60;
    match sign {
        "+" => Offset::from_seconds(seconds).ok(),
        "-" => Offset::from_seconds(-seconds).ok(),
        _ => None,
    }
}
