//! Folds a command's output on screen: its first lines as they come, and its last when it ends.

use std::collections::VecDeque;

use crate::{
    output::{self, DIM, Stream::Stderr},
    render::text,
};

const FIRST_LINES: usize = 10;
const LAST_LINES: usize = 10;
const MAX_LINE_CHARS: usize = 400;

#[derive(Default)]
pub(super) struct FoldedOutput {
    lines: usize,
    last: VecDeque<String>,
}

impl FoldedOutput {
    pub(super) fn push(&mut self, lines: &str) {
        for line in lines.lines().map(|line| text::truncate(line, MAX_LINE_CHARS)) {
            self.lines += 1;
            if self.lines <= FIRST_LINES {
                Stderr.println(DIM, &line);
                continue;
            }
            self.last.push_back(line.to_string());
            if self.last.len() > LAST_LINES {
                self.last.pop_front();
            }
        }
        self.last.back().into_iter().for_each(|line| output::status(line));
    }

    pub(super) fn finish(self) {
        if let hidden @ 1.. = self.lines.saturating_sub(FIRST_LINES + LAST_LINES) {
            Stderr.println(DIM, &format!("… {}", text::count(hidden, "more line")));
        }
        self.last.iter().for_each(|line| Stderr.println(DIM, line));
    }
}
