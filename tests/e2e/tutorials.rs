//! Follows each tutorial as a reader would. `tests/conformance/README.md` has the conventions.

mod weather;

use std::{fs, path::PathBuf};

use crate::{
    devkit::workshop::{Workshop, in_each_language, repository},
    support::assert_contains,
};

in_each_language!(tutorial_ends_with_a_tool_that_calls_an_api_with_a_key);

/// Each fenced block's kind and contents.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn named_file(block: &str) -> Option<&str> {
    let first = block.lines().next()?;
    let name = first.strip_prefix("// ").or(first.strip_prefix("# "))?;
    Some(name).filter(|name| name.contains('.') && !name.contains(' '))
}

fn tutorial_ends_with_a_tool_that_calls_an_api_with_a_key(language: &str) {
    let host = weather::serve();
    let path = format!("docs/getting-started/tutorial-{language}.md");
    let page = fs::read_to_string(repository().join(path));
    let page = page.unwrap().replace("https://api.example.com", &format!("http://{host}"));
    let page = page.replace("api.example.com", &host);

    let workshop = Workshop::new();
    let cwd_file = workshop.world.folder.with_file_name("cwd");
    let mut folder = workshop.world.folder.clone();
    let mut dev = None;
    let mut printed = String::new();
    for (kind, block) in blocks(&page) {
        match (kind, named_file(block)) {
            ("sh", _) => {
                let last = block.lines().last().filter(|it| it.starts_with("agentos plugins dev"));
                let script = block.strip_suffix(last.unwrap_or_default()).unwrap();
                let script = format!("{script}\npwd > '{}'", cwd_file.display());
                let output = workshop.run(&folder, &script, weather::KEY).ok();
                printed = output.stdout + &output.stderr;
                folder = PathBuf::from(workshop.world.read(&cwd_file).trim_end());
                if let Some(line) = last {
                    printed += &dev.insert(workshop.develop(&folder, line)).printed();
                }
            }
            ("text", _) => block.lines().for_each(|line| assert_contains(&printed, line)),
            (_, Some(file)) => match &mut dev {
                Some(dev) => {
                    let printed = dev.save(&folder.join(file), &format!("{block}\n"));
                    assert_contains(&printed, "Reloaded weather");
                }
                None => workshop.world.write(folder.join(file), format!("{block}\n")),
            },
            _ => {}
        }
    }
    assert_contains(&printed, "sunny");
    assert!(!printed.contains(weather::KEY), "{printed}");
}
