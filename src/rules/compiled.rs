//! Rules as bytes, so that a build can read the built-in files once for all compiles.
//!
//! The bytes are this build's own, and no format. They leave the files out, so whoever reads them must have the same.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::rewrite::Rewrites;
use super::{Identity, RuleError, RuleErrorKind, RuleFile, Rules};

/// One target's rules. Each part is decoded when it is first needed, and then serves every pipeline.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled<'a> {
    #[serde(borrow)]
    pub architectures: Vec<&'a str>,
    tables: &'a [u8],
    rewrites: &'a [u8],
    identities: Vec<Identity>,
    #[serde(skip)]
    decoded: OnceLock<Result<Arc<Rules>, RuleError>>,
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, RuleError> {
    postcard::to_allocvec(value).map_err(failure)
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, RuleError> {
    postcard::from_bytes(bytes).map_err(failure)
}

fn failure(error: postcard::Error) -> RuleError {
    let message = format!("the compiled rules do not fit this build: {error}");
    RuleError::new(RuleErrorKind::Io, message)
}

impl Compiled<'static> {
    /// The bytes for [`open`](Self::open).
    pub fn make(files: &[RuleFile], architectures: Vec<&str>) -> Result<Vec<u8>, RuleError> {
        let tables = Rules::parse(files)?;
        let mut rewrites = Rewrites::parse(&tables)?;
        // It is that of the tables.
        rewrites.declared.description = Arc::default();
        encode(&Compiled {
            architectures,
            tables: &encode(&tables)?,
            rewrites: &encode(&rewrites)?,
            identities: tables.identities()?.to_vec(),
            decoded: OnceLock::new(),
        })
    }

    pub fn open(bytes: &'static [u8]) -> Result<Self, RuleError> {
        decode(bytes)
    }

    /// What [`Rules::parse`] would make of `files`.
    pub fn tables(&self, files: &[RuleFile]) -> Result<Arc<Rules>, RuleError> {
        let decoded = self.decoded.get_or_init(|| {
            let mut tables: Rules = decode(self.tables)?;
            tables.files = files.to_vec();
            tables.compiled_rewrites = Some(self.rewrites);
            tables.identities = Ok(self.identities.clone()).into();
            Ok(Arc::new(tables))
        });
        decoded.clone()
    }
}

impl Rules {
    /// The rules of its files in `combine/` folders. To read them takes a while, so that waits for the first call.
    pub(crate) fn combiner_rules(&self) -> Result<Arc<Rewrites>, RuleError> {
        let read = || {
            let Some(bytes) = self.compiled_rewrites else {
                return Rewrites::parse(self);
            };
            let mut rewrites: Rewrites = decode(bytes)?;
            rewrites.declared.files = self.files.clone();
            rewrites.declared.description = Arc::clone(&self.description);
            Ok(rewrites)
        };
        let rules = self.combiner_rules.get_or_init(|| read().map(Arc::new));
        rules.clone()
    }
}

/// A part of the rules that most compiles never look at. Of compiled rules, it is decoded when it is first read.
pub(crate) struct Deferred<T> {
    bytes: &'static [u8],
    value: OnceLock<Box<T>>,
}

impl<T> From<T> for Deferred<T> {
    fn from(value: T) -> Deferred<T> {
        let value = Box::new(value).into();
        Deferred { bytes: &[], value }
    }
}

impl<T: Deserialize<'static>> std::ops::Deref for Deferred<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        (self.value).get_or_init(|| decode(self.bytes).expect("this build has encoded it"))
    }
}

impl std::fmt::Display for Deferred<String> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Serialize + Deserialize<'static>> Serialize for Deferred<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&encode(&**self).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de: 'static, T> Deserialize<'de> for Deferred<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Deferred<T>, D::Error> {
        Ok(Deferred {
            bytes: Deserialize::deserialize(deserializer)?,
            value: OnceLock::new(),
        })
    }
}

/// For a table that is indexed by names, whose numbers differ from one run to the next.
pub(super) mod by_name {
    use cranelift_entity::SecondaryMap;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::mir::Name;
    use crate::rules::TableId;

    type Tables = SecondaryMap<Name, Option<TableId>>;

    pub fn serialize<S: Serializer>(tables: &Tables, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = tables.iter().filter_map(|(name, &it)| Some((name, it?)));
        entries.collect::<Vec<_>>().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tables, D::Error> {
        let mut tables = Tables::new();
        for (name, table) in Vec::deserialize(deserializer)? {
            tables[name] = Some(table);
        }
        Ok(tables)
    }
}
