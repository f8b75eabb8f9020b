//! The statements of a kernel. Each loop counts its trips, so that it ends.

use super::operations::value;
use super::writer::{Source, Writer};

const MAX_DEPTH: usize = 2;

/// Where a statement stands.
#[derive(Clone, Default)]
struct Place {
    depth: usize,
    /// The labels that it may jump to, as with `break`, `continue` or `goto`.
    exits: Vec<String>,
}

impl Place {
    fn inside(&self, more_exits: &[String]) -> Place {
        Place {
            depth: self.depth + 1,
            exits: [&self.exits, more_exits].concat(),
        }
    }
}

type Statement = fn(&mut Writer, &Place);

const PLAIN: [Statement; 6] = [assignment, assignment, assignment, assignment, output, jump];
const NESTING: [Statement; 6] = [branch, branch, repeat, repeat, switch, tangle];

pub fn body(writer: &mut Writer) {
    for _ in 0..writer.random.u32(2..4) {
        assignment(writer, &Place::default());
        writer.one_of(&NESTING)(writer, &Place::default());
        if writer.random.u32(..6) == 0 {
            exchange(writer);
        }
    }
}

fn statements(writer: &mut Writer, place: &Place) {
    for _ in 0..writer.random.u32(1..4) {
        let nests = place.depth < MAX_DEPTH && writer.random.u32(..4) == 0;
        writer.one_of(if nests { &NESTING } else { &PLAIN })(writer, place);
    }
}

fn assignment(writer: &mut Writer, _: &Place) {
    let ty = writer.any_type();
    let source = writer.any_source();
    assign_new(writer, source, ty);
}

fn assign_new(writer: &mut Writer, source: Source, ty: &'static str) {
    let value = value(writer, ty, source);
    writer.assign(source, ty, &value);
}

fn output(writer: &mut Writer, _: &Place) {
    let ty = writer.any_type();
    let source = writer.any_source();
    writer.output(source, ty);
}

/// The lanes pass words through LDS. All of them must reach the barriers.
fn exchange(writer: &mut Writer) {
    let barrier = "call void @llvm.amdgcn.s.barrier()";
    let word = value(writer, "i32", Source::Own);
    writer.line(&format!("store i32 {word}, ptr addrspace(3) %cell"));
    writer.line(barrier);
    let source = writer.any_source();
    let steps = "and i32 {i32}, 31; getelementptr i32, ptr addrspace(3) @lds, i32 %_; load i32, ptr addrspace(3) %_";
    let word = writer.compute(steps, source);
    writer.assign(source, "i32", &word);
    writer.line(barrier);
}

fn condition(writer: &mut Writer) -> String {
    let source = writer.one_of(&[Source::Fixed, Source::Common, Source::Own, Source::Own]);
    value(writer, "i1", source)
}

/// Begins the block `label`, which the one before falls into.
fn enter(writer: &mut Writer, label: &str) {
    writer.line(&format!("br label %{label}\n{label}:"));
}

fn jump_if(writer: &mut Writer, condition: &str, target: &str) {
    let next = writer.new_label();
    writer.line(&format!(
        "br i1 {condition}, label %{target}, label %{next}\n{next}:"
    ));
}

fn jump(writer: &mut Writer, place: &Place) {
    if let Some(exit) = writer.random.choice(&place.exits) {
        let condition = condition(writer);
        jump_if(writer, &condition, exit);
    }
}

fn branch(writer: &mut Writer, place: &Place) {
    let [otherwise, join] = [(); 2].map(|()| writer.new_label());
    let condition = condition(writer);
    jump_if(writer, &condition, &otherwise);
    statements(writer, &place.inside(&[]));
    writer.line(&format!("br label %{join}\n{otherwise}:"));
    if writer.random.bool() {
        statements(writer, &place.inside(&[]));
    }
    enter(writer, &join);
}

/// A case may leave, or fall into the next.
fn switch(writer: &mut Writer, place: &Place) {
    let [first, second, third, join] = [(); 4].map(|()| writer.new_label());
    let source = writer.any_source();
    let key = writer.compute("and i32 {i32}, 3", source);
    let cases = format!("i32 0, label %{first} i32 1, label %{second} i32 3, label %{third}");
    writer.line(&format!(
        "switch i32 {key}, label %{join} [{cases}]\n{first}:"
    ));
    for next in [&second, &third, &join] {
        writer.one_of(&PLAIN)(writer, place);
        let target = writer.one_of(&[next, &join]);
        writer.line(&format!("br label %{target}\n{next}:"));
    }
}

/// Adds one to the counter, and gives its old value.
fn count(writer: &mut Writer, counter: &str) -> String {
    let old = writer.compute(
        &format!("load i32, ptr addrspace(5) {counter}"),
        Source::Fixed,
    );
    let new = writer.compute(&format!("add i32 {old}, 1"), Source::Fixed);
    writer.line(&format!("store i32 {new}, ptr addrspace(5) {counter}"));
    old
}

/// The common word, and one more common variable, are uniform on each trip. After the loop, each lane has those of its last.
fn repeat(writer: &mut Writer, place: &Place) {
    let [head, latch, exit] = [(); 3].map(|()| writer.new_label());
    let source = writer.one_of(&[Source::Fixed, Source::Own, Source::Own]);
    let last_trip = writer.compute("and i32 {i32}, 3", source);
    let carried = writer.any_type();
    assign_new(writer, Source::Fixed, carried);
    let counter = writer.new_counter();

    enter(writer, &head);
    let trip = count(writer, &counter);
    writer.assign(Source::Common, "i32", &trip);
    assign_new(writer, Source::Common, carried);
    statements(writer, &place.inside(&[latch.clone(), exit.clone()]));

    enter(writer, &latch);
    let goes_on = writer.compute(&format!("icmp ult i32 {trip}, {last_trip}"), Source::Fixed);
    jump_if(writer, &goes_on, &head);
    enter(writer, &exit);
}

/// A cycle with two entries, which is irreducible.
fn tangle(writer: &mut Writer, place: &Place) {
    let [top, middle] = [(); 2].map(|()| writer.new_label());
    let counter = writer.new_counter();
    let skips = condition(writer);
    jump_if(writer, &skips, &middle);
    for label in [&top, &middle] {
        enter(writer, label);
        statements(writer, &place.inside(&[]));
    }
    let trip = count(writer, &counter);
    let wants_more = condition(writer);
    let steps = format!("icmp ult i32 {trip}, 2; and i1 %_, {wants_more}");
    let goes_on = writer.compute(&steps, Source::Fixed);
    jump_if(writer, &goes_on, &top);
}
