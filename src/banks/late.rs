//! Values that are read after lanes have left their loop one by one.
//!
//! Each lane wants the value of its own last trip, but a shared register or a mask has only that of the wave's. So each
//! trip *latches* the value: it copies it into the lanes that still run.
//!
//! A value that lies in the lanes is latched too. Else the host would look through it, or move its computation out of the
//! loop, and there fold in the shared registers that it reads. If it reads none of the loop's, the latch is a free copy.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::{Assigned, Assigner};
use crate::legalize::Refusal;
use crate::mir::{
    Block, Editor, Inst, Marks, Opcode, Operand, Place, Predicate, Reg, Ty, Uniformity,
};

struct LateUse {
    user: Inst,
    /// Which argument it is.
    index: usize,
    value: Reg,
    /// Where `user` reads it: for a PHI, at the end of the block that it comes from.
    place: Place,
    /// Made after the loop, `value` would be another.
    must_stay: bool,
}

/// A longer computation is taken to read a shared register of its loop.
const MOST_FOLLOWED: usize = 32;

impl Assigner<'_, '_> {
    pub(super) fn latch_late_uses(&mut self, scalars: &Uniformity) -> Assigned {
        if !scalars.has_late_uses() {
            return Ok(());
        }
        let uses = self.late_uses(scalars);
        if uses.is_empty() {
            return Ok(());
        }
        let mut wanted = EntitySet::new();
        let mut must_stay = EntitySet::new();
        for late in &uses {
            wanted.insert(late.value);
            if late.must_stay {
                must_stay.insert(late.value);
            }
        }
        let latches = self.latch_all(&wanted, &must_stay);
        for late in uses {
            let Some(latch) = latches[late.value].expand() else {
                let reason =
                    "lanes leave a loop one by one, and this operand cannot be kept for each";
                return Err(Refusal::stated(late.user, reason));
            };
            let mut value = latch;
            if self.editor.ty(late.value) == Ty::S1 {
                value = self.truth_of_word(late.place, latch);
            }
            let class = self.editor.reg(late.value).class;
            if !class.is_none() && !self.editor.opcode(late.user).is_generic() {
                value = self.editor.copy_into(late.place, class, value);
            }
            self.editor.set_arg(late.user, late.index, value);
        }
        self.editor.commit();
        Ok(())
    }

    /// A latch directly follows its value, as the host merges a copy into an earlier one of the same register.
    fn latch_all(
        &mut self,
        wanted: &EntitySet<Reg>,
        must_stay: &EntitySet<Reg>,
    ) -> SecondaryMap<Reg, PackedOption<Reg>> {
        let mut latches = SecondaryMap::new();
        for index in 0..self.editor.layout().len() {
            let block = self.editor.layout()[index];
            let phi_count = self.editor.phis(block).count();
            for at in 0..self.editor.block(block).insts.len() {
                let insts = &self.editor.block(block).insts;
                if !self.editor.results(insts[at]).any(|it| wanted.contains(it)) {
                    continue;
                }
                let next = insts.get(phi_count.max(at + 1));
                let place = next.map_or(Place::End(block), |&next| next.into());
                let results = self.editor.results(insts[at]);
                let is_wanted = |&it: &Reg| wanted.contains(it) && !self.editor.ty(it).is_none();
                for value in results.filter(is_wanted).collect::<SmallVec<[Reg; 2]>>() {
                    latches[value] = self.latch(place, value, must_stay.contains(value)).into();
                }
            }
        }
        latches
    }

    /// A truth value becomes a word.
    fn latch(&mut self, place: Place, mut value: Reg, must_stay: bool) -> Reg {
        let editor = &mut *self.editor;
        if editor.ty(value) == Ty::S1 {
            let word = self.context.subtarget.word();
            value = editor.compute(place, Opcode::Zext, word, &[value.into()]);
        }
        let (ty, banks) = (editor.ty(value), self.context.banks);
        let copy = editor.reg_in_class(ty, banks.all[banks.lanes].name);
        if must_stay {
            self.firm_latches.insert(copy);
        }
        // With this operand, the host neither moves the copy nor folds it into its users.
        let running = Operand::Physical(self.context.lanes.running_lanes(), Marks::IMPLICIT);
        editor.insert(place, Opcode::Copy, &[copy], &[value.into(), running]);
        // The selector looks through any copy, but not through this.
        editor.compute(place, Opcode::Freeze, ty, &[copy.into()])
    }

    /// Whether the host could compute `value` after its loop, from a shared register or a mask that `is_of_loop`. That
    /// the loop uses it too is no guard: the selector may fold it into those users.
    fn reads_shared_of_loop(
        &self,
        scalars: &Uniformity,
        value: Reg,
        is_of_loop: impl Fn(Reg) -> bool,
    ) -> bool {
        let editor = &*self.editor;
        if is_accumulator(editor, scalars, value) {
            return false;
        }
        let mut found: SmallVec<[Reg; MOST_FOLLOWED]> = smallvec![value];
        let mut next = 0;
        while let Some(&reg) = found.get(next) {
            next += 1;
            if scalars.is_uniform(reg) || editor.ty(reg) == Ty::S1 {
                return true;
            }
            // The host makes a PHI of one input a copy.
            let may_move = |&it: &Inst| !editor.is_phi(it) || editor.incoming(it).count() == 1;
            let maker = editor.definition(reg).filter(may_move);
            for source in maker.into_iter().flat_map(|it| editor.sources(it)) {
                if is_of_loop(source) && !editor.is_constant(source) && !found.contains(&source) {
                    found.push(source);
                }
                if found.len() > MOST_FOLLOWED {
                    return true;
                }
            }
        }
        false
    }

    /// Does the copy of a latch by an instruction for each word.
    pub(super) fn latch_by_moves(&mut self, copy: Inst, value: Reg) -> Assigned {
        let is_shared = self.home(value) == self.context.banks.shared;
        let place = copy.into();
        let mut words = self.words_of(place, value)?;
        for word in &mut words {
            *word = self
                .context
                .lanes
                .latch_word(self.editor, place, *word, is_shared);
        }
        let whole = self.of_words(place, self.editor.ty(value), &words)?;
        self.replace(copy, &[whole])
    }

    pub(super) fn truth_of_word(&mut self, place: Place, word: Reg) -> Reg {
        let zero = self.editor.int(place, self.editor.ty(word), 0);
        let args = [Predicate::Ne.into(), word.into(), zero.into()];
        self.editor.compute(place, Opcode::Icmp, Ty::S1, &args)
    }

    fn late_uses(&self, scalars: &Uniformity) -> Vec<LateUse> {
        let editor = &*self.editor;
        let mut uses = Vec::new();
        for &home in editor.layout() {
            for &user in &editor.block(home).insts {
                let args = editor.args(user);
                for (index, arg) in args.iter().enumerate() {
                    let Some(value) = arg.reg() else {
                        continue;
                    };
                    let from: Option<Block> = match editor.is_phi(user) {
                        true => args.get(index + 1).and_then(|from| from.block()),
                        false => None,
                    };
                    // The host makes a PHI of one input a copy, which would stand after the loop.
                    let is_late = |reg: Reg| {
                        scalars.is_late(reg, from.unwrap_or(home))
                            || from.is_some_and(|from| scalars.leaves_loop(reg, from, home))
                    };
                    if is_late(value) && self.reads_by_lane(user, value) {
                        uses.push(LateUse {
                            user,
                            index,
                            value,
                            place: from.map_or(user.into(), |from| editor.end_of(from)),
                            must_stay: self.reads_shared_of_loop(scalars, value, is_late),
                        });
                    }
                }
            }
        }
        uses
    }

    /// Whether each lane wants its own `value`, and not the wave's latest.
    fn reads_by_lane(&self, user: Inst, value: Reg) -> bool {
        let (editor, lanes) = (&*self.editor, self.context.lanes);
        let is_shared = |def: Reg| lanes.is_shared(editor, def);
        let carries_mask = editor.is_phi(user) && editor.results(user).any(is_shared);
        let is_mask =
            editor.ty(value) != Ty::S1 && (lanes.reads_latest(editor, user) || carries_mask);
        !is_mask && !editor.is_debug(user)
    }
}

/// Whether the lanes compute `value` from a PHI that takes it for the next trip. That PHI lives as long as the value
/// does, and nothing is folded into a PHI. So the host cannot move the computation out of the loop.
fn is_accumulator(editor: &Editor, scalars: &Uniformity, value: Reg) -> bool {
    use Opcode::*;
    let is_computed = |reg: Reg| {
        let opcode = editor.definition(reg).map(|it| editor.opcode(it));
        let adds = matches!(
            opcode,
            Some(Add | Sub | Uaddo | Uadde | Usubo | Usube | Fadd | Fsub | Fmul | Fma | Fmad)
        );
        adds && !scalars.is_uniform(reg) && editor.ty(reg) != Ty::S1
    };
    // The host would look through a merge, to a word that is only copied from a shared register.
    let is_whole = match editor.defined_by(value, MergeValues) {
        Some(merge) => editor.sources(merge).all(is_computed),
        None => is_computed(value),
    };
    if !is_whole {
        return false;
    }
    // The PHI of an outer loop is a late user itself.
    let takes_in_loop = |phi: Inst| {
        let stays =
            |from, home| !scalars.is_late(value, from) && !scalars.leaves_loop(value, from, home);
        let mut inputs = editor.incoming(phi).filter(|it| it.0 == value);
        inputs.any(|(_, from)| editor.home(phi).is_some_and(|home| stays(from, home)))
    };
    let mut found: SmallVec<[Reg; MOST_FOLLOWED]> = smallvec![value];
    let mut next = 0;
    while let Some(&reg) = found.get(next).filter(|_| next < 4 * MOST_FOLLOWED) {
        next += 1;
        let Some(maker) = editor.definition(reg) else {
            continue;
        };
        if !editor.is_phi(maker) {
            let is_new = |it: &Reg| !scalars.is_uniform(*it) && !found.contains(it);
            let sources: SmallVec<[Reg; 4]> = editor.sources(maker).filter(is_new).collect();
            found.extend(sources);
        } else if takes_in_loop(maker) {
            return true;
        }
    }
    false
}
