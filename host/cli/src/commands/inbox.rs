//! `agentos inbox`.

use agentos_home::inbox;
use agentos_protocol::Failure;

use crate::{
    app::App,
    output::{self, BOLD, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) fn show(app: &App, all: bool) -> Result<(), Failure> {
    let items = inbox::list(&app.home, all, |damaged| output::notice(&damaged.message))?;
    if items.is_empty() && !app.globals.json {
        output::notice(if all { "the inbox is empty" } else { "nothing is new in the inbox" });
    }
    for item in &items {
        if app.globals.json {
            output::json(item)?;
        } else {
            Stdout.println(BOLD, &format!("{}  {}", text::local_time(item.time), item.source));
            Stdout.println(PLAIN, &text::indented(&item.text));
        }
    }
    // What never reached its reader has not been seen.
    if output::is_closed() { Ok(()) } else { inbox::mark_seen(&app.home, &items) }
}
