//! The test runner and the check updater.

#[path = "../support/mod.rs"]
mod support;

use support::{GMIR, folder, function, has, run, run_in};

const ADD: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s16) = G_TRUNC %0; %2:_(s16) = G_ADD %1, %1; %3:_(s32) = G_ANYEXT %2; $vgpr0 = COPY %3";

fn with_runs(runs: &[(&str, &str)]) -> String {
    let line = |(cpu, prefixes): &(&str, &str)| {
        format!(
            "# RUN: llc -mtriple=amdgcn -mcpu={cpu} %s | FileCheck %s --check-prefixes={prefixes} --allow-unused-prefixes\n"
        )
    };
    runs.iter().map(line).collect::<String>() + &function(ADD)
}

#[test]
fn run_lines_pass_fail_and_are_skipped() {
    let folder = folder(&[
        (
            "pipes.test",
            "RUN: echo one > %t && not false && \\\nRUN:   cat %t | FileCheck %s\nCHECK: one",
        ),
        (
            "a b/blank in path.test",
            "RUN: echo two | FileCheck %s\nCHECK: two",
        ),
        (
            "fails.test",
            "RUN: echo one | FileCheck %s --check-prefix=VI\nVI: other",
        ),
        ("expected.test", "XFAIL: *\nRUN: false"),
        ("skipped.test", "REQUIRES: no-such-program\nRUN: false"),
    ]);
    let ran = run_in(folder.path(), GMIR, "test . --junit results.xml", "");
    assert!(
        ran.out.contains("fails.test") && ran.out.contains("VI") && !ran.out.contains("pipes.test"),
        "{}",
        ran.out
    );
    assert_eq!(ran.code, Some(1));
    let junit = std::fs::read_to_string(folder.path().join("results.xml")).unwrap();
    assert_eq!(
        [
            junit.matches("<testcase").count(),
            junit.matches("<failure").count(),
            junit.matches("<skipped").count()
        ],
        [5, 1, 1],
        "{junit}"
    );
    run_in(
        folder.path(),
        GMIR,
        "test . --filter pipes|blank|expected",
        "",
    )
    .ok();
    let listed: usize = (1..=2)
        .map(|shard| {
            run_in(
                folder.path(),
                GMIR,
                &format!("test . --list --shard {shard}/2"),
                "",
            )
            .ok()
            .lines()
            .count()
        })
        .sum();
    assert_eq!(listed, 5);
}

#[test]
fn a_test_that_hangs_is_stopped() {
    assert_eq!(
        run_in(
            folder(&[("hangs.test", "RUN: sleep 600")]).path(),
            GMIR,
            "test . --timeout 1",
            ""
        )
        .code,
        Some(1)
    );
}

#[test]
fn equal_outputs_share_checks_and_a_second_update_changes_nothing() {
    let folder = folder(&[(
        "add.mir",
        &with_runs(&[
            ("bonaire", "CI"),
            ("fiji", "HALF,VI"),
            ("gfx900", "HALF,GFX9"),
        ]),
    )]);
    let gmir = |args| run_in(folder.path(), GMIR, args, "");
    let text = || std::fs::read_to_string(folder.path().join("add.mir")).unwrap();
    let before = text();
    assert!(gmir("update-checks --check add.mir").code == Some(1) && text() == before);
    gmir("update-checks add.mir").ok();
    let updated = text();
    assert!(
        updated.contains("; HALF-NEXT: [[ADD:%[0-9]+]]:_(s16) = G_ADD")
            && updated.contains("; CI-LABEL")
            && !updated.contains("; VI"),
        "{updated}"
    );
    gmir("update-checks add.mir").ok();
    assert_eq!(text(), updated);
    gmir("test add.mir").ok();
}

#[test]
fn conflicting_prefixes_are_an_error_and_lose_nothing() {
    let original = with_runs(&[("bonaire", "BOTH"), ("fiji", "BOTH")])
        .replace("  bb.0:\n", "  bb.0:\n    ; BOTH: G_ADD\n");
    let folder = folder(&[("add.mir", &original)]);
    run_in(folder.path(), GMIR, "update-checks add.mir", "")
        .fails_with(1, "the RUN lines at 1, 2 share a prefix but differ in `f`");
    assert_eq!(
        std::fs::read_to_string(folder.path().join("add.mir")).unwrap(),
        original
    );
}

#[test]
fn the_suites_checks_are_current() {
    run(GMIR, "update-checks --check test", "").ok();
}

#[test]
fn llvms_lit_runs_the_suite() {
    const LIT: &str = "/usr/lib/llvm-22/bin/lit";
    if has(&["python3", LIT]) {
        let binaries = std::path::Path::new(GMIR).parent().unwrap().display();
        assert!(
            run(
                "python3",
                &format!("-B {LIT} --param binaries={binaries} test/amdgpu/load-flat"),
                ""
            )
            .ok()
            .contains("Passed")
        );
    }
}
