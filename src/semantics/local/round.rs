//! Tries some claims on one slice, many times.

use cranelift_entity::EntitySet;
use fastrand::Rng;

use super::changes::{Changes, Claim};
use super::proofs::{Attempt, Prover};
use super::side::Kind;
use super::slice::{Depth, Slice};
use super::steering::{Course, Ways};
use super::tour::{Log, Route, Tour};
use super::{Bench, describe};
use crate::mir::{Inst, Reg};
use crate::semantics::drawing::Leaves;
use crate::semantics::machine::Machine;
use crate::semantics::number::Number;
use crate::semantics::program::{Program, Role, Variable};
use crate::semantics::sampling::{Demands, Sampler, Style};
use crate::semantics::term::Graph;
use crate::semantics::translate::{Setting, Source};
use crate::semantics::{Value, unmodelled};

/// Every round has at least so many trials, unless each claim has failed or they are very costly.
const LEAST_TRIALS: usize = 12;
/// It has up to so many while its work lasts.
const USUAL_TRIALS: usize = 64;
/// And up to so many, with [`PERSISTENCE`] times the work, while something has not been compared. Where many
/// edges meet, it goes on until each has had its turns. No round takes more than that factor again.
const MOST_TRIALS: usize = 400;
const PERSISTENCE: u64 = 8;
/// In the units of [`Machine::work`]: for a round, and for each instruction of its slice.
const WORK: u64 = 10_000;
const WORK_PER_INSTRUCTION: u64 = 400;
/// A claim that has failed with more freedom gets so many times the trials, as its operands are then harder to steer.
const CARE: usize = 3;
/// It also needs so many trials in which it agreed on a defined bit.
const DEFINED_TRIALS: usize = 3;

#[derive(Clone)]
pub(super) enum Outcome {
    Holds,
    /// With the two results.
    Fails(String),
    /// With the reason.
    Open(String),
}

#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub bench: Bench<'a>,
    pub changes: &'a Changes<'a>,
    pub slice: &'a Slice,
    pub claims: &'a [Claim],
}

/// What the trials have shown of one claim.
#[derive(Default)]
struct Record<'g> {
    /// What is compared, unless it is a block.
    values: Option<[Value<'g>; 2]>,
    /// How many bits of those are not padding. Behind many definitions, a trial tells only if most of them are defined:
    /// a sum and a difference agree in their lowest.
    useful_bits: u32,
    /// It holds by its form, or is proved.
    is_certain: bool,
    failure: Option<String>,
    /// The failure may be due to the sources that are cut.
    is_inconclusive: bool,
    /// The trials in which the sides agreed on a defined bit, or on effects.
    agreed: usize,
    /// Those in which nothing was defined, but both computed the same bits.
    echoed: usize,
    /// Those in which they differed, and the input left room for that.
    excused: usize,
}

impl<'a> Round<'a> {
    /// Takes from `unchecked` what was compared. Also returns the number of [choices](crate::semantics::Step::choose).
    /// Fails, with the reason, if the slice has no meaning.
    pub fn run(
        self,
        unchecked: &mut EntitySet<Inst>,
        prover: &mut Prover,
    ) -> Result<(Vec<Outcome>, u32), String> {
        let graph = Graph::default();
        let mut variables = Vec::new();
        let setting = self
            .bench
            .validator
            .setting(&graph, self.bench.module, self.bench.choice);
        let before = self.translate(setting, None, &mut variables)?;
        let after = self.translate(setting, Some(&before), &mut variables);
        let after = after.map_err(|reason| format!("in the output, {reason}"))?;
        let programs = [&before, &after];
        let records = self
            .claims
            .iter()
            .map(|&claim| Record::new(claim, programs));
        let records = records.collect();
        let output = &self.changes.sides[1];
        // Such a block is the handler of a trap, or comes after one. The branch to it has its meaning.
        for block in after.blocks_out_of_reach() {
            if self.slice.part(self.changes, 1).is_whole(block) {
                let insts = output.function.block(block).insts.iter();
                insts.for_each(|&inst| _ = unchecked.remove(inst));
            }
        }
        let mut awaited: Vec<Inst> = output.function.insts().collect();
        awaited.retain(|&inst| self.slice.has(1, inst) && unchecked.contains(inst));
        let mut trials = Trials {
            round: self,
            programs,
            variables: &variables,
            machine: Machine::new(&graph, &programs),
            records,
            unchecked,
            awaited,
            count: 0,
        };
        trials.run(&graph);
        trials.prove(prover);
        Ok((trials.outcomes(), before.choices.max(after.choices)))
    }

    fn ways(self) -> Ways<'a> {
        let is_cut = |reg| self.slice.is_cut(reg);
        let roots = (self.claims.iter()).flat_map(|&claim| self.changes.roots(1, claim, is_cut));
        Ways::new(&self.changes.sides[1], roots.collect(), is_cut)
    }

    fn translate<'g>(
        self,
        setting: Setting<'g>,
        before: Option<&'g Program<'g>>,
        variables: &mut Vec<Variable<'g>>,
    ) -> Result<Program<'g>, String>
    where
        Self: 'g,
    {
        let side = usize::from(before.is_some());
        let functions = self.changes.functions();
        let source = Source {
            function: functions[side],
            role: [Role::Before, Role::After][side],
            wave: self.bench.wave,
            other: Some(functions[1 - side]),
            before,
            part: Some(self.slice.part(self.changes, side)),
        };
        setting.translate(source, variables)
    }
}

impl<'g> Record<'g> {
    fn new(claim: Claim, programs: [&Program<'g>; 2]) -> Record<'g> {
        let value = |side: usize| match claim {
            Claim::Twin(twin) => programs[side].pieces.computed(twin),
            Claim::Operand { regs, .. } => programs[side].pieces.read(regs[side]),
            Claim::Block(_) => None,
        };
        let values = value(0).zip(value(1));
        let values = values.map(|(was, is)| [was.with_padding_open(), is]);
        let is_certain = match (claim, values) {
            (Claim::Block(_), _) => false,
            (_, Some([was, is])) => was.is_plainly_refined_by(is),
            // It comes after a trap, or is a value of no known size that nothing computes.
            (_, None) => true,
        };
        Record {
            values,
            useful_bits: values.map_or(0, |[was, _]| was.useful_bits()),
            is_certain,
            ..Record::default()
        }
    }

    fn is_settled(&self) -> bool {
        self.is_certain || self.failure.is_some()
    }
}

struct Trials<'a, 'g> {
    round: Round<'a>,
    programs: [&'a Program<'g>; 2],
    variables: &'a [Variable<'g>],
    machine: Machine,
    /// By claim.
    records: Vec<Record<'g>>,
    unchecked: &'a mut EntitySet<Inst>,
    /// Those of `unchecked` that are in the slice.
    awaited: Vec<Inst>,
    count: usize,
}

impl<'g> Trials<'_, 'g> {
    fn run(&mut self, graph: &'g Graph) {
        let Round { bench, changes, .. } = self.round;
        let certain = (0..self.records.len()).filter(|&index| self.records[index].is_certain);
        self.note_compared(&certain.collect::<Vec<_>>(), None);
        if self.records.iter().all(Record::is_settled) {
            return;
        }
        let route = Route::new(changes, self.programs);
        let demands = Demands::new(self.programs, self.variables);
        let leaves = Leaves::new(graph, bench.wave);
        let mut random = Rng::with_seed(bench.validator.seed());
        let mut steering = random.fork();
        let mut ways = None;
        while self.wants_more(route.widest_join()) {
            // Every fourth trial stays free, in case a way is one on which nothing is defined.
            let is_led = self.count >= LEAST_TRIALS && !self.count.is_multiple_of(4);
            let course = match is_led && !self.awaited.is_empty() {
                true => (ways.get_or_insert_with(|| self.round.ways()))
                    .course(&self.awaited, &mut steering),
                false => Course::default(),
            };
            // Tame numbers keep sums from overflowing and floats exact, and so leave more defined.
            let style = Style::draw(&mut random, self.count % 4 == 1);
            let mask = bench.wave.map_or(1, |wave| 1 << random.u32(..wave.lanes));
            let mut sampler = Sampler::new(&demands, &mut random, style, None);
            let mut inputs = leaves.draw(&mut sampler, mask, &mut self.machine);
            let is_as_written = leaves.set_as_written(&mut inputs, !self.count.is_multiple_of(3));
            inputs.load(&mut self.machine);
            let tour = Tour {
                programs: self.programs,
                variables: self.variables,
                machine: &mut self.machine,
                inputs: &mut inputs,
                sampler: &mut sampler,
                cfg: &changes.sides[0].cfg,
                invariant_reads: Vec::new(),
                log: Log::default(),
            };
            let log = tour.run(&route, course, self.count, &mut steering);
            self.judge(&log, is_as_written);
            self.count += 1;
        }
    }

    fn wants_more(&self, widest_join: usize) -> bool {
        let care = if self.is_first_depth() { 1 } else { CARE };
        let work = (WORK + WORK_PER_INSTRUCTION * self.round.slice.size as u64) * care as u64;
        let mut open = self.records.iter().filter(|it| !it.is_settled()).peekable();
        if open.peek().is_none() {
            return false;
        }
        let spent = self.machine.work;
        // A long copy of memory can make one trial cost as much as thousands.
        if self.count >= DEFINED_TRIALS && spent > PERSISTENCE * PERSISTENCE * work {
            return false;
        }
        if self.count < LEAST_TRIALS * care || self.count < USUAL_TRIALS * care && spent < work {
            return true;
        }
        let has_failure = self.records.iter().any(|it| it.failure.is_some());
        let is_lacking = open.any(|it| !self.holds(it)) || !self.awaited.is_empty() && !has_failure;
        let has_time = self.count < MOST_TRIALS && spent < PERSISTENCE * work;
        is_lacking && (has_time || self.count < 3 * widest_join)
    }

    fn is_first_depth(&self) -> bool {
        self.round.slice.depth == Depth::FIRST
    }

    fn holds(&self, record: &Record) -> bool {
        let needed = if self.is_first_depth() {
            1
        } else {
            DEFINED_TRIALS
        };
        let is_supported = record.agreed >= needed && record.excused <= 3 * record.agreed;
        record.is_certain || is_supported || record.agreed + record.echoed == self.count
    }

    /// With `is_as_written`, floats were not free to be regrouped, so a difference shows nothing.
    fn judge(&mut self, log: &Log, is_as_written: bool) {
        let is_first_depth = self.is_first_depth();
        let mut compared = Vec::new();
        for (index, &claim) in self.round.claims.iter().enumerate() {
            let record = &mut self.records[index];
            if record.is_settled() {
                continue;
            }
            let difference = match (claim, record.values) {
                (Claim::Block(block), _) => log.differences.get(&block).map(String::as_str),
                (_, Some(values)) => {
                    self.machine.work += 10;
                    let [was, is] = values.map(|value| Number::of(value, &mut self.machine));
                    let is_echo = was.parts[0] == is.parts[0];
                    let is_telling = match is_first_depth || is_echo {
                        true => was.has_defined_bit(),
                        false => 2 * was.defined_bits() > record.useful_bits,
                    };
                    if was.is_refined_by(&is) && !is_telling {
                        if is_echo {
                            record.echoed += 1;
                            compared.push(index);
                        }
                        continue;
                    }
                    (!was.is_refined_by(&is)).then_some("")
                }
                (_, None) => None,
            };
            match difference {
                None => {
                    record.agreed += 1;
                    compared.push(index);
                }
                Some(_) if is_as_written => {}
                Some(_) if self.is_excused(claim, log) => self.records[index].excused += 1,
                Some(details) => self.fail(index, details),
            }
        }
        if !self.awaited.is_empty() {
            compared.extend((0..self.records.len()).filter(|&it| self.records[it].is_certain));
            self.note_compared(&compared, Some(log));
        }
    }

    /// The machine holds the values of the trial in which the claim failed.
    fn fail(&mut self, index: usize, details_of_block: &str) {
        let Round { changes, slice, .. } = self.round;
        let claim = self.round.claims[index];
        // Only the last depths can end in a message.
        let details = match self.records[index].values {
            _ if slice.depth < Depth::ToSources => String::new(),
            Some(values) => {
                describe::values(changes, claim, self.programs[0], values, &mut self.machine)
            }
            None => format!("in {}, {details_of_block}", changes.quote(claim)),
        };
        let is_inconclusive = slice.depth == Depth::ToSources && self.may_know_sources(claim);
        self.records[index].failure = Some(details);
        self.records[index].is_inconclusive = is_inconclusive;
    }

    /// Whether `claim` reads memory or has a PHI on one side only. It may then get the value of a source in another way.
    fn may_know_sources(&mut self, claim: Claim) -> bool {
        let changes = self.round.changes;
        (0..2).any(|index| {
            let side = &changes.sides[index];
            let is_twin = |inst| {
                side.function
                    .result(inst)
                    .is_some_and(|reg| changes.may_cut(reg))
            };
            let is_other_way = |inst: Inst| match side.kind(inst) {
                Kind::Effect => !side.ignores_memory(inst),
                Kind::Phi => {
                    !is_twin(inst) || side.function.result(inst).map(Claim::Twin) == Some(claim)
                }
                _ => false,
            };
            self.trace(index, [claim], None)
                .into_iter()
                .any(is_other_way)
        })
    }

    /// Whether `claim` depends, in this trial, on something that the input leaves open.
    fn is_excused(&mut self, claim: Claim, log: &Log) -> bool {
        let own_block = match claim {
            Claim::Block(block) if log.excused.contains(block) => return true,
            Claim::Block(block) => Some(block),
            _ => None,
        };
        (0..2).any(|index| {
            let changes = self.round.changes;
            let side = &changes.sides[index];
            let is_spoilt = |inst: Inst| {
                let head = side.head_of(inst).filter(|&head| Some(head) != own_block);
                side.kind(inst) == Kind::Effect && head.is_some_and(|it| log.spoilt.contains(it))
            };
            let cone = self.trace(index, [claim], Some(log));
            let is_open = |&inst: &Inst| {
                let result = side
                    .function
                    .result(inst)
                    .filter(|_| changes.is_settled(inst));
                let other_twin = result.filter(|&twin| claim != Claim::Twin(twin));
                log.breaches.contains(inst)
                    || other_twin.is_some_and(|twin| !self.is_read_alike(twin))
            };
            cone.iter().copied().any(is_spoilt) || index == 0 && cone.iter().any(is_open)
        })
    }

    /// Whether the users of `twin` get the same from it on both sides, in this trial.
    fn is_read_alike(&mut self, twin: Reg) -> bool {
        let [was, is] = self.programs.map(|program| {
            let value = program.pieces.read(twin)?;
            Some(Number::of(value, &mut self.machine).parts)
        });
        was == is
    }

    fn note_compared(&mut self, indices: &[usize], log: Option<&Log>) {
        let claims = self.round.claims;
        for inst in self.trace(1, indices.iter().map(|&index| claims[index]), log) {
            self.unchecked.remove(inst);
        }
        self.awaited.retain(|&inst| self.unchecked.contains(inst));
    }

    /// [`Changes::behind`], within the slice.
    fn trace(
        &mut self,
        index: usize,
        claims: impl IntoIterator<Item = Claim>,
        log: Option<&Log>,
    ) -> Vec<Inst> {
        let Round { changes, slice, .. } = self.round;
        let found = changes.behind(index, claims, |reg| slice.is_cut(reg), log);
        self.machine.work += 4 * found.len() as u64;
        found
    }

    /// Trials may miss a fault that few inputs show, and the solver does not.
    fn prove(&mut self, prover: &mut Prover) {
        for index in 0..self.records.len() {
            let record = &self.records[index];
            let Some(values) = record.values.filter(|_| !record.is_settled()) else {
                continue;
            };
            match prover.attempt(values, self.round.slice.depth) {
                Attempt::Proved => {
                    self.records[index].is_certain = true;
                    if !self.awaited.is_empty() {
                        self.note_compared(&[index], None);
                    }
                }
                Attempt::Refuted(inputs) => {
                    inputs.load(&mut self.machine);
                    self.fail(index, "");
                }
                Attempt::Open => {}
            }
        }
    }

    fn outcomes(&self) -> Vec<Outcome> {
        let [before, after] = self.programs;
        let has_failure = self.records.iter().any(|it| it.failure.is_some());
        let is_last = self.round.slice.depth >= Depth::ToSources;
        let doubt = (has_failure && is_last).then(|| unmodelled::explanation(before, after));
        let doubt = doubt.flatten();
        let outcome = |record: &Record| match (&record.failure, &doubt) {
            _ if record.is_inconclusive => Outcome::Open(String::new()),
            (Some(_), Some(doubt)) => Outcome::Open(doubt.clone()),
            (Some(details), None) => Outcome::Fails(details.clone()),
            (None, _) if self.holds(record) => Outcome::Holds,
            (None, _) => Outcome::Open("too few trials gave it a defined result".to_owned()),
        };
        self.records.iter().map(outcome).collect()
    }
}
