use super::Editor;
use crate::mir::Opcode::{self, *};
use crate::mir::{Block, Function, Inst, InstData, Marks, Operand, Reg, Ty, name};

/// One block that gives `(x + y) * y` to `$out`, with a debug value of the sum.
struct Sample {
    function: Function,
    block: Block,
    x: Reg,
    y: Reg,
    sum: Reg,
    add: Inst,
    debug: Inst,
    mul: Inst,
}

fn sample() -> Sample {
    let mut function = Function::new("sample");
    let block = function.add_block();
    let [x, y, sum, product] = [Ty::S32; 4].map(|ty| function.add_reg(ty));
    let [input, output] = [name!("in"), name!("out")].map(|it| Operand::Physical(it, Marks::NONE));
    let mut append = |opcode, defs: &[Operand], args: &[Operand]| {
        function.append(block, InstData::new(opcode), defs, args)
    };
    append(Copy, &[x.into()], &[input]);
    append(Constant, &[y.into()], &[Operand::int(32, 7)]);
    let add = append(Add, &[sum.into()], &[x.into(), y.into()]);
    let debug = append(DbgValue, &[], &[sum.into()]);
    let mul = append(Mul, &[product.into()], &[sum.into(), y.into()]);
    append(Copy, &[output], &[product.into()]);
    Sample {
        function,
        block,
        x,
        y,
        sum,
        add,
        debug,
        mul,
    }
}

fn opcodes(function: &Function) -> Vec<Opcode> {
    function.insts().map(|inst| function.opcode(inst)).collect()
}

fn users(editor: &Editor, reg: Reg) -> Vec<Inst> {
    let mut users: Vec<Inst> = editor.users(reg).collect();
    users.sort();
    users.dedup();
    users
}

#[test]
fn answers_hold_after_each_edit_whenever_they_are_first_asked_for() {
    for asks_first in [false, true] {
        let mut s = sample();
        let mut editor = Editor::new(&mut s.function);
        if asks_first {
            assert_eq!(users(&editor, s.y), [s.add, s.mul]);
            assert_eq!(
                (editor.use_count(s.sum), editor.constant(s.y)),
                (1, Some(7))
            );
        }
        editor.replace(s.add, Sub, &[s.x.into(), s.x.into()]);
        let sub = editor.defined_by(s.sum, Sub).unwrap();
        assert_eq!(
            [editor.home(sub), editor.home(s.add)],
            [Some(s.block), None]
        );
        assert_eq!((editor.use_count(s.x), users(&editor, s.x)), (2, vec![sub]));
        editor.set_arg(s.mul, 1, s.x);
        assert_eq!(users(&editor, s.x), [s.mul, sub]);
        assert_eq!((editor.use_count(s.y), users(&editor, s.y)), (0, vec![]));
        editor.replace_uses(s.x, s.y);
        assert_eq!(
            (editor.use_count(s.y), users(&editor, s.y)),
            (3, vec![s.mul, sub])
        );
        editor.finish();
        assert_eq!(opcodes(&s.function), [Constant, Sub, DbgValue, Mul, Copy]);
        assert_eq!(s.function.args(sub), [s.y.into(), s.y.into()]);
        assert_eq!(s.function.arg(s.debug, 0), Some(s.sum));
    }
}

#[test]
fn new_instructions_stand_in_the_order_of_their_places() {
    let mut s = sample();
    let mut editor = Editor::new(&mut s.function);
    let first = editor.insert(s.mul, Trap, &[], &[]);
    editor.insert(s.mul, Debugtrap, &[], &[]);
    editor.insert(first, Fence, &[], &[]);
    editor.insert(editor.end_of(s.block), Br, &[], &[s.block.into()]);
    editor.commit();
    editor.insert(editor.end_of(s.block), Ubsantrap, &[], &[]);
    assert_eq!(editor.inst(first).origin, editor.inst(s.mul).origin);
    editor.finish();
    assert_eq!(
        opcodes(&s.function)[4..],
        [Fence, Trap, Debugtrap, Mul, Copy, Ubsantrap, Br]
    );
}

#[test]
fn what_an_edit_leaves_unused_goes_with_all_that_only_it_used() {
    let mut s = sample();
    let mut editor = Editor::new(&mut s.function);
    editor.compute(s.mul, Freeze, Ty::S32, &[s.sum.into()]);
    editor.set_arg(s.mul, 0, s.y);
    editor.finish();
    assert_eq!(opcodes(&s.function), [Constant, DbgValue, Mul, Copy]);
    assert_eq!(s.function.args(s.debug), [Operand::NO_REGISTER]);
}

#[test]
fn effects_and_registers_of_the_header_stay() {
    let mut s = sample();
    s.function.reg_mut(s.x).in_header = true;
    let mut editor = Editor::new(&mut s.function);
    editor.compute(s.mul, Readcyclecounter, Ty::S64, &[]);
    editor.compute(s.mul, InstData::target("UNKNOWN"), Ty::S32, &[]);
    editor.set_arg(s.mul, 0, s.y);
    editor.drop_all_unused();
    editor.finish();
    assert_eq!(
        opcodes(&s.function),
        [
            Copy,
            Constant,
            DbgValue,
            Readcyclecounter,
            Target,
            Mul,
            Copy
        ]
    );
}

#[test]
fn a_debug_value_loses_a_definition_that_moves_below_it() {
    let mut s = sample();
    let mut editor = Editor::new(&mut s.function);
    editor.insert(s.mul, Add, &[s.sum], &[s.x.into(), s.y.into()]);
    editor.remove(s.add);
    editor.finish();
    assert_eq!(
        opcodes(&s.function),
        [Copy, Constant, DbgValue, Add, Mul, Copy]
    );
    assert_eq!(s.function.args(s.debug), [Operand::NO_REGISTER]);
}

#[test]
fn nothing_is_remembered_of_a_function_that_was_lent() {
    let mut s = sample();
    let mut editor = Editor::new(&mut s.function);
    assert_eq!(users(&editor, s.x), [s.add]);
    editor.lend(|function| function.operands_mut(s.mul)[2] = s.x.into());
    assert_eq!(
        (editor.use_count(s.x), users(&editor, s.x)),
        (2, vec![s.add, s.mul])
    );
    editor.finish();
}

#[test]
fn a_commit_finds_a_replaced_register_that_was_put_in_later() {
    for is_inserted in [false, true] {
        let mut s = sample();
        // With a debug value, a commit would look at every instruction anyway.
        let insts = &mut s.function.block_mut(s.block).insts;
        insts.retain(|&inst| inst != s.debug);
        let mut editor = Editor::new(&mut s.function);
        editor.replace_uses(s.sum, s.x);
        editor.update_args(s.mul);
        match is_inserted {
            true => editor.replace(s.mul, Sub, &[s.y.into(), s.sum.into()]),
            false => editor.set_arg(s.mul, 1, s.sum),
        }
        editor.finish();
        let reads_sum = |inst| s.function.sources(inst).any(|it| it == s.sum);
        assert!(!s.function.insts().any(reads_sum));
    }
}
