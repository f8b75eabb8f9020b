//! Appending text and numbers to a buffer, without `fmt`.

pub(crate) struct Out<'a>(pub &'a mut Vec<u8>);

impl Out<'_> {
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    #[inline(always)]
    pub fn texts<const N: usize>(&mut self, texts: [&str; N]) {
        texts.into_iter().for_each(|text| self.text(text));
    }

    /// Builds four digits in a register without a branch and writes them all, as a copy of fixed size needs no call.
    #[inline(always)]
    pub fn number(&mut self, number: impl Into<u64>) {
        let number: u64 = number.into();
        if number >= 10_000 {
            return self.long_number(number);
        }
        let digits = four_digits(number as u32);
        let zeros = (digits | 1 << 24).trailing_zeros() / 8;
        let end = self.0.len() + 4 - zeros as usize;
        self.bytes(&((digits | ZEROS) >> (8 * zeros)).to_le_bytes());
        self.0.truncate(end);
    }

    #[inline(never)]
    fn long_number(&mut self, number: u64) {
        self.number(number / 10_000);
        self.bytes(&(four_digits((number % 10_000) as u32) | ZEROS).to_le_bytes());
    }

    pub fn signed(&mut self, number: i64) {
        if number < 0 {
            self.text("-");
        }
        self.number(number.unsigned_abs());
    }

    /// Eight digits.
    pub fn hex(&mut self, number: u32) {
        self.bytes(&std::array::from_fn::<u8, 8, _>(|index| {
            b"0123456789abcdef"[(number >> (28 - 4 * index) & 15) as usize]
        }));
    }
}

const ZEROS: u32 = u32::from_le_bytes(*b"0000");

/// One in each byte, the thousands lowest.
#[inline(always)]
fn four_digits(number: u32) -> u32 {
    let pairs = (number / 100) | ((number % 100) << 16);
    // Below 100, `x * 103 >> 10` is `x / 10`.
    let tens = ((pairs * 103) >> 10) & 0x000f_000f;
    tens | ((pairs - 10 * tens) << 8)
}
