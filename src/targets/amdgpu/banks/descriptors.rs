//! Finds the constant memory that a descriptor was loaded from. A loop over the values of its address reads two words
//! from the first lane, where one over those of an image's descriptor reads eight.

use cranelift_entity::SecondaryMap;

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, MemData, MemFlags, Opcode, Reg, name};
use crate::targets::amdgpu::abi::{CONSTANT, GLOBAL};

/// The instruction that defines each register, in a function that has banks.
#[derive(Default)]
pub(super) struct Origins(SecondaryMap<Reg, Option<Inst>>);

impl Origins {
    pub fn of(function: &Function) -> Origins {
        let mut origins = Origins::default();
        for inst in function.insts() {
            for result in function.results(inst) {
                origins.0[result] = Some(inst);
            }
        }
        origins
    }

    /// The address from which a scalar load gives `descriptor`, and that load's access.
    pub fn place_of(&self, function: &Function, descriptor: Reg) -> Option<(Reg, MemData)> {
        let ty = function.ty(descriptor);
        let (address, access) = match self.made_by(function, descriptor, ConcatVectors) {
            Some(both) => self.load_in_halves(function, both)?,
            None => self.load(function, descriptor)?,
        };
        let whole = MemData::new(access.flags, ty, access.align(), access.space);
        matches!(ty.bits(), 128 | 256).then_some((address, whole))
    }

    fn made_by(&self, function: &Function, reg: Reg, opcode: Opcode) -> Option<Inst> {
        self.0[reg].filter(|&inst| function.opcode(inst) == opcode)
    }

    /// A vector load has at most four words.
    fn load_in_halves(&self, function: &Function, both: Inst) -> Option<(Reg, MemData)> {
        let (address, access) = self.load(function, function.arg(both, 0)?)?;
        let (next, _) = self.load(function, function.arg(both, 1)?)?;
        let [(base, start), (next_base, next_start)] =
            [address, next].map(|it| self.terms(function, it).unwrap_or((it, 0)));
        let are_neighbours = function.args(both).len() == 2
            && base == next_base
            && start.checked_add(access.bytes().into()) == Some(next_start);
        are_neighbours.then_some((address, access))
    }

    /// The pointer and the constant whose sum `address` is.
    fn terms(&self, function: &Function, address: Reg) -> Option<(Reg, i64)> {
        let sum = self.made_by(function, address, PtrAdd)?;
        let distance = self.made_by(function, function.arg(sum, 1)?, Constant)?;
        Some((function.arg(sum, 0)?, function.args(distance)[0].imm()?))
    }

    fn load(&self, function: &Function, value: Reg) -> Option<(Reg, MemData)> {
        let load = self.made_by(function, value, Load)?;
        let address = function.arg(load, 0)?;
        let access = *function.mem(function.inst(load).mem()?);
        let is_constant = access.space == CONSTANT
            || access.space == GLOBAL && access.flags.contains(MemFlags::INVARIANT);
        let is_plain = !access.is_volatile() && !access.is_atomic() && access.align() >= 4;
        let is_in_lanes = function.reg(address).class == name!("vgpr");
        (is_constant && is_plain && is_in_lanes).then_some((address, access))
    }
}
