//! What a pass changed, as claims that together say that its output is right.

use std::collections::VecDeque;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashSet;
use itertools::Itertools;

use super::Promise;
use super::side::{Kind, Side, have_one_shape};
use super::tour::Log;
use crate::mir::{Block, Function, Inst, Opcode, Reg};

/// How deep two registers that are no twins are compared by their form.
const FORM_DEPTH: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Claim {
    /// What the output computes for a twin refines what the input does.
    Twin(Reg),
    /// The output's register refines the input's, in whose place it stands.
    Operand { regs: [Reg; 2], user: User },
    /// A block of the input has the same effects, with the new blocks after it, and leads to the same block.
    Block(Block),
}

/// What reads an operand. It is `kept` if the pass did no more than give the same instruction another register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum User {
    Phi { twin: Reg, is_kept: bool },
    Effect { block: Block, is_kept: bool },
}

impl User {
    pub fn is_kept(self) -> bool {
        let (User::Phi { is_kept, .. } | User::Effect { is_kept, .. }) = self;
        is_kept
    }
}

pub(super) struct Changes<'f> {
    /// The input and the output.
    pub sides: [Side<'f>; 2],
    twins: EntitySet<Reg>,
    /// The blocks whose effects differ in more than their registers.
    reshaped: EntitySet<Block>,
    /// For an effect in any other block, the one that stands in its place on the other side.
    partners: [SecondaryMap<Inst, PackedOption<Inst>>; 2],
}

impl<'f> Changes<'f> {
    pub fn new(functions: [&'f Function; 2], promise: Promise) -> Changes<'f> {
        let [old, new] = functions;
        let sides = functions.map(|function| Side::new(function, old.block_count()));
        let mut changes = Changes {
            sides,
            twins: EntitySet::new(),
            reshaped: EntitySet::new(),
            partners: Default::default(),
        };
        for reg in (0..old.reg_count().min(new.reg_count()) as u32).map(Reg::from_u32) {
            let is_defined = |side: &Side| side.definition(reg).is_some();
            let is_namesake =
                || promise != Promise::Nothing || old.reg_name(reg) == new.reg_name(reg);
            let has_one_size = old.ty(reg).bits() == new.ty(reg).bits();
            if changes.sides.iter().all(is_defined) && has_one_size && is_namesake() {
                changes.twins.insert(reg);
            }
        }
        let falls = functions.map(fall_throughs);
        for block in changes.shared_blocks().collect::<Vec<_>>() {
            if falls[0][block] == falls[1][block] && changes.has_one_shape(block) {
                changes.pair_effects(block);
            } else {
                changes.reshaped.insert(block);
            }
        }
        changes
    }

    pub fn functions(&self) -> [&'f Function; 2] {
        [self.sides[0].function, self.sides[1].function]
    }

    /// The input's blocks that a path leads to in both functions, in reverse post-order.
    pub fn shared_blocks(&self) -> impl Iterator<Item = Block> {
        let blocks = self.sides[0].blocks().iter().copied();
        blocks.filter(|&block| self.sides[1].head(block).is_some())
    }

    fn has_one_shape(&self, block: Block) -> bool {
        let [old, new] = self.sides.each_ref().map(|side| side.effects(block));
        let mut pairs = old.iter().zip(new);
        !self.sides[1].has_grown(block)
            && old.len() == new.len()
            && pairs.all(|(&was, &is)| have_one_shape(self.functions(), [was, is]))
    }

    fn pair_effects(&mut self, block: Block) {
        let [old, new] = self.sides.each_ref().map(|side| side.effects(block));
        for (&was, &is) in old.iter().zip(new) {
            self.partners[0][was] = is.into();
            self.partners[1][is] = was.into();
        }
    }

    pub fn partner(&self, side: usize, effect: Inst) -> Option<Inst> {
        self.partners[side][effect].expand()
    }

    /// Whether `reg` can be a free input. A constant stays one, as some meanings depend on which it is.
    pub fn may_cut(&self, reg: Reg) -> bool {
        self.twins.contains(reg)
            && self.sides[0].function.ty(reg).bits() != 0
            && !self.sides.iter().any(|side| side.is_literal(reg))
    }

    /// Whether no pass can know anything of `twin`: it is loaded, copied from a register, or a counter, or is a PHI
    /// that may be one of those.
    pub fn is_source(&self, twin: Reg) -> bool {
        let input = &self.sides[0];
        let function = input.function;
        let is_given = |reg: Reg| {
            let kept = input
                .definition(reg)
                .filter(|&inst| input.kind(inst) == Kind::Effect);
            kept.is_some_and(
                |inst| match (function.opcode(inst), function.inst(inst).mem()) {
                    (Opcode::Load, Some(mem)) => {
                        let mem = function.mem(mem);
                        mem.range.is_none() && mem.ty.bits() == function.ty(reg).bits()
                    }
                    (opcode, _) => {
                        opcode == Opcode::Copy && function.sources(inst).next().is_none()
                    }
                },
            )
        };
        let phi = input
            .definition(twin)
            .filter(|&it| input.kind(it) == Kind::Phi);
        let mut inputs = phi.into_iter().flat_map(|phi| function.sources(phi));
        is_given(twin) || input.is_counter(twin) || inputs.any(is_given)
    }

    /// Whether the users of the input's `inst` take its result as it is computed, with no bit left open. That goes for
    /// a twin that makes an integer of a float. The float may be any of several, after which no bit of an integer
    /// division by estimates would be defined. A difference counts only if the output has the same integer.
    pub fn is_settled(&self, inst: Inst) -> bool {
        let function = self.sides[0].function;
        matches!(function.opcode(inst), Opcode::Fptoui | Opcode::Fptosi)
            && function.result(inst).is_some_and(|reg| self.may_cut(reg))
    }

    /// Whether `claim` is not about a twin that has been given up.
    pub fn stands(&self, claim: Claim) -> bool {
        match claim {
            Claim::Twin(twin)
            | Claim::Operand {
                user: User::Phi { twin, .. },
                ..
            } => self.twins.contains(twin),
            _ => true,
        }
    }

    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = Vec::new();
        for block in self.shared_blocks() {
            if self.reshaped.contains(block) {
                claims.push(Claim::Block(block));
                continue;
            }
            for &effect in self.sides[0].effects(block) {
                self.add_claims_of_effect(effect, block, &mut claims);
            }
        }
        for twin in self.twins.keys().filter(|&reg| self.twins.contains(reg)) {
            self.add_claims_of_twin(twin, &mut claims);
        }
        claims
    }

    /// For a block whose effects may not have the operands that they had.
    pub fn claims_of_block(&self, block: Block) -> Vec<Claim> {
        let side = &self.sides[0];
        let effects = side.effects(block).iter();
        let results = effects.flat_map(|&effect| side.function.results(effect));
        let twins = results.filter(|&reg| self.may_cut(reg)).map(Claim::Twin);
        twins.chain([Claim::Block(block)]).collect()
    }

    fn add_claims_of_effect(&self, was: Inst, block: Block, claims: &mut Vec<Claim>) {
        let Some(is) = self.partner(0, was) else {
            return;
        };
        let is_kept = was == is;
        let user = User::Effect { block, is_kept };
        let changed = self.sources([was, is]).filter(|&regs| !self.are_same(regs));
        claims.extend(changed.map(|regs| Claim::Operand { regs, user }));
    }

    fn add_claims_of_twin(&self, twin: Reg, claims: &mut Vec<Claim>) {
        let Some(insts) = self.definitions([twin; 2]) else {
            return;
        };
        if let Some(inputs) = self.inputs_of_phis(insts) {
            let is_kept = insts[0] == insts[1];
            let user = User::Phi { twin, is_kept };
            let changed = inputs.into_iter().filter(|&regs| !self.are_same(regs));
            claims.extend(changed.map(|regs| Claim::Operand { regs, user }));
        } else if !self.are_made_alike([twin; 2], FORM_DEPTH) {
            claims.push(Claim::Twin(twin));
        }
    }

    pub fn definitions(&self, [was, is]: [Reg; 2]) -> Option<[Inst; 2]> {
        Some([
            self.sides[0].definition(was)?,
            self.sides[1].definition(is)?,
        ])
    }

    /// The operands of two instructions of one shape, in pairs.
    fn sources(&self, [was, is]: [Inst; 2]) -> impl Iterator<Item = [Reg; 2]> {
        let [old, new] = self.functions();
        old.sources(was).zip(new.sources(is)).map(Into::into)
    }

    /// What two PHIs get on each edge, if they stand in one block and have the same edges.
    fn inputs_of_phis(&self, phis: [Inst; 2]) -> Option<Vec<[Reg; 2]>> {
        let block = |side: usize| {
            let is_phi = self.sides[side].kind(phis[side]) == Kind::Phi;
            self.sides[side].block_of(phis[side]).filter(|_| is_phi)
        };
        if block(0)? != block(1)? {
            return None;
        }
        let [old, new] = [0, 1].map(|side| {
            let mut inputs: Vec<_> = self.sides[side].incoming(phis[side]).collect();
            inputs.sort_by_key(|&(_, from)| from);
            inputs.dedup();
            inputs
        });
        let pairs = old.iter().zip(&new);
        let pairs = pairs.map(|(was, is)| (was.1 == is.1).then_some([was.0, is.0]));
        pairs
            .collect::<Option<_>>()
            .filter(|_| old.len() == new.len())
    }

    /// Whether the second plainly refines the first, if all twins do.
    fn are_same(&self, regs: [Reg; 2]) -> bool {
        self.are_same_within(regs, FORM_DEPTH)
    }

    fn are_same_within(&self, regs: [Reg; 2], depth: u32) -> bool {
        let [was, is] = regs;
        // A twin that is not cut is translated with its users, so those differ if it does.
        if was == is && self.twins.contains(was) {
            return true;
        }
        let Some(deeper) = depth.checked_sub(1) else {
            return false;
        };
        match self.sides[1].copied_from(is) {
            Some(source) if self.are_same_within([was, source], deeper) => true,
            _ => self.are_made_alike(regs, deeper),
        }
    }

    fn are_made_alike(&self, regs: [Reg; 2], depth: u32) -> bool {
        let Some(insts) = self.definitions(regs) else {
            return regs[0] == regs[1] && self.sides[0].definition(regs[0]).is_none();
        };
        let place = |side: usize| {
            let mut results = self.sides[side].function.results(insts[side]);
            results.position(|result| result == regs[side])
        };
        let are_alike = match [0, 1].map(|side| self.sides[side].kind(insts[side])) {
            // Their operands have claims of their own.
            [Kind::Effect, Kind::Effect] => self.partner(0, insts[0]) == Some(insts[1]),
            [Kind::Pure, Kind::Pure] => {
                have_one_shape(self.functions(), insts)
                    && (self.sources(insts)).all(|regs| self.are_same_within(regs, depth))
            }
            _ => false,
        };
        are_alike && place(0) == place(1)
    }

    /// Takes `first` and the next `spread` twins after it for twins no more. Gives the claims of what reads them.
    pub fn give_up(&mut self, first: Reg, spread: u32) -> Vec<Claim> {
        if !self.twins.remove(first) {
            return Vec::new();
        }
        let mut queue = VecDeque::from([(0, first, spread), (1, first, spread)]);
        let mut seen = HashSet::new();
        let mut blocks = Vec::new();
        let mut twins = Vec::new();
        while let Some((index, reg, spread)) = queue.pop_front() {
            let side = &self.sides[index];
            for user in side.users(reg).filter(|&user| seen.insert((index, user))) {
                if side.kind(user) == Kind::Effect {
                    blocks.extend(side.head_of(user));
                    continue;
                }
                for result in side.function.results(user) {
                    match spread.checked_sub(1) {
                        _ if !self.twins.contains(result) => {
                            queue.push_back((index, result, spread))
                        }
                        Some(less) => {
                            self.twins.remove(result);
                            queue.extend([(0, result, less), (1, result, less)]);
                        }
                        None => twins.push(result),
                    }
                }
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks.retain(|&block| self.sides.iter().all(|side| side.head(block).is_some()));
        let of_blocks = blocks.into_iter().flat_map(|it| self.claims_of_block(it));
        let of_twins = twins
            .into_iter()
            .flat_map(|twin| self.claims_on_inputs(twin));
        of_twins.chain(of_blocks).collect()
    }

    /// For a twin whose operands may not be what they were.
    fn claims_on_inputs(&self, twin: Reg) -> Vec<Claim> {
        let insts = self.definitions([twin; 2]);
        let Some(inputs) = insts.and_then(|insts| self.inputs_of_phis(insts)) else {
            return vec![Claim::Twin(twin)];
        };
        let user = User::Phi {
            twin,
            is_kept: false,
        };
        let inputs = inputs.into_iter();
        let doubted = inputs.filter(|&[was, is]| was != is || !self.twins.contains(was));
        doubted.map(|regs| Claim::Operand { regs, user }).collect()
    }

    /// The instructions of one side at which `claim` starts.
    pub fn roots(&self, side: usize, claim: Claim, is_cut: impl Fn(Reg) -> bool) -> Vec<Inst> {
        let own = &self.sides[side];
        match claim {
            Claim::Twin(twin) => own.definition(twin).into_iter().collect(),
            Claim::Operand { regs, .. } if is_cut(regs[side]) => Vec::new(),
            Claim::Operand { regs, .. } => own.definition(regs[side]).into_iter().collect(),
            Claim::Block(block) => own.effects(block).to_vec(),
        }
    }

    /// What `claims` depend on before any twin, nearest first.
    fn cone(&self, side: usize, claims: &[Claim]) -> Vec<Inst> {
        self.behind(side, claims.iter().copied(), |reg| self.may_cut(reg), None)
    }

    /// The instructions of one side that `claims` depended on in a trial, nearest first; or, with no `log`, may depend on.
    pub fn behind(
        &self,
        index: usize,
        claims: impl IntoIterator<Item = Claim>,
        is_cut: impl Fn(Reg) -> bool,
        log: Option<&Log>,
    ) -> Vec<Inst> {
        let side = &self.sides[index];
        let has_run = |inst: Inst| {
            let new_block = side.block_of(inst).filter(|&it| side.head(it) != Some(it));
            new_block
                .zip(log)
                .is_none_or(|(block, log)| log.reached.contains(block))
        };
        let mut seen = EntitySet::new();
        let mut is_next = |inst: &Inst| has_run(*inst) && seen.insert(*inst);
        let roots = claims
            .into_iter()
            .flat_map(|claim| self.roots(index, claim, &is_cut));
        let mut found: Vec<Inst> = roots.filter(&mut is_next).collect();
        let mut next = 0;
        while let Some(&inst) = found.get(next) {
            let mut follow = |reg: Reg| {
                let definition = side.definition(reg).filter(|_| !is_cut(reg));
                found.extend(definition.filter(&mut is_next));
            };
            let entered = side
                .block_of(inst)
                .zip(log)
                .map(|(block, log)| &log.edges[block]);
            match entered.filter(|edges| side.kind(inst) == Kind::Phi && !edges.is_empty()) {
                Some(edges) => (side.incoming(inst))
                    .filter(|(_, from)| edges.contains(from))
                    .for_each(|(reg, _)| follow(reg)),
                None => side.function.sources(inst).for_each(follow),
            }
            next += 1;
        }
        found
    }

    /// Whether the other side lacks `inst` of `side`, just as it is.
    fn is_changed(&self, side: usize, inst: Inst) -> bool {
        let regs = |function: &'f Function| function.operands(inst).iter().map(|it| it.reg());
        let [old, new] = self.functions();
        self.sides[1 - side].kind(inst) == Kind::Absent
            || !have_one_shape([old, new], [inst; 2])
            || !regs(old).eq(regs(new))
    }

    /// Those of the output that `claims` speak of, and that have something to compare.
    pub fn changed_instructions(&self, claims: &[Claim]) -> Vec<Inst> {
        let mut insts = self.cone(1, claims);
        insts.retain(|&inst| self.is_changed(1, inst) && !self.sides[1].gives_nothing(inst));
        insts
    }

    /// See [`Fault::suspects`](super::Fault::suspects).
    pub fn suspects(&self, claim: Claim) -> Vec<Inst> {
        let mut origins = Vec::new();
        for (index, side) in self.sides.iter().enumerate() {
            let changed = self.cone(index, &[claim]).into_iter();
            let changed = changed.filter(|&inst| self.is_changed(index, inst));
            origins.extend(changed.filter_map(|inst| side.function.inst(inst).origin.expand()));
        }
        origins.into_iter().unique().collect()
    }

    /// What of the input `claim` is about, for a message.
    pub fn quote(&self, claim: Claim) -> String {
        let side = &self.sides[0];
        match claim {
            Claim::Twin(reg) | Claim::Operand { regs: [reg, _], .. } => {
                format!("`{}`", side.quote(reg))
            }
            Claim::Block(block) => format!("`{}`", side.function.quote_operand(block.into())),
        }
    }
}

/// For each block, the successor that follows it in the layout.
fn fall_throughs(function: &Function) -> SecondaryMap<Block, PackedOption<Block>> {
    let mut falls = SecondaryMap::<_, PackedOption<Block>>::new();
    for pair in function.layout().windows(2) {
        let mut successors = function.block(pair[0]).successors.iter();
        if successors.any(|successor| successor.block == pair[1]) {
            falls[pair[0]] = pair[1].into();
        }
    }
    falls
}
