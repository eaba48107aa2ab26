//! Sets how the binary is linked, and tells the tests where guests are built.

use std::{env, process::Command};

fn main() {
    pack_relocations();
    if let Ok(target) = env::var("DEP_AGENTOS_RUNTIME_GUEST_TARGET") {
        println!("cargo::rustc-env=AGENTOS_GUEST_TARGET={target}");
    }
}

/// At each start the loader would read 2 MB of relocations, and packed they take a fiftieth of that.
/// glibc knows the form from 2.36. `AGENTOS_PLAIN_LINK` is for a binary that must run on an older one.
fn pack_relocations() {
    println!("cargo::rerun-if-env-changed=AGENTOS_PLAIN_LINK");
    let version = || {
        let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
        String::from_utf8(answer).ok()?.trim().strip_prefix("glibc 2.")?.parse::<u32>().ok()
    };
    let is_native = env::var_os("HOST") == env::var_os("TARGET");
    if is_native && env::var_os("AGENTOS_PLAIN_LINK").is_none() && version() >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
