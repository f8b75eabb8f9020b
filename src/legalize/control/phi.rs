//! PHIs. One is split by the table on arrival into legal PHIs, its *parts*. Its inputs are split the same way once all
//! blocks are done.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::legalize::tables::wording::Link;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Cause};
use crate::mir::{Block, Inst, Opcode, Operand, Reg, Ty};
use crate::rules::Action;

/// A PHI that a lowering made, and whose inputs it has yet to [add](Builder::add_incoming).
#[derive(Clone, Copy, Debug)]
pub struct Phi {
    index: usize,
    value: Reg,
}

impl Phi {
    /// What the PHI defines.
    pub fn value(self) -> Reg {
        self.value
    }
}

pub(crate) struct OpenPhi {
    origin: Inst,
    block: Block,
    /// Its first legal PHI in the workspace's list.
    first_part: usize,
    /// Empty for a PHI of the input, which has its own.
    incoming: Vec<(Reg, Block)>,
    pub is_input: bool,
}

/// How one step of the table takes a value apart.
enum Shape {
    Legal,
    /// Each lane is extended.
    Widened(Ty),
    /// Consecutive pieces, of which the last may be shorter or reach past the end.
    Pieces(SmallVec<[Ty; 4]>),
}

impl Builder<'_> {
    /// A PHI at the head of the current block.
    pub(crate) fn phi(&mut self, ty: Ty) -> Phi {
        let index = self.open_phi(false);
        Phi {
            index,
            value: self.make_parts(ty),
        }
    }

    /// `from` is the block that was current when it branched.
    pub(crate) fn add_incoming(&mut self, phi: Phi, value: Reg, from: Block) {
        self.workspace.phis[phi.index].incoming.push((value, from));
    }

    fn open_phi(&mut self, is_input: bool) -> usize {
        let first_part = self.workspace.phi_parts.len();
        self.workspace.phis.push(OpenPhi {
            origin: self.origin,
            block: self.block,
            first_part,
            incoming: Vec::new(),

            is_input,
        });
        self.workspace.phis.len() - 1
    }

    pub(crate) fn visit_phi(&mut self, inst: Inst) {
        let Some(def) = self.function.defs(inst)[0].reg() else {
            return self.keep_input(inst);
        };
        self.open_phi(true);
        let query = self.legalizer.query(Opcode::Phi, &[self.ty(def)], None);
        match self.answer(&query).decision {
            Some(decision) if decision.action == Action::Legal => {
                self.record_kept(Opcode::Phi, query, Some(decision));
                self.place_phi(inst);
            }
            _ => {
                let value = self.make_parts(self.ty(def));
                self.define(def, value);
            }
        }
    }

    fn place_phi(&mut self, inst: Inst) {
        self.workspace.phi_parts.push(inst);
        self.note_defs(inst);
    }

    /// Follows the table one step for a PHI of `ty`, and hands the shape to `then`.
    fn by_shape(&mut self, ty: Ty, then: impl FnOnce(&mut Self, Shape)) {
        let query = self.legalizer.query(Opcode::Phi, &[ty], None);
        let decision = self.answer(&query).decision;
        self.record_kept(Opcode::Phi, query, decision);
        let Some(decision) = decision else {
            return self.refuse_for(
                Cause::NoRule,
                &format!("no rule for `G_PHI` matches `{ty}`"),
            );
        };
        let starts = |size: u32, total: u32| (0..total).step_by(size as usize);
        self.descend(
            Link {
                opcode: Opcode::Phi,
                query,
                decision,
            },
            |b| {
                let shape = match decision.action {
                    _ if ty.is_scalable() => {
                        return b.refuse("gmir does not legalize scalable vectors");
                    }
                    Action::Legal => Shape::Legal,
                    Action::Widen { to, .. } => Shape::Widened(ty.with_lane(to)),
                    Action::Narrow { to, .. } | Action::Bitcast { to, .. } => {
                        Shape::Pieces(starts(to.bits(), ty.bits()).map(|_| to).collect())
                    }
                    Action::More { lanes, .. } => {
                        Shape::Pieces([ty.with_lanes(lanes)].into_iter().collect())
                    }
                    Action::Fewer { lanes, .. } => Shape::Pieces(
                        starts(lanes, ty.lanes())
                            .map(|at| ty.with_lanes(lanes.min(ty.lanes() - at)))
                            .collect(),
                    ),
                    _ => {
                        return b.refuse(
                            "a `G_PHI` can only be widened, narrowed, split, padded or bitcast",
                        );
                    }
                };
                then(b, shape);
            },
        );
    }

    fn make_parts(&mut self, ty: Ty) -> Reg {
        let mut value = None;
        self.by_shape(ty, |b, shape| {
            value = Some(match shape {
                Shape::Legal => {
                    let def = b.reg(ty);
                    let data = b.function.beside(b.origin, Opcode::Phi);
                    let inst = b.function.make_inst(data, &[def.into()], &[]);
                    b.place_phi(inst);
                    def
                }
                Shape::Widened(wide) => {
                    let wide = b.make_parts(wide);
                    b.trunc(wide, ty)
                }
                Shape::Pieces(types) => {
                    let pieces: Regs = types.into_iter().map(|piece| b.make_parts(piece)).collect();
                    b.join(ty, &pieces)
                }
            });
        });
        value.unwrap_or_else(|| self.undefined(ty))
    }

    fn feed_parts(&mut self, value: Reg, parts: &mut Vec<Reg>) {
        self.by_shape(self.ty(value), |b, shape| match shape {
            Shape::Legal => parts.push(b.materialize(value)),
            Shape::Widened(wide) => {
                let wide = b.anyext(value, wide);
                b.feed_parts(wide, parts);
            }
            Shape::Pieces(types) => {
                let mut at = 0;
                for ty in types {
                    let piece = b.bits(value, at, ty);
                    b.feed_parts(piece, parts);
                    at += ty.bits();
                }
            }
        });
    }

    /// Materializes each PHI's inputs at the end of their blocks, and puts the finished PHIs in theirs.
    pub(crate) fn close_phis(&mut self) {
        let trace = self.workspace.trace.take();
        let mut incoming = Vec::new();
        let mut fed = Vec::new();
        let mut args = Vec::new();
        for index in 0..self.workspace.phis.len() {
            let end = self
                .workspace
                .phis
                .get(index + 1)
                .map_or(self.workspace.phi_parts.len(), |next| next.first_part);
            let OpenPhi {
                origin,
                block,
                first_part,
                is_input,
                ..
            } = self.workspace.phis[index];
            incoming.clear();
            incoming.append(&mut self.workspace.phis[index].incoming);
            let pairs = self.function.incoming(origin).filter(|_| is_input);
            let last_part = |block: Block| self.workspace.blocks[block.index()].last_part.expand();
            incoming.extend(pairs.filter_map(|(value, from)| Some((value, last_part(from)?))));
            self.start_input(origin);
            let is_kept = self.workspace.phi_parts.get(first_part) == Some(&origin);
            let kept_type = is_kept.then(|| self.function.result_ty(origin));
            fed.clear();
            for &(value, from) in &incoming {
                // A landing pad is entered from the call, and any other block from the end.
                let tail = self.workspace.blocks[from.index()].tail.expand();
                let values = &self.workspace.values;
                let comes_from_call = values[values[value].same].home.expand() == tail;
                self.block = tail
                    .filter(|_| comes_from_call || !self.function.is_entered_early(block))
                    .unwrap_or(from);

                if kept_type == Some(self.ty(value)) {
                    fed.push(self.materialize(value));
                } else {
                    self.feed_parts(value, &mut fed);
                }
            }
            if self.refusal.is_none() && fed.len() != incoming.len() * (end - first_part) {
                self.refuse("the inputs of a `G_PHI` must have its type");
            }
            if self.refusal.is_some() {
                break;
            }
            self.block = block;
            for part in 0..end - first_part {
                let values = fed.iter().skip(part).step_by(end - first_part);
                args.clear();
                args.extend(
                    values
                        .zip(&incoming)
                        .flat_map(|(&value, &(_, from))| [Operand::from(value), from.into()]),
                );
                self.finish_phi(self.workspace.phi_parts[first_part + part], &args);
            }
        }
        self.workspace.trace = trace;
    }

    fn finish_phi(&mut self, mut inst: Inst, args: &[Operand]) {
        if self.function.args(inst) != args {
            inst = self.function.with_args(inst, args);
            self.note_defs(inst);
        }
        self.workspace.blocks[self.block.index()].phis.push(inst);
    }
}
