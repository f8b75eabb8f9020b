//! The lines of a body: block labels, successors, live-ins and bundles.

use super::{Parser, Result};
use crate::mir::{Block, BlockLiveIn, Inst, Name, Successor};
use crate::text::labels::{INLINE_ASM_TARGET, LANDING_PAD, has_attribute};
use crate::text::source::{Author, BlockSource};
use crate::text::successors;
use crate::text::yaml::decimal_or_hex;

impl Parser<'_, '_> {
    /// Reads lines up to the next that is indented no more than `top`.
    pub(super) fn body(&mut self, top: usize) -> Result<()> {
        let estimate = (self.bytes.len().saturating_sub(self.at)) / 36;
        self.reserve(estimate);
        self.function.insts.reserve(estimate);
        self.source.lines.reserve(estimate);
        self.function.operands.reserve(estimate * 3);
        let mut current: Option<(Block, usize)> = None;
        // Where the open bundle starts.
        let mut bundle = None;
        while self.at < self.bytes.len() {
            let line = self.at;
            self.eat("    ");
            self.blanks();
            match self.peek() {
                b'\n' => self.at += 1,
                b';' | b'#' => self.at = self.line_end(self.at) + 1,
                _ if self.at - line <= top => {
                    self.at = line;
                    break;
                }
                b'b' if self.sees("bb.") => {
                    self.close_block(current, bundle)?;
                    current = Some((self.label()?, self.function.insts.len()));
                }
                first => {
                    let Some((block, first_inst)) = current else {
                        return Err(self.expected("a block, such as `bb.0:`"));
                    };
                    let is_list = first == b's' && self.sees("successors:")
                        || first == b'l' && self.sees("liveins:");
                    if is_list && self.function.insts.len() > first_inst {
                        return self
                            .reject_rest("this list must come before the block's instructions");
                    } else if is_list && first == b's' {
                        self.successors(block)?;
                    } else if is_list {
                        self.live_ins(block)?;
                    } else {
                        match (first, bundle) {
                            (b'}', _) => {}
                            (_, Some(_)) => self.inst(true)?,
                            (_, None) => self.inst_by_shape()?,
                        }
                        if self.peek() != b'\n' {
                            self.braces(&mut bundle)?;
                        }
                    }
                    self.end_line("`,` or the end of the line")?;
                }
            }
        }
        self.close_block(current, bundle)
    }

    fn braces(&mut self, bundle: &mut Option<usize>) -> Result<()> {
        self.blanks();
        match (self.peek(), *bundle) {
            (b'{', None) => *bundle = Some(self.at),
            (b'}', Some(_)) => *bundle = None,
            (b'{', Some(_)) => {
                return Err(self.error(self.at..self.at + 1, "bundles cannot be nested"));
            }
            (b'}', None) => return Err(self.error(self.at..self.at + 1, "no bundle is open")),
            _ => return Ok(()),
        }
        self.at += 1;
        Ok(())
    }

    fn close_block(
        &mut self,
        current: Option<(Block, usize)>,
        bundle: Option<usize>,
    ) -> Result<()> {
        if let Some(at) = bundle {
            return Err(self.error(at..at + 1, "this bundle is never closed"));
        }
        if let Some((block, first)) = current {
            let insts = (first as u32..self.function.insts.len() as u32).map(Inst::from_u32);
            self.function.blocks[block].insts.extend(insts);
        }
        Ok(())
    }

    /// Reads `bb.N`.
    fn block_number(&mut self) -> Result<Block> {
        let start = self.at;
        self.at += "bb.".len();
        let number = self.id("a block number")?;
        if let Some(block) = self.reader.blocks.get(number) {
            return Ok(block);
        }
        let block = self.function.make_block();
        let source = &mut self.source;
        source.blocks.push(BlockSource {
            number,
            ..BlockSource::default()
        });
        source.free_block_number = source.free_block_number.max(number + 1);
        self.undefined_blocks.push(Some(start as u32));
        self.reader.blocks.insert(number, block);
        Ok(block)
    }

    /// Reads `%bb.N`, and the name that may follow.
    pub(super) fn block_reference(&mut self) -> Result<Block> {
        self.at += 1;
        let block = self.block_number()?;
        if self.peek() == b'.' {
            self.tidy = false;
            self.word();
        }
        Ok(block)
    }

    fn label(&mut self) -> Result<Block> {
        let start = self.at;
        let block = self.block_number()?;
        if self.undefined_blocks[block.as_u32() as usize]
            .take()
            .is_none()
        {
            return self.reject(
                start,
                format!("`{}` is defined twice", &self.text[start..self.at]),
            );
        }
        if !matches!(self.peek(), b'.' | b' ' | b'\t' | b'(' | b':') {
            return Err(self.expected("`:`"));
        }
        let label = self.opaque(b":")?;
        let words = self.source.slice(label);
        let data = &mut self.function.blocks[block];
        data.is_landing_pad = has_attribute(words, LANDING_PAD);
        data.is_inline_asm_target = has_attribute(words, INLINE_ASM_TARGET);
        self.source.blocks[block.as_u32() as usize].label = label;
        self.function.layout.push(block);
        self.expect_sign(":")?;
        self.end_line("the end of the line").map(|()| block)
    }

    fn successors(&mut self, block: Block) -> Result<()> {
        self.at += "successors:".len();
        self.blanks();
        self.source.blocks[block.as_u32() as usize].lists_successors = true;
        let mut list = std::mem::take(&mut self.function.blocks[block].successors);
        let mut more = !matches!(self.peek(), b'\n' | b';');
        while more {
            if !self.sees("%bb.") {
                return Err(self.expected("a block, such as `%bb.1`"));
            }
            let successor = self.block_reference()?;
            let probability = self.eat_sign("(").then(|| self.probability()).transpose()?;
            list.push(Successor::new(successor, probability));
            more = self.eat_sign(", ");
        }
        self.function.blocks[block].successors = list;
        Ok(())
    }

    fn probability(&mut self) -> Result<u32> {
        let start = self.at;
        let value = decimal_or_hex(self.word()).and_then(|value| u32::try_from(value).ok());
        let Some(value) = value else {
            return self.reject(start, "expected a probability of at most 32 bits");
        };
        self.close(")").map(|()| value)
    }

    /// llc keeps the probabilities that it wrote, but scales those that it reads.
    pub(super) fn normalize_probabilities(&mut self) {
        let is_llc = self.source.author != Author::Person;
        for block in self.function.blocks.values_mut() {
            if !is_llc || block.successors.iter().any(|it| it.probability.is_none()) {
                successors::normalize(&mut block.successors);
            }
        }
    }

    fn live_ins(&mut self, block: Block) -> Result<()> {
        self.at += "liveins:".len();
        self.blanks();
        let mut more = !matches!(self.peek(), b'\n' | b';');
        while more {
            if !(self.peek() == b'$' && self.is_word_byte(self.at + 1)) {
                return Err(self.expected("a physical register"));
            }
            let physical = Name::new(&self.word()[1..]);
            let lanes = self.eat(":").then(|| self.lane_mask()).transpose()?;
            self.function.blocks[block]
                .live_ins
                .push(BlockLiveIn { physical, lanes });
            more = self.eat_sign(", ");
        }
        Ok(())
    }

    fn lane_mask(&mut self) -> Result<u64> {
        let start = self.at;
        let mask = decimal_or_hex(self.word());
        mask.ok_or_else(|| self.error(start..self.at, "expected a lane mask of at most 64 bits"))
    }
}
