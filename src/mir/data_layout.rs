//! LLVM's data layout strings, and the sizes that they give to IR types.

use hashbrown::HashMap;

use super::ir_tokens::Tokens;

/// How deep the braces of one type may nest.
const MAX_DEPTH: u32 = 256;

/// Later entries override earlier ones. Widths are in bits, alignments in bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct DataLayout {
    /// `E` or `e`, if the string has either.
    pub is_big_endian: Option<bool>,
    /// Address space, width and alignment.
    pointers: Vec<(u32, u32, u64)>,
    /// `i`, `f` or `v`, width and alignment.
    alignments: Vec<(char, u64, u64)>,
}

impl DataLayout {
    pub fn parse(text: &str) -> DataLayout {
        let mut layout = DataLayout::default();
        for entry in "i1:8-i8:8-i16:16-i32:32-i64:32"
            .split('-')
            .chain(text.split('-'))
        {
            let mut fields = entry.split(':').map(|field| {
                field
                    .trim_start_matches(char::is_alphabetic)
                    .parse::<u32>()
                    .ok()
            });
            let first = fields.next().flatten();
            let second = fields.next().flatten();
            let third = fields.next().flatten();
            let bytes = |bits: u32| u64::from(bits / 8).max(1);
            match (entry.chars().next(), first, second, third) {
                (Some('p'), space, Some(bits @ 1..=super::Ty::MAX_BITS), align) => {
                    layout
                        .pointers
                        .push((space.unwrap_or(0), bits, bytes(align.unwrap_or(bits))));
                }
                (Some(kind @ ('i' | 'f' | 'v')), Some(bits), Some(align), _) => {
                    layout.alignments.push((kind, bits.into(), bytes(align)));
                }
                (Some(order @ ('e' | 'E')), ..) => layout.is_big_endian = Some(order == 'E'),
                _ => {}
            }
        }
        layout
    }

    /// The width and alignment of a pointer. As in LLVM, a space that is not listed is like space 0.
    pub fn pointer(&self, space: u32) -> (u32, u64) {
        let find = |space| self.pointers.iter().rev().find(|entry| entry.0 == space);
        find(space)
            .or_else(|| find(0))
            .map_or((64, 8), |&(_, bits, align)| (bits, align))
    }

    fn align(&self, kind: char, bits: u64) -> u64 {
        let listed = self.alignments.iter().rev().filter(|entry| entry.0 == kind);
        let entry = match kind {
            // The next wider integer, or else the widest.
            'i' => listed.min_by_key(|entry| (entry.1 < bits, entry.1.abs_diff(bits))),
            _ => listed.into_iter().find(|entry| entry.1 == bits),
        };
        entry.map_or_else(|| bits.div_ceil(8).next_power_of_two(), |entry| entry.2)
    }
}

pub(crate) struct Sizer<'a> {
    pub layout: &'a DataLayout,
    pub named: &'a HashMap<String, (u64, u64)>,
}

/// A type's width in bits, without padding, and its alignment in bytes.
type Shape = (u64, u64);

impl Sizer<'_> {
    /// Sizes each named type after those that it holds. One that holds itself gets no size.
    pub fn size_named_types(
        layout: &DataLayout,
        types: &[(String, String)],
    ) -> HashMap<String, (u64, u64)> {
        let mut unvisited: HashMap<&str, &str> = types
            .iter()
            .map(|(name, body)| (&**name, &**body))
            .collect();
        let mut named = HashMap::new();
        let mut stack: Vec<(&str, Option<&str>)> =
            types.iter().map(|(name, _)| (&**name, None)).collect();
        while let Some((name, ready)) = stack.pop() {
            if let Some(body) = ready {
                let size = Sizer {
                    layout,
                    named: &named,
                }
                .size_of(&mut Tokens::new(body));
                named.extend(size.map(|size| (name.to_owned(), size)));
            } else if let Some(body) = unvisited.remove(name) {
                stack.push((name, Some(body)));
                stack.extend(
                    Tokens::new(body)
                        .filter(|token| token.starts_with('%'))
                        .map(|inner| (inner, None)),
                );
            }
        }
        named
    }

    /// Reads one type, and gives its size with padding and its alignment, in bytes.
    pub fn size_of(&self, tokens: &mut Tokens) -> Option<(u64, u64)> {
        self.padded(tokens, 0)
    }

    fn padded(&self, tokens: &mut Tokens, depth: u32) -> Option<(u64, u64)> {
        let (bits, align) = self.shape(tokens, depth)?;
        Some((bits.div_ceil(8).checked_next_multiple_of(align)?, align))
    }

    fn shape(&self, tokens: &mut Tokens, depth: u32) -> Option<Shape> {
        let float = |bits| Some((bits, self.layout.align('f', bits)));
        let mut shape = match tokens.next().filter(|_| depth < MAX_DEPTH)? {
            "ptr" => Some(self.pointer(tokens)),
            "half" | "bfloat" => float(16),
            "float" => float(32),
            "double" => float(64),
            "x86_fp80" => float(80),
            "fp128" | "ppc_fp128" => float(128),
            "{" => self.fields(tokens, depth, u64::MAX),
            "<" if tokens.eat("{") => self.fields(tokens, depth, 1).filter(|_| tokens.eat(">")),
            "<" => {
                let lanes = tokens.number().filter(|_| tokens.eat("x"))?;
                let bits = self.shape(tokens, depth + 1)?.0.checked_mul(lanes)?;
                tokens
                    .eat(">")
                    .then(|| (bits, self.layout.align('v', bits)))
            }
            "[" => {
                let count = tokens.number().filter(|_| tokens.eat("x"))?;
                let (size, align) = self.padded(tokens, depth + 1).filter(|_| tokens.eat("]"))?;
                Some((size.checked_mul(count)?.checked_mul(8)?, align))
            }
            name if name.starts_with('%') => self
                .named
                .get(name)
                .map(|&(size, align)| (size.saturating_mul(8), align)),
            name => name
                .strip_prefix('i')?
                .parse()
                .ok()
                .map(|bits| (bits, self.layout.align('i', bits))),
        };
        // The old typed pointers: `i32 addrspace(1)*`.
        while matches!(tokens.peek(), Some("*" | "addrspace")) {
            shape = Some(self.pointer(tokens));
            tokens.eat("*");
        }
        shape
    }

    fn pointer(&self, tokens: &mut Tokens) -> Shape {
        let space = tokens
            .eat("addrspace")
            .then(|| tokens.group()?.trim().parse().ok())
            .flatten();
        let (bits, align) = self.layout.pointer(space.unwrap_or(0));
        (bits.into(), align)
    }

    fn fields(&self, tokens: &mut Tokens, depth: u32, max_align: u64) -> Option<Shape> {
        let mut end = 0u64;
        let mut largest = 1;
        while !tokens.eat("}") {
            let (size, align) = self.padded(tokens, depth + 1)?;
            end = end
                .checked_next_multiple_of(align.min(max_align))?
                .checked_add(size)?;
            largest = largest.max(align.min(max_align));
            tokens.eat(",");
        }
        Some((end.checked_mul(8)?, largest))
    }
}
