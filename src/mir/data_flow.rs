//! Where each register is defined, and how often it is read.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, Function, Inst, Marks, Operand, Reg};

/// Made in one walk. An [`Editor`](super::Editor) keeps one true while the function changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct DataFlow {
    pub(super) values: SecondaryMap<Reg, Value>,
    /// None for an instruction that is not in the function.
    pub(super) homes: SecondaryMap<Inst, PackedOption<Block>>,
    pub(super) has_debug_values: bool,
    /// Some operand may say that it is the last to read its register.
    has_kills: bool,
    /// At least as many as there are operands that read a replaced register, those of debug instructions aside.
    pub(super) stale_reads: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value {
    pub definition: PackedOption<Inst>,
    /// Debug instructions do not count.
    pub uses: u32,
    /// The register that its readers are to read instead.
    pub replacement: PackedOption<Reg>,
}

/// For a table that is written at each new key. By itself, it would take a call to grow by one.
#[inline(always)]
pub(crate) fn make_room<K: EntityRef, V: Clone>(table: &mut SecondaryMap<K, V>, key: K) {
    const ROOM: usize = 128;
    if table.get(key).is_none() {
        table.resize(key.index() + ROOM);
    }
}

impl DataFlow {
    pub fn of(function: &Function) -> DataFlow {
        DataFlow::default().refilled(function)
    }

    /// That of `function`, in the storage of this one.
    pub(super) fn refilled(mut self, function: &Function) -> DataFlow {
        self.values.clear();
        self.values.resize(function.reg_count());
        self.homes.clear();
        self.homes.resize(function.insts.len());
        (self.has_debug_values, self.stale_reads) = (false, 0);
        let mut has_kills = false;
        // A slice need not be ready to grow at each write.
        let values = self.values.values_mut().into_slice();
        let homes = self.homes.values_mut().into_slice();
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                homes[inst.index()] = block.into();
                match function.is_debug(inst) {
                    true => self.has_debug_values = true,
                    false => has_kills |= add_operands(values, function, inst, |_, source| source),
                }
            }
        }
        self.has_kills = has_kills;
        self
    }

    #[inline]
    pub(super) fn add(&mut self, function: &Function, block: Block, inst: Inst) {
        make_room(&mut self.homes, inst);
        make_room(&mut self.values, function.regs.next_key());
        self.homes[inst] = block.into();
        let values = self.values.values_mut().into_slice();
        let current = |values: &[Value], source: Reg| {
            let current = current(values, source);
            self.stale_reads += usize::from(current != source);
            current
        };
        match function.is_debug(inst) {
            true => self.has_debug_values = true,
            false => self.has_kills |= add_operands(values, function, inst, current),
        }
    }

    /// Of several, as a register with a class may have, the last.
    #[inline]
    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.values[reg].definition.expand()
    }

    /// False if no instruction [has stale arguments](Self::has_stale_args).
    #[inline(always)]
    pub(super) fn may_have_stale_args(&self) -> bool {
        self.stale_reads > 0 || self.has_kills || self.has_debug_values
    }

    /// Whether `inst` reads a register that has been replaced, or says that it is the last to read one.
    #[inline(always)]
    pub(super) fn has_stale_args(&self, function: &Function, inst: Inst) -> bool {
        function.args(inst).iter().any(|arg| match *arg {
            Operand::Reg(reg, marks) => {
                self.values[reg].replacement.is_some() || marks.contains(Marks::KILLED)
            }
            _ => false,
        })
    }

    /// `None` for an instruction that is not in the function.
    #[inline]
    pub fn home(&self, inst: Inst) -> Option<Block> {
        self.homes[inst].expand()
    }

    /// The register that has taken the place of `reg`, or else `reg`.
    #[inline]
    pub(super) fn current(&self, reg: Reg) -> Reg {
        current(self.values.values().as_slice(), reg)
    }
}

#[inline(always)]
fn current(values: &[Value], mut reg: Reg) -> Reg {
    while let Some(next) = values
        .get(reg.index())
        .and_then(|it| it.replacement.expand())
    {
        reg = next;
    }
    reg
}

/// Returns whether an argument is `killed`.
#[inline(always)]
fn add_operands(
    values: &mut [Value],
    function: &Function,
    inst: Inst,
    mut current: impl FnMut(&[Value], Reg) -> Reg,
) -> bool {
    let (defs, args) = function.defs_and_args(inst);
    for def in defs.iter().filter_map(|def| def.reg()) {
        values[def.index()].definition = inst.into();
    }
    let mut has_kills = false;
    for arg in args {
        let Operand::Reg(reg, marks) = *arg else {
            continue;
        };
        if marks != Marks::NONE {
            has_kills |= marks.contains(Marks::KILLED);
            if marks.defines() {
                values[reg.index()].definition = inst.into();
                continue;
            }
        }
        values[current(values, reg).index()].uses += 1;
    }
    has_kills
}
