//! Shrinks a file to a few instructions in one function, for as long as it stays interesting.
//!
//! Each kind of edit is tried on ever smaller runs of the places where it applies. An edit is kept only if the function
//! still verifies and has become smaller, which is why the search ends.

mod blocks;
mod instructions;

use instructions::{Orphans, StandIn};

use crate::mir::{Function, Opcode, Operand};
use crate::pipeline::Pipeline;
use crate::text::{File, Key, Style};

/// The smallest `.mir` text found for which `is_interesting` holds; `None` if it does not hold for `file` itself.
pub fn reduce(
    pipeline: &Pipeline,
    file: &File,
    mut is_interesting: impl FnMut(&str) -> bool,
) -> Option<String> {
    let mut holds = |file: &File| is_interesting(&file.print(Style::Simplified));
    let mut file = Some(file.clone()).filter(|file| holds(file))?;
    in_runs(
        &mut file,
        |file| (0..file.functions.len()).collect(),
        |file, run: &[usize]| {
            let mut smaller = file.clone();
            smaller.functions.drain(run[0]..=run[run.len() - 1]);
            Some(smaller).filter(|smaller| !smaller.functions.is_empty() && holds(smaller))
        },
    );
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
    let plain = file.print(Style::Simplified);
    let tidy = tidied(&file);
    Some(if is_interesting(&tidy) { tidy } else { plain })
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
        self.tidy(
            |function| function.insts().collect(),
            |function, insts| {
                insts
                    .iter()
                    .for_each(|&inst| instructions::strip(function, inst))
            },
        );
        self.tidy(whole, |function, _| blocks::forget_names(function));
        self.tidy(whole, |function, _| blocks::prune_live_ins(function));
        self.tidy(
            |_| Key::ALL[1..].to_vec(),
            |function, keys| {
                keys.iter().for_each(|&key| function.remove_section(key));
            },
        );
    }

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
        in_runs(
            &mut self.file,
            |file| places(&file.functions[index]),
            |file, run| {
                let mut function = file.functions[index].clone();
                edit(&mut function, run);
                function.origin.retyped = true;
                if !is_better(&file.functions[index], &function) || function.verify().is_err() {
                    return None;
                }
                let mut smaller = file.clone();
                smaller.functions[index] = function;
                holds(&smaller).then_some(smaller)
            },
        )
    }
}

/// Blocks, then instructions that do something, then all instructions, then operands.
fn size(function: &Function) -> [usize; 4] {
    let working = function
        .insts()
        .filter(|&inst| !instructions::is_scaffolding(function, inst))
        .count();
    let is_defined = |&inst: &_| function.inst(inst).opcode != Opcode::ImplicitDef;
    let operands = function
        .insts()
        .filter(is_defined)
        .map(|inst| function.operands(inst).len())
        .sum();
    [
        function.layout().len(),
        working,
        function.insts().count(),
        operands,
    ]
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
    let mut candidates = [String::new(), format!("{triple}{stubs}...\n")]
        .into_iter()
        .map(|module_text| File {
            module_text,
            ..file.clone()
        });
    if let Some(smaller) = candidates
        .find(|smaller| smaller.module_text.len() < file.module_text.len() && holds(smaller))
    {
        *file = smaller;
    }
}

/// With registers and blocks numbered in order, and none of the keys that a reader works out by itself.
fn tidied(file: &File) -> String {
    let mut file = file.clone();
    for function in file
        .functions
        .iter_mut()
        .filter(|function| function.regs.values().all(|reg| !reg.in_header))
    {
        let mut numbers = vec![None; function.reg_count()];
        let mentioned = function
            .insts()
            .flat_map(|inst| function.operands(inst))
            .filter_map(|operand: &Operand| operand.reg());
        let mut next = 0..;
        mentioned.for_each(|reg| {
            _ = numbers[reg.as_u32() as usize].get_or_insert_with(|| next.next().unwrap_or(0))
        });
        function.origin.reg_numbers = numbers
            .into_iter()
            .map(|number| number.or_else(|| next.next()).unwrap_or(0))
            .collect();
        for (number, &block) in (0..).zip(&function.layout) {
            function.origin.blocks[block.as_u32() as usize].number = number;
        }
        function.origin.retyped = true;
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
        keys.iter().any(|key| line.starts_with(key))
            || line.starts_with("  - { id: ") && line.contains(", class: ") && line.ends_with('}')
    };
    file.print(Style::Simplified)
        .lines()
        .filter(|line| !is_inferred(line))
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
