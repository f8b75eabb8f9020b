//! Putting one word together with shifts, masks and ors, and leaving out the masks that known bits make needless.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::legalize::Builder;
use crate::legalize::view::{Fill, Slice, Source, ZERO, low_mask};
use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Predicate, Reg, Ty};

use crate::rules::Preference;

/// Bits that one shift of one word brings to their places.
#[derive(Clone, Copy)]
struct Term {
    word: Reg,
    /// To the left; negative to the right.
    shift: i32,
    /// Their places in the result.
    places: u64,
}

type Terms = SmallVec<[Term; 4]>;

fn shifted(bits: u64, shift: i32) -> u64 {
    if shift >= 0 {
        bits << shift
    } else {
        bits >> -shift
    }
}

fn add_term(terms: &mut Terms, term: Term) {
    match terms
        .iter_mut()
        .find(|other| (other.word, other.shift) == (term.word, term.shift))
    {
        Some(other) => other.places |= term.places,
        None => terms.push(term),
    }
}

impl Builder<'_> {
    pub(super) fn assemble_word(&mut self, ty: Ty, slices: &[Slice]) -> Option<Reg> {
        if let Some(extended) = self.extend_in_place(ty, slices) {
            return Some(extended);
        }
        let mut ones = 0;
        let mut undefined = 0;
        for slice in slices {
            match slice.source {
                Source::Constant(value) => ones |= value << slice.start,
                Source::Undefined => undefined |= low_mask(slice.len) << slice.start,
                _ => {}
            }
        }
        if let Some(packed) = self.pack_halves(ty, slices) {
            return Some(packed);
        }
        let terms = self.terms(ty, slices, undefined)?;
        if let Some(funnelled) = self.funnel(ty, &terms, undefined) {
            return Some(funnelled);
        }
        let mut sum = None;
        for term in terms {
            let placed = self.place(ty, term, undefined | ones);
            sum = Some(sum.map_or(placed, |sum| self.emit_real(Or, ty, &[placed, sum])));
        }
        match sum {
            Some(sum) if ones == 0 => Some(sum),
            Some(sum) => Some(self.with_constant(Or, sum, self.shortest(ty, ones, undefined))),
            None => self.try_artifact(Constant, ty, &[Operand::int(ty.bits(), ones as i64)]),
        }
    }

    /// The commonest word has one term: the low bits of another, with their sign or with zeros above.
    fn extend_in_place(&mut self, ty: Ty, slices: &[Slice]) -> Option<Reg> {
        let &[low, high] = slices else { return None };
        let Source::Bits { reg: word, at: 0 } = low.source else {
            return None;
        };
        let term = Term {
            word,
            shift: 0,
            places: low_mask(low.len),
        };
        match high.source {
            _ if self.ty(word) != ty => None,
            ZERO => Some(self.place(ty, term, 0)),
            Source::Sign { reg, at } if (reg, at + 1) == (word, low.len) => {
                Some(self.signed_field(word, 0, low.len))
            }
            _ => None,
        }
    }

    /// `constant`, whose `free` bits may be anything. Where immediates are signed, those at the top repeat the sign.
    fn shortest(&self, ty: Ty, constant: u64, free: u64) -> u64 {
        let all = low_mask(ty.bits());
        let Some(sign) = (all & !free).checked_ilog2() else {
            return constant;
        };
        if self.subtarget.prefers(Preference::SignedConstants) && constant >> sign & 1 == 1 {
            constant | all & !low_mask(sign)
        } else {
            constant
        }
    }

    /// Two registers of half the size make a vector in one step, where there is one.
    fn pack_halves(&mut self, ty: Ty, slices: &[Slice]) -> Option<Reg> {
        let half = Ty::scalar(ty.bits() / 2);
        let whole = |slice: &Slice| match slice.source {
            Source::Bits { reg, at: 0 } if self.ty(reg) == half && slice.len == half.bits() => {
                Some(reg)
            }
            _ => None,
        };
        let [low, high] = slices else { return None };
        let halves = [whole(low)?, whole(high)?];
        let pair = Ty::vector(2, half);
        let is_preferred = self.subtarget.prefers(Preference::PackByVector) && !self.is_big_endian;
        (is_preferred
            && self.is_legal(BuildVector, &[pair, half])
            && self.is_legal(Bitcast, &[ty, pair]))
        .then(|| {
            let packed = self.emit_real(BuildVector, pair, &halves);
            self.emit_real(Bitcast, ty, &[packed])
        })
    }

    fn terms(&mut self, ty: Ty, slices: &[Slice], undefined: u64) -> Option<Terms> {
        let mut terms = Terms::new();
        let size = ty.bits();
        let mut slices = slices.iter().peekable();
        while let Some(slice) = slices.next() {
            match slice.source {
                Source::Bits { reg, at } => {
                    let sign = slices.next_if(|next| {
                        next.source
                            == Source::Sign {
                                reg,
                                at: at + slice.len - 1,
                            }
                    });
                    let mut done = 0;
                    while done < slice.len {
                        let start = slice.start + done;
                        let left = slice.len - done;
                        let above = low_mask(size) & !low_mask(start + left);
                        let fill = if above & !undefined == 0
                            || self.has_stray_bits(reg, at + slice.len, sign.is_some())
                        {
                            Fill::Any
                        } else {
                            Fill::of_sign(sign.is_some())
                        };
                        let (mut word, mut from) = match self.lane_as_word(reg, at + done, left, ty)
                        {
                            Some(found) => found,
                            None => self.word_holding(reg, at + done, ty, fill)?,
                        };
                        let mut len =
                            left.min(size - from)
                                .min(self.contiguous_bits(reg, at + done, ty));
                        done += len;
                        if let Some(sign) = sign.filter(|_| done == slice.len) {
                            word = self.signed_field(word, from, len);
                            from = 0;
                            len += sign.len;
                        }
                        add_term(
                            &mut terms,
                            Term {
                                word,
                                shift: start as i32 - from as i32,
                                places: low_mask(len) << start,
                            },
                        );
                    }
                }
                Source::Sign { reg, at } => {
                    let (word, from) = self.word_holding(reg, at, ty, Fill::Sign)?;
                    // A single copy of the bit need not be spread first.
                    let (word, shift) = match slice.len {
                        1 => (word, slice.start as i32 - from as i32),
                        _ => (self.signed_field(word, from, 1), 0),
                    };
                    let places = low_mask(slice.len) << slice.start;
                    add_term(
                        &mut terms,
                        Term {
                            word,
                            shift,
                            places,
                        },
                    );
                }
                _ => {}
            }
        }
        Some(terms)
    }

    /// The lane of half a `word` that holds these bits of a vector register, with zeros above it. That needs no mask.
    fn lane_as_word(&mut self, reg: Reg, at: u32, len: u32, word: Ty) -> Option<(Reg, u32)> {
        let vector = self.ty(reg);
        let is_in_lane = word == Ty::S64
            && vector.is_vector()
            && vector.lane() == Ty::S32
            && at % 32 + len <= 32;
        if !is_in_lane || self.subtarget.word() != word || !self.is_legal(Zext, &[word, Ty::S32]) {
            return None;
        }
        let lane = self.part_of(reg, at - at % 32, Ty::S32)?;
        Some((self.try_artifact(Zext, word, &[lane])?, at % 32))
    }

    /// Whether the bits of `reg` from `end` up are not known to extend those below, so that they must be replaced anyway.
    fn has_stray_bits(&mut self, reg: Reg, end: u32, is_signed: bool) -> bool {
        let ty = self.ty(reg);
        if !ty.is_scalar() || ty.bits() > 64 || end >= ty.bits() {
            return false;
        }
        let known = self.known(reg);
        match is_signed {
            true => known.signed_bits > end,
            false => known.ones >> end != 0,
        }
    }

    /// How many bits of `reg` from `at` up are sure to come in one word: a vector may be reached only lane by lane.
    fn contiguous_bits(&mut self, reg: Reg, at: u32, word: Ty) -> u32 {
        let ty = self.ty(reg);
        let words = Ty::vector(ty.bits() / word.bits(), word);
        let comes_in_words = !ty.is_vector()
            || (words.bits() == ty.bits()
                && self.can_emit(
                    if words == word {
                        Bitcast
                    } else {
                        UnmergeValues
                    },
                    &[word, ty],
                ));
        if comes_in_words {
            u32::MAX
        } else {
            ty.lane_bits() - at % ty.lane_bits()
        }
    }

    /// The top of one word below the bottom of another is one funnel shift.
    fn funnel(&mut self, ty: Ty, terms: &[Term], undefined: u64) -> Option<Reg> {
        let &[low, high] = terms else { return None };
        let is_funnel = low.shift < 0
            && high.shift == ty.bits() as i32 + low.shift
            && low.places | high.places | undefined == low_mask(ty.bits());
        (is_funnel && self.is_legal(Fshr, &[ty, ty])).then(|| {
            let amount = self.constant(ty, (-low.shift).into());
            self.emit_real(Fshr, ty, &[high.word, low.word, amount])
        })
    }

    /// The term's bits in their places, with zeros elsewhere except where `free` says that it does not matter.
    fn place(&mut self, ty: Ty, term: Term, free: u64) -> Reg {
        let Term {
            word,
            shift,
            places,
        } = term;
        let must_be_zero = low_mask(ty.bits()) & !places & !free;
        // Bits that may be set, and would land where zeros must be.
        let stray = shifted(self.known(word).ones, shift) & must_be_zero;
        if stray != 0
            && self.subtarget.prefers(Preference::SelectForTruth)
            && let Some(chosen) = self.place_truth(ty, term)
        {
            return chosen;
        }
        let opcode = if shift > 0 { Shl } else { Lshr };
        if stray == 0 || self.extend_load(word, Zextload, shifted(stray, -shift)) {
            return self.shift_real(opcode, word, shift.unsigned_abs());
        }
        // A mask of the lowest bits is likely to be shared; failing that, so is a mask of the places.
        if shift == 0 || shift > 0 && (places >> shift) & 1 == 1 {
            let mask = match shift {
                0 => self.shortest(ty, places, free),
                _ => places >> shift,
            };
            let masked = self.with_constant(And, word, mask);
            return self.shift_real(Shl, masked, shift.unsigned_abs());
        }
        if shift < 0 && places == low_mask(places.count_ones()) && self.is_legal(Ubfx, &[ty, ty]) {
            return self.bit_field(Ubfx, word, shift.unsigned_abs(), places.count_ones());
        }
        let moved = self.shift_real(opcode, word, shift.unsigned_abs());
        self.with_constant(And, moved, places)
    }

    /// An extended truth value is a choice between two constants, and still is once it is shifted and masked.
    fn place_truth(&mut self, ty: Ty, term: Term) -> Option<Reg> {
        let def = self.workspace.values[term.word].def.expand()?;
        let extended = match self.function.insts[def].opcode {
            Zext | Anyext => 1,
            Sext => u64::MAX,
            _ => return None,
        };
        let truth = self.function.args(def)[0]
            .reg()
            .filter(|&truth| self.ty(truth) == Ty::S1)?;
        self.is_legal(Select, &[ty, Ty::S1]).then(|| {
            let [set, clear] = [shifted(extended, term.shift) & term.places, 0]
                .map(|bits| self.constant(ty, bits as i64));
            self.emit_real(Select, ty, &[truth, set, clear])
        })
    }

    /// Bits `at..at + len` of `word`, sign-extended.
    fn signed_field(&mut self, word: Reg, at: u32, len: u32) -> Reg {
        let ty = self.ty(word);
        let end = at + len;
        let is_top_of_load =
            self.loaded_bits(word) == Some(end) && self.extend_load(word, Sextload, !low_mask(end));
        let signed_bits = self.known(word).signed_bits;
        if is_top_of_load || signed_bits <= end {
            return if signed_bits == 1 {
                word
            } else {
                self.shift_real(Ashr, word, at)
            };
        }
        if at == 0
            && let Some(extended) =
                self.try_artifact(SextInreg, ty, &[word.into(), Operand::Imm(len.into())])
        {
            return extended;
        }
        if self.is_legal(Sbfx, &[ty, ty]) {
            return self.bit_field(Sbfx, word, at, len);
        }
        let at_top = self.shift_real(Shl, word, ty.bits() - end);
        self.shift_real(Ashr, at_top, ty.bits() - len)
    }

    /// The size of the load that defines `word`, if we emitted it and it leaves the upper bits undefined.
    fn loaded_bits(&self, word: Reg) -> Option<u32> {
        let def = self.workspace.values[word]
            .def
            .expand()
            .filter(|def| def.index() >= self.input_insts)?;
        let data = Some(&self.function.insts[def]).filter(|data| data.opcode == Load)?;
        Some(self.function.mem(data.mem()?).ty.bits()).filter(|&bits| bits < self.ty(word).bits())
    }

    /// The first use that cares about a narrow load's upper bits, `wanted`, chooses how it extends.
    fn extend_load(&mut self, word: Reg, opcode: Opcode, wanted: u64) -> bool {
        let Some(def) = self
            .loaded_bits(word)
            .filter(|&bits| wanted & low_mask(bits) == 0)
            .and(self.definition(word))
        else {
            return false;
        };
        let Some(query) = self.input_query(def) else {
            return false;
        };
        let query = crate::rules::Query {
            table: self.legalizer.rules.table(opcode),
            ..query
        };
        let decision = self
            .answer(&query)
            .decision
            .filter(|decision| decision.action == crate::rules::Action::Legal);
        if decision.is_some() {
            self.record_kept(opcode, query, decision);
            self.function.inst_mut(def).opcode = opcode;
            self.workspace.known.set(word, None);
        }
        decision.is_some()
    }

    /// One bit from the inside of a word, by a comparison: on many targets a truth value is not a bit of a register.
    pub(super) fn test_bit(&mut self, bit: Slice) -> Option<Reg> {
        let (Source::Bits { reg, at } | Source::Sign { reg, at }) = bit.source else {
            return None;
        };
        if self.ty(reg) == Ty::S1 {
            return Some(reg);
        }
        let ty = self.working_type(self.ty(reg).bits());
        if !self.is_legal(Icmp, &[Ty::S1, ty]) {
            return None;
        }
        let (word, at) = self.word_holding(reg, at, ty, Fill::Any)?;
        let (predicate, word, limit) = match self.known(word) {
            _ if at == 0 => return self.try_artifact(Trunc, Ty::S1, &[word]),
            known if known.signed_bits <= at + 1 => (Predicate::Slt, word, 0),
            known if known.ones >> at <= 1 => (Predicate::Ugt, word, low_mask(at)),
            _ => (Predicate::Ne, self.with_constant(And, word, 1 << at), 0),
        };
        let limit = self.constant(ty, limit as i64);
        Some(self.emit_real(
            Icmp,
            Ty::S1,
            &[Operand::from(predicate), word.into(), limit.into()],
        ))
    }

    /// `condition`, for so many selects. LLVM tests a truncated word anew for each use, so past two a comparison is shorter.
    pub(crate) fn condition_for(&mut self, condition: Reg, uses: usize) -> Reg {
        let word = self.subtarget.word();
        let slices = self.slices(condition);
        let is_low_bit = |slice: &Slice| matches!(slice.source, Source::Bits { reg, at } if self.ty(reg) != Ty::S1 && at.is_multiple_of(word.bits()));
        if uses <= 2
            || !self.subtarget.prefers(Preference::CompareForConditions)
            || self.ty(condition) != Ty::S1
            || !slices.iter().all(is_low_bit)
            || !self.is_legal(Icmp, &[Ty::S1, word])
        {
            return condition;
        }
        let bit = self.zext(condition, word);
        let zero = self.constant(word, 0);
        // LLVM's combiner would turn a test for inequality back into the truncation.
        self.emit_real(
            Icmp,
            Ty::S1,
            &[Operand::from(Predicate::Ugt), bit.into(), zero.into()],
        )
    }

    fn bit_field(&mut self, opcode: Opcode, word: Reg, at: u32, len: u32) -> Reg {
        let ty = self.ty(word);
        let at = self.constant(ty, at.into());
        let len = self.constant(ty, len.into());
        self.emit_real(opcode, ty, &[word, at, len])
    }

    /// A vector takes `constant` in each lane.
    pub(super) fn with_constant(&mut self, opcode: Opcode, word: Reg, constant: u64) -> Reg {
        let ty = self.ty(word);
        let constant = self.constant(ty, constant as i64);
        self.emit_real(opcode, ty, &[word, constant])
    }

    pub(super) fn shift_real(&mut self, opcode: Opcode, word: Reg, amount: u32) -> Reg {
        if amount == 0 {
            return word;
        }
        let ty = self.ty(word);
        let amount_type = self.legal_amount_type(opcode, ty).unwrap_or(ty);
        let amount = self.constant(amount_type, amount.into());
        self.emit_real(opcode, ty, &[word, amount])
    }
}
