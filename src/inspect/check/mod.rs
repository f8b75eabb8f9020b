//! Finds what is wrong with a target's rules before a user does: gaps, cycles, dead rules, and wrong lowerings.

mod banks;
mod blame;
mod constants;
mod coverage;
mod dead_rules;
mod finding;
mod instructions;
mod llc;
mod permissive;
mod rewrites;
mod samples;

pub use coverage::Coverage;
pub use finding::{Finding, FindingKind, Report};

use super::space::Space;
use super::subtargets::{self, Family};
use super::wording::count;
use crate::pipeline::{Error, Pipeline};
use crate::rules::Rules;

/// What [`check`] covers. The default is every subtarget.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Only this triple. An architecture alone stands for all of its systems.
    pub triple: Option<String>,
    /// Only these CPUs, and none of them with a feature switched.
    pub cpus: Vec<String>,
    /// As for `-mattr`, on each subtarget.
    pub attributes: String,
    /// If there are any, only the combiners' rules are checked whose name, or whose file's path, holds one of these.
    pub rewrites: Vec<String>,
    /// Also asks this llc whether what the rules call legal is legal to it, and can be selected.
    pub llc: Option<std::path::PathBuf>,
    /// With `llc`: the plugin, through which the target's instructions in rules are held against LLVM's descriptions.
    pub plugin: Option<std::path::PathBuf>,
    /// Check only those instructions.
    pub is_of_instructions: bool,
}

/// Checks the rules of `pipeline` for the subtargets that `options` choose. A rule that is dead on every subtarget
/// is reported whatever they say.
pub fn check(pipeline: &Pipeline, options: &CheckOptions) -> Result<Report, Error> {
    let rules = pipeline.rules();
    let families = families(rules, options)?;
    if !options.rewrites.is_empty() {
        let (findings, summary) = rewrites::check(pipeline, &families, &options.rewrites)?;
        let covered = vec![summary];
        return Ok(Report { findings, covered });
    }
    let (ill_formed, of_instructions) = check_instructions(pipeline, &families, options)?;
    if options.is_of_instructions {
        return Ok(Report {
            findings: ill_formed,
            covered: of_instructions,
        });
    }
    let cpus: usize = families.iter().map(|it| it.cpus.len()).sum();
    let switched: usize = families.iter().map(|it| it.switched.len()).sum();
    let mut covered = vec![
        format!("{}: {}", rules.target(), count(rules.rule_count(), "rule")),
        format!(
            "subtargets: {cpus} distinct CPUs and systems; {switched} more with one feature switched, for the tables alone"
        ),
    ];

    let mut tally = samples::Tally::default();
    for family in &families {
        let space = Space::thorough(rules, &family.first().subtarget);
        let types = space.describe();
        let line = format!("types: {types}; and those that each opcode's rules name");
        if !covered.contains(&line) {
            covered.push(line);
        }
        tally = tally.plus(samples::check(pipeline, &space, family));
    }
    covered.push(tally.summary());
    let mut findings = blame::findings(pipeline, tally.faults);

    let (mut others, summary) = rewrites::check(pipeline, &families, &[])?;
    covered.push(summary);
    if let Some(program) = &options.llc {
        let (found, summary) = permissive::check(pipeline, &families, program)?;
        others.extend(found.into_iter().chain(ill_formed));
        covered.push(summary);
        covered.extend(of_instructions);
    }
    if let Some((found, summaries)) = banks::check(pipeline, &families, options)? {
        others.extend(found);
        covered.extend(summaries);
    }
    others.extend(dead_rules::find(rules, &families));
    others.sort();
    findings.extend(others);
    covered.extend([
        format!(
            "dead rules: those types, then {} random queries for each rule not yet reached",
            dead_rules::TRIES_PER_RULE
        ),
        "not covered: intrinsics, and opcodes whose types an ABI fixes, are checked only for dead rules"
            .to_owned(),
    ]);
    Ok(Report { findings, covered })
}

fn check_instructions(
    pipeline: &Pipeline,
    families: &[Family],
    options: &CheckOptions,
) -> Result<(Vec<Finding>, Vec<String>), Error> {
    match (options.llc.clone(), options.plugin.clone()) {
        (None, _) => Ok(Default::default()),
        (Some(_), None) => {
            let gap = "not covered: the target's instructions in rules, as the plugin is not built";
            Ok((Vec::new(), vec![gap.to_owned()]))
        }
        (Some(llc), Some(plugin)) => {
            let llvm = crate::llvm::Llvm { llc, plugin };
            let (mut findings, summary) = instructions::check(pipeline, families, &llvm)?;
            findings.sort();
            Ok((findings, vec![summary]))
        }
    }
}

fn families(rules: &Rules, options: &CheckOptions) -> Result<Vec<Family>, Error> {
    let triples = match &options.triple {
        Some(triple) if triple.contains('-') => vec![triple.clone()],
        Some(architecture) => subtargets::triples_of(rules, architecture),
        None => subtargets::triples(rules),
    };
    let attrs = &options.attributes;
    let mut names: Vec<&str> = options.cpus.iter().map(String::as_str).collect();
    // A name that gives no subtarget would check nothing, and seem to pass.
    for &name in &names {
        let mut attempts = triples.iter().map(|it| rules.subtarget(it, name, attrs));
        if let Some(Err(error)) = attempts.next()
            && attempts.all(|attempt| attempt.is_err())
        {
            return Err(error.into());
        }
    }
    if names.is_empty() {
        names = subtargets::cpu_names(rules);
    }
    let cpus = subtargets::named_cpus(rules, &triples, &names, attrs);
    let mut families = subtargets::families(rules, cpus);
    if options.cpus.is_empty() {
        for family in &mut families {
            family.add_switches(rules);
        }
    }
    Ok(families)
}
