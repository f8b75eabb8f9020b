//! Loads and stores that add an index to their base themselves.
//!
//! LLVM's selector folds only a constant offset into an access. A combiner's rule cannot do more, as it rewrites only
//! pure operations. So this runs on the finished function. What it leaves unused, LLVM's selector drops.

use cranelift_entity::SecondaryMap;

use super::general::{POINTER, by_size, class_of, is_general};
use crate::mir::Opcode::{self, *};
use crate::mir::{Block, Function, Inst, InstData, Name, Operand, Reg, Ty, Users};

/// The operations that only the general registers do on a scalar.
const ON_INTEGERS: &[Opcode] = &[
    Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, Icmp, Zext, Sext, PtrAdd, Bswap,
];

pub(super) fn fold_indices(function: &mut Function) {
    let mut folder = Folder {
        users: Users::of(function),
        definitions: SecondaryMap::new(),
        output: Vec::new(),
        function,
    };
    for block in folder.function.layout().to_vec() {
        for &inst in &folder.function.block(block).insts {
            for def in folder.function.results(inst) {
                folder.definitions[def] = Some((block, inst));
            }
        }
    }
    for block in folder.function.layout().to_vec() {
        for inst in std::mem::take(&mut folder.function.block_mut(block).insts) {
            if folder.fold(block, inst).is_none() {
                folder.output.push(inst);
            }
        }
        folder.function.block_mut(block).insts = std::mem::take(&mut folder.output);
    }
}

/// `base + scale * index + displacement`
struct Address {
    base: Reg,
    scale: i64,
    index: Reg,
    displacement: i64,
}

struct Folder<'f> {
    function: &'f mut Function,
    users: Users,
    definitions: SecondaryMap<Reg, Option<(Block, Inst)>>,
    /// The new instructions of the block in hand.
    output: Vec<Inst>,
}

impl Folder<'_> {
    /// Replaces `inst` if it is an access with an index. With `None`, nothing was changed.
    fn fold(&mut self, block: Block, inst: Inst) -> Option<()> {
        let (value, pointer) = self.integer_access(inst)?;
        let address = self.address(block, pointer)?;
        let ty = self.function.ty(value);
        let mut args = vec![
            self.copy_into(inst, "gr64", address.base),
            Operand::Imm(address.scale),
            self.copy_into(inst, "gr64_nosp", address.index),
            Operand::Imm(address.displacement),
            Operand::NO_REGISTER,
        ];
        if self.function.inst(inst).opcode == Store {
            args.push(self.copy_into(inst, class_of(ty), value));
            let names = ["MOV8mr", "MOV16mr", "MOV32mr", "MOV64mr"];
            self.access(inst, by_size(ty, names), &[], &args);
        } else {
            let loaded = self.reg_in_class(ty, class_of(ty));
            let names = ["MOV8rm", "MOV16rm", "MOV32rm", "MOV64rm"];
            self.access(inst, by_size(ty, names), &[loaded], &args);
            self.copy(inst, value.into(), loaded);
        }
        Some(())
    }

    /// The value and the pointer of a plain access that is sure to be of a general register.
    fn integer_access(&self, inst: Inst) -> Option<(Reg, Reg)> {
        let function = &*self.function;
        let data = function.inst(inst);
        let &[Operand::Reg(value, _), Operand::Reg(pointer, _)] = function.operands(inst) else {
            return None;
        };
        let mem = function.mem(data.mem()?);
        let ty = function.ty(value);
        let is_plain = is_general(ty, 8) && mem.ty.bits() == ty.bits() && !mem.is_atomic();
        let is_on_integers = |it: Inst| ON_INTEGERS.contains(&function.inst(it).opcode);
        // Anything else of 16 bits or more may be a float.
        let is_integer = ty == POINTER || ty == Ty::S8;
        let suits = match data.opcode {
            Load => is_integer || self.users.iter(value).any(is_on_integers),
            // LLVM stores a constant with no register.
            Store => self.maker(value).is_some_and(|maker| {
                is_on_integers(maker) || is_integer && function.inst(maker).opcode != Constant
            }),
            _ => false,
        };
        (is_plain && suits && function.ty(pointer) == POINTER).then_some((value, pointer))
    }

    fn address(&self, block: Block, pointer: Reg) -> Option<Address> {
        let (sum, displacement) = self.displaced(pointer).unwrap_or((pointer, 0));
        // Otherwise the sum stays or comes from afar, and two more registers would live as long.
        let (home, maker) = self.definitions[sum]?;
        if home != block || !self.is_only_accessed(sum) {
            return None;
        }
        let (base, scale, index) =
            match (self.function.inst(maker).opcode, self.function.args(maker)) {
                (PtrAdd, &[Operand::Reg(base, _), Operand::Reg(index, _)]) => (base, 1, index),
                (Copy, &[Operand::Reg(scaled, _)]) => self.terms_of_lea(self.maker(scaled)?)?,
                _ => return None,
            };
        self.constant(index).is_none().then_some(Address {
            base,
            scale,
            index,
            displacement,
        })
    }

    /// The base, scale and index of an address that the combiner has made.
    fn terms_of_lea(&self, inst: Inst) -> Option<(Reg, i64, Reg)> {
        let is_lea = self.function.opcode_name(inst) == "LEA64r";
        match *self.function.args(inst) {
            [
                Operand::Reg(base, _),
                Operand::Imm(scale),
                Operand::Reg(index, _),
                Operand::Imm(0),
                _,
            ] if is_lea => Some((base, scale, index)),
            _ => None,
        }
    }

    /// The pointer and the constant of which `pointer` is the sum, if an instruction can hold that constant.
    fn displaced(&self, pointer: Reg) -> Option<(Reg, i64)> {
        let maker = self.maker(pointer)?;
        let &[Operand::Reg(base, _), Operand::Reg(offset, _)] = self.function.args(maker) else {
            return None;
        };
        let offset = self.constant(offset)?;
        let is_short_sum =
            self.function.inst(maker).opcode == PtrAdd && i32::try_from(offset).is_ok();
        is_short_sum.then_some((base, offset))
    }

    /// Whether `sum` has few users, each of which accesses it or adds a constant to it.
    fn is_only_accessed(&self, sum: Reg) -> bool {
        const MOST_USERS: usize = 3;
        let accesses = |user: Inst| match self.function.inst(user).opcode {
            PtrAdd => self.function.defs(user)[0]
                .reg()
                .and_then(|it| self.displaced(it))
                .is_some(),
            Load | Store => self.function.operands(user)[1].reg() == Some(sum),
            _ => false,
        };
        self.users.iter(sum).nth(MOST_USERS).is_none() && self.users.iter(sum).all(accesses)
    }

    fn maker(&self, reg: Reg) -> Option<Inst> {
        self.definitions[reg].map(|(_, inst)| inst)
    }

    fn constant(&self, reg: Reg) -> Option<i64> {
        let maker = self
            .maker(reg)
            .filter(|&it| self.function.inst(it).opcode == Constant)?;
        self.function.args(maker)[0].imm()
    }

    fn reg_in_class(&mut self, ty: Ty, class: &str) -> Operand {
        let reg = self.function.add_reg(ty);
        self.function.reg_mut(reg).class = Name::new(class);
        reg.into()
    }

    fn copy_into(&mut self, origin: Inst, class: &str, value: Reg) -> Operand {
        let copy = self.reg_in_class(self.function.ty(value), class);
        self.copy(origin, copy, value.into());
        copy
    }

    fn copy(&mut self, origin: Inst, to: Operand, from: Operand) {
        let mut data = InstData::new(Copy);
        data.origin = self.function.inst(origin).origin;
        self.output
            .push(self.function.make_inst(data, &[to], &[from]));
    }

    /// The new instruction takes the memory operand and the debug location of `origin`.
    fn access(&mut self, origin: Inst, name: &str, defs: &[Operand], args: &[Operand]) {
        let old = *self.function.inst(origin);
        let mut data = InstData::new(Target);
        data.name = Name::new(name);
        data.origin = old.origin;
        if let Some(mem) = old.mem() {
            data.set_mems(mem, 1);
        }
        self.output.push(self.function.make_inst(data, defs, args));
    }
}
