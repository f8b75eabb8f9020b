//! The target's information on the function in hand, which a plugin can read but not write.

use std::panic::RefUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use gmir::internal::mir::{FrontEnd, Function, Info, TARGET_INFO};

use crate::bridge::Host;

/// Gives `function` all of it, so that the function can be kept or printed.
pub fn copy(host: &Host, function: &mut Function) {
    for leaf in host.target_info().iter() {
        let key = leaf.key.text();
        let path: Vec<&str> = key.split('.').collect();
        function.set_target_info(&path, Info::from_word(&leaf.value.text()));
    }
}

/// Lets `function` ask LLVM when a rule needs a value, which costs nothing if none does.
///
/// # Safety
///
/// The function and its copies may be asked only on this thread, and only while `host` is borrowed.
pub unsafe fn lend(host: &Host, function: &mut Function) {
    function.set_front_end(Arc::new(Lent(host.into())));
}

/// Invariant: it is used only as [`lend`] allows.
#[derive(Debug)]
struct Lent(NonNull<Host>);

// SAFETY: by the invariant, no other thread uses it.
unsafe impl Send for Lent {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lent {}
impl RefUnwindSafe for Lent {}

impl FrontEnd for Lent {
    fn has_target_info(&self) -> bool {
        true
    }

    fn info(&self, section: &str, path: &[&str]) -> Option<Info> {
        if section != TARGET_INFO {
            return None;
        }
        // SAFETY: by the invariant, the host is still borrowed.
        look_up(unsafe { self.0.as_ref() }, path)
    }
}

fn look_up(host: &Host, path: &[&str]) -> Option<Info> {
    let joined = path.join(".");
    let leaves = host.target_info();
    let leaf = leaves.iter().find(|leaf| *leaf.key == *joined.as_bytes())?;
    Some(Info::from_word(&leaf.value.text()))
}

/// Refuses a function in which a pass has changed any of it.
pub fn check_unchanged(function: &Function, host: &Host) -> Result<(), String> {
    for (key, value) in function.assigned_target_info() {
        if look_up(host, &[key]).as_ref() != Some(value) {
            return Err(format!(
                "a rule changes `{key}` of the target's function information, which a plugin cannot write"
            ));
        }
    }
    Ok(())
}
