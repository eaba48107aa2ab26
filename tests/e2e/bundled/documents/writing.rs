use serde_json::json;

use super::{make, read};
use crate::support::World;

const SHEETS: &str = "\
# Été

| Name | Day | Amount | Code |
|---|---|---|---|
| Müller *&* <Søn> | 2024-02-29 | 1,234.50 | 007 |
| =1+1 | @SUM(A1) | -3 | +4915 |

# Notes

| 4111111111111111 | 19% |
|---|---|
";
const LETTER: &str = "\
# Résumé & <more>

Dear **Zoë**,
see [the site](https://example.org/?a=1&b=2).

3. three
    - inner
4. four

| Item | Price |
|---|---|
| Thé \\| café | 1.50 |
";

fn written() -> World {
    let world = World::new();
    for (path, content) in [("written.xlsx", SHEETS), ("written.docx", LETTER)] {
        world.call_tool("files_write", json!({"path": path, "content": content})).text();
    }
    world
}

#[test]
fn what_is_written_reads_back() {
    let world = written();
    let sheets = SHEETS.replace("# ", "## ").replace("1,234.50", "1234.5").replace("19%", "0.19");
    assert_eq!(read(&world, "written.xlsx").text(), format!("Sheets: Été, Notes\n\n{sheets}"));
    assert_eq!(read(&world, "written.docx").text(), LETTER.replace("**", ""));
}

#[test]
fn content_that_would_lose_cells_is_refused_and_the_file_stays() {
    let world = written();
    let before = world.snapshot();
    let write =
        |path, content| world.call_tool("files_write", json!({"path": path, "content": content}));
    write("written.docx", "| a |\n|---|\n| b | c |").fails("invalid-arguments", "more cells than");
    write("written.xlsx", "a,\"b\nc,d\n").fails("invalid-arguments", "never closed");
    write("written.xlsx", &"x".repeat(40_000)).fails("limit", "row 1, column 1");
    assert_eq!(world.snapshot(), before);
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn libreoffice_opens_it_with_numbers_and_dates_typed_and_no_formula() {
    let world = written();
    make("reopened", &world.folder);
    // It puts quotes around text, and around nothing else but a value with a comma.
    assert_eq!(
        world.read("reopened/written-Été.csv"),
        "\"Name\",\"Day\",\"Amount\",\"Code\"\n\
         \"Müller *&* <Søn>\",2024-02-29,\"1,234.50\",\"007\"\n\
         \"=1+1\",\"@SUM(A1)\",-3,\"+4915\"\n"
    );
    assert_eq!(world.read("reopened/written-Notes.csv"), "\"4111111111111111\",19%\n");
    let letter = world.read("reopened/written.txt");
    let words: Vec<_> = letter.trim_start_matches('\u{feff}').split_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "Résumé & <more> Dear Zoë, see the site. 3. three ◦ inner 4. four Item Price Thé | café 1.50"
    );
}

#[test]
fn ambiguous_number_or_date_stays_text_and_the_writer_is_told() {
    let world = World::new();
    let arguments = json!({"path": "a.xlsx", "content": "007,03/04/2026,\"1,234\",5"});
    let warning = r#"Stored as text: "03/04/2026" and 1 more. For a number or a date, write 1234.5 or 2026-03-01."#;
    assert_eq!(world.call_tool("files_write", arguments).0["data"]["warnings"], json!([warning]));
}
