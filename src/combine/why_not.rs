//! Says, at each instruction that a pass looks at, what stands between it and one rule.

use itertools::Itertools;

use super::pass::Pass;
use super::sight::Sight;
use crate::mir::{Inst, Name, Operand, Reg};
use crate::rules::rewrite::{Bound, CombinerRule, Definitions, Match, Node, Operator, Order};

/// The rule that is asked about, and what was found.
#[derive(Default)]
pub(crate) struct Doubted {
    pub name: String,
    pub attempts: Vec<Attempt>,
}

/// One instruction that has the opcode of the rule's root.
pub(crate) struct Attempt {
    /// By its place in the pipeline.
    pub pass: usize,
    /// The instruction of the input that it came from.
    pub origin: Option<Inst>,
    /// As it was then.
    pub text: String,
    pub obstacles: Obstacles,
}

#[derive(Default)]
pub(crate) struct Obstacles {
    /// The parts of the pattern that do not match, or that lie below one which does not.
    unmatched: usize,
    /// A sentence for each. None if the rule could fire.
    pub reasons: Vec<String>,
}

/// A match that goes on past its faults.
struct Trial {
    found: Match,
    obstacles: Obstacles,
}

impl Obstacles {
    /// The lesser of two is the nearer miss.
    pub fn distance(&self) -> (usize, usize) {
        (self.unmatched, self.reasons.len())
    }

    fn add(&mut self, reason: String) {
        self.reasons.push(reason);
    }
}

impl<'a> Pass<'a, '_> {
    /// Notes the nearest miss among the rule's rows, and the orders of their operands.
    #[cold]
    pub(super) fn examine(&mut self, inst: Inst, sight: &Sight) {
        let combiner = self.combiner;
        let name = self.workspace.doubted.as_ref().map(|it| it.name.clone());
        let pass = Name::new(&combiner.name);
        let mut misses = Vec::new();
        for rule in combiner.rewrites.rules() {
            if Some(&rule.name) != name.as_ref() || !rule.passes.contains(&pass) {
                continue;
            }
            let mut next = Some(Order::first(false));
            while let Some(order) = next {
                let mut trial = Trial {
                    found: Match {
                        order,
                        ..Match::EMPTY
                    },
                    obstacles: Obstacles::default(),
                };
                if self
                    .try_operation(rule, &rule.pattern, inst, &mut trial)
                    .is_none()
                {
                    break;
                }
                next = trial.found.order.next(0);
                misses.push(self.after_pattern(rule, inst, sight, trial));
            }
        }
        let nearest = misses.into_iter().min_by_key(Obstacles::distance);
        let attempt = nearest.map(|obstacles| Attempt {
            pass: self.workspace.ledger.place,
            origin: self.function.inst(inst).origin.expand(),
            text: self.function.quote(inst),
            obstacles,
        });
        if let Some(doubted) = &mut self.workspace.doubted {
            doubted.attempts.extend(attempt);
        }
    }

    fn after_pattern(
        &mut self,
        rule: &'a CombinerRule,
        inst: Inst,
        sight: &Sight,
        trial: Trial,
    ) -> Obstacles {
        let Trial {
            found,
            mut obstacles,
        } = trial;
        if obstacles.unmatched > 0 {
            return obstacles;
        }
        self.take_root(rule, inst);
        let declared = &self.combiner.rewrites.declared;
        for guard in &rule.guards {
            if self.admits(guard, &found) {
                continue;
            }
            let mut causes = Vec::new();
            self.evaluate(&found, |scope| {
                declared.causes(guard.condition, scope, &mut causes)
            });
            if causes.is_empty() {
                causes.push(format!("`{}` has no value", guard.text));
            }
            let names = self.names_in(&guard.text, rule, &found);
            obstacles.add(format!("the guard fails: {}{names}", causes.join(", and ")));
        }
        if !self.is_replaceable(inst, sight) {
            let reason = "no rule replaces it: it is volatile or atomic, or a register of it has a class or is named in the header";
            obstacles.add(reason.to_owned());
        }
        if obstacles.reasons.is_empty() && self.draft(&rule.replacement, &found).is_none() {
            obstacles.add(match self.combiner.keeps_legal() {
                true => "the result is not legal here, or its types do not fit".to_owned(),
                false => "the types of the result do not fit".to_owned(),
            });
        }
        obstacles
    }

    /// What the rule's names in `text` stand for, as the end of a sentence.
    fn names_in(&self, text: &str, rule: &CombinerRule, found: &Match) -> String {
        let is_named = |name: &str| {
            text.split(|it: char| !it.is_alphanumeric() && it != '_')
                .any(|word| word == name)
        };
        let bound = rule
            .names
            .iter()
            .zip(found.names)
            .filter(|it| is_named(it.0));
        let said = bound.filter_map(|(name, bound)| match bound {
            Bound::Value(reg) => Some(format!("`{name}` is {}", self.describe(reg))),
            _ => None,
        });
        said.map(|it| format!("; {it}")).collect()
    }

    fn describe(&self, reg: Reg) -> String {
        match self.function.definition(reg) {
            Some(def) => format!("`{}`", self.function.quote(def)),
            None => format!("`{}`", self.function.quote_operand(reg.into())),
        }
    }

    /// `None` if `inst` is another operation.
    fn try_operation(
        &self,
        rule: &CombinerRule,
        pattern: &Node,
        inst: Inst,
        trial: &mut Trial,
    ) -> Option<()> {
        let operands = pattern.operator()?.operands_of(self.function, inst);
        let mut operands = operands
            .filter(|it| it.len() == pattern.args().len())?
            .to_vec();
        let &Node::Operation { flags, name, .. } = pattern else {
            return None;
        };
        let own_flags = self.function.inst(inst).flags;
        if !own_flags.contains(flags) {
            let missing = flags.without(own_flags).words().join(" ");
            (trial.obstacles).add(format!("`{}` lacks `{missing}`", self.function.quote(inst)));
        }
        trial.found.common_flags = trial.found.common_flags & own_flags;
        if let Some((name, result)) = name.zip(self.function.result(inst)) {
            self.try_leaf(rule, &Node::Value(name), result.into(), trial);
        }
        if let Some(first) = pattern.exchangeable().filter(|_| trial.found.order.take()) {
            operands.swap(first, first + 1);
            if let Operand::Predicate(predicate) = &mut operands[0] {
                *predicate = predicate.swapped();
            }
        }
        for (arg, operand) in pattern.args().iter().zip(operands) {
            let is_first = |&def: &Inst| self.function.result(def) == operand.reg();
            let def = operand.reg().and_then(|reg| self.definition(reg));
            def.filter(is_first)
                .and_then(|def| self.try_operation(rule, arg, def, trial))
                .unwrap_or_else(|| self.try_leaf(rule, arg, operand, trial));
        }
        Some(())
    }

    fn try_leaf(&self, rule: &CombinerRule, pattern: &Node, operand: Operand, trial: &mut Trial) {
        let mut found = trial.found;
        if !matches!(pattern, Node::Operation { .. }) && found.operand(self, pattern, operand) {
            trial.found = found;
            return;
        }
        let given = match operand.reg() {
            Some(reg) => self.describe(reg),
            None => format!("`{}`", self.function.quote_operand(operand)),
        };
        let wanted = spell(pattern, &rule.names);
        let earlier = match *pattern {
            Node::Value(name) | Node::Constant(name) => trial.found.value(name),
            _ => None,
        };
        trial.obstacles.unmatched += size(pattern);
        trial.obstacles.reasons.push(match earlier {
            Some(reg) => format!(
                "`{wanted}` is already {}, and so cannot be {given}",
                self.describe(reg)
            ),
            None => format!("`{wanted}` does not match {given}"),
        });
    }
}

fn size(pattern: &Node) -> usize {
    1 + pattern.args().iter().map(size).sum::<usize>()
}

/// As a rule has it, but for flags.
fn spell(pattern: &Node, names: &[String]) -> String {
    let name = |index: u8| &names[usize::from(index)];
    match *pattern {
        Node::Value(index) | Node::AnyPredicate(index, _) => name(index).clone(),
        Node::Constant(index) => format!("(const {})", name(index)),
        Node::Integer(number) => number.to_string(),
        Node::Float(number) => format!("{number:?}"),
        Node::Predicate(predicate) => predicate.name().to_owned(),
        _ => {
            let args = pattern.args().iter().map(|arg| spell(arg, names));
            format!("({} {})", root_name(pattern), args.format(", "))
        }
    }
}

/// That of a pattern's opcode or intrinsic.
pub(crate) fn root_name(pattern: &Node) -> &'static str {
    match pattern.operator() {
        Some(Operator::Generic(opcode)) => opcode.name(),
        Some(Operator::Intrinsic(name)) => name.as_str(),
        _ => "_",
    }
}
