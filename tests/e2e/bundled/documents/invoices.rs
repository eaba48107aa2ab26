//! Sorting a folder of invoices by year, and summing them in a sheet.

use std::{collections::BTreeMap, fs, mem};

use agentos_mock_model::{Reply, Request};
use serde_json::{Value, json};

use super::{make, read};
use crate::support::{World, assert_contains};

/// A model that is told the folder's name, and learns all else from the tools' results.
#[derive(Default)]
struct Clerk {
    /// The calls of its last reply.
    calls: Vec<(&'static str, Value)>,
    cents_by_year: BTreeMap<String, u64>,
    has_written: bool,
}

impl Clerk {
    fn respond(&mut self, request: &Request) -> Reply {
        let results = request.results();
        let calls = mem::take(&mut self.calls);
        for ((tool, arguments), result) in calls.iter().zip(&results[results.len() - calls.len()..])
        {
            match *tool {
                "files_list" => self.calls.extend(
                    names(result)
                        .map(|name| ("files_read", json!({"path": format!("invoices/{name}")}))),
                ),
                "files_read" => self.file(arguments["path"].as_str().unwrap(), result),
                _ => {}
            }
        }
        if results.is_empty() {
            self.calls.push(("files_list", json!({"path": "invoices"})));
        } else if self.calls.is_empty() && !mem::replace(&mut self.has_written, true) {
            let rows = self
                .cents_by_year
                .iter()
                .map(|(year, cents)| format!("{year},{}.{:02}\n", cents / 100, cents % 100));
            let content = format!("Year,Total\n{}", String::from_iter(rows));
            self.calls.push(("files_write", json!({"path": "totals.xlsx", "content": content})));
        }
        let Some(((tool, arguments), rest)) = self.calls.split_first() else {
            return Reply::text("Done.");
        };
        let first = Reply::call(tool, arguments.clone());
        rest.iter().fold(first, |reply, (tool, arguments)| reply.and_call(tool, arguments.clone()))
    }

    /// Moves an invoice to its year. A text with no date is an archive's list.
    fn file(&mut self, path: &str, text: &str) {
        let after = |label| {
            let rest = text.split_once(label)?.1.trim_start_matches([' ', '|', ';']);
            rest.split_whitespace().next()
        };
        let Some((date, total)) = after("Date").zip(after("Total")) else {
            return self.calls.extend(
                names(text).map(|name| ("files_read", json!({"path": path, "entry": name}))),
            );
        };
        let year = &date[..4];
        *self.cents_by_year.entry(year.into()).or_default() +=
            (total.parse::<f64>().unwrap() * 100.0) as u64;
        let to = path.replacen('/', &format!("/{year}/"), 1);
        self.calls.push(("files_move", json!({"from": path, "to": to})));
    }
}

fn names(listing: &str) -> impl Iterator<Item = &str> {
    listing.lines().filter_map(|line| Some(line.split_once("  (")?.0))
}

#[test]
#[ignore = "needs LibreOffice and Python: run `make test-full`"]
fn invoices_are_sorted_and_summed_and_one_undo_takes_it_back() {
    let world = World::new();
    make("invoices", &world.folder);
    let before = world.snapshot();
    let mut clerk = Clerk::default();
    world.model.respond_with(move |request| clerk.respond(request));
    world.run(&["run", "Sort the folder invoices by year, and sum them in a sheet."]).ok();

    let sorted = |folder: &str| {
        let entries = fs::read_dir(world.folder.join("invoices").join(folder)).unwrap().flatten();
        let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(", ")
    };
    assert_eq!(
        ["", "2022", "2023", "2024"].map(sorted),
        [
            "2022, 2023, 2024",
            "c.docx, f.odt, i.zip",
            "a.pdf, d.xlsx, g.pdf, j.csv",
            "Reçu final (2).PDF, attachment, e.pptx, h.ods",
        ]
    );
    assert_contains(
        read(&world, "totals.xlsx").text(),
        "| 2022 | 1804.5 |\n| 2023 | 2205.5 |\n| 2024 | 2606.5 |\n",
    );

    world.run(&["undo"]).ok();
    assert_eq!(world.snapshot(), before);
}
