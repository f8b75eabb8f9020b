//! What users made with the first release still works. The two folders beside this file are copies from that release,
//! and are never edited.

#[rustfmt::skip]
#[allow(dead_code, deprecated)]
#[path = "rv32i/main.rs"]
mod rv32i;
#[path = "../support/mod.rs"]
mod support;

use support::{GMIR, LLC, function, run};

const RULES: &str = "--rules test/released/legalize-rules";

#[test]
fn its_example_rules_make_calls_that_keep_nothing() {
    let rules = "--rules test/released/rv32i/rules";
    let source = function(
        "%0:_(s32) = COPY $x10; %1:_(s32) = COPY $x11; %2:_(s32) = G_MUL %0, %1;\
         %3:_(s32) = COPY $x12; %4:_(s32) = G_ADD %2, %3; $x10 = COPY %4",
    );
    let legalized = run(LLC, &format!("{rules} -run-pass=legalizer"), &source).ok();
    assert!(
        legalized.contains("&__mulsi3, CustomRegMask()"),
        "{legalized}"
    );
    run(GMIR, &format!("validate --strict {rules} -"), source).ok();
    run(
        GMIR,
        &format!("validate --strict {rules} test/released/rv32i/average.mir"),
        "",
    )
    .ok();
}

#[test]
fn its_amdgpu_rules_legalize_with_the_same_meaning() {
    for cpu in ["tahiti", "bonaire", "fiji", "gfx900"] {
        for file in ["examples/add.mir", "examples/load.mir"] {
            run(
                GMIR,
                &format!(
                    "validate --strict {RULES} -mtriple=amdgcn-mesa-mesa3d -mcpu={cpu} {file}"
                ),
                "",
            )
            .ok();
        }
    }
}

#[test]
fn its_x86_rules_still_call_the_library() {
    let source = function("%0:_(s64) = COPY $xmm0; %1:_(s64) = G_FSIN %0; $xmm0 = COPY %1");
    let target = format!("{RULES} -mtriple=x86_64-linux-gnu");
    let legalized = run(LLC, &format!("{target} -run-pass=legalizer"), &source).ok();
    assert!(legalized.contains("&sin, csr_64"), "{legalized}");
    run(GMIR, &format!("validate --strict {target} -"), source).ok();
}

#[test]
fn its_combiner_rules_still_fire() {
    let source = function(
        "%0:_(s32) = COPY $vgpr0; %1:_(s32) = COPY $vgpr1; %2:_(s32) = G_ADD %0, %1;\
         %3:_(s32) = G_SUB %2, %1; $vgpr0 = COPY %3",
    );
    let passes =
        "-run-pass=prelegalizer-combiner,legalizer,postlegalizer-combiner,amdgpu-valu-combiner";
    let combined = run(
        LLC,
        &format!("{RULES} -mtriple=amdgcn-- -mcpu=gfx900 {passes}"),
        source,
    )
    .ok();
    assert!(combined.contains("$vgpr0 = COPY %0"), "{combined}");
}

#[test]
fn a_legalizer_may_still_be_used_across_a_caught_panic() {
    let rules = gmir::rules::Rules::parse(&[gmir::rules::RuleFile::new(
        "toy.rules",
        "format 1\ntarget toy",
    )])
    .unwrap();
    #[allow(deprecated)]
    let legalizer = gmir::legalize::Legalizer::new(rules.into(), &[]).unwrap();
    let target = std::panic::catch_unwind(|| legalizer.rules().target().to_owned());
    assert_eq!(target.unwrap(), "toy");
}
