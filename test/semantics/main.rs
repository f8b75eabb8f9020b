//! The interpreter and the validator: what they compute, what they catch, and random functions.

mod command;
mod effects;
mod hazards;
mod judge;
mod libraries;
mod llvm_faults;
mod mutants;
mod passes;
mod random_functions;
#[path = "../support/mod.rs"]
mod support;
mod waves;

use std::time::Duration;

use gmir::internal::semantics::{Solver, Validator, Verdict};
use support::{GMIR, amdgpu, function, has, run};

const X: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s32) = COPY $vgpr1";
const P: &str = "%0:_(p1) = COPY $vgpr0_vgpr1";

fn judge(before: &str, after: &str, solver: Option<Solver>) -> Verdict {
    let pipeline = amdgpu("gfx900");
    let [before, after] = [before, after].map(|body| pipeline.parse(&function(body)).unwrap());
    let validator = solver
        .into_iter()
        .fold(Validator::new(pipeline.semantics()), |it, solver| {
            it.with_proofs(solver, Duration::from_secs(120))
        });
    validator.check(&before.module, &before.functions[0], &after.functions[0])
}

#[track_caller]
fn differs(before: &str, after: &str, reason: &str) {
    let verdict = judge(before, after, None);
    assert!(
        matches!(&verdict, Verdict::Differs(details) if details.contains(reason)),
        "{verdict}"
    );
    assert!(judge(before, before, None).holds());
}

fn binary(operation: &str) -> String {
    format!("{X}; %2:_(s32) = {operation} %0, %1; $vgpr0 = COPY %2")
}

#[test]
fn operations_give_known_values() {
    let cases = [
        ("G_SDIV", "-7", "2", "fffffffd"),
        ("G_SREM", "-7", "2", "ffffffff"),
        ("G_UMULH", "-1", "-1", "fffffffe"),
        ("G_SADDSAT", "0x7fffffff", "1", "7fffffff"),
        ("G_ROTL", "0x80000001", "33", "00000003"),
        ("G_SHL", "1", "32", "pppppppp"),
        ("G_SAVGCEIL", "-1", "-2", "ffffffff"),
        ("G_FADD", "0.1f", "0.2f", "3e99999a"),
        ("G_FMINIMUM", "0.0f", "-0.0f", "80000000"),
        ("G_FREM", "5.5f", "2.0f", "3fc00000"),
        ("G_FLDEXP", "1.0f", "-149", "00000001"),
    ];
    for (operation, x, y, result) in cases {
        let out = run(
            GMIR,
            &format!("run -mtriple=amdgcn - --set vgpr0={x} --set $vgpr1={y}"),
            function(&binary(operation)),
        )
        .ok();
        assert!(
            out.contains(&format!("$vgpr0 = 0x{result}")),
            "{operation}: {out}"
        );
    }
    run(
        GMIR,
        "run -mtriple=amdgcn - --set vgpr0=1",
        function(&binary("G_UDIV")),
    )
    .fails_with(1, "divides by zero");
    run(
        GMIR,
        "run -mtriple=amdgcn - --set vgpr9=1",
        function(&binary("G_ADD")),
    )
    .fails_with(2, "does not use `vgpr9`");
}

#[test]
fn a_run_reads_memory_and_can_be_traced() {
    let swap = function(&format!(
        "{P}; %1:_(s16) = G_LOAD %0 :: (load (s16), addrspace 1); %2:_(s16) = G_BSWAP %1; G_STORE %2, %0 :: (store (s16), addrspace 1)"
    ));
    let out = run(
        GMIR,
        "run -mtriple=amdgcn - --set vgpr0_vgpr1=0x100 --memory 1:0x100=0102 --trace",
        swap,
    )
    .ok();
    assert!(
        out.contains("%1 = 0x0201") && out.contains("0x100] = 02 01"),
        "{out}"
    );
}

#[test]
fn wrong_values_and_flags_differ() {
    differs(&binary("G_SMIN"), &binary("G_UMIN"), "$vgpr0 differs");
    differs(&binary("G_ADD"), &binary("nsw G_ADD"), "output: 0xpppppppp");
    differs(
        &binary("G_FDIV"),
        &format!(
            "{X}; %2:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %1; %3:_(s32) = G_FMUL %0, %2; $vgpr0 = COPY %3"
        ),
        "differs",
    );
    differs(
        &format!("{X}; S_NOP 0, implicit %0; S_NOP 1"),
        &format!("{X}; S_NOP 1; S_NOP 0, implicit %0"),
        "effect 0",
    );
    assert!(judge(&binary("nsw G_ADD"), &binary("G_ADD"), None).holds());
}

#[test]
fn the_memory_rules_are_checked() {
    let load = |ty: &str, details: &str| {
        format!(
            "{P}; %1:_(s32) = G_LOAD %0 :: ({} ({ty}), {}, addrspace 1); %2:_(s8) = G_TRUNC %1; FAKE_USE %2",
            details.split(':').next().unwrap(),
            details.split(':').nth(1).unwrap()
        )
    };
    assert!(
        judge(
            &load("s8", "load:align 4"),
            &load("s32", "load:align 4"),
            None
        )
        .holds()
    );
    differs(
        &load("s8", "load:align 2"),
        &load("s32", "load:align 2"),
        "reads a byte",
    );
    differs(
        &load("s8", "volatile load:align 4"),
        &load("s32", "volatile load:align 4"),
        "reads a byte",
    );
    differs(
        &load("s32", "load:align 1"),
        &load("s32", "load:align 4"),
        "less aligned",
    );
    differs(
        &load("s32", "load acquire:align 4"),
        &load("s8", "load acquire:align 4"),
        "split",
    );
    let rewrite = |ty: &str| {
        format!(
            "{P}; %1:_({ty}) = G_LOAD %0 :: (load ({ty}), align 4, addrspace 1); G_STORE %1, %0 :: (store ({ty}), align 4, addrspace 1)"
        )
    };
    differs(&rewrite("s16"), &rewrite("s32"), "writes a byte");
}

#[test]
fn a_new_branch_must_be_uniform() {
    let select = |bank: &str| {
        format!(
            "%0:_(s32) = COPY ${bank}0; %1:_(s1) = G_TRUNC %0; %2:_(s32) = G_CONSTANT i32 7; %3:_(s32) = G_SELECT %1, %0, %2; $vgpr0 = COPY %3"
        )
    };
    let branch = |bank: &str| {
        select(bank).replace(
            "%3:_(s32) = G_SELECT %1, %0, %2",
            "G_BRCOND %1, %bb.2; bb.1:; bb.2:; %3:_(s32) = G_PHI %0, %bb.0, %2, %bb.1",
        )
    };
    assert_eq!(
        judge(&select("sgpr"), &branch("sgpr"), Some(Solver::Embedded)),
        Verdict::Proved
    );
    differs(&select("vgpr"), &branch("vgpr"), "between lanes");
}

#[test]
fn a_function_with_no_defined_result_is_unknown() {
    let undefined = "%0:_(s32) = G_IMPLICIT_DEF; $vgpr0 = COPY %0";
    assert_eq!(judge(undefined, undefined, None).word(), "unknown");
}

#[test]
fn a_proof_finds_what_trials_miss() {
    let rare = format!(
        "{X}; %2:_(s32) = G_CONSTANT i32 305419896; %3:_(s32) = G_XOR %0, %1; %4:_(s1) = G_ICMP intpred(eq), %3, %2; %5:_(s32) = G_SELECT %4, %1, %0; $vgpr0 = COPY %5"
    );
    let plain = format!("{X}; $vgpr0 = COPY %0");
    let twice =
        format!("{X}; %2:_(s32) = G_ADD %0, %1; %3:_(s32) = G_SUB %2, %1; $vgpr0 = COPY %3");
    assert_eq!(judge(&plain, &rare, None).word(), "tested");
    for solver in [Solver::Embedded]
        .into_iter()
        .chain(has(&["z3"]).then(|| Solver::Program("z3".into())))
    {
        assert_eq!(judge(&plain, &rare, Some(solver.clone())).word(), "differs");
        assert_eq!(judge(&plain, &twice, Some(solver)), Verdict::Proved);
    }
}
