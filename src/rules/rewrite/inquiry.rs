//! Answers the questions of guards about one instruction, for the legalizer and for the combiners.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Bound, Definitions, Match, Node, Subjects};
use crate::mir::{
    Flags, Function, Global, Info, Known, Mem, MemData, MemFlags, Module, Opcode, Operand,
    Ordering, Reg, TlsModel,
};
use crate::rules::expr::Value;
use crate::rules::facts::{Fact, Facts, GlobalTest, Subject, Test};

/// A pass, as far as guards need it.
pub(crate) trait Site: Definitions {
    fn module(&self) -> &Module;

    /// Only for a scalar of at most 64 bits.
    fn known(&mut self, reg: Reg) -> Option<Known>;

    /// Whether `reg` is never a signalling NaN.
    fn is_quiet(&self, reg: Reg) -> bool {
        let def = self.definition(reg);
        def.is_some_and(|def| self.function().gives_quiet_float(def))
    }

    /// Answers a test that takes more than one instruction's operands: uses, divergence, forms and the like.
    fn answer(
        &mut self,
        _test: &Test,
        _value: &dyn Fn(Subject) -> Option<Reg>,
        _found: &Match,
    ) -> Option<bool> {
        None
    }
}

/// The instruction that is being decided. It need not be emitted yet.
pub(crate) struct Root {
    pub opcode: Opcode,
    pub flags: Flags,
    /// Without an intrinsic's name.
    pub args: SmallVec<[Operand; 4]>,
    pub mem: Option<Mem>,
}

impl Root {
    pub fn new(opcode: Opcode, flags: Flags, args: &[Operand], mem: Option<Mem>) -> Root {
        let args = match args {
            [Operand::Intrinsic(_), rest @ ..] => rest,
            all => all,
        };
        Root {
            opcode,
            flags,
            args: SmallVec::from_slice(args),
            mem,
        }
    }
}

pub(crate) struct Inquiry<'s, S> {
    site: RefCell<&'s mut S>,
    root: &'s Root,
    found: RefCell<Match>,
}

/// The orderings by the number that a `G_FENCE` has for each.
const FENCE_ORDERINGS: [(i64, Ordering); 4] = [
    (4, Ordering::Acquire),
    (5, Ordering::Release),
    (6, Ordering::AcqRel),
    (7, Ordering::SeqCst),
];
/// The scopes that have the same number in a `G_FENCE` on every target.
const FENCE_SCOPES: [(i64, &str); 2] = [(0, "singlethread"), (1, "system")];

impl<'s, S: Site> Inquiry<'s, S> {
    pub fn new(site: &'s mut S, root: &'s Root, found: Match) -> Self {
        Inquiry {
            site: RefCell::new(site),
            root,
            found: RefCell::new(found),
        }
    }

    fn bound(&self, subject: Subject) -> Option<Bound> {
        match subject {
            Subject::Named(name) => Some(self.found.borrow().names[usize::from(name)]),
            Subject::LastRegister => self
                .root
                .args
                .iter()
                .rev()
                .find_map(|arg| arg.reg())
                .map(Bound::Value),
            Subject::Operand(place) => self
                .root
                .args
                .get(usize::from(place))
                .map(|&arg| arg.into()),
        }
    }

    fn reg(&self, subject: Subject) -> Option<Reg> {
        self.bound(subject)?.value()
    }

    fn ask<T>(
        &self,
        ask: impl FnOnce(&mut Subjects<S, &dyn Fn(Subject) -> Option<Bound>>) -> T,
    ) -> T {
        ask(&mut Subjects {
            site: &mut self.site.borrow_mut(),
            bound: &|subject| self.bound(subject),
        })
    }

    /// That of a compare-and-swap is as strong as both of its own.
    fn ordering(&self) -> Option<Ordering> {
        if self.root.opcode == Opcode::Fence {
            let number = self.root.args.first()?.imm()?;
            return FENCE_ORDERINGS
                .iter()
                .find(|row| row.0 == number)
                .map(|row| row.1);
        }
        let site = self.site.borrow();
        let mem = site.function().mem(self.root.mem?);
        Some(match (mem.ordering, mem.failure_ordering) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (ordering, _) => ordering,
        })
    }

    fn access(&self) -> Option<MemData> {
        Some(*self.site.borrow().function().mem(self.root.mem?))
    }

    fn has_scope(&self, wanted: &str) -> Option<bool> {
        if self.root.opcode == Opcode::Fence {
            let number = FENCE_SCOPES.iter().find(|row| row.1 == wanted)?.0;
            return Some(self.root.args.get(1)?.imm()? == number);
        }
        let site = self.site.borrow();
        let function = site.function();
        let stated = function.mem(self.root.mem?).scope;
        Some(
            if stated.is_none() {
                "system"
            } else {
                stated.as_str()
            } == wanted,
        )
    }

    /// False for a symbol that the module does not describe.
    fn names_global(&self, test: GlobalTest) -> bool {
        let site = self.site.borrow();
        let mut args = self.root.args.iter();
        let global = args.find_map(|&arg| site.function().global_of(arg, site.module()));
        let has = |global: &Global| match test {
            GlobalTest::DsoLocal => global.is_dso_local,
            GlobalTest::ExternWeak => global.linkage == "extern_weak",
            GlobalTest::Function => global.is_function,
            GlobalTest::LargeModel => global.code_model.as_deref() == Some("large"),
            GlobalTest::Absolute => global.is_absolute,
            GlobalTest::ThreadLocal => global.thread_local.is_some(),
            GlobalTest::InitialExec => matches!(
                global.thread_local,
                Some(TlsModel::InitialExec | TlsModel::LocalExec)
            ),
            GlobalTest::LocalExec => global.thread_local == Some(TlsModel::LocalExec),
        };
        global.is_some_and(has)
    }

    /// Whether the global lies in the section `name`, or in one such as `name.part`.
    fn is_in_section(&self, name: &str) -> Option<bool> {
        let site = self.site.borrow();
        let mut args = self.root.args.iter();
        let global = args.find_map(|&arg| site.function().global_of(arg, site.module()))?;
        let rest = global.section.as_deref()?.strip_prefix(name)?;
        Some(rest.is_empty() || rest.starts_with('.'))
    }

    fn test(&self, test: &Test) -> Option<bool> {
        Some(match *test {
            Test::Predicate(ref name) => {
                matches!(self.root.args.first()?, Operand::Predicate(it) if it.name() == name)
            }
            Test::HasFlag(flag) => self.root.flags.contains(flag),
            Test::Ordering(ordering) => self.ordering()? == ordering,
            Test::Invariant => self.access()?.flags.contains(MemFlags::INVARIANT),
            Test::AccessFlag(ref name) => self.access()?.has_target_flag(name),
            Test::Scope(ref name) => self.has_scope(name)?,
            Test::Global(test) => self.names_global(test),
            Test::InSection(ref name) => self.is_in_section(name).unwrap_or(false),
            Test::Attribute(ref key, ref wanted) => {
                let site = self.site.borrow();
                let ir = site.module().function(site.function().name());
                let value = ir.and_then(|ir| ir.attribute(key));
                value.is_some_and(|value| wanted.as_ref().is_none_or(|wanted| wanted == value))
            }
            Test::Header(ref path, ref wanted) => {
                header_says(self.site.borrow().function(), path, wanted)
            }
            _ => self.ask(|subjects| {
                let value = |subject| self.reg(subject);
                subjects.test(test, |site| site.answer(test, &value, &self.found.borrow()))
            })?,
        })
    }
}

impl<S: Site> Facts for Inquiry<'_, S> {
    fn bind(&self, patterns: &[Node]) -> Option<bool> {
        let found = &mut *self.found.borrow_mut();
        *found = Match::EMPTY;
        let matches = found.operands(&**self.site.borrow(), patterns, &self.root.args);
        Some(matches && !found.lacks_flag)
    }

    fn name(&self, patterns: &[Node]) {
        self.bind(patterns);
    }

    fn value(&self, fact: &Fact) -> Option<Value> {
        Some(match *fact {
            Fact::Test(ref test) => Value::Bool(self.test(test)?),
            Fact::TypeOf(subject) => Value::Type(self.ask(|it| it.ty(subject))?),
            Fact::NumberOf(subject) => Value::Int(self.ask(|it| it.number(subject))?),
            Fact::PlaceOf(subject) => {
                let reg = self.reg(subject)?;
                let site = self.site.borrow();
                let mut results = site.function().results(site.definition(reg)?);
                Value::Int(results.position(|it| it == reg)? as i64)
            }
            Fact::Immediate => Value::Int(self.root.args.iter().find_map(|arg| arg.imm())?),
            Fact::ModuleFlag(ref name) => {
                Value::Int(self.site.borrow().module().flag(name).unwrap_or(0))
            }
        })
    }
}

/// Answers only what a function's header says, which holds for each of its instructions.
pub(crate) struct HeaderFacts<'f>(pub &'f Function);

impl Facts for HeaderFacts<'_> {
    fn value(&self, fact: &Fact) -> Option<Value> {
        let Fact::Test(Test::Header(path, wanted)) = fact else {
            return None;
        };
        Some(Value::Bool(header_says(self.0, path, wanted)))
    }
}

fn header_says(function: &Function, path: &[String], wanted: &Option<Info>) -> bool {
    let path: SmallVec<[&str; 4]> = path.iter().map(String::as_str).collect();
    let value = function.header_info(&path);
    value.is_some() && (wanted.is_none() || value == *wanted)
}
