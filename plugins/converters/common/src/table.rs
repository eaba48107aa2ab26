//! Rows as a Markdown table, one line for each.

use crate::{Result, Text};

/// A table that is being added to a [`Text`]. Its first row is the header.
#[derive(Default)]
pub struct Table {
    /// Where the header's line ends in the text, and how many cells it has.
    header: Option<(usize, usize)>,
    width: usize,
}

impl Table {
    /// Adds a whole table.
    pub fn write(text: &mut Text, rows: &[Vec<String>]) -> Result {
        let mut table = Self::default();
        rows.iter().try_for_each(|row| table.push(text, row))?;
        table.finish(text);
        Ok(())
    }

    /// Adds a row.
    pub fn push(&mut self, text: &mut Text, cells: &[String]) -> Result {
        let mut line = String::from("|");
        for cell in cells.iter().map(String::as_str).chain(cells.is_empty().then_some("")) {
            line.push(' ');
            if cell.contains(['|', '\n']) {
                line.push_str(
                    &cell.replace('|', "\\|").replace("\r\n", "\n").replace('\n', "<br>"),
                );
            } else {
                line.push_str(cell);
            }
            line.push_str(" |");
        }
        self.width = self.width.max(cells.len()).max(1);
        if self.header.is_some() {
            return text.push(&line);
        }
        text.gap()?;
        text.push(&line)?;
        self.header = Some((text.contents.len() - 1, self.width));
        text.push(&format!("|{}", "---|".repeat(self.width)))
    }

    /// Widens the header to the longest row, since Markdown drops the cells that are past it.
    pub fn finish(self, text: &mut Text) {
        if let Some((end, cells)) = self.header.filter(|(_, cells)| *cells < self.width) {
            let more = self.width - cells;
            let padding = format!("{}\n|{}", "  |".repeat(more), "---|".repeat(more));
            text.contents.replace_range(end..end + "\n|".len(), &padding);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn header_is_as_wide_as_the_longest_row_and_a_row_is_one_line() {
        let mut text = Text::default();
        Table::write(&mut text, &[vec!["é".into()], vec!["a|b".into(), "c\nd".into()]]).unwrap();
        assert_eq!(text.as_str(), "| é |  |\n|---|---|\n| a\\|b | c<br>d |\n");
    }
}
