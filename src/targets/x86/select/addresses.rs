//! Finding `base + scale * index + symbol + displacement` in a sum.

use super::{in_class, local_maker, own_maker, own_negated, pair, resized};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, Inst, Operand, Reg, Symbol, Ty, name};

const MAX_DEPTH: u32 = 6;
/// The frame's layout adds to the displacement of a stack object.
const FARTHEST: u64 = 1 << 30;
/// The small code model leaves this much room past each symbol.
const FARTHEST_FROM_SYMBOL: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Base {
    #[default]
    None,
    Register(Reg),
    StackObject(Symbol),
}

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct Address {
    pub base: Base,
    /// With its scale.
    pub index: Option<(Reg, i64)>,
    pub symbol: Option<Symbol>,
    pub displacement: i64,
    /// The symbol is reached from the instruction pointer, and so no register can be added.
    is_relative: bool,
}

/// Takes a sum apart for one instruction.
pub(super) struct Finder<'a, 'f> {
    editor: &'a Editor<'f>,
    user: Inst,
    /// An access does its sums for free. Arithmetic gains nothing by doing one again that stays anyway.
    repeats_sums: bool,
}

/// The global whose address is `value`, if the tables have found that to fit in 32 bits.
pub(super) fn low_global(editor: &Editor, value: Reg) -> Option<Symbol> {
    let source = editor.definition(editor.arg(editor.defined_by(value, Copy)?, 0)?)?;
    let is_low = editor.inst(source).name == name!("MOV32ri64");
    editor
        .symbol(*editor.args(source).first()?)
        .filter(|_| is_low)
}

impl<'a, 'f> Finder<'a, 'f> {
    pub fn for_access(editor: &'a Editor<'f>, user: Inst) -> Self {
        Finder {
            editor,
            user,
            repeats_sums: true,
        }
    }

    pub fn for_arithmetic(editor: &'a Editor<'f>, user: Inst) -> Self {
        Finder {
            editor,
            user,
            repeats_sums: false,
        }
    }

    /// It always has one way: the register itself.
    pub fn address(&self, pointer: Reg) -> Address {
        let plain = Address {
            base: Base::Register(pointer),
            ..Address::default()
        };
        self.add(Address::default(), pointer, 0).unwrap_or(plain)
    }

    /// What `maker` computes, if an address can.
    pub fn terms_of(&self, maker: Inst) -> Option<Address> {
        self.add_terms(Address::default(), maker, 0)
    }

    fn add(&self, sum: Address, term: Reg, depth: u32) -> Option<Address> {
        let of_parts = || {
            let is_scaled = |&it: &Inst| self.editor.opcode(it) == Shl;
            let maker = local_maker(self.editor, self.user, term)
                .filter(|it| self.repeats_sums || self.editor.use_count(term) == 1 || is_scaled(it))
                .filter(|&it| depth < MAX_DEPTH && !self.is_shared_difference(it, term))?;
            self.add_terms(sum, maker, depth + 1)
        };
        self.add_leaf(sum, term)
            .or_else(of_parts)
            .or_else(|| sum.with_register(term))
    }

    /// Whether `sum` adds a negated offset, and stays for its other users. It is one `SUB` unless the offset is read too.
    fn is_shared_difference(&self, sum: Inst, result: Reg) -> bool {
        let editor = self.editor;
        let negated = || own_negated(editor, sum, editor.arg(sum, 1)?);
        editor.opcode(sum) == PtrAdd && editor.use_count(result) > 1 && negated().is_some()
    }

    /// A leaf needs no register, wherever it was made.
    fn add_leaf(&self, sum: Address, term: Reg) -> Option<Address> {
        let editor = self.editor;
        let maker = editor.definition(term)?;
        let symbol = |inst: Inst| editor.symbol(*editor.args(inst).first()?);
        match editor.opcode(maker) {
            Constant => sum.displaced(editor.constant(term)?),
            FrameIndex if !sum.is_relative => sum.with_stack_object(symbol(maker)?),
            GlobalValue if sum.base == Base::None && sum.index.is_none() => Some(Address {
                is_relative: true,
                ..sum.with_symbol(symbol(maker)?)?
            }),
            Copy => sum.with_symbol(low_global(editor, term)?),
            _ => None,
        }
    }

    fn add_terms(&self, sum: Address, maker: Inst, depth: u32) -> Option<Address> {
        let editor = self.editor;
        let opcode = editor.opcode(maker);
        if matches!(opcode, Ptrtoint | Inttoptr) {
            let source = editor.arg(maker, 0)?;
            let is_same_size = editor.ty(source).bits() == editor.result_ty(maker).bits();
            return self.add(sum, Some(source).filter(|_| is_same_size)?, depth);
        }
        let is_disjoint = opcode == Or && editor.inst(maker).flags.contains(Flags::DISJOINT);
        let [x, y] = pair(editor, maker)?;
        match opcode {
            _ if matches!(opcode, PtrAdd | Add) || is_disjoint => {
                let in_order =
                    |first, second| self.add(self.add(sum, first, depth)?, second, depth);
                // The offset goes first, as only a pointer can be a stack object or a symbol that excludes the rest.
                in_order(y, x)
                    .or_else(|| self.add(sum.with_register(x)?, y, depth))
                    .or_else(|| sum.with_register(x)?.with_register(y))
            }
            Sub => self.add(sum.displaced(editor.constant(y)?.checked_neg()?)?, x, depth),
            Shl => match editor.constant(y)? {
                amount @ 1..=3 => self.add_scaled(sum, x, 1 << amount),
                _ => None,
            },
            Mul => match editor.constant(y)? {
                scale @ (2 | 4 | 8) => self.add_scaled(sum, x, scale),
                factor @ (3 | 5 | 9) => sum.with_index(x, factor - 1)?.with_register(x),
                _ => None,
            },
            _ => None,
        }
    }

    /// `scale * (x + c) = scale * x + scale * c`
    fn add_scaled(&self, sum: Address, index: Reg, scale: i64) -> Option<Address> {
        let editor = self.editor;
        let inner = own_maker(editor, self.user, index).filter(|&it| editor.opcode(it) == Add);
        let spread = inner.and_then(|inner| {
            let [x, c] = pair(editor, inner)?;
            let moved = sum.displaced(editor.constant(c)?.checked_mul(scale)?)?;
            moved.with_index(x, scale)
        });
        spread.or_else(|| sum.with_index(index, scale))
    }
}

impl Address {
    pub fn displaced(self, bytes: i64) -> Option<Address> {
        let displacement = self.displacement.checked_add(bytes)?;
        let farthest = match self.symbol {
            Some(_) => FARTHEST_FROM_SYMBOL,
            None => FARTHEST,
        };
        (displacement.unsigned_abs() < farthest).then_some(Address {
            displacement,
            ..self
        })
    }

    fn with_symbol(self, symbol: Symbol) -> Option<Address> {
        let is_free = self.symbol.is_none() && !matches!(self.base, Base::StackObject(_));
        let sum = Address {
            symbol: Some(symbol.with_offset(0)),
            ..self
        };
        sum.displaced(symbol.offset).filter(|_| is_free)
    }

    /// It can only be the base, so a register that is there becomes the index.
    fn with_stack_object(self, object: Symbol) -> Option<Address> {
        let sum = match self.base {
            Base::None => self,
            Base::Register(reg) => self.with_index(reg, 1)?,
            Base::StackObject(_) => return None,
        };
        let base = Base::StackObject(object);
        self.symbol.is_none().then_some(Address { base, ..sum })
    }

    fn with_register(self, reg: Reg) -> Option<Address> {
        let base = Base::Register(reg);
        match self.base {
            Base::None if !self.is_relative => Some(Address { base, ..self }),
            _ => self.with_index(reg, 1),
        }
    }

    fn with_index(self, reg: Reg, scale: i64) -> Option<Address> {
        let index = Some((reg, scale));
        (self.index.is_none() && !self.is_relative).then_some(Address { index, ..self })
    }

    pub fn registers(self) -> impl Iterator<Item = Reg> {
        let base = match self.base {
            Base::Register(reg) => Some(reg),
            _ => None,
        };
        base.into_iter().chain(self.index.map(|it| it.0))
    }

    /// Whether the symbol, if there is one, lies in the lowest 2 GiB.
    pub fn is_absolute(self) -> bool {
        !self.is_relative
    }

    /// The operand for the symbol and the displacement.
    pub fn offset(self, editor: &mut Editor) -> Operand {
        match self.symbol {
            Some(symbol) => editor.add_symbol(symbol.with_offset(self.displacement)),
            None => Operand::Imm(self.displacement),
        }
    }

    /// Base, scale, index, displacement and segment. Registers of 32 bits get anything above them.
    pub fn operands(self, editor: &mut Editor, user: Inst) -> [Operand; 5] {
        let mut register = |reg: Reg, class| match editor.ty(reg).bits() {
            64 => in_class(editor, user, reg, class),
            _ => resized(editor, user, reg, Ty::S64, class),
        };
        let (base, index) = match (self.base, self.index) {
            // An index with no base needs four bytes of displacement.
            (Base::None, Some((reg, 2))) => (Base::Register(reg), Some((reg, 1))),
            (base, index) => (base, index),
        };
        let scale = Operand::Imm(index.map_or(1, |it| it.1));
        let index = index.map(|it| register(it.0, name!("gr64_nosp")));
        let base = match base {
            Base::Register(reg) => register(reg, name!("gr64")),
            Base::StackObject(object) => editor.add_symbol(object),
            Base::None if index.is_none() && self.symbol.is_some() => {
                Operand::register(name!("rip"))
            }
            Base::None => Operand::NO_REGISTER,
        };
        let index = index.unwrap_or(Operand::NO_REGISTER);
        [
            base,
            scale,
            index,
            self.offset(editor),
            Operand::NO_REGISTER,
        ]
    }
}
