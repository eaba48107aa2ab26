//! Draws the monitor.

use std::cmp::Reverse;

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length, Percentage},
        Layout, Rect,
    },
    style::{Color, Style},
    text::Line,
    widgets::{Block, BorderType, Paragraph, Row, Table, Wrap},
};

use super::stats::{MonitorStats, short_time};
use crate::{output::Stream, render::text};

const KEYS: &str = " q quit · ↑ ↓ scroll · End follow · r count from now ";
/// The rows that a table's borders and header take.
const TABLE_FRAME_ROWS: u16 = 3;
const MAX_MODEL_ROWS: u16 = 4;
const NAME_WIDTH: u16 = 20;

fn colour(colour: Color) -> Style {
    if Stream::Stdout.has_colour() { Style::new().fg(colour) } else { Style::new() }
}

fn panel(title: impl std::fmt::Display) -> Block<'static> {
    let title = Line::styled(format!(" {title} "), Style::new().bold().not_dim());
    Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim()).title(title)
}

/// The first column is a name, and the rest are numbers. The last give way in a narrow area.
fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
    width: u16,
    area: Rect,
) -> Table<'static> {
    let columns = 1 + usize::from(area.width.saturating_sub(2 + NAME_WIDTH) / (width + 1)).max(1);
    let row = |cells: [String; COLUMNS]| {
        let aligned = |(column, cell)| match column {
            0 => Line::from(cell),
            _ => Line::from(cell).right_aligned(),
        };
        Row::new(cells.into_iter().take(columns).enumerate().map(aligned))
    };
    let widths = [Fill(1)].into_iter().chain([Length(width); COLUMNS]).take(COLUMNS.min(columns));
    Table::new(rows.map(row), widths)
        .header(row(header.map(String::from)).style(Style::new().dim()))
}

pub(super) fn draw(frame: &mut Frame<'_>, stats: &MonitorStats, scroll_offset: usize) {
    let models = TABLE_FRAME_ROWS + (stats.models.len() as u16).clamp(1, MAX_MODEL_ROWS);
    let [top, bottom] = Layout::vertical([Percentage(55), Fill(1)]).areas(frame.area());
    let [left, right] = Layout::horizontal([Percentage(30), Fill(1)]).areas(top);
    let [calls, tokens] = Layout::vertical([Fill(1), Length(models)]).areas(right);
    let since =
        stats.since.map(|it| format!(" since {}", text::local_time(it))).unwrap_or_default();
    frame.render_widget(health(stats, left).block(panel("Health")), left);
    frame.render_widget(tools(stats, calls).block(panel(format!("Calls{since}"))), calls);
    frame.render_widget(usage(stats, tokens).block(panel("Tokens")), tokens);

    let shown =
        stats.events.iter().rev().skip(scroll_offset).take(bottom.height.saturating_sub(2).into());
    let lines = shown.rev().map(|event| {
        Line::styled(
            event.to_string(),
            if event.is_failure { colour(Color::Red) } else { Style::new() },
        )
    });
    let title = if scroll_offset == 0 {
        "Events".into()
    } else {
        format!("Events, with {scroll_offset} newer")
    };
    let events = Paragraph::new(lines.collect::<Vec<_>>());
    frame.render_widget(events.block(panel(title).title_bottom(KEYS)), bottom);
}

/// Healthy services are only counted, and a problem gets about two lines, so that all fit.
fn health(stats: &MonitorStats, area: Rect) -> Paragraph<'static> {
    let mut lines = Vec::new();
    for (id, process) in &stats.processes {
        lines.push(Line::styled(format!("{} {id}", process.command), Style::new().bold()));
        let unhealthy = process.services.iter().filter_map(|(name, it)| Some((name, it.as_ref()?)));
        let healthy = process.services.len() - unhealthy.clone().count();
        let healthy = agentos_text::count(healthy, "service");
        lines.push(Line::styled(format!(" ✓ {healthy} up"), colour(Color::Green)));
        for (name, problem) in unhealthy {
            lines.push(Line::styled(format!(" ✗ {name}"), colour(Color::Red)));
            let problem = text::one_line(problem, usize::from(area.width) * 3 / 2);
            lines.push(Line::from(format!("   {problem}")));
        }
    }
    if lines.is_empty() {
        lines.push(Line::from("Nothing is running."));
    }
    Paragraph::new(lines).wrap(Wrap { trim: false })
}

fn tools(stats: &MonitorStats, area: Rect) -> Table<'static> {
    let mut tools: Vec<_> = stats.tools.iter().collect();
    tools.sort_by_key(|(name, calls)| (Reverse(calls.count), *name));
    let rows = tools.into_iter().map(|(name, calls)| {
        let [median, high, longest] =
            calls.latencies().map(|it| it.map(short_time)).unwrap_or_default();
        [name.clone(), calls.count.to_string(), calls.failed.to_string(), median, high, longest]
    });
    table(["tool", "calls", "failed", "median", "p95", "longest"], rows, 7, area)
}

fn usage(stats: &MonitorStats, area: Rect) -> Table<'static> {
    let mut models: Vec<_> = stats.models.iter().collect();
    models.sort_by_key(|(_, (_, usage))| Reverse(usage.input_tokens));
    let rows = models.into_iter().map(|(name, (requests, usage))| {
        [
            name.clone(),
            requests.to_string(),
            usage.input_tokens.to_string(),
            usage.cached_tokens.to_string(),
            usage.output_tokens.to_string(),
        ]
    });
    table(["model", "requests", "in", "cached", "out"], rows, 8, area)
}
