//! Work done on several threads, with results handed over in the order of their inputs.
//!
//! Each thread takes an item, works on it, and delivers whatever results are then due. Only a few results may wait
//! for an earlier one, so memory follows the largest item and not their number.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};

/// Results that may wait, for each thread.
const BACKLOG: usize = 4;

/// Where results queue up for their turn.
struct Outlet<T, D, E> {
    deliver: D,
    /// The index of the result that is due.
    next: usize,
    waiting: BTreeMap<usize, T>,
    failure: Option<E>,
}

impl<T, D: FnMut(T) -> Result<(), E>, E> Outlet<T, D, E> {
    fn accept(&mut self, index: usize, result: T) {
        self.waiting.insert(index, result);
        while self.failure.is_none()
            && let Some(due) = self.waiting.remove(&self.next)
        {
            self.next += 1;
            self.failure = (self.deliver)(due).err();
        }
    }
}

/// `start` makes each thread's working function. The first error from `deliver` ends the run.
pub(super) fn run<I, T: Send, E: Send, W: FnMut(I) -> T>(
    threads: usize,
    items: impl Iterator<Item = I> + Send,
    start: impl Fn() -> W + Sync,
    deliver: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = Mutex::new(items.enumerate());
    let outlet = Mutex::new(Outlet {
        deliver,
        next: 0,
        waiting: BTreeMap::new(),
        failure: None,
    });
    let progress = Condvar::new();
    let take_item = || items.lock().ok()?.next();
    let is_too_far_ahead = |outlet: &mut Outlet<T, _, E>| {
        outlet.failure.is_none() && outlet.waiting.len() >= BACKLOG * threads
    };
    // A poisoned lock means that another thread panicked, and ends this one's work.
    let work_through_items = || {
        let mut work = start();
        while let Some((index, item)) = take_item() {
            let result = catch_unwind(AssertUnwindSafe(|| work(item)));
            let Ok(mut outlet) = outlet.lock() else {
                return;
            };
            progress.notify_all();
            // Panicking with the lock held poisons it, so that no thread waits for this result.
            let result = result.unwrap_or_else(|panic| resume_unwind(panic));
            outlet.accept(index, result);
            match progress.wait_while(outlet, is_too_far_ahead) {
                Ok(outlet) if outlet.failure.is_none() => {}
                _ => return,
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // A thread that cannot be started only leaves more to the others.
            _ = std::thread::Builder::new().spawn_scoped(scope, work_through_items);
        }
        work_through_items();
    });
    let failure = outlet.into_inner().ok().and_then(|outlet| outlet.failure);
    failure.map_or(Ok(()), Err)
}
