//! From a rule's result to instructions. It is planned in full first, so that one that is not legal leaves no trace.

use super::matcher::{Bound, Match};
use super::pass::Pass;
use super::rule::{Node, Operator};
use crate::mir::{
    Flags, FloatFormat, Function, Inst, InstData, Marks, Opcode, Operand, Reg, Slot, Ty,
    float_bits, low_mask,
};
use crate::rules::{Action, Query};
use crate::semantics::Operation;

pub(super) enum Plan<'a> {
    Existing(Reg),
    /// A predicate, or a bare number.
    Bare(Operand),
    /// With one lane, a splat.
    Constant {
        ty: Ty,
        lanes: Vec<u64>,
        is_float: bool,
    },
    Operation {
        operator: &'a Operator,
        flags: Flags,
        ty: Ty,
        args: Vec<Plan<'a>>,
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
}

impl<'a> Pass<'a> {
    /// A number, or an operation that does not tell its own type, gets the type `expected`.
    pub fn plan(&self, node: &'a Node, found: &Match, expected: Ty) -> Option<Plan<'a>> {
        let splat = |bits: u64, is_float| Plan::Constant {
            ty: expected,
            lanes: vec![bits & low_mask(expected.lane_bits())],
            is_float,
        };
        Some(match *node {
            Node::Value(name) | Node::Constant(name) | Node::AnyPredicate(name, _) => {
                match (found.names[usize::from(name)], node) {
                    (Bound::Predicate(predicate), Node::AnyPredicate(_, change)) => {
                        Plan::Bare(change.apply(predicate).into())
                    }
                    (Bound::Immediate(value), _) => Plan::Bare(Operand::Imm(value)),
                    _ => Plan::Existing(found.value(name)?),
                }
            }
            Node::Integer(value) if expected.is_none() => Plan::Bare(Operand::Imm(value)),
            Node::Integer(value) => splat(value as u64, false),
            Node::Float(value) => splat(float_bits(expected.lane_bits(), value)?, true),
            Node::Predicate(predicate) => Plan::Bare(predicate.into()),
            Node::Form(..) => return None,
            Node::Operation {
                ref operator,
                flags,
                ref args,
                ..
            } => {
                // Flags that make poison speak of the old operands, so they are kept only where the rule states them.
                let inherited = found.common_flags.without(Flags::NNAN | Flags::NINF);
                match *operator {
                    Operator::Generic(opcode) => self.plan_generic(
                        operator,
                        opcode,
                        if opcode.gives_float() {
                            flags | inherited
                        } else {
                            flags
                        },
                        args,
                        found,
                        expected,
                    )?,
                    _ => Plan::Operation {
                        operator,
                        flags,
                        ty: expected,
                        args: self.plan_target_operands(args, found, expected)?,
                    },
                }
            }
        })
    }

    fn plan_generic(
        &self,
        operator: &'a Operator,
        opcode: Opcode,
        flags: Flags,
        nodes: &'a [Node],
        found: &Match,
        expected: Ty,
    ) -> Option<Plan<'a>> {
        let index = |at: usize| {
            if let Some(Slot::Reg(index)) = opcode.arg_slot(at) {
                Some(usize::from(index))
            } else {
                None
            }
        };
        let is_number = |node: &Node| matches!(node, Node::Integer(_) | Node::Float(_));
        let mut types: [Option<Ty>; 3] = [None; 3];
        let mut args: Vec<Option<Plan>> = nodes.iter().map(|_| None).collect();
        // Numbers come last, and take their type from the other operands.
        for (at, node) in [false, true].into_iter().flat_map(|turn| {
            nodes
                .iter()
                .enumerate()
                .filter(move |(_, node)| is_number(node) == turn)
        }) {
            let default = if opcode == Opcode::ExtractVectorElt {
                self.context.subtarget.word()
            } else {
                types[0].unwrap_or(expected)
            };
            let plan = self.plan(
                node,
                found,
                index(at).map_or(Ty::NONE, |index| types[index].unwrap_or(default)),
            )?;
            if index(at).is_some_and(|index| {
                *types[index].get_or_insert(plan.ty(self.f)) != plan.ty(self.f)
            }) {
                return None;
            }
            args[at] = Some(plan);
        }
        let args: Vec<Plan> = args.into_iter().flatten().collect();
        let ty = match opcode {
            Opcode::Icmp | Opcode::Fcmp => types[1]?.with_lane(Ty::S1),
            Opcode::Cttz | Opcode::Ctlz | Opcode::Ctpop => types[1]?,
            _ => types[0].unwrap_or(expected),
        };
        if ty.lane().is_pointer() && !matches!(opcode, Opcode::Select | Opcode::PtrAdd) {
            return None;
        }
        let change = types[1].map(|from| ty.lane_bits().cmp(&from.lane_bits()));
        let is_extension = matches!(opcode, Opcode::Anyext | Opcode::Sext | Opcode::Zext);
        if is_extension && !change?.is_gt() || opcode == Opcode::Trunc && !change?.is_lt() {
            return None;
        }
        let mut operation = Operation::from(opcode);
        let constant = |plan: &Plan| match *plan {
            Plan::Bare(Operand::Predicate(predicate)) => {
                operation.predicate = predicate;
                None
            }
            Plan::Bare(bare) => {
                operation.immediate = bare.imm()?;
                None
            }
            Plan::Existing(reg) => {
                Some(self.constant(reg).map(|bits| (self.f.ty(reg).lane(), bits)))
            }
            Plan::Constant { ty, ref lanes, .. } => Some(Some((ty.lane(), lanes[0]))),
            Plan::Operation { .. } => Some(None),
        };
        let constants: Option<Vec<(Ty, u64)>> = args.iter().filter_map(constant).collect();
        let constants = constants.filter(|all| {
            opcode.is_lanewise()
                && all
                    .iter()
                    .map(|it| it.0)
                    .chain([ty])
                    .all(|ty| ty.lane_bits() <= 64)
        });
        Some(
            match constants
                .and_then(|constants| self.folder().fold(self.f, operation, ty.lane(), &constants))
            {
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
            },
        )
    }

    /// Here a whole number is a bare one.
    fn plan_target_operands(
        &self,
        nodes: &'a [Node],
        found: &Match,
        ty: Ty,
    ) -> Option<Vec<Plan<'a>>> {
        let mut plans = Vec::new();
        for node in nodes {
            let (nodes, found) = match *node {
                Node::Form(form, name) => {
                    let (way, inner) = self.way_of(form, found.value(name)?)?;
                    (&self.combiner.rewrites.forms[form].ways[way].1[..], inner)
                }
                _ => (std::slice::from_ref(node), *found),
            };
            for node in nodes {
                plans.push(self.plan(
                    node,
                    &found,
                    if let Node::Integer(_) = node {
                        Ty::NONE
                    } else {
                        ty
                    },
                )?);
            }
        }
        Some(plans)
    }

    /// The first way of a form that matches `value`.
    pub fn way_of(&self, form: usize, value: Reg) -> Option<(usize, Match)> {
        self.combiner.rewrites.forms[form]
            .ways
            .iter()
            .enumerate()
            .find_map(|(way, (pattern, _))| {
                let mut found = Match::EMPTY;
                let matches = self.matches(pattern, value.into(), &mut found) && !found.lacks_flag;
                let keeps_size = (0..)
                    .map_while(|name| found.value(name))
                    .all(|reg| self.f.ty(reg).bits() == self.f.ty(value).bits());
                (matches && keeps_size).then_some((way, found))
            })
    }

    /// `plan`, if it is legal as it is or with its constant shift amounts in words.
    pub fn made_legal(&mut self, mut plan: Plan<'a>) -> Option<Plan<'a>> {
        fn retype_amounts(plan: &mut Plan, word: Ty) {
            let Plan::Operation { operator, args, .. } = plan else {
                return;
            };
            if let (
                Operator::Generic(Opcode::Shl | Opcode::Lshr | Opcode::Ashr),
                [_, Plan::Constant { ty, .. }],
            ) = (*operator, &mut args[..])
            {
                *ty = ty.with_lane(word);
            }
            args.iter_mut().for_each(|arg| retype_amounts(arg, word));
        }
        if !self.is_legal(&plan) {
            retype_amounts(&mut plan, self.context.subtarget.word());
        }
        self.is_legal(&plan).then_some(plan)
    }

    pub fn is_legal(&mut self, plan: &Plan) -> bool {
        match *plan {
            _ if !self.combiner.keeps_legal() => true,
            Plan::Existing(_) | Plan::Bare(_) => true,
            Plan::Constant { ty, is_float, .. } => {
                self.accepts(
                    if is_float {
                        Opcode::Fconstant
                    } else {
                        Opcode::Constant
                    },
                    [ty.lane(), Ty::NONE, Ty::NONE],
                ) && (!ty.is_vector()
                    || self.accepts(Opcode::BuildVector, [ty, ty.lane(), Ty::NONE]))
            }
            Plan::Operation {
                operator,
                ty,
                ref args,
                ..
            } => {
                let mut types = [ty, Ty::NONE, Ty::NONE];
                let opcode = if let Operator::Generic(opcode) = *operator {
                    Some(opcode)
                } else {
                    None
                };
                for (at, arg) in args.iter().enumerate() {
                    if let Some(Slot::Reg(index)) = opcode.and_then(|opcode| opcode.arg_slot(at)) {
                        types[usize::from(index)] = arg.ty(self.f);
                    }
                }
                opcode.is_none_or(|opcode| self.accepts(opcode, types))
                    && args.iter().all(|arg| self.is_legal(arg))
            }
        }
    }

    fn accepts(&mut self, opcode: Opcode, types: [Ty; 3]) -> bool {
        let rules = self.context.legalizer.rules();
        let subtarget = self.context.subtarget;
        let query = Query::new(rules.table(opcode), &types);
        let decision = self
            .ws
            .decisions
            .entry((subtarget.features(), query))
            .or_insert_with(|| rules.decide(subtarget, &query));
        decision.is_some_and(|decision| decision.action == Action::Legal)
    }

    /// Emits `plan` in place of `origin`, into `def` if that is given, and returns the register that holds it.
    pub fn build(&mut self, plan: &Plan<'a>, origin: Inst, def: Option<Reg>, depth: u32) -> Reg {
        let operand = |pass: &mut Self, arg: &Plan<'a>| {
            if let Plan::Bare(bare) = *arg {
                bare
            } else {
                pass.build_held(arg, origin, depth).into()
            }
        };
        let (data, mut args): (InstData, Vec<Operand>) = match *plan {
            Plan::Existing(reg) => return self.ws.graph.current(reg),
            Plan::Bare(_) => (InstData::new(Opcode::ImplicitDef), Vec::new()),
            Plan::Constant {
                ty,
                ref lanes,
                is_float,
            } if ty.is_vector() => {
                let lane = |index: usize| Plan::Constant {
                    ty: ty.lane(),
                    lanes: vec![lanes[index % lanes.len()]],
                    is_float,
                };
                (
                    InstData::new(Opcode::BuildVector),
                    (0..ty.lanes() as usize)
                        .map(|index| operand(self, &lane(index)))
                        .collect(),
                )
            }
            Plan::Constant {
                ty,
                ref lanes,
                is_float,
            } => match FloatFormat::of_width(ty.bits()).filter(|_| is_float) {
                Some(format) => (
                    InstData::new(Opcode::Fconstant),
                    vec![Operand::Float {
                        format,
                        bits: lanes[0],
                    }],
                ),
                None => (
                    InstData::new(Opcode::Constant),
                    vec![Operand::int(ty.bits(), lanes[0] as i64)],
                ),
            },
            Plan::Operation {
                operator,
                flags,
                ref args,
                ..
            } => {
                let opcode = match operator {
                    Operator::Generic(opcode) => *opcode,
                    Operator::Intrinsic(_) => Opcode::Intrinsic,
                    Operator::Target(_) => Opcode::Target,
                };
                (
                    InstData {
                        flags,
                        ..InstData::new(opcode)
                    },
                    args.iter().map(|arg| operand(self, arg)).collect(),
                )
            }
        };
        let held = args.clone();
        let ty = plan.ty(self.f);
        let def = def.unwrap_or_else(|| self.f.add_reg(ty));
        let inst = match plan {
            Plan::Operation {
                operator: Operator::Target(index),
                ..
            } => self.target_instruction(*index, data, origin, def, args),
            _ => {
                if let Plan::Operation {
                    operator: Operator::Intrinsic(name),
                    ..
                } = plan
                {
                    args.insert(0, Operand::Intrinsic(self.f.add_text(name)));
                }
                self.make(data, origin, def, &args)
            }
        };
        held.iter()
            .filter_map(|arg| arg.reg())
            .for_each(|reg| self.release(reg));
        self.visit(inst, depth);
        self.ws.graph.current(def)
    }

    /// Counts a use at once, so that the value is not dropped while its siblings are built.
    fn build_held(&mut self, plan: &Plan<'a>, origin: Inst, depth: u32) -> Reg {
        let reg = if let Plan::Existing(reg) = *plan {
            self.ws.graph.current(reg)
        } else {
            self.f.add_reg(plan.ty(self.f))
        };
        self.ws.graph.values[reg].uses += 1;
        self.build(plan, origin, Some(reg), depth)
    }

    fn release(&mut self, reg: Reg) {
        let reg = self.ws.graph.current(reg);
        self.ws.graph.values[reg].uses -= 1;
    }

    /// Its registers are copied into and out of its class. The last instruction is returned, and is still to be placed.
    fn target_instruction(
        &mut self,
        index: usize,
        data: InstData,
        origin: Inst,
        def: Reg,
        mut args: Vec<Operand>,
    ) -> Inst {
        let instruction = &self.combiner.rewrites.instructions[index];
        let data = InstData {
            name: self.f.add_text(&instruction.name),
            ..data
        };
        if instruction.class.is_empty() {
            return self.make(data, origin, def, &args);
        }
        let class = self.f.add_text(&instruction.class);
        let emit_in_class = |pass: &mut Self, data: InstData, ty: Ty, args: &[Operand]| {
            let reg = pass.f.add_reg(ty);
            pass.f.regs[reg].class = class;
            let inst = pass.make(data, origin, reg, args);
            pass.visit(inst, 0);
            Operand::from(reg)
        };
        for arg in args.iter_mut() {
            if let Some(reg) = arg.reg() {
                *arg = emit_in_class(self, InstData::new(Opcode::Copy), self.f.ty(reg), &[*arg]);
            }
        }
        args.extend(
            instruction
                .reads
                .iter()
                .map(|name| Operand::Physical(self.f.add_text(name), Marks::IMPLICIT)),
        );
        let result = emit_in_class(self, data, self.f.ty(def), &args);
        self.make(InstData::new(Opcode::Copy), origin, def, &[result])
    }
}
