//! Memory for large buffers, and the allocator's settings.

use std::io;

pub use memmap2::MmapMut as Pages;

/// Returns zeroed memory that starts at a page. Linux is asked for huge pages, which are quicker
/// both to fill and to read through.
pub fn allocate_pages(bytes: usize) -> io::Result<Pages> {
    let pages = Pages::map_anon(bytes)?;
    // A kernel without huge pages refuses the advice, and the memory is as good.
    #[cfg(target_os = "linux")]
    pages.advise(memmap2::Advice::HugePage).ok();
    Ok(pages)
}

/// Gives freed memory back to the system. glibc would keep the tens of megabytes of a compilation.
pub fn release_freed() {
    // SAFETY: it may be called at any time from any thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Keeps the allocator to one arena for each core. With glibc's eight, each thread that a busy moment
/// adds to a pool gets one of its own, and memory creeps up. Call it before any thread starts.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // SAFETY: it only sets a number.
        #[allow(unsafe_code)]
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, cores.max(2) as libc::c_int);
        }
    }
}

/// Has the allocator keep a few freed megabytes for reuse. glibc would return them at once, and faulting
/// them in again was a tenth of a search's time. It raises its thresholds when it sees a large block freed.
pub fn keep_freed_buffers() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)));
}
