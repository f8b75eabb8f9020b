//! Writes a function on which a rewrite rule may fire: its pattern at random types, with random constants and with
//! operands of which something is known. Now and then one thing is left wrong, so that a guard has a say.

use std::fmt::Write;

use fastrand::Rng;
use hashbrown::HashMap;
use itertools::Itertools;

use crate::inspect::body::Body;
use crate::inspect::variations::predicate_text;
use crate::mir::{Flags, Opcode, Operand, Predicate, Slot, Ty, float_bits};
use crate::pipeline::Pipeline;
use crate::rules::facts::{Subject, Test};
use crate::rules::rewrite::{CombinerRule, Node, Operator, Rewrites, Step};

/// As lanes and their bits. `s32` is twice as likely as the others.
const COMMON_TYPES: [(u32, u32); 9] = [
    (1, 32),
    (1, 32),
    (1, 8),
    (1, 16),
    (1, 64),
    (2, 16),
    (2, 32),
    (3, 32),
    (4, 32),
];

const FLOATS: [f64; 11] = [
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

/// The number of the block that a branch goes to. Others are numbered after a register, and there are fewer of those.
const TAKEN: usize = 1000;

/// A `.mir` document with one function, `sample`.
pub(super) fn write(
    pipeline: &Pipeline,
    rewrites: &Rewrites,
    rule: &CombinerRule,
    random: &mut Rng,
) -> String {
    let is_uniform = random.u8(..8) == 0;
    let writer = Writer {
        pipeline,
        rewrites,
        rule,
        main: main_type(rule, random),
        is_uniform,
        random,
        body: Body::default(),
        words: 0,
        names: HashMap::new(),
        form_of: None,
        kept_alive: Vec::new(),
    };
    writer.function()
}

/// Mostly one that the rule's guards name.
fn main_type(rule: &CombinerRule, random: &mut Rng) -> Ty {
    let mut named: Vec<Ty> = Vec::new();
    for test in tests(rule) {
        if let Test::Type(_, types) = test {
            named.extend(types);
        }
    }
    let ty = if named.is_empty() || random.u8(..5) == 0 {
        let (lanes, bits) = COMMON_TYPES[random.usize(..COMMON_TYPES.len())];
        Ty::vector(lanes, Ty::scalar(bits))
    } else {
        named[random.usize(..named.len())]
    };
    let has_format = float_bits(ty.lane_bits(), 0.0).is_some();
    if has_floats(&rule.pattern) && !has_format {
        return ty.with_lane_bits(32);
    }
    ty
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    rewrites: &'a Rewrites,
    rule: &'a CombinerRule,
    random: &'a mut Rng,
    /// The type of the operands, where the result's does not tell.
    main: Ty,
    /// Whether the inputs are the same in all lanes.
    is_uniform: bool,
    body: Body,
    /// Physical registers used so far.
    words: u32,
    /// What each name stands for. A form has names of its own each time that it is written, so `form_of` is in the key.
    names: HashMap<(Option<u8>, u8), String>,
    /// The rule's name for which one of a form's ways is being written.
    form_of: Option<u8>,
    kept_alive: Vec<String>,
}

impl<'a> Writer<'a> {
    fn function(mut self) -> String {
        let pattern = &self.rule.pattern;
        let ty = match pattern.opcode() {
            _ if let Some(stated) = self.mixed_type(pattern) => stated,
            _ if is_test(pattern) => self.main.with_lane(Ty::S1),
            Some(opcode) if is_reduction(opcode) => self.main.lane(),
            Some(Opcode::Brcond) => Ty::S1,
            Some(Opcode::Sextload | Opcode::Zextload) => {
                self.main.with_lane_bits(self.main.lane_bits().max(16))
            }
            Some(Opcode::PtrAdd | Opcode::Inttoptr) if !self.main.is_pointer() => self.pointer(),
            _ => self.main,
        };
        let mut result = self.node(pattern, ty, false);
        let is_root = |subject| name_of(pattern).map(Subject::Named) == Some(subject);
        if let Some(Test::UsedBy(_, opcodes) | Test::OnlyUsedBy(_, opcodes)) = tests(self.rule).find(|test| matches!(test, Test::UsedBy(of, _) | Test::OnlyUsedBy(of, _) if is_root(*of)))
            && !self.one_in(6)
        {
            result = self.instance(opcodes[0], ty, result);
        }
        self.kept_alive.push(result);
        if pattern.opcode() == Some(Opcode::Brcond) {
            // The way that is not taken has an effect, which shows the choice.
            let next = TAKEN - 1;
            self.body.define(&[], &format!("G_BR %bb.{next}"));
            self.body.start_block(next);
            let mark = self.constant(Ty::S32, 1, false);
            self.body.define(&[], &format!("FAKE_USE {mark}"));
            self.body.start_block(TAKEN);
        }
        self.kept_alive.retain(|value| !value.is_empty());
        let header = self.header();
        let uses = self.kept_alive.join(", ");
        self.body.define(&[], &format!("FAKE_USE {uses}"));
        self.body.into_document(&header)
    }

    /// The keys that the rule's guards ask for, as YAML.
    fn header(&mut self) -> String {
        let mut settings: Vec<(&[String], String)> = Vec::new();
        for guard in &self.rule.guards {
            if let Some((Test::Header(path, value), must_hold)) = &guard.test {
                let is_spoilt = self.one_in(8);
                if *must_hold != is_spoilt {
                    let value = value
                        .as_ref()
                        .map_or("true".to_owned(), ToString::to_string);
                    settings.push((path, value));
                }
            }
        }
        settings.sort();
        let mut header = String::new();
        let mut previous: &[String] = &[];
        for (path, value) in settings {
            let shared = previous
                .iter()
                .zip(path)
                .take_while(|(old, new)| old == new);
            for (depth, key) in path.iter().enumerate().skip(shared.count()) {
                let margin = "  ".repeat(depth);
                if depth + 1 == path.len() {
                    _ = writeln!(header, "{margin}{key}: {value}");
                } else {
                    _ = writeln!(header, "{margin}{key}:");
                }
            }
            previous = path;
        }
        header
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.random.u8(..chances) == 0
    }

    fn pointer(&self) -> Ty {
        Ty::pointer(0, self.pipeline.subtarget().pointer_bits(0))
    }

    /// Writes an instruction whose first type is `ty`, and returns its first result, if it has any.
    fn instruction(&mut self, flags: Flags, opcode: Opcode, ty: Ty, operands: &[String]) -> String {
        let access = match opcode {
            Opcode::Load => format!(" :: (load ({ty}))"),
            Opcode::Sextload | Opcode::Zextload => format!(" :: (load ({}))", ty.with_lane_bits(8)),
            Opcode::Store => format!(" :: (store ({ty}))"),
            _ => String::new(),
        };
        let operation = format!("{} {}{access}", flagged(flags, opcode), operands.join(", "));
        let second = match opcode.def_slot(1) {
            Some(Slot::Reg(0)) => ty,
            Some(Slot::Reg(_)) => ty.with_lane(Ty::S1),
            _ if opcode.def_slot(0).is_some() => return self.body.one(ty, &operation),
            _ => return self.body.define(&[], &operation).concat(),
        };
        let mut results = self.body.define(&[ty, second], &operation);
        let wants_it_unused = tests(self.rule).any(|it| matches!(it, Test::OthersUnused(_)));
        if !wants_it_unused || self.one_in(6) {
            self.kept_alive.extend(results.pop());
        }
        results.swap_remove(0)
    }

    /// Some instruction of this opcode, whose operands of its first type `ty` are `value`.
    fn instance(&mut self, opcode: Opcode, ty: Ty, value: String) -> String {
        let second = self.second_type(opcode, ty, &[]);
        let operand = |place| match opcode.arg_slot(place) {
            Some(Slot::Predicate) if opcode == Opcode::Fcmp => predicate_text(Predicate::FLOAT[4]),
            Some(Slot::Predicate) => predicate_text(Predicate::Ult),
            Some(Slot::Reg(0)) => value.clone(),
            _ => self.input(second),
        };
        let operands: Vec<String> = (0..opcode.min_operands().1).map(operand).collect();
        self.instruction(Flags::NONE, opcode, ty, &operands)
    }

    /// With these `bits` in each lane.
    fn constant(&mut self, ty: Ty, bits: u64, is_float: bool) -> String {
        let operation = match (is_float, ty.lane_bits()) {
            (true, 16) => format!("G_FCONSTANT half 0xH{bits:04X}"),
            (true, 32) => {
                // LLVM writes a single as the double of the same value.
                let double = f64::from(f32::from_bits(bits as u32));
                format!("G_FCONSTANT float 0x{:016X}", double.to_bits())
            }
            (true, 64) => format!("G_FCONSTANT double 0x{bits:016X}"),
            (_, size) => {
                let value = Operand::int(size, bits as i64).imm().unwrap_or(0);
                format!("G_CONSTANT i{size} {value}")
            }
        };
        self.body.splat(ty, &operation)
    }

    fn random_constant(&mut self, ty: Ty, is_float: bool) -> String {
        let size = u64::from(ty.lane_bits()).min(64);
        let shift = self.random.u64(..size);
        // What rules ask for most, a shift's amount and a power of two, is there twice.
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
        let float = FLOATS[self.random.usize(..FLOATS.len())];
        let integer = integers[self.random.usize(..integers.len())];
        match float_bits(ty.lane_bits(), float) {
            Some(bits) if is_float => self.constant(ty, bits, true),
            _ => self.constant(ty, integer, false),
        }
    }

    /// A value of which nothing is known.
    fn input(&mut self, ty: Ty) -> String {
        let whole = if ty.bits().is_multiple_of(32) {
            ty
        } else {
            ty.with_lane_bits(ty.lane_bits().next_multiple_of(32))
        };
        let semantics = self.pipeline.semantics();
        let register = semantics.input_register(self.words, whole, self.is_uniform);
        // Tuples of registers start at even numbers.
        self.words += whole.bits().div_ceil(64) * 2;
        let value = self.body.one(whole, &format!("COPY ${register}"));
        if whole == ty {
            return value;
        }
        self.body.one(ty, &format!("G_TRUNC {value}"))
    }

    /// An input, or something made of one that the rule may want to know of.
    fn variable(&mut self, name: u8, ty: Ty, is_float: bool) -> String {
        if self.form_of.is_some() {
            return self.input(ty);
        }
        let replacement = &self.rule.replacement;
        let steps = replacement
            .steps
            .iter()
            .map(|(Step::Build(_, node) | Step::Write(_, node))| node);
        let form = steps
            .chain(replacement.results.iter().flat_map(Node::args))
            .rev()
            .find_map(|arg| match *arg {
                Node::Form(form, of) if of == name => Some(form),
                _ => None,
            });
        // A guard about the value may hold for none of the form's ways.
        let is_guarded = tests(self.rule).any(|test| is_about(test, name));
        if let Some(form) = form.filter(|_| !is_guarded || self.random.bool()) {
            let ways = &self.rewrites.forms[form].ways;
            let way = &ways[self.random.usize(..ways.len())].pattern;
            self.form_of = Some(name);
            let value = self.node(way, ty, is_float);
            self.form_of = None;
            return value;
        }
        let wants_uniform = self.rule.guards.iter().any(|guard| {
            matches!(guard.test, Some((Test::Divergent(of), false)) if of == Subject::Named(name))
        });
        let is_uniform = self.is_uniform || wants_uniform && !self.one_in(6);
        let others_are_uniform = std::mem::replace(&mut self.is_uniform, is_uniform);
        let input = self.input(ty);
        self.is_uniform = others_are_uniform;
        // What is known of an operation follows from its operands.
        let of_operation = |test: &&Test| matches!(test, Test::ZeroExtended(..));
        let own = tests(self.rule).find(|test| is_about(test, name));
        match own.or_else(|| tests(self.rule).find(of_operation)) {
            Some(test) if self.one_in(2) => self.passing(test, input, ty, is_float),
            _ => input,
        }
    }

    /// A value made of `input` that has a fair chance to pass `test`.
    fn passing(&mut self, test: &Test, input: String, ty: Ty, is_float: bool) -> String {
        match test {
            Test::IsConstant(_) if self.random.bool() => self.random_constant(ty, is_float),
            Test::IsQuiet(_) | Test::IsCanonical(_) => {
                self.body.one(ty, &format!("G_FCANONICALIZE {input}"))
            }
            Test::MadeBy(_, opcodes) => self.instance(opcodes[0], ty, input),
            // One more of the pattern's own operation.
            Test::Deeper(..) | Test::IsConstant(_) => {
                let other = self.input(ty);
                let pattern = &self.rule.pattern;
                let (Node::Operation { flags, .. }, Some(opcode)) = (pattern, pattern.opcode())
                else {
                    return input;
                };
                let name = flagged(*flags, opcode);
                self.body.one(ty, &format!("{name} {input}, {other}"))
            }
            Test::Disjoint(..) => {
                let mask = self.random_constant(ty, false);
                self.body.one(ty, &format!("G_AND {input}, {mask}"))
            }
            // A shift makes the upper bits known.
            _ => {
                let amount = self.random.u64(1..ty.lane_bits().max(2).into());
                let amount = self.constant(ty, amount, false);
                let shift = match test {
                    Test::SignExtended(..) => "G_ASHR",
                    _ => "G_LSHR",
                };
                self.body.one(ty, &format!("{shift} {input}, {amount}"))
            }
        }
    }

    /// What `name` stands for, which is made at its first use.
    fn named(&mut self, name: u8, make: impl FnOnce(&mut Self) -> String) -> String {
        let key = (self.form_of, name);
        if let Some(value) = self.names.get(&key) {
            return value.clone();
        }
        let value = make(self);
        self.names.insert(key, value.clone());
        value
    }

    /// An operand that `node` matches. `ty` is [`Ty::NONE`] where that is not a register.
    fn node(&mut self, node: &'a Node, ty: Ty, is_float: bool) -> String {
        match *node {
            Node::Constant(name) if ty.is_none() => self.named(name, |writer| {
                let limit = writer.main.lane_bits().max(2);
                writer.random.u32(1..limit).to_string()
            }),
            Node::Integer(value) if ty.is_none() => value.to_string(),
            Node::Value(name) => self.named(name, |writer| {
                let value = writer.variable(name, ty, is_float);
                let counts_uses = |it: &Test| matches!(*it, Test::OneUse(of) if of == Subject::Named(name));
                if tests(writer.rule).any(counts_uses) && writer.one_in(2) {
                    writer.kept_alive.push(value.clone());
                }
                value
            }),
            Node::Constant(name) => self.named(name, |writer| writer.random_constant(ty, is_float)),
            Node::Integer(value) => self.constant(ty, value as u64, false),
            Node::Float(value) => {
                let bits = float_bits(ty.lane_bits(), value).unwrap_or(0);
                self.constant(ty, bits, true)
            }
            Node::Predicate(predicate) => predicate_text(predicate),
            Node::AnyPredicate(name, _) => self.named(name, |writer| {
                // Without `false` and `true`, which compare nothing.
                let floats = &Predicate::FLOAT[1..15];
                let all = if is_float {
                    floats
                } else {
                    &Predicate::INTEGER
                };
                predicate_text(all[writer.random.usize(..all.len())])
            }),
            Node::Operation {
                name: Some(name), ..
            } => self.named(name, |writer| {
                let value = writer.operation(node, ty, is_float);
                let counts_uses = |it: &Test| matches!(*it, Test::OneUse(of) | Test::OnlyUsedBy(of, _) if of == Subject::Named(name));
                if tests(writer.rule).any(counts_uses) && writer.one_in(6) {
                    writer.kept_alive.push(value.clone());
                }
                let asks_block =
                    |it: &Test| matches!(*it, Test::SameBlock(of) if of == Subject::Named(name));
                if tests(writer.rule).any(asks_block) && writer.one_in(6) {
                    writer.body.start_block(writer.body.registers);
                }
                value
            }),
            Node::Operation { .. } => self.operation(node, ty, is_float),
            // Only a result has the others.
            _ => String::new(),
        }
    }

    fn operation(&mut self, node: &'a Node, ty: Ty, gives_float: bool) -> String {
        use Opcode::*;
        let Some(opcode) = node.opcode() else {
            return String::new();
        };
        let Node::Operation {
            operator,
            flags,
            args,
            ..
        } = node
        else {
            return String::new();
        };
        let takes_floats = (Fadd..=Fcmp).contains(&opcode) && !matches!(opcode, Sitofp | Uitofp)
            || opcode == Intrinsic
            || (gives_float && matches!(opcode, Select | BuildVector));
        let second = self.second_type(opcode, ty, args);
        let second_is_float = takes_floats && !matches!(opcode, Select | Fpowi | Fldexp);
        let mut operands = Vec::new();
        if let Operator::Intrinsic(name) = operator {
            operands.push(format!("intrinsic(@{name})"));
        }
        for (index, arg) in args.iter().enumerate() {
            operands.push(match opcode.arg_slot(index) {
                Some(Slot::Reg(1..) | Slot::Any) if let Some(stated) = self.mixed_type(arg) => {
                    self.node(arg, stated, second_is_float)
                }
                Some(Slot::Reg(0) | Slot::Any) => self.node(arg, ty, takes_floats),
                Some(Slot::Reg(_)) => self.node(arg, second, second_is_float),
                Some(Slot::Block) => format!("%bb.{TAKEN}"),
                _ => self.node(arg, Ty::NONE, takes_floats),
            });
        }
        let flags = if self.one_in(10) { Flags::NONE } else { *flags };
        self.instruction(flags, opcode, ty, &operands)
    }

    /// In a rule whose guards state several types, one that they allow for `node`. Now and then none, so that they fail.
    fn mixed_type(&mut self, node: &Node) -> Option<Ty> {
        let mut stated = tests(self.rule).filter_map(|test| match test {
            Test::Type(_, types) => Some(types),
            _ => None,
        });
        let first = stated.next()?;
        if stated.all(|types| types == first) && !converts(&self.rule.pattern) {
            return None;
        }
        let types = stated_types(self.rule, node).filter(|_| !self.one_in(8))?;
        self.random.choice(types).copied()
    }

    /// Whether a guard wants the name `node` to be an `s1`.
    fn is_truth(&self, node: &Node) -> bool {
        tests(self.rule).any(|test| match (test, node) {
            (Test::Type(Subject::Named(of), types), Node::Value(name)) => {
                of == name && types[..] == [Ty::S1]
            }
            _ => false,
        })
    }

    /// The type at index 1, for an operation whose result is `ty`.
    fn second_type(&mut self, opcode: Opcode, ty: Ty, args: &[Node]) -> Ty {
        use Opcode::*;
        let bits = ty.lane_bits();
        match opcode {
            Icmp | Fcmp => self.main,
            Select | Uadde | Usube | Sadde | Ssube => ty.with_lane(Ty::S1),
            Load | Sextload | Zextload | Store => self.pointer(),
            UnmergeValues if args.first().and_then(Node::opcode) == Some(BuildVector) => {
                Ty::vector(2, ty.lane())
            }
            UnmergeValues => Ty::scalar(2 * ty.bits()),
            MergeValues => Ty::scalar((ty.bits() / 2).max(1)),
            Ptrtoint => self.pointer(),
            Fpext => ty.with_lane_bits((bits / 2).max(16)),
            Fptrunc => ty.with_lane_bits((bits * 2).min(64)),
            Fldexp | Fpowi => ty.with_lane_bits(32),
            Anyext | Sext | Zext if args.iter().any(|arg| is_test(arg) || self.is_truth(arg)) => {
                ty.with_lane_bits(1)
            }
            Anyext | Sext | Zext => {
                let half_or_quarter = bits >> self.random.u32(1..3);
                ty.with_lane_bits(half_or_quarter.max(1))
            }
            Trunc => {
                let twice_or_more = bits << self.random.u32(1..3);
                ty.with_lane_bits(twice_or_more.min(64).max(bits + 1))
            }
            PtrAdd | Inttoptr => ty.as_scalar(),
            BuildVector => ty.lane(),
            BuildVectorTrunc => Ty::S32,
            Bitcast => Ty::vector(2, Ty::scalar(ty.bits() / 2)),
            _ if is_reduction(opcode) => self.main,
            _ if is_conversion(opcode) => ty.with_lane_bits([16, 32, 64][self.random.usize(..3)]),
            _ => ty,
        }
    }
}

/// The types that a guard allows for `node`, or for an operand that must have the same type.
fn stated_types<'r>(rule: &'r CombinerRule, node: &Node) -> Option<&'r [Ty]> {
    let name = name_of(node);
    let own = tests(rule).find_map(|test| match test {
        Test::Type(Subject::Named(of), types) if Some(*of) == name => Some(&types[..]),
        _ => None,
    });
    own.or_else(|| {
        let opcode = node.opcode()?;
        let args = node.args().iter().enumerate();
        let mut alike = args.filter(|&(index, _)| opcode.arg_slot(index) == Some(Slot::Reg(0)));
        alike.find_map(|(_, arg)| stated_types(rule, arg))
    })
}

/// Whether it changes the format of a float, or goes between floats and integers.
fn is_conversion(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        Fpext | Fptrunc | Fptosi | Fptoui | FptosiSat | FptouiSat | Sitofp | Uitofp
    )
}

fn converts(node: &Node) -> bool {
    node.opcode().is_some_and(is_conversion) || node.args().iter().any(converts)
}

/// The guards that are one test each.
fn tests(rule: &CombinerRule) -> impl Iterator<Item = &Test> {
    let tests = rule.guards.iter().filter_map(|guard| guard.test.as_ref());
    tests.map(|(test, _)| test)
}

/// Whether `test` asks what is known of the value that is called `name`.
fn is_about(test: &Test, name: u8) -> bool {
    let named = Subject::Named(name);
    match *test {
        Test::Within(of, _)
        | Test::SignExtended(of, _)
        | Test::ZeroExtended(of, _)
        | Test::IsQuiet(of)
        | Test::IsCanonical(of)
        | Test::MadeBy(of, _)
        | Test::IsConstant(of) => of == named,
        Test::Deeper(first, second) | Test::Disjoint(first, second) => {
            first == named || second == named
        }
        _ => false,
    }
}

fn name_of(node: &Node) -> Option<u8> {
    match *node {
        Node::Value(name) | Node::Constant(name) => Some(name),
        Node::Operation { name, .. } => name,
        _ => None,
    }
}

fn has_floats(node: &Node) -> bool {
    node.opcode().is_some_and(|opcode| opcode.takes_float(0)) || node.args().iter().any(has_floats)
}

fn is_reduction(opcode: Opcode) -> bool {
    opcode.name().starts_with("G_VECREDUCE")
}

/// Whether it is a comparison, or logic on comparisons.
fn is_test(node: &Node) -> bool {
    match node.opcode() {
        Some(Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Freeze) => {
            node.args().iter().any(is_test)
        }
        opcode => matches!(opcode, Some(Opcode::Icmp | Opcode::Fcmp)),
    }
}

/// `nuw nsw G_ADD`
fn flagged(flags: Flags, opcode: Opcode) -> String {
    flags.words().chain([opcode.name()]).join(" ")
}
