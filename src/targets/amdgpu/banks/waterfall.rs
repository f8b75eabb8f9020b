//! Runs an instruction once for each value that the lanes have for an operand that must be scalar.
//!
//! ```text
//! before:  saved = exec
//! head:    first = readfirstlane value
//!          waiting = exec; exec &= ballot(value == first)
//! body:    the instruction, with `first`
//!          exec ^= waiting; repeat while any lane runs
//! restore: exec = saved
//! after:
//! ```

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::descriptors::Origins;
use super::empty_waves;
use crate::banks::Repeated;
use crate::legalize::Refusal;
use crate::mir::Opcode::*;
use crate::mir::limits::{MAX_VALUES, TOO_MANY_VALUES};
use crate::mir::{
    Block, Function, Inst, InstData, Marks, Module, Name, Operand, Predicate, Reg, Successor, Ty,
    name,
};
use crate::rules::Subtarget;
use crate::targets::amdgpu::wave::Wave;

pub(super) fn run_for_each_value(
    function: &mut Function,
    module: &Module,
    subtarget: &Subtarget,
    repeated: &[Repeated],
) -> Result<(), Refusal> {
    // With no lane on, the first lane's address would be any at all.
    let origins = match empty_waves::may_run_empty(function, module, subtarget) {
        true => Origins::default(),
        false => Origins::of(function),
    };
    let mut by_inst: SecondaryMap<Inst, Option<&Repeated>> = SecondaryMap::new();
    for one in repeated {
        by_inst[one.inst] = Some(one);
    }
    for first in std::mem::take(&mut function.layout) {
        function.layout.push(first);
        let insts = &function.block(first).insts;
        if insts.iter().all(|&inst| by_inst[inst].is_none()) {
            continue;
        }
        let data = function.block_mut(first);
        let successors = std::mem::take(&mut data.successors);
        let mut rest = std::mem::take(&mut data.insts).into_iter();
        let mut builder = Builder {
            function,
            origins: &origins,
            wave: Wave::of(subtarget),
            block: first,
            beside: repeated[0].inst,
        };
        while let Some(inst) = rest.next() {
            match by_inst[inst] {
                Some(repeated) => builder.repeat(repeated, &mut rest)?,
                None => builder.insts().push(inst),
            }
        }
        let last = builder.block;
        hand_over_edges(function, first, last, successors);
    }
    Ok(())
}

fn hand_over_edges(function: &mut Function, old: Block, new: Block, successors: Vec<Successor>) {
    for edge in &successors {
        for phi in function.phis(edge.block).collect::<Vec<_>>() {
            let from_old = function
                .operands_mut(phi)
                .iter_mut()
                .filter(|it| it.block() == Some(old));
            from_old.for_each(|from| *from = new.into());
        }
    }
    function.block_mut(new).successors = successors;
}

/// Appends to the last block of the layout.
struct Builder<'f> {
    function: &'f mut Function,
    origins: &'f Origins,
    wave: Wave,
    block: Block,
    /// The new instructions have its place in the source.
    beside: Inst,
}

impl Builder<'_> {
    fn repeat(
        &mut self,
        repeated: &Repeated,
        rest: &mut impl Iterator<Item = Inst>,
    ) -> Result<(), Refusal> {
        if self.function.reg_count() > MAX_VALUES {
            return Err(Refusal::stated(repeated.inst, TOO_MANY_VALUES));
        }
        self.beside = repeated.inst;
        let (body, after) = match self.function.inst(repeated.inst).name == name!("G_SI_CALL") {
            true => self.take_call(repeated.inst, rest)?,
            false => (vec![repeated.inst], Vec::new()),
        };
        let size = self.wave.lanes();
        let opcode =
            |pattern: &str| InstData::target(Name::new(&pattern.replace('#', &size.to_string())));
        let exec = match self.wave {
            Wave::Of32 => name!("exec_lo"),
            Wave::Of64 => name!("exec"),
        };
        let exec = Operand::Physical(exec, Marks::NONE);
        let [writes_exec, writes_scc] =
            [name!("exec"), name!("scc")].map(|it| Operand::Physical(it, Marks::IMPLICIT_DEF));
        let reads_exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
        let mask_class = Name::new(self.wave.mask_class());

        let saved = self.compute(opcode("S_MOV_B#"), Ty::NONE, mask_class, &[exec]);
        let head = self.start_block();
        let chosen = self.read_first_lane(repeated);
        let ballot = [
            Operand::Intrinsic(name!("llvm.amdgcn.ballot")),
            chosen.into(),
        ];
        let lanes = self.compute(
            IntrinsicConvergent.into(),
            self.wave.mask_type(),
            mask_class,
            &ballot,
        );
        let args = [lanes.into(), writes_exec, writes_scc, reads_exec];
        let waiting = self.compute(opcode("S_AND_SAVEEXEC_B#"), Ty::NONE, mask_class, &args);

        let latch = self.start_block();
        self.insts().extend(body);
        self.append(
            opcode("S_XOR_B#_term"),
            &[exec],
            &[exec, waiting.into(), writes_scc],
        );
        self.append(opcode("SI_WATERFALL_LOOP"), &[], &[head.into(), reads_exec]);

        self.start_block();
        let successors = &mut self.function.block_mut(latch).successors;
        successors.push(Successor::new(head, None));
        self.append(opcode("S_MOV_B#_term"), &[exec], &[saved.into()]);

        self.start_block();
        self.insts().extend(after);
        Ok(())
    }

    /// A call is repeated with its whole sequence, as no physical register lives from one block into the next. This gives
    /// what must run in the loop, and what comes after it. A mask that the loop computed would hold only for its last
    /// trip, so all that needs no physical register or memory stays outside.
    fn take_call(
        &mut self,
        call: Inst,
        rest: &mut impl Iterator<Item = Inst>,
    ) -> Result<(Vec<Inst>, Vec<Inst>), Refusal> {
        let function = &*self.function;
        let insts = &function.block(self.block).insts;
        let start = insts
            .iter()
            .rposition(|&it| function.inst(it).name == name!("ADJCALLSTACKUP"));
        let start =
            start.ok_or_else(|| Refusal::stated(call, "this call has no `ADJCALLSTACKUP`"))?;
        let mut body = Vec::new();
        let mut inner: Vec<Reg> = Vec::new();
        for inst in self.insts().split_off(start) {
            let function = &*self.function;
            let is_free = function.opcode(inst).is_pure()
                || function.inst(inst).name == name!("G_AMDGPU_COPY_VCC_SCC");
            if is_free
                && !names_physical(function, inst)
                && function.sources(inst).all(|it| !inner.contains(&it))
            {
                self.insts().push(inst);
            } else {
                inner.extend(function.results(inst));
                body.push(inst);
            }
        }
        if self.function.sources(call).any(|it| inner.contains(&it)) {
            return Err(Refusal::stated(
                call,
                "the callee is found inside its own call sequence",
            ));
        }
        body.push(call);
        let mut after = Vec::new();
        for inst in rest {
            if self.function.inst(inst).name == name!("ADJCALLSTACKDOWN") {
                body.push(inst);
                return Ok((body, after));
            }
            match self.function.opcode(inst) == Copy && names_physical(self.function, inst) {
                true => body.push(inst),
                false => after.push(inst),
            }
        }
        Err(Refusal::stated(call, "this call has no `ADJCALLSTACKDOWN`"))
    }

    /// Gives the instruction the first lane's values. Returns whether each lane has the same.
    fn read_first_lane(&mut self, repeated: &Repeated) -> Reg {
        let [vgpr, sgpr, vcc] = [name!("vgpr"), name!("sgpr"), name!("vcc")];
        let mut tests = SmallVec::<[Reg; 8]>::new();
        for &index in &repeated.args {
            let Some(value) = self.function.arg(repeated.inst, index) else {
                continue;
            };
            let loaded = self.origins.place_of(self.function, value);
            let value = loaded.map_or(value, |(address, _)| address);
            let ty = self.function.ty(value);
            let words = self.words_of(value);
            let mut firsts = SmallVec::<[Reg; 8]>::new();
            for &word in &words {
                let args = [
                    Operand::Intrinsic(name!("llvm.amdgcn.readfirstlane")),
                    word.into(),
                ];
                firsts.push(self.compute(IntrinsicConvergent.into(), Ty::S32, sgpr, &args));
            }
            // One comparison takes two words.
            for (own, first) in words.chunks(2).zip(firsts.chunks(2)) {
                let part = Ty::scalar(32 * own.len() as u32);
                let own = self.join(part, vgpr, own);
                let first = self.join(part, sgpr, first);
                let args = [Predicate::Eq.into(), first.into(), own.into()];
                tests.push(self.compute(Icmp.into(), Ty::S1, vcc, &args));
            }
            let mut first = self.join(ty, sgpr, &firsts);
            if let Some((_, access)) = loaded {
                let mut load = InstData::new(Load);
                load.set_mems(self.function.add_mem(access), 1);
                first = self.compute(load, access.ty, sgpr, &[first.into()]);
            }
            let place = self.function.defs(repeated.inst).len() + index;
            self.function.operands_mut(repeated.inst)[place] = first.into();
        }
        let both =
            |all: Reg, one: Reg| self.compute(And.into(), Ty::S1, vcc, &[all.into(), one.into()]);
        tests
            .into_iter()
            .reduce(both)
            .expect("an instruction is repeated for some operand")
    }

    /// `value` is a word, a pointer or a vector of words.
    fn words_of(&mut self, value: Reg) -> SmallVec<[Reg; 8]> {
        let count = self.function.ty(value).bits() / 32;
        if count < 2 {
            return smallvec::smallvec![value];
        }
        let words: SmallVec<[Reg; 8]> = (0..count)
            .map(|_| self.reg(Ty::S32, name!("vgpr")))
            .collect();
        let defs: SmallVec<[Operand; 8]> = words.iter().map(|&it| it.into()).collect();
        self.append(UnmergeValues.into(), &defs, &[value.into()]);
        words
    }

    fn join(&mut self, ty: Ty, bank: Name, words: &[Reg]) -> Reg {
        let args: SmallVec<[Operand; 8]> = words.iter().map(|&it| it.into()).collect();
        match words {
            &[only] => only,
            _ if ty.is_vector() => self.compute(BuildVector.into(), ty, bank, &args),
            _ => self.compute(MergeValues.into(), ty, bank, &args),
        }
    }

    /// The current block falls through to it.
    fn start_block(&mut self) -> Block {
        let next = self.function.add_block();
        let last = std::mem::replace(&mut self.block, next);
        self.function
            .block_mut(last)
            .successors
            .push(Successor::new(next, None));
        next
    }

    fn insts(&mut self) -> &mut Vec<Inst> {
        &mut self.function.block_mut(self.block).insts
    }

    fn reg(&mut self, ty: Ty, class: Name) -> Reg {
        let reg = self.function.add_reg(ty);
        self.function.reg_mut(reg).class = class;
        reg
    }

    fn compute(&mut self, data: InstData, ty: Ty, class: Name, args: &[Operand]) -> Reg {
        let result = self.reg(ty, class);
        self.append(data, &[result.into()], args);
        result
    }

    fn append(&mut self, mut data: InstData, defs: &[Operand], args: &[Operand]) {
        data.origin = self.function.inst(self.beside).origin;
        let inst = self.function.make_inst(data, defs, args);
        self.insts().push(inst);
    }
}

fn names_physical(function: &Function, inst: Inst) -> bool {
    let mut operands = function.operands(inst).iter();
    operands.any(|it| matches!(it, Operand::Physical(..)))
}
