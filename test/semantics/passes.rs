//! Passes are checked one by one, and each change by itself, wherever it stands.

use gmir::internal::semantics::{Audit, Conclusion, GenericSemantics, Promise, Validator, Verdict};

use crate::judge::Judge;
use crate::support::{GMIR, Ran, folder, function, has, run, run_in};

/// `body` is in `bb.1`, which no trial from the entry finds: it asks for the preimage of a hash. It reads `%0` and `%1`,
/// and has the registers from `%10` on.
fn hidden(body: &str) -> String {
    format!(
        "successors: %bb.1, %bb.2; %0:_(s32) = COPY $r0; %1:_(s32) = COPY $r1; %2:_(s32) = G_CONSTANT i32 1640531527;
        %3:_(s32) = G_MUL %1, %2; %4:_(s32) = G_BSWAP %3; %5:_(s32) = G_MUL %4, %2; %6:_(s32) = G_CONSTANT i32 123456789;
        %7:_(s1) = G_ICMP intpred(ne), %5, %6; G_BRCOND %7, %bb.2; bb.1:; {body}; bb.2:; $r1 = COPY %1"
    )
}

/// Each text is the function after one more pass, and names its registers in the same order.
fn audit(promise: Promise, texts: &[String]) -> Conclusion {
    let files: Vec<_> = texts.iter().map(|it| Judge::generic().parse(it)).collect();
    let validator = Validator::new(&GenericSemantics);
    let mut audit = Audit::new(validator, &files[0].module, &files[0].functions[0]);
    for (number, file) in files.iter().enumerate().skip(1) {
        audit.check_pass(&format!("pass {number}"), promise, &file.functions[0]);
    }
    audit.finish()
}

/// The verdict on a pass that puts `new` in the place of `old`, in a hidden block.
fn verdict(promise: Promise, body: &str, (old, new): (&str, &str)) -> Verdict {
    assert!(body.contains(old), "nothing to change");
    let texts = [hidden(body), hidden(&body.replace(old, new))];
    audit(promise, &texts).report.verdict
}

#[track_caller]
fn assert_differs(verdict: Verdict, reason: &str) {
    let is_right = matches!(&verdict, Verdict::Differs(details) if details.contains(reason));
    assert!(is_right, "{verdict}");
}

#[track_caller]
fn assert_tested(verdict: Verdict) {
    assert_eq!(verdict.word(), "tested", "{verdict}");
}

#[test]
fn the_pass_is_named_that_broke_a_block_which_no_trial_reaches() {
    let doubled = |by: &str| {
        hidden(&format!(
            "%10:_(s32) = G_CONSTANT i32 1; %11:_(s32) = {by}; $r0 = COPY %11"
        ))
    };
    let texts = ["G_ADD %0, %0", "G_SHL %0, %10", "G_LSHR %0, %10"].map(doubled);
    assert_tested(audit(Promise::Numbers, &texts[..2]).report.verdict);
    let conclusion = audit(Promise::Numbers, &texts);
    assert_eq!(conclusion.culprit.unwrap().pass, "pass 2");
    assert_differs(conclusion.report.verdict, "$r0 differs");
    // Between two files, a block that no trial reached is no more than a doubt.
    let between_files = Judge::generic().report(&texts[0], &texts[2]).verdict;
    assert_eq!(between_files.word(), "partial", "{between_files}");
}

#[test]
fn a_pass_may_rely_on_what_defines_an_operand() {
    let masked = |mask: u32| {
        format!(
            "%10:_(s32) = G_CONSTANT i32 {mask}; %11:_(s32) = G_AND %0, %10; %12:_(s32) = G_ADD %11, %11;
            %13:_(s32) = G_CONSTANT i32 3; %14:_(s32) = G_ASHR %12, %13; $r0 = COPY %14"
        )
    };
    let unsigned = ("G_ASHR", "G_LSHR");
    assert_tested(verdict(Promise::Values, &masked(0xffff), unsigned));
    assert_differs(
        verdict(Promise::Values, &masked(0x7fff_ffff), unsigned),
        "`%14:_(s32) = G_ASHR %12, %13",
    );
}

#[test]
fn a_value_may_change_in_bits_that_nothing_reads_unless_the_pass_promises_to_keep_it() {
    let narrowed = |bits: u32| {
        format!(
            "%10:_(s32) = G_CONSTANT i32 255; %11:_(s32) = G_AND %0, %10; %12:_(s32) = G_ADD %11, %1;
            %13:_(s{bits}) = G_TRUNC %12; $r2 = COPY %13"
        )
    };
    let unmasked = ("G_AND %0, %10", "COPY %0");
    assert_tested(verdict(Promise::Numbers, &narrowed(8), unmasked));
    assert_differs(verdict(Promise::Numbers, &narrowed(16), unmasked), "$r2");
    assert_differs(verdict(Promise::Values, &narrowed(8), unmasked), "G_AND");
}

#[test]
fn the_solver_finds_the_one_input_that_trials_miss() {
    let body = "%10:_(s32) = G_BITREVERSE %0; %11:_(s32) = G_CONSTANT i32 305419896; %12:_(s32) = G_XOR %10, %11;
        %13:_(s32) = G_CONSTANT i32 1; %14:_(s32) = G_UMAX %12, %13; $r0 = COPY %14";
    let verdict = verdict(Promise::Values, body, ("G_UMAX %12, %13", "COPY %12"));
    assert_differs(verdict, "input:  0x00000001\noutput: 0x00000000");
}

#[test]
fn the_solver_sees_through_a_division_by_a_power_of_two() {
    let body = "%10:_(s32) = G_CONSTANT i32 4; %11:_(s32) = G_BITREVERSE %0; %12:_(s32) = G_SDIV %11, %10;
        %13:_(s32) = G_CONSTANT i32 305419896; %14:_(s32) = G_XOR %12, %13; %15:_(s32) = G_CONSTANT i32 1;
        %16:_(s32) = G_UMAX %14, %15; $r0 = COPY %16";
    let verdict = verdict(Promise::Values, body, ("G_UMAX %14, %15", "COPY %14"));
    assert_differs(verdict, "input:  0x00000001\noutput: 0x00000000");
}

#[test]
fn a_fault_that_needs_a_loop_to_count_far_is_found() {
    let counting = |low_bits: &str| {
        format!(
            "%0:_(s32) = G_CONSTANT i32 0; %1:_(s32) = G_CONSTANT i32 1; %2:_(s32) = COPY $r0; %3:_(s32) = G_CONSTANT i32 16777215;
            bb.1:; successors: %bb.1, %bb.2; %4:_(s32) = G_PHI %0, %bb.0, %5, %bb.1; %5:_(s32) = G_ADD %4, %1;
            %6:_(s32) = {low_bits}; %7:_(s1) = G_ICMP intpred(ult), %5, %2; G_BRCOND %7, %bb.1; bb.2:; $r0 = COPY %6"
        )
    };
    let texts = ["G_AND %4, %3", "COPY %4"].map(counting);
    assert_differs(audit(Promise::Values, &texts).report.verdict, "G_AND");
    // Another pass might know how far the loop counts, and no trial can refute it.
    let verdict = audit(Promise::Numbers, &texts).report.verdict;
    assert_eq!(verdict.word(), "partial", "{verdict}");
}

#[test]
fn a_division_may_not_move_onto_a_new_path() {
    let division = "%10:_(s32) = G_UDIV %1, %0;";
    let guarded = |above: &str, below: &str| {
        hidden(&format!(
            "successors: %bb.3, %bb.2; %8:_(s32) = G_CONSTANT i32 0; %9:_(s1) = G_ICMP intpred(eq), %0, %8;
            {above} G_BRCOND %9, %bb.2; bb.3:; {below} $r0 = COPY %10"
        ))
    };
    let texts = [guarded("", division), guarded(division, "")];
    assert_differs(
        audit(Promise::Numbers, &texts).report.verdict,
        "divides by zero",
    );
}

#[test]
fn invariant_memory_may_be_read_again_only_where_every_path_has_read_it() {
    let reading = |flag: &str, home: u32, value: &str| {
        let load = format!("G_LOAD %10 :: ({flag} load (s32), align 1)");
        let [first, second] = [1, 3].map(|block| match block == home {
            true => format!("%12:_(s32) = {load}; $r2 = COPY %12;"),
            false => String::new(),
        });
        hidden(&format!(
            "successors: %bb.3, %bb.4; %10:_(p0) = COPY $r4; %11:_(s1) = G_TRUNC %0; {first} G_BRCOND %11, %bb.4;
            bb.3:; {second} bb.4:; {} $r0 = COPY %1",
            value.replace("LOAD", &load)
        ))
    };
    let verdict = |flag, home| {
        let texts = ["", "%13:_(s32) = LOAD;"].map(|again| reading(flag, home, again));
        audit(Promise::Numbers, &texts).report.verdict
    };
    let again = "reads a byte, at offset 0, that the input may not";
    assert_differs(verdict("invariant", 3), again);
    assert_differs(verdict("", 1), again);
}

#[test]
fn trials_follow_a_long_chain_of_new_phis() {
    let mut body =
        "%0:_(s32) = COPY $sgpr0; %1:_(s32) = COPY $sgpr1; %2:_(s1) = G_ICMP intpred(ult), %0, %1;
        %3:_(s1) = G_CONSTANT i1 false; %100:_(s1) = G_ICMP intpred(sgt), %0, %1;"
            .to_owned();
    for link in 0..40 {
        let [top, side, join] = [0, 1, 2].map(|offset| 2 * link + offset);
        body += &format!(
            "G_BRCOND %2, %bb.{join}; bb.{side}:; bb.{join}:;
            %{}:_(s1) = G_PHI %{}, %bb.{top}, %3, %bb.{side};",
            101 + link,
            100 + link
        );
    }
    body += "%4:_(s32) = G_ZEXT %140; $sgpr0 = COPY %4";
    let arguments = "validate -mtriple=amdgcn -mcpu=gfx900 -run-pass=legalizer,regbankselect -";
    assert_eq!(run(GMIR, arguments, function(&body)).ok(), "f: tested\n");
}

#[test]
fn a_change_with_no_known_meaning_is_only_partly_checked() {
    let body = "%10:_(s32) = G_ADD %0, %0; $r0 = COPY %10";
    let unknown = ("G_ADD %0, %0", "G_INTRINSIC intrinsic(@llvm.toy.twice), %0");
    let verdict = verdict(Promise::Values, body, unknown);
    let Verdict::Partial(details) = verdict else {
        panic!("{verdict}");
    };
    assert!(
        details.starts_with("0 of 1 changed instructions"),
        "{details}"
    );
    assert!(
        details.contains("`llvm.toy.twice`, whose meaning"),
        "{details}"
    );
}

const TOY: &str = "format 1\ntarget riscv\ntriple riscv32\npointers 32\ncpu generic-rv32
    G_CONSTANT, G_ADD, G_MUL, G_BSWAP, G_XOR, G_OR { legal s32 }\nG_ICMP { legal (s1, s32) }\nG_BRCOND { legal s1 }\n";

fn validate_with(tables: &str, rewrites: &str, pass: &str, body: &str) -> Ran {
    let passes = include_str!("../../legalize-rules/generic/passes.rules");
    let rules = folder(&[
        ("toy.rules", &format!("{TOY}{tables}")),
        ("generic/passes.rules", passes),
        (
            "combine/toy.rules",
            &format!("format 1\npass prelegalizer-combiner\n{rewrites}"),
        ),
    ]);
    let source = function(&hidden(body)).replace("$r", "$x1");
    let arguments = format!("validate -mtriple=riscv32 --rules . -run-pass={pass} -");
    run_in(rules.path(), GMIR, &arguments, source)
}

#[test]
fn a_difference_names_the_rule_with_its_file_and_line() {
    let body = "%10:_(s32) = G_SUB %0, %1; $r0 = COPY %10";
    // Each rewrites what the one before has made, so all three are suspects.
    let rewrites = "rule first: (G_SUB x, y) => (G_ADD (G_XOR y, -1), (G_ADD x, 1))
        rule second: (G_XOR x, -1) => (G_OR x, 5)\nrule third: (G_OR x, 5) => (G_OR (G_OR x, 4), 1)";
    let ran = validate_with("", rewrites, "prelegalizer-combiner", body);
    let blame = "by `second` [./combine/toy.rules:4] in prelegalizer-combiner/combine";
    assert!(ran.out.contains(blame), "{}{}", ran.out, ran.err);

    let ran = validate_with("G_SUB {\n(x, y) => (G_ADD x, y)\n}", "", "legalizer", body);
    let blame = "by `(x, y) => (G_ADD x, y)` [./toy.rules:10] in legalizer/legalize";
    assert!(ran.out.contains(blame), "{}{}", ran.out, ran.err);
}

#[test]
fn llvm_ir_is_translated_by_llc() {
    if !has(&["llc-22"]) {
        return;
    }
    let ir = "target triple = \"amdgcn-amd-amdhsa\"
        define i64 @product(i64 %a, i64 %b) {\n%c = mul i64 %a, %b\nret i64 %c\n}";
    let files = folder(&[("product.ll", ir), ("broken.ll", "define")]);
    let gmir = |arguments| run_in(files.path(), GMIR, arguments, "");
    assert_eq!(
        gmir("validate -mcpu=gfx900 product.ll").ok(),
        "product: tested\n"
    );
    assert!(
        gmir("explain -mcpu=gfx900 product.ll")
            .ok()
            .contains("G_MUL")
    );
    gmir("validate broken.ll").fails_with(2, "`llc-22` cannot translate `broken.ll`");
    run(GMIR, "explain absent.ll", "").fails_with(2, "cannot read `absent.ll`");
}

#[test]
fn a_fault_behind_an_estimate_is_found() {
    // Under `reassoc`, no bit of the product is certain, and so none of the integer.
    let body = "%10:_(s32) = G_UITOFP %0; %11:_(s32) = G_FCONSTANT float 0x3F50624DE0000000; %12:_(s32) = reassoc G_FMUL %10, %11;
        %13:_(s32) = G_FPTOUI %12; %14:_(s32) = G_MUL %13, %1; %15:_(s32) = G_SUB %0, %14; $r0 = COPY %15";
    assert_differs(verdict(Promise::Values, body, ("G_SUB", "G_ADD")), "G_SUB");
}

#[test]
fn a_fault_that_needs_two_loaded_values_to_be_equal_is_found() {
    let body = "%10:_(p0) = COPY $r2; %11:_(p0) = G_LOAD %10 :: (load (p0)); %12:_(p0) = COPY $r3;
        %13:_(p0) = G_LOAD %12 :: (load (p0)); %14:_(s64) = G_CONSTANT i64 4096; %15:_(p0) = G_PTR_ADD %13, %14;
        G_STORE %0, %11 :: (store (s32)); %16:_(s1) = G_ICMP intpred(ult), %11, %15; $r4 = COPY %16";
    assert_differs(verdict(Promise::Values, body, ("ult", "ule")), "G_ICMP");
}
