//! `calls.rules`: the calling convention, as a few calls show it that LLVM's translator has made.

use std::fmt::Write;

use itertools::Itertools;
use regex::Regex;

use super::guards::{Guards, Population};
use super::survey::Survey;
use super::{grouped, wrapped};
use crate::llvm::{LibraryFunction, Machine, Translated};
use crate::mir::Ty;

/// LLVM's number for C's convention.
pub(super) const C: u32 = 0;
/// More arguments than any machine has registers for.
const MANY: usize = 20;

/// What a `calls` block says.
#[derive(Clone, PartialEq)]
pub(super) struct Convention {
    /// Each without its arguments and results.
    before: Translated,
    call: Translated,
    after: Translated,
    integers: Registers,
    /// By their size, for those that are not passed as integers.
    floats: Vec<(Ty, Registers)>,
    are_floats_leading: bool,
    /// The bytes that even a call with no argument on the stack takes.
    stack_start: u32,
}

#[derive(Clone, PartialEq)]
struct Registers {
    arguments: Vec<String>,
    results: Vec<String>,
}

/// The calls that [`Convention::of`] reads, in LLVM IR.
pub(super) fn probes(word: Ty, convention: u32) -> String {
    let word = &*format!("i{}", word.bits());
    let signatures: [(&str, &[&str]); 5] = [
        (&format!("[2 x {word}]"), &[word]),
        ("void", &[word; MANY]),
        ("float", &["float"; MANY]),
        ("double", &["double"; MANY]),
        ("void", &["double", word]),
    ];
    let calls = signatures.map(|(result, arguments)| call(convention, result, arguments));
    calls.concat()
}

/// The calls that [`shows_even_pairs`] reads: of three words, and of a word and `pair`, which is two.
pub(super) fn pair_probe(word: Ty, pair: &str, convention: u32) -> String {
    let word = &*format!("i{}", word.bits());
    call(convention, "void", &[word; 3]) + &call(convention, "void", &[word, pair])
}

pub(super) fn shows_even_pairs(code: &[Translated]) -> bool {
    matches!(code, [_, words, _, _, paired, _, _] if paired.arguments.len() == 3 && words.arguments != paired.arguments)
}

fn call(convention: u32, result: &str, arguments: &[&str]) -> String {
    let arguments = arguments.iter().map(|ty| format!("{ty} poison")).join(", ");
    format!("call cc {convention} {result} @callee({arguments})\n")
}

impl Convention {
    /// `None` unless each call is one instruction between two frame pseudos, and `calls` can say where its values go.
    pub fn of(code: &[Translated]) -> Option<Convention> {
        let (sequences, [_return]) = code.as_chunks::<3>() else {
            return None;
        };
        let [one, words, singles, doubles, float_first] = sequences else {
            return None;
        };
        let call = bare(&one[1]);
        let is_direct = call.operands.iter().any(|it| it == "callee");
        let is_stated = !code.iter().flat_map(|it| &it.operands).any(|it| it == "?");
        // Some calls define the stack pointer too.
        let results_of = |call: &Translated| {
            let own = call
                .results
                .iter()
                .filter(|it| !words[1].results.contains(it));
            own.cloned().collect()
        };
        let integers = Registers {
            arguments: words[1].arguments.clone(),
            results: results_of(&one[1]),
        };
        if !is_direct || !is_stated || call.mask.is_empty() || integers.arguments.len() < 4 {
            return None;
        }
        let float_line = |(ty, call): (Ty, &Translated)| {
            let mut arguments = call.arguments.clone();
            arguments.retain(|it| !integers.arguments.contains(it));
            let results = results_of(call);
            (!arguments.is_empty()).then_some((ty, Registers { arguments, results }))
        };
        let floats = [(Ty::S32, &singles[1]), (Ty::S64, &doubles[1])];
        let floats = Vec::from_iter(floats.into_iter().filter_map(float_line));

        let has_doubles = floats.iter().any(|line| line.0 == Ty::S64);
        let place_of = |register| {
            integers
                .arguments
                .iter()
                .position(|it| Some(it) == register)
        };
        let after_double = place_of(float_first[1].arguments.last())?;
        let are_floats_leading = has_doubles && after_double > 0;
        // The library has functions of three floats, and one that found no register would go to the stack.
        let has_few = floats.iter().any(|line| line.1.arguments.len() < 3);
        if has_few && !are_floats_leading {
            return None;
        }
        let (before, stack_start) = frame_pseudo(&one[0], &words[0])?;
        Some(Convention {
            before,
            after: frame_pseudo(&one[2], &words[2])?.0,
            call,
            floats,
            are_floats_leading,
            stack_start,
            integers,
        })
    }

    pub fn has_words_as(&self, other: &Convention) -> bool {
        self.integers == other.integers
    }

    pub fn is_soft(&self) -> bool {
        self.floats.is_empty()
    }

    /// Its lines.
    fn write(&self, survey: &Survey) -> String {
        let mut text = String::new();
        let mut line = |keyword: &str, rest: &str| {
            _ = writeln!(text, "{}", format!("    {keyword:<12} {rest}").trim_end());
        };
        if self.call.operands.len() > 1 {
            line("operands", &self.call.operands.join(", "));
        }
        if !self.call.flags.is_empty() {
            line("symbol", &self.call.flags);
        }
        line("keeps", &self.call.mask);
        for (keyword, pseudo) in [("before", &self.before), ("after", &self.after)] {
            line(
                keyword,
                &format!("{} {}", pseudo.opcode, pseudo.operands.join(", ")),
            );
        }
        line("integers", &self.integers.spell());
        let leading = if self.are_floats_leading {
            " leading"
        } else {
            ""
        };
        for (ty, registers) in &self.floats {
            line(
                "floats",
                &format!("{}{leading}  if t0 == {ty}", registers.spell()),
            );
        }
        let soft = soft_functions(survey);
        if !self.is_soft() && !soft.is_empty() {
            line("soft_floats", &wrapped("", soft, "        "));
        }
        let slot = survey.word.bits() / 8;
        match self.stack_start {
            0 => line("stack", &format!("slot {slot}")),
            start => line("stack", &format!("slot {slot} from {start}")),
        }
        if survey.has_even_pairs {
            line("even_pairs", "");
        }
        if survey.word == Ty::S64 {
            line("sign_extend", "if t0 == s32");
        }
        text
    }
}

fn bare(instruction: &Translated) -> Translated {
    Translated {
        arguments: Vec::new(),
        results: Vec::new(),
        ..instruction.clone()
    }
}

/// The pseudo with `size` for the operand that differs between a small call and a large one, and the small one's size.
fn frame_pseudo(small: &Translated, large: &Translated) -> Option<(Translated, u32)> {
    let place = (small.operands.iter().zip(&large.operands)).position(|(a, b)| a != b)?;
    let mut pseudo = bare(small);
    let size = std::mem::replace(&mut pseudo.operands[place], "size".to_owned());
    Some((pseudo, size.parse().ok()?))
}

impl Registers {
    fn spell(&self) -> String {
        format!(
            "{} results {}",
            range(&self.arguments),
            self.results.join(", ")
        )
    }
}

/// `r0 .. r3`, if the names count up.
fn range(names: &[String]) -> String {
    let digits = Regex::new("[0-9]+").expect("the pattern is valid");
    let next = |name: &str| {
        let number: u32 = digits.find(name)?.as_str().parse().ok()?;
        Some(digits.replace(name, (number + 1).to_string()).into_owned())
    };
    let counts_up = names
        .windows(2)
        .all(|pair| next(&pair[0]).as_ref() == Some(&pair[1]));
    match names {
        [first, _, .., last] if counts_up => format!("{first} .. {last}"),
        _ => names.join(", "),
    }
}

/// Those of the compiler's runtime that `generic/library.rules` calls, and that mean the same under any of their names.
pub(super) fn runtime_functions(machine: &Machine) -> impl Iterator<Item = &LibraryFunction> {
    let names = "(mul|u?div)[sdt]i3|(add|sub|mul|div)[sd]f3|fix(uns)?[sd]f[sdt]i|float(un)?[sdt]i[sd]f|extendsfdf2|truncdfsf2|powi[sd]f2";
    let is_called = Regex::new(&format!("^__({names})$")).expect("the pattern is valid");
    (machine.library.iter()).filter(move |function| is_called.is_match(&function.usual))
}

/// In quotes, and as one prefix if they share their first word.
fn soft_functions(survey: &Survey) -> Vec<String> {
    let functions = runtime_functions(&survey.machine);
    let soft = functions.filter(|it| survey.soft_conventions.contains(&it.convention));
    let prefix_of = |name: &str| Some(name[..name.get(2..)?.find('_')? + 3].to_owned() + "*");
    let names = soft.map(|it| prefix_of(&it.name).unwrap_or_else(|| it.name.clone()));
    names.unique().map(|name| format!("\"{name}\"")).collect()
}

pub(super) fn write(survey: &Survey, guards: &mut Guards) -> String {
    let mut text =
        "# How gmir calls the library. On a subtarget that no block is for, it makes no call.\n"
            .to_owned();
    let all = Vec::from_iter(survey.samples.iter().chain(&survey.pic_samples));
    let population = Population::new(all.iter().copied());
    let mut blocks = String::new();
    let mut instructions = Vec::new();
    for (convention, _) in grouped(all.iter().flat_map(|it| &it.convention).map(|it| (it, ()))) {
        let has_it = |place: usize| all[place].convention.as_ref() == Some(convention);
        let Some(test) = guards.test(&population, has_it) else {
            continue;
        };
        let (opcode, lines) = (&convention.call.opcode, convention.write(survey));
        let condition = if test.is_empty() { "" } else { " if " };
        _ = write!(blocks, "\ncalls {opcode}{condition}{test} {{\n{lines}}}\n");
        instructions.extend([&convention.call, &convention.before, &convention.after]);
    }
    if blocks.is_empty() {
        return text;
    }
    text += "\n";
    for (_, same) in grouped(instructions.into_iter().map(|it| (&it.opcode, it))) {
        _ = write!(text, "instruction {}: none", same[0].opcode);
        for (keyword, registers) in [("reads", &same[0].reads), ("writes", &same[0].writes)] {
            if !registers.is_empty() {
                _ = write!(text, " {keyword} {}", registers.join(", "));
            }
        }
        text += "\n";
    }
    text += &blocks;
    let renamed = runtime_functions(&survey.machine).filter(|it| it.name != it.usual);
    for (place, function) in renamed.enumerate() {
        let gap = if place == 0 { "\n" } else { "" };
        _ = writeln!(
            text,
            "{gap}rename \"{}\" to \"{}\"",
            function.usual, function.name
        );
    }
    text
}
