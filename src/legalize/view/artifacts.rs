//! Artifacts: operations that only move bits. They become views, and emit nothing.

use crate::legalize::view::{Fill, Regs, Slice, Source};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{Inst, Operand, Reg, Ty};
use crate::rules::Action;

/// Constants and undefined values are left out: a legal one is kept, and can be seen through as it is.
pub(crate) fn may_be_artifact(opcode: Opcode) -> bool {
    (Anyext..=ConcatVectors).contains(&opcode) || (InsertVectorElt..=SplatVector).contains(&opcode)
}

/// Whether the engine can hold the result as a view of bits, with no rule and no instruction.
pub(crate) fn may_dissolve(opcode: Opcode) -> bool {
    may_be_artifact(opcode) || matches!(opcode, ImplicitDef | Constant | Fconstant)
}

impl Builder<'_> {
    /// Defines the results of `op` as views, if it is an artifact.
    #[inline]
    pub(crate) fn fold_artifact(&mut self, op: &Op) -> bool {
        may_dissolve(op.opcode) && !self.moves_truths_by_rule(op) && self.define_by_views(op)
    }

    /// Whether `op` moves truth values between the lanes of vectors and the bits of a scalar, and the tables have a way
    /// to do that. As a view, they would go one by one.
    #[inline]
    fn moves_truths_by_rule(&mut self, op: &Op) -> bool {
        let holds_truths = |ty: Ty| ty.lane() == Ty::S1 && ty.is_vector();
        if !matches!(op.opcode, Bitcast | Sext | Zext) || !holds_truths(self.ty(op.arg(0))) {
            return false;
        }
        let types = [self.ty(op.def(0)), self.ty(op.arg(0))];
        let slices = self.slices(op.arg(0));
        let is_far = |slice: &Slice| match slice.source {
            Source::Bits { reg, .. } if op.opcode == Bitcast => {
                self.ty(reg).is_vector() && slice.len == 1
            }
            Source::Bits { reg, .. } => {
                self.ty(reg).is_scalar() && slice.len >= types[1].lanes().min(8)
            }
            _ => false,
        };
        slices.iter().all(is_far)
            && matches!(
                self.action(op.opcode, &types, None),
                Some(Action::Rewrite | Action::Custom(_))
            )
    }

    fn define_by_views(&mut self, op: &Op) -> bool {
        if op.opcode != UnmergeValues {
            let view = self.artifact_view(op);
            return view.inspect(|&view| self.finish(op, view)).is_some();
        }
        let Some(views) = self.artifact_views(op) else {
            return false;
        };
        self.finish_all(op, views);
        true
    }

    /// Keeps a legal artifact as it came, unless seeing through its operands may save something.
    pub(crate) fn keep_artifact(&mut self, inst: Inst, op: &Op) -> bool {
        if !op.arg_regs().all(|arg| self.is_materialized(arg)) {
            return false;
        }
        if self.inserts_loaded_lane(op) {
            self.keep_input(inst);
            return true;
        }
        let Some(views) = self.artifact_views(op) else {
            return false;
        };
        let values = &self.workspace.values;
        let sees_through = op.arg_regs().any(|arg| values[values[arg].same].has_view());
        // One slice is no more work to materialize than the artifact is, and is free if it is a constant or a value that
        // was put together earlier.
        let is_simple = |view: Reg| {
            let (first, end) = values[view].view;
            let slices = &self.workspace.slices[first as usize..end as usize];
            slices.len() < 2
                && (sees_through
                    || slices
                        .iter()
                        .all(|slice| !matches!(slice.source, Source::Bits { .. })))
        };
        let is_lane_access = matches!(op.opcode, ExtractVectorElt | InsertVectorElt);
        if views.iter().any(|&view| is_simple(view))
            || is_lane_access
            || (sees_through && op.opcode == UnmergeValues)
        {
            self.finish_all(op, views);
            return true;
        }
        self.keep_shared_input(inst);
        for (&def, view) in op.defs.iter().zip(views) {
            let def = self.workspace.values[def].same;
            self.workspace.values[def].view = self.workspace.values[view].view;
        }
        true
    }

    /// A vector unit loads straight into a lane, if the insertion stays beside the load, and no view leads past it.
    fn inserts_loaded_lane(&mut self, op: &Op) -> bool {
        op.opcode == InsertVectorElt
            && self.maker(op.arg(1)) == Some(Load)
            && self.is_vector_register(self.ty(op.def(0)))
    }

    pub(crate) fn artifact_views(&mut self, op: &Op) -> Option<Regs> {
        if op.opcode == UnmergeValues {
            return Some(self.parts(op.arg(0), self.ty(op.def(0)), Fill::Any));
        }
        self.artifact_view(op).map(|view| smallvec::smallvec![view])
    }

    fn artifact_view(&mut self, op: &Op) -> Option<Reg> {
        let ty = self.ty(op.def(0));
        let lane = ty.lane_bits();
        Some(match op.opcode {
            ImplicitDef => self.undefined(ty),
            Constant | Fconstant => match op.args[0] {
                Operand::Int { value, .. } => self.constant(ty, value),
                Operand::WideInt { bits, value } => {
                    let words = self.function.int_words(bits, value).to_vec();
                    self.wide_constant(ty, &words)
                }
                Operand::Float { bits, .. } => self.float_constant(ty, bits),
                Operand::WideFloat(_, value) => {
                    self.wide_constant(ty, &self.function.float_words(value))
                }
                _ => return None,
            },
            Anyext | Trunc => self.anyext(op.arg(0), ty),
            Zext | Ptrtoint | Inttoptr => self.zext(op.arg(0), ty),
            Sext => self.sext(op.arg(0), ty),
            SextInreg if self.shifts_where_it_lies(op.arg(0)) => {
                let spare = lane.saturating_sub(op.imm(1) as u32);
                let raised = self.shl_imm(op.arg(0), spare);
                self.ashr_imm(raised, spare)
            }
            SextInreg => self.field(op.arg(0), 0, op.imm(1) as u32, ty, Fill::Sign),
            Bitcast => self.bitcast(op.arg(0), ty),
            Extract => self.bits(op.arg(0), op.imm(1) as u32, ty),
            ExtractSubvector => self.bits(op.arg(0), op.imm(1) as u32 * lane, ty),
            Insert => self.overwrite(op.arg(0), op.imm(2) as u32, op.arg(1)),
            InsertSubvector => self.overwrite(op.arg(0), op.imm(2) as u32 * lane, op.arg(1)),
            MergeValues | BuildVector | ConcatVectors => self.join_all(ty, op.arg_regs()),
            BuildVectorTrunc => {
                let mut draft = self.draft();
                for arg in op.arg_regs() {
                    draft.copy(arg, 0, lane);
                }
                draft.finish(ty)
            }
            SplatVector => self.splat(op.arg(0), ty),
            ExtractVectorElt => match self.constant_value(op.arg(1))? {
                index if index < self.ty(op.arg(0)).lanes().into() => {
                    self.lane(op.arg(0), index as u32)
                }
                _ => self.undefined(ty),
            },
            InsertVectorElt => match self.constant_value(op.arg(2))? {
                index if index < ty.lanes().into() => {
                    self.overwrite(op.arg(0), index as u32 * lane, op.arg(1))
                }
                _ => self.undefined(ty),
            },
            ShuffleVector => self.shuffle_lanes(op)?,
            _ => return None,
        })
    }

    /// `whole` with `part` in place of the bits from `at` up.
    pub(crate) fn overwrite(&mut self, whole: Reg, at: u32, part: Reg) -> Reg {
        let ty = self.ty(whole);
        let end = at + self.ty(part).bits();
        self.draft()
            .copy(whole, 0, at)
            .whole(part)
            .copy(whole, end, ty.bits().saturating_sub(end))
            .finish(ty)
    }

    /// The result of a `G_SHUFFLE_VECTOR`, as a view of the lanes of its sources.
    fn shuffle_lanes(&mut self, op: &Op) -> Option<Reg> {
        let Operand::Mask(mask) = op.args[2] else {
            return None;
        };
        let ty = self.ty(op.def(0));
        let source_lanes = self.ty(op.arg(0)).lanes();
        let mask = smallvec::SmallVec::<[i32; 16]>::from(self.function.mask(mask));
        let bits = ty.lane_bits();
        let mut draft = self.draft();
        for index in mask {
            match u32::try_from(index) {
                Ok(index) => draft.copy(
                    op.arg(usize::from(index >= source_lanes)),
                    index % source_lanes * bits,
                    bits,
                ),
                Err(_) => draft.push(Source::Undefined, bits),
            };
        }
        Some(draft.finish(ty))
    }
}
