//! Each shuffle instruction, described once as the bytes that it picks. The search and the validator both read this.

/// What a byte of a result is: 0 to 15 from the first operand, 16 to 31 from the second, or [`ZERO`].
pub type Bytes = [u8; 16];

pub const ZERO: u8 = 0x80;
/// In a goal, a byte that may be anything.
pub const ANY: u8 = 0xff;

pub struct Instruction {
    pub name: &'static str,
    pub feature: &'static str,
    /// The instruction that does the same to floats. AVX has it for 256 bits too.
    pub for_floats: Option<&'static str>,
    pub operands: usize,
    /// Its immediate is this many fields, of this many bits. Each byte of the result depends on one field.
    pub fields: (u8, u8),
    /// The immediate is written multiplied by this.
    pub scale: u8,
    /// It saturates 16-bit lanes to bytes, and so only picks them where the upper bytes are zero.
    pub saturates: bool,
    /// Byte `i` of the result, given the immediate.
    pub pick: fn(u8, u8) -> u8,
}

const fn plain(name: &'static str, operands: usize, pick: fn(u8, u8) -> u8) -> Instruction {
    Instruction {
        name,
        feature: "sse2",
        for_floats: None,
        operands,
        fields: (0, 0),
        scale: 1,
        saturates: false,
        pick,
    }
}

impl Instruction {
    const fn with(self, count: u8, bits: u8) -> Instruction {
        Instruction {
            fields: (count, bits),
            ..self
        }
    }

    const fn needs(self, feature: &'static str) -> Instruction {
        Instruction { feature, ..self }
    }

    const fn or_floats(self, name: &'static str) -> Instruction {
        Instruction {
            for_floats: Some(name),
            ..self
        }
    }

    /// Whether AVX2 can do it in each half of 256 bits.
    pub fn has_wide_form(&self) -> bool {
        let starts = ["MOV", "INSERT", "PMOVZX"];
        !starts.iter().any(|start| self.name.starts_with(start))
    }

    /// The name to emit, and the immediate as it is written, if it has one.
    pub fn spelled(&self, immediate: u8, is_wide: bool) -> (&'static str, Option<u8>) {
        let written = match self.fields {
            (0, _) => None,
            // Each half has two bits of its own.
            (2, 1) if is_wide => Some(immediate | immediate << 2),
            _ => Some(immediate * self.scale),
        };
        (
            self.for_floats.filter(|_| is_wide).unwrap_or(self.name),
            written,
        )
    }

    /// A shift of lanes by whole bytes.
    const fn in_bits(self, field_bits: u8) -> Instruction {
        Instruction {
            scale: 8,
            ..self.with(1, field_bits)
        }
    }

    pub fn immediates(&self) -> impl Iterator<Item = u8> + use<> {
        0..=((1u16 << (self.fields.0 * self.fields.1)) - 1) as u8
    }

    pub fn picks(&self, immediate: u8) -> Bytes {
        std::array::from_fn(|index| (self.pick)(index as u8, immediate))
    }
}

fn field(immediate: u8, index: u8) -> u8 {
    immediate >> (2 * index) & 3
}

/// Lanes of `size` bytes from the two operands in turn, starting at byte `from` of each.
fn unpack(i: u8, size: u8, from: u8) -> u8 {
    i / size % 2 * 16 + from + i / size / 2 * size + i % size
}

fn left(i: u8, size: u8, by: u8) -> u8 {
    if i % size >= by { i - by } else { ZERO }
}

fn right(i: u8, size: u8, by: u8) -> u8 {
    if i % size + by < size { i + by } else { ZERO }
}

fn extend(i: u8, from: u8, to: u8) -> u8 {
    if i % to < from {
        i / to * from + i % to
    } else {
        ZERO
    }
}

/// The lane of the second operand that bits 7 and 6 name goes to the lane that bits 5 and 4 name; the rest clear lanes.
fn insert(i: u8, immediate: u8) -> u8 {
    match i / 4 {
        lane if immediate >> lane & 1 == 1 => ZERO,
        lane if lane == field(immediate, 2) => 16 + 4 * field(immediate, 3) + i % 4,
        _ => i,
    }
}

pub static INSTRUCTIONS: [Instruction; 34] = [
    plain("PSHUFDri", 1, |i, n| 4 * field(n, i / 4) + i % 4)
        .with(4, 2)
        .or_floats("PERMILPSri"),
    plain("PSHUFLWri", 1, |i, n| {
        if i < 8 {
            2 * field(n, i / 2) + i % 2
        } else {
            i
        }
    })
    .with(4, 2),
    plain("PSHUFHWri", 1, |i, n| {
        if i < 8 {
            i
        } else {
            8 + 2 * field(n, i / 2 - 4) + i % 2
        }
    })
    .with(4, 2),
    plain("PUNPCKLBWrr", 2, |i, _| unpack(i, 1, 0)),
    plain("PUNPCKHBWrr", 2, |i, _| unpack(i, 1, 8)),
    plain("PUNPCKLWDrr", 2, |i, _| unpack(i, 2, 0)),
    plain("PUNPCKHWDrr", 2, |i, _| unpack(i, 2, 8)),
    plain("PUNPCKLDQrr", 2, |i, _| unpack(i, 4, 0)).or_floats("UNPCKLPSrr"),
    plain("PUNPCKHDQrr", 2, |i, _| unpack(i, 4, 8)).or_floats("UNPCKHPSrr"),
    plain("PUNPCKLQDQrr", 2, |i, _| unpack(i, 8, 0)).or_floats("UNPCKLPDrr"),
    plain("PUNPCKHQDQrr", 2, |i, _| unpack(i, 8, 8)).or_floats("UNPCKHPDrr"),
    plain("MOVSSrr", 2, |i, _| if i < 4 { 16 + i } else { i }),
    plain("MOVSDrr", 2, |i, _| if i < 8 { 16 + i } else { i }),
    plain("SHUFPDrri", 2, |i, n| {
        i / 8 * 16 + 8 * (n >> (i / 8) & 1) + i % 8
    })
    .with(2, 1)
    .or_floats("SHUFPDrri"),
    plain("SHUFPSrri", 2, |i, n| {
        i / 8 * 16 + 4 * field(n, i / 4) + i % 4
    })
    .with(4, 2)
    .or_floats("SHUFPSrri"),
    plain("MOVZPQILo2PQIrr", 1, |i, _| extend(i, 8, 16)),
    plain("PSLLDQri", 1, |i, n| left(i, 16, n)).with(1, 4),
    plain("PSRLDQri", 1, |i, n| right(i, 16, n)).with(1, 4),
    plain("PSLLWri", 1, |i, n| left(i, 2, n)).in_bits(1),
    plain("PSRLWri", 1, |i, n| right(i, 2, n)).in_bits(1),
    plain("PSLLDri", 1, |i, n| left(i, 4, n)).in_bits(2),
    plain("PSRLDri", 1, |i, n| right(i, 4, n)).in_bits(2),
    plain("PSLLQri", 1, |i, n| left(i, 8, n)).in_bits(3),
    plain("PSRLQri", 1, |i, n| right(i, 8, n)).in_bits(3),
    Instruction {
        saturates: true,
        ..plain("PACKUSWBrr", 2, |i, _| 2 * i)
    },
    plain("PALIGNRrri", 2, |i, n| (i + n) ^ 16)
        .with(1, 4)
        .needs("ssse3"),
    plain("PBLENDWrri", 2, |i, n| i + 16 * (n >> (i / 2) & 1))
        .with(8, 1)
        .needs("sse4_1"),
    plain("INSERTPSrri", 2, insert).with(1, 8).needs("sse4_1"),
    plain("PMOVZXBWrr", 1, |i, _| extend(i, 1, 2)).needs("sse4_1"),
    plain("PMOVZXBDrr", 1, |i, _| extend(i, 1, 4)).needs("sse4_1"),
    plain("PMOVZXBQrr", 1, |i, _| extend(i, 1, 8)).needs("sse4_1"),
    plain("PMOVZXWDrr", 1, |i, _| extend(i, 2, 4)).needs("sse4_1"),
    plain("PMOVZXWQrr", 1, |i, _| extend(i, 2, 8)).needs("sse4_1"),
    plain("PMOVZXDQrr", 1, |i, _| extend(i, 4, 8)).needs("sse4_1"),
];
