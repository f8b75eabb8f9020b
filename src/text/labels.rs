//! The attributes in a block's label: `bb.1.name (landing-pad, align 16)`.

use std::borrow::Cow;

use crate::mir::BlockData;
use crate::mir::ir_tokens::Tokens;

pub(super) const LANDING_PAD: &str = "landing-pad";
pub(super) const INLINE_ASM_TARGET: &str = "inlineasm-br-indirect-target";

pub(super) fn has_attribute(label: &str, attribute: &str) -> bool {
    let Some((_, list)) = label.split_once('(') else {
        return false;
    };
    Tokens::new(list).any(|token| token == attribute)
}

/// The label that was read, with the attributes that only its fields state.
pub(super) fn of_block<'f>(as_read: &'f str, block: &BlockData) -> Cow<'f, str> {
    let mut label = Cow::Borrowed(as_read);
    let attributes = [
        (block.is_landing_pad, LANDING_PAD),
        (block.is_inline_asm_target, INLINE_ASM_TARGET),
    ];
    for (holds, attribute) in attributes {
        if holds && !has_attribute(&label, attribute) {
            label = Cow::Owned(match label.strip_suffix(')') {
                Some(open) => format!("{open}, {attribute})"),
                None => format!("{label} ({attribute})"),
            });
        }
    }
    label
}
