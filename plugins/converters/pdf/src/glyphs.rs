//! Runs a page's drawing instructions, and keeps each glyph with its place.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, SoftMask, TransformExt,
    font::{self, GlyphRun},
    hayro_cmap::{BfString, WritingMode},
    interpret_page,
};
use hayro_syntax::{object::Dict, page::Page};
use kurbo::{Affine, BezPath, Rect, Vec2};

use crate::annotations;

const UNITS_PER_EM: f64 = 1000.0;
/// Directions are rounded to this many degrees, so that the text of a skewed scan counts as level.
const DIRECTION_STEP: f64 = 10.0;
/// A scanner's stamp or a page number is shorter than this.
const MAX_GLYPHS_ON_A_SCAN: usize = 100;
/// With this many shapes and no glyph, a page is a drawing, or text that was turned into outlines.
const MIN_PATHS_IN_A_PICTURE: usize = 10;

/// A glyph in the frame of its own direction: `x` grows along the line, and `y` down the page.
pub(crate) struct Glyph {
    pub(crate) text: BfString,
    /// The direction of writing, in steps of [`DIRECTION_STEP`].
    pub(crate) direction: i32,
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) width: f64,
    pub(crate) size: f64,
}

#[derive(Default)]
pub(crate) struct PageContents {
    pub(crate) glyphs: Vec<Glyph>,
    undecoded_glyphs: usize,
    /// A font or the page's instructions could not be read.
    is_damaged: bool,
    paths: usize,
    image_area: f64,
    page_area: f64,
    /// For each open span of marked content, its first glyph and the text that replaces its glyphs.
    spans: Vec<Option<(usize, String)>>,
}

impl PageContents {
    pub(crate) fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let has_bad_font = Arc::new(AtomicBool::new(false));
        let flag = has_bad_font.clone();
        let settings = InterpreterSettings {
            warning_sink: Arc::new(move |warning| {
                flag.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Relaxed);
            }),
            ..InterpreterSettings::default()
        };
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, area, cache, page.xref(), settings);
        let mut contents = Self { page_area: area.area(), ..Self::default() };
        interpret_page(page, &mut context, &mut contents);
        contents.is_damaged = has_bad_font.load(Relaxed)
            || (page.raw().contains_key(b"Contents") && page.page_stream().is_none());
        contents
    }

    /// Returns whether the page has to be looked at, since it shows much more than its text.
    pub(crate) fn is_scan(&self) -> bool {
        match self.glyphs.len() {
            0 => self.image_area > 0.0 || self.paths >= MIN_PATHS_IN_A_PICTURE,
            count if self.undecoded_glyphs * 2 > count => true,
            count => count < MAX_GLYPHS_ON_A_SCAN && self.image_area * 2.0 > self.page_area,
        }
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        self.is_damaged || self.undecoded_glyphs > 0
    }
}

impl<'a> Device<'a> for PageContents {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let mut frame = None;
        for glyph in run.glyphs() {
            let [a, b, c, d, x, y] = (props.transform * glyph.transform()).as_coeffs();
            let along = if is_vertical { Vec2::new(-c, -d) } else { Vec2::new(a, b) };
            let (direction, rotation) = *frame.get_or_insert_with(|| {
                let steps = (along.atan2().to_degrees() / DIRECTION_STEP).round();
                let direction = steps.rem_euclid(360.0 / DIRECTION_STEP) as i32;
                (direction, Affine::rotate(-(steps * DIRECTION_STEP).to_radians()))
            });
            let advance = match &**glyph {
                _ if is_vertical => None,
                font::Glyph::Outline(glyph) => glyph.advance_width(),
                font::Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let width = advance.map_or(UNITS_PER_EM, f64::from) * along.length();
            let text = glyph.as_unicode().filter(|text| !matches!(text, BfString::Char('\0')));
            if text.is_none() && self.spans.iter().all(Option::is_none) {
                self.undecoded_glyphs += 1;
            }
            let origin = rotation * kurbo::Point::new(x, y);
            self.glyphs.push(Glyph {
                text: text.unwrap_or(BfString::Char(char::REPLACEMENT_CHARACTER)),
                direction,
                x: origin.x,
                y: origin.y,
                width,
                // A Type 3 font has an em of its own choosing, and its glyphs' widths tell more.
                size: match &**glyph {
                    font::Glyph::Type3(_) => {
                        (Vec2::new(c, d).length() * UNITS_PER_EM).max(width * 1.5)
                    }
                    font::Glyph::Outline(_) => Vec2::new(c, d).length() * UNITS_PER_EM,
                },
            });
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|it| annotations::string(it, b"ActualText"));
        self.spans.push(text.map(|text| (self.glyphs.len(), text)));
    }

    fn end_marked_content(&mut self) {
        let Some((start, text)) = self.spans.pop().flatten() else { return };
        let end = self.glyphs.iter().skip(start).map(|it| it.x + it.width).fold(f64::MIN, f64::max);
        self.glyphs.truncate(start + 1);
        if let Some(first) = self.glyphs.get_mut(start) {
            first.text = BfString::String(text);
            first.width = end - first.x;
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.image_area += props.transform.determinant().abs() * pixels;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.paths += 1;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}
