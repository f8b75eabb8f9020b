//! Shrinks a file to a few instructions in one function, for as long as it stays interesting.
//!
//! Each kind of edit is tried on ever smaller runs of the places where it applies. An edit is kept only if the function
//! still verifies and has become smaller, which is why the search ends.

mod blocks;
mod instructions;

use instructions::{Orphans, StandIn};
use itertools::Itertools;

use crate::mir::{Function, Inst, Opcode};
use crate::pipeline::Pipeline;
use crate::text::{File, Key, Style};

/// The smallest `.mir` text found for which `is_interesting` holds; `None` if it does not hold for `file` itself.
pub fn reduce(
    pipeline: &Pipeline,
    file: &File,
    mut is_interesting: impl FnMut(&str) -> bool,
) -> Option<String> {
    let mut holds = |file: &File| is_interesting(&file.print(Style::Simplified));
    if !holds(file) {
        return None;
    }
    let mut file = file.clone();
    let indices = |file: &File| (0..file.functions.len()).collect();
    let without_functions = |file: &File, run: &[usize]| {
        let mut smaller = file.clone();
        smaller.functions.drain(run[0]..=run[run.len() - 1]);
        (!smaller.functions.is_empty() && holds(&smaller)).then_some(smaller)
    };
    in_runs(&mut file, indices, without_functions);
    for index in 0..file.functions.len() {
        let mut reducer = Reducer {
            file: file.clone(),
            index,
            holds: &mut holds,
        };
        reducer.run();
        file = reducer.file;
    }
    drop_module(pipeline, &mut file, &mut holds);
    let tidy = tidied(&file);
    if is_interesting(&tidy) {
        Some(tidy)
    } else {
        Some(file.print(Style::Simplified))
    }
}

/// Tries `attempt` on all places, then on halves, and so on down to single ones. True if any attempt succeeded.
fn in_runs<S, P>(
    state: &mut S,
    places: impl Fn(&S) -> Vec<P>,
    mut attempt: impl FnMut(&S, &[P]) -> Option<S>,
) -> bool {
    let mut all = places(state);
    let mut changed = false;
    let mut size = all.len();
    while size > 0 {
        // From the end, so that a success leaves the places still to be tried where they were.
        let mut end = all.len();
        while end > 0 {
            let start = end.saturating_sub(size);
            if let Some(smaller) = attempt(state, &all[start..end]) {
                *state = smaller;
                changed = true;
                all = places(state);
            }
            end = start.min(all.len());
        }
        size = if size == 1 { 0 } else { size.div_ceil(2) };
    }
    changed
}

/// Shrinks the function at `index` of `file`.
struct Reducer<'a> {
    file: File,
    index: usize,
    holds: &'a mut dyn FnMut(&File) -> bool,
}

impl Reducer<'_> {
    fn run(&mut self) {
        if self.file.functions[self.index].layout().is_empty() {
            return;
        }
        let whole = |_: &Function| vec![()];
        let mut changed = true;
        while changed {
            changed = self.shrink(whole, |function, _| blocks::flatten(function));
            for way in [0, 1] {
                changed |= self.shrink(blocks::forks, |function, forks| {
                    blocks::choose_way(function, forks, way)
                });
            }
            changed |= self.shrink(blocks::joinable, blocks::join);
            for stand_in in [StandIn::Operand, StandIn::Input, StandIn::Undefined] {
                for orphans in [Orphans::Unused, Orphans::KeptAlive] {
                    changed |= self.shrink(instructions::removable, |function, doomed| {
                        instructions::remove(function, doomed, stand_in, orphans)
                    });
                }
            }
            changed |= self.shrink(
                instructions::implicit_operands,
                instructions::remove_operands,
            );
        }
        let strip_each = |function: &mut Function, insts: &[Inst]| {
            for &inst in insts {
                instructions::strip(function, inst);
            }
        };
        self.tidy(|function| function.insts().collect(), strip_each);
        self.tidy(whole, |function, _| blocks::forget_names(function));
        self.tidy(whole, |function, _| blocks::prune_live_ins(function));
        let remove_each = |function: &mut Function, keys: &[Key]| {
            for &key in keys {
                function.remove_section(key);
            }
        };
        // The first key is the name.
        self.tidy(|_| Key::ALL[1..].to_vec(), remove_each);
    }

    /// For edits that take code away. True if any was kept.
    fn shrink<P>(
        &mut self,
        places: impl Fn(&Function) -> Vec<P>,
        edit: impl Fn(&mut Function, &[P]),
    ) -> bool {
        self.edit(places, edit, |old, new| size(new) < size(old))
    }

    /// For edits that drop details, and can be made only once.
    fn tidy<P>(
        &mut self,
        places: impl Fn(&Function) -> Vec<P>,
        edit: impl Fn(&mut Function, &[P]),
    ) {
        let text =
            |function: &Function| crate::text::print_function(function, Style::Simplified).len();
        self.edit(places, edit, |old, new| text(new) < text(old));
    }

    fn edit<P>(
        &mut self,
        places: impl Fn(&Function) -> Vec<P>,
        edit: impl Fn(&mut Function, &[P]),
        is_better: impl Fn(&Function, &Function) -> bool,
    ) -> bool {
        let index = self.index;
        let holds = &mut self.holds;
        let attempt = |file: &File, run: &[P]| {
            let mut function = file.functions[index].clone();
            edit(&mut function, run);
            // The printer must not copy any line of the source.
            function.has_retyped_regs = true;
            if !is_better(&file.functions[index], &function) || function.verify().is_err() {
                return None;
            }
            let mut smaller = file.clone();
            smaller.functions[index] = function;
            holds(&smaller).then_some(smaller)
        };
        in_runs(&mut self.file, |it| places(&it.functions[index]), attempt)
    }
}

/// Ordered by its first field that differs.
#[derive(Default, PartialEq, PartialOrd)]
struct Size {
    blocks: usize,
    working_instructions: usize,
    instructions: usize,
    /// An undefined value has none, so it is smaller than a copy.
    operands: usize,
}

fn size(function: &Function) -> Size {
    let mut size = Size {
        blocks: function.layout().len(),
        ..Size::default()
    };
    for inst in function.insts() {
        size.instructions += 1;
        if !instructions::is_scaffolding(function, inst) {
            size.working_instructions += 1;
        }
        if function.opcode(inst) != Opcode::ImplicitDef {
            size.operands += function.operands(inst).len();
        }
    }
    size
}

/// Without the module if that will do; otherwise with just the functions that are left, where `.mir` allows it.
fn drop_module(pipeline: &Pipeline, file: &mut File, holds: &mut dyn FnMut(&File) -> bool) {
    let triple = format!(
        "--- |\n  target triple = \"{}\"\n",
        pipeline.subtarget().triple().escape_default()
    );
    let stubs: String = file
        .functions
        .iter()
        .map(|function| format!("  define void @{:?}() {{ unreachable }}\n", function.name()))
        .collect();
    for module_text in [String::new(), format!("{triple}{stubs}...\n")] {
        let smaller = File {
            module_text,
            ..file.clone()
        };
        if smaller.module_text.len() < file.module_text.len() && holds(&smaller) {
            *file = smaller;
            return;
        }
    }
}

/// Numbers the blocks in layout order, and the registers in the order of their first mention.
fn renumber(function: &mut Function) {
    let operands = function.insts().flat_map(|inst| function.operands(inst));
    let mentioned = operands.filter_map(|operand| operand.reg());
    let mut numbers = vec![0; function.reg_count()];
    for (reg, number) in mentioned.chain(function.regs.keys()).unique().zip(0..) {
        numbers[reg.as_u32() as usize] = number;
    }
    function.renumber(numbers);
}

/// With registers and blocks numbered in order, and none of the keys that a reader works out by itself.
fn tidied(file: &File) -> String {
    let mut file = file.clone();
    for function in &mut file.functions {
        // The header's text names registers by their old numbers.
        if function.regs.values().all(|reg| !reg.in_header) {
            renumber(function);
        }
    }
    let is_inferred = |line: &&str| {
        let keys = [
            "alignment:       1",
            "noPhis:",
            "isSSA:",
            "noVRegs:",
            "hasFakeUses:",
            "registers:",
            "machineFunctionInfo: {}",
        ];
        let is_register =
            line.starts_with("  - { id: ") && line.contains(", class: ") && line.ends_with('}');
        is_register || keys.iter().any(|key| line.starts_with(key))
    };
    file.print(Style::Simplified)
        .lines()
        .filter(|line| !is_inferred(line))
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
