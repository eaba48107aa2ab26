//! Joins glyphs into fragments: words on one baseline with no wide gap, such as a table's cell.

use hayro_interpret::hayro_cmap::BfString;

use crate::{
    glyphs::Glyph,
    spelling::{combining_accent, is_right_to_left, normalize},
};

/// Distances are in ems. Kerning stays under this, and the narrowest space is over it.
const WORD_GAP: f64 = 0.11;
/// An accent that is drawn over its letter goes back further than kerning does.
const ACCENT_OVERLAP: f64 = 0.2;
/// Justified text seldom has a wider space.
const CELL_GAP: f64 = 1.2;
/// A superscript is raised by less, and the next line is further away.
const BASELINE_TOLERANCE: f64 = 0.5;

pub(super) struct Fragment {
    pub(super) text: String,
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) y: f64,
    pub(super) size: f64,
}

impl Fragment {
    pub(super) fn is_level_with(&self, y: f64, size: f64) -> bool {
        (self.y - y).abs()
            <= self.size.max(size).min(self.size.min(size) * 2.0) * BASELINE_TOLERANCE
    }

    /// Adds a glyph that starts `gap` after the end.
    fn push(&mut self, glyph: &Glyph, gap: f64) {
        if gap > glyph.size * WORD_GAP && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
        match &glyph.text {
            BfString::Char(letter) if gap < -glyph.size * ACCENT_OVERLAP => self.overlay(*letter),
            BfString::Char(letter) => self.text.push(*letter),
            // The whole fragment is turned round later.
            BfString::String(text) if text.contains(is_right_to_left) => {
                self.text.extend(text.chars().rev());
            }
            BfString::String(text) => self.text.push_str(text),
        }
        self.end = self.end.max(glyph.x + glyph.width);
    }

    /// Adds a letter that is drawn over the last one. Either may be an accent.
    fn overlay(&mut self, letter: char) {
        match self.text.chars().next_back().and_then(combining_accent) {
            Some(accent) => {
                self.text.pop();
                self.text.extend([if letter == 'ı' { 'i' } else { letter }, accent]);
            }
            None => self.text.push(combining_accent(letter).unwrap_or(letter)),
        }
    }
}

pub(super) fn fragments(glyphs: &[&Glyph]) -> Vec<Fragment> {
    let mut glyphs = glyphs.to_vec();
    // Hebrew and Arabic are drawn from either end.
    for line in
        glyphs.chunk_by_mut(|last, next| (last.y - next.y).abs() < last.size * BASELINE_TOLERANCE)
    {
        if line.iter().any(|glyph| matches!(glyph.text, BfString::Char(it) if is_right_to_left(it)))
        {
            line.sort_by(|left, right| left.x.total_cmp(&right.x));
        }
    }
    let mut fragments: Vec<Fragment> = Vec::new();
    let mut last: Option<&Glyph> = None;
    let mut follows_space = false;
    for glyph in glyphs {
        if matches!(glyph.text, BfString::Char(letter) if letter.is_whitespace()) {
            follows_space = true;
            continue;
        }
        let is_repeat = |last: &Glyph| {
            last.text == glyph.text
                && (last.x - glyph.x).abs() + (last.y - glyph.y).abs() < glyph.width / 5.0
        };
        if last.replace(glyph).is_some_and(is_repeat) {
            continue;
        }
        let is_next = |fragment: &&mut Fragment| {
            let gap = glyph.x - fragment.end;
            fragment.is_level_with(glyph.y, glyph.size)
                && (-glyph.size * 0.8..=glyph.size * CELL_GAP).contains(&gap)
        };
        match fragments.last_mut().filter(is_next) {
            Some(fragment) if follows_space => fragment.push(glyph, f64::MAX),
            Some(fragment) => fragment.push(glyph, glyph.x - fragment.end),
            None => {
                let Glyph { x, y, size, .. } = *glyph;
                let mut fragment = Fragment { text: String::new(), start: x, end: x, y, size };
                fragment.push(glyph, 0.0);
                fragments.push(fragment);
            }
        }
        follows_space = false;
    }
    fragments.into_iter().map(|it| Fragment { text: normalize(it.text), ..it }).collect()
}
