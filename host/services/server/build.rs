//! Lists the dashboard's files, to be embedded.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=dashboard");
    let mut entries = Vec::new();
    for prefix in ["", "vendor/"] {
        for file in fs::read_dir(format!("dashboard/{prefix}"))? {
            let file_name = file?.file_name().to_string_lossy().into_owned();
            let kind = match file_name.rsplit_once('.') {
                _ if file_name.starts_with('.') => continue,
                Some((_, "html")) => "text/html; charset=utf-8",
                Some((_, "css")) => "text/css; charset=utf-8",
                Some((_, "js" | "mjs")) => "text/javascript; charset=utf-8",
                Some((_, "svg")) => "image/svg+xml",
                // The licences of vendored code must be in every copy of it.
                Some((_, "txt")) => "text/plain; charset=utf-8",
                _ => continue,
            };
            let name = format!("{prefix}{file_name}");
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/dashboard/\", {name:?})");
            entries.push(format!("({name:?}, {kind:?}, include_str!({path}))"));
        }
    }
    entries.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("dashboard.rs");
    Ok(fs::write(list, format!("&[{}]", entries.join(",\n")))?)
}
