//! Checks the bank rules. Each legal instruction is given banks twice, with uniform and with divergent operands. What a
//! rule rebuilds is validated, and llc can be asked to select it all.

use std::collections::BTreeMap;
use std::path::Path;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::finding::Grouped;
use super::llc::{Llc, Reply};
use super::{CheckOptions, Finding, FindingKind};
use crate::inspect::banks::legal_cases;
use crate::inspect::cases::{Case, cases, opcodes, sampled_opcodes};
use crate::inspect::guesses::Guesses;
use crate::inspect::sample::{self, Ports};
use crate::inspect::space::Space;
use crate::inspect::subtargets::{self, Family, Variant};
use crate::inspect::variations::{self, Variation};
use crate::inspect::wording::count;
use crate::mir::{Function, Ty};
use crate::pipeline::{Error, Pipeline, Worker};
use crate::rules::banks::{BankQuery, BankRuleId, Banks};
use crate::rules::{Query, Rules, TableId};
use crate::semantics::{Validator, Verdict};
use crate::text::{File, Style, print_function};

/// Each trial runs a whole wave.
const TRIALS: u32 = 24;
const TRIES_PER_BLOCK: usize = 200_000;

/// A legal function around one instruction.
struct Sample {
    /// The instruction in words.
    operation: String,
    legal: File,
    /// Or why it is refused.
    banked: Result<Function, String>,
    /// The first for the instruction itself.
    rule: Option<BankRuleId>,
}

/// The findings, and the lines of the summary.
type Outcome = (Vec<Finding>, Vec<String>);

/// `None` if the rules have no banks.
pub(super) fn check(
    pipeline: &Pipeline,
    families: &[Family],
    options: &CheckOptions,
) -> Result<Option<Outcome>, Error> {
    let rules = pipeline.rules();
    let Some(banks) = rules.banks() else {
        return Ok(None);
    };
    let variants = subtargets::distinct_cpus(families.iter().flat_map(|family| &family.cpus));
    let mut faults = Grouped(BTreeMap::new());
    let mut validated = HashSet::new();
    let mut reached = HashSet::new();
    let (mut total, mut held) = (0, 0);
    for variant in &variants {
        let samples = samples(pipeline, variant)?;
        let mut report = |kind, what: &str, sample: &Sample, details| {
            faults.add((kind, sample.rule), details, || {
                let flags = variant.flags().join(" ");
                let message = format!("{what} {} with {flags}", sample.operation);
                Finding::new(kind, sample.rule.map(|it| rules.bank_location(it)), message)
            });
        };
        total += samples.len();
        reached.extend(samples.iter().filter_map(|sample| sample.rule));
        let is_new = |sample: &&Sample| {
            let is_rebuilt = sample
                .rule
                .is_some_and(|it| !banks.rules[it].is_placement());
            is_rebuilt && validated.insert(sample.text())
        };
        let rebuilt: Vec<&Sample> = samples.iter().filter(is_new).collect();
        let verdicts = rebuilt.par_iter().map(|it| it.validate(pipeline, variant));
        for (sample, verdict) in rebuilt.iter().zip(verdicts.collect::<Vec<_>>()) {
            held += usize::from(verdict.as_ref().is_some_and(Verdict::holds));
            if let Some(Verdict::Differs(details)) = verdict {
                let what = "banks change the meaning of";
                report(FindingKind::Wrong, what, sample, details);
            }
        }
        for sample in &samples {
            if let Err(reason) = &sample.banked {
                let what = "there are no banks for";
                report(FindingKind::Gap, what, sample, reason.clone());
            }
        }
        if let Some(program) = &options.llc {
            let banked: Vec<&Sample> = samples.iter().filter(|it| it.banked.is_ok()).collect();
            for (sample, reply) in banked.iter().zip(select(program, variant, &banked)?) {
                if let Reply::Failed(reason) | Reply::Stopped(reason) = reply {
                    let what = "llc cannot select the banks of";
                    report(FindingKind::Unselectable, what, sample, reason);
                }
            }
        }
    }

    let mut findings = dead_rules(rules, banks);
    findings.extend(faults.into_findings());
    let summary = vec![
        format!(
            "banks: {total} legal instructions on {} reach {} of {}; {held} distinct ones that are rebuilt were validated",
            count(variants.len(), "CPU"),
            reached.len(),
            count(banks.rules.len(), "rule"),
        ),
        "banks: the rules for intrinsics, the target's opcodes and particular operands are checked only for dead rules"
            .to_owned(),
    ];
    Ok(Some((findings, summary)))
}

impl Sample {
    /// Empty if it is refused.
    fn text(&self) -> String {
        let banked = self.banked.iter();
        banked
            .map(|it| print_function(it, Style::Simplified))
            .collect()
    }

    fn validate(&self, pipeline: &Pipeline, variant: &Variant) -> Option<Verdict> {
        let banked = self.banked.as_ref().ok()?;
        let validator = Validator::new(pipeline.semantics())
            .with_subtarget(&variant.subtarget)
            .with_trials(TRIALS);
        Some(match banked.verify() {
            Ok(()) => validator.check(&self.legal.module, &self.legal.functions[0], banked),
            Err(error) => Verdict::Differs(error.message),
        })
    }
}

fn samples(pipeline: &Pipeline, variant: &Variant) -> Result<Vec<Sample>, Error> {
    let subtarget = &variant.subtarget;
    let (triple, cpu) = (subtarget.triple(), subtarget.cpu());
    let with_passes =
        |name| Pipeline::new(pipeline.backend(), triple, cpu, &variant.attrs)?.with_passes(&[name]);
    let passes = [with_passes("legalizer")?, with_passes("regbankselect")?];
    let space = Space::thorough(pipeline.rules(), subtarget);
    let ports = match pipeline.rules().banks().and_then(|it| it.files) {
        Some(_) => vec![Ports::Stack(Ty::pointer(0, subtarget.pointer_bits(0)))],
        None => Vec::from([true, false].map(|it| Ports::Lanes(pipeline.semantics(), it))),
    };
    let of_opcode = |opcode| {
        let mut workers = passes.each_ref().map(Pipeline::worker);
        workers[1].record_firings();
        let mut samples = Vec::new();
        for case in legal_cases(pipeline.rules(), subtarget, opcode, &space) {
            let forms = variations::all(&case);
            for (form, &ports) in forms
                .iter()
                .flat_map(|it| ports.iter().map(move |ports| (it, ports)))
            {
                let text = sample::function(&case, form, space.word, ports);
                let sample = run(&passes[0], &mut workers, &case, &text);
                samples.extend(sample.map(|it| Sample {
                    operation: describe(&case, form, ports),
                    ..it
                }));
            }
        }
        samples
    };
    Ok(sampled_opcodes()
        .into_par_iter()
        .flat_map_iter(of_opcode)
        .collect())
}

fn describe(case: &Case, form: &Variation, ports: Ports) -> String {
    let operands = match ports {
        Ports::Lanes(_, true) => "a uniform ",
        Ports::Lanes(_, false) => "a divergent ",
        _ => "",
    };
    format!("{operands}`{}{}`", case.describe(), form.describe())
}

/// `None` if the legalizer refuses the sample, or does not keep its instruction.
fn run(
    pipeline: &Pipeline,
    [legalizer, banker]: &mut [Worker; 2],
    case: &Case,
    text: &str,
) -> Option<Sample> {
    let mut legal = pipeline.parse(text).ok()?;
    legalizer
        .run(&legal.module, legal.functions.first_mut()?)
        .ok()?;
    let mut function = legal.functions[0].clone();
    let origin = function.origin(case.find_in(pipeline, &function)?);
    let outcome = banker.run(&legal.module, &mut function);
    let mut decisions = banker.banking.trace.iter().flatten();
    let decided = decisions.find(|it| it.origin == origin && it.opcode == case.opcode);
    Some(Sample {
        operation: String::new(),
        legal,
        banked: outcome
            .map(|()| function)
            .map_err(|error| error.to_string()),
        rule: decided.map(|it| it.rule),
    })
}

fn select(program: &Path, variant: &Variant, samples: &[&Sample]) -> Result<Vec<Reply>, Error> {
    let texts: Vec<String> = samples.iter().map(|sample| sample.text()).collect();
    let llc = Llc {
        program,
        variant,
        passes: &["-run-pass=instruction-select"],
    };
    llc.run(&Vec::from_iter(texts.iter().map(String::as_str)))
}

/// The rules that decide no query of a seeded search, on any CPU, also with one feature switched.
fn dead_rules(rules: &Rules, banks: &Banks) -> Vec<Finding> {
    let cpus = subtargets::cpus(rules, &subtargets::triples(rules), "");
    let mut families = subtargets::families(rules, cpus);
    families.iter_mut().for_each(|it| it.add_switches(rules));
    let tables: Vec<TableId> = banks.tables().collect();
    let unreached = |table| unreached(rules, banks, table, &families);
    let finding = |rule| {
        let text = rules.bank_text(rule);
        let message = format!("`{text}` never matches, or other rules take all that it matches");
        let location = Some(rules.bank_location(rule));
        Finding::new(FindingKind::NeverMatches, location, message)
    };
    tables
        .into_par_iter()
        .flat_map_iter(unreached)
        .map(finding)
        .collect()
}

fn unreached(rules: &Rules, banks: &Banks, table: TableId, families: &[Family]) -> Vec<BankRuleId> {
    let mut left: Vec<BankRuleId> = banks.rules_of(table).collect();
    let Some(&first) = left.first() else {
        return left;
    };
    let mut random = fastrand::Rng::with_seed(1);
    for family in families {
        let space = Space::thorough(rules, &family.first().subtarget);
        let served = opcodes().filter(|&it| banks.opcode_table(it) == Some(table));
        let well_typed: Vec<Case> = served.flat_map(|it| cases(rules, it, &space)).collect();
        let variants: Vec<&Variant> = family.cpus.iter().chain(&family.switched).collect();
        for _ in 0..TRIES_PER_BLOCK {
            if left.is_empty() {
                return left;
            }
            let query = match random.choice(&well_typed) {
                Some(case) if random.u8(..4) > 0 => Query {
                    table,
                    ..case.query
                },
                _ => Query::new(
                    table,
                    &[(); 3].map(|()| *random.choice(&space.types).unwrap_or(&Ty::NONE)),
                ),
            };
            let asking = BankQuery {
                rules,
                banks,
                subtarget: &variants[random.usize(..variants.len())].subtarget,
                query,
                is_uniform: random.bool(),
            };
            let decided = asking.decide(first, &Guesses::new(random.u64(..), &query, &[]));
            left.retain(|&id| Some(id) != decided);
        }
    }
    left
}
