//! Memory for large buffers.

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
