//! Draws a signature. The choices are wider than what the rules take, so all that they take is among them.

use std::fmt;

use fastrand::Rng;

const LANES: [(&str, u32); 10] = [
    ("i1", 1),
    ("i8", 8),
    ("i16", 16),
    ("i32", 32),
    ("i64", 64),
    ("i128", 128),
    ("ptr", 64),
    ("half", 16),
    ("float", 32),
    ("double", 64),
];

/// What differs between machines.
pub struct Choices {
    pub conventions: &'static [&'static str],
    pub long_double: &'static str,
    pub attributes: &'static [&'static str],
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(u32),
    /// A float, a pointer or a vector.
    Named(String),
    Array(u32, Box<Type>),
    Structure(Vec<Type>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Integer(bits) => write!(f, "i{bits}"),
            Type::Named(name) => f.write_str(name),
            Type::Array(count, member) => write!(f, "[{count} x {member}]"),
            Type::Structure(members) => {
                let names: Vec<String> = members.iter().map(Type::to_string).collect();
                write!(f, "{{{}}}", names.join(", "))
            }
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Parameter {
    pub ty: Type,
    pub attribute: String,
}

impl Parameter {
    /// It is the address of a value that the callee gets a copy of.
    pub fn is_by_value(&self) -> bool {
        self.attribute.starts_with("byval")
    }
}

pub struct Signature {
    pub convention: &'static str,
    pub parameters: Vec<Parameter>,
    pub result: Option<Parameter>,
    /// The letter and type of each argument past the parameters, if it is variadic.
    pub extras: Option<Vec<(char, Type)>>,
    /// The marker of a tail call that passes the arguments on, with some exchanged.
    pub relay: Option<&'static str>,
}

pub fn signature(random: &mut Rng, choices: &Choices) -> Signature {
    let is_variadic = random.u32(..5) == 0;
    let is_plain = is_variadic || random.u32(..3) > 0;
    let convention = match is_plain {
        true => "ccc",
        false => one_of(random, choices.conventions),
    };
    // Most functions have one kind of unusual value at most, so that few are refused for another.
    let unusual = unusual_parameter(random, choices);
    let count = random.usize(1..24);
    let mut draw = |share| match random.u32(..share) {
        0 => unusual.clone(),
        _ => usual_parameter(random),
    };
    let parameters: Vec<_> = (0..count).map(|_| draw(5)).collect();
    let mut result = draw(2);
    if !result.attribute.ends_with("ext") {
        result.attribute.clear();
    }
    let extra_count = random.usize(..14);
    let extras = is_variadic.then(|| (0..extra_count).map(|_| extra(random, choices)).collect());
    // SelectionDAG guarantees a tail call only where all values lie in registers.
    let is_simple = count < 3 && result != unusual && !parameters.contains(&unusual);
    let marker = if is_simple { "musttail" } else { "tail" };
    let has_relay = !is_variadic && !unusual.is_by_value() && random.bool();
    Signature {
        convention,
        parameters,
        result: (random.u32(..6) > 0).then_some(result),
        extras,
        relay: has_relay.then_some(marker),
    }
}

fn one_of<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn named(name: &str) -> Type {
    Type::Named(name.to_owned())
}

fn usual_parameter(random: &mut Rng) -> Parameter {
    let ty = match random.u32(..2) {
        0 => Type::Integer(one_of(random, &[1, 8, 16, 32, 32, 64])),
        _ => named(one_of(random, &["ptr", "float", "double"])),
    };
    let attribute = match ty {
        Type::Integer(..=32) => one_of(random, &["", "zeroext", "signext"]),
        _ => "",
    };
    Parameter {
        ty,
        attribute: attribute.to_owned(),
    }
}

fn unusual_parameter(random: &mut Rng, choices: &Choices) -> Parameter {
    let ty = match random.u32(..8) {
        0 => {
            let bytes = one_of(random, &[1, 8, 20, 40]);
            let align = one_of(random, &[1, 4, 8, 16]);
            return Parameter {
                ty: named("ptr"),
                attribute: format!("byval([{bytes} x i8]) align {align}"),
            };
        }
        1 | 2 => Type::Array(random.u32(1..5), Box::new(any_leaf(random, choices))),
        3 => {
            let count = random.usize(1..5);
            Type::Structure((0..count).map(|_| any_leaf(random, choices)).collect())
        }
        _ => any_leaf(random, choices),
    };
    let attribute = match ty {
        Type::Integer(_) if random.bool() => one_of(random, &["zeroext", "signext"]),
        _ if random.u32(..3) == 0 => one_of(random, choices.attributes),
        _ => "",
    };
    Parameter {
        ty,
        attribute: attribute.to_owned(),
    }
}

fn any_leaf(random: &mut Rng, choices: &Choices) -> Type {
    match random.u32(..8) {
        0 | 1 => usual_parameter(random).ty,
        2 | 3 => Type::Integer(one_of(random, &[3, 24, 40, 48, 56, 96, 128, 128, 128, 256])),
        4 => named(one_of(random, &["half", "fp128", choices.long_double])),
        _ => {
            let (lane, lane_bits) = one_of(random, &LANES);
            let lanes: u32 = one_of(random, &[1, 2, 2, 3, 4, 4, 8, 8, 16, 32]);
            named(&format!("<{} x {lane}>", lanes.min(512 / lane_bits)))
        }
    }
}

/// The letters are those of `read_variadic` in `harness.c`.
fn extra(random: &mut Rng, choices: &Choices) -> (char, Type) {
    let letter = one_of(random, &['i', 'i', 'l', 'l', 'd', 'd', 'd', 'w', 'q', 'p']);
    match letter {
        'l' => (letter, Type::Integer(64)),
        'd' => (letter, named("double")),
        'w' => (letter, Type::Integer(128)),
        'q' => (letter, named(choices.long_double)),
        // On x86, the front end takes a structure apart.
        'p' if choices.long_double == "fp128" => {
            (letter, Type::Array(2, Box::new(Type::Integer(64))))
        }
        _ => ('i', Type::Integer(32)),
    }
}
