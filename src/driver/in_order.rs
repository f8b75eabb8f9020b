//! Work done on several threads, with results handed over in the order of their inputs.
//!
//! Each thread takes an item, works on it, and delivers whatever results are then due. Only a few results may wait
//! for an earlier one, so memory follows the largest item and not their number.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};

/// Results that may wait, for each thread.
const BACKLOG: usize = 4;

struct Outlet<T, D, E> {
    deliver: D,
    next: usize,
    waiting: BTreeMap<usize, T>,
    failure: Option<E>,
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
    let take = || items.lock().ok()?.next();
    let work = || {
        let mut work = start();
        while let Some((index, item)) = take() {
            let result = catch_unwind(AssertUnwindSafe(|| work(item)));
            let mut guard = outlet.lock().ok()?;
            progress.notify_all();
            // Panicking with the lock held poisons it, so that no thread waits for this result.
            let result = result.unwrap_or_else(|panic| resume_unwind(panic));
            let outlet = &mut *guard;
            outlet.waiting.insert(index, result);
            while let Some(due) = outlet
                .waiting
                .remove(&outlet.next)
                .filter(|_| outlet.failure.is_none())
            {
                outlet.next += 1;
                outlet.failure = (outlet.deliver)(due).err();
            }
            let is_ahead = |outlet: &mut Outlet<T, _, E>| {
                outlet.failure.is_none() && outlet.waiting.len() >= BACKLOG * threads
            };
            if progress.wait_while(guard, is_ahead).ok()?.failure.is_some() {
                break;
            }
        }
        Some(())
    };
    std::thread::scope(|scope| {
        // A thread that cannot be started only leaves more to the others.
        (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    outlet
        .into_inner()
        .ok()
        .and_then(|outlet| outlet.failure)
        .map_or(Ok(()), Err)
}
