//! What the AArch64 instructions that the rules name mean, and how registers overlap.

mod fields;
mod lanes;
mod neon;
mod system;

use crate::mir::Ty;
use crate::semantics::{Semantics, Step};

pub(super) struct AArch64;

/// The names of the low 8, 16, 32, 64 and 128 bits of a vector register, each with the bits that it adds.
const VECTOR_PARTS: [(&str, u32); 5] = [("b", 8), ("h", 8), ("s", 16), ("d", 32), ("q", 64)];
/// The same for the low 32 and 64 bits of a general register.
const GENERAL_PARTS: [(&str, u32); 2] = [("w", 32), ("x", 32)];

impl Semantics for AArch64 {
    fn define(&self, step: &Step<'_>) -> bool {
        if matches!(step.name(), "RET_ReallyLR" | "RET") {
            if !step.operands().is_empty() {
                step.observe_operands();
            }
            step.finish();
            return true;
        }
        if step.access_named_register(&[("sp", "sp")]) {
            return true;
        }
        let result = neon::result(step).or_else(|| lanes::result(step));
        let result = result.or_else(|| fields::result(step));
        step.give(result.or_else(|| system::result(step))) || system::define_effects(step)
    }

    fn register_units(&self, name: &str) -> Option<Vec<(String, u32)>> {
        let name = match name {
            "fp" => "x29",
            "lr" => "x30",
            other => other,
        };
        let (letter, number) = name.split_at_checked(1)?;
        let number: u32 = number.parse().ok()?;
        [&VECTOR_PARTS[..], &GENERAL_PARTS[..]]
            .into_iter()
            .find_map(|parts| {
                let last = parts.iter().position(|part| part.0 == letter)?;
                let unit = |&(letter, bits): &(&str, u32)| (format!("{letter}{number}"), bits);
                Some(parts[..=last].iter().map(unit).collect())
            })
    }

    fn input_register(&self, words: u32, ty: Ty, _is_uniform: bool) -> String {
        let letter = match ty.bits() {
            ..=32 => 'w',
            33..=64 if !ty.is_vector() => 'x',
            33..=64 => 'd',
            _ => 'q',
        };
        format!("{letter}{}", words % 29)
    }

    fn stack_pointer(&self) -> Option<&str> {
        Some("sp")
    }
}
