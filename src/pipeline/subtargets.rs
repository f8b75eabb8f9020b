//! The subtarget of each function, which its attributes may change.

use std::sync::Arc;

use hashbrown::{Equivalent, HashMap};

use super::{Error, Pipeline};
use crate::mir::{Function, Module};
use crate::rules::{Features, RuleErrorKind, Subtarget};
use crate::text::Diagnostic;

/// Those that functions have asked for. A module has few, however its functions alternate between them.
#[derive(Default)]
pub(super) struct Subtargets {
    all: Vec<Subtarget>,
    /// The place of each in `all`.
    places: HashMap<Key, usize>,
    /// The same for lists of attributes, which functions share and which are long to read.
    by_attributes: HashMap<usize, (Attributes, usize)>,
}

/// Kept so that no other list gets its address, which is its key.
type Attributes = Arc<[(String, String)]>;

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
        let abi = module.string_flag("target-abi");
        let shared = declaration.map(|it| &it.attributes);
        let shared = shared.filter(|list| abi.is_none() && Arc::strong_count(list) > 1);
        let address = |list: &Attributes| list.as_ptr().addr();
        if let Some(&(_, place)) = shared.and_then(|it| self.by_attributes.get(&address(it))) {
            return Ok(&self.all[place]);
        }
        let attribute = |key| declaration.and_then(|it| it.attribute(key)).unwrap_or("");
        let cpu = match attribute("target-cpu") {
            "" => usual.cpu(),
            stated => stated,
        };
        let attributes = attribute("target-features");
        let mut added = declaration
            .map(|it| usual.attribute_features(it))
            .unwrap_or_default();
        if let Some(abi) = abi {
            added = added.union(pipeline.rules().feature_set(&format!("abi_{abi}")));
        }
        if cpu == usual.cpu() && attributes.is_empty() && added == Features::default() {
            return Ok(usual);
        }
        let wanted = Wanted(cpu, attributes, added);
        if !self.places.contains_key(&wanted) {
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
            let key = (cpu.to_owned(), attributes.to_owned(), added);
            self.places.insert(key, self.all.len());
            self.all.push(subtarget);
        }
        let place = self.places[&wanted];
        if let Some(list) = shared {
            (self.by_attributes).insert(address(list), (Arc::clone(list), place));
        }
        Ok(&self.all[place])
    }
}
