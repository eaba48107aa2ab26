//! Writes the table that embeds `wit/`, `sdk/` and `plugins/python/`, so that the binary needs no
//! checkout.

use std::{env, error::Error, fmt::Write, fs, io, path::Path};

/// The folders that working on an SDK leaves behind.
const GENERATED_FOLDERS: [&str; 3] = ["target", "node_modules", "__pycache__"];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let mut paths = Vec::new();
    for folder in ["wit", "sdk", "plugins/python"] {
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
        collect(&root, folder, &mut paths)?;
    }
    paths.sort();
    let mut table = String::from("&[\n");
    for path in paths {
        writeln!(table, "({path:?}, include_bytes!({:?})),", root.join(&path))?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), table + "]\n")?)
}

fn collect(root: &Path, folder: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && !name.starts_with(".gitignore");
        let is_sdk_test = matches!(&*name, "tests" | "test") && !folder.contains("templates");
        if is_hidden
            || is_sdk_test
            || GENERATED_FOLDERS.contains(&&*name)
            || name.ends_with(".wasm")
        {
            continue;
        }
        let path = format!("{folder}/{name}");
        if entry.file_type()?.is_dir() { collect(root, &path, paths)? } else { paths.push(path) }
    }
    Ok(())
}
