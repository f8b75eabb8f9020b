//! The instructions that read each register, for the editor and for analyses that follow values forward.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::{Function, Inst, Reg};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Use(u32);
entity_impl!(Use);

/// Linked lists in one pool.
#[derive(Default)]
pub(crate) struct Users {
    latest: SecondaryMap<Reg, PackedOption<Use>>,
    /// Each with the use of the same register before it.
    uses: PrimaryMap<Use, (Inst, PackedOption<Use>)>,
}

impl Users {
    /// With no use yet.
    pub fn new(function: &Function) -> Users {
        Users::default().emptied(function)
    }

    /// The same, in the storage of these.
    pub(super) fn emptied(mut self, function: &Function) -> Users {
        self.latest.clear();
        self.latest.resize(function.reg_count());
        self.uses.clear();
        self.uses.reserve(2 * function.reg_count());
        self
    }

    /// Notes each register that `user` reads.
    pub fn add(&mut self, function: &Function, user: Inst) {
        for reg in function.args(user).iter().filter_map(|arg| arg.reg()) {
            self.add_use(reg, user);
        }
    }

    #[inline(always)]
    pub(super) fn add_use(&mut self, reg: Reg, user: Inst) {
        let latest = &mut self.latest[reg];
        *latest = self.uses.push((user, *latest)).into();
    }

    /// One for each use, the latest first.
    pub fn iter(&self, reg: Reg) -> impl Iterator<Item = Inst> {
        let earlier = |&entry: &Use| self.uses[entry].1.expand();
        std::iter::successors(self.latest[reg].expand(), earlier).map(|entry| self.uses[entry].0)
    }

    /// Adds the users of `reg` to `list`, and forgets them.
    pub fn move_to(&mut self, reg: Reg, list: &mut Vec<Inst>) {
        list.extend(self.iter(reg));
        self.latest[reg] = None.into();
    }

    /// Makes the users of `old` users of `new`.
    pub(super) fn hand_over(&mut self, old: Reg, new: Reg) {
        while let Some(entry) = self.latest[old].expand() {
            self.latest[old] = std::mem::replace(&mut self.uses[entry].1, self.latest[new]);
            self.latest[new] = entry.into();
        }
    }
}
