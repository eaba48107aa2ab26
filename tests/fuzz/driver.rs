//! Runs a check on its seeds, or under `make fuzz` on whatever libFuzzer makes of them.
//!
//! The parsers are private, so each target is a test in its own crate that includes this file. An
//! input that has failed is added to that test's seeds.

/// A check fails by panicking.
pub(crate) fn fuzz(seeds: &[impl AsRef<[u8]>], check: fn(&[u8])) {
    seeds.iter().for_each(|seed| check(seed.as_ref()));
    #[cfg(fuzzing)]
    explore(seeds, check);
}

/// Never returns: libFuzzer ends the process when its time is up.
#[cfg(fuzzing)]
#[allow(unsafe_code, reason = "libFuzzer has a C interface")]
fn explore(seeds: &[impl AsRef<[u8]>], check: fn(&[u8])) {
    use std::{
        env,
        ffi::{CString, c_char, c_int},
        fs, panic, ptr, slice,
        sync::OnceLock,
    };

    type Target = extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(count: *mut c_int, words: *mut *const *const c_char, target: Target);
    }
    static CHECK: OnceLock<fn(&[u8])> = OnceLock::new();
    extern "C" fn target(bytes: *const u8, length: usize) -> c_int {
        // SAFETY: libFuzzer passes this many bytes, and keeps them until this returns.
        let input = unsafe { slice::from_raw_parts(bytes, length) };
        // An abort is what makes libFuzzer save the input.
        panic::catch_unwind(|| CHECK.get().unwrap()(input))
            .unwrap_or_else(|_| std::process::abort());
        0
    }

    CHECK.set(check).unwrap();
    let corpus = env::var("FUZZ_CORPUS").unwrap();
    let seconds = env::var("FUZZ_SECONDS").unwrap();
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(format!("{corpus}/seed-{index}"), seed).unwrap();
    }
    let limits = format!("fuzz -max_total_time={seconds} -timeout=10 -use_value_profile=1");
    let places = [format!("-artifact_prefix={corpus}-"), corpus];
    let words = limits.split(' ').map(String::from).chain(places);
    let words: Vec<_> = words.map(|word| CString::new(word).unwrap()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    // SAFETY: these are the arguments of a C `main`, and they outlive the call.
    unsafe { LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut pointers.as_ptr(), target) };
}
