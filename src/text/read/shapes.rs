//! Lines that differ from an earlier one only in the numbers of their registers.
//!
//! Most lines of a large file do. Such a line's *shape* is its text without those numbers. The first line of a shape is
//! parsed and verified as any other; later ones take its result, as long as their registers have the same types.

use std::ops::Range;

use hashbrown::HashTable;

use super::{MAX_NUMBER, Parser};
use crate::mir::{Inst, InstData, Marks, Opcode, Operand, Spelling, Ty};
use crate::text::source::{Author, Line};

/// A longer line, or one with more registers, is seldom seen twice.
const MAX_WORDS: usize = 24;
const MAX_REGS: usize = 8;
/// With so many, all are forgotten, so that memory does not grow with the file.
const MAX_SHAPES: usize = 4096;

/// A line, taken apart into its shape and its numbers.
#[derive(Default)]
pub(super) struct Outline {
    /// The shape, in pieces of up to eight bytes. A piece ends early at a `%` or at the end of the line.
    words: [u64; MAX_WORDS],
    word_count: usize,
    hash: u64,
    numbers: [u32; MAX_REGS],
    reg_count: usize,
    /// Where the line starts, and then where each number ends.
    anchors: [u32; 1 + MAX_REGS],
    /// Where its line feed stands.
    end: usize,
}

struct Shape {
    hash: u64,
    words: Range<usize>,
    parts: Range<usize>,
    data: InstData,
    /// Only llc's own spelling of a float is copied to the output.
    has_float: bool,
}

/// One operand of a shape.
#[derive(Clone, Copy)]
enum Part {
    Reg {
        ty: Ty,
        spelling: Spelling,
        /// The line states the type.
        is_typed: bool,
    },
    Fixed(Operand),
}

#[derive(Default)]
pub(super) struct Shapes {
    table: HashTable<Shape>,
    words: Vec<u64>,
    parts: Vec<Part>,
    /// The line in hand.
    outline: Outline,
}

impl Outline {
    /// `None` for a line that has no shape, as one with a block or a named register.
    #[inline]
    fn scan(&mut self, bytes: &[u8], mut at: usize) -> Option<()> {
        let mut hash = 0u64;
        let mut reg_count = 0;
        self.anchors[0] = at as u32;
        for index in 0..MAX_WORDS {
            let mut word = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
            let stops = first_match(word, b'%') | first_match(word, b'\n');
            word &= stops ^ stops.wrapping_sub(1);
            self.words[index] = word;
            hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            if stops == 0 {
                at += 8;
                continue;
            }
            at += stops.trailing_zeros() as usize / 8;
            if bytes[at] == b'\n' {
                self.word_count = index + 1;
                self.hash = hash.rotate_left(32);
                self.reg_count = reg_count;
                self.end = at;
                return Some(());
            }
            (*self.numbers.get_mut(reg_count)?, at) = tidy_number(bytes, at + 1)?;
            reg_count += 1;
            self.anchors[reg_count] = at as u32;
        }
        None
    }

    fn words(&self) -> &[u64] {
        &self.words[..self.word_count]
    }
}

/// Its lowest set bit is the top bit of the first byte of `word` that is `byte`.
#[inline(always)]
fn first_match(word: u64, byte: u8) -> u64 {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let zero_where_equal = word ^ (EACH_BYTE * u64::from(byte));
    zero_where_equal.wrapping_sub(EACH_BYTE) & !zero_where_equal & (EACH_BYTE << 7)
}

/// A register's number as the printer would write it, and where that ends.
#[inline(always)]
fn tidy_number(bytes: &[u8], start: usize) -> Option<(u32, usize)> {
    const MAX_DIGITS: usize = MAX_NUMBER.ilog10() as usize;
    let text: &[u8; MAX_DIGITS] = bytes.get(start..)?.first_chunk()?;
    let mut number = 0;
    for (count, byte) in text.iter().enumerate() {
        if !byte.is_ascii_digit() {
            let is_tidy = count == 1 || count > 1 && text[0] != b'0';
            return is_tidy.then_some((number, start + count));
        }
        number = 10 * number + u32::from(byte - b'0');
    }
    None
}

impl Parser<'_, '_> {
    /// Reads an instruction that is in no bundle.
    #[inline]
    pub(super) fn inst_by_shape(&mut self) -> super::Result<()> {
        let has_shape = self
            .reader
            .shapes
            .outline
            .scan(self.bytes, self.at)
            .is_some();
        if !has_shape {
            return self.inst(false);
        }
        let first_operand = self.function.operands.len();
        match self.repeat_shape() {
            Repeat::Done => Ok(()),
            Repeat::Unfit => {
                self.function.operands.truncate(first_operand);
                self.inst(false)
            }
            Repeat::Unknown => {
                self.inst(false)?;
                self.learn_shape();
                Ok(())
            }
        }
    }

    #[inline]
    fn repeat_shape(&mut self) -> Repeat {
        let Shapes {
            table,
            words,
            parts,
            outline,
        } = &self.reader.shapes;
        let is_same = |shape: &Shape| {
            shape.hash == outline.hash && words[shape.words.clone()].iter().eq(outline.words())
        };
        let Some(shape) = table.find(outline.hash, is_same) else {
            return Repeat::Unknown;
        };
        let function = &mut self.function;
        if shape.has_float && self.source.author == Author::Person {
            return Repeat::Unfit;
        }
        let mut data = shape.data;
        data.origin = function.insts.next_key().into();
        data.first_operand = function.operands.len() as u32;
        let mut regs_seen = 0;
        for (index, &part) in (0..).zip(&parts[shape.parts.clone()]) {
            let operand = match part {
                Part::Reg {
                    ty,
                    spelling,
                    is_typed,
                } => {
                    let reg = self.reader.regs.reg(
                        outline.numbers[regs_seen],
                        function,
                        &mut self.source,
                    );
                    regs_seen += 1;
                    let known = &mut function.regs[reg];
                    if is_typed && known.ty.is_none() {
                        known.ty = ty;
                        known.spelling = spelling;
                    }
                    let contradicts_class = index < data.def_count && !known.class.is_none();
                    if known.ty != ty || known.spelling != spelling || contradicts_class {
                        return Repeat::Unfit;
                    }
                    reg.into()
                }
                Part::Fixed(operand) => operand,
            };
            function.operands.push(operand);
        }
        function.insts.push(data);
        self.source.lines.push(Line {
            position: self.at as u32,
            len: (outline.end - self.at) as u16,
            is_verified: true,
            ..Line::default()
        });
        self.at = outline.end;
        Repeat::Done
    }

    /// Remembers the line that was just parsed, if it is tidy and sound, and all of its result can be repeated.
    fn learn_shape(&mut self) {
        let inst = Inst::from_u32(self.function.insts.len() as u32 - 1);
        let data = self.function.insts[inst];
        let line = self.source.lines[inst.as_u32() as usize];
        let is_repeatable = line.len > 0
            && !line.needs_repair
            && self.at == self.reader.shapes.outline.end
            && data.opcode != Opcode::Target
            && line.trailer.is_none()
            && data.mem_count == 0;
        if !is_repeatable {
            return;
        }
        if self.reader.shapes.table.len() == MAX_SHAPES {
            self.reader.shapes.table.clear();
            self.reader.shapes.words.clear();
            self.reader.shapes.parts.clear();
        }
        let first_part = self.reader.shapes.parts.len();
        if self.add_parts(inst).is_none() || !self.function.has_sound_operands(inst) {
            return self.reader.shapes.parts.truncate(first_part);
        }
        let shapes = &mut self.reader.shapes;
        let first_word = shapes.words.len();
        shapes.words.extend_from_slice(shapes.outline.words());
        let is_float = |operand: &Operand| matches!(operand, Operand::Float { .. });
        let shape = Shape {
            hash: shapes.outline.hash,
            words: first_word..shapes.words.len(),
            parts: first_part..shapes.parts.len(),
            data,
            has_float: self.function.operands(inst).iter().any(is_float),
        };
        shapes.table.insert_unique(shape.hash, shape, |it| it.hash);
    }

    fn add_parts(&mut self, inst: Inst) -> Option<()> {
        let Shapes { parts, outline, .. } = &mut self.reader.shapes;
        let def_count = self.function.defs(inst).len();
        let mut regs_seen = 0;
        for (index, &operand) in self.function.operands(inst).iter().enumerate() {
            parts.push(match operand {
                Operand::Reg(reg, Marks::NONE) if regs_seen < outline.reg_count => {
                    regs_seen += 1;
                    let known = self.function.reg(reg);
                    let suffix = &self.bytes[outline.anchors[regs_seen] as usize..];
                    if known.ty.is_none() || index < def_count && !suffix.starts_with(b":_(") {
                        return None;
                    }
                    Part::Reg {
                        ty: known.ty,
                        spelling: known.spelling,
                        is_typed: index < def_count || suffix.starts_with(b"("),
                    }
                }
                Operand::Physical(..)
                | Operand::Intrinsic(_)
                | Operand::Imm(_)
                | Operand::Int { .. }
                | Operand::Float { .. }
                | Operand::Predicate(_) => Part::Fixed(operand),
                _ => return None,
            });
        }
        (regs_seen == outline.reg_count).then_some(())
    }
}

enum Repeat {
    Done,
    /// The shape is known, but this line's registers are of other types or classes.
    Unfit,
    Unknown,
}
