use std::process::{Command, Stdio};

use crate::support::{GMIR, LLC, folder, function, run, run_in};

const REFUSED: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s32) = G_FATAN %0; $vgpr0 = COPY %1";

fn many(count: usize) -> String {
    let one = |number| {
        function(&format!(
            "%0:_(s64) = COPY $vgpr0_vgpr1; %1:_(s64) = G_CONSTANT i64 {number}; %2:_(s64) = G_MUL %0, %1; $vgpr0_vgpr1 = COPY %2"
        ))
    };
    (0..count)
        .map(|number| one(number).replace("name: f", &format!("name: f{number}")))
        .collect()
}

#[test]
fn flags_take_one_dash_or_two_and_a_blank_or_a_sign() {
    let expected = run(
        LLC,
        "-mtriple=amdgcn-- -mcpu=fiji -run-pass=legalizer",
        many(9),
    )
    .ok();
    let others = [
        "--mtriple amdgcn-- --mcpu=fiji -O2 -x mir -global-isel -o - -",
        "-march=amdgcn -mcpu gfx803 -run-pass none -run-pass legalizer -mattr -xnack",
    ];
    others
        .into_iter()
        .for_each(|flags| assert_eq!(run(LLC, flags, many(9)).ok(), expected));
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let [one, several] =
        [1, 5].map(|threads| run(LLC, &format!("-mtriple=amdgcn -j{threads}"), many(5000)).ok());
    assert!(one == several && one.matches("legalized:       true").count() == 5000);
}

#[test]
fn a_refusal_stops_warns_or_is_silent() {
    run(LLC, "-mtriple=amdgcn", function(REFUSED))
        .fails_with(1, "cannot legalize `G_FATAN` at `s32`");
    for (mode, warns) in [(0, false), (2, true)] {
        let ran = run(
            LLC,
            &format!("-mtriple=amdgcn -global-isel-abort={mode}"),
            function(REFUSED),
        );
        assert_eq!(ran.err.contains("warning: cannot legalize"), warns);
        let marked = ran.ok();
        assert!(marked.contains("failedISel:      true") && marked.contains("G_FATAN"));
        assert_eq!(run(LLC, "-mtriple=amdgcn", &marked).ok(), marked);
    }
}

#[test]
fn an_output_file_is_whole_or_untouched() {
    let folder = folder(&[
        ("out.mir", "old"),
        ("bad.mir", &(many(2000) + &function(REFUSED))),
        ("good.mir", &many(2)),
    ]);
    run_in(folder.path(), LLC, "-mtriple=amdgcn bad.mir -o out.mir", "").fails_with(1, "bad.mir:");
    assert_eq!(
        std::fs::read_to_string(folder.path().join("out.mir")).unwrap(),
        "old"
    );
    run_in(
        folder.path(),
        LLC,
        "-mtriple=amdgcn good.mir -o good.mir",
        "",
    )
    .ok();
    assert!(
        std::fs::read_to_string(folder.path().join("good.mir"))
            .unwrap()
            .contains("legalized:       true")
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    run(LLC, "-mtriple=amdgcn -o /dev/full", many(2)).fails_with(1, "cannot write");
    let folder = folder(&[("many.mir", &many(5000))]);
    let mut command = Command::new(LLC);
    let mut child = command
        .current_dir(folder.path())
        .args(["-mtriple=amdgcn", "many.mir"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_misspelling_gets_the_nearest_name() {
    run(LLC, "-mtriple=amdgcn -mcpu=fijj", many(1)).fails_with(1, "did you mean `fiji`?");
    run(LLC, "-mtriple=amdgcn -mcpu=z80", many(1)).fails_with(1, "the known CPUs are");
    run(LLC, "-mtriple=amdgcn -run-pass=legaliser", many(1))
        .fails_with(1, "did you mean `legalizer`?");
    run(LLC, "-mtriple=amdgnc--", many(1)).fails_with(1, "did you mean `amdgcn`?");
    run(LLC, "-mtripel=amdgcn", many(1)).fails_with(2, "--mtriple");
    run(GMIR, "validat", "").fails_with(2, "validate");
    run(LLC, "", many(1)).fails_with(1, "give `-mtriple`");
}

#[test]
fn a_function_can_name_its_own_subtarget() {
    let module = "--- |\n  target triple = \"amdgcn--\"\n  define void @f() \"target-cpu\"=\"fiji\" { ret void }\n...\n";
    let add = function(
        "%0:_(s32) = COPY $vgpr0; %1:_(s16) = G_TRUNC %0; %2:_(s16) = G_ADD %1, %1; %3:_(s32) = G_ANYEXT %2; $vgpr0 = COPY %3",
    );
    assert!(
        run(LLC, "-mcpu=bonaire", format!("{module}{add}"))
            .ok()
            .contains("(s16) = G_ADD")
    );
    assert!(
        run(LLC, "-mtriple=amdgcn -mcpu=bonaire", add)
            .ok()
            .contains("(s32) = G_ADD")
    );
}

#[test]
fn reports_go_to_standard_error() {
    let ran = run(
        LLC,
        "-mtriple=amdgcn -time-passes -stats -debug-only=legalizer",
        many(4),
    );
    assert!(
        regex::Regex::new(r"(?m)^\d+\.\d{4,}  Legalizer$")
            .unwrap()
            .is_match(&ran.err),
        "{}",
        ran.err
    );
    assert!(
        ran.err.contains("4 legalizer - functions legalized")
            && ran.err.contains("G_MUL s64: narrow 0 to s32"),
        "{}",
        ran.err
    );
    assert_eq!(ran.ok(), run(LLC, "-mtriple=amdgcn", many(4)).ok());
}

#[test]
fn flags_of_llc_are_passed_over_honoured_or_refused() {
    let expected = run(LLC, "-mtriple=amdgcn", many(1)).ok();
    let idle = "-allow-ginsert-as-artifact=0 --amdgpu-enable-vopd -fp-contract fast -emulated-tls=0 \
                -start-before=legalizer -stop-after=legalizer";
    assert_eq!(
        run(LLC, &format!("-mtriple=amdgcn {idle} -"), many(1)).ok(),
        expected
    );
    run(LLC, "-mtriple=amdgcn -emulated-tls", many(1))
        .fails_with(2, "does not support `-emulated-tls");
    run(LLC, "-mtriple=amdgcn -stop-after=regbankselect", many(1)).fails_with(2, "regbankselect");

    // Up to version 4, an aperture is read through the queue pointer.
    let cast =
        function("%0:_(p3) = COPY $vgpr0; %1:_(p0) = G_ADDRSPACE_CAST %0; $vgpr0_vgpr1 = COPY %1");
    let inputs = "machineFunctionInfo:
  argumentInfo:
    queuePtr: { reg: '$sgpr4_sgpr5' }
    implicitArgPtr: { reg: '$sgpr8_sgpr9' }
body:";
    for (version, input) in [(4, "= COPY $sgpr4_sgpr5"), (5, "= COPY $sgpr8_sgpr9")] {
        let flags =
            format!("-mtriple=amdgcn--amdhsa -mcpu=fiji -amdhsa-code-object-version={version}");
        let out = run(LLC, &flags, cast.replace("body:", inputs)).ok();
        assert!(out.contains(input), "{out}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_descriptor_is_written_in_place() {
    let script =
        format!("(echo before; '{LLC}' -mtriple=amdgcn a.mir -o /dev/stdout; echo after) > log");
    let folder = folder(&[("a.mir", &many(1)), ("script", &script)]);
    run_in(folder.path(), "sh", "script", "").ok();
    let output = run(LLC, "-mtriple=amdgcn", many(1)).ok();
    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    assert_eq!(log, format!("before\n{output}after\n"));
}

#[test]
fn a_run_that_is_killed_leaves_no_file() {
    let folder = folder(&[]);
    let mut child = Command::new(LLC)
        .current_dir(folder.path())
        .args(["-mtriple=amdgcn", "-o", "out.mir"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // More than a pipe holds, so the run is under way when the write returns.
    let input = child.stdin.as_mut().unwrap();
    std::io::Write::write_all(input, many(5000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_labels_of_an_invoke_get_names_and_a_warning() {
    let invoke = function(
        "successors: %bb.1; EH_LABEL <mcsymbol >; S_NOP 0; EH_LABEL <mcsymbol >; bb.1 (landing-pad):; EH_LABEL <mcsymbol >",
    );
    let input = invoke.replace("name: f", "name: g") + &invoke;
    let ran = run(LLC, "-mtriple=amdgcn", &input);
    assert!(ran.err.contains("exception table"), "{}", ran.err);
    let out = ran.ok();
    let labels = out.lines().filter(|line| line.contains("<mcsymbol .L"));
    assert_eq!(labels.collect::<std::collections::HashSet<_>>().len(), 6);
    let untouched = run(LLC, "-mtriple=amdgcn -run-pass=none", input).ok();
    assert_eq!(untouched.matches("<mcsymbol >").count(), 6);
}
