//! Writes sheets as an Excel workbook.

use converter::{Error, Result};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use crate::{cell::Cell, rows::Sheet};

const MAX_NAME_CHARACTERS: usize = 31;
const MAX_COLUMN_CHARACTERS: usize = 60;

pub(crate) fn write(sheets: &[Sheet]) -> Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    for sheet in sheets {
        let worksheet = workbook.add_worksheet();
        if let Some(name) = &sheet.name {
            let name: String = name
                .replace(['[', ']', ':', '*', '?', '/', '\\'], "-")
                .chars()
                .take(MAX_NAME_CHARACTERS)
                .collect();
            worksheet.set_name(name.trim_matches('\'')).map_err(Error::invalid)?;
        }
        let mut widths = Vec::new();
        for (row, cells) in sheet.rows.iter().enumerate() {
            widths.resize(widths.len().max(cells.len()), 0);
            for (column, cell) in cells.iter().enumerate() {
                widths[column] = widths[column].max(width(cell));
                write_cell(worksheet, row as u32, u16::try_from(column).unwrap_or(u16::MAX), cell)
                    .map_err(|error| {
                        Error::limit(format!("row {}, column {}: {error}", row + 1, column + 1))
                    })?;
            }
        }
        // A number in too narrow a column shows as ####.
        for (column, width) in (0..).zip(widths) {
            let width = width.clamp(8, MAX_COLUMN_CHARACTERS) + 2;
            worksheet.set_column_width(column, width as f64).map_err(Error::limit)?;
        }
    }
    workbook.save_to_buffer().map_err(Error::invalid)
}

/// A sum leaves out text without a word, so the writer is told of it.
pub(crate) fn untyped_warning(sheets: &[Sheet]) -> Option<String> {
    let cells = sheets.iter().flat_map(|sheet| sheet.rows.iter().flatten());
    let mut texts = cells.filter_map(Cell::ambiguous_text);
    let first: String = texts.next()?.chars().take(MAX_COLUMN_CHARACTERS).collect();
    let more = match texts.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "Stored as text: {first:?}{more}. For a number or a date, write 1234.5 or 2026-03-01."
    ))
}

fn write_cell(
    sheet: &mut Worksheet,
    row: u32,
    column: u16,
    cell: &Cell,
) -> std::result::Result<(), XlsxError> {
    let styled = |format: &str| Format::new().set_num_format(format);
    match cell {
        // The text format keeps it text even when someone edits the cell.
        Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '0']) => {
            sheet.write_string_with_format(row, column, text, &styled("@"))
        }
        Cell::Text(text) if text.contains('\n') => {
            sheet.write_string_with_format(row, column, text, &Format::new().set_text_wrap())
        }
        Cell::Text(text) => sheet.write_string(row, column, text),
        Cell::Bool(value) => sheet.write_boolean(row, column, *value),
        Cell::Number { value, format } => {
            sheet.write_number_with_format(row, column, *value, &styled(format))
        }
        Cell::Date { value, format } => {
            let date = ExcelDateTime::from_ymd(
                value.year() as u16,
                value.month() as u8,
                value.day() as u8,
            )?;
            let time = date.and_hms(value.hour() as u16, value.minute() as u8, value.second())?;
            sheet.write_datetime_with_format(row, column, time, &styled(format))
        }
    }
    .map(drop)
}

fn width(cell: &Cell) -> usize {
    match cell {
        Cell::Text(text) => text.lines().map(|line| line.chars().count()).max().unwrap_or(0),
        Cell::Number { value, format } => value.abs().log10() as usize + format.len() + 1,
        Cell::Date { format, .. } => format.len(),
        Cell::Bool(_) => "FALSE".len(),
    }
}
