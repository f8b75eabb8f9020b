//! `tables.rules`: for each opcode, what LLVM calls legal or custom, and then how gmir gets there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use super::guards::{Guards, Population};
use super::sets::Sets;
use super::survey::Survey;
use super::{grouped, wrapped};
use crate::inspect::cases::{Case, opcodes};
use crate::legalize::may_dissolve;
use crate::llvm::{CUSTOM, LEGAL, LIBCALL, LOWER};
use crate::mir::{Opcode, Ty};
use crate::rules::{Query, Rules, TableId};

/// Its blocks come after the lines that LLVM's tables give.
const STRATEGIES: &str = include_str!("strategies.rules");
const HEAD: &str = "\
# `legal` and `host` lines are LLVM's: what its tables call legal, and what it leaves to code of the target's own. The
# others lead there. An opcode with no block has the `default` one of gmir's `generic/` rules.
";
const USE_DEFAULT: &str = "    use        default";
/// An opcode with more cases than this, which all have one action, is taken to have it at any type.
const MANY_CASES: usize = 8;

/// For each kind of sample, whether something holds there.
type Marks = Vec<bool>;

/// Cases that one line can be for, each by its types and what it asks of the access.
type Claims<'a> = Vec<((String, Marks), &'a [Ty])>;

pub(super) struct Tables<'a> {
    survey: &'a Survey,
    population: Population<'a>,
    lines: BTreeMap<Opcode, Vec<String>>,
    sets: Sets,
    tests: HashMap<Marks, Option<String>>,
}

impl<'a> Tables<'a> {
    pub fn new(survey: &'a Survey, guards: &mut Guards) -> Tables<'a> {
        let mut tables = Tables {
            survey,
            population: Population::new(&survey.samples),
            lines: BTreeMap::new(),
            sets: Sets::default(),
            tests: HashMap::new(),
        };
        for opcode in opcodes() {
            for (keyword, action) in [("legal", LEGAL), ("host", CUSTOM)] {
                let claims = tables.claims(opcode, |case, said| {
                    said == action && is_trusted(survey, case, action)
                });
                tables.add_lines(opcode, keyword, claims, guards);
            }
            let lines = tables.lines.entry(opcode).or_default();
            if lines
                .iter()
                .any(|line| matches!(line.trim(), "legal" | "host"))
            {
                continue;
            }
            lines.extend(strategy(opcode).map(str::to_owned));
            if !lines.is_empty() && survey.defaults.table(opcode) != TableId::EMPTY {
                lines.push(USE_DEFAULT.to_owned());
            }
        }
        tables
    }

    /// Adds a last `host` line for what LLVM lowers or calls the library for, and `draft` has no rule for.
    pub fn leave_rest_to_host(&mut self, draft: &Rules, guards: &mut Guards) {
        let survey = self.survey;
        let mut seen = HashSet::new();
        let distinct =
            (survey.samples.iter()).filter(|it| seen.insert((it.kind, it.convention.is_some())));
        let distinct = Vec::from_iter(distinct.filter_map(|it| {
            Some((
                it,
                draft
                    .subtarget(&survey.machine.triple, &it.cpu, &it.switch)
                    .ok()?,
            ))
        }));
        let mut undecided = HashSet::new();
        for (place, case) in survey.cases.iter().enumerate() {
            let query = Query {
                table: draft.table(case.opcode),
                ..case.query
            };
            let is_undecided = distinct.iter().any(|(sample, subtarget)| {
                let action = survey.kinds[sample.kind][place];
                let answer = || draft.answer(subtarget, &query);
                (action == LOWER || action == LIBCALL && sample.convention.is_some())
                    && answer().decision.is_none()
                    && !answer().depends_on_instruction
            });
            if is_undecided && !may_dissolve(case.opcode) && !case.main.is_vector() {
                undecided.insert((case.opcode, case.query));
            }
        }
        for opcode in opcodes() {
            // LLVM's calls of the library are wrong where a call is more than one instruction.
            for (action, condition) in [(LOWER, ""), (LIBCALL, "has_calls")] {
                let mut claims = self.claims(opcode, |case, said| {
                    said == action && undecided.contains(&(opcode, case.query))
                });
                claims
                    .iter_mut()
                    .for_each(|claim| claim.0.0 = conjoined([&claim.0.0, condition]));
                let lines = self.lines.entry(opcode).or_default();
                if !claims.is_empty()
                    && lines.is_empty()
                    && survey.defaults.table(opcode) != TableId::EMPTY
                {
                    lines.push(USE_DEFAULT.to_owned());
                }
                self.add_lines(opcode, "host", claims, guards);
            }
        }
    }

    /// The cases of `opcode` for which `holds` is true on some sample. It gets LLVM's action there.
    fn claims(&self, opcode: Opcode, holds: impl Fn(&Case, u8) -> bool) -> Claims<'a> {
        let survey = self.survey;
        let own = survey
            .cases
            .iter()
            .enumerate()
            .filter(|it| it.1.opcode == opcode);
        let marked = own.map(|(place, case)| {
            let marks = survey
                .kinds
                .iter()
                .map(|actions| holds(case, actions[place]));
            let types = &case.query.types[..opcode.type_count()];
            ((types, case.query.mem_type), (case.query, marks.collect()))
        });
        let mut claims = Vec::new();
        for ((types, _), accesses) in grouped(marked) {
            let clauses = access_clauses(opcode, &accesses).into_iter();
            claims.extend(
                clauses
                    .filter(|it| it.1.contains(&true))
                    .map(|it| (it, types)),
            );
        }
        claims
    }

    fn add_lines(&mut self, opcode: Opcode, keyword: &str, claims: Claims, guards: &mut Guards) {
        let case_count = self
            .survey
            .cases
            .iter()
            .filter(|it| it.opcode == opcode)
            .count();
        let mut lines = Vec::new();
        let samples = &self.survey.samples;
        let tested = claims.into_iter().filter_map(|((clause, marks), types)| {
            let test = self.tests.entry(marks).or_insert_with_key(|marks| {
                guards.test(&self.population, |place| marks[samples[place].kind])
            });
            Some(((clause, test.clone()?), types))
        });
        for ((clause, test), tuples) in grouped(tested) {
            let is_for_any =
                tuples[0].is_empty() || tuples.len() == case_count && case_count > MANY_CASES;
            let patterns = if is_for_any {
                Vec::new()
            } else {
                self.sets.patterns(&tuples)
            };
            let mut line = wrapped(&format!("    {keyword:<11}"), patterns, "        ")
                .trim_end()
                .to_owned();
            let condition = conjoined([&clause, &test]);
            if !condition.is_empty() {
                _ = write!(line, "  if {condition}");
            }
            lines.push((!test.is_empty(), line));
        }
        lines.sort_by_key(|line| line.0);
        self.lines
            .entry(opcode)
            .or_default()
            .extend(lines.into_iter().map(|line| line.1));
    }

    pub fn write(&self) -> String {
        let preamble = STRATEGIES
            .split("\n\n")
            .filter(|part| !is_block(part))
            .skip(2);
        let mut parts = vec![HEAD.to_owned(), self.sets.declarations()];
        parts.extend(preamble.map(|part| format!("{}\n", part.trim_end())));
        let blocks = self.lines.iter().filter(|block| !block.1.is_empty());
        for (lines, opcodes) in grouped(blocks.map(|(opcode, lines)| (lines, opcode.name()))) {
            parts.push(format!(
                "{} {{\n{}\n}}\n",
                wrapped("", opcodes, "    "),
                lines.join("\n")
            ));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}

fn is_block(part: &str) -> bool {
    part.starts_with("G_")
}

/// The lines of the opcode's block among the strategies.
fn strategy(opcode: Opcode) -> impl Iterator<Item = &'static str> {
    let blocks = STRATEGIES.split("\n\n").filter(|part| is_block(part));
    let mut blocks = blocks.filter_map(|block| block.split_once(" {\n"));
    let own = blocks.find(|(heading, _)| heading.split(", ").any(|name| name == opcode.name()));
    own.into_iter()
        .flat_map(|(_, body)| body.lines().take_while(|&line| line != "}"))
}

/// Not where LLVM's tables say more than its code does right.
fn is_trusted(survey: &Survey, case: &Case, action: u8) -> bool {
    use Opcode::*;
    let query = case.query;
    match case.opcode {
        // A target that says nothing of these has them legal at every size.
        Trunc | Anyext | Sext | Zext if case.main.is_scalar() => {
            case.main.bits() <= survey.pointers[0].bits()
        }
        // A bank selector has to guess whether these are of floats, and may crash where it guessed that they are not.
        Phi | Select | ImplicitDef if case.main.is_scalar() && query.types[0].is_scalar() => {
            query.types[0].bits() <= survey.pointers[0].bits()
        }
        // Some tables forget to ask what is counted.
        Cttz | CttzZeroUndef | Ctlz | CtlzZeroUndef | Ctpop => query.types[0] == query.types[1],
        // A target's own splitting may read past the end of the value.
        Load | Store | Sextload | Zextload => {
            action == LEGAL || 8 * query.mem_align >= query.mem_type.bits()
        }
        _ => true,
    }
}

/// What lines must ask, to be for just the marked ones of `accesses`. Those differ only in alignment and atomicity.
fn access_clauses(opcode: Opcode, accesses: &[(Query, Marks)]) -> Vec<(String, Marks)> {
    let (query, marks) = &accesses[0];
    if query.mem_type.is_none() {
        // A selector that knows no thread-local variables takes one for any other.
        let clause = if opcode == Opcode::GlobalValue {
            "!thread_local"
        } else {
            ""
        };
        return vec![(clause.to_owned(), marks.clone())];
    }
    let size = match query.mem_type == query.types[0] {
        true => "is_whole".to_owned(),
        false => format!("mem_bits == {}", query.mem_type.bits()),
    };
    let (atomic, plain): (Vec<_>, Vec<_>) = accesses.iter().partition(|it| it.0.atomic);
    let atomic = atomic.first().map(|it| &it.1);
    let is_atomic_alike = atomic.is_some() && atomic == plain.last().map(|it| &it.1);
    let mut clauses = Vec::new();
    for (place, (query, marks)) in plain.iter().enumerate() {
        // A line for this alignment is for all greater ones too.
        let is_new = place == 0 || plain[place - 1].1 != *marks;
        let holds_on = |sample: usize| plain[place..].iter().all(|it| it.1[sample]);
        let align = match query.mem_align {
            1 => String::new(),
            bytes if 8 * bytes == query.mem_type.bits() => "is_aligned".to_owned(),
            bytes => format!("mem_align >= {bytes}"),
        };
        if is_new {
            let kind = if is_atomic_alike { "" } else { "!atomic" };
            clauses.push((
                conjoined([&size, &align, kind]),
                (0..marks.len()).map(holds_on).collect(),
            ));
        }
    }
    if let Some(marks) = atomic.filter(|_| !is_atomic_alike) {
        clauses.push((
            conjoined([&size, if plain.is_empty() { "" } else { "atomic" }]),
            marks.clone(),
        ));
    }
    clauses
}

fn conjoined<const N: usize>(conditions: [&str; N]) -> String {
    let stated = Vec::from_iter(conditions.into_iter().filter(|it| !it.is_empty()));
    let enclosed = |condition: &&str| match stated.len() > 1 && condition.contains("||") {
        true => format!("({condition})"),
        false => (*condition).to_owned(),
    };
    Vec::from_iter(stated.iter().map(enclosed)).join(" && ")
}
