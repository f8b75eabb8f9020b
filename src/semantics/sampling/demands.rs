//! Follows each hint back, through operations that only move bits or add a constant, to the inputs and slots that the
//! hinted value is made of. Those are the leaves of its formula.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use crate::semantics::program::{Action, Hint, LaneAction, Program, Variable};
use crate::semantics::term::{Callee, Id, Op, Term, low_mask};

/// How far a hint is followed.
const DEPTH: u32 = 24;
/// How many terms of a branch's condition are searched for the leaves that decide it.
const MAX_DECIDING_TERMS: usize = 200;
/// How many demands for constants, such as the cases of a switch, one leaf heeds.
const MAX_NEAR: usize = 16;

/// Bits `from..from + len` of a wanted value go to bit `to` of a leaf.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub leaf: Id,
    pub to: u32,
    pub from: u32,
    pub len: u32,
}

/// That some bits of some leaves, plus `bias`, make a value that suits `hint`.
pub(super) struct Demand {
    pub hint: Hint,
    pub width: u32,
    pub bias: u64,
    pub fields: Vec<Field>,
}

pub(in crate::semantics) struct Demands<'g> {
    /// The values that are copied to each slot, as to a PHI.
    sources: HashMap<Id, Vec<Term<'g>>>,
    demands: Vec<Demand>,
    by_leaf: HashMap<Id, Vec<usize>>,
    /// Those of the input.
    pub(super) constants: Vec<u64>,
}

impl<'g> Demands<'g> {
    pub fn new(programs: [&Program<'g>; 2], variables: &[Variable<'g>]) -> Demands<'g> {
        let mut tracer = Tracer::default();
        for action in programs[0].blocks.iter().flat_map(|block| &block.1) {
            tracer.note_copies(action, variables);
        }
        for moved in programs[0].pieces.edges.values().flatten() {
            let sources = tracer.sources.entry(moved.into.bits.id).or_default();
            sources.push(moved.value.bits);
        }
        for program in programs {
            for &(term, hint) in &program.hints {
                tracer.hint(term, hint, 0, DEPTH);
            }
        }
        let mut demands = tracer.demands;
        demands.sort_by_key(|demand| rank(demand.hint));
        let mut by_leaf: HashMap<Id, Vec<usize>> = HashMap::new();
        let mut near_counts: HashMap<Id, usize> = HashMap::new();
        for (index, demand) in demands.iter().enumerate() {
            for field in &demand.fields {
                let list = by_leaf.entry(field.leaf).or_default();
                let near = near_counts.entry(field.leaf).or_default();
                let is_near = matches!(demand.hint, Hint::Near(_));
                *near += usize::from(is_near);
                if list.last() != Some(&index) && !(is_near && *near > MAX_NEAR) {
                    list.push(index);
                }
            }
        }
        for list in by_leaf.values_mut() {
            drop_overruled(list, &demands);
        }
        Demands {
            sources: tracer.sources,
            demands,
            by_leaf,
            constants: programs[0].constants.clone(),
        }
    }

    /// The nearest inputs and slots that the branches among `actions` depend on.
    pub fn deciding_leaves(&self, actions: &[Action<'g>]) -> HashSet<Id> {
        let conditions = actions.iter().filter_map(|action| match action {
            Action::Jump { condition, .. } => Some(*condition),
            _ => None,
        });
        let mut queue: VecDeque<Term> = conditions.collect();
        let mut seen = HashSet::new();
        let mut leaves = HashSet::new();
        while let Some(term) = queue
            .pop_front()
            .filter(|_| seen.len() < MAX_DECIDING_TERMS)
        {
            if !seen.insert(term.id) {
                continue;
            }
            match (term.op, self.sources.get(&term.id)) {
                (_, Some(sources)) => queue.extend(sources.iter().take(MAX_DECIDING_TERMS)),
                (Op::Input(_) | Op::Slot(_), None) => _ = leaves.insert(term.id),
                _ => queue.extend(term.graph.arg_terms(term.id)),
            }
        }
        leaves
    }

    /// With their indices. Later ones overrule earlier ones.
    pub(super) fn on(&self, leaf: Id) -> impl Iterator<Item = (usize, &Demand)> {
        let indices = self.by_leaf.get(&leaf).into_iter().flatten();
        indices.map(|&index| (index, &self.demands[index]))
    }
}

/// A pointer that many accesses use has a demand from each, and only the last for the same bits has any effect.
fn drop_overruled(list: &mut Vec<usize>, demands: &[Demand]) {
    let mut covered = HashSet::new();
    list.reverse();
    list.retain(|&index| {
        let demand = &demands[index];
        let bits: Vec<_> = demand
            .fields
            .iter()
            .map(|it| (it.leaf, it.to, it.len))
            .collect();
        let may_decline = matches!(
            demand.hint,
            Hint::Near(_) | Hint::NotCanonical(_) | Hint::Below(_) | Hint::Divisor
        );
        if may_decline {
            !covered.contains(&bits)
        } else {
            covered.insert(bits)
        }
    });
    list.reverse();
}

fn rank(hint: Hint) -> (u8, u64) {
    match hint {
        Hint::Integer => (0, 0),
        Hint::Float(_) | Hint::WideFloat => (1, 0),
        Hint::Exponent => (2, 0),
        Hint::Near(_) | Hint::NotCanonical(_) => (2, 1),
        Hint::Below(bound) => (3, !bound),
        Hint::Divisor => (4, 0),
        Hint::AtMost(_) | Hint::SignExtended(_) => (5, 0),
        Hint::Offset { align } => (6, align),
        Hint::Address { align, .. } => (7, align),
    }
}

#[derive(Default)]
struct Tracer<'g> {
    /// The values that are copied to each slot, as to a PHI.
    sources: HashMap<Id, Vec<Term<'g>>>,
    seen: HashSet<(Id, Hint)>,
    demands: Vec<Demand>,
}

impl<'g> Tracer<'g> {
    fn note_copies(&mut self, action: &Action<'g>, variables: &[Variable<'g>]) {
        let mut note = |into: Term<'g>, value| self.sources.entry(into.id).or_default().push(value);
        match action {
            // The register may have been written since, and then the hint is only wasted.
            Action::Get { variable, into } => note(into.bits, variables[*variable].initial.bits),
            Action::Jump { moves, .. } => moves
                .iter()
                .for_each(|it| note(it.into.bits, it.value.bits)),
            Action::Lanes(
                LaneAction::Share { value, into }
                | LaneAction::Ballot { bit: value, into }
                | LaneAction::Latch { value, into }
                | LaneAction::Gather { value, into, .. },
            ) => note(into.bits, value.bits),
            _ => {}
        }
    }

    /// `term + bias` should suit `hint`.
    fn hint(&mut self, term: Term<'g>, hint: Hint, bias: u64, depth: u32) {
        if depth == 0 || term.op.is_constant() || !self.seen.insert((term.id, hint)) {
            return;
        }
        let (base, offset) = term.base_and_offset();
        let has_offset = base.id != term.id;
        let sources = self.sources.get(&term.id).cloned();
        let mut follow = |term, hint, bias| self.hint(term, hint, bias, depth - 1);
        match (term.op, hint) {
            (Op::Ite, _) => [1, 2]
                .into_iter()
                .for_each(|arg| follow(term.arg(arg), hint, bias)),
            (Op::Add, Hint::Address { align, residue }) if has_offset => {
                let residue = residue.wrapping_sub(offset) % align;
                follow(base, Hint::Address { align, residue }, 0);
            }
            (Op::Add, Hint::Address { align, .. }) => {
                let mut sides = [term.arg(0), term.arg(1)];
                sides.sort_by_key(|&side| !looks_like_pointer(side));
                follow(sides[0], hint, 0);
                follow(sides[1], Hint::Offset { align }, 0);
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Or, Hint::Offset { .. }) => [0, 1]
                .into_iter()
                .for_each(|arg| follow(term.arg(arg), hint, 0)),
            (Op::Add, Hint::Near(_) | Hint::Below(_)) if has_offset => {
                follow(base, hint, bias.wrapping_add(offset) & low_mask(term.width))
            }
            (Op::Concat, Hint::Near(_) | Hint::Below(_)) if term.arg(1).is_zero() => {
                follow(term.arg(0), hint, bias)
            }
            // Arithmetic may hand such a value on. Its first two arguments are the noise and the mode.
            (Op::Call(call), Hint::NotCanonical(_))
                if matches!(term.graph.callee(call), Callee::Float(_)) =>
            {
                let args = term.graph.arg_terms(term.id).skip(2);
                let alike = args.filter(|arg| arg.width == term.width);
                alike.for_each(|arg| follow(arg, hint, 0));
            }
            _ if let Some(sources) = sources => sources
                .into_iter()
                .for_each(|source| follow(source, hint, bias)),
            _ => {
                let whole = Field {
                    leaf: term.id,
                    to: 0,
                    from: 0,
                    len: term.width,
                };
                let mut fields = Vec::new();
                find_fields(term, whole, DEPTH, &mut fields);
                if !fields.is_empty() {
                    self.demands.push(Demand {
                        hint,
                        width: term.width,
                        bias,
                        fields,
                    });
                }
            }
        }
    }
}

/// An index is extended or scaled on its way into an address, and a pointer is not.
fn looks_like_pointer(term: Term) -> bool {
    match term.op {
        Op::Input(_) | Op::Slot(_) | Op::Call(_) | Op::Ite | Op::Extract(_) => true,
        Op::Concat => looks_like_pointer(term.arg(0)) && looks_like_pointer(term.arg(1)),
        Op::Add => {
            term.arg(1).op.is_constant()
                || matches!(term.arg(0).op, Op::Add | Op::Input(_) | Op::Slot(_))
        }
        _ => false,
    }
}

/// `field.to` counts in the bits of `term`.
fn find_fields(term: Term, field: Field, depth: u32, found: &mut Vec<Field>) {
    let mut within = |part: Term, start: u32| {
        let low = field.to.max(start);
        let high = (field.to + field.len).min(start + part.width);
        if low < high && depth > 0 {
            find_fields(
                part,
                Field {
                    to: low - start,
                    from: field.from + low - field.to,
                    len: high - low,
                    ..field
                },
                depth - 1,
                found,
            );
        }
    };
    match term.op {
        Op::Input(_) | Op::Slot(_) => found.push(Field {
            leaf: term.id,
            ..field
        }),
        Op::Extract(offset) => find_fields(
            term.arg(0),
            Field {
                to: field.to + offset,
                ..field
            },
            depth,
            found,
        ),
        Op::Sext => within(term.arg(0), 0),
        Op::And | Op::Or if term.arg(1).op.is_constant() => within(term.arg(0), 0),
        Op::Concat => {
            within(term.arg(0), 0);
            within(term.arg(1), term.arg(0).width);
        }
        _ => {}
    }
}
