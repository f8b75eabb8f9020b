//! `gmir validate`: its count, its exceptions, and triples that no back end serves.

use crate::support::{GMIR, Ran, folder, function, has, run, run_in};

/// One function for each verdict but `differs`.
fn validate(comments: &str, flags: &str) -> Ran {
    let functions = [
        (
            "sum",
            "%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_ADD %0, %0; $vgpr0 = COPY %1",
        ),
        (
            "root",
            "%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_FSQRT %0; $vgpr0 = COPY %1",
        ),
        ("nothing", "%0:_(s32) = G_IMPLICIT_DEF; $vgpr0 = COPY %0"),
        (
            "tangent",
            "%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_FTAN %0; $vgpr0 = COPY %1",
        ),
    ];
    let named =
        |(name, body): (&str, &str)| function(body).replace("name: f", &format!("name: {name}"));
    let source = comments.to_owned() + &functions.map(named).concat();
    run(
        GMIR,
        &format!("validate -mtriple=amdgcn -mcpu=fiji - {flags}"),
        source,
    )
}

const EXCUSES: &str =
    "# UNKNOWN: nothing: it has no result\n# REFUSED(fiji, tahiti): tan*: there is no library\n";

#[test]
fn the_verdicts_are_counted() {
    let ran = validate("", "--prove --allow-unknown");
    assert_eq!(
        ran.err,
        "gmir: 1 proved, 1 tested, 2 unknown, 0 differ; 1 of the unknown refused\n"
    );
    ran.ok();
}

#[test]
fn a_function_that_is_not_checked_fails_the_run() {
    validate("", "").fails_with(1, "add `# UNKNOWN: nothing: REASON`");
    validate(&format!("{EXCUSES}# UNKNOWN: sum: stale\n"), "").ok();
    let no_function = "--- |\n  declare void @f()\n...\n";
    run(GMIR, "validate -mtriple=amdgcn -", no_function).fails_with(1, "has no function to check");
}

#[test]
fn a_strict_run_needs_each_exception_and_no_other() {
    validate("", "--strict").fails_with(1, "add `# REFUSED: tangent: REASON`");
    validate(EXCUSES, "--strict").ok();
    validate(&EXCUSES.replace("fiji", "gfx900"), "--strict").fails_with(1, "`tangent` is refused");
    validate(&EXCUSES.replace("fiji", "mine"), "--strict --label mine").ok();
    validate(&format!("{EXCUSES}# UNKNOWN: sum: stale\n"), "--strict")
        .fails_with(1, "-:3: no function `sum` is unknown");
    validate("# UNKNOWN: nothing\n", "--strict")
        .fails_with(2, "expected `# UNKNOWN: NAME, NAME: REASON`");
    validate(EXCUSES, "--must-prove").fails_with(1, "`root` is unproved");
    validate(
        &format!("{EXCUSES}# UNPROVED: root: floats\n"),
        "--must-prove",
    )
    .ok();
}

#[test]
fn any_triple_can_be_checked_against_another_file() {
    let before = function(
        "%0:_(p0) = COPY $r3; %1:_(s64) = G_LOAD %0 :: (load (s64)); %2:_(s32) = G_TRUNC %1; $r3 = COPY %2",
    );
    let layout =
        "--- |\n  target datalayout = \"E-p:32:32\"\n  define void @f() { ret void }\n...\n";
    let low_half = |offset: u32| {
        layout.to_owned()
            + &function(&format!(
                "%0:_(p0) = COPY $r3; %1:_(s32) = G_CONSTANT i32 {offset}; %2:_(p0) = G_PTR_ADD %0, %1;
                %3:_(s32) = G_LOAD %2 :: (load (s32)); $r3 = COPY %3"
            ))
    };
    let folder = folder(&[("before.mir", &before)]);
    let against = |after| {
        run_in(
            folder.path(),
            GMIR,
            "validate -mtriple=powerpc-linux-gnu before.mir --against -",
            after,
        )
    };
    assert_eq!(against(low_half(4)).ok(), "f: tested\n");
    against(low_half(0)).fails_with(1, "f: differs");
    run(GMIR, "validate -mtriple=powerpc-linux-gnu -", &before).fails_with(2, "no back end serves");
}

#[test]
fn llcs_register_banks_keep_the_meaning_of_a_divergent_loop() {
    if !has(&["llc-22"]) {
        return;
    }
    let ir = "define void @steps(ptr addrspace(1) %out, i32 %start) {
entry:
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %more, %loop ]
  %left = phi i32 [ %start, %entry ], [ %half, %loop ]
  %more = add i32 %count, 1
  %half = lshr i32 %left, 1
  %is_done = icmp eq i32 %half, 0
  br i1 %is_done, label %exit, label %loop
exit:
  store i32 %more, ptr addrspace(1) %out
  ret void
}";
    let stopped = |pass: &str| {
        let flags =
            format!("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel -stop-after={pass} -o -");
        run("llc-22", &flags, ir).ok()
    };
    let folder = folder(&[("before.mir", &stopped("legalizer"))]);
    let command = "validate -mcpu=gfx900 before.mir --against -";
    assert_eq!(
        run_in(
            folder.path(),
            GMIR,
            command,
            stopped("amdgpu-regbank-combiner")
        )
        .ok(),
        "steps: tested\n"
    );
}
