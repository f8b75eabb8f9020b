//! What LLVM's translator leaves undone of a target's ABI, and its `calls` declaration asks for.

use hashbrown::HashMap;

use crate::legalize::{Builder, Op};
use crate::mir::{
    Block, Flags, Function, Inst, InstData, Name, Opcode, Operand, Reg, Symbol, low_mask,
};
use crate::rules::Rules;

const LOAD_STACK_GUARD: &str = "LOAD_STACK_GUARD";

impl<'a> Builder<'a> {
    /// The variable that `inst` stands for a load of, if LLVM would not expand it.
    pub(crate) fn stack_guard_read_by(&self, inst: Inst) -> Option<&'a str> {
        let variable = self.legalizer.rules.convention()?.stack_guard.as_deref()?;
        (self.function.opcode_name(inst) == LOAD_STACK_GUARD).then_some(variable)
    }

    /// Puts a plain load of `variable` in the place of `inst`.
    #[cold]
    pub(crate) fn load_stack_guard(&mut self, inst: Inst, variable: &str) {
        let access = self.function.inst(inst).mem();
        let (&[Operand::Reg(guard, _)], Some(access)) = (self.function.operands(inst), access)
        else {
            return self.refuse("it needs one result and a memory operand");
        };
        let symbol = self.symbol_operand(Symbol::global(variable));
        let pointer = self.default_pointer();
        let address = self.op_with(Opcode::GlobalValue, Flags::NONE, pointer, &[symbol]);
        let value = self.reg(self.ty(guard));
        self.emit(&Op::new(Opcode::Load, &[value], &[address.into()]).with_mem(access));
        self.define(guard, value);
    }
}

/// Sets the upper bits of each float that the translator has extended into a `nan_boxed` register.
///
/// The translator leaves them undefined, so this comes before every pass: any might put other bits there.
pub(crate) fn box_narrow_floats(rules: &Rules, function: &mut Function) {
    let registers = rules.convention().map_or(&[][..], |it| &it.nan_boxed);
    if registers.is_empty() {
        return;
    }
    for at in 0..function.layout().len() {
        let block = function.layout()[at];
        let copies = copies_to_box(function, block, registers);
        if copies.is_empty() {
            continue;
        }
        let mut copies = copies.into_iter().peekable();
        for inst in std::mem::take(&mut function.block_mut(block).insts) {
            if let Some(copy) = copies.next_if(|copy| copy.inst == inst) {
                let filling = fill_with_ones(function, &copy);
                function.block_mut(block).insts.extend(filling);
            }
            function.block_mut(block).insts.push(inst);
        }
    }
}

struct NarrowCopy {
    inst: Inst,
    extended: Reg,
    float_bits: u32,
}

/// In order. The translator extends a value in the block that passes it.
fn copies_to_box(function: &Function, block: Block, registers: &[Name]) -> Vec<NarrowCopy> {
    let mut bits_before_extension = HashMap::new();
    let mut copies = Vec::new();
    for &inst in &function.block(block).insts {
        let opcode = function.inst(inst).opcode;
        if opcode != Opcode::Anyext && opcode != Opcode::Copy {
            continue;
        }
        match *function.operands(inst) {
            [Operand::Reg(wide, _), Operand::Reg(narrow, _)] if opcode == Opcode::Anyext => {
                let ty = function.ty(wide);
                if ty.is_scalar() && ty.bits() <= i64::BITS {
                    bits_before_extension.insert(wide, function.ty(narrow).bits());
                }
            }
            [Operand::Physical(register, _), Operand::Reg(extended, _)] => {
                if let Some(&float_bits) = bits_before_extension.get(&extended)
                    && registers.contains(&register)
                {
                    copies.push(NarrowCopy {
                        inst,
                        extended,
                        float_bits,
                    });
                }
            }
            _ => {}
        }
    }
    copies
}

/// Makes `copy` read the result of the instructions returned, which must go before it.
fn fill_with_ones(function: &mut Function, copy: &NarrowCopy) -> [Inst; 2] {
    let ty = function.ty(copy.extended);
    let source = *function.inst(copy.inst);
    let beside_copy = |opcode| InstData {
        origin: source.origin,
        ..InstData::new(opcode)
    };
    let mask = Operand::from(function.add_reg(ty));
    let boxed = Operand::from(function.add_reg(ty));
    function.operands_mut(copy.inst)[1] = boxed;
    let ones = Operand::int(ty.bits(), (!low_mask(copy.float_bits)) as i64);
    let merged = [copy.extended.into(), mask];
    [
        function.make_inst(beside_copy(Opcode::Constant), &[mask], &[ones]),
        function.make_inst(beside_copy(Opcode::Or), &[boxed], &merged),
    ]
}
