//! The daily summary. Each turn leaves a one-line note in the plugin's data, and when the day is
//! over its notes move to the journal. No model is asked: it might not be the one that heard them.

use std::{collections::BTreeMap, fs, time::SystemTime};

use agentos_sdk::{
    Event, Result,
    context::{self, Level, log},
    on, timers,
};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    memory,
    note_file::NoteFile,
    paths,
    settings::Settings,
    similarity::{TermSet, normalized},
    text,
    tokenizer::Tokenizer,
};

const TIMER: &str = "summary";
const HEADING: &str = "Summary";
const EXTENSION: &str = ".txt";

fn zone() -> TimeZone {
    let current = context::current();
    let name = current["time_zone"].as_str().unwrap_or("UTC");
    TimeZone::get(name).unwrap_or_else(|error| {
        log(Level::Warn, format_args!("the journal goes by UTC: {error}"));
        TimeZone::UTC
    })
}

pub(crate) fn today() -> Date {
    zone().to_datetime(Timestamp::now()).date()
}

/// Returns a day's file, and the title that a new one gets.
pub(crate) fn file(day: Date) -> (String, String) {
    (format!("journal/{day}.md"), day.to_string())
}

/// Each note is a file, so that one turn's can be undone after a later turn has added its own.
pub(crate) fn note(time: Timestamp, turn: &str, text: &str) -> Result {
    let day = zone().to_datetime(time).date();
    let millisecond = time.as_millisecond();
    let turn = xxh3_64(turn.as_bytes()) as u32;
    let name = format!("{day}_{millisecond}_{turn:08x}{EXTENSION}");
    fs::write(format!("{}/{name}", paths::data()), format!("{text}\n"))?;
    timers::schedule(TIMER, end_of(day, zone())?)
}

/// Where clocks skip midnight, the next day starts when they resume.
pub(crate) fn end_of(day: Date, zone: TimeZone) -> Result<SystemTime> {
    Ok(day.tomorrow()?.to_zoned_datetime(zone)?.timestamp().try_into()?)
}

#[on("timer")]
pub(crate) fn at_midnight(_event: Event) -> Result {
    let now = Timestamp::now();
    close_past_days(now, &mut Tokenizer::new(Settings::load()?.language))?;
    // The user may have travelled west since it was set.
    let today = zone().to_datetime(now).date();
    if notes()?.contains_key(&today) {
        timers::schedule(TIMER, end_of(today, zone())?)?;
    }
    Ok(())
}

pub(crate) fn close_past_days(now: Timestamp, tokenizer: &mut Tokenizer) -> Result {
    let today = zone().to_datetime(now).date();
    for (day, paths) in notes()?.range(..today) {
        let (name, title) = file(*day);
        let mut file = NoteFile::open(&name)?;
        if let Err(error) = file.check_writable() {
            log(Level::Warn, format_args!("the summary of {day} waits: {error}"));
            continue;
        }
        let lines = summary(paths, &file, tokenizer)?;
        lines.iter().for_each(|line| file.add(&title, Some(HEADING), line));
        if !lines.is_empty() {
            memory::save(&file, "summarized", &lines.join("\n"))?;
        }
        paths.iter().try_for_each(fs::remove_file)?;
    }
    Ok(())
}

/// Returns each day's note files, in order.
fn notes() -> Result<BTreeMap<Date, Vec<String>>> {
    let folder = paths::data();
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for entry in fs::read_dir(&folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let day = name.strip_suffix(EXTENSION).and_then(|it| it.split_once('_')?.0.parse().ok());
        if let Some(day) = day {
            days.entry(day).or_default().push(format!("{folder}/{name}"));
        }
    }
    days.values_mut().for_each(|paths| paths.sort());
    Ok(days)
}

/// Returns the notes, less each that another one or the journal already covers.
fn summary(paths: &[String], file: &NoteFile, tokenizer: &mut Tokenizer) -> Result<Vec<String>> {
    let mut described = |line: String| (TermSet::new(&line, tokenizer), line);
    let written: Vec<_> = file.entries().iter().map(|it| described(file.text(it).into())).collect();
    let covers = |fuller: &(TermSet, String), note: &(TermSet, String)| {
        note.0.is_covered_by(&fuller.0) || normalized(&note.1) == normalized(&fuller.1)
    };
    let mut kept = Vec::new();
    for path in paths {
        let line = text::decode(&fs::read(path)?).unwrap_or_default();
        let note = described(text::one_line(&line));
        if !note.1.is_empty() && !written.iter().chain(&kept).any(|known| covers(known, &note)) {
            kept.retain(|earlier| !covers(&note, earlier));
            kept.push(note);
        }
    }
    Ok(kept.into_iter().map(|(_, line)| line).collect())
}
