//! What a file says, as the typed values that lowerings and hosts work with.

use gmir::internal::mir::{
    Fragment, Info, JumpTableKind, Name, Operand, Symbol, SymbolKind, TlsModel, Ty, Visibility,
};
use gmir::internal::text::{AnyTarget, File, Style, parse};

fn module(ir: &str) -> File {
    parse(&format!("--- |\n{ir}\n...\n"), &AnyTarget).unwrap()
}

/// The first operand of an instruction that has `text` for it, and the symbol that this names.
fn operand(text: &str) -> (Operand, Option<Symbol>) {
    let source = format!(
        "name: f\nstack:\n  - {{ id: 2, size: 4 }}\nconstants:\n  - {{ id: 3, value: i32 1 }}\nbody: |\n  bb.0:\n    USE {text}\n"
    );
    let function = &parse(&source, &AnyTarget).unwrap().functions[0];
    let operand = function.args(function.insts().next().unwrap())[0];
    (operand, function.symbol(operand))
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
        let symbol = operand(spelling).1.unwrap();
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
    assert_eq!(module.metadata_string(Operand::Metadata(1)), Some("x\""));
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
            "blockaddress(@f, %ir-block.b)",
            1,
        ),
        (
            "target-flags(c) %const.3 + 4",
            SymbolKind::Constant(3),
            "",
            4,
        ),
        ("%stack.2.buffer", SymbolKind::Stack(2), "buffer", 0),
        (
            "<mcsymbol .Ltmp0>",
            SymbolKind::Label,
            "<mcsymbol .Ltmp0>",
            0,
        ),
    ];
    for (text, kind, name, offset) in cases {
        let symbol = operand(text).1.unwrap();
        assert_eq!((symbol.kind, &*symbol.plain_name()), (kind, name));
        assert_eq!(symbol.offset, offset);
        assert_eq!(symbol.to_string(), text);
    }
    for text in ["!3", "csr_64", "%subreg.sub0"] {
        assert_eq!(operand(text).1, None, "{text}");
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
    let (id, entries) = function.jump_tables().next().unwrap();
    assert_eq!(
        function.symbol(table).unwrap().kind,
        SymbolKind::JumpTable(id)
    );
    assert_eq!(entries, [target, pad, target]);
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
    assert_eq!(function.symbol(old), Some(SymbolKind::Constant(0).into()));
    assert_eq!(function.target_info(&["mask"]), Some(Info::Int(16)));
    function.add_pool_constant(pair, &[0xffff_fffe_0000_0007], 8);
    function.add_fixed_stack_object(8, 16, 8);
    function.add_variable_sized_object(16);
    function.frame_mut().has_calls = true;
    function.set_target_info(&["mode", "ieee"], Info::Bool(true));
    function.add_live_in("r1".into(), None);
    function.header_mut().tracks_liveness = true;

    let printed = file.print(Style::Simplified);
    for kept in [
        "stackSize:       48",
        "isImmutable: true",
        "other:           x",
        "<2 x i32> <i32 7, i32 -2>",
    ] {
        assert!(printed.contains(kept), "{printed}");
    }
    let again = &parse(&printed, &AnyTarget).unwrap().functions[0];
    let function = &file.functions[0];
    assert_eq!(again.frame(), function.frame());
    assert_eq!(again.frame().max_align, 16);
    assert_eq!(again.stack_objects(), function.stack_objects());
    let offset = |id| {
        again
            .frame_object(SymbolKind::FixedStack(id))
            .unwrap()
            .offset
    };
    assert_eq!([offset(3), offset(4)], [-8, 16]);
    assert!(again.pool_constants().eq(function.pool_constants()));
    assert_eq!(again.target_info(&["mode", "ieee"]), Some(Info::Bool(true)));
    assert_eq!(again.live_ins(), function.live_ins());
    assert!(
        again
            .block_live_ins(again.layout()[0])
            .eq([Name::new("r1")])
    );
    assert!(again.header().tracks_liveness);
    assert!(
        again
            .stack_objects()
            .iter()
            .any(|it| it.1.is_variable_sized)
    );
}

#[test]
fn only_an_expression_that_computes_nothing_is_typed() {
    let part = Fragment {
        offset: 32,
        bits: 64,
    };
    assert_eq!(
        operand("!DIExpression()").0,
        Operand::Expression(Fragment::WHOLE)
    );
    let fragment = operand("!DIExpression(DW_OP_LLVM_fragment, 32, 64)").0;
    assert_eq!(fragment, Operand::Expression(part));
    let computed = operand("!DIExpression(DW_OP_deref, DW_OP_LLVM_fragment, 32, 64)").0;
    assert!(matches!(computed, Operand::Opaque(_)));
}

#[test]
fn instructions_and_operands_are_small() {
    assert_eq!(size_of::<gmir::mir::InstData>(), 32);
    assert_eq!(size_of::<Operand>(), 16);
}
