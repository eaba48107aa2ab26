//! `agentos monitor`. It only reads the event log, so it can slow no other process.

mod stats;
mod ui;

use std::{
    io::{self, IsTerminal},
    pin::pin,
    process::ExitCode,
    time::Duration,
};

use agentos_bus::EventLogReader;
use agentos_protocol::Failure;
use ratatui::{
    DefaultTerminal,
    crossterm::event::{self, Event, KeyCode, KeyModifiers},
};
use serde_json::Value;
use tokio::task::block_in_place;

use super::CommandResult;
use crate::{
    app::App,
    output::{self, PLAIN, Stream::Stdout},
    signals,
};
use stats::MonitorStats;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const PAGE_ROWS: usize = 10;

pub(super) async fn run(app: &App) -> CommandResult {
    let stop = signals::stop()?;
    let log = app.home.events();
    let has_screen = Stdout.is_terminal() && io::stdin().is_terminal() && output::can_redraw();
    if app.globals.json || !has_screen {
        tokio::select! {
            stopped = stop => stopped?,
            ended = print_lines(EventLogReader::from_end(log)?, app.globals.json) => ended?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mut terminal = ratatui::try_init().map_err(no_terminal)?;
    let ended = show(&mut terminal, EventLogReader::from_start(log), stop).await;
    ratatui::restore();
    ended.map(|()| ExitCode::SUCCESS)
}

fn no_terminal(error: io::Error) -> Failure {
    Failure::failed(format!("cannot use the terminal: {error}")).hint("Try --json.")
}

async fn print_lines(mut log: EventLogReader, json: bool) -> Result<(), Failure> {
    output::notice("following every process on this home; Ctrl-C ends it");
    while !output::is_closed() {
        for line in log.read::<Value>()? {
            match json {
                true => output::json(&line)?,
                false => Stdout.println(PLAIN, &stats::EventRow::of(&line).to_string()),
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

async fn show(
    terminal: &mut DefaultTerminal,
    mut log: EventLogReader,
    stop: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let mut stats = MonitorStats::default();
    let mut stop = pin!(stop);
    // How many of the newest events are below the screen.
    let mut scroll_offset = 0;
    loop {
        log.each(|line: Value| {
            stats.add(&line);
            scroll_offset += usize::from(scroll_offset > 0);
        })?;
        stats.processes.retain(|id, _| is_running(*id));
        scroll_offset = scroll_offset.min(stats.events.len().saturating_sub(1));
        terminal.draw(|frame| ui::draw(frame, &stats, scroll_offset)).map_err(no_terminal)?;
        let next = || event::poll(POLL_INTERVAL)?.then(event::read).transpose();
        let input = tokio::select! {
            biased;
            stopped = &mut stop => return stopped,
            input = async { block_in_place(next) } => input.map_err(no_terminal)?,
        };
        let Some(Event::Key(key)) = input else { continue };
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            KeyCode::Char('r') => stats.reset(),
            KeyCode::Up => scroll_offset += 1,
            KeyCode::PageUp => scroll_offset += PAGE_ROWS,
            KeyCode::Down => scroll_offset = scroll_offset.saturating_sub(1),
            KeyCode::PageDown => scroll_offset = scroll_offset.saturating_sub(PAGE_ROWS),
            KeyCode::End => scroll_offset = 0,
            _ => {}
        }
    }
}

/// Asks the system, since a process that was killed has not logged its end.
fn is_running(id: u64) -> bool {
    id.try_into().is_ok_and(agentos_os::process::is_running)
}
