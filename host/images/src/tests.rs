use image::{GenericImageView, ImageEncoder};

use super::*;

fn encoded(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn fitted(bytes: &[u8]) -> (String, Vec<u8>) {
    let Ok(Content::Media { mime_type, base64 }) = fit(bytes) else { panic!("{:?}", fit(bytes)) };
    (mime_type, BASE64.decode(base64.as_bytes()).unwrap())
}

fn size(bytes: &[u8]) -> (u32, u32) {
    image::load_from_memory(bytes).unwrap().dimensions()
}

#[test]
fn every_format_comes_out_within_the_limits_and_then_stays_as_it_is() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = RgbImage::from_fn(1600, 1600, |_, _| Rgb([0; 3].map(|_| random.u8(..))));
    let plain = |width, height| RgbImage::from_pixel(width, height, Rgb([9, 99, 199]));
    for (image, format, mime_type, expected) in [
        (plain(40, 30), ImageFormat::Png, "image/png", (40, 30)),
        (plain(40, 30), ImageFormat::Gif, "image/png", (40, 30)),
        (plain(40, 30), ImageFormat::WebP, "image/png", (40, 30)),
        (plain(4000, 3000), ImageFormat::Jpeg, "image/jpeg", (1568, 1176)),
        (plain(1, 9000), ImageFormat::Png, "image/png", (1, 1568)),
        (noise, ImageFormat::Png, "image/jpeg", (1568, 1568)),
    ] {
        let once = fitted(&encoded(&image, format));
        assert_eq!((once.0.as_str(), size(&once.1)), (mime_type, expected));
        assert!(once.1.len() <= MAX_ENCODED_BYTES && fitted(&once.1) == once, "{format:?}");
    }
}

#[test]
fn photo_is_turned_upright_and_loses_its_metadata() {
    // A TIFF header and one tag, which says to turn the picture by a quarter.
    let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0at home";
    let mut photo = Vec::new();
    let mut encoder = JpegEncoder::new(&mut photo);
    encoder.set_exif_metadata(exif.to_vec()).unwrap();
    encoder.encode_image(&RgbImage::new(40, 30)).unwrap();
    let (_, bytes) = fitted(&photo);
    assert_eq!(size(&bytes), (30, 40));
    assert!(!bytes.windows(7).any(|it| it == b"at home"));
}

#[test]
fn unusable_image_becomes_a_text_that_says_why() {
    let png = encoded(&RgbImage::new(300, 300), ImageFormat::Png);
    let huge = b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\xff\xff\xff\xff\0\x02\0;";
    for (base64, why) in [
        (BASE64.encode(b"<svg/>"), "it is not a PNG, JPEG, GIF or WebP image"),
        (BASE64.encode(&png[..png.len() / 2]), "it is damaged"),
        (BASE64.encode(huge), "it has too many pixels"),
        ("?".into(), "it is not valid base64"),
    ] {
        let mut pieces = [Content::Media { mime_type: "image/x".into(), base64 }];
        fit_all(&mut pieces);
        let text = agentos_protocol::tool::text_of(&pieces);
        assert!(text.starts_with(&format!("[An image (image/x) cannot be shown: {why}")), "{text}");
    }
}
