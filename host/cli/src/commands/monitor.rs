//! `agentos monitor`. It only reads the event log, so it can slow no other process.

mod screen;
mod tally;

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

use super::Outcome;
use crate::{
    host::Host,
    output::{self, PLAIN, Stream::Stdout},
    signals,
};
use tally::Tally;

const INTERVAL: Duration = Duration::from_millis(200);
const PAGE: usize = 10;

pub(super) async fn run(host: &Host) -> Outcome {
    let (stop, log) = (signals::stop()?, host.home.events());
    let has_screen = Stdout.is_terminal() && io::stdin().is_terminal() && output::can_redraw();
    if host.globals.json || !has_screen {
        tokio::select! {
            stopped = stop => stopped?,
            ended = print_lines(EventLogReader::from_end(log)?, host.globals.json) => ended?,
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
                false => Stdout.say(PLAIN, &tally::Row::of(&line).to_string()),
            }
        }
        tokio::time::sleep(INTERVAL).await;
    }
    Ok(())
}

async fn show(
    terminal: &mut DefaultTerminal,
    mut log: EventLogReader,
    stop: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let (mut tally, mut stop) = (Tally::default(), pin!(stop));
    // How many of the newest events are below the screen.
    let mut back = 0;
    loop {
        log.each(|line: Value| {
            tally.add(&line);
            back += usize::from(back > 0);
        })?;
        tally.processes.retain(|id, _| is_running(*id));
        back = back.min(tally.events.len().saturating_sub(1));
        terminal.draw(|frame| screen::draw(frame, &tally, back)).map_err(no_terminal)?;
        let next = || event::poll(INTERVAL)?.then(event::read).transpose();
        let input = tokio::select! {
            biased;
            stopped = &mut stop => return stopped,
            input = async { block_in_place(next) } => input.map_err(no_terminal)?,
        };
        let Some(Event::Key(key)) = input else { continue };
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
            KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
            KeyCode::Char('r') => tally.reset(),
            KeyCode::Up => back += 1,
            KeyCode::PageUp => back += PAGE,
            KeyCode::Down => back = back.saturating_sub(1),
            KeyCode::PageDown => back = back.saturating_sub(PAGE),
            KeyCode::End => back = 0,
            _ => {}
        }
    }
}

/// One that was killed has not said that it ended.
fn is_running(id: u64) -> bool {
    id.try_into().is_ok_and(agentos_os::process::is_running)
}
