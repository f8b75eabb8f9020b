//! Builds what a rule has after its `=>`, for the tables and for the combiners.
//!
//! This decides the type of every value, and the classes of a target instruction's registers. An [`Output`] takes the
//! instructions. A rule file is input like any other, so an operation whose operands do not fit it is a [`Misfit`].

use std::fmt;

use smallvec::{SmallVec, smallvec};

use super::shape::check_shape;
use super::{Bound, Instruction, Match, Node, Operator, Replacement, Step};
use crate::mir::{
    Flags, Function, InstData, Marks, Mem, MemData, MemFlags, Name, Opcode, Operand, Reg, Slot, Ty,
};
use crate::rules::{Rules, Scope, Subtarget, expr};

pub(crate) type Built<T> = Result<T, Misfit>;
pub(crate) type Values = SmallVec<[Reg; 2]>;
type Operands = SmallVec<[Operand; 6]>;

/// A load or store that a rewrite makes is aligned to its size, up to this many bytes.
const MAX_NATURAL_ALIGN: u32 = 16;

/// Why a result cannot be built.
pub(crate) enum Misfit {
    Because(&'static str),
    IllFormed(Opcode, &'static str),
    Results { given: usize, wanted: usize },
}

/// Where the instructions of a result go.
pub(crate) trait Output<'r> {
    /// Whether the rule's results are made at the types of the root's, as a table needs. If not, a comparison gives
    /// `s1` and a count of bits has the type of its operand, unless the rule states another.
    const IMPOSES_TYPES: bool;

    fn subtarget(&self) -> &Subtarget;

    fn function(&self) -> &Function;

    /// For adding a symbol or a memory operand.
    fn function_mut(&mut self) -> Built<&mut Function> {
        Err("only a table can make a symbol or an access".into())
    }

    /// Runs `evaluate` where it can read the rule's names and ask about the root.
    fn evaluate<T>(&mut self, found: &Match, evaluate: impl FnOnce(&Scope) -> T) -> T;

    /// A new register, of no class if that is [`Name::NONE`].
    fn reg(&mut self, ty: Ty, class: Name) -> Reg;

    /// Whether the pass itself has made `reg`.
    fn is_new(&self, reg: Reg) -> bool;

    fn integer(&mut self, ty: Ty, value: i64) -> Reg;

    fn float(&mut self, ty: Ty, value: f64) -> Built<Reg>;

    fn copy(&mut self, to: Operand, from: Operand);

    /// Takes a generic operation or an intrinsic.
    fn emit(&mut self, made: Made) -> Built<()>;

    fn emit_declared(&mut self, instruction: &Instruction, made: Made);

    /// The operands that a form makes of `value`, and what their names stand for.
    fn spell(&mut self, _form: usize, _value: Reg) -> Option<(&'r [Node], Match)> {
        None
    }

    /// Each argument comes with the node that made it.
    fn library_call(&mut self, _name: &str, _: &[(Reg, &Node)], _: Wanted) -> Built<Values> {
        Err("only a table can call the library".into())
    }

    /// A register of `class` that holds `value` already, and that a target's instruction may read.
    fn twin_in_class(&self, _value: Reg, _class: Name) -> Option<Reg> {
        None
    }

    /// An operand in `class` for an `untyped` instruction, which may be the very result of another.
    fn enter_class(&mut self, _value: Reg, _class: Name) -> Built<Reg> {
        Err("only a table can use an `untyped` instruction".into())
    }

    fn lane_truths(&mut self, _mask: Reg, _ty: Ty) -> Built<Reg> {
        Err("only a table can take a mask for truth values".into())
    }

    fn stack_object(&mut self, _size: u32, _align: u32) -> Built<Reg> {
        Err("only a table can make a stack object".into())
    }
}

/// One instruction of a result.
#[derive(Clone, Copy)]
pub(crate) struct Made<'m> {
    pub opcode: Opcode,
    pub flags: Flags,
    pub mem: Option<Mem>,
    pub defs: &'m [Reg],
    pub args: &'m [Operand],
}

impl Made<'_> {
    /// `name` counts only for a target's opcode.
    pub fn data(&self, name: Name) -> InstData {
        let mut data = InstData::new(self.opcode);
        data.flags = self.flags;
        if self.opcode == Opcode::Target {
            data.name = name;
        }
        if let Some(mem) = self.mem {
            data.set_mems(mem, 1);
        }
        data
    }
}

/// The instruction that a result takes the place of.
#[derive(Clone, Copy)]
pub(crate) struct Replaced {
    pub opcode: Opcode,
    pub flags: Flags,
    pub mem: Option<Mem>,
    /// The fast-math flags that hold for all that is replaced.
    pub fast_math: Flags,
    /// The type of a step's value, where nothing shows another.
    pub usual_type: Ty,
}

/// What is asked of an operation's results.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'t> {
    pub count: usize,
    /// The type of the first, unless the operands tell another.
    pub ty: Ty,
    /// The types that are fixed, by an annotation or by the results that they become.
    fixed: &'t [Ty],
    /// They are the results of the whole rewrite.
    pub is_final: bool,
}

impl Wanted<'_> {
    fn values(count: usize, ty: Ty) -> Wanted<'static> {
        Wanted {
            count,
            ty,
            fixed: &[],
            is_final: false,
        }
    }
}

pub(crate) struct ResultBuilder<'b, O> {
    pub output: &'b mut O,
    /// They have the declared instructions.
    pub rules: &'b Rules,
    pub replaced: Replaced,
    pub found: Match,
}

impl<'r, O: Output<'r>> ResultBuilder<'_, O> {
    /// One value for each of `types`, which are those of the root's results. A value may still be in a class.
    pub fn build(&mut self, replacement: &Replacement, types: &[Ty]) -> Built<Values> {
        let usual = self.replaced.usual_type;
        for step in &replacement.steps {
            match *step {
                Step::Build(ref names, ref form @ Node::Form(..)) => {
                    let mut operands = Operands::new();
                    let form = std::slice::from_ref(form);
                    self.listed_operands(form, usual, None, &mut operands)?;
                    for (&name, operand) in names.iter().zip(operands) {
                        self.found.names[usize::from(name)] = operand.into();
                    }
                }
                Step::Build(ref names, ref node) => {
                    let values = self.values(node, Wanted::values(names.len(), usual))?;
                    for (&name, value) in names.iter().zip(values) {
                        self.found.names[usize::from(name)] = Bound::Value(value);
                    }
                }
                Step::Write(register, ref node) => {
                    let value = self.value(node, usual)?;
                    let register = Operand::Physical(register, Marks::NONE);
                    self.output.copy(register, value.into());
                }
            }
        }
        let wanted = |types| Wanted {
            fixed: if O::IMPOSES_TYPES { types } else { &[] },
            count: types.len(),
            ty: types.first().copied().unwrap_or(usual),
            is_final: true,
        };
        let mut values = Values::new();
        match &replacement.results[..] {
            [only] => values = self.values(only, wanted(types))?,
            several if several.len() == types.len() => {
                for (node, ty) in several.iter().zip(types.chunks(1)) {
                    values.push(self.values(node, wanted(ty))?[0]);
                }
            }
            several => {
                return Err(Misfit::Results {
                    given: several.len(),
                    wanted: types.len(),
                });
            }
        }
        values.truncate(types.len());
        Ok(values)
    }

    /// A number, or an operation that does not tell its own type, gets the type `ty`.
    pub fn value(&mut self, node: &Node, ty: Ty) -> Built<Reg> {
        // Half of all nodes are names.
        if let Node::Value(name) | Node::Constant(name) = *node
            && let Some(value) = self.found.value(name)
        {
            return Ok(value);
        }
        Ok(self.values(node, Wanted::values(1, ty))?[0])
    }

    /// A generic instruction must not read the result of a target's directly, as selecting it would change that one's class.
    pub fn out_of_class(&mut self, value: Reg) -> Reg {
        self.in_class(value, Name::NONE)
    }

    fn in_class(&mut self, value: Reg, class: Name) -> Reg {
        let is_there = self.output.function().reg(value).class == class;
        if is_there || class.is_none() && !self.output.is_new(value) {
            return value;
        }
        let ty = self.ty(value);
        let copy = self.output.reg(ty, class);
        self.output.copy(copy.into(), value.into());
        copy
    }

    fn ty(&self, reg: Reg) -> Ty {
        self.output.function().ty(reg)
    }

    fn evaluate<T>(&mut self, evaluate: impl FnOnce(&Scope) -> Option<T>) -> Built<T> {
        let value = self.output.evaluate(&self.found, evaluate);
        Ok(value.ok_or("an expression of the rewrite has no value")?)
    }

    /// At least as many as are wanted.
    fn values(&mut self, node: &Node, wanted: Wanted) -> Built<Values> {
        let values = match *node {
            Node::Typed(ref inner, ty) => {
                let ty = match self.rules.exprs.nodes[ty] {
                    expr::Node::Constant(expr::Value::Type(stated)) => stated,
                    _ => self.evaluate(|scope| scope.ty(ty))?,
                };
                let fixed = &[ty];
                self.values(
                    inner,
                    Wanted {
                        ty,
                        fixed,
                        ..wanted
                    },
                )?
            }
            Node::Operation {
                ref operator,
                mut flags,
                ref args,
                same_access,
                same_flags,
                ..
            } => {
                if same_flags {
                    flags = flags | self.replaced.flags;
                }
                let mem = self.replaced.mem.filter(|_| same_access);
                match *operator {
                    Operator::Generic(opcode) => self.generic(opcode, flags, mem, args, wanted),
                    Operator::Target(index) => self.declared(index, flags, mem, args, wanted),
                    Operator::Intrinsic(name) => self.intrinsic(name, flags, mem, args, wanted),
                    Operator::Libcall(ref name) => self.library_call(name, args, wanted),
                    Operator::StackObject => self.stack_object(args),
                    Operator::InClass(class) => {
                        let value = self.value(&args[0], wanted.ty)?;
                        Ok(smallvec![self.in_class(value, class)])
                    }
                    Operator::LaneTruths => self.lane_truths(args, wanted.ty),
                }?
            }
            _ => smallvec![self.leaf(node, wanted.ty)?],
        };
        if values.len() < wanted.count {
            return Err(Misfit::Results {
                given: values.len(),
                wanted: wanted.count,
            });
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
            return self.output.float(typed()?, number);
        }
        match self.bare_operand(node, ty)? {
            Operand::Reg(reg, _) => Ok(reg),
            Operand::Imm(number) | Operand::Int { value: number, .. } => {
                Ok(self.output.integer(typed()?, number))
            }
            Operand::Float { bits, .. } => Ok(self.output.integer(typed()?, bits as i64)),
            register @ Operand::Physical(name, _) if name != Name::NO_REGISTER => {
                let copy = self.output.reg(typed()?, Name::NONE);
                self.output.copy(copy.into(), register);
                Ok(copy)
            }
            _ => Err("a symbol, block or predicate stands where the rewrite needs a value".into()),
        }
    }

    /// An operand in a place that takes numbers as they are.
    fn bare_operand(&mut self, node: &Node, ty: Ty) -> Built<Operand> {
        Ok(match *node {
            Node::Integer(number) => Operand::Imm(number),
            Node::Computed(number) => Operand::Imm(self.evaluate(|scope| scope.number(number))?),
            Node::Predicate(predicate) => predicate.into(),
            Node::Register(name) => Operand::Physical(name, Marks::NONE),
            Node::Flagged(name, flags) => {
                let function = self.output.function_mut()?;
                let symbol = match self.found.names[usize::from(name)] {
                    Bound::Other(operand) => function.symbol(operand),
                    _ => None,
                };
                let symbol = symbol.ok_or("only a symbol takes target flags")?;
                function.add_symbol(symbol.with_flags(flags))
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
                    (Bound::Nothing, _) => return Err("a name of the rewrite has no value".into()),
                }
            }
            Node::Form(..) | Node::Anything => return Err("a form is not one value".into()),
            Node::Float(_) | Node::Typed(..) | Node::Operation { .. } => {
                self.value(node, ty)?.into()
            }
        })
    }

    fn generic(
        &mut self,
        opcode: Opcode,
        mut flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Values> {
        use Opcode::*;
        let mut types: [Option<Ty>; 3] = [None; 3];
        for (place, &ty) in wanted.fixed.iter().enumerate() {
            if let Some(Slot::Reg(index)) = opcode.def_slot(place) {
                types[usize::from(index)] = Some(ty);
            }
        }
        let args = &self.generic_operands(opcode, nodes, &mut types, wanted.ty)?;
        let type_at = |index: usize| types[index].unwrap_or(wanted.ty);
        let first = match opcode {
            Icmp | Fcmp | IsFpclass => types[0].unwrap_or(type_at(1).with_lane(Ty::S1)),
            Cttz | Ctlz | Ctpop if !O::IMPOSES_TYPES => types[0].unwrap_or(type_at(1)),
            ExtractVectorElt => type_at(1).lane(),
            _ => type_at(0),
        };
        let count = match opcode {
            UnmergeValues => wanted.count,
            _ => opcode.min_operands().0,
        };
        // A second result of another type is a carry or an overflow bit.
        let result_type = |place: usize| match opcode.def_slot(place) {
            Some(Slot::Reg(index @ 1..)) => {
                types[usize::from(index)].unwrap_or(first.with_lane(Ty::S1))
            }
            _ => first,
        };
        let mut defs = Values::new();
        for place in 0..count {
            defs.push(self.output.reg(result_type(place), Name::NONE));
        }
        if opcode.gives_float() {
            // Flags that make poison speak of the old operands, so they are kept only where the rule states them.
            flags = flags | self.replaced.fast_math.without(Flags::NNAN | Flags::NINF);
        }
        let made = Made {
            opcode,
            flags,
            mem: mem.or_else(|| self.natural_access(opcode, first, types[1]?)),
            defs: &defs,
            args,
        };
        check_shape(self.output.function(), made)
            .map_err(|reason| Misfit::IllFormed(opcode, reason))?;
        self.output.emit(made)?;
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
        let turn_of = |node: &Node| match node {
            Node::Value(_) | Node::Constant(_) => 0,
            _ if node.is_number() => 2,
            _ => 1,
        };
        let mut places = SmallVec::<[usize; 4]>::new();
        for turn in 0..=2 {
            for (place, node) in nodes.iter().enumerate() {
                if turn_of(node) == turn {
                    places.push(place);
                }
            }
        }
        for &place in &places {
            let Some(Slot::Reg(index)) = opcode.arg_slot(place) else {
                args[place] = self.bare_operand(&nodes[place], Ty::NONE)?;
                continue;
            };
            let main = types[0].unwrap_or(expected);
            let subtarget = self.output.subtarget();
            let default = match (opcode, index) {
                (Opcode::ExtractVectorElt | Opcode::InsertVectorElt, 2) => subtarget.word(),
                (Opcode::PtrAdd | Opcode::Ptrmask, 1) => main.as_scalar(),
                (Opcode::Load | Opcode::Store, 1) | (Opcode::Brindirect, 0) => {
                    Ty::pointer(0, subtarget.pointer_bits(0))
                }
                (Opcode::Select, 1) => main.with_lane(Ty::S1),
                _ => main,
            };
            let known = &mut types[usize::from(index)];
            let mut value = self.value(&nodes[place], known.unwrap_or(default))?;
            if !matches!(nodes[place].operator(), Some(Operator::InClass(_))) {
                value = self.out_of_class(value);
            }
            known.get_or_insert(self.ty(value));
            args[place] = value.into();
        }
        Ok(args)
    }

    fn natural_access(&mut self, opcode: Opcode, value: Ty, pointer: Ty) -> Option<Mem> {
        let kind = match opcode {
            Opcode::Load => MemFlags::LOAD,
            Opcode::Store => MemFlags::STORE,
            _ => return None,
        };
        let bytes = value.bits().div_ceil(8).next_power_of_two();
        let align = bytes.min(MAX_NATURAL_ALIGN).into();
        let access = MemData::new(kind, value, align, pointer.space());
        Some(self.output.function_mut().ok()?.add_mem(access))
    }

    /// Adds to `args` the operands of an intrinsic or a target's instruction, which has a declaration.
    fn listed_operands(
        &mut self,
        nodes: &[Node],
        ty: Ty,
        declared: Option<&Instruction>,
        args: &mut Operands,
    ) -> Built<()> {
        for node in nodes {
            if let Node::Form(form, name) = *node {
                let value = self.found.value(name);
                let spelling = value.and_then(|value| self.output.spell(form, value));
                let (nodes, names) = spelling.ok_or("no way of the form matches")?;
                let outer = std::mem::replace(&mut self.found, names);
                self.listed_operands(nodes, ty, declared, args)?;
                self.found = outer;
                continue;
            }
            let operand = self.bare_operand(node, ty)?;
            let Some(reg) = operand.reg() else {
                args.push(operand);
                continue;
            };
            let place = args.iter().filter_map(|arg| arg.reg()).count();
            let class = declared.map_or(Name::NONE, |it| it.operand_class(place));
            args.push(match declared.is_some_and(|it| it.is_untyped) {
                true => self.output.enter_class(reg, class)?.into(),
                false => match self.output.twin_in_class(reg, class) {
                    Some(twin) => twin.into(),
                    None => self.in_class(reg, class).into(),
                },
            });
        }
        Ok(())
    }

    fn fresh_results(&mut self, wanted: Wanted, class: Name) -> Built<Values> {
        if wanted.count > 0 && wanted.ty.is_none() {
            return Err(
                "nothing shows the type of a result; write `:TYPE` after the opcode".into(),
            );
        }
        let ty_at = |place: usize| wanted.fixed.get(place).copied().unwrap_or(wanted.ty);
        let mut results = Values::new();
        for place in 0..wanted.count {
            results.push(self.output.reg(ty_at(place), class));
        }
        Ok(results)
    }

    /// An intrinsic has effects if it takes the place of an operation that has.
    fn intrinsic(
        &mut self,
        name: Name,
        flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Values> {
        let mut args: Operands = smallvec![Operand::Intrinsic(name)];
        self.listed_operands(nodes, wanted.ty, None, &mut args)?;
        let defs = self.fresh_results(wanted, Name::NONE)?;
        let has_effects = wanted.count == 0
            || mem.is_some()
            || wanted.is_final && !self.replaced.opcode.is_pure();
        self.output.emit(Made {
            opcode: match has_effects {
                true => Opcode::IntrinsicWSideEffects,
                false => Opcode::Intrinsic,
            },
            flags,
            mem,
            defs: &defs,
            args: &args,
        })?;
        Ok(defs)
    }

    fn declared(
        &mut self,
        index: usize,
        flags: Flags,
        mem: Option<Mem>,
        nodes: &[Node],
        wanted: Wanted,
    ) -> Built<Values> {
        let instruction = self.rules.instruction(index);
        let mut args = Operands::new();
        self.listed_operands(nodes, wanted.ty, Some(instruction), &mut args)?;
        args.extend(instruction.implicit.iter().copied());
        let count = match instruction.has_result {
            true => wanted.count.max(1),
            false => 0,
        };
        let wanted = Wanted { count, ..wanted };
        // The second result of a target's generic opcode is a carry, as it is for LLVM's own.
        let with_carry = [wanted.ty, Ty::S1];
        let wanted = match count == 2 && instruction.class.is_none() && wanted.fixed.len() < 2 {
            true => Wanted {
                fixed: &with_carry,
                ..wanted
            },
            false => wanted,
        };
        let defs = match instruction.is_untyped {
            true => smallvec![self.output.reg(Ty::NONE, instruction.class)],
            false => self.fresh_results(wanted, instruction.class)?,
        };
        let made = Made {
            opcode: instruction.opcode,
            flags,
            mem,
            defs: &defs,
            args: &args,
        };
        self.output.emit_declared(instruction, made);
        if instruction.is_untyped {
            let typed = self.fresh_results(Wanted { count: 1, ..wanted }, Name::NONE)?;
            self.output.copy(typed[0].into(), defs[0].into());
            return Ok(typed);
        }
        Ok(defs)
    }

    fn library_call(&mut self, name: &str, nodes: &[Node], wanted: Wanted) -> Built<Values> {
        let mut arguments = SmallVec::<[(Reg, &Node); 4]>::new();
        for node in nodes {
            let value = self.value(node, self.output.subtarget().word())?;
            arguments.push((self.out_of_class(value), node));
        }
        self.output.library_call(name, &arguments, wanted)
    }

    fn lane_truths(&mut self, nodes: &[Node], ty: Ty) -> Built<Values> {
        let [mask] = nodes else {
            return Err("`lane_truths` takes one vector".into());
        };
        let mask = self.value(mask, ty)?;
        let mask = self.out_of_class(mask);
        Ok(smallvec![self.output.lane_truths(mask, ty)?])
    }

    fn stack_object(&mut self, nodes: &[Node]) -> Built<Values> {
        let mut numbers = SmallVec::<[u32; 2]>::new();
        for node in nodes {
            let number = self.bare_operand(node, Ty::NONE)?.imm();
            numbers.extend(number.and_then(|it| u32::try_from(it).ok()));
        }
        match numbers[..] {
            [size, align] if align.is_power_of_two() => {
                Ok(smallvec![self.output.stack_object(size, align)?])
            }
            _ => Err("a stack object has a size, and an alignment that is a power of two".into()),
        }
    }
}

impl From<&'static str> for Misfit {
    fn from(reason: &'static str) -> Misfit {
        Misfit::Because(reason)
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Misfit::Because(reason) => f.write_str(reason),
            Misfit::IllFormed(opcode, reason) => {
                let name = opcode.name();
                write!(f, "the rewrite's `{name}` is ill-formed: {reason}")
            }
            Misfit::Results { given, wanted } => {
                write!(f, "the rewrite gives {given} results in place of {wanted}")
            }
        }
    }
}
