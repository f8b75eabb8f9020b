//! gmir-filecheck: its verdicts, beside FileCheck-22's where that is installed, and its messages.

#[path = "../support/mod.rs"]
mod support;

use support::{FILECHECK, LLC, Ran, folder, has, run, run_in};

/// Flags, checks, input, and the exit status.
const CASES: &[(&str, &str, &str, i32)] = &[
    (
        "",
        "CHECK: a\nCHECK-NEXT: b\nCHECK-SAME: c\nCHECK-EMPTY:\n",
        "a\nb c\n\nd",
        0,
    ),
    ("", "CHECK: a\nCHECK-NEXT: b", "a\n\nb", 1),
    ("", "CHECK: a\nCHECK-NOT: b\nCHECK: c", "a b c", 1),
    ("", "CHECK-DAG: b\nCHECK-DAG: a\nCHECK: c", "a b c", 0),
    ("", "CHECK-DAG: a\nCHECK-DAG: a", "a", 1),
    (
        "--allow-deprecated-dag-overlap",
        "CHECK-DAG: a\nCHECK-DAG: a",
        "a",
        0,
    ),
    ("", "CHECK-LABEL: f\nCHECK: x\nCHECK-LABEL: g", "f\ng\nx", 1),
    ("", "CHECK-COUNT-3: a\nCHECK-NOT: a", "a a a", 0),
    ("", "CHECK-COUNT-0: a", "a", 2),
    ("", "CHECK{LITERAL}: [[x]] {{y}}", "[[x]] {{y}}", 0),
    ("", "CHECK: [[X:a|ab]]\nCHECK-SAME: {{^}}c", "abc", 0),
    ("", "CHECK: [[R:r[0-9]]], [[R]]", "r1, r2 r3, r3", 0),
    (
        "",
        "CHECK: [[#%x,N:]]\nCHECK: [[#%d,mul(N,2)+1]]",
        "ff\n511",
        0,
    ),
    ("", "\nCHECK: line [[@LINE+1]]", "line 3", 0),
    ("", "CHECK: [[MISSING]]", "a", 1),
    ("", "CHECK: {{(}}", "a", 2),
    ("", "COM: CHECK: b\nCHECK: a", "a", 0),
    ("", "nothing here", "a", 2),
    ("", "CHECK-NOT: a", "", 2),
    ("--allow-empty", "CHECK-NOT: a", "", 0),
    ("--check-prefixes=A,B", "A: a", "a", 2),
    (
        "--check-prefixes=A,B --allow-unused-prefixes",
        "A: a\nCHECK: b",
        "a",
        0,
    ),
    ("--match-full-lines", "CHECK: a", "a b", 1),
    ("--strict-whitespace", "CHECK: a b", "a  b", 1),
    ("--ignore-case", "CHECK: add", "ADD", 0),
    ("--implicit-check-not=b", "CHECK: a", "a b", 1),
    ("-DX=a -D#N=4", "CHECK: [[X]] [[#N+1]]", "a 5", 0),
    (
        "--enable-var-scope",
        "CHECK: [[X:a]]\nCHECK-LABEL: f\nCHECK: [[X]]",
        "a f a",
        1,
    ),
    ("", "CHECK: a\r\nCHECK-NEXT: b\r\n", "a\r\nb\r\n", 0),
];

fn check(program: &str, flags: &str, checks: &str, input: &str) -> Ran {
    run_in(
        folder(&[("checks", checks)]).path(),
        program,
        &format!("checks {flags}"),
        input,
    )
}

#[test]
fn verdicts() {
    let programs = if has(&["FileCheck-22"]) {
        &[FILECHECK, "FileCheck-22"][..]
    } else {
        &[FILECHECK]
    };
    for (program, &(flags, checks, input, status)) in programs
        .iter()
        .flat_map(|program| CASES.iter().map(move |case| (program, case)))
    {
        assert_eq!(
            check(program, flags, checks, input).code,
            Some(status),
            "{program} {flags}\n{checks}"
        );
    }
}

#[test]
fn a_failure_shows_a_short_diff_with_variables_filled_in() {
    let checks = "CHECK-LABEL: name: f\nCHECK: [[A:%[0-9]+]] = COPY\nCHECK-NEXT: [[B:%[0-9]+]] = G_ADD [[A]]\nCHECK-NEXT: RET [[B]]";
    let ran = check(
        FILECHECK,
        "",
        checks,
        "name: f\n%0 = COPY\n%1 = G_SUB %0\nRET %1\n",
    );
    assert!(
        ran.err.lines().count() < 20 && ran.err.contains("G_ADD %0"),
        "{}",
        ran.err
    );
    ran.fails_with(1, "G_SUB %0");
}

#[test]
fn likely_slips_get_a_warning_and_no_other_status() {
    for slip in ["CHECK-NXET: b", "CHECK-NEXT b"] {
        let ran = check(FILECHECK, "", &format!("; CHECK: a\n; {slip}"), "a");
        assert!(
            ran.code == Some(0) && ran.err.contains("warning"),
            "{slip}: {}",
            ran.err
        );
    }
}

#[test]
fn llvms_filecheck_accepts_generated_checks() {
    if has(&["FileCheck-22"]) {
        for test in support::files("test/amdgpu/load-flat", "mir") {
            let output = run(
                LLC,
                &format!("-mtriple=amdgcn-- -mcpu=fiji {}", test.display()),
                "",
            )
            .ok();
            run(
                "FileCheck-22",
                &format!(
                    "{} --check-prefixes=CHECK,VI --allow-unused-prefixes",
                    test.display()
                ),
                output,
            )
            .ok();
        }
    }
}
