//! Reads the sheets of a workbook from JSON rows, Markdown tables or CSV.

use converter::{Error, Result};
use serde_json::Value;

use crate::cell::Cell;

/// How many records show which sign parts a CSV file's fields.
const SAMPLE_RECORDS: usize = 20;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Sheet {
    pub(crate) name: Option<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Sheet>> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n'));
    let text = fenced.and_then(|(_, rest)| rest.strip_suffix("```")).unwrap_or(text);
    let mut signs = text.chars().filter(|it| !it.is_whitespace());
    if matches!(
        (signs.next(), signs.next()),
        (Some('['), Some('[' | '{' | ']')) | (Some('{'), Some('"'))
    ) {
        let value = serde_json::from_str(text)
            .map_err(|error| Error::invalid(format!("the rows are not valid JSON: {error}")))?;
        return match value {
            Value::Object(sheets) => {
                sheets.into_iter().map(|(name, rows)| json(Some(name), rows)).collect()
            }
            rows => Ok(vec![json(None, rows)?]),
        };
    }
    if text.lines().any(is_rule) { Ok(markdown(text)) } else { Ok(vec![csv(text)?]) }
}

/// A row is an array, or an object whose keys name the columns.
fn json(name: Option<String>, rows: Value) -> Result<Sheet> {
    let invalid = || {
        Error::invalid("the JSON is not rows")
            .hint(r#"Use a form such as [["Item", "Price"], ["Tea", 2.5]]"#)
    };
    let Value::Array(rows) = rows else { return Err(invalid()) };
    let mut columns: Vec<&String> = Vec::new();
    for key in rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()) {
        if !columns.contains(&key) {
            columns.push(key);
        }
    }
    let header = (!columns.is_empty())
        .then(|| Ok(columns.iter().map(|it| Cell::Text(it.to_string())).collect()));
    let rows = rows.iter().map(|row| match row {
        Value::Array(cells) => Ok(cells.iter().map(json_cell).collect()),
        Value::Object(_) => Ok(columns.iter().map(|column| json_cell(&row[column])).collect()),
        _ => Err(invalid()),
    });
    Ok(Sheet { name, rows: header.into_iter().chain(rows).collect::<Result<_>>()? })
}

fn json_cell(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::Text(String::new()),
        Value::Bool(value) => Cell::Bool(*value),
        Value::String(text) => Cell::date_or_text(text),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(value) => Cell::Number { value, format: "General".into() },
            None => Cell::infer(&number.to_string(), false),
        },
        nested => Cell::Text(nested.to_string()),
    }
}

/// Returns whether a line is the one under a table's header.
fn is_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|it| "|-: \t".contains(it))
}

/// A heading starts a sheet. A Markdown parser would take the `*` and `<` in people's text for markup.
fn markdown(text: &str) -> Vec<Sheet> {
    let mut sheets = Vec::new();
    let mut sheet = Sheet::default();
    let mut table_lines = 0;
    for line in text.lines().map(str::trim) {
        table_lines = if line.contains('|') { table_lines + 1 } else { 0 };
        let heading = line.trim_start_matches('#').strip_prefix(' ').filter(|_| table_lines == 0);
        if let Some(name) = heading {
            sheets.push(std::mem::replace(
                &mut sheet,
                Sheet { name: Some(name.trim().into()), rows: Vec::new() },
            ));
        } else if !(table_lines == 2 && is_rule(line) || line.is_empty() && sheet.rows.is_empty()) {
            sheet.rows.push(table_cells(line).iter().map(|cell| markdown_cell(cell)).collect());
        }
    }
    sheets.push(sheet);
    sheets.retain(|sheet| !sheet.rows.is_empty());
    sheets
}

/// Splits a row of a Markdown table at each `|` that has no backslash before it.
pub(crate) fn table_cells(line: &str) -> Vec<String> {
    let line = line.trim();
    let mut cells = vec![String::new()];
    for piece in line.strip_prefix('|').unwrap_or(line).split_inclusive('|') {
        let Some(cell) = cells.last_mut() else { break };
        match (piece.strip_suffix("\\|"), piece.strip_suffix('|')) {
            (Some(text), _) => cell.extend([text, "|"]),
            (None, Some(text)) => {
                cell.push_str(text);
                cells.push(String::new());
            }
            (None, None) => cell.push_str(piece),
        }
    }
    cells.pop_if(|last| last.is_empty());
    cells
}

fn markdown_cell(text: &str) -> Cell {
    let text = text.trim();
    let bold =
        text.strip_prefix("**").and_then(|it| it.strip_suffix("**")).filter(|it| !it.contains('*'));
    Cell::infer(&bold.unwrap_or(text).replace("<br>", "\n"), false)
}

fn csv(text: &str) -> Result<Sheet> {
    // Excel's own way to name the sign.
    let declared = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
    let declared = declared.filter(|(sign, _)| sign.trim_end_matches('\r').len() == 1);
    let text = declared.map_or(text, |(_, rest)| rest);
    let records = |delimiter| {
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(delimiter);
        reader.from_reader(text.as_bytes()).into_records()
    };
    // The last of equals wins, and a comma is the likeliest to be part of a field.
    let split_records =
        |sign: &u8| records(*sign).take(SAMPLE_RECORDS).flatten().filter(|it| it.len() > 1).count();
    let detected = || {
        [b',', b';', b'\t'].into_iter().filter(|it| split_records(it) > 0).max_by_key(split_records)
    };
    let delimiter = declared.map(|(sign, _)| sign.as_bytes()[0]).or_else(detected).unwrap_or(b',');
    let records: Vec<_> =
        records(delimiter).collect::<std::result::Result<_, _>>().map_err(Error::invalid)?;
    // An open quote would swallow every row after it.
    let last = records.last().and_then(|record| record.iter().next_back());
    if last.is_some_and(|field| field.trim_end().contains('\n')) && !text.trim_end().ends_with('"')
    {
        return Err(Error::invalid("a quote in the CSV is never closed")
            .hint(r#"Write a quote in a field as "" and put the field in quotes."#));
    }
    let is_number = |field, has_comma| matches!(Cell::infer(field, has_comma), Cell::Number { .. });
    let has_decimal_comma = delimiter == b';'
        && records.iter().flatten().any(|field| is_number(field, true) && !is_number(field, false));
    let cells = |record: &csv::StringRecord| {
        record.iter().map(|it| Cell::infer(it, has_decimal_comma)).collect()
    };
    Ok(Sheet { name: None, rows: records.iter().map(cells).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_the_same_rows() {
        let expected = parse("Item,Price\n\"a|b, *c*\",2.5\n").unwrap();
        assert_eq!(expected[0].rows[1][0], Cell::Text("a|b, *c*".into()));
        for text in [
            "Item;Price\r\na|b, *c*;2,5\r\n",
            "```csv\nItem;Price\na|b, *c*;2.5\n```\n",
            "sep=;\nItem;Price\na|b, *c*;2.5",
            "Item\tPrice\na|b, *c*\t2.5",
            "| Item | Price |\n|---|--:|\n| a\\|b, *c* | **2.5** |",
        ] {
            assert_eq!(parse(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn json_text_stays_text_and_objects_give_a_header() {
        let rows = &parse(r#"[{"b": "12", "a": true}]"#).unwrap()[0].rows;
        let text = |it: &str| Cell::Text(it.into());
        assert_eq!(rows, &[vec![text("b"), text("a")], vec![text("12"), Cell::Bool(true)]]);
    }

    #[test]
    fn broken_input_is_refused_rather_than_merged() {
        assert!(parse("a,b\n\"c,d\ne,f\n").is_err());
        assert!(parse("[[1, 2], [3").is_err());
    }
}
