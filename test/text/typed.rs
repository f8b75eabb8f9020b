//! What a file says, as the typed values that lowerings and hosts work with.

use gmir::mir::{JumpTableKind, Operand, Symbol, SymbolKind, TlsModel, Visibility};
use gmir::text::{AnyTarget, File, Style, parse};

fn module(ir: &str) -> File {
    parse(&format!("--- |\n{ir}\n...\n"), &AnyTarget).unwrap()
}

#[test]
fn globals_and_flags_are_read() {
    let file = module(
        r#"  target datalayout = "E-p:32:32"
  @"\01a b" = hidden thread_local(initialexec) global [2 x i32] zeroinitializer, section "s]", align 16
  @"\FE" = thread_local constant i8 0
  @"\FF" = protected global i16 0
  declare void @v(i32, ...)
  declare void @w(i32)
  !0 = distinct !{i32 1, !"a,\62", i32 400}
  !1 = !{!"x\22"}"#,
    );
    let module = &file.module;
    assert!(module.is_big_endian());
    let global = |spelling| {
        let symbol = Symbol::from_spelling(spelling).unwrap();
        symbol.global_in(module).unwrap()
    };
    let first = global(r#"@"\01a\20b" + 4"#);
    assert_eq!(first.thread_local, Some(TlsModel::InitialExec));
    assert_eq!(first.visibility, Visibility::Hidden);
    assert_eq!(first.section.as_deref(), Some("s]"));
    assert_eq!((first.size, first.align, first.is_constant), (8, 16, false));
    assert!(global(r#"@"\FE""#).is_constant);
    assert_eq!(global(r#"@"\FF""#).thread_local, None);
    assert!(module.function("v").unwrap().is_variadic);
    assert!(!module.function("w").unwrap().is_variadic);
    assert_eq!(module.flag("a,b"), Some(400));
    assert_eq!(module.metadata_string("!1"), Some("x\""));
}

#[test]
fn symbols_keep_their_spelling() {
    let cases = [
        ("@0", SymbolKind::Global, "0", 0),
        (
            r#"target-flags(a, b) @"x + 1" - 8"#,
            SymbolKind::Global,
            "x + 1",
            -8,
        ),
        (r#"&"a\22b" + 2"#, SymbolKind::External, "a\"b", 2),
        (
            "blockaddress(@f, %ir-block.b) + 1",
            SymbolKind::BlockAddress,
            "",
            1,
        ),
        (
            "target-flags(c) %const.3 + 4",
            SymbolKind::Constant(3),
            "",
            4,
        ),
        ("%stack.2.buffer", SymbolKind::Stack(2), "", 0),
        ("<mcsymbol .Ltmp0>", SymbolKind::Label, "", 0),
    ];
    for (text, kind, name, offset) in cases {
        let symbol = Symbol::from_spelling(text).unwrap();
        assert_eq!((symbol.kind(), symbol.name()), (kind, name));
        assert_eq!(symbol.offset, offset);
        assert_eq!(symbol.to_string(), text);
    }
    for text in ["", "!3", "csr_64", "@x y", "%ir.p"] {
        assert_eq!(Symbol::from_spelling(text), None, "{text}");
    }
}

#[test]
fn jump_tables_and_special_blocks_are_read() {
    let text = "
name: f
jumpTable:
  kind: label-difference32
  entries:
    - id: 0
      blocks: [ '%bb.7', '%bb.1', '%bb.7' ]
body: |
  bb.0:
    %0:_(p0) = G_JUMP_TABLE %jump-table.0
  bb.1 (landing-pad, align 16):
  bb.7.landing-pad (inlineasm-br-indirect-target):
";
    let mut file = parse(text, &AnyTarget).unwrap();
    let function = &mut file.functions[0];
    let &[_, pad, target] = function.layout() else {
        panic!("three blocks");
    };
    let inst = function.insts().next().unwrap();
    let table: Operand = function.args(inst)[0];
    assert!(function.is_from_input(inst));
    assert_eq!(function.jump_table(table), Some(&[target, pad, target][..]));
    assert_eq!(function.jump_table_kind(), JumpTableKind::LabelDifference32);
    assert!(function.is_landing_pad(pad) && !function.is_landing_pad(target));
    assert!(function.is_inline_asm_target(target) && !function.is_inline_asm_target(pad));
    function.set_jump_table_kind(JumpTableKind::BlockAddress);
    let printed = file.print(Style::Full);
    assert!(printed.contains("kind:            block-address\n"));
    assert!(
        printed.contains("[ '%bb.7', '%bb.1', '%bb.7' ]"),
        "{printed}"
    );
}
