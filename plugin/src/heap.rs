//! The plugin's memory: one huge page for the small blocks, and the system's heap for the rest.
//!
//! A compile of one file would touch some 250 fresh pages for gmir, and their faults are a tenth of its time. One huge
//! page costs as much as 50 of them. Where the system gives none, this is a plain heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use talc::DefaultBinning;
use talc::base::Talc;
use talc::source::Manual;

const PAGE_BYTES: usize = 2 << 20;
/// The system grows a larger block without copying it, and takes it back when it is freed.
const LARGEST_BLOCK: usize = 256 << 10;

/// Invariant: a block comes from `page` exactly if it lies in the [`PAGE_BYTES`] from `start` on.
struct Heap {
    page: Mutex<Talc<Manual, DefaultBinning>>,
    /// 0 until there is a page. It is written once, before any block of the page is handed out.
    start: AtomicUsize,
}

#[global_allocator]
static HEAP: Heap = Heap::new();

impl Heap {
    const fn new() -> Heap {
        Heap {
            page: Mutex::new(Talc::new(Manual)),
            start: AtomicUsize::new(0),
        }
    }

    fn page(&self) -> MutexGuard<'_, Talc<Manual, DefaultBinning>> {
        self.page.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_in_page(&self, block: *mut u8) -> bool {
        let start = self.start.load(Relaxed);
        start != 0 && block.addr().wrapping_sub(start) < PAGE_BYTES
    }

    /// `None` if the page is full, or there is no memory for it.
    ///
    /// # Safety
    /// `layout` has a size.
    unsafe fn take_from_page(&self, layout: Layout) -> Option<NonNull<u8>> {
        let mut page = self.page();
        if self.start.load(Relaxed) == 0 {
            let start = huge_page()?;
            // SAFETY: nothing else uses those bytes, and they are never freed.
            unsafe { page.claim(start.as_ptr(), PAGE_BYTES) }?;
            self.start.store(start.addr().get(), Relaxed);
        }
        // SAFETY: the caller vouches for the size.
        unsafe { page.try_allocate(layout) }
    }
}

#[cold]
fn huge_page() -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(PAGE_BYTES, PAGE_BYTES).ok()?;
    // SAFETY: the layout has a size.
    let start = NonNull::new(unsafe { System.alloc(layout) })?;
    #[cfg(target_os = "linux")]
    // SAFETY: the range is the block's, and this advice changes none of its bytes.
    unsafe {
        libc::madvise(start.as_ptr().cast(), PAGE_BYTES, libc::MADV_HUGEPAGE)
    };
    Some(start)
}

// SAFETY: by the invariant, each block goes back to the allocator that it came from, with the caller's own layout.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout that has a size.
        unsafe {
            let small = (layout.size() <= LARGEST_BLOCK).then(|| self.take_from_page(layout));
            (small.flatten()).map_or_else(|| System.alloc(layout), NonNull::as_ptr)
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got `block` from this heap, with this layout.
        unsafe {
            match self.is_in_page(block) {
                true => self.page().deallocate(block, layout),
                false => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for `dealloc`. The caller also vouches for `size` at this alignment.
        unsafe {
            if !self.is_in_page(block) {
                return System.realloc(block, layout, size);
            }
            if size <= LARGEST_BLOCK && self.page().try_realloc_in_place(block, layout, size) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[test]
fn blocks_keep_their_bytes_as_they_outgrow_the_page() {
    let mut lists = vec![Vec::<u32>::new(); 12];
    let mut has_been_in_page = false;
    for number in 0..LARGEST_BLOCK as u32 {
        lists.iter_mut().for_each(|list| list.push(number));
        has_been_in_page |= HEAP.is_in_page(lists[0].as_mut_ptr().cast());
    }
    assert!(has_been_in_page);
    for list in &mut lists {
        assert!(!HEAP.is_in_page(list.as_mut_ptr().cast()));
        assert!(list.iter().copied().eq(0..LARGEST_BLOCK as u32));
    }
}
