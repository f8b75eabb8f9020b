//! Appending text and numbers to a buffer, without `fmt`.

pub(super) struct Out<'a>(pub &'a mut Vec<u8>);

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

    /// Builds the digits in a register and writes all eight bytes, as a copy of fixed size needs no call.
    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) {
        let mut rest: u64 = number.into();
        if rest >= 100_000_000 {
            return self.text(&rest.to_string());
        }
        let (mut digits, mut count) = (0u64, 0);
        loop {
            (digits, rest, count) = (digits << 8 | (u64::from(b'0') + rest % 10), rest / 10, count + 1);
            if rest == 0 {
                break;
            }
        }
        let end = self.0.len() + count;
        self.bytes(&digits.to_le_bytes());
        self.0.truncate(end);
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
