//! Shorthands, so that a lowering reads like its formula.

use crate::legalize::{Builder, Op};
use crate::mir::{Flags, MemData, Opcode, Operand, Predicate, Reg, Ty};

macro_rules! binary_shorthands {
    ($($name:ident $with_constant:ident $opcode:ident,)*) => {$(
        #[doc = concat!("`x` and `y`, joined by [`Opcode::", stringify!($opcode), "`].")]
        pub fn $name(&mut self, x: Reg, y: Reg) -> Reg {
            self.binary(Opcode::$opcode, x, y)
        }

        #[doc = concat!("As [`", stringify!($name), "`](Self::", stringify!($name), "), with a constant in every lane.")]
        pub fn $with_constant(&mut self, x: Reg, constant: i64) -> Reg {
            let y = self.constant(self.ty(x), constant);
            self.$name(x, y)
        }
    )*};
}

impl Builder<'_> {
    binary_shorthands! { add add_imm Add, sub sub_imm Sub, mul mul_imm Mul, and and_imm And, or or_imm Or, xor xor_imm Xor, }

    /// An operation whose result has the type of `x`.
    pub fn unary(&mut self, opcode: Opcode, x: Reg) -> Reg {
        self.op(opcode, self.ty(x), &[x])
    }

    /// An operation whose result has the type of `x`.
    pub fn binary(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Reg {
        self.op(opcode, self.ty(x), &[x, y])
    }

    /// As [`binary`](Self::binary), with a constant in every lane.
    pub fn binary_imm(&mut self, opcode: Opcode, x: Reg, constant: i64) -> Reg {
        let y = self.constant(self.ty(x), constant);
        self.binary(opcode, x, y)
    }

    /// `!x`
    pub fn not(&mut self, x: Reg) -> Reg {
        self.xor_imm(x, -1)
    }

    /// `0 - x`
    pub fn neg(&mut self, x: Reg) -> Reg {
        let zero = self.constant(self.ty(x), 0);
        self.sub(zero, x)
    }

    /// `x << amount`
    pub fn shl_imm(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_imm(Opcode::Shl, x, amount)
    }

    /// `x >> amount`, with zeros coming in.
    pub fn lshr_imm(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_imm(Opcode::Lshr, x, amount)
    }

    /// `x >> amount`, with copies of the sign coming in.
    pub fn ashr_imm(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_imm(Opcode::Ashr, x, amount)
    }

    pub(crate) fn shift_imm(&mut self, opcode: Opcode, x: Reg, amount: u32) -> Reg {
        if amount == 0 {
            return x;
        }
        let amount = self.constant(self.ty(x), amount.into());
        self.binary(opcode, x, amount)
    }

    /// `G_ICMP` or `G_FCMP`, as the predicate says, with one bit for each lane.
    pub fn compare(&mut self, predicate: Predicate, x: Reg, y: Reg) -> Reg {
        let opcode = if predicate.is_float() {
            Opcode::Fcmp
        } else {
            Opcode::Icmp
        };
        let args: [Operand; 3] = [predicate.into(), x.into(), y.into()];
        self.op_with(opcode, Flags::NONE, self.ty(x).with_lane(Ty::S1), &args)
    }

    /// As [`compare`](Self::compare), with an integer in every lane.
    pub fn compare_imm(&mut self, predicate: Predicate, x: Reg, constant: i64) -> Reg {
        let y = self.constant(self.ty(x), constant);
        self.compare(predicate, x, y)
    }

    /// `condition ? if_true : if_false`
    pub fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        self.op(
            Opcode::Select,
            self.ty(if_true),
            &[condition, if_true, if_false],
        )
    }

    /// An operation with a result and a carry or overflow bit for each lane.
    pub(crate) fn with_carry(&mut self, opcode: Opcode, args: &[Reg]) -> [Reg; 2] {
        let ty = self.ty(args[0]);
        self.op_many(opcode, Flags::NONE, [ty, ty.with_lane(Ty::S1)], args)
    }

    /// `pointer + bytes`, within one object.
    #[doc(hidden)]
    pub fn offset(&mut self, pointer: Reg, bytes: i64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.ty(pointer);
        let offset = self.constant(ty.as_scalar(), bytes);
        let flags = if bytes > 0 {
            Flags::NUW | Flags::INBOUNDS
        } else {
            Flags::NONE
        };
        self.op_with(Opcode::PtrAdd, flags, ty, &[pointer, offset])
    }

    /// `opcode` is `G_LOAD` or an extending load.
    #[doc(hidden)]
    pub fn load(&mut self, opcode: Opcode, ty: Ty, pointer: Reg, mem: MemData) -> Reg {
        let value = self.reg(ty);
        let mem = self.add_mem(mem);
        self.emit(&Op::new(opcode, &[value], &[pointer.into()]).with_mem(mem));
        value
    }

    /// A `G_STORE`.
    #[doc(hidden)]
    pub fn store(&mut self, value: Reg, pointer: Reg, mem: MemData) {
        let mem = self.add_mem(mem);
        self.emit(&Op::new(Opcode::Store, &[], &[value.into(), pointer.into()]).with_mem(mem));
    }
}

/// How many bits the number `greatest` has.
pub(crate) fn bits_to_hold(greatest: u32) -> u32 {
    greatest.max(1).ilog2() + 1
}

impl Builder<'_> {
    /// The fewest words that hold a count, an amount or an index of up to `greatest`.
    pub(crate) fn type_to_hold(&self, greatest: u32) -> Ty {
        let word = self.subtarget.word().bits();
        Ty::scalar(bits_to_hold(greatest).next_multiple_of(word))
    }
}
