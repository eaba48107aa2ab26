//! The user's time zone, by a name that a guest can look up.

use std::sync::LazyLock;

use jiff::{
    SignedDuration, Timestamp,
    tz::{self, TimeZone},
};

pub(super) fn name() -> String {
    static LIKE: LazyLock<String> = LazyLock::new(|| like(&TimeZone::system()));
    TimeZone::system().iana_name().map_or_else(|| LIKE.clone(), str::to_owned)
}

/// A rule in `TZ`, or a copied `/etc/localtime`, has no name. This finds one whose clocks will agree
/// with it in each week of the coming year.
fn like(zone: &TimeZone) -> String {
    let now = Timestamp::now();
    let agrees = |other: &TimeZone| {
        let mut weeks = (0..53).map(|week| now + SignedDuration::from_hours(week * 7 * 24));
        weeks.all(|time| other.to_offset(time) == zone.to_offset(time))
    };
    let named = std::iter::once_with(|| tz::db().available()).flatten();
    let all = std::iter::once(TimeZone::UTC)
        .chain(named.filter_map(|it| TimeZone::get(it.as_str()).ok()));
    let mut alike = all.filter(agrees).filter_map(|zone| zone.iana_name().map(str::to_owned));
    alike.next().unwrap_or_else(|| "UTC".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zone_with_no_name_gets_one_with_the_same_clocks() {
        for rule in ["UTC+8", "<+0545>-5:45", "CET-1CEST,M3.5.0,M10.5.0/3"] {
            let zone = TimeZone::posix(rule).unwrap();
            let named = TimeZone::get(&like(&zone)).unwrap();
            let now = Timestamp::now();
            assert_eq!(named.to_offset(now), zone.to_offset(now), "{rule}");
        }
    }
}
