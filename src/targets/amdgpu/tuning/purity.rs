//! The target's opcodes that the tuning steps know. Any other may read or change `exec`, or be bound to its place.

/// Whether this is arithmetic of the vector unit: each lane's result depends on that lane's sources alone.
pub(super) fn is_vector_arithmetic(opcode: &str) -> bool {
    let family = opcode
        .strip_prefix("V_")
        .and_then(|rest| rest.split('_').next());
    matches!(
        family,
        Some("ADD" | "ADD3" | "SUB" | "MUL" | "FMA" | "XAD" | "PK")
            | Some("MAX" | "MIN3" | "MAX3" | "MED3")
            | Some("AND" | "OR3" | "XOR3" | "BFI" | "BITOP3" | "PERM")
            | Some("LSHL" | "LSHLREV" | "LSHRREV" | "ASHRREV")
    )
}

/// Whether the results depend on the operands alone, and there is no other effect.
pub(super) fn is_computation(opcode: &str) -> bool {
    match opcode.strip_prefix("G_AMDGPU_") {
        Some("FFBH_U32" | "FFBL_B32" | "RCP_IFLAG" | "FMIN_LEGACY" | "FMAX_LEGACY") => true,
        Some("SMED3" | "FMED3" | "MAD_U64_U32" | "MAD_I64_I32") => true,
        Some(_) => false,
        None => matches!(opcode, "S_MOV_B32" | "S_MOV_B64") || is_vector_arithmetic(opcode),
    }
}

/// Whether this is an access whose memory operand tells all of its effects.
pub(super) fn is_plain_access(opcode: &str) -> bool {
    const FAMILIES: [&str; 5] = [
        "BUFFER_",
        "TBUFFER_",
        "S_BUFFER_LOAD",
        "INTRIN_IMAGE_",
        "ATOMIC_CMPXCHG",
    ];
    let name = opcode.strip_prefix("G_AMDGPU_");
    name.is_some_and(|name| FAMILIES.iter().any(|family| name.starts_with(family)))
}
