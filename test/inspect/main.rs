//! The tools that look into rules: explain, list, map, check and reduce.

#[cfg(unix)]
mod browser;
mod checking;
#[cfg(unix)]
mod editors;
#[cfg(unix)]
mod map;
#[path = "../support/mod.rs"]
mod support;
mod why_not;

use support::{GMIR, LLC, folder, function, run, run_in};

const SUM: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s16) = G_TRUNC %0; %2:_(s16) = G_ADD %1, %1; %3:_(s32) = G_ANYEXT %2; $vgpr0 = COPY %3";
const RV32I: &str = include_str!("../../examples/rv32i/rules/rv32i.rules");
const WRONG_PRODUCT: &str = "G_MUL { libcall \"__addsi3\" for s32 }\n";

#[test]
fn explain_cites_the_rule_and_shows_what_came_out() {
    let out = run(
        GMIR,
        "explain -mtriple=amdgcn -mcpu=bonaire -",
        function(SUM),
    )
    .ok();
    assert!(
        out.contains("G_ADD s16: widen 0 to s32 -> s32  [legalize-rules/amdgpu/integer.rules:")
            && out.contains("=> %3:_(s32) = G_ADD") | out.contains("(s32) = G_ADD %0, %0"),
        "{out}"
    );
    let json = run(
        GMIR,
        "explain -mtriple=amdgcn -mcpu=bonaire - --line 7 --json",
        function(SUM),
    )
    .ok();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        json["instructions"][0]["decisions"][0]["then"][0]["action"],
        "legal"
    );
    let parting = run(
        GMIR,
        "explain -mtriple=amdgcn -mcpu=bonaire -mcpu=fiji -",
        function(SUM),
    )
    .ok();
    assert!(
        parting.contains("on fiji:\n      G_ADD s16: legal"),
        "{parting}"
    );
}

#[test]
fn explain_covers_every_pass() {
    let explain =
        |flags: &str, body: &str| run(GMIR, &format!("explain {flags} -"), function(body)).ok();
    let legal = "%0:_(s32) = COPY $w0; %1:_(s32) = G_SUB %0, %0; $w0 = COPY %1";
    assert!(explain("-mtriple=aarch64", legal).contains("already legal"));
    let combined = explain(
        "-mtriple=aarch64 -run-pass=prelegalizer-combiner,legalizer",
        legal,
    );
    let wanted = "line 6: %1:_(s32) = G_SUB %0, %0\n    prelegalizer-combiner/combine: rule ";
    assert!(
        combined.contains(wanted) && combined.contains("[legalize-rules/generic/combine/"),
        "{combined}"
    );
    assert!(combined.contains("G_CONSTANT i32 0"), "{combined}");

    // The table keeps this whole. The halves are a later pass's.
    let wide = "%0:_(s64) = COPY $vgpr0_vgpr1; %1:_(s64) = COPY $vgpr2_vgpr3; %2:_(s64) = G_XOR %0, %1; \
        $vgpr0_vgpr1 = COPY %2";
    let flags = "-mtriple=amdgcn -mcpu=gfx900 -run-pass=legalizer,regbankselect --line 7 --json";
    let json: serde_json::Value = serde_json::from_str(&explain(flags, wide)).unwrap();
    let [by_table, by_banks] = [0, 1].map(|index| &json["instructions"][index]);
    assert_eq!(by_table["decisions"][0]["action"], "legal");
    assert!(
        !by_table["output"].to_string().contains("(s32) = G_XOR"),
        "{json}"
    );
    assert!(
        by_banks["pass"]
            .as_str()
            .unwrap()
            .starts_with("regbankselect/")
    );
    assert!(
        by_banks["banks"][0].to_string().contains("amdgpu/banks/"),
        "{json}"
    );
    assert!(
        by_banks["output"].to_string().contains("(s32) = G_XOR"),
        "{json}"
    );
}

#[test]
fn explain_says_why_rules_did_not_match() {
    let rules = folder(&[(
        "toy.rules",
        "format 1\ntarget toy\nfeature half\nG_TRUNC, G_ANYEXT { legal }\nG_ADD {\n legal s16 if half\n}\n",
    )]);
    run_in(rules.path(), GMIR, "explain --rules . -", function(SUM))
        .fails_with(1, "the feature `half` is off");
}

#[test]
fn list_follows_the_subtarget() {
    let legal = |cpu: &str| {
        run(
            GMIR,
            &format!("rules list G_ADD -mtriple=amdgcn -mcpu={cpu}"),
            "",
        )
        .ok()
        .matches("  legal ")
        .count()
    };
    assert_eq!(["bonaire", "fiji", "gfx900"].map(legal), [1, 2, 3]);
    let constants = run(GMIR, "rules list G_CONSTANT -mtriple=amdgcn", "").ok();
    assert!(
        constants.contains("dissolved") && !constants.contains("no rule"),
        "{constants}"
    );
    run(GMIR, "rules list G_ADDD -mtriple=amdgcn", "").fails_with(2, "did you mean `G_ADD`?");
}

#[test]
fn list_shows_the_rules_that_ask_about_the_instruction() {
    let text = "format 1\ntarget toy\nG_ICMP {\n legal if predicate == eq\n refuse \"no\"\n}\n";
    let rules = folder(&[("toy.rules", text)]);
    let out = run_in(rules.path(), GMIR, "rules list icmp --rules .", "").ok();
    assert!(
        out.contains("legal if predicate == eq") && out.contains("refuse"),
        "{out}"
    );
}

#[test]
fn the_lowerings_are_listed_with_their_opcodes() {
    let out = run(GMIR, "rules lowerings", "").ok();
    assert!(out.contains("| `split_access` | `G_LOAD`"), "{out}");
}

fn noisy(culprit: &str) -> String {
    let body = format!(
        "%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_MUL %0, %0; %2:_(s1) = G_TRUNC %1; G_BRCOND %2, %bb.2; bb.1:; %3:_(s32) = G_CTPOP %1; bb.2:; \
        %4:_(s32) = G_PHI %1, %bb.0, %3, %bb.1; %5:_(s32) = {culprit}; %6:_(s32) = G_XOR %5, %1; $vgpr0 = COPY %6"
    );
    function(SUM).replace("name: f", "name: innocent") + &function(&body)
}

#[test]
fn reduce_keeps_a_refusal_and_never_touches_its_input() {
    let folder = folder(&[("big.mir", &noisy("G_FATAN %4"))]);
    let small = run_in(folder.path(), GMIR, "reduce -mtriple=amdgcn big.mir", "").ok();
    assert!(
        small.matches(" = ").count() <= 3
            && small.matches("bb.").count() == 1
            && !small.contains("innocent"),
        "{small}"
    );
    run(LLC, "-mtriple=amdgcn", small).fails_with(1, "G_FATAN");
    run_in(
        folder.path(),
        GMIR,
        "reduce -mtriple=amdgcn big.mir -o ./big.mir",
        "",
    )
    .fails_with(2, "would replace the input");
    run(GMIR, "reduce -mtriple=amdgcn -", function(SUM)).fails_with(2, "nothing to reduce");
}

#[test]
fn reduce_keeps_a_wrong_result_or_a_commands_failure() {
    let rules = folder(&[("toy.rules", &format!("{RV32I}{WRONG_PRODUCT}"))]);
    let small = run_in(rules.path(), GMIR, "reduce --rules . -", noisy("G_ABS %4")).ok();
    assert!(
        small.contains("G_MUL") && small.matches("= G_").count() <= 2,
        "{small}"
    );
    let small = run(
        GMIR,
        &format!("reduce -mtriple=amdgcn - -- {LLC} -mtriple=amdgcn"),
        noisy("G_FTAN %4"),
    )
    .ok();
    assert!(
        small.contains("G_FTAN") && !small.contains("G_MUL"),
        "{small}"
    );
}
