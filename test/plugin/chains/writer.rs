//! Writes one function of LLVM IR, and keeps the values that its next instruction may use.

use std::fmt;

use fastrand::Rng;

/// No value is larger.
const MAX_BITS: u32 = 512;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub lanes: u32,
    pub bits: u32,
    pub is_float: bool,
}

impl Type {
    pub fn integers(lanes: u32, bits: u32) -> Type {
        Type {
            lanes,
            bits,
            is_float: false,
        }
    }

    pub fn floats(lanes: u32, bits: u32) -> Type {
        Type {
            lanes,
            bits,
            is_float: true,
        }
    }

    pub fn with_lanes(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    pub fn fits(self) -> bool {
        self.lanes * self.bits <= MAX_BITS
    }

    /// The constant with `lane` in every lane.
    pub fn splat(self, lane: impl fmt::Display) -> String {
        match self.lanes {
            1 => lane.to_string(),
            _ => format!("splat ({} {lane})", self.with_lanes(1)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1, true, 16) => f.write_str("half"),
            (1, true, 32) => f.write_str("float"),
            (1, true, _) => f.write_str("double"),
            (1, false, bits) => write!(f, "i{bits}"),
            (lanes, ..) => write!(f, "<{lanes} x {}>", self.with_lanes(1)),
        }
    }
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

/// As an operand, with its type.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

pub struct Writer {
    pub random: Rng,
    lines: Vec<String>,
    /// Those that dominate the next line, the latest last.
    values: Vec<Value>,
}

impl Writer {
    pub fn new(random: Rng) -> Writer {
        Writer {
            random,
            lines: Vec::new(),
            values: Vec::new(),
        }
    }

    pub fn finish(self, name: &str) -> String {
        let body = self.lines.join("\n  ");
        format!("define void @{name}(ptr %memory) {{\n  {body}\n  ret void\n}}\n")
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn any_type(&mut self) -> Type {
        let lanes = self.one_of(&[1, 1, 1, 2, 2, 3, 4, 4, 8, 16]);
        let ty = match self.random.u32(..4) {
            0 => Type::floats(lanes, self.one_of(&[16, 32, 64])),
            _ => Type::integers(lanes, self.one_of(&[1, 4, 8, 8, 16, 16, 32, 32, 64, 128])),
        };
        if ty.fits() { ty } else { ty.with_lanes(1) }
    }

    pub fn line(&mut self, text: &str) {
        self.lines.push(text.to_owned());
    }

    /// What `write` defines is of no use afterwards.
    pub fn branch(&mut self, label: &str, write: impl FnOnce(&mut Writer)) {
        let dominating = self.values.len();
        self.line(&format!("{label}:"));
        write(self);
        self.values.truncate(dominating);
    }

    fn named(&mut self, instruction: &str) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(&format!("{name} = {instruction}"));
        name
    }

    pub fn define(&mut self, ty: Type, instruction: &str) -> Value {
        let name = self.named(instruction);
        self.values.push(Value { ty, name });
        self.values[self.values.len() - 1].clone()
    }

    /// Mostly the last value.
    pub fn recent(&mut self) -> Value {
        let age = self.one_of(&[0, 0, 0, 1, 1, 2, 3]);
        self.values[self.values.len().saturating_sub(age + 1)].clone()
    }

    /// A constant, an earlier value or a new load, without its type.
    pub fn operand(&mut self, ty: Type) -> String {
        let earlier = self.values.iter().rfind(|value| value.ty == ty).cloned();
        match (self.random.u32(..3), earlier) {
            (0, _) if ty.is_float => ty.splat(self.one_of(&["0.0", "-0.0", "1.0", "-2.0"])),
            (0, _) if ty.bits < 8 => ty.splat(self.one_of(&[0, -1])),
            (0, _) => ty.splat(self.one_of(&[0, 1, -1, 7, 64, -100])),
            (1, Some(earlier)) => earlier.name,
            _ => self.load(ty).name,
        }
    }

    pub fn condition(&mut self) -> String {
        let word = self.load(Type::integers(1, 32));
        self.named(&format!("icmp slt {word}, 0"))
    }

    /// The address and alignment of an access.
    fn place(&mut self) -> String {
        let offset = self.random.u32(..6) * MAX_BITS / 8;
        let address = self.named(&format!("getelementptr i8, ptr %memory, i32 {offset}"));
        format!("ptr {address}, align {}", self.one_of(&[1, 2, 4, 16, 16]))
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let place = self.place();
        self.define(ty, &format!("load {ty}, {place}"))
    }

    pub fn store_recent(&mut self) {
        let value = self.recent();
        let place = self.place();
        self.line(&format!("store {value}, {place}"));
    }
}
