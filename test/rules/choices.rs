//! Names that a rewrite chooses, and the other means by which rules spell a target's instructions.

use crate::load;
use crate::support::{LLC, Ran, folder, run_in};

const RULES: &str = r#"format 1
target toy
feature wide
choice form { "V" if wide
    "" }
choice size, class, register {
    "8", "bytes", "al"    if t0 == s8
    "16", "halves", "ax"  if t0 == s16
    "32", "words", "eax"  if t0 == s32
}
instruction {form}ADD{size}: {class} reads {register}
instruction SUB16, SUB32: words
instruction SAME, COMPARE: vectors untyped
G_IMPLICIT_DEF{legal}
G_ADD { (x, y) => ${register} = y; ({form}ADD{size} x) }
G_SUB { (x, y) => (SUB{size} x, y) }
G_AND { (x, y) => (SAME (SAME:<2 x s64> x), y) }
G_OR { (x, y) => (G_SEXT (lane_truths:<4 x s1> (COMPARE:t0 x, y))) }
G_XOR { (x, y) => (G_SEXT (lane_truths:<2 x s1> (COMPARE:t0 x, y))) }
G_MUL { (x, y) => (G_TRUNC $rax:s64) }
G_TRUNC, G_SHUFFLE_VECTOR { legal }
instruction READ: words
G_SHL { (x, y) => (READ x); x }
instruction READ: words effects
G_LSHR { (x, y) => (READ x); x }
"#;

fn legalize(flags: &str, opcode: &str, ty: &str) -> Ran {
    let folder = folder(&[("rules/toy.rules", RULES)]);
    let function = format!(
        "---\nname: f\nbody: |\n  bb.0:\n    %x:_({ty}) = COPY $r0\n    %y:_({ty}) = COPY $r1\n    \
         %z:_({ty}) = {opcode} %x, %y\n    $r0 = COPY %z\n...\n"
    );
    let flags = format!("-mtriple=toy --rules rules -run-pass=legalizer {flags} -");
    run_in(folder.path(), LLC, &flags, function)
}

#[track_caller]
fn assert_has(ran: Ran, parts: &[&str]) {
    let output = ran.ok();
    for part in parts {
        assert!(output.contains(part), "no `{part}` in\n{output}");
    }
}

#[test]
fn each_choice_takes_its_first_row_that_holds() {
    let byte = ["$al = COPY %y", "bytes(s8) = ADD8 ", "implicit $al"];
    assert_has(legalize("", "G_ADD", "s8"), &byte);
    let word = ["$eax = COPY %y", "words(s32) = VADD32 ", "implicit $eax"];
    assert_has(legalize("-mattr=+wide", "G_ADD", "s32"), &word);
}

#[test]
fn a_name_that_does_not_exist_is_refused() {
    legalize("", "G_ADD", "s64").fails_with(1, "a choice of the rewrite has no row");
    legalize("", "G_SUB", "s8").fails_with(1, "chooses `SUB8`, which is not declared");
    assert_has(legalize("", "G_SUB", "s16"), &["= SUB16 "]);
}

#[test]
fn untyped_instructions_read_each_other_with_no_copy() {
    let output = legalize("", "G_AND", "<4 x s32>").ok();
    assert_eq!(output.matches(":vectors = SAME ").count(), 2, "{output}");
    assert!(!output.contains("<2 x s64>"), "{output}");
}

#[test]
fn a_mask_is_its_own_extension() {
    let output = legalize("", "G_OR", "<4 x s32>").ok();
    assert!(
        output.contains("COMPARE") && !output.contains("G_"),
        "{output}"
    );
    legalize("", "G_XOR", "<4 x s32>").fails_with(1, "the same number of lanes");
}

#[test]
fn a_register_is_read_at_a_stated_type() {
    assert_has(legalize("", "G_MUL", "s32"), &["(s64) = COPY $rax"]);
}

#[test]
fn a_rule_gets_the_nearest_declaration_above() {
    assert!(!legalize("", "G_SHL", "s32").ok().contains("READ"));
    assert_has(legalize("", "G_LSHR", "s32"), &["READ"]);
}

#[test]
fn mistakes_are_located_and_explained() {
    let cases = [
        (
            "G_ABS { (x) => (ABS{sise} x) }",
            "4:21: unknown choice `sise`; did you mean `size`?",
        ),
        (
            "instruction ABS{size}r: gpr\nG_ABS { (x) => (ABS{size} x) }",
            "5:17: no instruction that this names is declared, such as `ABS8`",
        ),
        (
            "choice size { \"\" }",
            "4:8: the choice `size` is defined twice; the other is at t.rules:2",
        ),
        ("choice a, b { \"A\" }", "4:19: expected `,`, found `}`"),
        ("choice a { }", "4:12: expected a text in quotes, found `}`"),
    ];
    for (text, expected) in cases {
        let text = format!("choice size {{ \"8\" if fast\n\"16\" }}\n{text}");
        let error = load(&text).err().map(|error| error.to_string());
        assert_eq!(error, Some(format!("t.rules:{expected}")));
    }
}

#[test]
fn combinations_are_limited() {
    let choice = |number| format!("choice c{number} {{ \"A\" if fast\n\"B\" }}\n");
    let choices: String = (0..9).map(choice).collect();
    let name: String = (0..9).map(|number| format!("{{c{number}}}")).collect();
    let error = load(&format!("{choices}instruction {name}: gpr")).err();
    assert!(error.unwrap().to_string().contains("more than 256"));
}
