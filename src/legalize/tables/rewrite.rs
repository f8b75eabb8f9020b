//! Applies a table's rewrite. Its generic operations go through the builder, and so are legalized in turn.

use smallvec::SmallVec;

use crate::legalize::calls::Argument;
use crate::legalize::{Builder, Cause, Op};
use crate::mir::{Flags, Function, Name, Opcode, Operand, Reg, Ty};
use crate::rules::rewrite::{
    Bound, Built, Inquiry, Instruction, Made, Match, Node, Operator, Output, Replaced, Replacement,
    ResultBuilder, Step, Values, Wanted,
};
use crate::rules::{Query, RuleId, Rules, Scope, Subtarget};

pub(crate) fn apply(b: &mut Builder, op: &Op, query: &Query, rule: RuleId) {
    let Some(rewrite) = b.legalizer.rules.rewrite(rule) else {
        return;
    };
    let mut found = Match::EMPTY;
    let root = op.root();
    if !found.operands(b, &rewrite.patterns, &root.args) {
        let reason = format!(
            "the rewrite has {} operands, and the instruction {}",
            rewrite.patterns.len(),
            root.args.len()
        );
        return b.refuse_for(Cause::Inapplicable, &reason);
    }
    let mut rewriter = Rewriter { b, op, query };
    let choose = || rewriter.evaluate(&found, |scope| rewrite.chosen(scope));
    let reason = match rewrite.only_way().or_else(choose) {
        Some(Ok(replacement)) => match rewriter.run(replacement, found) {
            Ok(()) => return,
            Err(misfit) => misfit.to_string(),
        },
        Some(Err(name)) => format!("the rewrite chooses `{name}`, which is not declared"),
        None => "a choice of the rewrite has no row for this operation".to_owned(),
    };
    b.refuse_for(Cause::Inapplicable, &reason);
}

struct Rewriter<'r, 'a> {
    b: &'r mut Builder<'a>,
    /// The operation that is replaced, and its query.
    op: &'r Op,
    query: &'r Query,
}

impl Rewriter<'_, '_> {
    fn run(&mut self, replacement: &Replacement, mut found: Match) -> Built<()> {
        let rules = &*self.b.legalizer.rules;
        if overwrites_registers(rules, replacement) {
            // Nothing but the rewrite's own steps may stand between a write of a register and its reader.
            for bound in &mut found.names {
                if let Bound::Value(reg) = bound {
                    let real = self.b.materialize(*reg);
                    // A truth value is extended before it is read, and its view knows where it lies extended.
                    if self.b.ty(real) != Ty::S1 {
                        *reg = real;
                    }
                }
            }
            self.b.free_physical_registers();
        }
        let op = self.op;
        let types: SmallVec<[Ty; 2]> = op.defs.iter().map(|&def| self.b.ty(def)).collect();
        let replaced = Replaced {
            opcode: op.opcode,
            flags: op.flags,
            mem: op.mem,
            fast_math: op.flags & Flags::FAST_MATH,
            usual_type: self.query.types[0],
        };
        let mut builder = ResultBuilder {
            output: self,
            rules,
            replaced,
            found,
        };
        for (&def, value) in op.defs.iter().zip(builder.build(replacement, &types)?) {
            let value = builder.out_of_class(value);
            builder.output.b.define(def, value);
        }
        Ok(())
    }
}

impl Output<'_> for Rewriter<'_, '_> {
    const IMPOSES_TYPES: bool = true;

    fn subtarget(&self) -> &Subtarget {
        self.b.subtarget
    }

    fn function(&self) -> &Function {
        self.b.function
    }

    fn function_mut(&mut self) -> Built<&mut Function> {
        Ok(self.b.function)
    }

    fn evaluate<T>(&mut self, found: &Match, evaluate: impl FnOnce(&Scope) -> T) -> T {
        let rules = &self.b.legalizer.rules;
        let scope = rules.scope(self.b.subtarget.features(), self.query);
        evaluate(&Scope {
            facts: &Inquiry::new(self.b, &self.op.root(), *found),
            ..scope
        })
    }

    fn reg(&mut self, ty: Ty, class: Name) -> Reg {
        match class {
            Name::NONE => self.b.reg(ty),
            _ => self.b.reg_in_class(ty, class),
        }
    }

    fn is_new(&self, reg: Reg) -> bool {
        self.b.is_new(reg)
    }

    fn integer(&mut self, ty: Ty, value: i64) -> Reg {
        self.b.constant(ty, value)
    }

    fn float(&mut self, ty: Ty, value: f64) -> Built<Reg> {
        Ok(self.b.float(ty, value))
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        self.b.copy(to, from);
    }

    fn emit(&mut self, made: Made) -> Built<()> {
        let mut op = Op::new(made.opcode, made.defs, made.args).with_flags(made.flags);
        op.mem = made.mem;
        self.b.emit(&op);
        Ok(())
    }

    fn emit_declared(&mut self, instruction: &Instruction, made: Made) {
        let is_plain = instruction.class.is_none()
            && instruction.implicit.is_empty()
            && !instruction.has_effects
            && made.mem.is_none();
        if is_plain {
            let op = Op::new(Opcode::Target, made.defs, made.args).with_flags(made.flags);
            return self.b.keep_as(&op, instruction.name, true);
        }
        let defs: SmallVec<[Operand; 2]> = made.defs.iter().map(|&def| def.into()).collect();
        let inst = (self.b).push_as_given(made.data(instruction.name), &defs, made.args);
        if !instruction.has_effects {
            self.b.mark_pure(inst);
        }
    }

    /// An argument is a float if the replaced operation takes it as one, or if a float operation makes it.
    fn library_call(&mut self, name: &str, args: &[(Reg, &Node)], wanted: Wanted) -> Built<Values> {
        let op = self.op;
        let argument = |&(value, node): &(Reg, &Node)| {
            let is_operand = |(place, arg)| arg == value && op.opcode.takes_float(place);
            let is_float = op.arg_regs().enumerate().any(is_operand) || gives_float(node);
            Argument { value, is_float }
        };
        let arguments: SmallVec<[Argument; 4]> = args.iter().map(argument).collect();
        let types = &self.query.types;
        let is_float = wanted.is_final && op.opcode.gives_float() && wanted.ty == types[0];
        let result = (wanted.count > 0).then_some((wanted.ty, is_float));
        let value = self.b.call_library(name, types, &arguments, result);
        Ok(value.into_iter().collect())
    }

    fn enter_class(&mut self, value: Reg, class: Name) -> Built<Reg> {
        Ok(self.b.enter_class(value, class))
    }

    fn lane_truths(&mut self, mask: Reg, ty: Ty) -> Built<Reg> {
        Ok(self.b.lane_truths(mask, ty))
    }

    fn stack_object(&mut self, size: u32, align: u32) -> Built<Reg> {
        Ok(self.b.stack_temporary(size, align).0)
    }
}

/// Whether it may write a register that holds an argument or a result.
fn overwrites_registers(rules: &Rules, replacement: &Replacement) -> bool {
    let in_step = |step: &Step| match step {
        Step::Write(..) => true,
        Step::Build(_, node) => clobbers(rules, node),
    };
    let mut results = replacement.results.iter();
    replacement.steps.iter().any(in_step) || results.any(|node| clobbers(rules, node))
}

/// Whether `node` uses an instruction that has effects and writes a physical register.
fn clobbers(rules: &Rules, node: &Node) -> bool {
    match *node {
        Node::Typed(ref inner, _) => clobbers(rules, inner),
        Node::Operation {
            operator: Operator::Target(index),
            ..
        } if rules.instruction(index).has_effects && rules.instruction(index).writes() => true,
        _ => node.args().iter().any(|arg| clobbers(rules, arg)),
    }
}

fn gives_float(node: &Node) -> bool {
    match node {
        Node::Typed(inner, _) => gives_float(inner),
        Node::Float(_) => true,
        _ => node.opcode().is_some_and(Opcode::gives_float),
    }
}
