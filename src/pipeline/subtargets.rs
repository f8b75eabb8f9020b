//! The subtarget of each function, which its attributes may change.

use hashbrown::{Equivalent, HashMap};

use super::{Error, Pipeline};
use crate::mir::{Function, Module};
use crate::rules::{Features, RuleErrorKind, Subtarget};
use crate::text::Diagnostic;

/// Those that functions have asked for. A module has few, however its functions alternate between them.
#[derive(Default)]
pub(super) struct Subtargets {
    known: HashMap<Key, Subtarget>,
}

/// The CPU, the `target-features` attribute, and the features that other facts add.
type Key = (String, String, Features);

/// A [`Key`] that owns nothing, and hashes as one does.
#[derive(Hash)]
struct Wanted<'a>(&'a str, &'a str, Features);

impl Equivalent<Key> for Wanted<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        self.0 == key.0 && self.1 == key.1 && self.2 == key.2
    }
}

impl Subtargets {
    pub fn of<'s>(
        &'s mut self,
        pipeline: &'s Pipeline,
        module: &Module,
        function: &Function,
    ) -> Result<&'s Subtarget, Error> {
        let usual = &pipeline.subtarget;
        let declaration = module.function(function.name());
        let attribute = |key| declaration.and_then(|it| it.attribute(key)).unwrap_or("");
        let cpu = match attribute("target-cpu") {
            "" => usual.cpu(),
            stated => stated,
        };
        let attributes = attribute("target-features");
        let mut added = declaration
            .map(|it| usual.attribute_features(it))
            .unwrap_or_default();
        if let Some(abi) = module.string_flag("target-abi") {
            added = added.union(pipeline.rules().feature_set(&format!("abi_{abi}")));
        }
        if cpu == usual.cpu() && attributes.is_empty() && added == Features::default() {
            return Ok(usual);
        }
        let wanted = Wanted(cpu, attributes, added);
        if !self.known.contains_key(&wanted) {
            let subtarget = pipeline
                .subtarget_with(cpu, attributes, added)
                .map_err(|error| {
                    let diagnostic = Diagnostic::at_function(function, error.to_string());
                    match error.kind() {
                        RuleErrorKind::Unsupported => Error::Refused(
                            diagnostic.with_note(format!("in function `{}`", function.name())),
                        ),
                        _ => Error::Input(
                            diagnostic.with_note("the function's `target-cpu` attribute names it"),
                        ),
                    }
                })?;
            self.known
                .insert((cpu.to_owned(), attributes.to_owned(), added), subtarget);
        }
        Ok(&self.known[&wanted])
    }
}
