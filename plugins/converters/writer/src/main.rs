//! Writes xlsx and docx files.

mod cell;
mod docx;
#[cfg(test)]
#[path = "../../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_new_documents() {
        let seeds = [
            "# A\n\n| a | b |\n|---|---|\n| 1.5 | 2024-01-02 |\n\n- **c** [d](e)\n",
            "a;b\n1,5;\"c\"\n",
            "[[1, \"a\"]]",
        ];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let sheets = rows::parse(text).and_then(|sheets| xlsx::write(&sheets));
            let files = [sheets, docx::write(text).map(|(file, _)| file)];
            assert!(files.iter().flatten().all(|file| file.starts_with(b"PK")));
        });
    }
}
