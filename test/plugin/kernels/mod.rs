//! Random GPU kernels that mix uniform and divergent values, branches and loops. The validator runs each as a wave.
//! `GMIR_SEED` draws other kernels, and `GMIR_FLAGS` adds flags for llc.

mod flow;
mod operations;
mod writer;

use rayon::prelude::*;

use crate::support::run;
use crate::validation::tally;
use crate::{has_plugin_and, llc};
use writer::Writer;

const KERNELS: usize = 8;

/// Waves of 64 and of 32 lanes, with and without floats in the scalar unit.
const MACHINES: [&str; 4] = [
    "-mcpu=gfx942",
    "-mcpu=gfx1030",
    "-mcpu=gfx1100",
    "-mcpu=gfx1200 -mattr=+wavefrontsize64",
];

/// What the kernels share. The validator takes a call's result to follow from its operands.
const DECLARATIONS: &str = "
@lds = internal addrspace(3) global [64 x i32] poison
declare hidden i1 @test(i32, i64)
declare hidden i32 @first(i32, i1)
declare hidden i32 @second(i32, i1)
";

fn kernel(name: &str, random: fastrand::Rng) -> String {
    let mut writer = Writer::new(random);
    flow::body(&mut writer);
    writer.finish(name)
}

/// What went wrong with these kernels, if anything did.
fn fault(flags: &str, kernels: &[String]) -> Option<String> {
    // The writer keeps its variables in memory, and this makes PHIs of them.
    let module = format!("{DECLARATIONS}{}", kernels.concat());
    let ir = run("opt-22", "-S -passes=mem2reg,adce", module).ok();

    let checks = "-global-isel-abort=1 -verify-machineinstrs -gmir-validate -filetype=null";
    let ran = llc(&format!("{flags} {checks}"), &ir);
    let is_fine = ran.code == Some(0) && tally(&ran.err) == [kernels.len(), 0, 0];
    (!is_fine).then(|| format!("{flags}\n{ir}{}", ran.err))
}

#[test]
fn each_lane_of_a_random_kernel_keeps_its_results() {
    if !has_plugin_and(&["llc-22", "opt-22"]) {
        return;
    }
    let seed = std::env::var("GMIR_SEED").map_or(0, |seed| seed.parse().expect("a number"));
    let more = std::env::var("GMIR_FLAGS").unwrap_or_default();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut jobs = Vec::new();
    for machine in MACHINES {
        for level in ["-O0", "-O2"] {
            let flags = format!("-mtriple=amdgcn-amd-amdhsa {machine} {level} {more}");
            let draw = |number: usize| kernel(&format!("k{number}"), random.fork());
            let kernels: Vec<String> = (0..KERNELS).map(draw).collect();
            jobs.push((flags, kernels));
        }
    }
    let findings: Vec<String> = jobs
        .par_iter()
        .filter_map(|(flags, kernels)| {
            let of_all = fault(flags, kernels)?;
            let of_one = kernels.chunks(1).find_map(|alone| fault(flags, alone));
            Some(of_one.unwrap_or(of_all))
        })
        .collect();
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}
