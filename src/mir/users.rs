//! The instructions that read each register, for analyses that follow values forward.

use cranelift_entity::EntityRef;

use super::{Function, Inst, Reg};

/// Linked lists in one pool.
pub(crate) struct Users {
    latest: Vec<Option<u32>>,
    /// Each with the use of the same register before it.
    uses: Vec<(Inst, Option<u32>)>,
}

impl Users {
    /// With no use yet.
    pub fn new(function: &Function) -> Users {
        Users {
            latest: vec![None; function.reg_count()],
            uses: Vec::with_capacity(2 * function.reg_count()),
        }
    }

    /// With every use, those of debug instructions aside.
    pub fn of(function: &Function) -> Users {
        let mut users = Users::new(function);
        for inst in function.insts() {
            if !function.is_debug(inst) {
                users.add(function, inst);
            }
        }
        users
    }

    /// Notes each register that `user` reads.
    pub fn add(&mut self, function: &Function, user: Inst) {
        for reg in function.args(user).iter().filter_map(|arg| arg.reg()) {
            let earlier = self.latest[reg.index()].replace(self.uses.len() as u32);
            self.uses.push((user, earlier));
        }
    }

    /// One for each use, the latest first. A register that was made since has none.
    pub fn iter(&self, reg: Reg) -> impl Iterator<Item = Inst> {
        let entry = |index: Option<u32>| Some(self.uses[index? as usize]);
        let latest = self.latest.get(reg.index()).copied().flatten();
        std::iter::successors(entry(latest), move |&(_, earlier)| entry(earlier)).map(|it| it.0)
    }

    /// Whether `reg` is read exactly once.
    pub fn has_one(&self, reg: Reg) -> bool {
        self.iter(reg).take(2).count() == 1
    }

    /// Adds the users of `reg` to `list`, and forgets them.
    pub fn move_to(&mut self, reg: Reg, list: &mut Vec<Inst>) {
        for user in self.iter(reg) {
            list.push(user);
        }
        self.latest[reg.index()] = None;
    }
}
