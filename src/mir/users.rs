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
        let mut users = Users::default();
        users.latest.resize(function.reg_count());
        users.uses.reserve(2 * function.reg_count());
        users
    }

    pub(super) fn clear(&mut self) {
        self.latest.clear();
        self.uses.clear();
    }

    /// Notes each register that `user` reads.
    pub fn add(&mut self, function: &Function, user: Inst) {
        for reg in function.args(user).iter().filter_map(|arg| arg.reg()) {
            self.add_use(reg, user);
        }
    }

    #[inline]
    pub(super) fn add_use(&mut self, reg: Reg, user: Inst) {
        self.latest[reg] = self.uses.push((user, self.latest[reg])).into();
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
