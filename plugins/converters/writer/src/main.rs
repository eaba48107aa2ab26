//! Writes xlsx and docx files.

mod cell;
mod docx;
mod rows;
mod xlsx;

use std::io;

use converter::{Error, Reply};
use serde_json::json;

fn main() -> io::Result<()> {
    converter::serve(|_, request, text| {
        let text = String::from_utf8(text).map_err(|_| Error::invalid("the text is not UTF-8"))?;
        let text = text.trim_start_matches('\u{feff}');
        let (file, warnings) = match &*request.format {
            "xlsx" => {
                let sheets = rows::parse(text)?;
                (xlsx::write(&sheets)?, Vec::from_iter(xlsx::untyped_warning(&sheets)))
            }
            "docx" => docx::write(text)?,
            other => {
                return Err(Error::invalid(format!(
                    "only xlsx and docx can be written, not {other}"
                )));
            }
        };
        Reply::new(&json!({"warnings": warnings}), vec![file])
    })
}
