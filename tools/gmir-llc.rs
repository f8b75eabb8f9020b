//! `gmir-llc`: the legalizer and the combiners, behind llc's flags.

use std::process::ExitCode;

use gmir::driver::Llc;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    ask_for_huge_pages();
    let llc = Llc::from_args(std::env::args_os()).unwrap_or_else(|usage| usage.exit());
    llc.run(
        &gmir::targets::all(),
        std::io::stdin(),
        std::io::stdout(),
        anstream::stderr(),
    )
}

/// Puts the start of the heap in huge pages, as faults on small ones take a sixth of a usual run. glibc keeps its heap
/// compact, where other allocators touch many times as many huge pages.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn ask_for_huge_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    /// glibc takes no block of 32 MiB from its heap.
    const LENGTH: usize = 15 * HUGE_PAGE;
    // SAFETY: the settings and the advice change no memory, and the block is freed once, unused.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (LENGTH + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LENGTH as i32);
        let block = libc::malloc(LENGTH);
        let start = block.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        libc::madvise(start, LENGTH - HUGE_PAGE, libc::MADV_HUGEPAGE);
        libc::free(block);
    }
}
