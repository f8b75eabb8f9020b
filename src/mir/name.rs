//! Names as numbers: target opcodes, physical registers, classes, banks, intrinsics, scopes and symbols.
//!
//! Rules, functions and hosts must agree on the number of a name, on every thread, so the process has one table. It
//! only grows, and nothing but a name's own spelling can be read from it.

use std::cell::RefCell;
use std::fmt;
use std::sync::{LazyLock, Mutex, PoisonError};

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Opcode;

/// Equal names are one number. Comparing two costs nothing; making one costs a look-up.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
#[repr(transparent)]
pub struct Name(u32);

/// The [`Name`] for a literal, looked up only the first time.
macro_rules! name {
    ($spelling:literal) => {{
        static NAME: std::sync::LazyLock<$crate::mir::Name> =
            std::sync::LazyLock::new(|| $crate::mir::Name::new($spelling));
        *NAME
    }};
}
pub(crate) use name;

/// Those that have constants, by their numbers.
const FIXED: [&str; 5] = ["", "noreg", "DBG_LABEL", "DBG_INSTR_REF", "DBG_PHI"];

/// The names of [`Opcode::ALL`] follow those, in order.
const FIRST_OTHER: usize = FIXED.len() + Opcode::ALL.len();

/// A small compile has about as many.
const USUAL_COUNT: usize = 800;

/// The others, from [`FIRST_OTHER`] on.
static SPELLINGS: boxcar::Vec<&'static str> = boxcar::Vec::new();

static NUMBERS: LazyLock<Mutex<HashMap<&'static str, Name>>> = LazyLock::new(|| {
    let mut numbers = HashMap::with_capacity(USUAL_COUNT);
    numbers.extend(FIXED.into_iter().zip((0..).map(Name)));
    Mutex::new(numbers)
});

thread_local! {
    /// A copy of the part of `NUMBERS` that this thread has asked for, so that threads seldom wait for each other.
    static ASKED: RefCell<HashMap<&'static str, Name>> = HashMap::with_capacity(USUAL_COUNT).into();
}

impl Name {
    /// No name, which is spelled as the empty string.
    pub const NONE: Name = Name(0);
    /// The physical register that stands for no register.
    pub const NO_REGISTER: Name = Name(1);

    /// The name with this spelling.
    pub fn new(spelling: &str) -> Name {
        ASKED.with_borrow_mut(|asked| {
            if let Some(&known) = asked.get(spelling) {
                return known;
            }
            let name = Name::shared(spelling);
            asked.insert(name.as_str(), name);
            name
        })
    }

    #[cold]
    fn shared(spelling: &str) -> Name {
        // That rules out most symbols at once.
        if spelling.starts_with(|first: char| first.is_ascii_uppercase())
            && let Some(opcode) = Opcode::from_name(spelling)
        {
            return Name::of_opcode(opcode);
        }
        let mut numbers = NUMBERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = numbers.get(spelling) {
            return known;
        }
        let spelling: &'static str = Box::leak(spelling.into());
        let name = Name((FIRST_OTHER + SPELLINGS.push(spelling)) as u32);
        numbers.insert(spelling, name);
        name
    }

    /// For a host to keep. It may differ from one run to the next.
    #[inline]
    pub fn number(self) -> u32 {
        self.0
    }

    /// The name that [`number`](Self::number) gave this for.
    #[inline]
    pub fn from_number(number: u32) -> Name {
        Name(number)
    }

    /// Its spelling.
    #[inline]
    pub fn as_str(self) -> &'static str {
        let index = self.0 as usize;
        match (index.checked_sub(FIRST_OTHER), self.opcode()) {
            (Some(later), _) => SPELLINGS[later],
            (None, Some(opcode)) => opcode.name(),
            (None, None) => FIXED[index],
        }
    }

    /// That of any opcode but [`Opcode::Target`].
    #[inline]
    pub fn of_opcode(opcode: Opcode) -> Name {
        Name(FIXED.len() as u32 + opcode as u32)
    }

    /// The opcode that has this name, unless it is one of a target's.
    #[inline]
    pub fn opcode(self) -> Option<Opcode> {
        let index = (self.0 as usize).wrapping_sub(FIXED.len());
        Opcode::ALL.get(index).copied()
    }

    /// Whether it is [`Name::NONE`].
    #[inline]
    pub fn is_none(self) -> bool {
        self == Name::NONE
    }

    /// Whether it is one of the debug opcodes that [`Opcode`](super::Opcode) lacks.
    #[inline]
    pub(super) fn is_debug_opcode(self) -> bool {
        (2..=4).contains(&self.0)
    }
}

/// The numbers are dense, so a table can be indexed by them. They may differ from one run to the next.
impl EntityRef for Name {
    fn new(index: usize) -> Name {
        Name(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// By its spelling, as the number may differ from one run to the next.
impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        <&str>::deserialize(deserializer).map(Name::new)
    }
}

impl From<&str> for Name {
    fn from(spelling: &str) -> Name {
        Name::new(spelling)
    }
}

impl From<&String> for Name {
    fn from(spelling: &String) -> Name {
        Name::new(spelling)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
