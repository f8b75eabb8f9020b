//! RISC-V. The back end is all in `legalize-rules/riscv/`; only the validator needs code.

mod semantics;

use crate::pipeline::Backend;

/// RISC-V, for `riscv32` and `riscv64` triples.
pub fn riscv() -> Backend {
    Backend::new(Backend::shipped_rules("riscv")).with_semantics(semantics::RiscV)
}
