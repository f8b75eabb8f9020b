//! The one way in which a pass changes a function that it does not write anew.
//!
//! An editor reads as its function, and only its own methods change that. So what it says of definitions and users holds
//! after every edit. Only the blocks lag behind: they list what they did until [`commit`](Editor::commit), so a pass can
//! walk a block while it edits. A commit also drops what the edits left without a use, and mends debug values.
//!
//! Each table is built when it is first needed, in storage that the function keeps for the next editor.

mod commit;
mod emit;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell};

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{
    Block, DataFlow, Function, Inst, InstData, Marks, Opcode, Operand, Reg, Users, make_room,
};

#[must_use = "edits reach the blocks only in `commit` or `finish`"]
pub(crate) struct Editor<'f> {
    function: &'f mut Function,
    flow: Lazy<DataFlow>,
    users: Lazy<Users>,
    edits: Edits,
}

/// What a function keeps between editors, only for its capacity.
#[derive(Default)]
pub(super) struct Storage(DataFlow, Users, Edits);

/// What is to happen at the next commit.
#[derive(Default)]
struct Edits {
    /// The new instructions, in the order in which they were made.
    made: Vec<Inst>,
    /// The new instruction that stands directly before each one.
    before: SecondaryMap<Inst, PackedOption<Inst>>,
    blocks: SecondaryMap<Block, BlockEdits>,
    /// Registers that have lost their last use.
    orphans: Vec<Reg>,
    has_replacements: bool,
    is_changed: bool,
    /// An empty list, to build a block's in.
    spare_list: Vec<Inst>,
}

#[derive(Clone, Copy, Default)]
struct BlockEdits {
    is_changed: bool,
    /// The new instruction that ends the block.
    last: PackedOption<Inst>,
}

/// Where a new instruction goes. It follows those that were put there earlier.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Before(Inst),
    End(Block),
}

impl From<Inst> for Place {
    fn from(inst: Inst) -> Place {
        Place::Before(inst)
    }
}

impl std::ops::Deref for Editor<'_> {
    type Target = Function;

    #[inline(always)]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'f> Editor<'f> {
    pub fn new(function: &'f mut Function) -> Editor<'f> {
        let Storage(flow, users, edits) = std::mem::take(&mut function.editing);
        Editor {
            function,
            flow: Lazy::new(flow),
            users: Lazy::new(users),
            edits,
        }
    }

    /// Commits, and hands the storage back.
    pub fn finish(mut self) {
        self.hand_back();
    }

    /// For work that changes the function by other means. All tables are built anew after it.
    pub fn lend<T>(&mut self, work: impl FnOnce(&mut Function) -> T) -> T {
        self.hand_back();
        let outcome = work(self.function);
        let Storage(flow, users, edits) = std::mem::take(&mut self.function.editing);
        (self.flow, self.users, self.edits) = (Lazy::new(flow), Lazy::new(users), edits);
        outcome
    }

    fn hand_back(&mut self) {
        self.commit();
        let edits = std::mem::take(&mut self.edits);
        self.function.editing = Storage(self.flow.take(), self.users.take(), edits);
    }

    /// Calls `edit` for each instruction that `is_wanted` at the start and is still there, and commits. What `edit`
    /// returns only lets it give up with `?`.
    pub fn edit_each<T>(
        &mut self,
        is_wanted: impl Fn(&Self, Inst) -> bool,
        mut edit: impl FnMut(&mut Self, Inst) -> T,
    ) {
        for inst in self.find_all(is_wanted) {
            if !self.is_removed(inst) {
                edit(self, inst);
            }
        }
        self.commit();
    }

    /// In layout order.
    pub fn find_all(&self, is_wanted: impl Fn(&Self, Inst) -> bool) -> Vec<Inst> {
        let mut found = Vec::new();
        for &block in self.layout() {
            for &inst in &self.block(block).insts {
                if is_wanted(self, inst) {
                    found.push(inst);
                }
            }
        }
        found
    }

    #[inline]
    fn flow(&self) -> &DataFlow {
        self.flow.get(|spare| spare.refilled(self.function))
    }

    /// Every edit begins with this, so the tables are always built from blocks that are up to date.
    #[inline]
    fn parts(&mut self) -> (&mut Function, &mut DataFlow, &mut Edits) {
        let flow = self.flow.get_mut(|spare| spare.refilled(self.function));
        self.edits.is_changed = true;
        (self.function, flow, &mut self.edits)
    }

    #[inline]
    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.flow().definition(reg)
    }

    /// The instruction that defines `reg`, if it has this opcode.
    pub fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        self.definition(reg)
            .filter(|&inst| self.opcode(inst) == opcode)
    }

    /// The value of `reg`, if a `G_CONSTANT` of at most 64 bits defines it.
    pub fn constant(&self, reg: Reg) -> Option<i64> {
        self.args(self.defined_by(reg, Opcode::Constant)?)[0].imm()
    }

    /// The pointer and the constant whose sum `address` is; or else `address` and 0.
    pub fn base_and_offset(&self, address: Reg) -> (Reg, i64) {
        let sum = self.defined_by(address, Opcode::PtrAdd);
        let terms = |sum| Some((self.arg(sum, 0)?, self.constant(self.arg(sum, 1)?)?));
        sum.and_then(terms).unwrap_or((address, 0))
    }

    /// Whether a `G_CONSTANT` or a `G_FCONSTANT` defines `reg`.
    pub fn is_constant(&self, reg: Reg) -> bool {
        let opcode = self.definition(reg).map(|inst| self.opcode(inst));
        matches!(opcode, Some(Opcode::Constant | Opcode::Fconstant))
    }

    /// The block that `inst` stands in, unless it was removed.
    #[inline]
    pub fn home(&self, inst: Inst) -> Option<Block> {
        self.flow().homes[inst].expand()
    }

    #[inline]
    pub fn is_removed(&self, inst: Inst) -> bool {
        self.home(inst).is_none()
    }

    /// How many operands read `reg`. Those of debug instructions do not count.
    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.flow().values[reg].uses
    }

    /// The instructions that read `reg`, debug ones aside, in no fixed order. One may come several times.
    pub fn users(&self, reg: Reg) -> impl Iterator<Item = Inst> {
        let lists = self.users.get(|spare| self.list_users(spare));
        // Nothing is ever taken off a list.
        lists.iter(reg).filter(move |&user| {
            !self.is_removed(user) && self.sources(user).any(|it| self.current(it) == reg)
        })
    }

    #[inline(never)]
    fn list_users(&self, spare: Users) -> Users {
        let (function, flow) = (&*self.function, self.flow());
        let mut lists = spare.emptied(function);
        let blocks = function
            .layout()
            .iter()
            .map(|&it| &function.block(it).insts);
        for insts in blocks.chain([&self.edits.made]) {
            for &user in insts.iter().filter(|&&it| !function.is_debug(it)) {
                for source in function.sources(user) {
                    lists.add_use(flow.current(source), user);
                }
            }
        }
        lists
    }

    /// The register that has [replaced](Self::replace_uses) `reg`, or else `reg`.
    #[inline]
    pub fn current(&self, reg: Reg) -> Reg {
        self.flow().current(reg)
    }

    /// As [`insert`](Self::insert), with any operands for results. An instruction with no origin gets that of `place`.
    pub fn insert_operands(
        &mut self,
        place: impl Into<Place>,
        data: impl Into<InstData>,
        defs: &[Operand],
        args: &[Operand],
    ) -> Inst {
        self.insert_at(place.into(), data.into(), defs, args)
    }

    /// Not generic, so that all passes share one copy of its code.
    #[inline(never)]
    fn insert_at(
        &mut self,
        place: Place,
        mut data: InstData,
        defs: &[Operand],
        args: &[Operand],
    ) -> Inst {
        let (function, flow, edits) = self.parts();
        let (block, link) = match place {
            Place::Before(next) => {
                if data.origin.is_none() {
                    data.origin = function.inst(next).origin;
                }
                let block = flow.homes[next].expect("a removed instruction is no place");
                (block, &mut edits.before[next])
            }
            Place::End(block) => (block, &mut edits.blocks[block].last),
        };
        let inst = function.make_inst(data, defs, args);
        let earlier = std::mem::replace(link, inst.into());
        make_room(&mut edits.before, inst);
        edits.before[inst] = earlier;
        edits.blocks[block].is_changed = true;
        edits.made.push(inst);
        flow.add(function, block, inst);
        if let Some(lists) = self.users.built.get_mut() {
            let flow = self.flow.get(|spare| spare);
            for source in self.function.sources(inst) {
                lists.add_use(flow.current(source), inst);
            }
        }
        inst
    }

    /// Takes `inst` out. Any result that is still read must have another definition by the next commit.
    pub fn remove(&mut self, inst: Inst) {
        let (function, flow, edits) = self.parts();
        let Some(block) = flow.homes[inst].take() else {
            return;
        };
        edits.blocks[block].is_changed = true;
        if function.is_debug(inst) {
            return;
        }
        for result in function.results(inst) {
            if flow.definition(result) == Some(inst) {
                flow.values[result].definition = None.into();
            }
        }
        for source in function.sources(inst) {
            flow.stale_reads -= usize::from(flow.current(source) != source);
            edits.release(flow, source);
        }
    }

    /// Makes `inst`, which is no debug instruction, read `reg` in place of the register that is argument `index`.
    pub fn set_arg(&mut self, inst: Inst, index: usize, reg: Reg) {
        let Operand::Reg(old, marks) = self.args(inst)[index] else {
            return;
        };
        self.hold(reg);
        self.release(old);
        let place = self.defs(inst).len() + index;
        self.function.operands_mut(inst)[place] = Operand::Reg(reg, marks.without(Marks::KILLED));
        let (_, flow, _) = self.parts();
        let current = flow.current(reg);
        flow.stale_reads += usize::from(current != reg);
        if let Some(lists) = self.users.built.get_mut() {
            lists.add_use(current, inst);
        }
    }

    /// Replaces argument `index`, which is no register, with another that is none.
    pub fn set_bare_arg(&mut self, inst: Inst, index: usize, operand: Operand) {
        let place = self.defs(inst).len() + index;
        self.function.operands_mut(inst)[place] = operand;
    }

    /// Makes `reg` the first result of `inst`. The old one is for another instruction to define.
    pub fn set_result(&mut self, inst: Inst, reg: Reg) {
        let (function, flow, _) = self.parts();
        if let Some(old) = function.result(inst)
            && flow.definition(old) == Some(inst)
        {
            flow.values[old].definition = None.into();
        }
        function.operands_mut(inst)[0] = reg.into();
        flow.values[reg].definition = inst.into();
    }

    /// Makes all that read `old` read `new`. An operand shows it after [`update_args`](Self::update_args) or a commit.
    pub fn replace_uses(&mut self, old: Reg, new: Reg) {
        let new = self.current(new);
        if self.current(old) == new {
            return;
        }
        let (_, flow, edits) = self.parts();
        let uses = std::mem::take(&mut flow.values[old].uses);
        flow.values[new].uses += uses;
        flow.stale_reads += uses as usize;
        flow.values[old].replacement = new.into();
        edits.has_replacements = true;
        edits.orphans.push(old);
        if let Some(lists) = self.users.built.get_mut() {
            lists.hand_over(old, new);
        }
    }

    /// Gives `inst` the registers that have replaced its arguments. These may live longer now, so none stays `killed`.
    #[inline(always)]
    pub fn update_args(&mut self, inst: Inst) {
        let flow = self.flow();
        if flow.may_have_stale_args() && flow.has_stale_args(self.function, inst) {
            self.replace_stale_args(inst);
        }
    }

    #[inline(never)]
    fn replace_stale_args(&mut self, inst: Inst) {
        let flow = self.flow.get_mut(|spare| spare.refilled(self.function));
        let is_counted = flow.home(inst).is_some() && !self.function.is_debug(inst);
        let first = self.function.defs(inst).len();
        for arg in &mut self.function.operands_mut(inst)[first..] {
            if let Operand::Reg(reg, marks) = *arg {
                let current = flow.current(reg);
                flow.stale_reads -= usize::from(current != reg && is_counted && !marks.defines());
                *arg = Operand::Reg(current, marks.without(Marks::KILLED));
            }
        }
    }

    /// Counts a use of `reg` by an instruction that is yet to be made, until [`release`](Self::release).
    pub fn hold(&mut self, reg: Reg) {
        let (_, flow, _) = self.parts();
        let reg = flow.current(reg);
        flow.values[reg].uses += 1;
    }

    pub fn release(&mut self, reg: Reg) {
        let (_, flow, edits) = self.parts();
        edits.release(flow, reg);
    }
}

impl Edits {
    fn release(&mut self, flow: &mut DataFlow, reg: Reg) {
        let reg = flow.current(reg);
        flow.values[reg].uses -= 1;
        if flow.values[reg].uses == 0 {
            self.orphans.push(reg);
        }
    }
}

/// A table that is built on first use, in storage that is at hand.
struct Lazy<T> {
    built: OnceCell<T>,
    spare: Cell<T>,
}

impl<T: Default> Lazy<T> {
    fn new(spare: T) -> Lazy<T> {
        Lazy {
            built: OnceCell::new(),
            spare: Cell::new(spare),
        }
    }

    #[inline(always)]
    fn get(&self, build: impl FnOnce(T) -> T) -> &T {
        self.built.get_or_init(|| build(self.spare.take()))
    }

    #[inline(always)]
    fn get_mut(&mut self, build: impl FnOnce(T) -> T) -> &mut T {
        self.get(build);
        self.built.get_mut().expect("it was just built")
    }

    fn take(&mut self) -> T {
        self.built.take().unwrap_or_else(|| self.spare.take())
    }
}

/// A copy of a function needs none of it.
impl Clone for Storage {
    fn clone(&self) -> Storage {
        Storage::default()
    }
}

impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Storage")
    }
}
