//! Building what a table's rule has after its `=>`.
//!
//! Generic operations go through the builder, and so are legalized in turn. A rule file is input like any other, so an
//! operation whose operands do not fit it is a refusal.

use smallvec::{SmallVec, smallvec};

use crate::legalize::calls::Argument;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Cause, Op};
use crate::mir::{Flags, Marks, Mem, MemData, MemFlags, Name, Opcode, Operand, Reg, Slot, Ty};
use crate::rules::rewrite::{Bound, Inquiry, Instruction, Match, Node, Operator, Rewrite, Step};
use crate::rules::{Query, RuleId, Rules, Scope};

/// Fails with the reason for the refusal.
type Built<T> = Result<T, String>;
type Operands = SmallVec<[Operand; 6]>;

/// A load or store that a rewrite makes is aligned to its size, up to this many bytes.
const MAX_NATURAL_ALIGN: u32 = 16;

pub(crate) fn apply(b: &mut Builder, op: &Op, query: &Query, rule: RuleId) {
    let Some(rewrite) = b.legalizer.rules.rewrite(rule) else {
        return;
    };
    let mut found = Match::EMPTY;
    let root = op.root();
    let outcome = match found.operands(b, &rewrite.patterns, &root.args) {
        true => Rewriter {
            b,
            op,
            query,
            found,
        }
        .run(rewrite),
        false => Err(format!(
            "the rewrite has {} operands, and the instruction {}",
            rewrite.patterns.len(),
            root.args.len()
        )),
    };
    if let Err(reason) = outcome {
        b.refuse_for(Cause::Inapplicable, &reason);
    }
}

struct Rewriter<'r, 'a> {
    b: &'r mut Builder<'a>,
    /// The operation that is replaced, and its query.
    op: &'r Op,
    query: &'r Query,
    found: Match,
}

/// What is asked of an operation's results.
#[derive(Clone, Copy)]
struct Wanted<'t> {
    count: usize,
    /// The type of the first, unless the operands tell another.
    ty: Ty,
    /// The types that are fixed, by an annotation or by the results that they become.
    fixed: &'t [Ty],
    /// They are the results of the whole rewrite.
    is_final: bool,
}

impl Wanted<'_> {
    fn value(ty: Ty) -> Wanted<'static> {
        Wanted {
            count: 1,
            ty,
            fixed: &[],
            is_final: false,
        }
    }
}

impl Rewriter<'_, '_> {
    fn run(mut self, rewrite: &Rewrite) -> Built<()> {
        let rules = &*self.b.legalizer.rules;
        let clobbers = |step: &Step| match step {
            Step::Write(..) => true,
            Step::Build(_, node) => clobbers_registers(rules, node),
        };
        if rewrite.steps.iter().any(clobbers)
            || rewrite
                .results
                .iter()
                .any(|node| clobbers_registers(rules, node))
        {
            self.prepare_for_physical_registers();
        }
        let usual = self.query.types[0];
        for step in &rewrite.steps {
            match step {
                Step::Build(names, node) => {
                    let values = self.values(
                        node,
                        Wanted {
                            count: names.len(),
                            ..Wanted::value(usual)
                        },
                    )?;
                    for (&name, value) in names.iter().zip(values) {
                        self.found.names[usize::from(name)] = Bound::Value(value);
                    }
                }
                Step::Write(register, node) => {
                    let value = self.value(node, usual)?;
                    let register = self.physical(register);
                    self.b.copy(register, value);
                }
            }
        }
        let types: SmallVec<[Ty; 2]> = self.op.defs.iter().map(|&def| self.b.ty(def)).collect();
        let wanted = |fixed| Wanted {
            fixed,
            count: fixed.len(),
            ty: fixed.first().copied().unwrap_or(usual),
            is_final: true,
        };
        let mut values = Regs::new();
        match &rewrite.results[..] {
            [only] => values = self.values(only, wanted(&types))?,
            several if several.len() == types.len() => {
                for (node, ty) in several.iter().zip(types.chunks(1)) {
                    values.extend(self.values(node, wanted(ty))?);
                }
            }
            several => {
                return Err(format!(
                    "the rewrite gives {} results in place of {}",
                    several.len(),
                    types.len()
                ));
            }
        }
        for (&def, value) in self.op.defs.iter().zip(values) {
            let value = self.out_of_class(value);
            self.b.define(def, value);
        }
        Ok(())
    }

    /// Nothing but the rewrite's own steps may stand between a write of a register and its reader.
    fn prepare_for_physical_registers(&mut self) {
        for bound in &mut self.found.names {
            if let Bound::Value(reg) = bound {
                *reg = self.b.materialize(*reg);
            }
        }
        self.b.free_physical_registers();
    }

    fn physical(&mut self, name: &str) -> Operand {
        Operand::Physical(Name::new(name), Marks::NONE)
    }

    fn evaluate<T>(&mut self, evaluate: impl FnOnce(&Scope) -> Option<T>) -> Built<T> {
        let root = self.op.root();
        let scope = self
            .b
            .legalizer
            .rules
            .scope(self.b.subtarget.features(), self.query);
        let facts = Inquiry::new(self.b, &root, self.found);
        evaluate(&Scope {
            facts: &facts,
            ..scope
        })
        .ok_or_else(|| "an expression of the rewrite has no value".to_owned())
    }

    /// An operand in a place that takes numbers as they are.
    fn bare_operand(&mut self, node: &Node, ty: Ty) -> Built<Operand> {
        Ok(match *node {
            Node::Integer(number) => Operand::Imm(number),
            Node::Computed(number) => Operand::Imm(self.evaluate(|scope| scope.number(number))?),
            Node::Predicate(predicate) => predicate.into(),
            Node::Register(ref name) => self.physical(name),
            Node::Flagged(name, ref flags) => {
                let symbol = match self.found.names[usize::from(name)] {
                    Bound::Other(operand) => self.b.function.symbol(operand),
                    _ => None,
                };
                let symbol = symbol
                    .ok_or("only a symbol takes target flags")?
                    .with_flags(flags);
                self.b.function.add_symbol(symbol)
            }
            Node::Value(name) | Node::Constant(name) | Node::AnyPredicate(name, _) => {
                match (self.found.names[usize::from(name)], node) {
                    (Bound::Predicate(predicate), Node::AnyPredicate(_, change)) => {
                        change.apply(predicate).into()
                    }
                    (Bound::Predicate(predicate), _) => predicate.into(),
                    (Bound::Value(reg), _) => reg.into(),
                    (Bound::Immediate(number), _) => Operand::Imm(number),
                    (Bound::Other(operand), _) => operand,
                    (Bound::Nothing, _) => {
                        return Err("a name of the rewrite has no value".to_owned());
                    }
                }
            }
            _ => self.value(node, ty)?.into(),
        })
    }

    /// A number, or an operation that does not tell its own type, gets the type `ty`.
    fn value(&mut self, node: &Node, ty: Ty) -> Built<Reg> {
        Ok(self.values(node, Wanted::value(ty))?[0])
    }

    /// Exactly as many as are wanted.
    fn values(&mut self, node: &Node, wanted: Wanted) -> Built<Regs> {
        let values = match *node {
            Node::Typed(ref inner, ty) => {
                let ty = self.evaluate(|scope| scope.ty(ty))?;
                self.values(
                    inner,
                    Wanted {
                        ty,
                        fixed: &[ty],
                        ..wanted
                    },
                )?
            }
            Node::Operation {
                ref operator,
                flags,
                ref args,
                same_access,
                same_flags,
                ..
            } => {
                let flags = if same_flags {
                    flags | self.op.flags
                } else {
                    flags
                };
                let mem = self.op.mem.filter(|_| same_access);
                self.operation(operator, flags, mem, args, wanted)?
            }
            _ => smallvec![self.leaf(node, wanted.ty)?],
        };
        if values.len() < wanted.count {
            return Err(format!(
                "an operation of the rewrite has {} results, not {}",
                values.len(),
                wanted.count
            ));
        }
        Ok(values)
    }

    fn leaf(&mut self, node: &Node, ty: Ty) -> Built<Reg> {
        let typed = || {
            Some(ty)
                .filter(|ty| !ty.is_none())
                .ok_or("nothing shows the type of a number; write `:TYPE`")
        };
        if let Node::Float(number) = *node {
            return Ok(self.b.float(typed()?, number));
        }
        match self.bare_operand(node, ty)? {
            Operand::Reg(reg, _) => Ok(reg),
            Operand::Imm(number) | Operand::Int { value: number, .. } => {
                Ok(self.b.constant(typed()?, number))
            }
            Operand::Float { bits, .. } => Ok(self.b.constant(typed()?, bits as i64)),
            register @ Operand::Physical(..) => {
                let copy = self.b.reg(typed()?);
                self.b.copy(copy, register);
                Ok(copy)
            }
            _ => Err(
                "a symbol, block or predicate stands where the rewrite needs a value".to_owned(),
            ),
        }
    }

    fn operation(
        &mut self,
        operator: &Operator,
        flags: Flags,
        mem: Option<Mem>,
        args: &[Node],
        wanted: Wanted,
    ) -> Built<Regs> {
        match operator {
            Operator::Generic(opcode) => self.generic(*opcode, flags, mem, args, wanted),
            Operator::Target(index) => self.target(
                self.b.legalizer.rules.instruction(*index),
                flags,
                mem,
                args,
                wanted,
            ),
            Operator::Intrinsic(name) => self.intrinsic(name, flags, mem, args, wanted),
            Operator::Libcall(name) => self.library_call(name, args, wanted),
            Operator::StackObject => {
                let mut numbers = Vec::new();
                for arg in args {
                    numbers.extend(
                        self.bare_operand(arg, Ty::NONE)?
                            .imm()
                            .and_then(|it| u32::try_from(it).ok()),
                    );
                }
                match numbers[..] {
                    [size, align] if align.is_power_of_two() => {
                        Ok(smallvec![self.b.stack_temporary(size, align).0])
                    }
                    _ => Err(
                        "a stack object has a size, and an alignment that is a power of two"
                            .to_owned(),
                    ),
                }
            }
        }
    }

    fn generic(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Regs> {
        let mut types: [Option<Ty>; 3] = [None; 3];
        for (place, &ty) in wanted.fixed.iter().enumerate() {
            if let Some(Slot::Reg(index)) = opcode.def_slot(place) {
                types[usize::from(index)] = Some(ty);
            }
        }
        let args = self.generic_operands(opcode, nodes, &mut types, wanted.ty)?;
        let lanes_of = |index: usize| types[index].unwrap_or(wanted.ty);
        let first = match opcode {
            Opcode::Icmp | Opcode::Fcmp | Opcode::IsFpclass => {
                types[0].unwrap_or(lanes_of(1).with_lane(Ty::S1))
            }
            Opcode::ExtractVectorElt => lanes_of(1).lane(),
            _ => lanes_of(0),
        };
        let mut defs = Regs::new();
        let count = if opcode == Opcode::UnmergeValues {
            wanted.count
        } else {
            opcode.min_operands().0
        };
        for place in 0..count {
            // A second result of another type is a carry or an overflow bit.
            let ty = match opcode.def_slot(place) {
                Some(Slot::Reg(index @ 1..)) => {
                    types[usize::from(index)].unwrap_or(first.with_lane(Ty::S1))
                }
                _ => first,
            };
            defs.push(self.b.reg(ty));
        }
        let mut op = Op::new(opcode, &defs, &args).with_flags(flags);
        if opcode.gives_float() {
            // Flags that make poison speak of the old operands, so they are kept only where the rule states them.
            op.flags =
                flags | (self.op.flags & Flags::FAST_MATH).without(Flags::NNAN | Flags::NINF);
        }
        op.mem = mem.or_else(|| self.natural_access(opcode, &types, first));
        self.b.check_shape(&op).map_err(|reason| {
            format!("the rewrite's `{}` is ill-formed: {reason}", opcode.name())
        })?;
        self.b.emit(&op);
        Ok(defs)
    }

    /// Fills in `types`, by type index.
    fn generic_operands(
        &mut self,
        opcode: Opcode,
        nodes: &[Node],
        types: &mut [Option<Ty>; 3],
        expected: Ty,
    ) -> Built<Operands> {
        let mut args: Operands = smallvec![Operand::Imm(0); nodes.len()];
        // Names tell their own types, and numbers take theirs from all the rest.
        let mut places: SmallVec<[usize; 6]> = (0..nodes.len()).collect();
        places.sort_by_key(|&place| match nodes[place] {
            Node::Value(_) | Node::Constant(_) => 0,
            ref node if node.is_number() => 2,
            _ => 1,
        });
        for place in places {
            let Some(Slot::Reg(index)) = opcode.arg_slot(place) else {
                args[place] = self.bare_operand(&nodes[place], Ty::NONE)?;
                continue;
            };
            let main = types[0].unwrap_or(expected);
            let default = match (opcode, index) {
                (Opcode::ExtractVectorElt | Opcode::InsertVectorElt, 2) => self.b.subtarget.word(),
                (Opcode::PtrAdd | Opcode::Ptrmask, 1) => main.as_scalar(),
                (Opcode::Load | Opcode::Store, 1) | (Opcode::Brindirect, 0) => {
                    self.b.default_pointer()
                }
                (Opcode::Select, 1) => main.with_lane(Ty::S1),
                _ => main,
            };
            let known = &mut types[usize::from(index)];
            let value = self.value(&nodes[place], known.unwrap_or(default))?;
            let value = self.out_of_class(value);
            known.get_or_insert(self.b.ty(value));
            args[place] = value.into();
        }
        Ok(args)
    }

    fn natural_access(
        &mut self,
        opcode: Opcode,
        types: &[Option<Ty>; 3],
        value: Ty,
    ) -> Option<Mem> {
        let kind = match opcode {
            Opcode::Load => MemFlags::LOAD,
            Opcode::Store => MemFlags::STORE,
            _ => return None,
        };
        let align = value
            .bits()
            .div_ceil(8)
            .next_power_of_two()
            .min(MAX_NATURAL_ALIGN);
        Some(
            self.b
                .add_mem(MemData::new(kind, value, align.into(), types[1]?.space())),
        )
    }

    /// An intrinsic has effects if it takes the place of an operation that has.
    fn intrinsic(
        &mut self,
        name: &str,
        flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Regs> {
        let mut args: Operands = smallvec![Operand::Intrinsic(Name::new(name))];
        for node in nodes {
            let operand = self.bare_operand(node, wanted.ty)?;
            args.push(
                operand
                    .reg()
                    .map_or(operand, |reg| self.out_of_class(reg).into()),
            );
        }
        let defs = self.fresh_results(wanted)?;
        let has_effects =
            wanted.count == 0 || mem.is_some() || wanted.is_final && !self.op.opcode.is_pure();
        let opcode = if has_effects {
            Opcode::IntrinsicWSideEffects
        } else {
            Opcode::Intrinsic
        };
        let mut op = Op::new(opcode, &defs, &args).with_flags(flags);
        op.mem = mem;
        self.b.emit(&op);
        Ok(defs)
    }

    fn fresh_results(&mut self, wanted: Wanted) -> Built<Regs> {
        if wanted.count > 0 && wanted.ty.is_none() {
            return Err(
                "nothing shows the type of a result; write `:TYPE` after the opcode".to_owned(),
            );
        }
        let ty_at = |place: usize| wanted.fixed.get(place).copied().unwrap_or(wanted.ty);
        Ok((0..wanted.count)
            .map(|place| self.b.reg(ty_at(place)))
            .collect())
    }

    fn target(
        &mut self,
        instruction: &Instruction,
        flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Regs> {
        let mut args = Operands::new();
        let mut registers = 0;
        for node in nodes {
            let mut operand = self.bare_operand(node, wanted.ty)?;
            if let Some(reg) = operand.reg() {
                operand = self
                    .in_class(reg, instruction.operand_class(registers))
                    .into();
                registers += 1;
            }
            args.push(operand);
        }
        let count = if instruction.has_result {
            wanted.count.max(1)
        } else {
            0
        };
        let defs = self.fresh_results(Wanted { count, ..wanted })?;
        let is_plain = instruction.class.is_empty()
            && instruction.reads.is_empty()
            && instruction.writes.is_empty();
        if is_plain && !instruction.has_effects && mem.is_none() {
            let name = Name::new(&instruction.name);
            self.b.keep_as(
                &Op::new(Opcode::Target, &defs, &args).with_flags(flags),
                name,
                true,
            );
            return Ok(defs);
        }
        if !instruction.class.is_empty() {
            for &def in &defs {
                self.b.pin(def, self.b.ty(def), &instruction.class);
            }
        }
        args.extend(self.b.implicit_operands(instruction));
        let results: Operands = defs.iter().map(|&def| def.into()).collect();
        let inst = self
            .b
            .instruction(&instruction.name, flags, &results, &args, mem);
        if !instruction.has_effects {
            self.b.mark_pure(inst);
        }
        Ok(defs)
    }

    /// `value` in a register of `class`, or of none if that is empty.
    fn in_class(&mut self, value: Reg, class: &str) -> Reg {
        if class.is_empty() {
            return self.out_of_class(value);
        }
        if self.b.function.reg(value).class.as_str() == class {
            return value;
        }
        let copy = self.b.reg_in_class(self.b.ty(value), class);
        self.b.copy(copy, value);
        copy
    }

    /// A generic instruction must not read the result of a target's directly, as selecting it would change that one's class.
    fn out_of_class(&mut self, value: Reg) -> Reg {
        if !self.b.is_new(value) || self.b.function.reg(value).class.is_none() {
            return value;
        }
        let copy = self.b.reg(self.b.ty(value));
        self.b.copy(copy, value);
        copy
    }

    /// An argument is a float if the replaced operation takes it as one, or if a float operation makes it.
    fn library_call(&mut self, template: &str, nodes: &[Node], wanted: Wanted) -> Built<Regs> {
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for node in nodes {
            let value = self.value(node, self.b.subtarget.word())?;
            let is_operand =
                |(place, arg): (usize, Reg)| arg == value && self.op.opcode.takes_float(place);
            let is_float = self.op.arg_regs().enumerate().any(is_operand) || gives_float(node);
            arguments.push(Argument {
                value: self.out_of_class(value),
                is_float,
            });
        }
        let is_float =
            wanted.is_final && self.op.opcode.gives_float() && wanted.ty == self.query.types[0];
        let result = (wanted.count > 0).then_some((wanted.ty, is_float));
        Ok(self
            .b
            .call_library(template, &self.query.types, &arguments, result)
            .into_iter()
            .collect())
    }
}

/// Whether `node` uses an instruction that has effects and writes a register that may hold an argument or a result.
fn clobbers_registers(rules: &Rules, node: &Node) -> bool {
    match node {
        Node::Typed(inner, _) => clobbers_registers(rules, inner),
        Node::Operation {
            operator: Operator::Target(index),
            ..
        } if rules.instruction(*index).has_effects
            && !rules.instruction(*index).writes.is_empty() =>
        {
            true
        }
        _ => node.args().iter().any(|arg| clobbers_registers(rules, arg)),
    }
}

fn gives_float(node: &Node) -> bool {
    match node {
        Node::Typed(inner, _) => gives_float(inner),
        Node::Float(_) => true,
        _ => node.opcode().is_some_and(Opcode::gives_float),
    }
}
