//! The verifier's checks of calls and edges, and which of its faults `gmir-llc` lets pass.

use gmir::internal::text::{AnyTarget, parse};

use crate::support::{LLC, function, run};

const VERIFY: &str = "-run-pass=none -verify-machineinstrs";

fn fault(body: &str) -> String {
    let file = parse(&function(body), &AnyTarget).unwrap();
    let fault = file.functions[0].verify().err();
    fault.map(|fault| fault.message).unwrap_or_default()
}

#[test]
fn a_call_sequence_is_whole_and_alone_in_its_block() {
    for (open, close) in [("DOWN", "UP"), ("UP", "DOWN")] {
        let call = |inside: &str| format!("ADJCALLSTACK{open} 0; {inside}; ADJCALLSTACK{close} 0");
        let plain = call("CALL @g");
        assert_eq!(fault(&format!("{plain}; {plain}")), "");
        assert!(fault(&call(&plain)).contains("begins inside another"));
        let split = call("G_BR %bb.1; bb.1:; CALL @g");
        assert!(fault(&split).contains("does not end in its block"));
    }
}

#[test]
fn what_an_early_exit_needs_is_defined_before_it() {
    let invoke = "EH_LABEL <mcsymbol a>; ADJCALLSTACKDOWN 0; CALL @g; LATE ADJCALLSTACKUP 0; EH_LABEL <mcsymbol b>";
    let exits = [
        (invoke, "landing-pad"),
        (
            "INLINEASM_BR &\"\", 1; LATE NOP",
            "inlineasm-br-indirect-target",
        ),
    ];
    let uses = [
        (
            "%1:_(s32) = G_PHI %0, %bb.0",
            "must be defined before the call",
        ),
        ("$r0 = COPY %0", "does not dominate"),
    ];
    let define = "%0:_(s32) = G_CONSTANT i32 1;";
    for (exit, kind) in exits {
        for (user, message) in uses {
            let body = format!(
                "successors: %bb.1, %bb.2; EARLY {exit}; G_BR %bb.1; bb.1:; $r0 = COPY %0; G_BR %bb.1; bb.2 ({kind}):; {user}"
            );
            assert_eq!(
                fault(&body.replace("EARLY", define).replace("LATE", "")),
                ""
            );
            let late = fault(&body.replace("EARLY", "").replace("LATE", define));
            assert!(late.contains(message), "{kind}: {late}");
        }
    }
}

#[test]
fn what_llc_accepts_gets_only_a_warning() {
    let use_first = function("%1:_(s32) = G_ADD %0, %0; %0:_(s32) = COPY $vgpr0; $vgpr0 = COPY %1");
    let stray_branch = function(
        "successors: %bb.1; %0:_(s1) = G_IMPLICIT_DEF; G_BRCOND %0, %bb.2; bb.1:; S_NOP 0; bb.2:",
    );
    let flags = "-mtriple=amdgcn -verify-machineinstrs";
    for (text, message) in [
        (&use_first, "does not dominate"),
        (&stray_branch, "not among the successors"),
    ] {
        let ran = run(LLC, flags, text);
        assert!(
            ran.err.starts_with("warning") && ran.err.contains(message),
            "{}",
            ran.err
        );
        ran.ok();
    }
    let tracked = use_first.replace("body:", "tracksRegLiveness: true\nbody:");
    run(LLC, VERIFY, tracked).fails_with(1, "does not dominate");
}
