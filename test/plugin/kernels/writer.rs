//! Writes one kernel of LLVM IR. It has two variables of each type: one that is often uniform, and one for each lane.

use std::collections::BTreeSet;

use fastrand::Rng;

/// Each type, and how its first value is made of a word `W`.
const TYPES: [(&str, &str); 10] = [
    ("i1", "trunc i32 W to i1"),
    ("i8", "trunc i32 W to i8"),
    ("i16", "trunc i32 W to i16"),
    ("i32", "mul i32 W, 77"),
    ("i64", "sext i32 W to i64; mul i64 %_, 40000000007"),
    ("half", "trunc i32 W to i8; sitofp i8 %_ to half"),
    ("float", "sitofp i32 W to float"),
    ("double", "uitofp i32 W to double"),
    ("<2 x i16>", "bitcast i32 W to <2 x i16>"),
    (
        "<4 x i32>",
        "insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 W, i32 2",
    ),
];

/// The inputs are constant. Each lane has a row of the output to itself, and a word of LDS.
const ENTRY: &str = "\
%below = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %below)
  %row = getelementptr [128 x <4 x i32>], ptr addrspace(1) %out, i32 %lane
  %cell = getelementptr i32, ptr addrspace(3) @lds, i32 %lane";

/// Where an operand may come from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Source {
    /// Never assigned again, and so uniform everywhere.
    Fixed,
    /// Made of uniform values. It differs between lanes only once they have gone different ways.
    Common,
    Own,
}

const SOURCES: [Source; 3] = [Source::Fixed, Source::Common, Source::Own];

pub struct Writer {
    pub random: Rng,
    lines: Vec<String>,
    labels: usize,
    /// The columns of a lane's row that are taken. The first is for atomics.
    columns: usize,
    /// The variables whose last values are the kernel's results.
    assigned: BTreeSet<(Source, &'static str)>,
    /// Besides flags and words, a kernel assigns only these, so that its statements feed each other.
    favorite_types: [&'static str; 2],
}

impl Writer {
    pub fn new(mut random: Rng) -> Writer {
        let favorite_types = [(); 2].map(|()| TYPES[random.usize(..TYPES.len())].0);
        let mut writer = Writer {
            random,
            lines: vec![ENTRY.to_owned()],
            labels: 0,
            columns: 1,
            assigned: BTreeSet::new(),
            favorite_types,
        };
        for source in SOURCES {
            for (ty, conversion) in TYPES {
                writer.declare(source, ty, conversion);
            }
        }
        writer
    }

    fn declare(&mut self, source: Source, ty: &str, conversion: &str) {
        let base = if source == Source::Own { "%lane" } else { "0" };
        let offset = self.random.u32(..64);
        let steps = format!(
            "add i32 {base}, {offset}; getelementptr i32, ptr addrspace(1) %in, i32 %_; load i32, ptr addrspace(1) %_"
        );
        let word = self.compute(&steps, source);
        let value = self.compute(&conversion.replace('W', &word), source);
        let variable = variable(source, ty);
        self.line(&format!("{variable} = alloca {ty}, addrspace(5)"));
        self.line(&format!("store {ty} {value}, ptr addrspace(5) {variable}"));
    }

    pub fn finish(mut self, name: &str) -> String {
        for (source, ty) in std::mem::take(&mut self.assigned) {
            self.output(source, ty);
        }
        let parameters = "ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out";
        let body = self.lines.join("\n  ");
        format!("define amdgpu_kernel void @{name}({parameters}) {{\n  {body}\n  ret void\n}}\n")
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn any_type(&mut self) -> &'static str {
        let [first, second] = self.favorite_types;
        self.one_of(&["i1", "i32", first, second])
    }

    pub fn any_source(&mut self) -> Source {
        self.one_of(&SOURCES)
    }

    pub fn line(&mut self, text: &str) {
        self.lines.push(text.to_owned());
    }

    pub fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("b{}", self.labels)
    }

    /// A word of its own, which starts at zero here.
    pub fn new_counter(&mut self) -> String {
        let counter = format!("%counter.{}", self.new_label());
        self.lines[0] += &format!("\n  {counter} = alloca i32, addrspace(5)");
        self.line(&format!("store i32 0, ptr addrspace(5) {counter}"));
        counter
    }

    fn named(&mut self, instruction: &str) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(&format!("{name} = {instruction}"));
        name
    }

    pub fn read(&mut self, source: Source, ty: &str) -> String {
        self.named(&format!(
            "load {ty}, ptr addrspace(5) {}",
            variable(source, ty)
        ))
    }

    /// Writes instructions that `;` separates, and gives the last result.
    /// In them, `%_` is the result before, and `{i32}` a word that is no more divergent than `limit`.
    pub fn compute(&mut self, steps: &str, limit: Source) -> String {
        let mut result = String::new();
        for step in steps.split("; ") {
            let mut instruction = step.replace("%_", &result);
            while let Some((before, rest)) = instruction.split_once('{') {
                let (ty, after) = rest.split_once('}').unwrap();
                let source = self.one_of(&[Source::Fixed, Source::Common, limit, limit]);
                let operand = self.read(source.min(limit), ty);
                instruction = format!("{before}{operand}{after}");
            }
            result = self.named(&instruction);
        }
        result
    }

    /// A value of fixed operands goes to the common variable.
    pub fn assign(&mut self, source: Source, ty: &'static str, value: &str) {
        let source = source.max(Source::Common);
        self.assigned.insert((source, ty));
        self.line(&format!(
            "store {ty} {value}, ptr addrspace(5) {}",
            variable(source, ty)
        ));
    }

    /// Stores a variable in the lane's row.
    pub fn output(&mut self, source: Source, ty: &str) {
        let value = self.read(source, ty);
        let column = self.columns;
        self.columns += 1;
        let place = self.named(&format!(
            "getelementptr <4 x i32>, ptr addrspace(1) %row, i32 {column}"
        ));
        self.line(&format!("store {ty} {value}, ptr addrspace(1) {place}"));
    }
}

fn variable(source: Source, ty: &str) -> String {
    format!("%\"{source:?} {ty}\"")
}
