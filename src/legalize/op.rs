//! An operation on its way through the builder.

use smallvec::SmallVec;

use crate::mir::{Flags, Function, Inst, Mem, Opcode, Operand, Predicate, Reg, Slot};

use crate::rules::rewrite::Root;

/// An instruction that is not yet emitted. Its registers may be views, of any type.
///
/// The accessors panic where the opcode has no such operand, as slices do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Op {
    /// What it does.
    pub opcode: Opcode,
    /// Such as `nsw` and the fast-math flags.
    pub flags: Flags,
    /// Its memory operand, or the first of two.
    pub mem: Option<Mem>,
    /// A copy's second memory operand, which follows the first in the function's pool.
    pub(super) has_second_mem: bool,
    pub(super) defs: SmallVec<[Reg; 2]>,
    pub(super) args: SmallVec<[Operand; 3]>,
}

impl Clone for Op {
    /// A derived clone would copy the operands one by one.
    #[inline]
    fn clone(&self) -> Op {
        Op {
            defs: SmallVec::from_slice(&self.defs),
            args: SmallVec::from_slice(&self.args),
            ..*self
        }
    }
}

impl Op {
    /// An intrinsic's name is its first argument.
    #[inline]
    pub fn new(opcode: Opcode, defs: &[Reg], args: &[Operand]) -> Op {
        let defs = SmallVec::from_slice(defs);
        let args = SmallVec::from_slice(args);
        Op {
            opcode,
            flags: Flags::NONE,
            mem: None,
            has_second_mem: false,
            defs,
            args,
        }
    }

    #[inline(always)]
    pub(super) fn of(function: &Function, inst: Inst) -> Op {
        let data = function.inst(inst);
        let defs = match *function.defs(inst) {
            [Operand::Reg(def, _)] => SmallVec::from_buf_and_len([def; 2], 1),
            ref several => several.iter().filter_map(|def| def.reg()).collect(),
        };
        Op {
            opcode: data.opcode,
            flags: data.flags,
            mem: data.mem(),
            has_second_mem: data.mem_count > 1,
            defs,
            args: SmallVec::from_slice(function.args(inst)),
        }
    }

    /// The operation as guards see it.
    pub(super) fn root(&self) -> Root {
        Root::new(self.opcode, self.flags, &self.args, self.mem)
    }

    /// The same operation with these flags in place of its own.
    pub fn with_flags(self, flags: Flags) -> Op {
        Op { flags, ..self }
    }

    /// The same operation with this one memory operand.
    #[doc(hidden)]
    pub fn with_mem(self, mem: Mem) -> Op {
        Op {
            mem: Some(mem),
            has_second_mem: false,
            ..self
        }
    }

    /// A copy that does `opcode`.
    pub(crate) fn with_opcode(&self, opcode: Opcode) -> Op {
        Op {
            opcode,
            ..self.clone()
        }
    }

    /// A copy with `value` as argument `index`.
    pub(crate) fn with_arg(&self, index: usize, value: Reg) -> Op {
        let mut changed = self.clone();
        changed.args[index] = value.into();
        changed
    }

    /// The memory operand of a copy's source, where the destination has one too.
    pub(crate) fn second_mem(&self) -> Option<Mem> {
        self.mem
            .filter(|_| self.has_second_mem)
            .map(|first| Mem::from_u32(first.as_u32() + 1))
    }

    /// Its results.
    pub fn defs(&self) -> &[Reg] {
        &self.defs
    }

    /// Its results, to put others in their place.
    pub(crate) fn defs_mut(&mut self) -> &mut [Reg] {
        &mut self.defs
    }

    /// The operands after the opcode.
    pub fn args(&self) -> &[Operand] {
        &self.args
    }

    /// The operands after the opcode, to put others in their place.
    pub(crate) fn args_mut(&mut self) -> &mut [Operand] {
        &mut self.args
    }

    /// Result `index`.
    pub fn def(&self, index: usize) -> Reg {
        self.defs[index]
    }

    /// Argument `index`, which is a register.
    pub fn arg(&self, index: usize) -> Reg {
        self.args[index]
            .reg()
            .expect("the opcode has a register here")
    }

    /// The first `N` arguments that are registers.
    pub fn regs<const N: usize>(&self) -> [Reg; N] {
        let mut regs = self.arg_regs();
        std::array::from_fn(|_| regs.next().expect("the opcode has this many registers"))
    }

    /// The arguments that are registers.
    pub(crate) fn arg_regs(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(|arg| arg.reg())
    }

    /// Argument `index`, which is a number.
    pub fn imm(&self, index: usize) -> i64 {
        self.args[index]
            .imm()
            .expect("the opcode has a number here")
    }

    /// The predicate of a comparison.
    pub fn predicate(&self) -> Predicate {
        let Operand::Predicate(predicate) = self.args[0] else {
            panic!("the opcode has no predicate")
        };
        predicate
    }
}

impl Function {
    /// An instruction as guards see it.
    pub(super) fn root_of(&self, inst: Inst) -> Root {
        let data = self.inst(inst);
        Root::new(data.opcode, data.flags, self.args(inst), data.mem())
    }
}

/// Where an opcode has its first register of each type index.
pub(super) type TypePlaces = [Place; 3];

#[derive(Clone, Copy)]
pub(super) enum Place {
    Nowhere,
    Def(u8),
    Arg(u8),
}

/// By opcode.
pub(super) fn type_places() -> Vec<TypePlaces> {
    let place = |opcode: Opcode, index: usize| {
        let slot = Some(Slot::Reg(index as u8));
        let def = (0..2)
            .find(|&at| opcode.def_slot(at.into()) == slot)
            .map(Place::Def);
        def.or_else(|| {
            (0..4)
                .find(|&at| opcode.arg_slot(at.into()) == slot)
                .map(Place::Arg)
        })
        .unwrap_or(Place::Nowhere)
    };
    Opcode::ALL
        .iter()
        .map(|&opcode| std::array::from_fn(|index| place(opcode, index)))
        .collect()
}
