//! `gmir explain --why-not`

use crate::support::{GMIR, Ran, folder, function, run};

const RULES: &str = "format 1
pass prelegalizer-combiner
rule probe: (G_MUL nsw sum@(G_ADD x, (const c)), x) => (G_SUB x, c)  if one_use(sum) && value(c) > 4
rule first:  (G_UDIV x, y) => x
rule second: (G_UDIV x, y) => y
pass postlegalizer-combiner
rule late: (G_OR x, y) => (G_UADDSAT x, y)
";

/// `body` starts on line 9, and leaves its value in `%9`.
fn why_not(flags: &str, body: &str) -> Ran {
    let added = folder(&[("combine/own.rules", RULES)]);
    let start = "%0:_(s32) = COPY $w0; %1:_(s32) = COPY $w1; %2:_(s32) = G_CONSTANT i32 3; %3:_(s32) = G_CONSTANT i32 7";
    let flags = format!(
        "explain - -mtriple=aarch64 --add-rules {} --why-not {flags}",
        added.path().display()
    );
    run(
        GMIR,
        &flags,
        function(&format!("{start}; {body}; $w0 = COPY %9")),
    )
}

#[track_caller]
fn says(flags: &str, body: &str, parts: &[&str]) {
    let text = why_not(flags, body).ok();
    let mut rest = &*text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no `{part}` in\n{text}"))
            .1;
    }
}

#[test]
fn it_names_the_part_of_the_pattern_that_fails() {
    let product = "%9:_(s32) = nsw G_MUL %0, %4";
    says(
        "probe",
        &format!("%4:_(s32) = G_XOR %0, %3; {product}"),
        &[
            "fired 0 times",
            "line 10",
            "`(G_ADD x, (const c))` does not match",
        ],
    );
    says(
        "probe",
        &format!("%4:_(s32) = G_ADD %0, %1; {product}"),
        &["`(const c)` does not match `%1:_(s32) = COPY $w1`"],
    );
    says(
        "probe",
        &format!("%4:_(s32) = G_ADD %1, %3; {product}"),
        &["`x` is already `%1"],
    );
    says(
        "probe",
        "%4:_(s32) = G_ADD %0, %3; %9:_(s32) = G_MUL %0, %4",
        &["lacks `nsw`"],
    );
}

#[test]
fn it_names_each_guard_that_fails_with_its_values() {
    let body = "%4:_(s32) = G_ADD %0, %2; %9:_(s32) = nsw G_MUL %4, %0; $w1 = COPY %4";
    says(
        "probe",
        body,
        &[
            "`one_use(sum)` is false; `sum` is `%4",
            "`value(c) > 4` is false (`value(c)` is 3)",
        ],
    );
}

#[test]
fn the_closest_instruction_comes_first() {
    let body = "%4:_(s32) = nsw G_MUL %0, %1; $w1 = COPY %4; %5:_(s32) = G_ADD %0, %2; %9:_(s32) = nsw G_MUL %5, %0";
    says(
        "probe",
        body,
        &["line 12", "the guard fails", "line 9", "does not match"],
    );
    assert!(!why_not("probe --line 9", body).ok().contains("line 12"));
}

#[test]
fn it_tells_of_all_else_that_stops_a_rule() {
    let quotient = "%9:_(s32) = G_UDIV %0, %1";
    says("first", quotient, &["fired 1 time\n"]);
    says("second", quotient, &["it matches, but `first` ["]);
    says("first --disable first,second", quotient, &["is turned off"]);
    says("probe", quotient, &["its passes saw no `G_MUL`"]);
    says(
        "probe -run-pass=legalizer",
        quotient,
        &["is for prelegalizer-combiner, which does not run"],
    );
    says(
        "late",
        "%9:_(s32) = G_OR %0, %1",
        &["the result is not legal here"],
    );
    why_not("prob", quotient).fails_with(2, "`probe`");
}
