//! The language of `combine/` folders: roots with effects or several results, steps, forms and guards on users.

use gmir::rules::RuleFile;
use gmir::{Backend, Error, Pipeline};

const PASS: &str = "prelegalizer-combiner";

/// The body that `rules` make of `body`, which may read the word `%x` and the pointer `%p`.
fn try_combine(rules: &str, body: &str) -> Result<String, Error> {
    let backend = Backend::new(vec![
        RuleFile::new("toy.rules", "format 1\ntarget toy"),
        RuleFile::new(
            "combine/toy.rules",
            format!("format 1\npass {PASS}\n{rules}"),
        ),
    ]);
    let body = body.replace("; ", "\n    ").replace("  bb.", "bb.");
    let text = format!(
        "name: f\nbody: |\n  bb.0:\n    %x:_(s32) = COPY $r0\n    %p:_(p0) = COPY $r1\n    {body}\n"
    );
    let pipeline = Pipeline::new(&backend, "toy", "", "")?.with_passes(&[PASS])?;
    pipeline.run_on_text(&text)
}

#[track_caller]
fn gives(rules: &str, body: &str, wanted: &str) {
    let output = try_combine(rules, body).unwrap();
    assert!(output.contains(wanted), "no `{wanted}` in {output}");
}

#[test]
fn a_root_may_have_several_results() {
    let rule = "rule doubled: (G_UADDO x, x) => (G_SHL x, 1), (G_ICMP slt, x, 0)";
    let body = "%sum:_(s32), %carry:_(s1) = G_UADDO %x, %x; FAKE_USE %sum, %carry";
    gives(rule, body, "%sum:_(s32) = G_SHL %x");
    gives(rule, body, "%carry:_(s1) = G_ICMP intpred(slt), %x");
}

#[test]
fn an_inner_operation_matches_only_its_first_result() {
    let rule = "rule first: (G_BSWAP (G_UDIVREM x, y)) => (G_BSWAP (G_UDIV x, y))";
    let body = |result| {
        format!(
            "%y:_(s32) = COPY $r2; %q:_(s32), %r:_(s32) = G_UDIVREM %x, %y; %s:_(s32) = G_BSWAP {result}; FAKE_USE %s"
        )
    };
    gives(rule, &body("%q"), "G_UDIV %x");
    gives(rule, &body("%r"), "G_BSWAP %r");
}

#[test]
fn a_plain_access_may_be_a_root() {
    let rule = "rule store: (G_STORE (G_FREEZE x), p) => (G_STORE same_access x, p)";
    let store =
        |kind| format!("%f:_(s32) = G_FREEZE %x; G_STORE %f, %p :: ({kind}store (s32), align 2)");
    gives(
        rule,
        &store(""),
        "G_STORE %x(s32), %p(p0) :: (store (s32), align 2)",
    );
    gives(rule, &store("volatile "), "G_STORE %f");

    let rule = "rule load: (G_SEXTLOAD p) => (G_SEXT_INREG (G_ZEXTLOAD same_access p), [mem_bits])";
    let load = "%v:_(s32) = G_SEXTLOAD %p :: (load (s8)); FAKE_USE %v";
    gives(rule, load, "G_ZEXTLOAD %p(p0) :: (load (s8))");
}

#[test]
fn a_branch_keeps_its_edge() {
    let body = "%c:_(s1) = G_TRUNC %x; %f:_(s1) = G_FREEZE %c; G_BRCOND %f, %bb.1; bb.1:";
    let body = &body.replace("; bb.1:", "\n    bb.1:");
    let rule = "rule thaw: (G_BRCOND (G_FREEZE c), to) => (G_BRCOND c, to)";
    gives(rule, body, "G_BRCOND %c");
    gives(
        "rule lose: (G_BRCOND (G_FREEZE c), to) => c",
        body,
        "G_BRCOND %f",
    );
}

#[test]
fn a_step_names_the_operands_of_a_form() {
    let rules = "form rotated {
            (G_ROTL x, 8) => x, 8  if type(x, s32)
            x             => x, 0  if type(x, s64)
        }
        rule join: (G_BSWAP v) => x, by = rotated(v); (G_ROTR (in_class gpr x), [32 - value(by)])";
    let body = |value| {
        format!(
            "%n:_(s32) = G_CONSTANT i32 8; %v:_(s32) = G_ROTL %x, %n; %s:_(s32) = G_BSWAP {value}; FAKE_USE %s"
        )
    };
    gives(rules, &body("%v"), "G_CONSTANT i32 24");
    gives(rules, &body("%v"), ":gpr(s32) = COPY %x");
    gives(rules, &body("%x"), "G_BSWAP %x");
}

#[test]
fn a_guard_sees_the_maker_and_all_users() {
    let rule = "rule swap: v@(G_BSWAP x) => (G_BITREVERSE x) if made_by(x, COPY) && only_used_by(v, G_STORE)";
    let stored = "%v:_(s32) = G_BSWAP %x; G_STORE %v, %p :: (store (s32))";
    gives(rule, stored, "G_BITREVERSE");
    gives(rule, &format!("{stored}; FAKE_USE %v"), "G_BSWAP");
    gives(&rule.replace("COPY", "G_ADD"), stored, "G_BSWAP");
}

#[test]
fn effects_stay_at_the_root() {
    let faults = [
        ("peepholes unlisted", "no line `peepholes unlisted`"),
        ("rule r: (G_BSWAP (G_LOAD p)) => 0", "only the root"),
        (
            "rule r: (G_PTRTOINT p) => (G_LOAD same_access p)",
            "may become something with effects",
        ),
        (
            "rule r: (G_BSWAP x) => (llvm.trap); x",
            "may become something with effects",
        ),
        ("rule r: (G_BSWAP x) => nothing", "into a value"),
        (
            "form f {\n(G_LOAD p) => p\nx => x\n}",
            "a form has no effects",
        ),
        (
            "peepholes prelegalizer-combiner",
            "both `pass` and `peepholes`",
        ),
    ];
    for (rules, message) in faults {
        let error = try_combine(rules, "").unwrap_err().to_string();
        assert!(error.contains(message), "no `{message}` in {error}");
    }
}
