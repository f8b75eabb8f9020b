//! A plugin that runs gmir in the place of LLVM 22's legalizer. `docs/plugin.md` is its manual.
//!
//! The C++ in `cpp/` adds the passes and writes each function as [`bridge`] records. [`import`] makes a gmir function
//! of them, [`session`] runs the pipeline, and [`export`] sends back what changed. These are the functions that the C++
//! calls; no panic unwinds out of them.

mod admission;
mod blame;
mod bridge;
mod encoding;
mod export;
mod heap;
mod import;
mod session;
mod setup;
mod target_info;
mod validation;
mod watching;

use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bridge::{Answer, Host, Input, Options, Outcome, Question, Severity, Str};
use gmir::internal::mir::Name;
use session::Session;
use setup::Plan;

/// Loads the rules. The options need say nothing of the module yet.
#[unsafe(no_mangle)]
extern "C" fn gmir_plan(options: &Options) -> Box<Plan> {
    Box::new(guarded(|| Plan::new(options)).unwrap_or_else(Plan::failed))
}

/// Whether gmir does all that lies between LLVM's translator and its selector.
#[unsafe(no_mangle)]
extern "C" fn gmir_reaches_selector(plan: &Plan) -> bool {
    plan.reaches_selector()
}

#[unsafe(no_mangle)]
extern "C" fn gmir_drop_plan(plan: Option<Box<Plan>>) {
    drop(plan);
}

/// Starts on one module. Null, after a diagnostic, if gmir cannot serve it.
#[unsafe(no_mangle)]
extern "C" fn gmir_open(plan: Box<Plan>, options: &Options, host: &Host) -> Option<Box<Session>> {
    let opened = guarded(|| Session::open(*plan, options, host).map(Box::new));
    opened.unwrap_or_else(|message| {
        host.report(Severity::Error, &message, None);
        None
    })
}

#[unsafe(no_mangle)]
extern "C" fn gmir_close(session: Option<Box<Session>>) {
    drop(session);
}

/// Tells whether a function may have one need.
#[unsafe(no_mangle)]
extern "C" fn gmir_admit<'s>(session: &'s mut Session, question: &Question) -> Answer<'s> {
    let answer = guarded(move || Session::admit(session, question));
    answer.unwrap_or(Answer {
        refusal: "gmir: internal error, which is a bug in gmir".into(),
        ..Answer::default()
    })
}

/// Runs the passes on one function, and applies the result.
#[unsafe(no_mangle)]
extern "C" fn gmir_run(
    session: &mut Session,
    input: &Input,
    host: &Host,
    may_hand_over: bool,
) -> Outcome {
    let outcome = guarded(|| session.run(input, host, may_hand_over));
    outcome.unwrap_or_else(|message| {
        session.recover();
        host.report(Severity::Refusal, &message, None);
        Outcome::Refused
    })
}

#[unsafe(no_mangle)]
extern "C" fn gmir_free_storage(session: &mut Session) {
    session.free_storage();
}

/// Remembers the function or, if `finished_pass` names a pass, validates it against the one that was remembered.
#[unsafe(no_mangle)]
extern "C" fn gmir_observe(session: &mut Session, input: &Input, host: &Host, finished_pass: Str) {
    if let Err(message) = guarded(|| session.observe(input, host, &finished_pass.text())) {
        session.recover();
        host.report(Severity::Error, &message, None);
    }
}

#[unsafe(no_mangle)]
extern "C" fn gmir_print_tally() {
    print_to_stderr(&format!("gmir: {}\n", validation::tally()));
}

#[unsafe(no_mangle)]
extern "C" fn gmir_print_statistics() {
    print_to_stderr(&watching::statistics());
}

#[unsafe(no_mangle)]
extern "C" fn gmir_name(spelling: Str) -> u32 {
    Name::new(&spelling.text()).number()
}

#[unsafe(no_mangle)]
extern "C" fn gmir_spell(name: u32) -> Str<'static> {
    Name::from_number(name).as_str().into()
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_ir_passes: unsafe extern "C" fn(*mut c_void),
    before_code_generation: Option<extern "C" fn()>,
}

// In `cpp/Linking.cpp`. Only Rust's symbols are exported from the library, so hosts reach these through those below.
unsafe extern "C" {
    fn gmir_register_ir_passes(builder: *mut c_void);
    fn gmir_take_linker_flags(tags: *const c_void) -> bool;
}

/// What GNU's linkers call in a plugin. Returns their status, which is 0 or, for an error, 3.
///
/// # Safety
/// `tags` is a linker's list of `ld_plugin_tv`.
#[unsafe(no_mangle)]
unsafe extern "C" fn onload(tags: *const c_void) -> c_int {
    // SAFETY: the list is what the callee takes.
    if unsafe { gmir_take_linker_flags(tags) } {
        0
    } else {
        3
    }
}

/// What `-fpass-plugin` and lld's `--load-pass-plugin` call.
#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"gmir".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register_ir_passes: gmir_register_ir_passes,
        before_code_generation: None,
    }
}

/// A compile goes on even if nobody reads its messages.
fn print_to_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Turns a panic into a message.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let reason = formatted.or(payload.downcast_ref::<&str>().copied());
        let reason = reason.unwrap_or("no reason was given");
        format!("gmir: internal error, which is a bug in gmir: {reason}")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_a_message() {
        let message = super::guarded(|| Vec::<u8>::new().remove(3)).unwrap_err();
        assert!(message.contains("a bug in gmir: removal index (is 3)"));
    }
}
