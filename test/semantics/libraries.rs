//! Calls of the runtime libraries, and the wide floats that they work on.

use gmir::internal::semantics::{GenericSemantics, Interpreter};

use crate::judge::Judge;

/// A call that passes the virtual registers `arguments` in `$a0` and on. Its result, of type `ty`, is `%9`.
fn call(symbol: &str, arguments: &[u32], ty: &str) -> String {
    let places = || arguments.iter().enumerate();
    let copies: String = places()
        .map(|(at, reg)| format!("$a{at} = COPY %{reg}; "))
        .collect();
    let uses: String = places()
        .map(|(at, _)| format!("implicit $a{at}, "))
        .collect();
    format!("{copies}CALL &{symbol}, csr_some, {uses}implicit-def $v0; %9:_({ty}) = COPY $v0")
}

fn on(ty: &str, rest: &str) -> String {
    format!("%0:_({ty}) = COPY $r0; %1:_({ty}) = COPY $r1; {rest}; $r2 = COPY %9")
}

#[test]
fn a_call_keeps_no_register_and_must_say_so() {
    let product = on(
        "s32",
        "$t0 = COPY %0; %9:_(s32) = G_MUL %0, %1; USE implicit $t0",
    );
    let called = on(
        "s32",
        &format!(
            "{}; $t0 = COPY %0; USE implicit $t0",
            call("__mulsi3", &[0, 1], "s32")
        ),
    );
    let judge = Judge::generic();
    judge.catches(
        &product,
        &called,
        ("csr_some, ", ""),
        "has no register mask",
    );
    let early = on(
        "s32",
        &format!(
            "$t0 = COPY %0; {}; USE implicit $t0",
            call("__mulsi3", &[0, 1], "s32")
        ),
    );
    judge.rejects(&product, &early, "operand 0 of `USE`");
}

#[test]
fn each_function_is_told_from_its_neighbour() {
    let cases = [
        ("s128", "s128", "G_MUL %0, %1", "__multi3", "__addti3"),
        ("s128", "s128", "G_FADD %0, %1", "__addtf3", "__subtf3"),
        ("s128", "s128", "G_FREM %0, %1", "fmodl", "fminl"),
        (
            "s128",
            "s128",
            "G_FNEARBYINT %0",
            "nearbyintf128",
            "roundf128",
        ),
        ("s128", "s64", "G_FPTOUI %0", "__fixunstfdi", "__fixtfdi"),
        ("s64", "s128", "G_SITOFP %0", "__floatditf", "__floatunditf"),
        ("s64", "s80", "G_UITOFP %0", "__floatundixf", "__floatdixf"),
        ("s64", "s32", "G_CTLZ_ZERO_UNDEF %0", "__clzdi2", "__ctzdi2"),
        ("s32", "s64", "G_LROUND %0", "lroundf", "lrintf"),
    ];
    for (from, to, operation, right, wrong) in cases {
        let arguments: &[u32] = if operation.ends_with("%1") {
            &[0, 1]
        } else {
            &[0]
        };
        let before = on(from, &format!("%9:_({to}) = {operation}"));
        Judge::generic().catches(
            &before,
            &on(from, &call(right, arguments, to)),
            (right, wrong),
            "$r2 differs",
        );
    }
}

#[test]
fn a_part_of_a_result_may_go_unused() {
    let halves = "%2:_(s32), %3:_(s32) = G_UNMERGE_VALUES %0";
    let before = on(
        "s64",
        "%8:_(s64) = G_UDIV %0, %1; %7:_(s32), %9:_(s32) = G_UNMERGE_VALUES %8",
    );
    let after = on(
        "s64",
        &format!(
            "{halves}; $a0 = COPY %2; $a1 = COPY %3; $a2 = COPY %1;
            CALL &__udivdi3, csr_some, implicit-def $ra, implicit $a0, implicit $a1, implicit $a2, implicit-def $a0, implicit-def $a1;
            %9:_(s32) = COPY $a1"
        ),
    );
    Judge::generic().catches(&before, &after, ("= COPY $a1", "= COPY $a0"), "$r2 differs");
}

#[test]
fn comparisons_differ_in_what_they_make_of_a_nan() {
    for (predicate, right, test, wrong) in [
        ("olt", "__lttf2", "slt", "__getf2"),
        ("uno", "__unordtf2", "ne", "__netf2"),
    ] {
        let before = on(
            "s128",
            &format!("%9:_(s1) = G_FCMP floatpred({predicate}), %0, %1"),
        );
        let called = call(right, &[0, 1], "s32").replace("%9", "%8");
        let after = on(
            "s128",
            &format!(
                "{called}; %7:_(s32) = G_CONSTANT i32 0; %9:_(s1) = G_ICMP intpred({test}), %8, %7"
            ),
        );
        Judge::generic().catches(&before, &after, (right, wrong), "$r2 differs");
    }
}

#[test]
fn a_second_result_comes_through_the_stack() {
    let before =
        "%0:_(s64) = COPY $r0; %9:_(s64), %2:_(s64) = G_FMODF %0; $r0 = COPY %9; $r1 = COPY %2";
    let after = format!(
        "stack:\n  - {{ id: 0, size: 8, alignment: 8 }}\nbody: %0:_(s64) = COPY $r0; %1:_(p0) = G_FRAME_INDEX %stack.0; {};
        %2:_(s64) = G_LOAD %1 :: (load (s64) from %stack.0); $r0 = COPY %9; $r1 = COPY %2",
        call("modf", &[0, 1], "s64")
    );
    Judge::generic().catches(before, &after, ("&modf", "&frexp"), "differs");
}

#[test]
fn functions_on_memory_keep_its_rules() {
    let operands = "%0:_(p0) = COPY $r0; %1:_(p0) = COPY $r1; %2:_(s64) = COPY $r2; %3:_(s32) = G_CONSTANT i32 5";
    let with = |rest: &str| format!("{operands}; {rest}; $r3 = COPY %9");
    let judge = Judge::generic();
    let moved = with("G_MEMMOVE %0, %1, %2, 0 :: (store (s8)), (load (s8)); %9:_(p0) = COPY %0");
    judge.catches(
        &moved,
        &with(&call("memmove", &[0, 1, 2], "p0")),
        ("memmove", "memcpy"),
        "overlapping",
    );
    let added = with("%9:_(s64) = G_ATOMICRMW_ADD %0, %2 :: (load store seq_cst (s64))");
    judge.catches(
        &added,
        &with(&call("__atomic_fetch_add_8", &[0, 2, 3], "s64")),
        ("i32 5", "i32 2"),
        "weakened",
    );
    judge.catches(
        &added,
        &with(&call("__sync_fetch_and_add_8", &[0, 2], "s64")),
        ("fetch_and_add", "add_and_fetch"),
        "$r3 differs",
    );
    judge.catches(
        &added,
        &with(&call("__aarch64_ldadd8_acq_rel", &[2, 0], "s64")),
        ("acq_rel", "relax"),
        "weakened",
    );
}

#[test]
fn wide_floats_give_known_values() {
    const QUAD_ONE: u128 = 0x3fff << 112;
    const QUAD_TWO: u128 = 0x4000 << 112;
    const X87_ONE: u128 = 0x3fff_8000_0000_0000_0000;
    let cases = [
        (
            "s128",
            "s128",
            "G_FDIV %0, %1",
            [QUAD_ONE, 0x4000_8000 << 96],
            0x3ffd_5555_5555_5555_5555_5555_5555_5555,
        ),
        (
            "s128",
            "s128",
            "G_FSQRT %0",
            [QUAD_TWO, 0],
            0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95,
        ),
        (
            "s80",
            "s80",
            "G_FDIV %0, %1",
            [X87_ONE, 0x4000_c000_0000_0000_0000],
            0x3ffd_aaaa_aaaa_aaaa_aaab,
        ),
        ("s80", "s128", "G_FPEXT %0", [X87_ONE, 0], QUAD_ONE),
        (
            "s128",
            "s128",
            "G_FPTOSI %0",
            [0xc063 << 112, 0],
            (1u128 << 100).wrapping_neg(),
        ),
        ("s128", "s128", "G_UITOFP %0", [u128::MAX, 0], 0x407f << 112),
    ];
    let words = |number: u128| [number as u64, (number >> 64) as u64];
    for (from, to, operation, [x, y], result) in cases {
        let file = Judge::generic().parse(&on(from, &format!("%9:_({to}) = {operation}")));
        let mut interpreter = Interpreter::new(&GenericSemantics);
        let given =
            [("r0", x), ("r1", y)].map(|(name, value)| (name.into(), vec![words(value).into()]));
        interpreter.registers.extend(given);
        let run = interpreter.run(&file.module, &file.functions[0]).unwrap();
        assert_eq!(
            run.register("r2"),
            Some(&words(result)[..]),
            "{operation} on {from}"
        );
    }
}
