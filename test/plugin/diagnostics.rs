//! Refusals, warnings and errors, as LLVM's diagnostics.

use crate::{GFX9, binary, has_plugin_and, llc, rules, rules_flag};

const LOCATED: &str = r#"
define i32 @f(i32 %a, i32 %b) !dbg !3 {
  %r = add i32 %a, %b, !dbg !4
  ret i32 %r
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "sum.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 1, unit: !1, type: !DISubroutineType(types: !{}))
!4 = !DILocation(line: 7, column: 9, scope: !3)
"#;

#[test]
fn a_refusal_follows_the_abort_flag() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let folder = rules("G_ADD {\nrefuse \"no adder\"\n}");
    let with_abort = |mode| {
        let flags = format!("{} -global-isel-abort={mode}", rules_flag(&folder));
        llc(&flags, LOCATED)
    };
    let [silent, fatal, warned] = [0, 1, 2].map(with_abort);
    for told in [&fatal, &warned] {
        assert!(told.err.contains("sum.c:7:9"), "{}", told.err);
        assert!(told.err.contains("no adder"), "{}", told.err);
    }
    assert_eq!(silent.err, "");
    assert!(warned.err.contains("fallback path for f"));
    fatal.fails_with(1, "gmir: cannot legalize `G_ADD`");
    assert!(silent.ok().contains("v_add_u32"));
    assert!(warned.ok().contains("v_add_u32"));
}

#[test]
fn faulty_rules_and_flags_are_errors() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let sum = binary("add", "i32");
    let misspelled = rules("G_ADD {\nlegl s32\n}");
    llc(&rules_flag(&misspelled), &sum).fails_with(1, "toy.rules:10");
    let cases = [
        ("-gmir-rules=missing", "missing"),
        ("-gmir-passes=legaliser", "did you mean `legalizer`?"),
        ("-gmir-validate-llvm=legaliser", "cannot validate the pass"),
    ];
    for (flag, message) in cases {
        llc(&format!("{GFX9} {flag}"), &sum).fails_with(1, message);
    }
}

#[test]
fn a_choice_of_passes_keeps_the_repairs_or_warns() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let join = "define i32 @f(i1 %c) {\nentry:\nbr i1 %c, label %a, label %b\n\
        a:\ncall void asm sideeffect \"\", \"\"()\nbr label %b\n\
        b:\n%r = phi i32 [1, %entry], [2, %a]\nret i32 %r\n}\n";
    let with = |passes| {
        llc(
            &format!("{GFX9} -gmir-passes={passes} -stop-after=legalizer"),
            join,
        )
    };
    for passes in ["legalizer", "legalize", "legalizer,lower-pressure"] {
        let ran = with(passes);
        assert_eq!(ran.err, "");
        assert!(ran.ok().contains(":vgpr(s32) = G_PHI"), "{passes}");
    }
    for passes in ["prelegalizer-combiner", "legalizer,prelegalizer-combiner"] {
        assert!(with(passes).err.contains("may give wrong code"), "{passes}");
    }
}

#[test]
fn explanations_go_to_standard_error() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let sum = binary("add", "i64");
    let explained = llc(&format!("{GFX9} -gmir-explain"), &sum);
    for part in ["G_ADD", "integer.rules:", "G_UADDO"] {
        assert!(explained.err.contains(part), "{}", explained.err);
    }
    assert_eq!(explained.ok(), llc(GFX9, &sum).ok());
}
