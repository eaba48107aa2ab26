//! Images from files, attachments and MCP servers, on their way to a model.

use std::io::Cursor;

use agentos_mock_model::{Reply, Request};
use data_encoding::BASE64;
use image::{GenericImageView, ImageFormat, Rgb, RgbImage};
use serde_json::json;

use super::requests::{ALL_APIS, world_with};
use crate::support::{World, assert_contains};

/// Returns a PNG of noise, which takes three bytes for each pixel.
pub(crate) fn picture(width: u32, height: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bytes = Cursor::new(Vec::new());
    let image = RgbImage::from_fn(width, height, |_, _| Rgb([0; 3].map(|_| random.u8(..))));
    image.write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn sizes(request: &Request) -> Vec<(u32, u32)> {
    let decode = |base64: &str| image::load_from_memory(&BASE64.decode(base64.as_bytes()).unwrap());
    request.images().into_iter().map(|it| decode(it).unwrap().dimensions()).collect()
}

#[test]
fn file_attachment_and_piped_image_reach_each_api() {
    for model in ALL_APIS {
        let world = world_with(|_| None);
        world.write("a.png", picture(3, 2));
        world.write("b.dat", picture(5, 4));
        world
            .model
            .extend([Reply::call("files_read", json!({"path": "b.dat"})), Reply::text("Seen.")]);
        world.pipe(&["run", "Look", "--attach", "a.png", "--model", model], picture(7, 6)).ok();
        assert_eq!(sizes(&world.model.requests()[1]), [(3, 2), (7, 6), (5, 4)], "{model}");
    }
}

#[test]
fn photo_over_the_limit_on_output_is_scaled_and_stored_small() {
    let photo = picture(3136, 600);
    let base64 = BASE64.encode(&photo);
    let image = json!({"type": "image", "mimeType": "image/png", "data": base64});
    let result = json!({"content": [image], "structuredContent": {"content": [image]}});
    let tools = json!([{"name": "shot", "inputSchema": {"type": "object"}}]);
    let world = world_with(|world| Some(world.scripted_server(tools, result)));
    world.write("photo.png", &photo);
    let both =
        Reply::call("files_read", json!({"path": "photo.png"})).and_call("far_shot", json!({}));
    world.model.extend([both, Reply::text("Seen.")]);
    world.run(&["run", "Look"]).ok();
    let request = world.model.requests().pop().unwrap();
    assert_eq!(sizes(&request), [(1568, 300); 2], "{:?}", request.results());
    assert!(request.results().concat().len() < 200, "no base64 is sent as text");
    assert!(photo.len() > 5 << 20 && world.read(world.thread_file()).len() < 2 << 20);
}

#[test]
fn model_that_cannot_see_and_its_user_are_told() {
    let world = World::with_script([Reply::text("I cannot see it.")]);
    let output = world.pipe(&["run", "What is this?"], picture(3, 2)).ok();
    assert_contains(&output.stderr, "ollama/mock cannot see images");
    assert_contains(world.model.requests()[0].texts("user")[0], "since you cannot see images");
}

#[test]
fn attachment_that_is_no_usable_image_is_refused_before_anything_is_sent() {
    let world = World::new();
    world.write("cut.png", &picture(50, 50)[..999]);
    for (file, cause) in [
        ("/dev/null", "it is not a PNG, JPEG, GIF or WebP image"),
        ("cut.png", "it is damaged"),
        ("absent", "No such file"),
        ("/dev/zero", "it is over 32"),
    ] {
        world
            .run(&["run", "Look", "--attach", file])
            .fails(&format!("cannot attach {file}: {cause}"));
    }
}
