//! Puts off Ctrl-C and its like until the commands that a subcommand started have been ended, and its files removed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

#[derive(Default)]
pub struct Interrupt {
    has_come: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl Interrupt {
    pub fn catch() -> Result<Interrupt, String> {
        let interrupt = Interrupt::default();
        let hangup = (!ignores_hangups()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            // The number is stored first, so it is there once the flag is seen.
            signal_hook::flag::register_usize(signal, interrupt.signal.clone(), signal as usize)
                .and_then(|_| signal_hook::flag::register(signal, interrupt.flag()))
                .map_err(|error| format!("cannot catch interrupts: {error}"))?;
        }
        Ok(interrupt)
    }

    pub fn flag(&self) -> Arc<AtomicBool> {
        self.has_come.clone()
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::SeqCst)
    }

    /// If a signal has come, ends this process by it, which is how a shell knows to stop too.
    pub fn obey(&self) {
        if self.has_come() {
            let signal = self.signal.load(Ordering::SeqCst) as i32;
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

/// As under `nohup`, whose wish a handler would undo.
fn ignores_hangups() -> bool {
    // SAFETY: all zeros are a valid `sigaction`. Given no new action, the call only fills in the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
