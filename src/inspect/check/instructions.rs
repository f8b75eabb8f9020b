//! Holds each target instruction that a rule can make against LLVM's description of it. No function is needed: the
//! instruction is spelled from the rule, with constants that the rule's guards let through.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::constants::{Constants, candidates};
use super::{Finding, FindingKind};
use crate::inspect::cases::{Subject, cases, subjects};
use crate::inspect::guesses::Guesses;
use crate::inspect::space::Space;
use crate::inspect::subtargets::{Family, Variant};
use crate::inspect::wording::count;
use crate::llvm::{Llvm, Probe, Questions, Spelled, SpelledOperand};
use crate::mir::{Name, Opcode, Slot, Ty};
use crate::pipeline::{Error, Pipeline};
use crate::rules::rewrite::{Form, Instruction, Node, Operator, Replacement, Rewrites, Step};
use crate::rules::{Query, RuleId, Rules, Scope, Span, TableId};

/// Imagined instructions for each rule.
const TRIALS: usize = 600;

/// A rule that can make the instruction on a variant, by its place.
type Made = (Span, usize, Spelled);

pub(super) fn check(
    pipeline: &Pipeline,
    families: &[Family],
    llvm: &Llvm,
) -> Result<(Vec<Finding>, String), Error> {
    let rules = pipeline.rules();
    let variants: Vec<&Variant> = families.iter().flat_map(|it| &it.cpus).collect();
    let rewrites = Rewrites::parse(rules)?;
    let of_table = |(rule, uses): &(RuleId, Uses)| of_table_rule(rules, *rule, uses, &variants);
    let mut made: Vec<Made> = rewriting_rules(rules)
        .par_iter()
        .flat_map(of_table)
        .collect();
    let of_combiner = |index| of_combiner_rule(rules, &rewrites, index, &variants);
    made.par_extend(
        (0..rewrites.rules().len())
            .into_par_iter()
            .flat_map(of_combiner),
    );

    let mut findings: HashMap<(u32, u32), Finding> = HashMap::new();
    for (place, variant) in variants.iter().enumerate() {
        let own: Vec<&Made> = made.iter().filter(|it| it.1 == place).collect();
        if own.is_empty() {
            continue;
        }
        let questions = Questions {
            flags: variant.flags(),
            ..Questions::default()
        };
        let probe = Probe {
            instructions: own.iter().map(|it| it.2.clone()).collect(),
            ..Probe::default()
        };
        let faults = llvm.ask_one(&questions, &probe)?.faults;
        for (&&(span, ..), fault) in own.iter().zip(faults).filter(|it| !it.1.is_empty()) {
            findings.entry((span.file, span.start)).or_insert_with(|| {
                let location = Some(span.location(rules.files()));
                let mut finding = Finding::new(FindingKind::IllFormed, location, fault);
                finding
                    .notes
                    .push(format!("with {}", variant.flags().join(" ")));
                finding
            });
        }
    }
    let rule_count = HashSet::<_>::from_iter(made.iter().map(|it| (it.0.file, it.0.start))).len();
    let summary = format!(
        "target instructions: {} forms, from {}",
        made.len(),
        count(rule_count, "rule")
    );
    Ok((findings.into_values().collect(), summary))
}

/// The tables in which a rule is tried, each with its opcode unless it is an intrinsic's.
type Uses = Vec<(TableId, Option<Opcode>)>;

fn rewriting_rules(rules: &Rules) -> Vec<(RuleId, Uses)> {
    let mut uses = std::collections::BTreeMap::<RuleId, Uses>::new();
    for Subject { table, opcode, .. } in subjects(rules) {
        for (rule, _) in rules.flattened(table) {
            let ways = rules.rewrite(rule).into_iter().flat_map(|it| &it.ways);
            if ways.flat_map(|way| &way.1).any(makes_instructions) {
                uses.entry(rule).or_default().push((table, opcode));
            }
        }
    }
    uses.into_iter().collect()
}

fn makes_instructions(replacement: &Replacement) -> bool {
    let mut operations = replacement.operations().into_iter();
    operations.any(|(node, _)| matches!(node.operator(), Some(Operator::Target(_))))
}

fn of_table_rule(rules: &Rules, rule: RuleId, uses: &Uses, variants: &[&Variant]) -> Vec<Made> {
    let Some(rewrite) = rules.rewrite(rule) else {
        return Vec::new();
    };
    let mut speller = Speller::new(rules, &[], rules.span(rule));
    speller.note_pattern(uses[0].1, &rewrite.patterns);
    let numbers = rules.mentions(uses[0].0).numbers;
    let values = candidates(&numbers);
    let mut random = fastrand::Rng::with_seed(1);
    // The first subtarget of each word that the rule is seen to fire on is enough, unless features choose its way.
    let mut words = HashSet::new();
    for (place, variant) in variants.iter().enumerate() {
        let subtarget = &variant.subtarget;
        if rewrite.ways.len() == 1 && words.contains(&subtarget.word()) {
            continue;
        }
        let queries = fitting_queries(rules, rule, uses, variant);
        for trial in 0..TRIALS {
            let Some(query) = random.choice(&queries) else {
                break;
            };
            let guesses = Guesses::new(trial as u64, query, &numbers);
            let facts = Constants::new(&rewrite.patterns, &values, trial, query.types[0], guesses);
            let decision = rules.decide_on(subtarget, query, &facts);
            let scope = rules.scope(subtarget.features(), query).asking(&facts);
            if decision.is_some_and(|it| it.rule == rule)
                && let Some(Ok(replacement)) = rewrite.chosen(&scope)
            {
                words.insert(subtarget.word());
                speller.spell(replacement, place, Some(&scope));
            }
        }
    }
    if let [(_, Ok(replacement))] = &rewrite.ways[..]
        && words.is_empty()
    {
        speller.spell(replacement, 0, None);
    }
    speller.made
}

/// Those that the rule's type patterns let through.
fn fitting_queries(rules: &Rules, rule: RuleId, uses: &Uses, variant: &Variant) -> Vec<Query> {
    let patterns = rules.pattern_types(rule);
    let named: Vec<Ty> = patterns.iter().flatten().flatten().copied().collect();
    let space = Space::common(rules, &variant.subtarget).and(&named);
    let mut queries = Vec::new();
    for &(table, opcode) in uses {
        match opcode {
            Some(opcode) => queries.extend(cases(rules, opcode, &space).iter().map(|it| it.query)),
            None => queries.extend(space.types.iter().map(|&ty| Query::new(table, &[ty; 3]))),
        }
    }
    let fits = |pattern: &[Vec<Ty>; 3], query: &Query| {
        (pattern.iter().zip(query.types)).all(|(types, ty)| types.is_empty() || types.contains(&ty))
    };
    queries.retain(|query| patterns.is_empty() || patterns.iter().any(|it| fits(it, query)));
    queries
}

fn of_combiner_rule(
    tables: &Rules,
    rewrites: &Rewrites,
    index: usize,
    variants: &[&Variant],
) -> Vec<Made> {
    let rule = &rewrites.rules()[index];
    if !makes_instructions(&rule.replacement) {
        return Vec::new();
    }
    let mut speller = Speller::new(&rewrites.declared, &rewrites.forms, rule.span);
    speller.note_pattern(rule.pattern.opcode(), rule.pattern.args());
    let numbers = rewrites
        .declared
        .numbers_in(rule.guards.iter().map(|it| it.condition));
    let values = candidates(&numbers);
    for (place, variant) in variants.iter().enumerate().rev() {
        let subtarget = &variant.subtarget;
        let query = Query::new(TableId::EMPTY, &[subtarget.word(); 3]);
        let scope = rewrites.scope(tables, subtarget, &query);
        if !rewrites.suits_subtarget(tables, rule, subtarget) {
            continue;
        }
        for trial in 0..TRIALS {
            let guesses = Guesses::new(trial as u64, &query, &numbers);
            let facts = Constants::new(&[], &values, trial, subtarget.word(), guesses);
            let scope = scope.asking(&facts);
            if rule
                .guards
                .iter()
                .all(|it| scope.truth(it.condition) == Some(true))
            {
                speller.spell(&rule.replacement, place, Some(&scope));
            }
        }
        if !speller.made.is_empty() {
            return speller.made;
        }
    }
    speller.spell(&rule.replacement, 0, None);
    speller.made
}

/// Gathers the distinct instructions of one rule.
struct Speller<'a> {
    rules: &'a Rules,
    forms: &'a [Form],
    span: Span,
    /// The names of the pattern that stand for registers.
    registers: HashSet<u8>,
    /// The pattern has a bare number, whose range only its opcode or intrinsic knows.
    has_bare_numbers: bool,
    made: Vec<Made>,
}

impl<'a> Speller<'a> {
    fn new(rules: &'a Rules, forms: &'a [Form], span: Span) -> Speller<'a> {
        Speller {
            rules,
            forms,
            span,
            registers: HashSet::new(),
            has_bare_numbers: false,
            made: Vec::new(),
        }
    }

    /// `patterns` are the operands of `opcode`.
    fn note_pattern(&mut self, opcode: Option<Opcode>, patterns: &[Node]) {
        for (place, pattern) in patterns.iter().enumerate() {
            let slot = opcode.and_then(|it| it.arg_slot(place));
            self.has_bare_numbers |= matches!(slot, None | Some(Slot::Imm | Slot::Any));
            match *pattern {
                Node::Value(name) | Node::Constant(name) if matches!(slot, Some(Slot::Reg(_))) => {
                    self.registers.insert(name);
                }
                Node::Operation { name, .. } => {
                    self.registers.extend(name);
                    self.note_pattern(pattern.opcode(), pattern.args());
                }
                _ => {}
            }
        }
    }

    /// Without a `scope`, the rule was not seen to fire.
    fn spell(&mut self, replacement: &Replacement, variant: usize, scope: Option<&Scope>) {
        for step in &replacement.steps {
            if let Step::Build(names, Node::Operation { .. } | Node::Typed(..)) = step {
                self.registers.extend(names);
            }
        }
        for (node, result_count) in replacement.operations() {
            let Some(&Operator::Target(index)) = node.operator() else {
                continue;
            };
            let instruction = self.rules.instruction(index);
            if instruction.opcode != Opcode::Target {
                continue;
            }
            let name = spelling(instruction.class);
            let results = if instruction.has_result {
                result_count.max(1)
            } else {
                0
            };
            let mut operands = vec![SpelledOperand::Result { name }; results];
            for arg in node.args() {
                self.add_operand(instruction, arg, scope, &mut operands);
            }
            let spelled = Spelled {
                opcode: instruction.name.as_str(),
                operands,
                is_whole: scope.is_some().into(),
            };
            let made = (self.span, variant, spelled);
            if !self.made.contains(&made) {
                self.made.push(made);
            }
        }
    }

    fn add_operand(
        &self,
        instruction: &Instruction,
        node: &Node,
        scope: Option<&Scope>,
        operands: &mut Vec<SpelledOperand>,
    ) {
        let is_virtual = |it: &&SpelledOperand| matches!(it, SpelledOperand::Virtual { .. });
        let class = instruction.operand_class(operands.iter().filter(is_virtual).count());
        // After an operand of unknown kind, it is not known which of the declared classes is meant.
        let is_counted =
            instruction.operand_classes.len() < 2 || !operands.contains(&SpelledOperand::Any);
        let register = match is_counted {
            true => SpelledOperand::Virtual {
                name: spelling(class),
            },
            false => SpelledOperand::Any,
        };
        operands.push(match *node {
            Node::Integer(value) => SpelledOperand::Number { value },
            Node::Computed(number) => {
                let scope = scope.filter(|_| !self.has_bare_numbers);
                let value = scope.and_then(|scope| scope.number(number));
                value.map_or(SpelledOperand::Any, |value| SpelledOperand::Number {
                    value,
                })
            }
            Node::Register(name) => SpelledOperand::Physical {
                name: name.as_str(),
            },
            Node::Value(name) | Node::Constant(name) if self.registers.contains(&name) => register,
            Node::Float(_) | Node::Typed(..) | Node::Operation { .. } => register,
            Node::Form(form, _) => {
                let way = self.forms[form].ways.last();
                let count = way.map_or(0, |it| it.operands.len());
                return operands.extend(vec![SpelledOperand::Any; count]);
            }
            _ => SpelledOperand::Any,
        });
    }
}

fn spelling(class: Name) -> &'static str {
    if class.is_none() { "" } else { class.as_str() }
}
