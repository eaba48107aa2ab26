//! Finds a task by words of its title.

use agentos_sdk::{Error, Result};

use crate::task::Task;

const MAX_LISTED_TASKS: usize = 10;
const ARTICLES: [&str; 4] = ["a", "an", "my", "the"];
const ENDINGS: [&str; 3] = ["s", "ed", "ing"];

/// Returns the id of the open task with this title, or else of the only one with all its words.
pub(crate) fn find_open<'a>(tasks: impl Iterator<Item = &'a Task>, title: &str) -> Result<u32> {
    let wanted = words(title);
    let open: Vec<_> = tasks.filter(|task| !task.is_done).collect();
    let has_all = |task: &&Task| {
        let own = words(&task.title);
        !wanted.is_empty()
            && wanted
                .iter()
                .all(|word| own.iter().any(|it| is_form_of(word, it) || is_form_of(it, word)))
    };
    let mut matches: Vec<_> = open.iter().copied().filter(has_all).collect();
    if matches.iter().any(|task| words(&task.title) == wanted) {
        matches.retain(|task| words(&task.title) == wanted);
    }
    let (error, candidates) = match matches[..] {
        [task] => return Ok(task.id),
        [] => {
            (Error::new(format!("no open task is called {title:?}")).with_code("not-found"), open)
        }
        _ => (Error::new(format!("several open tasks match {title:?}")), matches),
    };
    let listed = candidates.iter().take(MAX_LISTED_TASKS);
    Err(listed.fold(error, |error, task| error.hint(format!("id {}: {:?}", task.id, task.title))))
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| !word.is_empty() && !ARTICLES.contains(&word.as_str())).collect()
}

/// Takes "fixed" for "fix", as when someone says what they have done.
fn is_form_of(word: &str, stem: &str) -> bool {
    let is_ending = |rest| ENDINGS.contains(&rest) || rest == "d" && stem.ends_with('e');
    word.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || is_ending(rest))
}
