//! Order, side effects, byte order, poison, and instructions whose meaning is not known.

use crate::judge::Judge;

const XY: &str = "%0:_(s64) = COPY $r0; %1:_(s64) = COPY $r1";

#[test]
fn a_strict_operation_is_not_shared_relaxed_or_dropped() {
    let twice = format!(
        "{XY}; %2:_(s64) = G_STRICT_FDIV %0, %1; CALL @fesetround, csr_some; %3:_(s64) = G_STRICT_FDIV %0, %1; $r0 = COPY %2"
    );
    let second = "%3:_(s64) = G_STRICT_FDIV %0, %1";
    for change in ["%3:_(s64) = COPY %2", "%3:_(s64) = G_FDIV %0, %1"] {
        Judge::generic().catches(
            &twice,
            &twice,
            (second, change),
            "is dropped, is no longer strict",
        );
    }
    let quiet = twice.replace(second, "%3:_(s64) = nofpexcept G_STRICT_FDIV %0, %1");
    Judge::generic().accepts(&quiet, &twice.replace(second, "%3:_(s64) = COPY %2"));
    let call = "$d0 = COPY %0; $d1 = COPY %1; CALL &__divdf3, csr_some, implicit $d0, implicit $d1, implicit-def $d0; %3:_(s64) = COPY $d0";
    Judge::generic().accepts(&twice, &twice.replace(second, call));
}

#[test]
fn a_landing_pad_sees_only_what_was_made_before_the_call() {
    let invoke = |early: &str, late: &str, pad: &str| {
        format!(
            "successors: %bb.1, %bb.2; {XY}; {early}; EH_LABEL <mcsymbol a>; CALL @g, csr_some; EH_LABEL <mcsymbol b>; {late};
            G_BR %bb.1; bb.1:; RET; bb.2 (landing-pad):; {pad}; $r0 = COPY %3; RET implicit $r0"
        )
    };
    let sum = "%2:_(s64) = G_ADD %0, %1";
    for (pad, reason) in [
        ("%3:_(s64) = G_PHI %2, %bb.0", "differs"),
        ("%3:_(s64) = COPY %2", "only after the call"),
    ] {
        let right = invoke(sum, "", pad);
        Judge::generic().accepts(&right, &right);
        Judge::generic().rejects(&right, &invoke("", sum, pad), reason);
    }
}

#[test]
fn the_target_of_an_asm_goto_sees_only_what_was_made_before_it() {
    let asm_goto = |early: &str, late: &str| {
        format!(
            "successors: %bb.1, %bb.2; {XY}; {early}; INLINEASM_BR &\"\", 1, 13, %bb.2; {late}; G_BR %bb.1; bb.1:; RET;
            bb.2:; %3:_(s64) = G_PHI %2, %bb.0; $r0 = COPY %3; RET implicit $r0"
        )
    };
    let sum = "%2:_(s64) = G_ADD %0, %1";
    Judge::generic().accepts(&asm_goto(sum, ""), &asm_goto(sum, ""));
    Judge::generic().rejects(&asm_goto(sum, ""), &asm_goto("", sum), "differs");
}

#[test]
fn memory_and_bitcasts_follow_the_byte_order() {
    let whole = "%0:_(p0) = COPY $r0; %1:_(s32) = G_LOAD %0 :: (load (s32)); $r1 = COPY %1";
    let pieces = |order: &str| {
        format!(
            "%0:_(p0) = COPY $r0; %1:_(s64) = G_CONSTANT i64 2; %2:_(p0) = G_PTR_ADD %0, %1; %3:_(s16) = G_LOAD %0 :: (load (s16));
            %4:_(s16) = G_LOAD %2 :: (load (s16)); %5:_(s32) = G_MERGE_VALUES {order}; $r1 = COPY %5"
        )
    };
    let cast = "%0:_(<2 x s16>) = COPY $r0; %5:_(s32) = G_BITCAST %0; $r1 = COPY %5";
    let lanes = |order: &str| {
        format!(
            "%0:_(<2 x s16>) = COPY $r0; %3:_(s16), %4:_(s16) = G_UNMERGE_VALUES %0; %5:_(s32) = G_MERGE_VALUES {order}; $r1 = COPY %5"
        )
    };
    let vector = "%0:_(p0) = COPY $r0; %1:_(<2 x s16>) = G_LOAD %0 :: (load (<2 x s16>)); %2:_(s32) = G_BITCAST %1; $r1 = COPY %2";
    for (layout, right, wrong) in [("e", "%3, %4", "%4, %3"), ("E", "%4, %3", "%3, %4")] {
        let judge = Judge::generic().with_module(&format!("target datalayout = \"{layout}\""));
        judge.catches(whole, &pieces(right), (right, wrong), "$r1 differs");
        judge.catches(cast, &lanes(right), (right, wrong), "$r1 differs");
        judge.accepts(whole, vector);
    }
}

#[test]
fn a_count_needs_room_for_the_whole_width() {
    let count = |ty: &str| {
        format!(
            "%0:_(s256) = COPY $r0; %1:_({ty}) = G_CTLZ %0; %2:_(s32) = G_ZEXT %1; $r1 = COPY %2"
        )
    };
    Judge::generic().catches(
        &count("s16"),
        &count("s9"),
        ("s9", "s8"),
        "input:  0x00000100",
    );
}

#[test]
fn a_thread_local_address_is_not_the_symbols() {
    let address = |opcode: &str| format!("%0:_(p0) = {opcode} @counter; $r0 = COPY %0");
    let [plain, own] = ["", "thread_local"]
        .map(|kind| Judge::generic().with_module(&format!("@counter = {kind} global i32 0")));
    // `G_BLOCK_ADDR` stands here for any instruction that takes the bare symbol.
    plain.accepts(&address("G_GLOBAL_VALUE"), &address("G_BLOCK_ADDR"));
    own.rejects(
        &address("G_GLOBAL_VALUE"),
        &address("G_BLOCK_ADDR"),
        "the thread pointer",
    );
}

#[test]
fn poison_does_not_refine_an_undefined_value_or_a_nan() {
    let shifted = format!("{XY}; %2:_(s64) = G_SHL %0, %1; %3:_(s64) = G_FREEZE %2; $r0 = COPY %3");
    Judge::generic().catches(&shifted, &shifted, ("G_FREEZE", "COPY"), "output: 0xpppp");
    let rounded = |last: &str| {
        format!(
            "{XY}; %2:_(s64) = G_INTRINSIC_ROUND %0; %3:_(s32) = G_FPTOSI %2; %4:_(s32) = {last}; $r2 = COPY %4"
        )
    };
    Judge::generic().catches(
        &rounded("G_LROUND %0"),
        &rounded("G_FREEZE %3"),
        ("G_FREEZE", "COPY"),
        "output: 0xpppp",
    );
    let scaled = |exponent: &str| {
        format!(
            "%0:_(s64) = G_FCONSTANT double 0x7FF8000000000000; %1:_(s32) = {exponent}; %2:_(s64) = G_FLDEXP %0, %1; $r0 = COPY %2"
        )
    };
    Judge::generic().rejects(
        &scaled("G_CONSTANT i32 0"),
        &scaled("G_FPTOSI %0"),
        "output: 0xpppp",
    );
}

#[test]
fn padding_may_hold_another_lanes_poison() {
    let shifts =
        "%0:_(<2 x s16>) = COPY $r0; %1:_(<2 x s16>) = COPY $r1; %2:_(<2 x s16>) = G_SHL %0, %1";
    let extended = format!(
        "{shifts}; %3:_(s16), %4:_(s16) = G_UNMERGE_VALUES %2; %5:_(s32) = G_ANYEXT %3; $r2 = COPY %5"
    );
    Judge::generic().accepts(
        &extended,
        &format!("{shifts}; %5:_(s32) = G_BITCAST %2; $r2 = COPY %5"),
    );
}

#[test]
fn a_power_has_the_special_cases_of_libm() {
    let power = |flags: &str| format!("{XY}; %2:_(s64) = {flags} G_FPOW %0, %1; $r0 = COPY %2");
    let by_logarithm = format!(
        "{XY}; %2:_(s64) = G_FLOG2 %0; %3:_(s64) = G_FMUL %2, %1; %4:_(s64) = G_FEXP2 %3; $r0 = COPY %4"
    );
    Judge::generic().rejects(&power(""), &by_logarithm, "$r0 differs");
    Judge::generic().accepts(&power("afn"), &by_logarithm);
}

#[test]
fn a_jump_table_is_read_as_its_kind_says() {
    let switch = |kind: &str, jump: &str| {
        format!(
            "jumpTable:\n  kind: {kind}\n  entries:\n    - id: 0\n      blocks: [ '%bb.1', '%bb.2', '%bb.2', '%bb.1' ]\nbody:
            successors: %bb.1, %bb.2; %0:_(s64) = COPY $r0; %1:_(p0) = G_JUMP_TABLE %jump-table.0; {jump};
            bb.1:; RET 1; bb.2:; RET 2"
        )
    };
    let by_opcode = switch("label-difference32", "G_BRJT %1, %jump-table.0, %0");
    let by_load = switch(
        "label-difference32",
        "%2:_(s64) = G_CONSTANT i64 2; %3:_(s64) = G_SHL %0, %2; %4:_(p0) = G_PTR_ADD %1, %3;
        %5:_(s64) = G_SEXTLOAD %4 :: (load (s32) from jump-table); %6:_(p0) = G_PTR_ADD %1, %5; G_BRINDIRECT %6",
    );
    Judge::generic().catches(&by_opcode, &by_load, ("G_SEXTLOAD", "G_ZEXTLOAD"), "");
    Judge::generic().catches(
        &by_opcode,
        &by_load,
        ("'%bb.2', '%bb.1'", "'%bb.1', '%bb.1'"),
        "`RET 2` in the input",
    );
}

#[test]
fn the_constant_pool_holds_its_constants() {
    let pooled = "constants:\n  - id: 0\n    value: 'double 2.5'\n    alignment: 8\nbody:
        %0:_(p0) = G_CONSTANT_POOL %const.0; %1:_(s64) = G_LOAD %0 :: (load (s64) from constant-pool); $r0 = COPY %1";
    Judge::generic().catches(
        "%0:_(s64) = G_FCONSTANT double 2.5; $r0 = COPY %0",
        pooled,
        ("2.5", "3.5"),
        "$r0 differs",
    );
}

#[test]
fn a_variable_argument_moves_the_list_on() {
    let by_opcode = "%0:_(p0) = COPY $r0; %1:_(s64) = G_VAARG %0, 8; $r1 = COPY %1";
    let by_hand = "%0:_(p0) = COPY $r0; %1:_(p0) = G_LOAD %0 :: (load (p0)); %2:_(s64) = G_CONSTANT i64 8; %3:_(p0) = G_PTR_ADD %1, %2;
        G_STORE %3, %0 :: (store (p0)); %4:_(s64) = G_LOAD %1 :: (load (s64)); $r1 = COPY %4";
    Judge::generic().catches(by_opcode, by_hand, ("i64 8", "i64 4"), "memory[");
}

#[test]
fn what_is_not_modelled_is_unknown_by_name() {
    let with = |operation: &str| format!("{XY}; %2:_(s64) = {operation} %0, %1; $r0 = COPY %2");
    let judge = Judge::generic();
    judge.cannot_tell(&with("G_ADD"), &with("ADDrr"), "the output has `ADDrr`");
    judge.cannot_tell(
        &with("G_INTRINSIC intrinsic(@llvm.toy.add),"),
        &with("G_ADD"),
        "replaces `llvm.toy.add`",
    );
    judge.cannot_tell(
        &with("G_ADD"),
        &format!("CALL &mystery, csr_some; {}", with("G_ADD")),
        "`CALL &mystery`",
    );
    // But an effect that is only lost, or a fault beside one that is kept, is a difference.
    let barrier = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.toy.barrier);";
    let waiting = format!("{barrier} {}", with("G_ADD"));
    judge.catches(&waiting, &waiting, (barrier, ""), "effect 0");
    judge.catches(&waiting, &waiting, ("G_ADD", "G_SUB"), "$r0 differs");
}
