//! With the `bundled` feature, builds the bundled plugins and the document converters from source,
//! and writes the table that embeds them.

#[path = "build/guests.rs"]
mod guests;

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

const CONVERTERS: [&str; 4] =
    ["metadata-converter", "office-converter", "pdf-converter", "writer-converter"];

fn main() {
    if env::var_os("CARGO_FEATURE_BUNDLED").is_none() {
        return println!("cargo::rerun-if-changed=build.rs");
    }
    if let Err(error) = embed() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn embed() -> Result<(), Box<dyn Error>> {
    let root = guests::repository();
    // A plugin is bundled if the starter home has a config for it.
    let starters = root.join("data/plugins");
    let names =
        fs::read_dir(&starters)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.sort();
    let shared = "data/plugins host/lookalike plugins/Cargo.toml plugins/Cargo.lock plugins/converters plugins/disk plugins/extraction plugins/text-util wit sdk/rust/src sdk/rust/macros sdk/rust/Cargo.toml";
    for input in shared
        .split(' ')
        .map(String::from)
        .chain(names.iter().map(|name| format!("plugins/{name}")))
    {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    // Beside `debug` and `release`, where the tests build their own plugins too.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let target = target_folder(&out, &env::var("TARGET")?).unwrap_or(&out).join("guest");
    println!("cargo::metadata=guest_target={}", target.display());
    let packages: Vec<&str> = names.iter().map(String::as_str).chain(CONVERTERS).collect();
    let built = guests::build(&target, &packages)?;

    let mut plugins = String::new();
    let mut converters = String::new();
    for (name, built) in packages.iter().zip(built) {
        let bytes = fs::read(built)?;
        let wasm = out.join(format!("{name}.wasm"));
        fs::write(&wasm, &bytes)?;
        let sha256: String =
            Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let fields = format!("name: {name:?}, wasm: include_bytes!({wasm:?}), sha256: {sha256:?}");
        if CONVERTERS.contains(name) {
            writeln!(converters, "BundledConverter {{ {fields} }},")?;
            continue;
        }
        let [config, description] =
            ["config.yaml", "description.json"].map(|it| starters.join(name).join(it));
        writeln!(
            plugins,
            "Bundled {{ {fields}, config: include_str!({config:?}), description: include_str!({description:?}) }},"
        )?;
    }
    let bundle = format!("Bundle {{ plugins: &[\n{plugins}], converters: &[\n{converters}] }}\n");
    Ok(fs::write(out.join("bundled.rs"), bundle)?)
}

/// `out` is under `TARGET_FOLDER/PROFILE/build`, with the triple before the profile in a cross build.
fn target_folder<'a>(out: &'a Path, triple: &str) -> Option<&'a Path> {
    let above_profile =
        out.ancestors().find(|folder| folder.ends_with("build"))?.ancestors().nth(2)?;
    if above_profile.ends_with(triple) { above_profile.parent() } else { Some(above_profile) }
}
