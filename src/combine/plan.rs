//! A rule's result, worked out in full before anything is emitted. So one that is not legal leaves no trace.

use smallvec::SmallVec;

use super::pass::Pass;
use crate::legalize::builder::fold::{Lane, fold};
use crate::mir::{
    Flags, Function, Marks, Name, Opcode, Operand, Reg, Slot, Ty, float_bits, low_mask,
};
use crate::rules::rewrite::{Bound, Definitions, Match, Node, Operator};
use crate::rules::{Action, Query};

pub(super) enum Plan<'n> {
    Existing(Reg),
    /// A predicate, a bare number, or `$noreg`.
    Bare(Operand),
    /// With one lane, a splat.
    Constant {
        ty: Ty,
        lanes: Vec<u64>,
        is_float: bool,
    },
    Operation {
        operator: &'n Operator,
        flags: Flags,
        ty: Ty,
        args: Vec<Plan<'n>>,
    },
}

impl Plan<'_> {
    pub fn ty(&self, function: &Function) -> Ty {
        match *self {
            Plan::Existing(reg) => function.ty(reg),
            Plan::Bare(_) => Ty::NONE,
            Plan::Constant { ty, .. } | Plan::Operation { ty, .. } => ty,
        }
    }

    /// A bare number where no type is expected.
    fn integer(value: i64, ty: Ty) -> Self {
        if ty.is_none() {
            return Plan::Bare(Operand::Imm(value));
        }
        Plan::Constant {
            ty,
            lanes: vec![value as u64 & low_mask(ty.lane_bits())],
            is_float: false,
        }
    }
}

/// The type index of an opcode's argument, if that is a register.
fn type_index(opcode: Opcode, place: usize) -> Option<usize> {
    match opcode.arg_slot(place)? {
        Slot::Reg(index) => Some(index.into()),
        _ => None,
    }
}

impl<'a> Pass<'a> {
    /// A number, or an operation that does not tell its own type, gets the type `expected`.
    pub fn plan<'n>(&mut self, node: &'n Node, found: &Match, expected: Ty) -> Option<Plan<'n>>
    where
        'a: 'n,
    {
        Some(match *node {
            Node::Value(name) | Node::Constant(name) => match found.names[usize::from(name)] {
                Bound::Immediate(value) => Plan::Bare(Operand::Imm(value)),
                _ => Plan::Existing(found.value(name)?),
            },
            Node::AnyPredicate(name, change) => match found.names[usize::from(name)] {
                Bound::Predicate(predicate) => Plan::Bare(change.apply(predicate).into()),
                _ => return None,
            },
            Node::Predicate(predicate) => Plan::Bare(predicate.into()),
            Node::Integer(value) => Plan::integer(value, expected),
            Node::Computed(number) => Plan::integer(
                self.evaluate(found, |scope| scope.number(number))?,
                expected,
            ),
            Node::Float(value) => Plan::Constant {
                ty: expected,
                lanes: vec![float_bits(expected.lane_bits(), value)?],
                is_float: true,
            },
            Node::Typed(ref inner, ty) => {
                let stated = self.evaluate(found, |scope| scope.ty(ty))?;
                match self.plan(inner, found, stated)? {
                    Plan::Operation {
                        operator,
                        flags,
                        args,
                        ..
                    } if has_free_result(operator) => Plan::Operation {
                        operator,
                        flags,
                        ty: stated,
                        args,
                    },
                    plan => Some(plan).filter(|plan| plan.ty(&self.function) == stated)?,
                }
            }
            Node::Operation {
                operator: ref operator @ Operator::Generic(opcode),
                flags,
                ref args,
                ..
            } => {
                // Flags that make poison speak of the old operands, so they are kept only where the rule states them.
                let inherited = found.common_flags.without(Flags::NNAN | Flags::NINF);
                let flags = if opcode.gives_float() {
                    flags | inherited
                } else {
                    flags
                };
                let (ty, args) = self.plan_operands(opcode, args, found, expected)?;
                match self.folded(opcode, ty, &args) {
                    Some(bits) => Plan::Constant {
                        ty,
                        lanes: vec![bits],
                        is_float: opcode.gives_float(),
                    },
                    None => Plan::Operation {
                        operator,
                        flags,
                        ty,
                        args,
                    },
                }
            }
            Node::Operation {
                ref operator,
                flags,
                ref args,
                ..
            } => {
                let args = self.plan_target_operands(args, found, expected)?;
                Plan::Operation {
                    operator,
                    flags,
                    ty: expected,
                    args,
                }
            }
            Node::Register(ref name) => Plan::Bare(Operand::Physical(Name::new(name), Marks::NONE)),
            Node::Form(..) | Node::Anything | Node::Flagged(..) => return None,
        })
    }

    /// The type of a generic operation's result, and its operands.
    fn plan_operands<'n>(
        &mut self,
        opcode: Opcode,
        nodes: &'n [Node],
        found: &Match,
        expected: Ty,
    ) -> Option<(Ty, Vec<Plan<'n>>)>
    where
        'a: 'n,
    {
        let mut types: [Option<Ty>; 3] = [None; 3];
        let mut args: Vec<Option<Plan>> = nodes.iter().map(|_| None).collect();
        // Numbers come last, and take their type from the other operands.
        let (numbers, others): (Vec<usize>, Vec<usize>) =
            (0..nodes.len()).partition(|&place| nodes[place].is_number());
        for place in others.into_iter().chain(numbers) {
            let Some(index) = type_index(opcode, place) else {
                args[place] = Some(self.plan(&nodes[place], found, Ty::NONE)?);
                continue;
            };
            let default = match opcode {
                Opcode::ExtractVectorElt => self.context.subtarget.word(),
                Opcode::PtrAdd | Opcode::Ptrmask if index == 1 => {
                    types[0].unwrap_or(expected).as_scalar()
                }
                _ => types[0].unwrap_or(expected),
            };
            let plan = self.plan(&nodes[place], found, types[index].unwrap_or(default))?;
            let ty = plan.ty(&self.function);
            if ty.is_none() || *types[index].get_or_insert(ty) != ty {
                return None;
            }
            args[place] = Some(plan);
        }
        let ty = match opcode {
            Opcode::Icmp | Opcode::Fcmp => types[1]?.with_lane(Ty::S1),
            Opcode::Cttz | Opcode::Ctlz | Opcode::Ctpop => types[1]?,
            _ => types[0].unwrap_or(expected),
        };
        let is_well_typed = match opcode {
            Opcode::Select | Opcode::PtrAdd | Opcode::Ptrmask | Opcode::Inttoptr => true,
            _ if ty.lane().is_pointer() => false,
            Opcode::Anyext | Opcode::Sext | Opcode::Zext => ty.lane_bits() > types[1]?.lane_bits(),
            Opcode::Trunc => ty.lane_bits() < types[1]?.lane_bits(),
            _ => true,
        };
        is_well_typed.then(|| (ty, args.into_iter().flatten().collect()))
    }

    /// The lane of the result, if every operand is a constant or a splat.
    fn folded(&self, opcode: Opcode, ty: Ty, args: &[Plan]) -> Option<u64> {
        let mut bare = None;
        let mut lanes = SmallVec::<[Lane; 3]>::new();
        for arg in args {
            let width = arg.ty(&self.function).lane_bits();
            match *arg {
                Plan::Bare(operand) => bare = Some(operand),
                Plan::Existing(reg) => lanes.push(Lane {
                    bits: self.constant(reg)?,
                    width,
                }),
                Plan::Constant {
                    lanes: ref bits, ..
                } => lanes.push(Lane {
                    bits: bits[0],
                    width,
                }),
                Plan::Operation { .. } => return None,
            }
        }
        let are_short =
            lanes.iter().all(|lane| lane.width <= 64) && (1..=64).contains(&ty.lane_bits());
        are_short.then(|| fold(self.context.subtarget, opcode, bare, ty, &lanes))?
    }

    /// Here a whole number is a bare one.
    fn plan_target_operands<'n>(
        &mut self,
        nodes: &'n [Node],
        found: &Match,
        ty: Ty,
    ) -> Option<Vec<Plan<'n>>>
    where
        'a: 'n,
    {
        let combiner = self.combiner;
        let mut plans = Vec::new();
        for node in nodes {
            let (nodes, found) = match *node {
                Node::Form(form, name) => {
                    let (way, inner) = self.way_of(form, found.value(name)?)?;
                    (&combiner.rewrites.forms[form].ways[way].1[..], inner)
                }
                _ => (std::slice::from_ref(node), *found),
            };
            for node in nodes {
                let is_bare = matches!(node, Node::Integer(_) | Node::Computed(_));
                plans.push(self.plan(node, &found, if is_bare { Ty::NONE } else { ty })?);
            }
        }
        Some(plans)
    }

    /// The first way of a form that matches `value`. Unless it builds an operand, it names only values of that size.
    pub fn way_of(&self, form: usize, value: Reg) -> Option<(usize, Match)> {
        let bits = self.function.ty(value).bits();
        let mut ways = self.combiner.rewrites.forms[form].ways.iter().enumerate();
        ways.find_map(|(way, (pattern, operands))| {
            let mut found = Match::EMPTY;
            let matches = found.operand(self, pattern, value.into()) && !found.lacks_flag;
            let mut named = (0..).map_while(|name| found.value(name));
            let keeps_size = named.all(|reg| self.function.ty(reg).bits() == bits);
            let builds = operands.iter().any(|node| matches!(node, Node::Typed(..)));
            (matches && (keeps_size || builds)).then_some((way, found))
        })
    }

    /// `plan`, if it is legal as it is or with its constant shift amounts in words.
    pub fn made_legal(&mut self, mut plan: Plan<'a>) -> Option<Plan<'a>> {
        if !self.is_legal(&plan) {
            retype_amounts(&mut plan, self.context.subtarget.word());
        }
        self.is_legal(&plan).then_some(plan)
    }

    pub fn is_legal(&mut self, plan: &Plan) -> bool {
        if !self.combiner.keeps_legal() {
            return true;
        }
        match *plan {
            Plan::Existing(_) | Plan::Bare(_) => true,
            Plan::Constant { ty, is_float, .. } => {
                let opcode = if is_float {
                    Opcode::Fconstant
                } else {
                    Opcode::Constant
                };
                self.accepts(opcode, &[ty.lane()])
                    && (!ty.is_vector() || self.accepts(Opcode::BuildVector, &[ty, ty.lane()]))
            }
            Plan::Operation {
                operator: &Operator::Generic(opcode),
                ty,
                ref args,
                ..
            } => {
                let mut types = [ty, Ty::NONE, Ty::NONE];
                for (place, arg) in args.iter().enumerate() {
                    if let Some(index) = type_index(opcode, place) {
                        types[index] = arg.ty(&self.function);
                    }
                }
                self.accepts(opcode, &types) && args.iter().all(|arg| self.is_legal(arg))
            }
            Plan::Operation { ref args, .. } => args.iter().all(|arg| self.is_legal(arg)),
        }
    }

    /// Whether the tables accept every such instruction, whatever its operands.
    fn accepts(&mut self, opcode: Opcode, types: &[Ty]) -> bool {
        let rules = self.context.legalizer.rules();
        let subtarget = self.context.subtarget;
        let query = Query::new(rules.table(opcode), types);
        let decide = || {
            rules
                .decide(subtarget, &query)
                .is_some_and(|it| it.action == Action::Legal)
        };
        *self
            .workspace
            .is_legal
            .entry((subtarget.features(), query))
            .or_insert_with(decide)
    }
}

/// Whether the result's type is not that of an operand, but only defaults to one.
fn has_free_result(operator: &Operator) -> bool {
    use Opcode::*;
    matches!(
        operator,
        Operator::Generic(Icmp | Fcmp | Cttz | Ctlz | Ctpop)
    )
}

fn retype_amounts(plan: &mut Plan, word: Ty) {
    let Plan::Operation { operator, args, .. } = plan else {
        return;
    };
    let is_shift = matches!(
        operator,
        Operator::Generic(Opcode::Shl | Opcode::Lshr | Opcode::Ashr)
    );
    if let (true, [_, Plan::Constant { ty, .. }]) = (is_shift, &mut args[..]) {
        *ty = ty.with_lane(word);
    }
    for arg in args {
        retype_amounts(arg, word);
    }
}
