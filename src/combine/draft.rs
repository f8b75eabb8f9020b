//! A rule's result, worked out in full before any of it is placed. So one that is not legal leaves no instruction.

use smallvec::{SmallVec, smallvec};

use super::pass::Pass;
use crate::legalize::builder::fold::{Lane, fold};
use crate::mir::{
    FloatFormat, Function, InstData, Known, Name, Opcode, Operand, Reg, Slot, Ty, float_bits,
    low_mask,
};
use crate::rules::expr::Value;
use crate::rules::facts::{Fact, Facts, Test, Width};
use crate::rules::rewrite::{
    Built, Definitions, HeaderFacts, Instruction, Made, Match, Node, Output, Replaced, Replacement,
    ResultBuilder, Values,
};
use crate::rules::{Action, Decision, Scope, Subtarget};

pub(super) struct Draft {
    /// Each stands after those that it reads.
    pub insts: Vec<Drafted>,
    /// One for each result of the root.
    pub results: Values,
}

pub(super) struct Drafted {
    pub data: InstData,
    pub defs: Values,
    pub args: SmallVec<[Operand; 4]>,
    /// At first, whether it has effects.
    is_needed: bool,
}

pub(super) struct Drafter<'p, 'a, 'f> {
    pass: &'p mut Pass<'a, 'f>,
    insts: Vec<Drafted>,
    /// The new constants and splats, with the bits of a lane.
    constants: SmallVec<[(Reg, u64); 4]>,
    /// Registers with lower numbers were there before.
    first_new: usize,
    /// A constant amount of a shift is made again as a word.
    has_amounts_in_words: bool,
}

/// What the tables may ask about a `G_CONSTANT` that is yet to be made.
struct OfConstant(i64);

impl Facts for OfConstant {
    fn value(&self, fact: &Fact) -> Option<Value> {
        match *fact {
            Fact::NumberOf(_) => Some(Value::Int(self.0)),
            Fact::Test(Test::SignExtended(_, Width::Stated(bits))) => {
                Some(Value::Bool(Known::of_number(self.0).signed_bits <= bits))
            }
            _ => None,
        }
    }
}

impl Draft {
    /// Has each new result written straight into the root's register for it, which keeps its name and its uses.
    pub fn write_into(&mut self, defs: &[Reg]) {
        for (place, &def) in defs.iter().enumerate() {
            let value = self.results[place];
            if defs.contains(&value) || !self.insts.iter().any(|it| it.defs.contains(&value)) {
                continue;
            }
            let registers = self.insts.iter_mut().flat_map(|inst| {
                let read = inst.args.iter_mut().filter_map(|arg| match arg {
                    Operand::Reg(reg, _) => Some(reg),
                    _ => None,
                });
                read.chain(&mut inst.defs)
            });
            for reg in registers
                .chain(&mut self.results)
                .filter(|reg| **reg == value)
            {
                *reg = def;
            }
        }
    }
}

impl<'a> Pass<'a, '_> {
    /// What `replacement` makes of the root, if that is legal as it is or with its constant shift amounts in words.
    pub fn draft(&mut self, replacement: &Replacement, found: &Match) -> Option<Draft> {
        let results = self.function.results(self.root);
        let types: SmallVec<[Ty; 2]> = results.map(|def| self.function.ty(def)).collect();
        for has_amounts_in_words in [false, true] {
            let mut drafter = Drafter::new(self);
            drafter.has_amounts_in_words = has_amounts_in_words;
            let mut builder = drafter.builder(found);
            let mut results = builder.build(replacement, &types).ok()?;
            for result in &mut results {
                *result = builder.out_of_class(*result);
            }
            let given = results.iter().map(|&it| drafter.pass.function.ty(it));
            if !given.eq(types.iter().copied()) || !drafter.keeps_edges() {
                return None;
            }
            if let Some(draft) = drafter.finish(results) {
                return Some(draft);
            }
        }
        None
    }

    /// Whether `condition` is an expression of constants that is true.
    pub fn holds(&mut self, condition: &Node, found: &Match) -> Option<bool> {
        let mut drafter = Drafter::new(self);
        let truth = drafter.builder(found).value(condition, Ty::S1).ok()?;
        Some(drafter.bits_of(truth) == Some(1))
    }

    /// Whether the tables accept every such instruction of this function, whatever its operands.
    fn accepts(&mut self, inst: &Drafted) -> bool {
        let opcode = inst.data.opcode;
        if !opcode.is_generic() || opcode.is_intrinsic() {
            return true;
        }
        let defs = inst.defs.iter().enumerate();
        let defs = defs.map(|(place, &def)| (opcode.def_slot(place), Some(def)));
        let args = inst.args.iter().enumerate();
        let args = args.map(|(place, arg)| (opcode.arg_slot(place), arg.reg()));
        let mut types = [Ty::NONE; 3];
        for operand in defs.chain(args) {
            if let (Some(Slot::Reg(index)), Some(reg)) = operand {
                types[usize::from(index)] = self.function.ty(reg);
            }
        }
        let legalizer = self.context.legalizer;
        let subtarget = self.context.subtarget;
        let access = inst.data.mem().map(|mem| self.function.mem(mem));
        let query = legalizer.query(opcode, &types, access);
        let is_legal = |it: Option<Decision>| it.is_some_and(|it| it.action == Action::Legal);
        let decide = || {
            let answer = legalizer.rules().answer(subtarget, &query);
            let is_legal = is_legal(answer.decision);
            (is_legal || !answer.depends_on_instruction).then_some(is_legal)
        };
        let by_header = || {
            if let (Opcode::Constant, Some(value)) =
                (opcode, inst.args.first().and_then(|it| it.imm()))
            {
                return is_legal(legalizer.rules().decide_on(
                    subtarget,
                    &query,
                    &OfConstant(value),
                ));
            }
            let header = HeaderFacts(self.function);
            is_legal(legalizer.rules().decide_on(subtarget, &query, &header))
        };
        let answer = self.workspace.is_legal.entry((subtarget.features(), query));
        answer.or_insert_with(decide).unwrap_or_else(by_header)
    }
}

impl<'p, 'a, 'f> Drafter<'p, 'a, 'f> {
    pub fn new(pass: &'p mut Pass<'a, 'f>) -> Self {
        Drafter {
            first_new: pass.function.reg_count(),
            insts: std::mem::take(&mut pass.workspace.spare_draft),
            pass,
            constants: SmallVec::new(),
            has_amounts_in_words: false,
        }
    }

    fn builder(&mut self, found: &Match) -> ResultBuilder<'_, Self> {
        let function = &*self.pass.function;
        let root = function.inst(self.pass.root);
        let first = function.operands(self.pass.root).first();
        let usual_type = first.and_then(|it| it.reg()).map(|reg| function.ty(reg));
        ResultBuilder {
            rules: &self.pass.combiner.rewrites.declared,
            replaced: Replaced {
                opcode: root.opcode,
                flags: root.flags,
                mem: root.mem(),
                fast_math: found.common_flags,
                usual_type: usual_type.unwrap_or_default(),
            },
            found: *found,
            output: self,
        }
    }

    /// Whether just the last instruction names a block, and then the root's. So the block keeps its successors.
    fn keeps_edges(&self) -> bool {
        let target = |args: &[Operand]| args.iter().find_map(|arg| arg.block());
        let mut targets = self.insts.iter().rev().map(|inst| target(&inst.args));
        targets.next().flatten() == target(self.pass.function.args(self.pass.root))
            && targets.all(|it| it.is_none())
    }

    /// Drops what `results` do not need. `None` if the rest is not legal.
    pub fn finish(mut self, results: Values) -> Option<Draft> {
        let mut needed = SmallVec::<[Reg; 16]>::from_slice(&results);
        for inst in self.insts.iter_mut().rev() {
            inst.is_needed |= inst.defs.iter().any(|def| needed.contains(def));
            let args = inst.args.iter().filter(|_| inst.is_needed);
            args.filter_map(|arg| arg.reg())
                .for_each(|reg| needed.push(reg));
        }
        self.insts.retain(|inst| inst.is_needed);
        let Drafter { pass, insts, .. } = self;
        let is_legal = !pass.combiner.keeps_legal() || insts.iter().all(|it| pass.accepts(it));
        is_legal.then_some(Draft { insts, results })
    }

    /// Makes `def` a constant with these lanes. One stands for all.
    pub fn define_constant(&mut self, def: Reg, lanes: &[u64], is_float: bool) {
        let ty = self.pass.function.ty(def);
        if let [bits] = *lanes {
            self.constants.push((def, bits));
        }
        if ty.is_vector() {
            let lane = |&bits: &u64| self.constant(ty.lane(), bits, is_float).into();
            let lanes: SmallVec<[Operand; 4]> = lanes.iter().map(lane).collect();
            let all = lanes.iter().copied().cycle().take(ty.lanes() as usize);
            return self.push(Opcode::BuildVector, def, all.collect());
        }
        let bits = lanes[0];
        let (opcode, value) = match FloatFormat::of_width(ty.bits()).filter(|_| is_float) {
            Some(format) => (Opcode::Fconstant, Operand::Float { format, bits }),
            None => (Opcode::Constant, Operand::int(ty.bits(), bits as i64)),
        };
        self.push(opcode, def, smallvec![value]);
    }

    fn constant(&mut self, ty: Ty, bits: u64, is_float: bool) -> Reg {
        let def = self.reg(ty, Name::NONE);
        self.define_constant(def, &[bits], is_float);
        def
    }

    fn push(&mut self, opcode: Opcode, def: Reg, args: SmallVec<[Operand; 4]>) {
        self.insts.push(Drafted {
            data: InstData::new(opcode),
            defs: smallvec![def],
            args,
            is_needed: false,
        });
    }

    /// Those of a constant, or of each lane of a splat.
    fn bits_of(&self, reg: Reg) -> Option<u64> {
        let new = self.constants.iter().find(|constant| constant.0 == reg);
        new.map(|it| it.1).or_else(|| self.pass.constant(reg))
    }

    /// The lane of the only result, if every operand is a constant or a splat.
    fn folded(&self, made: Made) -> Option<u64> {
        let function = &*self.pass.function;
        let ty = function.ty(*made.defs.first().filter(|_| made.defs.len() == 1)?);
        let lane = |reg: Reg| {
            let width = function.ty(reg).lane_bits();
            let bits = self.bits_of(reg).filter(|_| width <= 64)?;
            Some(Lane { bits, width })
        };
        let registers = made.args.iter().filter_map(|arg| arg.reg());
        let lanes: SmallVec<[Lane; 3]> = registers.map(lane).collect::<Option<_>>()?;
        let bare = made.args.iter().copied().find(|arg| arg.reg().is_none());
        let is_short = (1..=64).contains(&ty.lane_bits());
        is_short.then(|| fold(self.subtarget(), made.opcode, bare, ty, &lanes))?
    }

    /// What the legalizer's builder would mend, but a later pass does not take.
    fn needs_mending(&self, made: Made) -> bool {
        use Opcode::*;
        let function = &*self.pass.function;
        let lane_of = |reg: Option<Reg>| reg.map_or(Ty::NONE, |reg| function.ty(reg).lane());
        let result = lane_of(made.defs.first().copied());
        let source = lane_of(made.args.first().and_then(|arg| arg.reg()));
        match made.opcode {
            Select | PtrAdd | Ptrmask | Inttoptr | Freeze | Load | Intrinsic => false,
            ExtractVectorElt | InsertVectorElt => false,
            _ if result.is_pointer() => true,
            Anyext | Sext | Zext => result.bits() <= source.bits(),
            Trunc => result.bits() >= source.bits(),
            _ => false,
        }
    }
}

impl<'a> Output<'a> for Drafter<'_, 'a, '_> {
    const IMPOSES_TYPES: bool = false;

    fn subtarget(&self) -> &Subtarget {
        self.pass.context.subtarget
    }

    fn function(&self) -> &Function {
        self.pass.function
    }

    fn evaluate<T>(&mut self, found: &Match, evaluate: impl FnOnce(&Scope) -> T) -> T {
        self.pass.evaluate(found, evaluate)
    }

    fn reg(&mut self, ty: Ty, class: Name) -> Reg {
        self.pass.function.reg_in_class(ty, class)
    }

    fn is_new(&self, reg: Reg) -> bool {
        reg.as_u32() as usize >= self.first_new
    }

    fn integer(&mut self, ty: Ty, value: i64) -> Reg {
        self.constant(ty, value as u64 & low_mask(ty.lane_bits()), false)
    }

    fn float(&mut self, ty: Ty, value: f64) -> Built<Reg> {
        let bits = float_bits(ty.lane_bits(), value).ok_or("no float has that size")?;
        Ok(self.constant(ty, bits, true))
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        // A combiner's rule writes no physical register.
        if let Some(to) = to.reg() {
            self.push(Opcode::Copy, to, smallvec![from]);
        }
    }

    fn emit(&mut self, made: Made) -> Built<()> {
        if self.needs_mending(made) {
            return Err("an operation does not take these types".into());
        }
        if let Some(bits) = self.folded(made) {
            self.define_constant(made.defs[0], &[bits], made.opcode.gives_float());
            return Ok(());
        }
        let mut args = SmallVec::from_slice(made.args);
        if let (Opcode::Shl | Opcode::Lshr | Opcode::Ashr, [_, Operand::Reg(amount, _)]) =
            (made.opcode, &mut args[..])
            && self.has_amounts_in_words
            && let Some(bits) = self.bits_of(*amount).filter(|_| self.is_new(*amount))
        {
            let words = (self.pass.function.ty(*amount)).with_lane(self.subtarget().word());
            *amount = self.constant(words, bits, false);
        }
        self.insts.push(Drafted {
            data: made.data(Name::NONE),
            defs: made.defs.into(),
            args,
            is_needed: !made.opcode.is_pure(),
        });
        Ok(())
    }

    fn emit_declared(&mut self, instruction: &Instruction, made: Made) {
        self.insts.push(Drafted {
            data: made.data(instruction.name),
            defs: made.defs.into(),
            args: made.args.into(),
            is_needed: instruction.has_effects
                || made.mem.is_some()
                || made.args.iter().any(|arg| arg.block().is_some()),
        });
    }

    fn twin_in_class(&self, value: Reg, class: Name) -> Option<Reg> {
        self.pass.twin_in_class(value, class)
    }

    fn spell(&mut self, form: usize, value: Reg) -> Option<(&'a [Node], Match)> {
        let (way, names) = self.pass.way_of(form, value)?;
        Some((
            &self.pass.combiner.rewrites.forms[form].ways[way].operands,
            names,
        ))
    }
}
