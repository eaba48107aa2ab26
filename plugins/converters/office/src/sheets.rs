//! Spreadsheets, with a table for each sheet.

mod cell;

use std::io::Cursor;

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, Xlsb, Xlsx};
use converter::{Error, Request, Result, Table, Text};
use roxmltree::Document;

use crate::{package::Package, xml::Element};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// Excel's own limit.
const MAX_COLUMNS: usize = 16_384;
const UNCALCULATED: &str =
    "Some formulas have never been calculated, so they are shown in place of their values.";

pub(crate) fn read(
    format: &str,
    file: &[u8],
    package: Option<&mut Package<'_>>,
    request: &Request,
    text: &mut Text,
) -> Result {
    let file = Cursor::new(file);
    let mut workbook = match format {
        "xlsx" => Sheets::Xlsx(Xlsx::new(file)?),
        "xlsb" => Sheets::Xlsb(Xlsb::new(file)?),
        "ods" => Sheets::Ods(Ods::new(file)?),
        _ => Sheets::Xls(Xls::new(file).map_err(|error| match error {
            XlsError::Password => Error::encrypted(),
            error => error.into(),
        })?),
    };
    let mut has_placeholders = false;
    if let Some(package) = package {
        if package.names().any(|name| name.starts_with("xl/comments")) {
            text.warn("Comments on cells are not read.");
        }
        let xml = package.optional_text(Some("xl/workbook.xml"))?;
        let settings = Document::parse(&xml)?;
        has_placeholders = settings
            .root()
            .below("calcPr")
            .any(|it| matches!(it.value("fullCalcOnLoad"), Some("1" | "true")));
    }
    let names = workbook.sheet_names();
    let wanted = request.sheet.as_deref().map(|sheet| find(&names, sheet)).transpose()?;
    if names.len() > 1 {
        text.push(&format!("Sheets: {}", names.join(", ")))?;
    }
    for (index, sheet) in workbook.sheets_metadata().to_vec().into_iter().enumerate() {
        if wanted.is_some_and(|wanted| wanted != index) || text.is_full() {
            continue;
        }
        let remark = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        text.start_part(sheet.name.clone(), remark)?;
        if sheet.typ == SheetType::WorkSheet {
            read_sheet(&mut workbook, &sheet.name, has_placeholders, text)?;
        }
    }
    Ok(())
}

fn find(names: &[String], wanted: &str) -> Result<usize> {
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|it| *it < names.len());
    let by_name =
        names.iter().position(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
    by_name.or_else(by_number).ok_or_else(|| {
        Error::invalid(format!("it has no sheet named {wanted}"))
            .hint(format!("It has: {}", names.join(", ")))
    })
}

/// With `has_placeholders`, the file's writer has put 0 as the value of each formula.
fn read_sheet(
    workbook: &mut Workbook<'_>,
    name: &str,
    has_placeholders: bool,
    text: &mut Text,
) -> Result {
    let mut rows = Rows::default();
    if let Sheets::Xlsx(workbook) = workbook {
        // A cell at a time, so that a sheet's size in memory is that of its text.
        let mut cells = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = cells.next_cell_with_formula()?.filter(|_| !text.is_full()) {
            let value = Data::from(cell.value);
            let is_missing =
                value == Data::Empty || (has_placeholders && value == Data::Float(0.0));
            let shown = match cell.formula.filter(|_| is_missing) {
                Some(formula) => {
                    text.warn(UNCALCULATED);
                    format!("={formula}")
                }
                None => cell::text(value),
            };
            rows.add(cell.pos.0 as usize, cell.pos.1 as usize, shown, text)?;
        }
    } else {
        let range = workbook.worksheet_range(name)?;
        let left = range.start().map_or(0, |(_, column)| column as usize);
        for (row, column, value) in range.used_cells() {
            rows.add(row, left + column, cell::text(value.clone()), text)?;
        }
    }
    rows.finish(text)
}

/// Gathers cells into rows. Any number of empty rows become one.
#[derive(Default)]
struct Rows {
    table: Table,
    number: usize,
    cells: Vec<String>,
}

impl Rows {
    fn add(&mut self, row: usize, column: usize, value: String, text: &mut Text) -> Result {
        if value.is_empty() {
            return Ok(());
        }
        if column >= MAX_COLUMNS {
            return Err(Error::damaged("a cell is past the last column"));
        }
        if row != self.number && !self.cells.is_empty() {
            self.table.push(text, &self.cells)?;
            self.cells.clear();
            if row > self.number + 1 {
                self.table.push(text, &[])?;
            }
        }
        self.number = row;
        self.cells.resize(self.cells.len().max(column + 1), String::new());
        self.cells[column] = value;
        Ok(())
    }

    fn finish(mut self, text: &mut Text) -> Result {
        if !self.cells.is_empty() {
            self.table.push(text, &self.cells)?;
        }
        self.table.finish(text);
        Ok(())
    }
}
