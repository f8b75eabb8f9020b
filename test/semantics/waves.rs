//! Faults that show only when several lanes run under an execution mask.

use crate::judge::Judge;
use crate::support::{GMIR, function, run};

const END_CF: &str = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf)";
const BREAK: &str = "G_INTRINSIC intrinsic(@llvm.amdgcn.if.break)";
const MASK_OPERANDS: &str = "implicit-def $exec, implicit-def $scc, implicit $exec";
const IS_ODD: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s1) = G_TRUNC %0; %2:_(s32) = G_CONSTANT i32 7";

fn intrinsic(name: &str) -> String {
    format!("G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.{name})")
}

/// `x is odd ? x * 7 : x`
fn by_select() -> String {
    format!("{IS_ODD}; %3:_(s32) = G_MUL %0, %2; %4:_(s32) = G_SELECT %1, %3, %0; $vgpr0 = COPY %4")
}

/// The same, where `branch` goes to `bb.2` or falls through.
fn by_branch(branch: &str) -> String {
    format!(
        "successors: %bb.1, %bb.2; {IS_ODD}; {branch}; bb.1:; %3:_(s32) = G_MUL %0, %2;
        bb.2:; %4:_(s32) = G_PHI %0, %bb.0, %3, %bb.1; {END_CF}, %9; $vgpr0 = COPY %4"
    )
}

fn masked(bits: u32) -> String {
    by_branch(&format!("%9:_(s{bits}) = SI_IF %1, %bb.2, {MASK_OPERANDS}"))
}

/// Halves `x` until it is odd or small; lanes leave at different times. Then `exit` follows.
fn halving_loop(exit: &str) -> String {
    format!(
        "%0:_(s32) = COPY $vgpr0; %1:_(s64) = G_CONSTANT i64 0; %2:_(s32) = G_CONSTANT i32 1;
        bb.1:; successors: %bb.1, %bb.2; %3:_(s64) = G_PHI %1, %bb.0, %7, %bb.1; %4:_(s32) = G_PHI %0, %bb.0, %5, %bb.1;
        %10:_(s32) = G_PHI %2, %bb.0, %11, %bb.1; %11:_(s32) = G_ADD %10, %2;
        %5:_(s32) = G_LSHR %4, %2; %6:_(s1) = G_ICMP intpred(ule), %5, %2; %7:_(s64) = {BREAK}, %6, %3;
        SI_LOOP %7, %bb.1, {MASK_OPERANDS}; bb.2:; {END_CF}, %7; {exit}"
    )
}

#[test]
fn a_lost_end_of_a_region_leaves_lanes_off() {
    let lost = (&format!("{END_CF}, %9;")[..], "");
    Judge::gpu("gfx900").catches(&by_select(), &masked(64), lost, "execution mask differs");
    let counted = halving_loop("$vgpr0 = COPY %11");
    Judge::gpu("gfx900").catches(
        &counted,
        &counted,
        (&format!("{END_CF}, %7;"), ""),
        "execution mask differs",
    );
}

#[test]
fn a_divergent_branch_is_not_a_uniform_one() {
    let plain = by_branch("%9:_(s64) = G_CONSTANT i64 0; G_BRCOND %1, %bb.1; G_BR %bb.2");
    Judge::gpu("gfx900").rejects(
        &masked(64),
        &plain,
        "differs between lanes\ngiven:\n  lanes = 0x",
    );
}

#[test]
fn a_mask_has_the_size_of_the_wave() {
    Judge::gpu("gfx900").catches(
        &by_select(),
        &masked(64),
        ("s64", "s32"),
        "execution mask differs",
    );
    Judge::gpu("gfx1100").catches(
        &by_select(),
        &masked(32),
        ("%9:_(s32)", "%9:_(s64)"),
        "more bits than",
    );
}

#[test]
fn the_intrinsics_and_their_opcodes_mean_the_same() {
    let both_ways = |open: &str, flip: &str| {
        format!(
            "successors: %bb.1, %bb.2; {IS_ODD}; {open}; bb.1:; %3:_(s32) = G_MUL %0, %2;
            bb.2:; successors: %bb.3, %bb.4; %4:_(s32) = G_PHI %0, %bb.0, %3, %bb.1; {flip};
            bb.3:; %5:_(s32) = G_SUB %0, %2;
            bb.4:; %6:_(s32) = G_PHI %4, %bb.2, %5, %bb.3; {END_CF}, %9; $vgpr0 = COPY %6"
        )
    };
    let call = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn";
    let intrinsics = both_ways(
        &format!("%20:_(s1), %8:_(s64) = {call}.if), %1; G_BRCOND %20, %bb.1; G_BR %bb.2"),
        &format!("%21:_(s1), %9:_(s64) = {call}.else), %8; G_BRCOND %21, %bb.3; G_BR %bb.4"),
    );
    let opcodes = both_ways(
        &format!("%8:_(s64) = SI_IF %1, %bb.2, {MASK_OPERANDS}"),
        &format!("%9:_(s64) = SI_ELSE %8, %bb.4, {MASK_OPERANDS}"),
    );
    let select = by_select()
        .replace("G_SELECT %1, %3, %0", "G_SELECT %1, %3, %5")
        .replace("%4:_", "%5:_(s32) = G_SUB %0, %2; %4:_");
    let judge = Judge::gpu("gfx900");
    judge.accepts(&select, &intrinsics);
    judge.catches(
        &intrinsics,
        &opcodes,
        ("end.cf), %9", "end.cf), %8"),
        "execution mask differs",
    );
}

#[test]
fn a_uniform_value_is_divergent_after_a_loop_with_a_divergent_exit() {
    let judge = Judge::gpu("gfx900");
    let counted = halving_loop("$vgpr0 = COPY %11");
    // In a scalar register, the count goes on rising for the lanes that have left.
    let saved = halving_loop("$vgpr0 = COPY %12")
        .replace("%10:_", "%10:sgpr")
        .replace("%11:_", "%11:sgpr");
    let saved = saved.replace("%5:_", "%12:vgpr(s32) = COPY %11; %5:_");
    judge.catches(
        &counted,
        &saved,
        ("$vgpr0 = COPY %12", "$vgpr0 = COPY %11"),
        "$vgpr0 differs",
    );

    let parity = "%12:_(s1) = G_TRUNC %11";
    let select = halving_loop(&format!(
        "{parity}; %13:_(s32) = G_SELECT %12, %0, %2; $vgpr0 = COPY %13"
    ));
    let branch = format!(
        "{parity}; G_BRCOND %12, %bb.4; bb.3:; bb.4:; %13:_(s32) = G_PHI %0, %bb.2, %2, %bb.3; $vgpr0 = COPY %13"
    );
    judge.rejects(&select, &halving_loop(&branch), "differs between lanes");
}

#[test]
fn a_divergent_value_does_not_fit_a_scalar_register() {
    let sum = "%0:vgpr(s32) = COPY $vgpr0; %1:vgpr(s32) = G_ADD %0, %0; %2:sgpr(s32) = COPY $sgpr0; %3:sgpr(s32) = G_ADD %2, %2;
        %4:vgpr(s32) = G_XOR %1, %3; $vgpr0 = COPY %4";
    let plain = sum.replace(":vgpr", ":_").replace(":sgpr", ":_");
    Judge::gpu("gfx900").catches(&plain, sum, ("%1:vgpr", "%1:sgpr"), "$vgpr0 differs");
}

#[test]
fn an_update_by_compare_and_swap_must_try_again() {
    let operands = "%0:_(p1) = COPY $vgpr0_vgpr1; %1:_(s32) = COPY $vgpr2";
    let atomic = "(load store monotonic (s32), addrspace 1)";
    let update =
        format!("{operands}; %2:_(s32) = G_ATOMICRMW_ADD %0, %1 :: {atomic}; $vgpr0 = COPY %2");
    let retrying = format!(
        "{operands}; %2:_(s32) = G_LOAD %0 :: (load (s32), addrspace 1); %3:_(s64) = G_CONSTANT i64 0;
        bb.1:; successors: %bb.1, %bb.2; %4:_(s32) = G_PHI %2, %bb.0, %7, %bb.1; %5:_(s64) = G_PHI %3, %bb.0, %9, %bb.1;
        %6:_(s32) = G_ADD %4, %1; %7:_(s32) = G_ATOMIC_CMPXCHG %0, %4, %6 :: {atomic}; %8:_(s1) = G_ICMP intpred(eq), %7, %4;
        %9:_(s64) = {BREAK}, %8, %5; SI_LOOP %9, %bb.1, {MASK_OPERANDS}; bb.2:; {END_CF}, %9; $vgpr0 = COPY %7"
    );
    // A lone lane always succeeds at once.
    Judge::gpu("gfx900").catches(
        &update,
        &retrying,
        ("intpred(eq), %7, %4", "intpred(eq), %7, %7"),
        "differs",
    );
}

#[test]
fn an_update_may_read_the_open_bits_that_an_earlier_lane_stored() {
    let body = "%0:_(p1) = COPY $sgpr0_sgpr1; %1:_(s32) = G_IMPLICIT_DEF;
        %2:_(s32) = G_ATOMICRMW_XCHG %0, %1 :: (load store monotonic (s32), addrspace 1); $vgpr0 = COPY %2";
    let out = in_lanes(body, "--lanes 3");
    assert!(out.ends_with("$vgpr0 = 0x00000000, 0xuuuuuuuu\n"), "{out}");
}

#[test]
fn a_write_of_the_mask_is_ordered_against_what_follows() {
    let start =
        "%0:_(p1) = COPY $vgpr0_vgpr1; %1:_(s32) = COPY $vgpr2; %2:_(s64) = G_CONSTANT i64 1";
    let store = "G_STORE %1, %0 :: (store (s32), addrspace 1)";
    let first = format!("{start}; $exec = COPY %2; {store}");
    Judge::gpu("gfx900").accepts(&first, &first);
    Judge::gpu("gfx900").rejects(&first, &format!("{start}; {store}; $exec = COPY %2"), "");
}

#[test]
fn a_write_of_a_mode_is_ordered_against_calls() {
    let set = "%0:_(s32) = COPY $sgpr0; S_SETREG_B32 %0, 6145";
    Judge::gpu("gfx900").rejects(
        &format!("{set}; S_NOP 0"),
        &format!("S_NOP 0; {set}"),
        "at `S_NOP 0`, mode differs",
    );
}

fn in_lanes(body: &str, flags: &str) -> String {
    run(
        GMIR,
        &format!("run -mtriple=amdgcn -mcpu=gfx900 - {flags}"),
        function(body),
    )
    .ok()
}

#[test]
fn operations_across_lanes_give_known_values() {
    let cases = [
        (format!("{}, %0", intrinsic("readfirstlane")), [5, 5, 5, 5]),
        (format!("{}, %0, %2", intrinsic("readlane")), [7, 7, 7, 7]),
        (
            format!("{}, %2, %2, %0", intrinsic("writelane")),
            [5, 6, 2, 8],
        ),
        (format!("{}, %1", intrinsic("ballot")), [5, 5, 5, 5]),
        (
            format!("{}, %0, %0", intrinsic("ds.bpermute")),
            [6, 6, 6, 7],
        ),
        (format!("{}, %0, %0", intrinsic("ds.permute")), [0, 7, 8, 0]),
        (
            format!("{}, %2, %0, 27, 15, 15, 0", intrinsic("update.dpp")),
            [8, 7, 6, 5],
        ),
        (
            format!("{}, %2, %0, 273, 15, 15, 0", intrinsic("update.dpp")),
            [2, 5, 6, 7],
        ),
    ];
    for (operation, results) in cases {
        let body = format!(
            "{}; %3:_(s32) = {operation}; $vgpr1 = COPY %3",
            IS_ODD.replace("i32 7", "i32 2")
        );
        let expected = results
            .map(|result: u32| format!("{result:#010x}"))
            .join(", ");
        assert_eq!(
            in_lanes(&body, "--set vgpr0=5,6,7,8"),
            format!("$vgpr1 = {expected}\n"),
            "{operation}"
        );
    }
}

#[test]
fn a_trace_shows_the_mask_and_each_lane() {
    let out = in_lanes(&masked(64), "--lanes 0x16 --set vgpr0=1,2,3 --trace");
    assert!(
        out.contains(
            "[0000000000000012] %3:_(s32) = G_MUL %0, %2  ; %3 = 0x00000007, 0x00000015\n"
        ),
        "{out}"
    );
    assert!(
        out.ends_with("$vgpr0 = 0x00000007, 0x00000002, 0x00000015\n"),
        "{out}"
    );
    let command = "run -mtriple=amdgcn - --lanes 3 --set vgpr0=1,2,3";
    run(GMIR, command, function(&masked(64))).fails_with(2, "3 values, and 2 lanes run");
}

#[test]
fn lanes_share_local_memory_but_not_the_stack() {
    let exchange = |space: u32| {
        format!(
            "%0:_(s32) = COPY $vgpr0; %1:_(p{space}) = G_CONSTANT i32 16; G_STORE %0, %1 :: (store (s32), addrspace {space});
            %2:_(s32) = G_LOAD %1 :: (load (s32), addrspace {space}); $vgpr0 = COPY %2"
        )
    };
    assert!(
        in_lanes(&exchange(3), "--set vgpr0=1,2").ends_with("$vgpr0 = 0x00000002, 0x00000002\n")
    );
    assert!(
        in_lanes(&exchange(5), "--set vgpr0=1,2").ends_with("$vgpr0 = 0x00000001, 0x00000002\n")
    );
}

#[test]
fn trials_reach_blocks_behind_several_tests_and_say_which_they_missed() {
    let test = |block: u32, constant: u32| {
        let [value, wanted, differs] = [0, 1, 2].map(|index| 10 * block + index);
        format!(
            "%{value}:_(s32) = COPY $sgpr{block}; %{wanted}:_(s32) = G_CONSTANT i32 {constant};
            %{differs}:_(s1) = G_ICMP intpred(ne), %{value}, %{wanted}; G_BRCOND %{differs}, %bb.4; bb.{}:",
            block + 1
        )
    };
    let guarded = format!(
        "{}; {}; {}; S_NOP 1; bb.4:; S_NOP 2",
        test(0, 77777),
        test(1, 123456),
        test(2, 999999)
    );
    let judge = Judge::gpu("gfx900");
    let report = judge.report(&guarded, &guarded);
    assert_eq!((report.blocks_reached, report.blocks), (5, 5));
    let impossible = guarded.replace("$sgpr2", "$sgpr1");
    assert_eq!(judge.report(&impossible, &impossible).blocks_reached, 4);
}
