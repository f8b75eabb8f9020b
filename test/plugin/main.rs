//! The plugin inside llc, clang and lld. Build it first: `cargo build -p gmir-llvm`.

mod admission;
mod bfloat;
mod builds;
mod chains;
mod compiled;
mod debugging;
mod diagnostics;
mod divergence;
mod gpu_code;
mod hosts;
mod kernels;
mod lowerings;
mod names;
mod narrowing;
mod parity;
mod remarks;
#[path = "../support/mod.rs"]
mod support;
mod tuning;
mod validation;
mod wrong_rules;

use std::path::Path;

use support::{GMIR, Ran, has, run};

const GFX9: &str = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900";

fn library() -> String {
    let path = Path::new(GMIR).with_file_name("libgmir_llvm.so");
    path.to_str().unwrap().to_owned()
}

/// Whether the plugin is built, and these programs are installed.
fn has_plugin_and(programs: &[&str]) -> bool {
    has(&[&library()]) && has(programs)
}

/// Compiles `ir` through the plugin, to standard output. A fallback is an error, unless `flags` say otherwise.
fn llc(flags: &str, ir: &str) -> Ran {
    let plugin = format!("-load={} -global-isel -global-isel-abort=1", library());
    let flags = format!("{plugin} {flags} -o -");
    run("llc-22", &flags, ir)
}

/// A function `f` that applies `operation` to two values of type `ty`.
fn binary(operation: &str, ty: &str) -> String {
    format!("define {ty} @f({ty} %a, {ty} %b) {{\n%r = {operation} {ty} %a, %b\nret {ty} %r\n}}\n")
}

/// A folder with rules for AMDGPU in which copies are legal, and that have `blocks` besides.
fn rules(blocks: &str) -> tempfile::TempDir {
    let head = "format 1\ntarget toy\ntriple amdgcn\nword s32\npointers 64\ncpu gfx900\n\
        default_cpu gfx900\nbarrier SI_RETURN\n";
    // The back end asks about these.
    let shipped = include_str!("../../legalize-rules/amdgpu/target.rules").replace(",\n", ",");
    let lines = shipped.split_inclusive('\n');
    let features: String = lines.filter(|line| line.starts_with("feature ")).collect();
    support::folder(&[("toy/toy.rules", &format!("{head}{blocks}\n{features}"))])
}

fn rules_flag(folder: &tempfile::TempDir) -> String {
    let path = folder.path().display();
    format!("{GFX9} -gmir-passes=legalizer -gmir-rules={path}")
}
