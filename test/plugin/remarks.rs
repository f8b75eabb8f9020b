//! The remark that each function gives.

use crate::support::{folder, run};
use crate::{has_plugin_and, library};

/// gmir takes the first function and refuses the second. LLVM's translator gives up on the third.
pub const MIXED: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
define i32 @plain(i32 %a) {
  ret i32 %a
}
define preserve_mostcc i32 @odd(i32 %a) {
  ret i32 %a
}
define i32 @untranslated(i32 %a) {
  callbr void asm "", "!i"() to label %on [label %off]
on:
  ret i32 %a
off:
  ret i32 0
}"#;

fn said(flags: &str) -> String {
    let flags = format!("-load={} -global-isel {flags} -o -", library());
    let ran = run("llc-22", &flags, MIXED);
    assert!(
        ran.code == Some(0) && ran.out.contains("untranslated:"),
        "{}",
        ran.err
    );
    ran.err
}

#[test]
fn falling_back_is_quiet_by_default() {
    if has_plugin_and(&["llc-22"]) {
        assert_eq!(said(""), "");
    }
}

#[test]
fn each_function_gives_one_remark() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let text = said("-pass-remarks=gmir -pass-remarks-missed=gmir");
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.len(), 3, "{text}");
    assert!(lines[0].ends_with("gmir took plain"), "{text}");
    assert!(
        lines[1].contains("left odd to SelectionDAG: ") && lines[1].contains("preserve_mostcc")
    );
    let reason =
        "left untranslated to SelectionDAG: LLVM: unable to translate instruction: callbr: asm";
    assert!(lines[2].ends_with(reason), "{text}");
    // Those who listen to GlobalISel hear of both fallbacks too.
    assert_eq!(
        said("-pass-remarks-missed=gisel.*")
            .matches("remark: ")
            .count(),
        2
    );
}

#[test]
fn optimization_records_hold_the_remarks() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let folder = folder(&[]);
    let record = folder.path().join("mixed.opt.yaml");
    assert_eq!(
        said(&format!("-pass-remarks-output={}", record.display())),
        ""
    );
    let text = std::fs::read_to_string(record).unwrap();
    assert_eq!(text.matches("Name:            Taken").count(), 1, "{text}");
    assert_eq!(
        text.matches("Name:            NotTaken").count(),
        2,
        "{text}"
    );
}
