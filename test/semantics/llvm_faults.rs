//! The faults of LLVM 22's own passes that `docs/validation.md` lists, each on the smallest input that shows it.

use crate::support::{GMIR, LLC, folder, function, has, run, run_in};

const GPU: &str = "-mtriple=amdgcn -mcpu=gfx900";
const OLD_GPU: &str = "-mtriple=amdgcn -mcpu=bonaire";

/// `body` makes `%9` from the words `%0`, `%1` and `%2`.
fn on_words(body: &str) -> String {
    format!(
        "%0:_(s32) = COPY $vgpr0; %1:_(s32) = COPY $vgpr1; %2:_(s32) = COPY $vgpr2; {body}; $vgpr0 = COPY %9"
    )
}

/// The same on their low bits, with `operation` on `%3`, `%4` and `%5`.
fn on_narrow(ty: &str, operation: &str) -> String {
    on_words(&format!(
        "%3:_({ty}) = G_TRUNC %0; %4:_({ty}) = G_TRUNC %1; %5:_({ty}) = G_TRUNC %2; %6:_({ty}) = {operation}; %9:_(s32) = G_ZEXT %6"
    ))
}

#[test]
fn llcs_legalizer_has_these_faults_and_gmirs_does_not() {
    let boolean_load = "%0:_(p1) = COPY $vgpr0_vgpr1; %1:_(s32) = G_ZEXTLOAD %0 :: (load (s1), addrspace 1); $vgpr0 = COPY %1";
    let poison = "output: 0xpp";
    let poison_in_last_digit = "p\n  given:";
    let cases = [
        (OLD_GPU, on_narrow("s9", "nuw nsw G_ADD %3, %4"), "pp"),
        (GPU, on_narrow("s16", "G_ROTL %3, %4"), "pp"),
        (GPU, on_narrow("s8", "G_FSHR %3, %4, %5"), "pp"),
        (GPU, boolean_load.to_owned(), poison_in_last_digit),
        (GPU, on_words("%9:_(s32) = G_FEXP %0"), poison),
        (GPU, on_words("%9:_(s32) = G_FPOW %0, %1"), "$vgpr0 differs"),
        (GPU, on_words("%9:_(s32) = G_LROUND %0"), poison),
    ];
    for (flags, body, reason) in cases {
        let before = function(&body);
        let folder = folder(&[("before.mir", &before)]);
        let against = |llc: &str| {
            let after = run(
                llc,
                &format!("{flags} -run-pass=legalizer -x mir -o -"),
                &before,
            )
            .ok();
            run_in(
                folder.path(),
                GMIR,
                &format!("validate {flags} before.mir --against -"),
                after,
            )
        };
        assert_eq!(against(LLC).ok(), "f: tested\n");
        if has(&["llc-22"]) {
            against("llc-22").fails_with(1, reason);
        }
    }
}

#[test]
fn llcs_register_bank_selection_has_these_faults() {
    if !has(&["llc-22"]) {
        return;
    }
    let cases = [
        "%0:_(<2 x s16>) = COPY $sgpr0; %1:_(<2 x s16>) = COPY $sgpr1; %2:_(<2 x s16>) = G_SHL %0, %1; $sgpr0 = COPY %2",
        "%0:_(s32) = COPY $sgpr0; %1:_(s32) = COPY $sgpr1; %2:_(s16) = G_TRUNC %0; %3:_(s16) = G_TRUNC %1;
        %4:_(s16) = disjoint G_OR %2, %3; %5:_(s32) = G_ANYEXT %4; $sgpr0 = COPY %5",
        "successors: %bb.1, %bb.2; %0:_(s32) = COPY $vgpr0; %1:_(s32) = G_CONSTANT i32 1;
        %2:sreg_64_xexec(s1) = G_ICMP intpred(eq), %0, %1;
        %3:sreg_64_xexec(s64) = SI_IF %2, %bb.2, implicit-def $exec, implicit-def $scc, implicit $exec;
        bb.1:; %4:_(s32) = G_CONSTANT i32 2; bb.2:; %5:_(s32) = G_PHI %1, %bb.0, %4, %bb.1;
        G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %3; $vgpr0 = COPY %5",
    ];
    for body in cases {
        let before = function(&format!("liveins: $vgpr0, $sgpr0, $sgpr1; {body}"));
        let before = before.replace("body:", "legalized: true\ntracksRegLiveness: true\nbody:");
        let after = run(
            "llc-22",
            &format!("{GPU} -run-pass=regbankselect -x mir -o -"),
            &before,
        )
        .ok();
        let folder = folder(&[("before.mir", &before)]);
        let command = format!("validate {GPU} before.mir --against -");
        run_in(folder.path(), GMIR, &command, after).fails_with(1, "gpr0 differs");
    }
}

/// 1.5 × 683 lies halfway between two halves, and the addend is too small to show in a single.
#[test]
fn llc_rounds_a_half_fma_twice() {
    if !has(&["llc-22"]) {
        return;
    }
    let before = function(
        "%0:_(s16) = G_FCONSTANT half 1.5; %1:_(s16) = G_FCONSTANT half 683.0; %2:_(s16) = COPY $h0;
        %3:_(s16) = G_FMA %0, %1, %2; $h0 = COPY %3",
    );
    let after = run(
        "llc-22",
        "-mtriple=aarch64 -run-pass=legalizer -x mir -o -",
        &before,
    )
    .ok();
    let folder = folder(&[("before.mir", &before)]);
    run_in(
        folder.path(),
        GMIR,
        "validate before.mir --against -",
        after,
    )
    .fails_with(1, "f: differs");
}
