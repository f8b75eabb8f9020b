//! The plugin's memory: an arena of huge pages for the small blocks, and the system's heap for the rest.
//!
//! A compile of one file would touch some 250 fresh pages for gmir, and their faults are a tenth of its time. One huge
//! page costs as much as 50 of them. Where the system gives none, this is a plain heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use talc::DefaultBinning;
use talc::base::Talc;
use talc::source::Manual;

const PAGE_BYTES: usize = 2 << 20;
/// The host cannot use what is free in the arena, so that stays small.
const ARENA_BYTES: usize = 2 * PAGE_BYTES;
/// The system grows a larger block without copying it, and takes it back when it is freed.
const LARGEST_BLOCK: usize = 512 << 10;

/// Invariant: a block comes from `arena` exactly if it lies in the [`ARENA_BYTES`] from `start` on.
struct Heap {
    arena: Mutex<Arena>,
    /// Null until there is an arena. It is written once, before any block of that is handed out.
    start: AtomicPtr<u8>,
}

struct Arena {
    blocks: Talc<Manual, DefaultBinning>,
    /// The bytes that `blocks` has been given. It writes to each page at once, so it gets one at a time.
    claimed: usize,
}

#[global_allocator]
static HEAP: Heap = Heap::new();

impl Heap {
    const fn new() -> Heap {
        Heap {
            arena: Mutex::new(Arena {
                blocks: Talc::new(Manual),
                claimed: 0,
            }),
            start: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    fn arena(&self) -> MutexGuard<'_, Arena> {
        self.arena.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_in_arena(&self, block: *mut u8) -> bool {
        let start = self.start.load(Relaxed);
        !start.is_null() && block.addr().wrapping_sub(start.addr()) < ARENA_BYTES
    }

    /// `None` if the arena is full, or there is no memory for it.
    ///
    /// # Safety
    /// `layout` has a size.
    unsafe fn take_from_arena(&self, layout: Layout) -> Option<NonNull<u8>> {
        let mut arena = self.arena();
        loop {
            // SAFETY: the caller vouches for the size.
            if let Some(block) = unsafe { arena.blocks.try_allocate(layout) } {
                return Some(block);
            }
            self.add_page(&mut arena)?;
        }
    }

    #[cold]
    fn add_page(&self, arena: &mut Arena) -> Option<()> {
        match arena.claimed {
            0 => self.start.store(huge_pages()?.as_ptr(), Relaxed),
            ARENA_BYTES => return None,
            _ => {}
        }
        let page = self.start.load(Relaxed).wrapping_add(arena.claimed);
        arena.claimed += PAGE_BYTES;
        // SAFETY: the page lies in the arena, which is never freed, and nothing has used it.
        unsafe { arena.blocks.claim(page, PAGE_BYTES) }.map(drop)
    }
}

fn huge_pages() -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(ARENA_BYTES, PAGE_BYTES).ok()?;
    // SAFETY: the layout has a size.
    let start = NonNull::new(unsafe { System.alloc(layout) })?;
    #[cfg(target_os = "linux")]
    // SAFETY: the range is the block's, and this advice changes none of its bytes.
    unsafe {
        libc::madvise(start.as_ptr().cast(), ARENA_BYTES, libc::MADV_HUGEPAGE)
    };
    Some(start)
}

// SAFETY: by the invariant, each block goes back to the allocator that it came from, with the caller's own layout.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout that has a size.
        unsafe {
            let small = (layout.size() <= LARGEST_BLOCK).then(|| self.take_from_arena(layout));
            (small.flatten()).map_or_else(|| System.alloc(layout), NonNull::as_ptr)
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got `block` from this heap, with this layout.
        unsafe {
            match self.is_in_arena(block) {
                true => self.arena().blocks.deallocate(block, layout),
                false => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for `dealloc`. The caller also vouches for `size` at this alignment.
        unsafe {
            if !self.is_in_arena(block) {
                return System.realloc(block, layout, size);
            }
            if size <= LARGEST_BLOCK
                && self
                    .arena()
                    .blocks
                    .try_realloc_in_place(block, layout, size)
            {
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
fn blocks_keep_their_bytes_as_they_outgrow_the_arena() {
    let mut lists = vec![Vec::<u32>::new(); 12];
    let mut has_been_in_arena = false;
    for number in 0..LARGEST_BLOCK as u32 {
        lists.iter_mut().for_each(|list| list.push(number));
        has_been_in_arena |= HEAP.is_in_arena(lists[0].as_mut_ptr().cast());
    }
    assert!(has_been_in_arena);
    for list in &mut lists {
        assert!(!HEAP.is_in_arena(list.as_mut_ptr().cast()));
        assert!(list.iter().copied().eq(0..LARGEST_BLOCK as u32));
    }
}
