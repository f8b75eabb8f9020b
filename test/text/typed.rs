//! What a file says, as the typed values that lowerings and hosts work with.

use gmir::mir::{Info, JumpTableKind, Operand, Symbol, SymbolKind, TlsModel, Ty, Visibility};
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
  !1 = !{!"x\22"}
  !2 = !{i32 1, !"target-abi", !"lp64d"}"#,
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
    assert_eq!(module.string_flag("target-abi"), Some("lp64d"));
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

#[test]
fn typed_edits_are_merged_into_what_was_read() {
    let text = "
name: f
frameInfo: { stackSize: 48, maxAlignment: 4 }
fixedStack:
  - { id: 3, offset: -8, size: 4, alignment: 4, isImmutable: true }
constants:
  - { id: 0, value: '<2 x float> <float 1.0, float -2.0>', alignment: 8 }
machineFunctionInfo: { mode: { ieee: false }, mask: 0x10, other: x }
body: |
  bb.0:
";
    let mut file = parse(text, &AnyTarget).unwrap();
    let function = &mut file.functions[0];
    let pair = Ty::vector(2, Ty::S32);
    let old = function.add_pool_constant(pair, &[0xc000_0000_3f80_0000], 8);
    assert_eq!(function.symbol(old), Some(Symbol::constant(0)));
    assert_eq!(function.target_info(&["mask"]), Some(Info::Int(16)));
    function.add_pool_constant(pair, &[0xffff_fffe_0000_0007], 8);
    function.add_fixed_stack_object(8, 16, 8);
    function.add_variable_sized_object(16);
    function.frame_mut().has_calls = true;
    function.set_target_info(&["mode", "ieee"], Info::Bool(true));
    function.add_live_in("r1", None);
    function.header_mut().tracks_liveness = true;

    // Access by key sees the typed edits, and the reverse.
    let has_calls = function.header_value(&["frameInfo", "hasCalls"]);
    assert_eq!(has_calls.as_deref(), Some("true"));
    function.set_header_value(&["frameInfo", "adjustsStack"], "true");
    assert!(function.frame().adjusts_stack && function.frame().has_calls);

    let printed = file.print(Style::Simplified);
    for kept in [
        "stackSize:       48",
        "isImmutable: true",
        "other:           x",
    ] {
        assert!(printed.contains(kept), "{printed}");
    }
    let again = &parse(&printed, &AnyTarget).unwrap().functions[0];
    let function = &file.functions[0];
    assert_eq!(again.frame(), function.frame());
    assert_eq!(again.frame().max_align, 16);
    assert_eq!(again.stack_objects(), function.stack_objects());
    assert_eq!(again.stack_object("%fixed-stack.3").unwrap().offset, -8);
    assert_eq!(again.stack_object("%fixed-stack.4").unwrap().offset, 16);
    assert!(again.pool_constants().eq(function.pool_constants()));
    assert_eq!(
        again.constant("%const.1").unwrap(),
        "<2 x i32> <i32 7, i32 -2>"
    );
    assert_eq!(again.target_info(&["mode", "ieee"]), Some(Info::Bool(true)));
    assert_eq!(again.live_ins(), function.live_ins());
    assert!(again.block_live_ins(again.layout()[0]).eq(["r1"]));
    assert!(again.header().tracks_liveness && again.has_variable_sized_objects());
}

#[test]
fn debug_locations_and_expressions_are_typed() {
    let text = "
name: f
body: |
  bb.0:
    DBG_VALUE 1, $noreg, !5, !DIExpression(DW_OP_deref, DW_OP_LLVM_fragment, 32, 64), pcsections !2, debug-location !7
";
    let mut file = parse(text, &AnyTarget).unwrap();
    let function = &mut file.functions[0];
    let inst = function.insts().next().unwrap();
    assert_eq!(function.debug_location(inst), Some(7));
    let expression = function.debug_expression(function.args(inst)[3]).unwrap();
    assert_eq!(expression.operations, ["DW_OP_deref"]);
    assert_eq!(
        expression.fragment.map(|it| (it.offset, it.bits)),
        Some((32, 64))
    );
    function.operands_mut(inst)[3] = function.add_debug_expression(&expression.with_fragment(0, 8));
    function.set_debug_location(inst, Some(9));
    let expected = "(DW_OP_deref, DW_OP_LLVM_fragment, 0, 8), pcsections !2, debug-location !9";
    assert!(function.quote(inst).ends_with(expected));
}
