//! `gmir rules check`

use crate::support::{GMIR, Ran, folder, has, run, run_in};
use crate::{RV32I, WRONG_PRODUCT};

#[test]
fn the_shipped_rules_have_no_fault() {
    run(GMIR, "rules check", "").ok();
}

/// With one triple, few random queries reach the rules for atomic updates.
#[test]
fn a_rare_query_is_tried_with_many_instructions() {
    run(GMIR, "rules check -mtriple=riscv64 -mcpu=generic-rv64", "").ok();
}

#[test]
fn the_suite_reaches_nearly_every_rule() {
    let report = run(GMIR, "rules check --coverage test --at-least 95", "").ok();
    // No example checks these, so a test must.
    for path in crate::support::files("legalize-rules", "rules") {
        let text = std::fs::read_to_string(&path).unwrap();
        let lists = text
            .lines()
            .filter_map(|line| line.strip_prefix("# Tested by hand:"));
        for name in lists.flat_map(|names| names.split(',')) {
            let finding = format!("not reached: rule {}\n", name.trim());
            assert!(!report.contains(&finding), "{finding}");
        }
    }
}

#[test]
fn check_finds_each_kind_of_fault() {
    let faulty = format!("{RV32I}{WRONG_PRODUCT}")
        .replace("G_PTRTOINT { legal (s32, p0) }", "G_PTRTOINT {\n legal (s32, p0)\n legal (s32, p0) if bits(t0) == 32\n legal if bits(t0) < 0\n}\nset Unused = s7")
        .replace("G_ICMP {", "G_ICMP {\n widen 1 to s64 for (_, s32)");
    let rewrites = "format 1\npass prelegalizer-combiner\nrule careless: (G_FADD x, 0.0) => x\n";
    let ran = run_in(
        folder(&[("toy.rules", &faulty), ("combine/toy.rules", rewrites)]).path(),
        GMIR,
        "rules check --rules .",
        "",
    );
    let findings = [
        "gap: no rule leads to legal code for `G_MUL",
        "cycle: the rules loop for `G_",
        "shadowed:",
        "never matches:",
        "unused:",
        "wrong: the meaning of `G_MUL",
        "rule `careless` changes the meaning",
    ];
    findings
        .iter()
        .for_each(|finding| assert!(ran.out.contains(finding), "no `{finding}` in {}", ran.out));
    assert_eq!(ran.code, Some(1));
    let misspelt = folder(&[("toy.rules", &RV32I.replace("split_access", "split_acess"))]);
    run_in(misspelt.path(), GMIR, "rules check --rules .", "")
        .fails_with(2, "did you mean `split_access`?");
}

#[test]
fn check_validates_rules_with_effects_or_several_results() {
    let rewrites = "format 1
        pass prelegalizer-combiner
        rule good_sum: (G_UADDO x, x) => (G_SHL x, 1), (G_ICMP slt, x, 0)
        rule good_load: (G_ZEXTLOAD p) => (G_AND (G_SEXTLOAD same_access p), 255)  if mem_bits == 8
        rule good_store: (G_STORE (G_XOR (G_XOR x, y), y), p) => (G_STORE same_access x, p)
        rule good_branch: (G_BRCOND (G_XOR (G_XOR c, d), d), to) => (G_BRCOND c, to)
        rule bad_sum: (G_UADDO x, y) => (G_ADD x, y), 0
        rule bad_load: (G_ZEXTLOAD p) => (G_SEXTLOAD same_access p)
        rule bad_store: (G_STORE x, p) => nothing
        rule bad_branch: (G_BRCOND (G_XOR c, d), to) => (G_BRCOND c, to)";
    let files = folder(&[
        ("toy.rules", SMALL),
        (
            "generic/passes.rules",
            include_str!("../../legalize-rules/generic/passes.rules"),
        ),
        ("combine/toy.rules", rewrites),
    ]);
    let report = run_in(files.path(), GMIR, "rules check --rules .", "").out;
    assert!(!report.contains("`good_"), "{report}");
    for kind in ["sum", "load", "store", "branch"] {
        let finding = format!("rule `bad_{kind}` changes the meaning");
        assert!(report.contains(&finding), "no `{finding}` in {report}");
    }
}

#[test]
fn check_makes_examples_that_mix_types_and_fails_a_rule_that_has_none() {
    let rewrites = "format 1
        pass prelegalizer-combiner
        rule mixed: (G_FADD (G_FPEXT a), c) => c  if type(a, s16) && type(c, s32)
        rule shifted: (G_ZEXT (G_SHL x, y)) => (G_ZEXT x)  if type(x, s24) && type(y, s7)
        rule impossible: (G_ADD x, y) => x  if type(x, s16) && type(y, s32)";
    let passes = include_str!("../../legalize-rules/generic/passes.rules");
    let files = folder(&[
        ("toy.rules", SMALL),
        ("generic/passes.rules", passes),
        ("combine/toy.rules", rewrites),
    ]);
    let report = run_in(files.path(), GMIR, "rules check --rules .", "").out;
    let findings = [
        "wrong: rule `mixed` changes the meaning",
        "wrong: rule `shifted` changes the meaning",
        "unchecked: no example could be made on which rule `impossible` fires",
    ];
    for finding in findings {
        assert!(report.contains(finding), "no `{finding}` in {report}");
    }
}

/// The least that a sample needs, on two CPUs. Nearly every opcode has a gap.
const SMALL: &str = "format 1
target riscv
triple riscv32
pointers 32
feature m
cpu generic-rv32
cpu sifive-e31: m
G_CONSTANT, G_IMPLICIT_DEF, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR { legal s32 }
G_FRAME_INDEX { legal p0 }
G_LOAD, G_STORE { legal (s32, p0) if mem_bits == 32 && mem_align >= 4 && !atomic }
";

fn check_small(rules: &str, flags: &str) -> Ran {
    let rules = folder(&[
        ("toy.rules", &format!("{SMALL}{rules}")),
        (
            "generic/passes.rules",
            include_str!("../../legalize-rules/generic/passes.rules"),
        ),
    ]);
    run_in(
        rules.path(),
        GMIR,
        &format!("rules check --rules . {flags}"),
        "",
    )
}

/// The findings of one kind, each as the line of its rule, counted from the end of [`SMALL`].
fn lines_of(ran: &Ran, kind: &str) -> Vec<usize> {
    let line_of = |finding: &str| {
        let (place, _) = finding.split_once(&format!(": {kind}: "))?;
        let line: usize = place.rsplit(':').next()?.parse().ok()?;
        Some(line - SMALL.lines().count())
    };
    ran.out.lines().filter_map(line_of).collect()
}

#[test]
fn check_obeys_the_cpu() {
    let rules = "G_ADD {\n (x, y) => (G_OR x, y) for s32 if m\n legal s32\n}\n";
    assert_eq!(lines_of(&check_small(rules, ""), "wrong"), [2]);
    assert_eq!(
        lines_of(&check_small(rules, "-mcpu=sifive-e31"), "wrong"),
        [2]
    );
    assert_eq!(
        lines_of(&check_small(rules, "-mcpu=generic-rv32"), "wrong"),
        [0; 0]
    );
}

#[test]
fn check_names_the_rule_at_fault_and_not_those_around_it() {
    // The sum is wrong, and with it the difference that is made of one.
    let wrong = "G_SUB { (x, y) => (G_XOR (G_ADD (G_XOR x, -1), y), -1) for s32 }
                 G_ADD { (x, y) => (G_OR x, y) for s32 }\n";
    assert_eq!(lines_of(&check_small(wrong, ""), "wrong"), [2]);
    // Every sum ends in the loop, but only the third rule is not needed.
    let cycle = "G_ADD {
                   widen 0 to s32
                   narrow 0 to s32 for s64
                   (x, y) => (G_SUB x, (G_SUB 0, y)) for s32
                 }
                 G_SUB {
                   (x, y) => (G_ADD (G_ADD x, (G_XOR y, -1)), 1) for s32
                   legal s32
                 }\n";
    assert_eq!(lines_of(&check_small(cycle, ""), "cycle"), [7]);
}

#[test]
fn check_tries_the_rules_that_ask_about_the_instruction() {
    let rules = "G_ADD {
                   (x, y) => (G_OR x, y) for s32 if has_flag(nuw)
                   legal s32
                 }
                 G_MUL {
                   (x, 5) => (G_SHL x, 2) for s32
                   (x, 1) => x for s32
                   (x, 1) => x for s32
                   legal s32
                 }\n";
    let ran = check_small(rules, "");
    let mut wrong = lines_of(&ran, "wrong");
    wrong.sort_unstable();
    assert_eq!(wrong, [2, 6], "{}", ran.out);
    assert_eq!(lines_of(&ran, "shadowed"), [8]);
    assert_eq!(lines_of(&ran, "never matches"), [0; 0]);
}

#[test]
fn llc_shows_the_rules_that_allow_too_much() {
    if has(&["llc-22"]) {
        let rules = "G_ADD { legal s32 }\nG_MUL { legal s32 }\n";
        let lines = |cpu: &str| {
            lines_of(
                &check_small(rules, &format!("-mcpu={cpu} --llc")),
                "too permissive",
            )
        };
        assert_eq!(lines("generic-rv32"), [2]);
        assert_eq!(lines("sifive-e31"), [0; 0]);
    }
    check_small("", "--llc=no-such-llc").fails_with(2, "cannot run `no-such-llc");
}
