use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use agentos_mock_model::{Installed, Reply};
use data_encoding::BASE64;
use serde_json::{Value, json};

use super::{
    super::site::{Site, page},
    make, read,
};
use crate::support::{World, assert_contains};

const WESTERN: &str = "Grüße aus Besançon, señor: the final office costs 5 €.";
const EASTERN: &str = "Zażółć gęślą jaźń. Привет, мир.";
const TABLE: &str =
    "| Item | Debit | Credit |\n|---|---|---|\n| Crème brûlée | 12.50 |  |\n| Refund |  | 3.20 |\n";

/// LibreOffice takes seconds to start, so the files are made once.
static SAMPLES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("documents");
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    make("samples", &folder);
    folder
});

fn samples() -> World {
    let world = World::new();
    let mut copy = Command::new("cp");
    assert!(copy.arg("-R").arg(SAMPLES.join(".")).arg(&world.folder).status().unwrap().success());
    world
}

fn sample(path: &str) -> Vec<u8> {
    fs::read(SAMPLES.join(path)).unwrap()
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn letter_reads_the_same_from_each_program() {
    let world = samples();
    let expected = format!(
        "# Résumé\n\n{WESTERN}\n\n{EASTERN}\n\n1. First\n2. Second\n\n{TABLE}\n\
         The appendix\n\nFooter: Registered in Zürich\n"
    );
    for path in ["python/letter.docx", "libreoffice/letter.docx", "libreoffice/letter.odt"] {
        assert_eq!(read(&world, path).text(), expected, "{path}");
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn pdf_keeps_its_accents_its_columns_and_its_pages() {
    let world = samples();
    for path in ["python/reportlab.pdf", "python/fpdf.pdf", "libreoffice/letter.pdf"] {
        let whole = read(&world, path);
        assert_contains(whole.text(), WESTERN);
        assert_eq!(whole.text().contains(EASTERN), path != "python/reportlab.pdf", "{path}");
        let column = |row: &str, cell: &str| {
            let line = whole.text().lines().find(|line| line.contains(row)).unwrap();
            line.split_once(cell).unwrap().0.chars().count()
        };
        assert_eq!(column("Crème brûlée", "12.50"), column("Item", "Debit"), "{path}");
        assert_eq!(column("Refund", "3.20"), column("Item", "Credit"), "{path}");

        let pages = |pages| world.call_tool("files_read", json!({"path": path, "pages": pages}));
        assert!(pages(2).text().starts_with("## Page 2 of 2\n\nThe appendix\n"), "{path}");
        pages(3).fails("invalid-arguments", "it has no page 3: the last is 2");
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn sheets_give_their_dates_numbers_and_formulas() {
    let world = samples();
    let row = "| Müller \\| Søn | 2024-02-29 | 2019-03-14 09:26:53 | 13:30:00 | 0.3 | 007 |";
    for (path, sum) in [
        ("python/book.xlsx", "=A1+B1"),
        ("python/book-1904.xlsx", "=A1+B1"),
        ("libreoffice/book.xlsx", "5"),
        ("libreoffice/book.ods", "5"),
        ("libreoffice/book.xls", "5"),
    ] {
        let sheet = |name| world.call_tool("files_read", json!({"path": path, "sheet": name}));
        assert_contains(read(&world, path).text(), row);
        let sums = sheet("sums");
        let expected =
            format!("Sheets: Données, Sums\n\n## Sums\n\n| 2 | 3 | {sum} |\n|---|---|---|\n");
        assert_eq!(sums.0["data"]["text"], expected, "{path}");
        assert_eq!(sums.text().contains("never been calculated"), sum != "5", "{path}");
        sheet("Absent").fails("invalid-arguments", "It has: Données, Sums");
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn slides_give_their_notes_and_tables_and_no_chart_goes_unmentioned() {
    let world = samples();
    for (path, chart) in [
        ("python/talk.pptx", "| Sales | Août | 41.5 |"),
        ("libreoffice/talk.pptx", "| Sales | Août | 41.5 |"),
        ("libreoffice/talk.odp", "embedded objects are not read"),
    ] {
        let talk = read(&world, path);
        assert_contains(
            talk.text(),
            &format!("{WESTERN}\n\nNotes: {EASTERN}\n\n## Slide 2 of 2\n\n{TABLE}"),
        );
        assert_contains(talk.text(), chart);
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn scan_says_so_and_a_model_that_sees_gets_its_page() {
    let world = samples();
    world.model.install([Installed {
        capabilities: &["completion", "tools", "vision"],
        ..Installed::default()
    }]);
    for path in ["python/scan.pdf", "python/fax.pdf"] {
        world
            .model
            .extend([Reply::call("files_read", json!({"path": path})), Reply::text("Dark.")]);
        world.run(&["run", "What is in it?"]).ok();
        let request = world.model.requests().pop().unwrap();
        assert_contains(request.results()[0], "Page 1 is a scan or a picture, with no text");
        let [image] = request.images()[..] else { panic!("{path} gave no image, or several") };
        let image =
            image::load_from_memory(&BASE64.decode(image.as_bytes()).unwrap()).unwrap().to_luma8();
        let [top, bottom] =
            [1, 3].map(|quarter| image.get_pixel(100, image.height() * quarter / 4).0[0]);
        assert!(top < 20 && bottom > 235, "{path}: {top} and {bottom}");
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn listing_gives_the_date_that_each_file_holds() {
    let world = samples();
    for (folder, name, date) in [
        ("python", "photo.jpg", "2021-07-04T18:05:00"),
        ("python", "letter.docx", "2019-03-14T09:26:53Z"),
        ("python", "reportlab.pdf", "2000-01-01T00:00:00"),
        ("libreoffice", "book.xlsx", "2019-03-14T09:26:53Z"),
        ("libreoffice", "letter.odt", "2019-03-14T09:26:53"),
    ] {
        let listing = world.call_tool("files_list", json!({"path": folder}));
        let items = listing.0["data"]["items"].as_array().unwrap();
        let item = items.iter().find(|item| item["name"] == name).unwrap();
        assert_eq!(item["created"], date, "{name}");
        assert_eq!(item["size"], sample(&format!("{folder}/{name}")).len());
        assert_contains(listing.text(), &format!("created {date})"));
    }
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn grep_knowledge_and_fetch_reach_the_same_text() {
    let world = samples();
    let found = world.call_tool("files_grep", json!({"pattern": "Besançon"}));
    let items = found.0["data"]["items"].as_array().unwrap();
    assert_eq!(items.len(), 9, "{}", found.text());
    for item in items {
        let line = json!({"path": item["path"], "offset": item["line"], "limit": 1});
        let line = world.call_tool("files_read", line);
        assert_eq!(line.0["data"]["text"].as_str().map(str::trim_end), item["text"].as_str());
    }
    assert_contains(found.text(), &format!("python/fpdf.pdf:3:[Page 1] {WESTERN}"));
    assert_contains(found.text(), "Skipped: cannot search bad/locked.pdf: it is encrypted");
    let scan = world.call_tool("files_grep", json!({"pattern": "Besançon", "glob": "fax.pdf"}));
    assert_contains(scan.text(), "python/fax.pdf: Page 1 is a scan");

    let passages =
        world.call_tool("knowledge_documents", json!({"query": "appendix", "path": "python"}));
    assert_contains(passages.text(), "(Page 2 of 2): The appendix");
    assert_contains(passages.text(), "python/letter.docx:");
    assert_contains(passages.text(), "Skipped scan.pdf: it is a scan");

    let site = Site::start([
        page("/a", "application/pdf", sample("python/fpdf.pdf")),
        page("/b", "application/octet-stream", sample("python/letter.docx")),
        page("/c", "application/pdf", sample("bad/locked.pdf")),
    ]);
    world.grant("web", &["--allow-net", &site.host]);
    let fetch = |path| world.call_tool("web_fetch", json!({"url": site.url(path)}));
    assert_eq!(fetch("/a").text(), read(&world, "python/fpdf.pdf").text());
    assert_eq!(fetch("/b").text(), read(&world, "python/letter.docx").text());
    fetch("/c").fails("failed", "it is encrypted");
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn encrypted_or_cut_file_is_refused_with_the_cause() {
    let world = samples();
    read(&world, "bad/locked.pdf").fails("failed", "bad/locked.pdf: it is encrypted");
    read(&world, "bad/locked.xlsx").fails("failed", "bad/locked.xlsx: it is encrypted");
    let mut calls: Vec<(&str, Value)> = Vec::new();
    for name in ["letter.pdf", "letter.docx", "letter.odt", "book.xlsx", "book.xls", "talk.pptx"] {
        let whole = sample(&format!("libreoffice/{name}"));
        for percent in [10, 50, 90] {
            let path = format!("{percent}-{name}");
            world.write(&path, &whole[..whole.len() * percent / 100]);
            calls.push(("files_read", json!({"path": path})));
        }
    }
    world.run_batch(&calls).iter().for_each(|call| call.fails("failed", "it is damaged"));
}

/// It has no zero byte, and its table of objects is left for the reader to rebuild.
fn plain_pdf(instructions: &str) -> String {
    format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
         2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n\
         3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R\
         /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n\
         4 0 obj <</Length {}>> stream\n{instructions}\nendstream endobj\n\
         trailer <</Root 1 0 R>>\nstartxref\n0\n%%EOF\n",
        instructions.len()
    )
}

#[test]
fn bytes_decide_the_format_and_a_wrong_name_is_said() {
    let world = World::with_files(&["page.pdf=<html>Please log in", "empty.xlsx="]);
    for name in ["a.pdf", "a.txt", "a.docx"] {
        world.write(name, plain_pdf("BT /F 12 Tf 72 720 Td (Total 12) Tj ET"));
    }
    let text = "## Page 1 of 1\n\nTotal 12\n";
    assert_eq!(read(&world, "a.pdf").text(), text);
    assert_eq!(read(&world, "a.txt").text(), text);
    assert_eq!(
        read(&world, "a.docx").text(),
        format!("{text}[The file is wrongly named: its format is pdf.]")
    );
    read(&world, "page.pdf")
        .fails("failed", r#"not a pdf file, but text that starts "<html>Please"#);
    read(&world, "empty.xlsx").fails("failed", "but empty");
    let edit = json!({"path": "a.pdf", "old": "12", "new": "1300"});
    world.call_tool("files_edit", edit).fails("failed", "it is a document");
}

#[test]
fn document_past_a_limit_fails_alone_and_the_search_goes_on() {
    let world = World::with_files(&["z.txt=Total"]);
    world.configure("limits: {memory_mib: 48}");
    let crowded = format!("BT /F 1 Tf {} ET", "(Totalxxxxxxxxxxxxxxx) ' ".repeat(100_000));
    world.write("crowded.pdf", plain_pdf(&crowded));
    read(&world, "crowded.pdf").fails("limit", "raise limits.memory_mib");
    fs::File::options()
        .append(true)
        .open(world.folder.join("crowded.pdf"))
        .unwrap()
        .set_len(129 << 20)
        .unwrap();
    read(&world, "crowded.pdf").fails("limit", "it is over 128 MiB");
    world.write("crowded.pdf", plain_pdf(&crowded));
    let found = world.call_tool("files_grep", json!({"pattern": "Total"}));
    assert_contains(
        found.text(),
        "z.txt:1:Total\n[Skipped: cannot search crowded.pdf: it needed more",
    );
}
