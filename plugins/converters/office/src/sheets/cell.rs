//! A cell's value as text that means the same in every country.

use calamine::{Data, ExcelDateTime};
use jiff::SignedDuration;

/// Spreadsheets show no more, and past it 0.1 + 0.2 is not 0.3.
const SIGNIFICANT_DIGITS: usize = 15;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub(super) fn text(value: Data) -> String {
    match value {
        Data::String(text) => text,
        Data::Float(value) => number(value),
        Data::Bool(value) => if value { "TRUE" } else { "FALSE" }.into(),
        Data::DateTime(value) => date_and_time(value),
        Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").replacen('T', " ", 1),
        Data::DurationIso(text) => {
            text.parse().map_or(text, |it: SignedDuration| clock(it.as_secs_f64()))
        }
        other => other.to_string(),
    }
}

fn number(value: f64) -> String {
    let shortest = value.to_string();
    if shortest.len() <= SIGNIFICANT_DIGITS || value.fract() == 0.0 {
        return shortest;
    }
    format!("{value:.*e}", SIGNIFICANT_DIGITS - 1)
        .parse()
        .map_or(shortest, |it: f64| it.to_string())
}

fn date_and_time(value: ExcelDateTime) -> String {
    if value.is_duration() || value.as_f64() < 1.0 {
        return clock(value.as_f64() * SECONDS_IN_A_DAY);
    }
    match value.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}

fn clock(seconds: f64) -> String {
    let sign = if seconds < 0.0 { "-" } else { "" };
    let seconds = seconds.abs().round() as u64;
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_times_read_as_a_spreadsheet_shows_them() {
        assert_eq!([0.1 + 0.2, 1e15, -2.5].map(number), ["0.3", "1000000000000000", "-2.5"]);
        assert_eq!(text(Data::DurationIso("PT36H05M00S".into())), "36:05:00");
        assert_eq!(text(Data::DateTimeIso("2024-02-29T00:00:00".into())), "2024-02-29");
    }
}
