//! From a plan to instructions.

use super::pass::Pass;
use super::plan::Plan;
use crate::mir::{FloatFormat, Inst, InstData, Marks, Name, Opcode, Operand, Reg, Ty};
use crate::rules::rewrite::{Instruction, Operator};

impl<'a> Pass<'a> {
    /// Emits `plan` in place of `origin`, into `def`, and returns the register that holds it.
    pub fn build(&mut self, plan: &Plan<'a>, origin: Inst, def: Reg, depth: u32) -> Reg {
        let (data, mut args) = match *plan {
            Plan::Existing(reg) => return self.function.current(reg),
            Plan::Bare(_) => (InstData::new(Opcode::ImplicitDef), Vec::new()),
            Plan::Constant {
                ty,
                ref lanes,
                is_float,
            } if ty.is_vector() => {
                let lane = |&bits: &u64| Plan::Constant {
                    ty: ty.lane(),
                    lanes: vec![bits],
                    is_float,
                };
                let lanes: Vec<Plan> = lanes
                    .iter()
                    .cycle()
                    .take(ty.lanes() as usize)
                    .map(lane)
                    .collect();
                (
                    InstData::new(Opcode::BuildVector),
                    self.build_operands(&lanes, origin, depth),
                )
            }
            Plan::Constant {
                ty,
                ref lanes,
                is_float,
            } => scalar_constant(ty, lanes[0], is_float),
            Plan::Operation {
                operator,
                flags,
                ref args,
                ..
            } => {
                let opcode = match operator {
                    Operator::Generic(opcode) => *opcode,
                    Operator::Intrinsic(_) => Opcode::Intrinsic,
                    _ => Opcode::Target,
                };
                (
                    InstData {
                        flags,
                        ..InstData::new(opcode)
                    },
                    self.build_operands(args, origin, depth),
                )
            }
        };
        let held: Vec<Reg> = args.iter().filter_map(|arg| arg.reg()).collect();
        let inst = match plan {
            Plan::Operation {
                operator: Operator::Target(index),
                ..
            } => {
                let instruction = self.combiner.rewrites.instruction(*index);
                self.target_instruction(instruction, data, origin, def, args)
            }
            Plan::Operation {
                operator: Operator::Intrinsic(name),
                ..
            } => {
                args.insert(0, Operand::Intrinsic(Name::new(name)));
                self.make(data, origin, def, &args)
            }
            _ => self.make(data, origin, def, &args),
        };
        for reg in held {
            self.function.release(reg);
        }
        self.visit(inst, depth);
        self.function.current(def)
    }

    /// Counts a use of each at once, so that a value is not dropped while its siblings are built.
    fn build_operands(&mut self, plans: &[Plan<'a>], origin: Inst, depth: u32) -> Vec<Operand> {
        let build_one = |plan: &Plan<'a>| {
            let reg = match *plan {
                Plan::Bare(bare) => return bare,
                Plan::Existing(reg) => self.function.current(reg),
                _ => self.function.add_reg(plan.ty(&self.function)),
            };
            self.function.hold(reg);
            self.build(plan, origin, reg, depth).into()
        };
        plans.iter().map(build_one).collect()
    }

    /// Its registers are copied into and out of their classes. The last instruction is returned, and is still to be looked at.
    fn target_instruction(
        &mut self,
        instruction: &Instruction,
        data: InstData,
        origin: Inst,
        def: Reg,
        mut args: Vec<Operand>,
    ) -> Inst {
        let data = InstData {
            name: Name::new(&instruction.name),
            ..data
        };
        let registers = args.iter_mut().filter_map(|arg| Some((arg.reg()?, arg)));
        for (place, (reg, arg)) in registers.enumerate() {
            let class = instruction.operand_class(place);
            if !class.is_empty() {
                let ty = self.function.ty(reg);
                *arg =
                    self.emit_in_class(InstData::new(Opcode::Copy), origin, (ty, class), &[*arg]);
            }
        }
        for (names, marks) in [
            (&instruction.writes, Marks::IMPLICIT_DEF),
            (&instruction.reads, Marks::IMPLICIT),
        ] {
            args.extend(
                names
                    .iter()
                    .map(|name| Operand::Physical(Name::new(name), marks)),
            );
        }
        if instruction.class.is_empty() {
            return self.make(data, origin, def, &args);
        }
        let result = self.emit_in_class(
            data,
            origin,
            (self.function.ty(def), &instruction.class),
            &args,
        );
        self.make(InstData::new(Opcode::Copy), origin, def, &[result])
    }

    fn emit_in_class(
        &mut self,
        data: InstData,
        origin: Inst,
        (ty, class): (Ty, &str),
        args: &[Operand],
    ) -> Operand {
        let reg = self.function.reg_in_class(ty, Name::new(class));
        let inst = self.make(data, origin, reg, args);
        self.visit(inst, 0);
        reg.into()
    }
}

fn scalar_constant(ty: Ty, bits: u64, is_float: bool) -> (InstData, Vec<Operand>) {
    match FloatFormat::of_width(ty.bits()).filter(|_| is_float) {
        Some(format) => (
            InstData::new(Opcode::Fconstant),
            vec![Operand::Float { format, bits }],
        ),
        None => (
            InstData::new(Opcode::Constant),
            vec![Operand::int(ty.bits(), bits as i64)],
        ),
    }
}
