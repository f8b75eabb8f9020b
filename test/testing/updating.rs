//! `gmir update-checks` on gmir's own tests.

use crate::support::{GMIR, folder, has, run, run_in};
use crate::{Suite, assert_has, with_runs};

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
fn comments_and_checks_by_hand_stay() {
    let by_hand = [
        "# RUN: not llc -mtriple=amdgcn -run-pass=legaliser %s 2>&1 | FileCheck %s --check-prefix=ERR\n",
        "# ERR: unknown pass\n",
        "# A comment.\n",
        "# VI-NOT: G_MUL\n",
    ];
    let text = with_runs(&[("fiji", "VI")]) + &by_hand.concat();
    let updated = Suite::of(&[("a.mir", &text)]).adopt("a.mir");
    assert_has(&updated, &by_hand);
    assert_has(&updated, &["; VI-LABEL: name: f"]);

    // One that no longer holds is for a person to look at.
    let broken = updated + "# VI: G_UDIV\n";
    let suite = Suite::of(&[("a.mir", &broken)]);
    suite.gmir("update-checks a.mir").fails_with(2, "G_UDIV");
    assert_eq!(suite.text("a.mir"), broken);
}

#[test]
fn the_first_update_says_which_checks_it_replaces() {
    let text = "# VI-LABEL: name: f\n# VI: G_MUL\n".to_owned() + &with_runs(&[("fiji", "VI")]);
    let suite = Suite::of(&[("a.mir", &text)]);
    let ran = suite.gmir("update-checks a.mir");
    assert_has(&ran.err, &["a.mir:1: checks written by hand"]);
    assert!(!suite.adopt("a.mir").contains("G_MUL"));
}

#[test]
fn a_function_of_ir_gets_checks_whatever_its_name_or_else_a_warning() {
    if !has(&["llc-22"]) {
        return;
    }
    let names = [
        r#""gr\C3\B6\C3\9Fe""#,
        r#""a\22:b\\c d""#,
        r#""\01raw""#,
        r#""a;b""#,
        r#""two\0Alines""#,
    ];
    let define = |name: &str| format!("define i32 @{name}(i32 %x) {{\n  ret i32 %x\n}}\n");
    for flags in ["", "-global-isel -stop-after=irtranslator"] {
        let run = format!("; RUN: llc-22 -mtriple=x86_64 {flags} %s -o - | FileCheck %s\n");
        let text = run + &define("0") + &names.map(define).concat();
        let suite = Suite::of(&[("a.ll", &text)]);
        let warnings = suite.gmir("update-checks a.ll").err;
        assert_has(&warnings, &["a.ll:2: no RUN line prints a function"]);
        let updated = suite.adopt("a.ll");
        for name in names {
            assert_has(&updated, &[&format!("@{name}(i32 %x) {{\n; CHECK-LABEL: ")]);
        }
    }
}
