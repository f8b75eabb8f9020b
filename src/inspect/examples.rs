//! Searches for small functions on which a rewrite rule fires, and for some on which just one guard stops it.
//!
//! A candidate is the rule's pattern at random types, with random constants and operands of which something is known.

use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

use super::subtargets;
use crate::combine::{Combiner, Context, Stop, Workspace};
use crate::mir::{Flags, Function, Opcode, Operand, Predicate, Slot, Ty, float_bits};
use crate::pipeline::{Error, Pipeline};
use crate::rules::facts::{Subject, Test};
use crate::rules::rewrite::{CombinerRule as Rule, Node, Operator, Rewrites};
use crate::rules::{Query, Subtarget, TableId};
use crate::text::File;

const TRIES: usize = 3000;
const WANTED: usize = 24;

pub(super) struct Example {
    pub text: String,
    pub file: File,
    pub output: Function,
}

#[derive(Default)]
pub(super) struct Examples {
    pub firing: Vec<Example>,
    /// By the index of the guard; one past the last stands for the flags.
    pub stopped: HashMap<usize, Example>,
}

/// For each rewrite rule in a file whose path holds `file`, a function that it rewrites; and for each of its guards, and its flags, one that it
/// leaves alone for that reason only. A comment says so where the search found none.
pub fn examples(pipeline: &Pipeline, file: &str) -> Result<String, Error> {
    let rewrites = Arc::new(Rewrites::parse(pipeline.rules())?);
    let mut text = String::new();
    let mut seen = HashSet::new();
    for (index, rule) in rewrites.rules().iter().enumerate() {
        let is_chosen = rule
            .span
            .location(pipeline.rules().files())
            .path
            .contains(file);
        if !is_chosen || !seen.insert(&rule.name) {
            continue;
        }
        let mut found = search(pipeline, &rewrites, index);
        let mut show = |name: String, comment: String, example: Option<Example>| match example {
            Some(example) => {
                _ = write!(
                    text,
                    "\n# {comment}\n{}",
                    example.text.replacen("sample", &name, 1)
                )
            }
            None => _ = write!(text, "\n# {comment} No example was found.\n"),
        };
        let shortest = found
            .firing
            .into_iter()
            .min_by_key(|example| example.text.len());
        show(
            rule.name.clone(),
            format!("`{}` fires.", rule.name),
            shortest,
        );
        for (at, guard) in rule
            .guards
            .iter()
            .enumerate()
            .filter(|(_, guard)| !guard.is_of_subtarget)
        {
            show(
                format!("{}_guard_{}", rule.name, at + 1),
                format!("It needs `{}`.", guard.text),
                found.stopped.remove(&at),
            );
        }
        if has_flags(&rule.pattern) {
            show(
                format!("{}_flags", rule.name),
                "It needs its flags.".to_owned(),
                found.stopped.remove(&rule.guards.len()),
            );
        }
    }
    Ok(text)
}

fn has_floats(node: &Node) -> bool {
    node.opcode().is_some_and(|opcode| opcode.takes_float(0)) || node.args().iter().any(has_floats)
}

fn has_flags(node: &Node) -> bool {
    matches!(node, Node::Operation { flags, .. } if *flags != Flags::NONE)
        || node.args().iter().any(has_flags)
}

pub(super) fn search(pipeline: &Pipeline, rewrites: &Arc<Rewrites>, index: usize) -> Examples {
    let rule = &rewrites.rules()[index];
    let rules = pipeline.rules();
    let combiner = Combiner::of_rules(rewrites, &rule.passes[0], |other| other == index);
    let variants = subtargets::cpus(rules, &subtargets::triples(rules)[..1], "");
    let no_query = Query::new(TableId::EMPTY, &[]);
    let suits = |subtarget: &&Subtarget| {
        let scope = rewrites.tables.scope(subtarget.features(), &no_query);
        let mut guards = rule.guards.iter().filter(|guard| guard.is_of_subtarget);
        guards.all(|guard| scope.truth(guard.condition) == Some(true))
    };
    let subtarget = [pipeline.subtarget()]
        .into_iter()
        .chain(variants.iter().rev().map(|it| &it.subtarget))
        .find(suits)
        .unwrap_or(pipeline.subtarget());
    let guards = rule
        .guards
        .iter()
        .filter(|guard| !guard.is_of_subtarget)
        .count()
        + usize::from(has_flags(&rule.pattern));
    let mut examples = Examples::default();
    let mut seen = HashSet::new();
    let mut random = Rng::with_seed(7);
    let mut workspace = Workspace::default();
    for tries in 0..TRIES {
        if examples.stopped.len() >= guards
            && examples.firing.len() >= if tries < TRIES / 10 { WANTED } else { 1 }
        {
            break;
        }
        let text = Writer::new(pipeline, rewrites, rule, &mut random).function();
        let Some(file) = seen
            .insert(text.clone())
            .then(|| pipeline.parse(&text).ok())
            .flatten()
        else {
            continue;
        };
        let mut output = file.functions[0].clone();
        let context = Context {
            legalizer: pipeline.legalizer(),
            subtarget,
            module: &file.module,
            semantics: pipeline.semantics(),
        };
        workspace.fired = Some(Default::default());
        workspace.stopped = Some(Vec::new());
        combiner.run(&mut workspace, context, &mut output);
        let example = Example { text, file, output };
        if workspace
            .fired
            .as_ref()
            .is_some_and(|fired| !fired.is_empty())
        {
            examples
                .firing
                .extend((examples.firing.len() < 2 * WANTED).then_some(example));
        } else if let Some(&Stop { guard, .. }) = workspace.stopped.iter().flatten().next()
            && examples
                .stopped
                .get(&guard)
                .is_none_or(|known| known.text.len() > example.text.len())
        {
            examples.stopped.insert(guard, example);
        }
    }
    examples
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    rewrites: &'a Rewrites,
    rule: &'a Rule,
    random: &'a mut Rng,
    /// The type of the operands, where the result's does not tell.
    main: Ty,
    body: String,
    registers: usize,
    /// Physical registers used so far.
    words: u32,
    /// What each name stands for. Those of a form's way count from 100.
    names: HashMap<usize, String>,
    scope: usize,
    shown: Vec<(String, Ty)>,
    is_uniform: bool,
}

impl<'a> Writer<'a> {
    fn new(
        pipeline: &'a Pipeline,
        rewrites: &'a Rewrites,
        rule: &'a Rule,
        random: &'a mut Rng,
    ) -> Writer<'a> {
        let named = rule
            .guards
            .iter()
            .filter_map(|guard| {
                if let Some((Test::Type(_, types), _)) = &guard.test {
                    Some(types.clone())
                } else {
                    None
                }
            })
            .flatten();
        let common = [
            (1, 32),
            (1, 32),
            (1, 8),
            (1, 16),
            (1, 64),
            (2, 16),
            (2, 32),
            (3, 32),
            (4, 32),
        ]
        .map(|(lanes, bits)| Ty::vector(lanes, Ty::scalar(bits)));
        let named: Vec<Ty> = named.collect();
        let is_uniform = random.u8(..8) == 0;
        let main = if named.is_empty() || random.u8(..5) == 0 {
            common[random.usize(..common.len())]
        } else {
            named[random.usize(..named.len())]
        };
        let main = match has_floats(&rule.pattern) && float_bits(main.lane_bits(), 0.0).is_none() {
            true => main.with_lane_bits(32),
            false => main,
        };
        let (body, names, shown) = Default::default();
        Writer {
            pipeline,
            rewrites,
            rule,
            random,
            main,
            body,
            registers: 0,
            words: 0,
            names,
            scope: 0,
            shown,
            is_uniform,
        }
    }

    fn function(mut self) -> String {
        let ty = match self.rule.pattern.opcode() {
            _ if is_test(&self.rule.pattern) => self.main.with_lane(Ty::S1),
            Some(opcode) if opcode.name().contains("VECREDUCE") => self.main.lane(),
            Some(Opcode::PtrAdd) => Ty::pointer(0, self.pipeline.subtarget().pointer_bits(0)),
            _ => self.main,
        };
        let result = self.node(&self.rule.pattern, ty, false);
        self.shown.push((result, ty));
        let operands: Vec<String> = self.shown.iter().map(|(name, _)| name.clone()).collect();
        let mut header = String::new();
        let mut settings: Vec<(&[String], &str)> = Vec::new();
        for guard in &self.rule.guards {
            // Now and then the header is the one that stops the rule.
            if let Some((Test::Header(path, value), must_hold)) = &guard.test
                && *must_hold != (self.random.u8(..8) == 0)
            {
                settings.push((path, value));
            }
        }
        settings.sort();
        for (index, (path, value)) in settings.iter().enumerate() {
            let shared = index.checked_sub(1).map_or(0, |last| {
                settings[last]
                    .0
                    .iter()
                    .zip(*path)
                    .take_while(|(old, new)| old == new)
                    .count()
            });
            for (depth, key) in path.iter().enumerate().skip(shared) {
                _ = writeln!(
                    header,
                    "{}{key}:{}",
                    "  ".repeat(depth),
                    if depth + 1 == path.len() {
                        format!(" {value}")
                    } else {
                        String::new()
                    }
                );
            }
        }
        format!(
            "---\nname: sample\n{header}body: |\n  bb.0:\n{}    FAKE_USE {}\n...\n",
            self.body,
            operands.join(", ")
        )
    }

    fn define(&mut self, ty: Ty, operation: &str) -> String {
        self.registers += 1;
        _ = writeln!(
            self.body,
            "    %{}:_({ty}) = {operation}",
            self.registers - 1
        );
        format!("%{}", self.registers - 1)
    }

    fn constant(&mut self, ty: Ty, bits: u64, is_float: bool) -> String {
        let operand = match (is_float, ty.lane_bits()) {
            (true, 16) => format!("G_FCONSTANT half 0xH{bits:04X}"),
            (true, 32) => format!(
                "G_FCONSTANT float 0x{:016X}",
                f64::from(f32::from_bits(bits as u32)).to_bits()
            ),
            (true, 64) => format!("G_FCONSTANT double 0x{bits:016X}"),
            (_, size) => format!(
                "G_CONSTANT i{size} {}",
                Operand::int(size, bits as i64).imm().unwrap_or(0)
            ),
        };
        let lane = self.define(ty.lane(), &operand);
        if ty.is_vector() {
            self.define(
                ty,
                &format!(
                    "G_BUILD_VECTOR {}",
                    vec![lane; ty.lanes() as usize].join(", ")
                ),
            )
        } else {
            lane
        }
    }

    fn random_constant(&mut self, ty: Ty, is_float: bool) -> String {
        let size = u64::from(ty.lane_bits());
        let floats = [
            0.0,
            -0.0,
            1.0,
            -1.0,
            0.5,
            2.0,
            3.0,
            -7.5,
            16.0,
            f64::INFINITY,
            f64::NAN,
        ];
        let shift = self.random.u64(..size);
        let integers = [
            0,
            1,
            u64::MAX,
            2,
            3,
            7,
            shift,
            shift,
            size,
            1 << shift,
            1 << shift,
            (1 << shift) - 1,
            1 << (size - 1),
            self.random.u64(..) >> shift,
        ];
        let float = float_bits(ty.lane_bits(), floats[self.random.usize(..floats.len())])
            .filter(|_| is_float);
        let bits = float.unwrap_or(integers[self.random.usize(..integers.len())]);
        self.constant(ty, bits, float.is_some())
    }

    fn input(&mut self, ty: Ty) -> String {
        let whole = if ty.bits().is_multiple_of(32) {
            ty
        } else {
            ty.with_lane_bits(ty.lane_bits().next_multiple_of(32))
        };
        let register = self
            .pipeline
            .semantics()
            .input_register(self.words, whole, self.is_uniform);
        self.words += whole.bits().div_ceil(64) * 2;
        let value = self.define(whole, &format!("COPY ${register}"));
        if whole == ty {
            value
        } else {
            self.define(ty, &format!("G_TRUNC {value}"))
        }
    }

    /// An input, or something made of one that a guard of the rule may want to know of.
    fn variable(&mut self, name: u8, ty: Ty, is_float: bool) -> String {
        let mut forms = self.rule.result.args().iter().filter_map(|arg| {
            if let Node::Form(form, of) = *arg {
                (of == name).then_some(form)
            } else {
                None
            }
        });
        if let Some(form) = forms.next_back().filter(|_| self.scope == 0) {
            let ways = &self.rewrites.forms[form].ways;
            let way = &ways[self.random.usize(..ways.len())].0;
            let outer = std::mem::replace(&mut self.scope, 100 * (1 + usize::from(name)));
            let value = self.node(way, ty, is_float);
            self.scope = outer;
            return value;
        }
        let asked = self
            .rule
            .guards
            .iter()
            .filter_map(|guard| Some(&guard.test.as_ref()?.0))
            .filter(|_| self.scope == 0)
            .find(|test| match **test {
                Test::Within(of, _)
                | Test::SignExtended(of, _)
                | Test::ZeroExtended(of, _)
                | Test::IsQuiet(of)
                | Test::IsConstant(of) => of == Subject::Named(name),
                Test::Deeper(first, second) => [first, second].contains(&Subject::Named(name)),
                _ => false,
            });
        let input = self.input(ty);
        match asked.filter(|_| self.random.u8(..2) == 0) {
            Some(Test::IsConstant(_)) if self.random.bool() => self.random_constant(ty, is_float),
            Some(Test::IsQuiet(_)) => self.define(ty, &format!("G_FCANONICALIZE {input}")),
            Some(Test::Deeper(..) | Test::IsConstant(_)) => {
                let (other, Node::Operation { flags, .. }) = (self.input(ty), &self.rule.pattern)
                else {
                    return input;
                };
                self.define(
                    ty,
                    &format!(
                        "{}{} {input}, {other}",
                        flag_words(*flags),
                        self.rule.pattern.opcode().map_or("", Opcode::name)
                    ),
                )
            }
            Some(test) => {
                let amount = self.random.u64(1..ty.lane_bits().max(2).into());
                let amount = self.constant(ty, amount, false);
                self.define(
                    ty,
                    &format!(
                        "{} {input}, {amount}",
                        if let Test::SignExtended(..) = test {
                            "G_ASHR"
                        } else {
                            "G_LSHR"
                        }
                    ),
                )
            }
            None => input,
        }
    }

    fn named(&mut self, name: u8, make: impl FnOnce(&mut Self) -> String) -> String {
        let key = self.scope + usize::from(name);
        let value = self.names.get(&key).cloned().unwrap_or_else(|| make(self));
        self.names.entry(key).or_insert(value).clone()
    }

    fn node(&mut self, node: &'a Node, ty: Ty, is_float: bool) -> String {
        match *node {
            Node::Constant(name) if ty.is_none() => self.named(name, |writer| {
                writer
                    .random
                    .u32(1..writer.main.lane_bits().max(2))
                    .to_string()
            }),
            Node::Integer(value) if ty.is_none() => value.to_string(),
            Node::Value(name) => self.named(name, |writer| writer.variable(name, ty, is_float)),
            Node::Constant(name) => self.named(name, |writer| writer.random_constant(ty, is_float)),
            Node::Integer(value) => self.constant(ty, value as u64, false),
            Node::Float(value) => {
                self.constant(ty, float_bits(ty.lane_bits(), value).unwrap_or(0), true)
            }
            Node::Predicate(predicate) => predicate_text(predicate),
            Node::AnyPredicate(name, _) => self.named(name, |writer| {
                let all: &[Predicate] = if is_float {
                    &Predicate::FLOAT[1..15]
                } else {
                    &Predicate::INTEGER
                };
                predicate_text(all[writer.random.usize(..all.len())])
            }),
            // Only a result has these.
            Node::Form(..) | Node::Anything | Node::Computed(_) | Node::Typed(..) | Node::Register(_) | Node::Flagged(..) => String::new(),
            Node::Operation {
                name: Some(name), ..
            } => self.named(name, |writer| {
                let value = writer.operation(node, ty, is_float);
                let is_counted = writer
                    .rule
                    .guards
                    .iter()
                    .any(|guard| matches!(guard.test, Some((Test::OneUse(of), _)) if of == Subject::Named(name)));
                writer.shown.extend(
                    (is_counted && writer.random.u8(..6) == 0).then(|| (value.clone(), ty)),
                );
                value
            }),
            Node::Operation { .. } => self.operation(node, ty, is_float),
        }
    }

    fn operation(&mut self, node: &'a Node, ty: Ty, was_float: bool) -> String {
        use Opcode::*;
        let (
            Node::Operation {
                operator,
                flags,
                args,
                ..
            },
            Some(opcode),
        ) = (node, node.opcode())
        else {
            return String::new();
        };
        let is_float = (Fadd..=Fcmp).contains(&opcode)
            || opcode == Intrinsic
            || was_float && matches!(opcode, Select | BuildVector);
        let other = match opcode {
            Icmp | Fcmp => self.main,
            Select => ty.with_lane(Ty::S1),
            Anyext | Sext | Zext => ty.with_lane_bits(if args.iter().any(is_test) {
                1
            } else {
                (ty.lane_bits() >> self.random.u32(1..3)).max(1)
            }),
            Trunc => ty.with_lane_bits(
                (ty.lane_bits() << self.random.u32(1..3))
                    .min(64)
                    .max(ty.lane_bits() + 1),
            ),
            PtrAdd => ty.as_scalar(),
            BuildVector => ty.lane(),
            BuildVectorTrunc => Ty::S32,
            Bitcast => Ty::vector(2, Ty::scalar(ty.bits() / 2)),
            _ if opcode.name().contains("VECREDUCE") => self.main,
            _ => ty,
        };
        let mut operand = |(at, arg): (usize, &'a Node)| match opcode.arg_slot(at) {
            Some(Slot::Reg(0) | Slot::Any) => self.node(arg, ty, is_float),
            Some(Slot::Reg(_)) => self.node(arg, other, is_float && opcode != Select),
            _ => self.node(arg, Ty::NONE, is_float),
        };
        let mut operands: Vec<String> = args.iter().enumerate().map(&mut operand).collect();
        if let Operator::Intrinsic(name) = operator {
            operands.insert(0, format!("intrinsic(@{name})"));
        }
        let flags = if self.random.u8(..10) == 0 {
            Flags::NONE
        } else {
            *flags
        };
        self.define(
            ty,
            &format!(
                "{}{} {}",
                flag_words(flags),
                opcode.name(),
                operands.join(", ")
            ),
        )
    }
}

/// Whether it is a comparison, or logic on comparisons.
fn is_test(node: &Node) -> bool {
    match node.opcode() {
        Some(Opcode::And | Opcode::Or | Opcode::Xor) => node.args().iter().any(is_test),
        opcode => matches!(opcode, Some(Opcode::Icmp | Opcode::Fcmp)),
    }
}

fn predicate_text(predicate: Predicate) -> String {
    format!(
        "{}pred({})",
        if predicate.is_float() { "float" } else { "int" },
        predicate.name()
    )
}

fn flag_words(flags: Flags) -> String {
    Flags::NAMES
        .iter()
        .filter(|(flag, _)| flags.contains(*flag))
        .map(|(_, word)| format!("{word} "))
        .collect()
}
