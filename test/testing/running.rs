//! The language of RUN lines, and the processes that they start.

use crate::support::{GMIR, folder, has, run, run_in};
use crate::{Suite, assert_has, with_runs};

const LIT: &str = "/usr/lib/llvm-22/bin/lit";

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

/// Each passes only if the line is expanded as LLVM's manual says.
const LIT_LANGUAGE: [(&str, &str); 6] = [
    (
        "define.test",
        "DEFINE: %{word} =
         DEFINE: %{check} = echo a %{word} %%{word} | \\
         DEFINE:   FileCheck %s -DWORD=%{word}
         REDEFINE: %{word} = one
         RUN: %{check}
         REDEFINE: %{word} = two
         RUN: %{check}
         CHECK: a [[WORD]] %{word}",
    ),
    (
        "order.test",
        "DEFINE: %{outer} = %{inner}
         DEFINE: %{inner} = expanded
         RUN: echo '%{outer}' | FileCheck %s
         CHECK: %{inner}",
    ),
    (
        "if.test",
        "RUN: echo %if here && !absent %{a %if absent %{b%} %else %{c%}%} %else %{d%} e | FileCheck %s
         RUN: %if absent %{ false %}
         CHECK: {{^}}a c e",
    ),
    (
        "line.test",
        "RUN: echo %(line) %(line+10) \\
         RUN:   %(line) %(line-1) | FileCheck %s
         CHECK: {{^}}1 11 2 1",
    ),
    (
        "glob.test",
        "RUN: mkdir -p %t && touch %t/b.x %t/a.x %t/c.y
         RUN: echo %t/*.x '%t/*.y' %t/*.z %{s:basename} | FileCheck %s
         CHECK: /a.x {{.*}}/b.x {{.*}}/*.y {{.*}}/*.z glob.test",
    ),
    (
        "features.ll",
        "; REQUIRES: amdgpu-registered-target, target={{.+}}-{{.*}}, he{{r+}}e
         ; UNSUPPORTED: sparc-registered-target, target=sparc{{.*}}
         ; RUN: export A=1 && export B=2
         ; RUN: env -u B printenv | FileCheck %s --implicit-check-not='{{^}}B='
         ; CHECK: {{^}}A=1",
    ),
];

#[test]
fn lits_substitutions_and_features_work() {
    let ran = Suite::of(&LIT_LANGUAGE).gmir("test . --feature here");
    assert_eq!(ran.err, "");
    assert!(ran.ok().starts_with("6 passed in"));
}

#[test]
fn llvms_lit_reads_those_tests_the_same_way() {
    const CONFIG: &str = "import lit.formats
config.test_format = lit.formats.ShTest()
config.suffixes = ['.test', '.ll']
config.substitutions.append(('FileCheck', 'FileCheck-22'))
config.available_features.update(['here', 'amdgpu-registered-target', 'target=x86_64-linux'])";
    if has(&["python3", LIT, "FileCheck-22"]) {
        let folder = folder(&[&LIT_LANGUAGE[..], &[("lit.cfg", CONFIG)]].concat());
        let summary = run_in(folder.path(), "python3", &format!("-B {LIT} ."), "").ok();
        assert_has(&summary, &["Passed: 6"]);
    }
}

#[test]
fn a_faulty_script_gets_a_message_with_its_line() {
    let doubling = (1..40).map(|n| format!("DEFINE: %{{a{n}}} = %{{a{0}}}%{{a{0}}}\n", n - 1));
    let doubling = doubling.collect::<String>() + "RUN: %{a39}";
    let cases = [
        (
            "\nREDEFINE: %{a} = 1\nRUN: true",
            ":2: `%{a}` is not defined",
        ),
        (
            "DEFINE: %{a} =\nDEFINE: %{a} =",
            ":2: `%{a}` is defined already",
        ),
        ("RUN: %if a %{ true", ":1: a branch of `%if` lacks its `%}`"),
        ("RUN: true \\\nXFAIL: *", ":1: no `RUN:` line continues"),
        (
            "REQUIRES: a{{(}}\nRUN: true",
            ":1: `a{{(}}` is not a condition",
        ),
        (&doubling, "past the limit of 1 MiB"),
    ];
    for (text, message) in cases {
        Suite::of(&[("a.test", text)])
            .gmir("test a.test")
            .fails_with(1, message);
    }
    let suite = Suite::of(&[]);
    std::fs::write(suite.0.path().join("a.mir"), b"# RUN: true\n\n# caf\xe9\n").unwrap();
    suite
        .gmir("test .")
        .fails_with(1, "a.mir:3: this is not UTF-8");
}

#[test]
fn any_line_ends_give_the_same_checks_and_stay() {
    let text = with_runs(&[("fiji", "VI")]);
    let expected = Suite::of(&[("a.mir", &text)]).adopt("a.mir");
    for end in ["\r", "\r\n"] {
        let suite = Suite::of(&[("a.mir", &text.replace('\n', end))]);
        assert_eq!(suite.adopt("a.mir"), expected.replace('\n', end));
        let wrong = suite.text("a.mir").replace("= G_ADD %1", "= G_SUB %1");
        Suite::of(&[("a.mir", &wrong)])
            .gmir("test .")
            .fails_with(1, "G_ADD");
    }
}

#[test]
fn checks_that_no_run_line_uses_get_a_warning() {
    let text = "# RUN: echo one | FileCheck %s --check-prefix=USED
                # TODO: more
                # USED: one
                # GFX12: two
                # GFX12-NEXT: three
                # CHECK-NOT: four";
    let ran = Suite::of(&[("a.test", text)]).gmir("test a.test");
    assert_has(
        &ran.err,
        &["a.test:4: no RUN line uses the prefix `GFX12`", "a.test:6:"],
    );
    assert_eq!(ran.err.lines().count(), 2, "{}", ran.err);
    ran.ok();
}

/// Runs a test whose command has started a process of its own, and sees that `stop` leaves neither that nor any file.
/// `hangups` is the flag of `env` that says what SIGHUP does at first.
#[cfg(target_os = "linux")]
fn leaves_nothing(
    hangups: &str,
    timeout: &str,
    stop: impl Fn(&std::process::Child),
) -> std::process::ExitStatus {
    use std::time::Duration;
    let wait_until = |is_done: &dyn Fn() -> bool| {
        let waited = (0..1000).find(|_| {
            std::thread::sleep(Duration::from_millis(20));
            is_done()
        });
        assert!(waited.is_some());
    };
    let text = "RUN: touch %t\nRUN: sh -c 'sleep 600 & echo $! > \"$0\"; wait' %S/pid";
    let suite = Suite::of(&[("a.test", text), ("pid", "")]);
    let scratch = folder(&[]);
    let mut gmir = std::process::Command::new("env")
        .args([hangups, GMIR, "test", "a.test", "--timeout", timeout])
        .current_dir(suite.0.path())
        .env("TMPDIR", scratch.path())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until(&|| suite.text("pid").ends_with('\n'));
    stop(&gmir);
    let status = gmir.wait().unwrap();
    // A process that has ended, but that nothing has waited for, has no command line.
    let sleeper = format!("/proc/{}/cmdline", suite.text("pid").trim());
    wait_until(&|| std::fs::read(&sleeper).unwrap_or_default().is_empty());
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    status
}

#[test]
#[cfg(target_os = "linux")]
fn a_timeout_or_an_interrupt_leaves_no_process_and_no_file() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::os::unix::process::ExitStatusExt;
    let send = |signal| {
        move |gmir: &std::process::Child| kill_process(Pid::from_child(gmir), signal).unwrap()
    };
    // As under `nohup`, the test runs on until its time is up.
    let status = leaves_nothing("--ignore-signal=HUP", "3", send(Signal::HUP));
    assert_eq!(status.code(), Some(1));
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let status = leaves_nothing("--default-signal=HUP", "0", send(signal));
        assert_eq!(status.signal(), Some(signal.as_raw()));
    }
}

#[test]
fn llvms_lit_runs_the_suite() {
    if has(&["python3", LIT]) {
        let binaries = std::path::Path::new(GMIR).parent().unwrap().display();
        let args = format!("-B {LIT} --param binaries={binaries} test/amdgpu/load-flat");
        assert_has(&run("python3", &args, "").ok(), &["Passed"]);
    }
}
