//! Builds WebAssembly guests with a nested Cargo. The build script, tests and benchmarks share it.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

const TARGET: &str = "wasm32-wasip2";

pub(crate) fn repository() -> PathBuf {
    // Cargo reuses a compiled build script for another checkout with the same target folder.
    let package = env::var_os("CARGO_MANIFEST_DIR");
    let package = package.map_or(env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    package.ancestors().nth(2).unwrap_or(&package).into()
}

/// Gives the path of each package's component. `target` must not be the outer build's own folder,
/// or the two would wait for each other's lock.
pub(crate) fn build(target: &Path, packages: &[impl AsRef<str>]) -> Result<Vec<PathBuf>, String> {
    build_for(TARGET, target, packages)
}

/// Works like [`build`], for any of Rust's WASI targets.
pub(crate) fn build_for(
    triple: &str,
    target: &Path,
    packages: &[impl AsRef<str>],
) -> Result<Vec<PathBuf>, String> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Cargo tells a build script the profile. A test or a benchmark has been built with it.
    let is_release = env::var("PROFILE").map_or(!cfg!(debug_assertions), |it| it == "release");
    let profile = if is_release { "release" } else { "quick" };
    cargo.args(["build", "--locked", "--profile", profile, "--target", triple]);
    cargo.arg("--target-dir").arg(target);
    cargo.current_dir(repository().join("plugins"));
    cargo.args(packages.iter().flat_map(|package| ["--package", package.as_ref()]));
    // The outer build's flags are for the host, and its wrapper may be Clippy.
    for inherited in
        ["RUSTFLAGS", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"]
    {
        cargo.env_remove(inherited);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
    let output = cargo.output().map_err(|error| format!("cannot run cargo: {error}"))?;
    let log = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        let file = |package: &str| format!("{triple}/{profile}/{}.wasm", package.replace('-', "_"));
        Ok(packages.iter().map(|package| target.join(file(package.as_ref()))).collect())
    } else if log.contains("target may not be installed") {
        Err(format!(
            "the plugins need Rust's {triple} target\nTo install it: rustup target add {triple}"
        ))
    } else {
        Err(format!("the plugins did not build:\n{log}"))
    }
}
