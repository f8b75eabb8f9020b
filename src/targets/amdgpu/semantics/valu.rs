pub(super) fn define(_: &crate::semantics::Step, _: &str) -> bool { false }
