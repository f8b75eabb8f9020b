//! `bank` declarations and `banks` blocks: their errors, and the tools that show them.

use std::collections::BTreeSet;

use crate::load;
use crate::support::{GMIR, LLC, Ran, folder, function, has, run};

const GPU: &str = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900";
const BOTH_STAGES: &str = "-run-pass=legalizer,regbankselect";
const BANKS: &str = "bank one shared\nbank each per_lane\nbank bits masks\nown_opcode G_TOY_*\n";

/// A sum of two uniform halves, whose `G_ADD` is on line 8.
fn sum_of_halves() -> String {
    function(
        "%0:_(s32) = COPY $sgpr4; %1:_(s16) = G_TRUNC %0; %2:_(s16) = G_CONSTANT i16 3; %3:_(s16) = G_ADD %1, %2;\
         %4:_(s32) = G_ANYEXT %3; $vgpr0 = COPY %4",
    )
}

#[test]
fn mistakes_are_explained() {
    let cases = [
        ("bank one shared", "the bank `one` is declared"),
        ("bank other scalar", "unknown kind of bank `scalar`"),
        ("banks G_ADDD { one }", "did you mean `G_ADD`?"),
        (
            "banks G_EXTRACT_VECTOR_ELTS { one }",
            "did you mean `G_EXTRACT_VECTOR_ELT`?",
        ),
        (
            "banks G_TOI_MAD { one }",
            "unknown generic opcode `G_TOI_MAD`",
        ),
        ("banks G_TOI_* { one }", "unknown generic opcode `G_TOI_*`"),
        ("banks G_ADD { eahc }", "did you mean `each`?"),
        ("banks G_ADD { one*, each* }", "only one bank of a list"),
        ("banks G_ADD { widen 32 }", "expected a type"),
        ("banks G_ADD { split s32 }", "expected a number"),
        (
            "banks G_ADD { one }\nbanks G_ADD { each }",
            "`G_ADD` is given banks",
        ),
        ("G_ADD { legal if uniform }", "uniform"),
    ];
    for (text, message) in cases {
        let error = load(&format!("{BANKS}{text}")).err().expect(text).render();
        assert!(error.contains(message), "{error}");
    }
    let error = load("bank one shared").err().unwrap().render();
    assert!(error.contains("needs one that is `per_lane`"), "{error}");
    let own = "banks G_TOY_MAD, G_TOY_LOAD_*, llvm.toy.* { one }";
    assert!(load(&format!("{BANKS}{own}")).is_ok());
}

#[test]
fn only_a_legal_function_gets_banks() {
    let flags = format!("{GPU} -run-pass=regbankselect");
    let sum = function("%0:_(s8) = G_IMPLICIT_DEF; %1:_(s8) = G_ADD %0, %0");
    run(LLC, &flags, &sum).fails_with(1, "not marked `legalized: true`");
    let marked = sum.replace("body:", "legalized: true\nbody:");
    run(LLC, &flags, marked).fails_with(1, "no rule makes `G_IMPLICIT_DEF` at `s8` legal");
}

#[test]
fn explanations_counts_and_lists_name_the_rules() {
    const RULE: &str = "widen s32 for s16 if uniform";
    let explain = format!("explain {GPU} {BOTH_STAGES} --line 8 -");
    let told = run(GMIR, &explain, sum_of_halves()).ok();
    let own = format!("banks: G_ADD, uniform: {RULE}  [legalize-rules/amdgpu/banks/");
    assert!(told.contains(&own), "{told}");
    assert!(told.contains("banks:   G_ADD, uniform: sgpr"), "{told}");

    let counts = run(LLC, &format!("{GPU} {BOTH_STAGES} -stats"), sum_of_halves()).err;
    assert!(
        counts.contains(&format!("1 banks     - rewrites by {RULE}")),
        "{counts}"
    );

    let list = |cpu| {
        run(
            GMIR,
            &format!("rules list G_FADD -mtriple=amdgcn -mcpu={cpu}"),
            "",
        )
        .ok()
    };
    assert!(list("gfx1200").contains("banks: sgpr"));
    assert!(!list("gfx900").contains("banks: sgpr"));
}

#[test]
fn a_rule_can_be_turned_off_by_its_line() {
    let explain = format!("explain {GPU} {BOTH_STAGES} --line 8 -");
    let told = run(GMIR, &explain, sum_of_halves()).ok();
    let (_, from_rule) = told.split_once("banks: G_ADD").unwrap();
    let place = from_rule.split(['[', ']']).nth(1).unwrap().to_owned();
    let pipeline = crate::support::amdgpu("gfx900").with_passes(&["legalizer", "regbankselect"]);
    let pipeline = pipeline.unwrap().without(&[place], &[]).unwrap();
    let output = pipeline.run_on_text(&sum_of_halves()).unwrap();
    assert!(output.contains("(s16) = G_ADD"), "{output}");
}

/// `gmir rules check` on a target that has only `blocks`.
fn check(blocks: &str, flags: &str) -> Ran {
    let shipped = concat!(
        include_str!("../../legalize-rules/amdgpu/target.rules"),
        include_str!("../../legalize-rules/amdgpu/banks/banks.rules"),
    )
    .replace(",\n", ",");
    let is_needed = |line: &&str| line.starts_with("feature ") || line.starts_with("bank ");
    let head: String = shipped.split_inclusive('\n').filter(is_needed).collect();
    let rules = format!(
        "format 1\ntarget toy\ntriple amdgcn\nword s32\npointers 64\ncpu gfx900\ndefault_cpu gfx900\n{head}{blocks}"
    );
    let folder = folder(&[("toy.rules", &rules), ("generic/none.rules", "format 1\n")]);
    let path = folder.path().display();
    run(
        GMIR,
        &format!("rules check --rules {path} {GPU} {flags}"),
        "",
    )
}

#[test]
fn the_check_finds_wrong_missing_and_dead_rules() {
    let blocks = "G_ADD, G_SUB { legal s32 }
        banks G_SUB { vgpr }
        banks G_ADD {
            (x, y) => (G_SUB x, y) if uniform
            sgpr if uniform
        }";
    let found = check(blocks, "").out;
    for finding in [
        "wrong: banks change the meaning of a uniform `G_ADD",
        "gap: there are no banks for a divergent `G_ADD",
        "never matches: `sgpr if uniform`",
    ] {
        assert!(found.contains(finding), "{finding}\n{found}");
    }
}

#[test]
fn the_check_asks_llc_to_select_each_placement() {
    if has(&["llc-22"]) {
        let blocks = "G_FADD { legal s32 }\nbanks G_FADD {\nsgpr if uniform\nvgpr\n}";
        let found = check(blocks, "--llc").out;
        assert!(
            found.contains("cannot select the banks of a uniform `G_FADD"),
            "{found}"
        );
        assert!(
            !found.contains("cannot select the banks of a divergent"),
            "{found}"
        );
    }
}

/// An intrinsic that the legalizer may keep needs a `banks` block, or a line in `intrinsics.txt`.
#[test]
fn every_intrinsic_of_llvm_is_provided_for() {
    if !has(&["llvm-config-22"]) {
        return;
    }
    let includes = run("llvm-config-22", "--includedir", "").ok();
    let header = format!("{}/llvm/IR/IntrinsicsAMDGPU.h", includes.trim());
    let header = std::fs::read_to_string(header).unwrap();
    let names = header
        .split_whitespace()
        .filter(|it| it.starts_with("llvm.amdgcn."));
    let names: Vec<&str> = names.collect();
    assert!(names.len() > 1000);

    let list = run(GMIR, &format!("rules list {GPU} {}", names.join(" ")), "").ok();
    let (_, sections) = list.split_once('\n').unwrap();
    let mut left = BTreeSet::new();
    for section in sections.split("\n\n") {
        let (heading, rules) = section.split_once('\n').unwrap();
        if rules.lines().any(|it| it.starts_with("  legal")) && !rules.contains("  banks: ") {
            left.extend(heading.split(", ").map(|it| &it["llvm.amdgcn.".len()..]));
        }
    }
    let lines = include_str!("../amdgpu/banks/intrinsics.txt").lines();
    let listed = lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace);
    assert_eq!(left, listed.collect());
}
