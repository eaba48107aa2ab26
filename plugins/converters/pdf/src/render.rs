//! Draws a page for a model that sees.

use converter::{Error, Result};
use hayro::{PixmapSettings, RenderCache, RenderSettings, vello_cpu::color::palette::css::WHITE};
use hayro_interpret::InterpreterSettings;
use hayro_syntax::page::Page;
use jpeg_encoder::{ColorType, Encoder};

/// Providers scale a longer side down to this. An A4 page gets 134 dots to the inch.
const LONG_SIDE_PIXELS: f32 = 1568.0;
const JPEG_QUALITY: u8 = 85;

pub(crate) fn jpeg<'a>(page: &'a Page<'a>) -> Result<Vec<u8>> {
    let (width, height) = page.render_dimensions();
    let scale = LONG_SIDE_PIXELS / width.max(height);
    let pixmap = hayro::render(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE },
    );
    let mut jpeg = Vec::new();
    Encoder::new(&mut jpeg, JPEG_QUALITY)
        .encode(pixmap.data_as_u8_slice(), pixmap.width(), pixmap.height(), ColorType::Rgba)
        .map_err(|error| Error::failed(format!("a page cannot be drawn: {error}")))?;
    Ok(jpeg)
}
