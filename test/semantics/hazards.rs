//! Faults that leave each value right where it is computed, and still break the program. Each is a mutant of a right
//! output.

use crate::judge::Judge;

#[test]
fn an_incoming_argument_is_read_before_a_tail_call_overwrites_it() {
    let frame = "fixedStack:\n  - { id: 0, offset: 0, size: 8, alignment: 16 }\n  - { id: 1, offset: 0, size: 8, alignment: 16 }\nbody:";
    let load = "%3:_(s64) = G_LOAD %1 :: (invariant load (s64) from %fixed-stack.0, align 16);";
    let store = "G_STORE %0, %2 :: (store (s64) into %fixed-stack.1, align 16);";
    let call = format!(
        "{frame} %0:_(s64) = COPY $x0; %1:_(p0) = G_FRAME_INDEX %fixed-stack.0; %2:_(p0) = G_FRAME_INDEX %fixed-stack.1;
        {load} {store} $x0 = COPY %3; TCRETURNdi &next, 0, csr_aarch64_aapcs, implicit $sp, implicit $x0"
    );
    let late = (
        &format!("{load} {store}")[..],
        &format!("{store} {load}")[..],
    );
    Judge::aarch64().catches(&call, &call, late, "of `TCRETURNdi");
}

#[test]
fn an_instruction_that_promises_a_quiet_nan_gives_one() {
    let judge = Judge::generic();
    let operation = |text: &str| {
        format!(
            "%0:_(s32) = COPY $r0; %1:_(s32) = G_FCONSTANT float 1.0; %2:_(s32) = G_FMUL %0, %1; %3:_(s32) = {text}; $r0 = COPY %3"
        )
    };
    // The product may hand on a signalling NaN, and so it may go. Then what made it quiet has to stay.
    let canonical = operation("G_FCANONICALIZE %2");
    let of_operand = operation("G_FCANONICALIZE %0");
    judge.catches(
        &canonical,
        &of_operand,
        ("G_FCANONICALIZE", "COPY"),
        "$r0 differs",
    );
    judge.rejects(
        &operation("G_FMINNUM_IEEE %0, %0"),
        &operation("COPY %0"),
        "$r0 differs",
    );
    judge.accepts(&operation("G_FMINIMUM %0, %0"), &operation("COPY %0"));
}

#[test]
fn an_instruction_that_promises_to_flush_denormals_does() {
    let canonical = "%0:_(s32) = COPY $r0; %1:_(s32) = nnan G_FCANONICALIZE %0; $r0 = COPY %1";
    let copied = canonical.replace("nnan G_FCANONICALIZE", "COPY");
    Judge::generic().accepts(canonical, &copied);
    let flushing =
        Judge::generic().with_attributes(r#""denormal-fp-math"="preserve-sign,preserve-sign""#);
    flushing.rejects(canonical, &copied, "input:  0x00000000\noutput: 0x00");
}

#[test]
fn a_volatile_access_happens_exactly_once() {
    let load = |result: u32| format!("%{result}:_(s32) = G_LOAD %0 :: (volatile load (s32));");
    let store = "G_STORE %1, %0 :: (volatile store (s32));";
    let once = format!("%0:_(p0) = COPY $r0; {} {store} $r0 = COPY %1", load(1));
    let judge = Judge::generic();
    let reason = "the number of volatile accesses";
    judge.catches(&once, &once, (store, &store.repeat(2)), reason);
    judge.catches(&once, &once, (store, &(load(2) + store)), reason);
    judge.rejects(&once.replace(store, &store.repeat(2)), &once, reason);
}

#[test]
fn a_thread_local_variable_is_looked_for_only_where_it_is_needed() {
    let judge = Judge::aarch64().with_module("@own = external thread_local global i32");
    let guarded = |entry: &str, inner: &str| {
        format!(
            "successors: %bb.1, %bb.2; %0:_(s32) = COPY $w2; %1:_(s1) = G_TRUNC %0; {entry} G_BRCOND %1, %bb.2;
            bb.1:; {inner} G_STORE %0, %2 :: (store (s32)); bb.2:; RET_ReallyLR"
        )
    };
    let lookup =
        "TLSDESC_CALLSEQ target-flags(aarch64-tls) @own, implicit-def $lr, implicit-def $x0;
        %3:gpr64common(p0) = MOVbaseTLS; %4:_(s64) = COPY $x0; %2:_(p0) = G_PTR_ADD %3, %4;";
    let translated = guarded("%2:_(p0) = G_GLOBAL_VALUE @own;", "");
    judge.accepts(&translated, &guarded("", lookup));
    judge.rejects(&translated, &guarded(lookup, ""), "need not be there");
}

/// Odd lanes are killed by `kill`, and then count to three. Each register's bank stands in braces.
fn counting_after(kill: &str) -> String {
    format!(
        "successors: %bb.1, %bb.3; %0:{{v}}(s32) = COPY $vgpr0; %1:{{c}}(s1) = G_TRUNC %0; %2:{{s}}(s32) = G_CONSTANT i32 0;
        %3:{{s}}(s32) = G_CONSTANT i32 1; %4:{{s}}(s32) = G_CONSTANT i32 3; %5:{{c}}(s1) = G_CONSTANT i1 false;
        %6:sreg_64(s64) = SI_IF %1, %bb.3, implicit-def $exec, implicit-def $scc, implicit $exec;
        bb.1:; G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.{kill}), %5;
        bb.2:; successors: %bb.2, %bb.3; %7:{{counter}}(s32) = G_PHI %2, %bb.1, %8, %bb.2; %8:{{counter}}(s32) = G_ADD %7, %3;
        %9:{{test}}(s1) = G_ICMP intpred(eq), %8, %4; G_BRCOND %9, %bb.3; G_BR %bb.2;
        bb.3:; G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %6; $vgpr0 = COPY %0"
    )
}

#[test]
fn a_loop_that_may_run_with_no_lane_is_steered_by_the_scalar_unit() {
    for kill in ["kill", "wqm.demote"] {
        let with_banks = |banks: [&str; 5]| {
            let places = ["{v}", "{c}", "{s}", "{counter}", "{test}"]
                .into_iter()
                .zip(banks);
            places.fold(counting_after(kill), |text, (place, bank)| {
                text.replace(place, bank)
            })
        };
        let judge = Judge::gpu("gfx900");
        let before = with_banks(["_"; 5]);
        judge.accepts(
            &before,
            &with_banks(["vgpr", "vcc", "sgpr", "sgpr", "sgpr"]),
        );
        for counter in ["sgpr", "vgpr"] {
            let after = with_banks(["vgpr", "vcc", "sgpr", counter, "vcc"]);
            judge.rejects(&before, &after, "the output runs on");
        }
    }
}

/// Lanes leave the loop once they have counted up to two bits of their own. `late` is then copied out.
fn leaving_one_by_one(banks: [&str; 3], late: &str) -> String {
    let [vector, scalar, truth] = banks;
    format!(
        "%20:{vector}(s32) = COPY $vgpr0; %21:{scalar}(s32) = G_CONSTANT i32 3; %0:{vector}(s32) = G_AND %20, %21;
        %1:{scalar}(s64) = G_CONSTANT i64 0; %2:{scalar}(s32) = G_CONSTANT i32 1;
        bb.1:; successors: %bb.1, %bb.2; %3:{scalar}(s64) = G_PHI %1, %bb.0, %7, %bb.1; %4:{scalar}(s32) = G_PHI %2, %bb.0, %5, %bb.1;
        %5:{scalar}(s32) = G_ADD %4, %2; %6:{truth}(s1) = G_ICMP intpred(uge), %5, %0; %8:{vector}(s32) = G_ZEXT %6;
        %7:{scalar}(s64) = G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), %6, %3;
        SI_LOOP %7, %bb.1, implicit-def $exec, implicit-def $scc, implicit $exec;
        bb.2:; G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %7; %9:{vector}(s32) = {late}; $vgpr0 = COPY %9"
    )
}

#[test]
fn a_mask_that_is_read_after_a_loop_has_lost_the_lanes_that_left_early() {
    let judge = Judge::gpu("gfx900");
    let before = leaving_one_by_one(["_"; 3], "G_ZEXT %6");
    let with_banks = |late| leaving_one_by_one(["vgpr", "sgpr", "vcc"], late);
    judge.catches(
        &before,
        &with_banks("COPY %8"),
        ("COPY %8", "G_ZEXT %6"),
        "$vgpr0 differs",
    );
    // The counter is wrong for most lanes too, but nothing comes of it here.
    let harmless =
        with_banks("COPY %8").replace("$vgpr0 = COPY", "%10:vgpr(s32) = COPY %5; $vgpr0 = COPY");
    let verdict = judge.report(&before, &harmless).verdict;
    assert!(
        verdict
            .to_string()
            .starts_with("partial\n  `%5` has one value"),
        "{verdict}"
    );
}

#[test]
fn only_an_operand_of_the_scalar_unit_may_be_read_from_the_first_lane() {
    let judge = Judge::gpu("gfx1100");
    let pair = |name: &str| {
        let call = format!("G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.{name})");
        let first_lane = "G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %0";
        [
            format!("%0:_(s32) = COPY $vgpr0; {call}, %0"),
            format!("%0:vgpr(s32) = COPY $vgpr0; %1:sgpr(s32) = {first_lane}; {call}, %1"),
        ]
    };
    let [before, after] = pair("s.ttracedata");
    judge.accepts(&before, &after);
    let [before, after] = pair("ds.add.gs.reg.rtn");
    judge.rejects(&before, &after, "register operand 0");
}
