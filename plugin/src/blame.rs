//! Makes an edit, and has LLVM check the target's instructions that the user's own rules made.

use gmir::internal::pipeline::{OwnFiles, Suspect};
use gmir::pipeline::Pipeline;

use crate::bridge::Host;
use crate::export::Edit;

/// Why an edit has failed.
pub enum Fault {
    /// With the rule's place.
    WrongRule(String),
    Other(String),
}

pub fn apply_checked(
    edit: Edit,
    suspects: &[Suspect],
    own: &OwnFiles,
    pipeline: &Pipeline,
    host: &Host,
) -> Result<(), Fault> {
    let (location, message) = match edit.apply(host) {
        Ok(()) => {
            let places: Vec<u32> = suspects.iter().map(|it| it.place).collect();
            let Some((index, message)) = host.find_fault(&places) else {
                return Ok(());
            };
            (Some(suspects[index].location()), message)
        }
        Err(message) => {
            // It quotes the name that LLVM lacks, or the opcode that lacks operands.
            let name = message.split('`').nth(1).unwrap_or_default();
            let maker = suspects.iter().find(|it| it.name.as_str() == name);
            let location = maker.map(Suspect::location);
            (location.or_else(|| own.mention(pipeline, name)), message)
        }
    };
    Err(match location {
        Some(location) => Fault::WrongRule(format!("{location}: {message}")),
        None => Fault::Other(message),
    })
}
