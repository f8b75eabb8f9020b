//! What LLVM says on each of many subtargets: every CPU, and two of them with each feature switched.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::calls::{self, Convention};
use super::{Request, bare_rules, grouped, queries};
use crate::inspect::cases::Case;
use crate::llvm::{Answer, LEGAL, Llvm, Machine, Probe, Questions, TableQuery};
use crate::mir::data_layout::DataLayout;
use crate::mir::{Opcode, Ty};
use crate::pipeline::Error;
use crate::rules::{Rules, nearest};

/// The names that `-target-abi` has on some target, by target. LLVM has no list of them.
const ABIS: [&[&str]; 3] = [
    &["ilp32", "ilp32f", "ilp32d", "lp64", "lp64f", "lp64d"],
    &["o32", "n32", "n64"],
    &["aapcs", "apcs-gnu"],
];
/// In each round that tries the guards.
const MAX_SWITCHED: usize = 500;
/// The feature that the host turns on for position-independent code.
pub(super) const PIC: &str = "pic";
/// Higher address spaces are for special uses.
const LAST_SPACE: u32 = 9;

pub(super) struct Survey {
    asker: Asker,
    /// Each CPU, and each single feature, has been asked about.
    is_refining: bool,
    pub machine: Machine,
    /// Those of `generic/`.
    pub defaults: Rules,
    pub word: Ty,
    /// Into space 0, and then into each that the data layout names.
    pub pointers: Vec<Ty>,
    pub cases: Vec<Case>,
    /// The distinct answers of the tables, each with an action for each case.
    pub kinds: IndexSet<Vec<u8>>,
    /// For each of those, whether it has a sum and a conjunction of words.
    has_sums: Vec<bool>,
    /// The first is the one that was asked for.
    pub samples: Vec<Sample>,
    /// Those that are not the machine which the first is.
    pub unsupported: Vec<Sample>,
    /// Each of `samples` again, in position-independent code.
    pub pic_samples: Vec<Sample>,
    /// What becomes there of each convention that was seen.
    pic_conventions: Vec<(Convention, Option<Convention>)>,
    /// LLVM's numbers for the calling conventions of the library that pass floats as integers.
    pub soft_conventions: Vec<u32>,
    pub has_even_pairs: bool,
    /// The names of the ABIs whose calls are not those of the samples.
    pub other_abis: Vec<&'static str>,
}

#[derive(Clone)]
pub(super) struct Sample {
    pub cpu: String,
    /// As for `-mattr`.
    pub switch: String,
    /// Those that are on, as LLVM spells them.
    pub features: BTreeSet<String>,
    /// Its place among [`Survey::kinds`].
    pub kind: usize,
    pub convention: Option<Convention>,
}

impl Survey {
    pub fn take(llvm: &Llvm, request: &Request) -> Result<Survey, Error> {
        let mut flags = vec![format!("-mtriple={}", request.triple)];
        if !request.abi.is_empty() {
            flags.push(format!("-target-abi={}", request.abi));
        }
        let machine = ask_for_machine(llvm, &flags, &request.cpu)?;
        let pointers = pointers(&machine.data_layout);
        let address = pointers[0].as_scalar();
        let defaults = bare_rules("")?;
        let cases = queries::all(&defaults, address, &pointers);
        let mut survey = Survey {
            asker: Asker {
                llvm: llvm.clone(),
                flags,
                address,
                queries: cases.iter().map(queries::for_llvm).collect(),
            },
            cases,
            machine,
            defaults,
            word: address,
            pointers,
            kinds: IndexSet::new(),
            has_sums: Vec::new(),
            samples: Vec::new(),
            unsupported: Vec::new(),
            pic_samples: Vec::new(),
            pic_conventions: Vec::new(),
            soft_conventions: Vec::new(),
            has_even_pairs: false,
            is_refining: false,
            other_abis: Vec::new(),
        };
        survey.ask_tables(&request.cpu)?;
        survey.ask_about_library()?;
        Ok(survey)
    }

    /// Switches each of `features` on one subtarget of each kind, which is another from round to round.
    pub fn switch_again(&mut self, features: &BTreeSet<String>) -> Result<(), Error> {
        self.is_refining = true;
        let all = || self.samples.iter().chain(&self.unsupported);
        let mut random = fastrand::Rng::with_seed(self.samples.len() as u64);
        let mut probes = Vec::new();
        for (_, alike) in grouped(all().map(|it| ((it.kind, &it.convention), it))) {
            let base = alike[random.usize(..alike.len())];
            let switchable = features.iter().filter(|&name| name != PIC);
            probes.extend(switchable.map(|name| self.asker.switched(base, name)));
        }
        random.shuffle(&mut probes);
        probes.truncate(MAX_SWITCHED);
        self.add_samples(&probes)
    }

    /// Whether LLVM has a sum and a conjunction of words there.
    pub fn computes(&self, sample: &Sample) -> bool {
        self.has_sums[sample.kind]
    }

    fn has_sums_at(&self, actions: &[u8], ty: Ty) -> bool {
        self.is_legal(actions, Opcode::Add, ty) && self.is_legal(actions, Opcode::And, ty)
    }

    pub fn is_legal(&self, actions: &[u8], opcode: Opcode, ty: Ty) -> bool {
        let mut answers = self.cases.iter().zip(actions);
        answers.any(|(case, &action)| action == LEGAL && case.opcode == opcode && case.main == ty)
    }

    /// The first on which most is legal.
    fn richest(&self) -> &Sample {
        let legal = Vec::from_iter(
            self.kinds
                .iter()
                .map(|it| memchr::memchr_iter(LEGAL, it).count()),
        );
        let richest = self.samples.iter().rev().max_by_key(|it| legal[it.kind]);
        richest.expect("the first subtarget has answered")
    }

    fn ask_tables(&mut self, cpu: &str) -> Result<(), Error> {
        let asker = &self.asker;
        let probe = asker.probe(cpu, "");
        let first = asker.llvm.ask_one(&asker.with_queries(), &probe)?;
        let has_sums = |&word: &Ty| self.has_sums_at(first.actions.as_bytes(), word);
        self.word = [self.word, Ty::S32]
            .into_iter()
            .find(has_sums)
            .unwrap_or(self.word);
        self.add_sample(&probe, first)?;

        let cpus = self.machine.cpus.iter().map(String::as_str).chain([""]);
        self.add_samples(&Vec::from_iter(cpus.map(|cpu| self.asker.probe(cpu, ""))))?;

        // A feature may matter only beside others, as that for soft floats does.
        let mut bases = vec![&self.samples[0], self.richest()];
        bases.dedup_by_key(|base| &base.cpu);
        let mut probes = Vec::new();
        for base in bases {
            probes.extend(
                self.machine
                    .features
                    .iter()
                    .map(|it| self.asker.switched(base, &it.name)),
            );
        }
        self.add_samples(&probes)
    }

    /// Leaves out those at which LLVM stops.
    fn add_samples(&mut self, probes: &[Probe]) -> Result<(), Error> {
        let answers = self.asker.llvm.ask(&self.asker.with_queries(), probes)?;
        let mut answered = probes
            .iter()
            .zip(answers)
            .filter_map(|(probe, answer)| Some((probe, answer?)));
        answered.try_for_each(|(probe, answer)| self.add_sample(probe, answer))
    }

    fn add_sample(&mut self, probe: &Probe, answer: Answer) -> Result<(), Error> {
        let (kind, is_new) = self.kinds.insert_full(answer.actions.into_bytes());
        if is_new {
            self.has_sums
                .push(self.has_sums_at(&self.kinds[kind], self.word));
        }
        let mut sample = Sample {
            cpu: probe.cpu.clone(),
            switch: probe.features.clone(),
            features: answer.features.into_iter().collect(),
            kind,
            convention: Convention::of(&answer.code),
        };
        if self
            .samples
            .first()
            .is_some_and(|first| self.is_other_machine(&sample, first))
        {
            self.unsupported.push(sample);
            return Ok(());
        }
        // `calls` passes words, and a pointer must be one.
        sample
            .convention
            .take_if(|_| self.word != self.asker.address);
        // One that only a rare mixture of features has is not worth a block.
        let is_known =
            |it: &mut Convention| self.pic_conventions.iter().any(|known| known.0 == *it);
        sample
            .convention
            .take_if(|it| self.is_refining && !is_known(it));
        let mut twin = sample.clone();
        twin.features.insert(PIC.to_owned());
        twin.convention = self.convention_in_pic(&sample)?;
        self.pic_samples.push(twin);
        self.samples.push(sample);
        Ok(())
    }

    /// Whether it lacks the tables that `first` has, or its words are in other registers.
    fn is_other_machine(&self, sample: &Sample, first: &Sample) -> bool {
        let both = sample.convention.as_ref().zip(first.convention.as_ref());
        self.computes(first) && !self.computes(sample)
            || both.is_some_and(|(own, usual)| !own.has_words_as(usual))
    }

    /// Subtargets that call alike in static code are taken to call alike here.
    fn convention_in_pic(&mut self, sample: &Sample) -> Result<Option<Convention>, Error> {
        let Some(convention) = &sample.convention else {
            return Ok(None);
        };
        if let Some((_, known)) = self.pic_conventions.iter().find(|it| it.0 == *convention) {
            return Ok(known.clone());
        }
        let questions = self.asker.questions("-relocation-model=pic");
        let probe = self.asker.probe(&sample.cpu, &sample.switch);
        let answer = self.asker.llvm.ask(&questions, &[probe])?.pop().flatten();
        let found = answer.and_then(|it| Convention::of(&it.code));
        self.pic_conventions
            .push((convention.clone(), found.clone()));
        Ok(found)
    }

    fn ask_about_library(&mut self) -> Result<(), Error> {
        let asker = &self.asker;
        let richest = self.richest().clone();
        if richest.convention.is_none() {
            return Ok(());
        }
        let probe = asker.probe(&richest.cpu, &richest.switch);
        let mut questions = asker.questions("-relocation-model=static");
        let ask = |questions: &Questions, body: String| {
            let probe = Probe {
                body,
                ..probe.clone()
            };
            let answer = asker.llvm.ask(questions, &[probe])?.pop().flatten();
            Ok::<_, Error>(answer.map(|it| it.code).unwrap_or_default())
        };
        let library = calls::runtime_functions(&self.machine);
        for number in BTreeSet::from_iter(library.map(|it| it.convention)) {
            let code = ask(&questions, calls::probes(self.word, number))?;
            if Convention::of(&code).is_some_and(|it| it.is_soft()) {
                self.soft_conventions.push(number);
            }
        }
        // A translator that passes no integer of two words may pass a double as one.
        let pair = format!("i{}", 2 * self.word.bits());
        let doubles = self
            .soft_conventions
            .iter()
            .map(|&number| ("double", number));
        for (pair, number) in doubles.chain([(&*pair, calls::C)]) {
            self.has_even_pairs |= calls::shows_even_pairs(&ask(
                &questions,
                calls::pair_probe(self.word, pair, number),
            )?);
        }

        questions
            .flags
            .retain(|flag| !flag.starts_with("-target-abi"));
        let mut with_abi = |name: &str| {
            questions.flags.push(format!("-target-abi={name}"));
            let code = ask(&questions, probe.body.clone());
            questions.flags.pop();
            Ok::<_, Error>(Convention::of(&code?))
        };
        let unknown = with_abi("unknown")?;
        for &names in &ABIS {
            let found: Vec<_> = names
                .iter()
                .map(|name| with_abi(name))
                .collect::<Result<_, _>>()?;
            if found.iter().any(|it| *it != unknown) {
                let others = names
                    .iter()
                    .zip(found)
                    .filter(|it| it.1.is_some() && it.1 != richest.convention);
                self.other_abis.extend(others.map(|it| *it.0));
            }
        }
        Ok(())
    }
}

struct Asker {
    llvm: Llvm,
    /// One for each case.
    queries: Vec<TableQuery>,
    flags: Vec<String>,
    /// An integer as wide as a pointer.
    address: Ty,
}

impl Asker {
    fn with_queries(&self) -> Questions<'_> {
        Questions {
            queries: &self.queries,
            ..self.questions("-relocation-model=static")
        }
    }

    fn switched(&self, base: &Sample, feature: &str) -> Probe {
        let sign = if base.features.contains(feature) {
            '-'
        } else {
            '+'
        };
        self.probe(
            &base.cpu,
            format!("{},{sign}{feature}", base.switch).trim_start_matches(','),
        )
    }

    fn questions(&self, flag: &str) -> Questions<'static> {
        Questions {
            flags: [&self.flags[..], &[flag.to_owned()]].concat(),
            ..Questions::default()
        }
    }

    fn probe(&self, cpu: &str, switch: &str) -> Probe {
        Probe {
            cpu: cpu.to_owned(),
            features: switch.to_owned(),
            body: calls::probes(self.address, calls::C),
            instructions: Vec::new(),
        }
    }
}

fn ask_for_machine(llvm: &Llvm, flags: &[String], cpu: &str) -> Result<Machine, Error> {
    let questions = Questions {
        flags: flags.to_vec(),
        wants_machine: true,
        queries: &[],
    };
    let answer = llvm
        .ask_one(&questions, &Probe::default())
        .map_err(|error| match error {
            Error::Setup(said) => {
                Error::Setup(said.with_note("only a target that has GlobalISel can be imported"))
            }
            other => other,
        })?;
    let machine = answer
        .machine
        .ok_or_else(|| Error::setup("the plugin does not describe the machine"))?;
    if cpu.is_empty() || machine.cpus.iter().any(|known| known == cpu) {
        return Ok(machine);
    }
    let near = nearest(cpu, machine.cpus.iter().map(String::as_str));
    let hint = near
        .map(|it| format!("; did you mean `{it}`?"))
        .unwrap_or_default();
    Err(Error::setup(format!(
        "LLVM has no CPU `{cpu}` for `{}`{hint}",
        machine.triple
    )))
}

fn pointers(data_layout: &str) -> Vec<Ty> {
    let layout = DataLayout::parse(data_layout);
    let is_named = |&space: &u32| space == 0 || data_layout.contains(&format!("-p{space}:"));
    let spaces = (0..=LAST_SPACE).filter(is_named);
    spaces
        .map(|space| Ty::pointer(space, layout.pointer(space).0))
        .collect()
}
