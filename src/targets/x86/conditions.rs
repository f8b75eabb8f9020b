//! Branches and selects that read a comparison from the flags.
//!
//! LLVM's selector puts each comparison in a byte register and tests that again. No rule can avoid it: the comparison
//! must stand directly before its reader, and while the legalizer runs, it may still add code at the end of any block.
//! So this runs on the finished function. What it leaves unused, LLVM's selector drops.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::general::{by_size, class_of, is_general};
use crate::mir::{
    Block, Function, Inst, InstData, Marks, Name, Opcode, Operand, Predicate, Reg, Ty, name,
};

/// x86's condition codes. Flipping the low bit of one gives its opposite.
pub(super) const CONDITION_CODES: [(i64, Predicate); 10] = [
    (2, Predicate::Ult),
    (3, Predicate::Uge),
    (4, Predicate::Eq),
    (5, Predicate::Ne),
    (6, Predicate::Ule),
    (7, Predicate::Ugt),
    (12, Predicate::Slt),
    (13, Predicate::Sge),
    (14, Predicate::Sle),
    (15, Predicate::Sgt),
];

pub(super) fn fuse(function: &mut Function) {
    Fuser::new(function).run();
}

/// A `G_ICMP` of two general registers.
#[derive(Clone, Copy)]
struct Comparison {
    code: i64,
    left: Reg,
    right: Reg,
}

struct Fuser<'f> {
    function: &'f mut Function,
    constants: SecondaryMap<Reg, PackedOption<Inst>>,
    /// For the result of a comparison, or an extension or truncation of one: the block that it stands in, and what it
    /// compares. Repeating it in another block would keep two registers live in place of one.
    comparisons: SecondaryMap<Reg, Option<(Block, Comparison)>>,
    /// The new instructions of the block in hand.
    output: Vec<Inst>,
}

impl<'f> Fuser<'f> {
    fn new(function: &'f mut Function) -> Fuser<'f> {
        Fuser {
            function,
            constants: SecondaryMap::new(),
            comparisons: SecondaryMap::new(),
            output: Vec::new(),
        }
    }

    fn run(mut self) {
        for place in 0..self.function.layout().len() {
            let block = self.function.layout()[place];
            let next = self.function.layout().get(place + 1).copied();
            let input = std::mem::take(&mut self.function.block_mut(block).insts);
            self.visit_block(block, next, &input);
            self.function.block_mut(block).insts = std::mem::replace(&mut self.output, input);
            self.output.clear();
        }
    }

    fn visit_block(&mut self, block: Block, next: Option<Block>, input: &[Inst]) {
        // A jump that is all of its block keeps its source line for debuggers.
        let may_fall_through = input.len() > 1;
        for (index, &inst) in input.iter().enumerate() {
            let opcode = self.function.inst(inst).opcode;
            let is_replaced = match opcode {
                Opcode::Brcond
                    if self
                        .branch(block, next, inst, &input[index + 1..])
                        .is_some() =>
                {
                    return;
                }
                Opcode::Select => self.select(block, inst).is_some(),
                Opcode::Br => may_fall_through && self.jump_target(inst) == next,
                _ => {
                    self.note(block, inst, opcode);
                    false
                }
            };
            if !is_replaced {
                self.output.push(inst);
            }
        }
    }

    fn note(&mut self, block: Block, inst: Inst, opcode: Opcode) {
        match (opcode, self.function.operands(inst)) {
            (Opcode::Constant, &[Operand::Reg(def, _), _]) => self.constants[def] = inst.into(),
            (Opcode::Trunc | Opcode::Zext, &[Operand::Reg(def, _), Operand::Reg(source, _)]) => {
                if let Some(known) = self.comparisons[source] {
                    self.comparisons[def] = Some(known);
                }
            }
            (
                Opcode::Icmp,
                &[
                    Operand::Reg(def, _),
                    Operand::Predicate(predicate),
                    Operand::Reg(left, _),
                    Operand::Reg(right, _),
                ],
            ) if is_general(self.function.ty(left), 8) => {
                let row = CONDITION_CODES.iter().find(|row| row.1 == predicate);
                self.comparisons[def] =
                    row.map(|&(code, _)| (block, Comparison { code, left, right }));
            }
            _ => {}
        }
    }

    fn comparison_in(&self, block: Block, condition: Operand) -> Option<Comparison> {
        let (home, comparison) = self.comparisons[condition.reg()?]?;
        (home == block).then_some(comparison)
    }

    fn jump_target(&self, inst: Inst) -> Option<Block> {
        let is_jump = self.function.inst(inst).opcode == Opcode::Br;
        self.function
            .args(inst)
            .first()?
            .block()
            .filter(|_| is_jump)
    }

    /// Replaces a `G_BRCOND`, and the `rest` of its block. With `None`, nothing was changed.
    fn branch(
        &mut self,
        block: Block,
        next: Option<Block>,
        inst: Inst,
        rest: &[Inst],
    ) -> Option<()> {
        let &[condition, Operand::Block(taken)] = self.function.args(inst) else {
            return None;
        };
        let comparison = self.comparison_in(block, condition)?;
        let otherwise = match *rest {
            [] => next?,
            [jump] => self.jump_target(jump)?,
            _ => return None,
        };
        let (code, target) = match Some(taken) == next {
            true => (comparison.code ^ 1, otherwise),
            false => (comparison.code, taken),
        };
        self.compare(inst, comparison);
        let args = [
            target.into(),
            Operand::Imm(code),
            self.flags(Marks::IMPLICIT),
        ];
        self.emit(inst, "JCC_1", &[], &args);
        if Some(taken) != next && Some(otherwise) != next {
            self.output.extend(rest);
        }
        Some(())
    }

    /// Replaces a `G_SELECT`. With `None`, nothing was changed.
    fn select(&mut self, block: Block, inst: Inst) -> Option<()> {
        let &[Operand::Reg(def, _), condition, if_true, if_false] = self.function.operands(inst)
        else {
            return None;
        };
        let ty = Some(self.function.ty(def)).filter(|&ty| is_general(ty, 16))?;
        let comparison = self.comparison_in(block, condition)?;
        let [if_true, if_false] = [if_true.reg()?, if_false.reg()?];
        let args = [
            self.in_class(inst, if_false),
            self.in_class(inst, if_true),
            Operand::Imm(comparison.code),
            self.flags(Marks::IMPLICIT),
        ];
        self.compare(inst, comparison);
        let chosen = self.class_register(ty);
        let name = by_size(ty, ["", "CMOV16rr", "CMOV32rr", "CMOV64rr"]);
        self.emit(inst, name, &[chosen], &args);
        self.emit(inst, "COPY", &[def.into()], &[chosen]);
        Some(())
    }

    /// Sets the flags. Testing a register against itself sets them as comparing it with zero does.
    fn compare(&mut self, reader: Inst, comparison: Comparison) {
        let ty = self.function.ty(comparison.left);
        let left = self.in_class(reader, comparison.left);
        let (names, right) = match self.immediate(comparison.right) {
            Some(0) => (["TEST8rr", "TEST16rr", "TEST32rr", "TEST64rr"], left),
            Some(value) => (
                ["CMP8ri", "CMP16ri", "CMP32ri", "CMP64ri32"],
                Operand::Imm(value),
            ),
            None => (
                ["CMP8rr", "CMP16rr", "CMP32rr", "CMP64rr"],
                self.in_class(reader, comparison.right),
            ),
        };
        let args = [left, right, self.flags(Marks::IMPLICIT_DEF)];
        self.emit(reader, by_size(ty, names), &[], &args);
    }

    /// The value of a constant that an instruction can hold: at most 32 bits, with a sign.
    fn immediate(&self, reg: Reg) -> Option<i64> {
        match *self.function.args(self.constants[reg].expand()?) {
            [Operand::Int { value, .. }] if i32::try_from(value).is_ok() => Some(value),
            _ => None,
        }
    }

    fn class_register(&mut self, ty: Ty) -> Operand {
        let reg = self.function.add_reg(ty);
        self.function.reg_mut(reg).class = Name::new(class_of(ty));
        reg.into()
    }

    fn in_class(&mut self, reader: Inst, value: Reg) -> Operand {
        let copy = self.class_register(self.function.ty(value));
        self.emit(reader, "COPY", &[copy], &[value.into()]);
        copy
    }

    fn flags(&mut self, marks: Marks) -> Operand {
        Operand::Physical(name!("eflags"), marks)
    }

    /// The new instruction takes the debug location of `origin`.
    fn emit(&mut self, origin: Inst, name: &'static str, defs: &[Operand], args: &[Operand]) {
        let mut data = InstData::new(Opcode::Copy);
        if name != "COPY" {
            data.opcode = Opcode::Target;
            data.name = Name::new(name);
        }
        data.origin = self.function.inst(origin).origin;
        self.output.push(self.function.make_inst(data, defs, args));
    }
}
