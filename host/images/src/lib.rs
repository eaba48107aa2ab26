//! Scales an image to a size and a format that every model provider takes.
//!
//! One size serves them all, so an image is stored once, and a thread can change provider.

#[cfg(test)]
mod tests;

use std::io::Cursor;

use agentos_protocol::{Code, Failure, tool::Content};
use data_encoding::{BASE64, BASE64_NOPAD};
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgb, RgbImage,
    codecs::jpeg::JpegEncoder, imageops::FilterType, metadata::Orientation,
};

/// Claude scales a longer side down itself, and refuses one over 2,000 in a request of many images.
pub const MAX_SIDE_PIXELS: u32 = 1568;
/// Providers take 5 MB each or more. At this size, twenty fit Gemini's 20 MB for a request.
const MAX_ENCODED_BYTES: usize = 700 << 10;
/// Enough for a photo of 100 megapixels, and a bound for a small file that claims to be huge.
const MAX_DECODED_BYTES: u64 = 320 << 20;
/// The first at which an image is small enough is used.
const JPEG_QUALITIES: [u8; 4] = [88, 70, 45, 15];

/// Returns whether the bytes start as a PNG, JPEG, GIF or WebP image does.
pub fn is_image(bytes: &[u8]) -> bool {
    image::guess_format(bytes).is_ok_and(|format| format.reading_enabled())
}

/// Returns the image as a PNG or a JPEG within the limits. Doing so twice changes nothing.
pub fn fit(bytes: &[u8]) -> Result<Content, Failure> {
    let (format, bytes) = convert(bytes).map_err(|error| match error {
        ImageError::Unsupported(_) => Failure::failed("it is not a PNG, JPEG, GIF or WebP image"),
        ImageError::Limits(_) => Failure::new(Code::LIMIT, "it has too many pixels to scale"),
        error => Failure::failed(format!("it is damaged: {error}")),
    })?;
    Ok(Content::Media { mime_type: format.to_mime_type().into(), base64: BASE64.encode(&bytes) })
}

/// Works like [`fit`], for bytes in base64.
pub fn fit_base64(base64: &str) -> Result<Content, Failure> {
    // Some tools wrap their base64 in lines, and some leave out its padding.
    let letters: Vec<_> =
        base64.bytes().filter(|it| !it.is_ascii_whitespace() && *it != b'=').collect();
    fit(&BASE64_NOPAD.decode(&letters).map_err(|_| Failure::failed("it is not valid base64"))?)
}

/// Fits each image among the pieces. One that cannot be used becomes a text that says why.
pub fn fit_all(pieces: &mut [Content]) {
    for piece in pieces.iter_mut().filter(|piece| piece.is_image()) {
        let Content::Media { mime_type, base64 } = &piece else { continue };
        *piece = fit_base64(base64).unwrap_or_else(|why| Content::Text {
            text: format!("[An image ({mime_type}) cannot be shown: {why}]"),
        });
    }
}

fn convert(bytes: &[u8]) -> Result<(ImageFormat, Vec<u8>), ImageError> {
    let format = image::guess_format(bytes)?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // A photo's metadata can say where it was taken, and does not survive being encoded again.
    let has_metadata = decoder.exif_metadata()?.is_some() || decoder.xmp_metadata()?.is_some();
    let mut image = DynamicImage::from_decoder(decoder)?;
    let is_small = image.width().max(image.height()) <= MAX_SIDE_PIXELS;
    if is_small
        && matches!(format, ImageFormat::Png | ImageFormat::Jpeg)
        && bytes.len() <= MAX_ENCODED_BYTES
        && !has_metadata
        && orientation == Orientation::NoTransforms
    {
        return Ok((format, bytes.to_vec()));
    }

    if !is_small {
        image = image.resize(MAX_SIDE_PIXELS, MAX_SIDE_PIXELS, FilterType::Triangle);
    }
    image.apply_orientation(orientation);
    let mut encoded = Vec::new();
    // Screenshots and drawings stay sharp as PNG.
    if format != ImageFormat::Jpeg {
        image.to_rgba8().write_to(&mut Cursor::new(&mut encoded), ImageFormat::Png)?;
        if encoded.len() <= MAX_ENCODED_BYTES {
            return Ok((ImageFormat::Png, encoded));
        }
    }
    let opaque = on_white(&image);
    for quality in JPEG_QUALITIES {
        encoded.clear();
        JpegEncoder::new_with_quality(&mut encoded, quality).encode_image(&opaque)?;
        if encoded.len() <= MAX_ENCODED_BYTES {
            break;
        }
    }
    Ok((ImageFormat::Jpeg, encoded))
}

/// JPEG has no transparency, and dark lines on nothing would turn into black on black.
fn on_white(image: &DynamicImage) -> RgbImage {
    let image = image.to_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|level| (255 - (255 - level) * alpha / 255) as u8))
    })
}
