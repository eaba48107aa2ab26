//! Reads the date that a photo or a document holds.

use std::io::{self, Cursor, Read};

use converter::Reply;
use exif::{In, Tag, Value};
use hayro_syntax::Pdf;
use serde_json::json;
use zip::ZipArchive;

/// The part that holds the date, and its element, in Office and in OpenDocument.
const DATE_ELEMENTS: [(&str, &str); 2] =
    [("docProps/core.xml", "created"), ("meta.xml", "creation-date")];
const MAX_PART_BYTES: u64 = 1 << 20;

fn main() -> io::Result<()> {
    converter::serve(|_, _, file| {
        let date = if file.starts_with(b"PK") {
            package_date(&file)
        } else {
            photo_date(&file).or_else(|| pdf_date(file))
        };
        Reply::new(&json!({"date": date.filter(|date| is_plausible(date))}), Vec::new())
    })
}

fn package_date(file: &[u8]) -> Option<String> {
    let mut zip = ZipArchive::new(Cursor::new(file)).ok()?;
    DATE_ELEMENTS.iter().find_map(|(part, element)| {
        let xml = io::read_to_string(zip.by_name(part).ok()?.take(MAX_PART_BYTES)).ok()?;
        let document = roxmltree::Document::parse(&xml).ok()?;
        let date =
            document.descendants().find(|node| node.tag_name().name() == *element)?.text()?.trim();
        let (whole, fraction) = date.split_once('.').unwrap_or((date, ""));
        Some([whole, fraction.trim_start_matches(|it: char| it.is_ascii_digit())].concat())
    })
}

fn photo_date(file: &[u8]) -> Option<String> {
    let fields = exif::Reader::new()
        .continue_on_error(true)
        .read_from_container(&mut Cursor::new(file))
        .or_else(|error| error.distill_partial_result(drop))
        .ok()?;
    let text = |tag| match &fields.get_field(tag, In::PRIMARY)?.value {
        Value::Ascii(texts) => texts.first(),
        _ => None,
    };
    let tags = [
        (Tag::DateTimeOriginal, Tag::OffsetTimeOriginal),
        (Tag::DateTimeDigitized, Tag::OffsetTimeDigitized),
        (Tag::DateTime, Tag::OffsetTime),
    ];
    tags.into_iter().find_map(|(time, offset)| {
        let mut time = exif::DateTime::from_ascii(text(time)?).ok()?;
        let offset =
            text(offset).and_then(|offset| time.parse_offset(offset).ok()).and(time.offset);
        let exif::DateTime { year, month, day, hour, minute, second, .. } = time;
        Some(format(year, [month, day, hour, minute, second], offset))
    })
}

fn pdf_date(file: Vec<u8>) -> Option<String> {
    let time = Pdf::new(file).ok()?.metadata().creation_date?;
    let minutes = i16::from(time.utc_offset_minute) * if time.utc_offset_hour < 0 { -1 } else { 1 };
    // The parser gives 0 for a date with no zone too.
    let offset = Some(i16::from(time.utc_offset_hour) * 60 + minutes).filter(|it| *it != 0);
    Some(format(time.year, [time.month, time.day, time.hour, time.minute, time.second], offset))
}

fn format(
    year: u16,
    [month, day, hour, minute, second]: [u8; 5],
    offset_minutes: Option<i16>,
) -> String {
    let zone = offset_minutes.map(|it| {
        format!("{}{:02}:{:02}", if it < 0 { '-' } else { '+' }, it.abs() / 60, it.abs() % 60)
    });
    format!(
        "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{}",
        zone.unwrap_or_default()
    )
}

/// A camera whose clock was never set writes zeros, and a document's date may be any text.
fn is_plausible(date: &str) -> bool {
    (10..=25).contains(&date.len())
        && !date.starts_with('0')
        && date.bytes().all(|byte| byte.is_ascii_digit() || b"-+:TZ".contains(&byte))
}
