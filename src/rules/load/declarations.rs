//! The declarations that describe a target: its triples, features, CPUs, sizes and formats.

use hashbrown::HashMap;

use super::{Loader, Symbol};
use crate::mir::{Opcode, Ty};
use crate::rules::cursor::{Cursor, MAX_SPACE, Parsed};
use crate::rules::description::{AttributeFeatures, PointerSize, Preference, Stack, names_in};
use crate::rules::error::{RuleError, RuleErrorKind};
use crate::rules::features::{Conjunction, FeatureTest, Features, MAX_FEATURES};
use crate::rules::formats::Format;
use crate::rules::lexer::Kind;
use crate::rules::source::Span;

pub(super) const DECLARATIONS: &[&str] = &[
    "target",
    "imported",
    "triple",
    "systems",
    "feature",
    "ignore_feature",
    "cpu",
    "default_cpu",
    "os",
    "attribute",
    "refuse",
    "word",
    "lane_mask",
    "pointers",
    "spaces",
    "byte_order",
    "data_layout",
    "floats",
    "long_double",
    "stack_pointer",
    "prefer",
    "rename",
    "barrier",
    "terminator",
    "reserved",
    "remake",
];

/// Where each thing that may be declared only once was declared, by keyword and name.
#[derive(Default)]
struct Declared<'a>(HashMap<(&'a str, &'a str), Span>);

impl<'a> Loader<'a> {
    pub(super) fn declarations(&mut self, declarations: &[Cursor<'a>]) -> Parsed<()> {
        // Any declaration may name any feature, so those come first.
        for mut cursor in declarations.iter().copied() {
            if cursor.eat("feature") {
                cursor.each(|cursor| self.new_feature(cursor))?;
            }
        }
        let mut declared = Declared::default();
        for mut cursor in declarations.iter().copied() {
            self.declaration(&mut cursor, &mut declared)?;
            cursor.end_line()?;
        }
        let target = &mut self.description;
        if target.name.is_empty() {
            let error = RuleError::new(RuleErrorKind::Syntax, "no rule file names the target");
            return Err(error.with_help("add a line such as `target toy`"));
        }
        if target.architectures.is_empty() {
            target
                .architectures
                .push((target.name.clone(), Features::default()));
        }
        // Warshall's transitive closure.
        for via in 0..target.features.len() {
            let implied = target.features[via].1;
            for (_, on) in &mut target.features {
                if on.contains(via as u8) {
                    *on = on.union(implied);
                }
            }
        }
        let target = &self.description;
        if !target.default_cpu.is_empty()
            && !declared
                .0
                .contains_key(&("cpu", target.default_cpu.as_str()))
        {
            let known = names_in(&target.cpus);
            return Err(self.unknown("CPU", declared.0[&("default_cpu", "")], known));
        }
        Ok(())
    }

    fn new_feature(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let (name, span) = cursor.dashed_name("a feature's name")?;
        if name.contains('-') {
            let error = cursor.error(
                RuleErrorKind::Syntax,
                span,
                "a feature's name cannot hold `-`",
            );
            return Err(error.with_help(format!(
                "write `{}`; -mattr accepts both",
                name.replace('-', "_")
            )));
        }
        if self.is_added(span) && self.description.feature(name).is_some() {
            return Ok(());
        }
        let index = self.description.features.len();
        if index == MAX_FEATURES {
            let message = format!("a target has at most {MAX_FEATURES} features");
            return Err(cursor.error(RuleErrorKind::Limit, span, message));
        }
        self.description
            .features
            .push((name.into(), Features::of(index as u8)));
        self.description
            .feature_indices
            .entry(crate::rules::description::plain_feature(name).into_owned())
            .or_insert(index as u8);
        self.define(name, span, Symbol::Feature(index as u8))
    }

    fn once(
        &self,
        declared: &mut Declared<'a>,
        keyword: &'a str,
        name: &'a str,
        span: Span,
    ) -> Parsed<()> {
        match declared.0.insert((keyword, name), span) {
            Some(first) if self.is_added(first) == self.is_added(span) => {
                let what = format!("`{}` is declared", [keyword, name].join(" ").trim());
                Err(self.twice(span, first, &what))
            }
            _ => Ok(()),
        }
    }

    fn declaration(&mut self, cursor: &mut Cursor<'a>, declared: &mut Declared<'a>) -> Parsed<()> {
        let keyword = cursor.take();
        match keyword {
            "target" | "default_cpu" => {
                let (name, span) = cursor.dashed_name("a name")?;
                self.once(declared, keyword, "", span)?;
                match keyword {
                    "target" if self.is_added(span) => {}
                    "target" => self.description.name = name.into(),
                    _ => self.description.default_cpu = name.into(),
                }
            }
            "imported" => drop(cursor.string("where the rules come from, in quotes")?),
            "triple" | "cpu" | "os" => self.names_with_features(keyword, cursor, declared)?,
            "systems" => self
                .description
                .triple_words
                .extend(cursor.names("a word of a triple")?),
            "feature" => self.relate_features(cursor)?,
            "attribute" => self.attribute(cursor)?,
            "pointers" => self.pointers(cursor, declared)?,
            "spaces" => cursor.each(|cursor| {
                let space = address_space(cursor, "an address space, such as `p3`")?;
                let name = cursor.dashed_name("its name")?.0;
                self.description.space_names.push((space, name.into()));
                Ok(())
            })?,
            "remake" => cursor.each(|cursor| {
                let (word, span) = cursor.word("an opcode")?;
                let is_pure = |opcode: &Opcode| opcode.is_generic() && opcode.is_pure();
                let known = Opcode::ALL
                    .iter()
                    .filter(|it| is_pure(it))
                    .map(|it| it.name());
                let opcode = Opcode::from_name(word).filter(is_pure);
                let opcode =
                    opcode.ok_or_else(|| cursor.unknown("opcode with no effects", span, known))?;
                self.description.remade.resize(Opcode::ALL.len(), false);
                self.description.remade[opcode as usize] = true;
                Ok(())
            })?,
            "ignore_feature" => {
                for pattern in cursor.list(Cursor::name_or_prefix)? {
                    self.description.ignore_feature(&pattern);
                }
            }
            "barrier" | "terminator" | "reserved" => {
                let list = match keyword {
                    "barrier" => &mut self.description.barriers,
                    "terminator" => &mut self.description.terminators,
                    _ => &mut self.description.reserved_registers,
                };
                list.extend(cursor.list(Cursor::name_or_prefix)?);
            }
            _ => {
                let span = cursor.span();
                let is_unconditional = self.for_subtargets(keyword, cursor)?;
                if is_unconditional && !matches!(keyword, "rename" | "refuse") {
                    self.once(declared, keyword, "", span)?;
                }
            }
        }
        Ok(())
    }

    /// A declaration that may end in a condition. Returns whether it has none.
    fn for_subtargets(&mut self, keyword: &str, cursor: &mut Cursor<'a>) -> Parsed<bool> {
        let side = self.side(cursor.span());
        macro_rules! declare {
            ($field:ident, $value:expr) => {{
                let value = $value;
                let condition = self.feature_test(cursor)?;
                let is_unconditional = condition.is_unconditional();
                self.description.$field.declare(side, condition, value);
                Ok(is_unconditional)
            }};
        }
        match keyword {
            "word" => declare!(word, word_type(cursor)?),
            "lane_mask" => declare!(lane_mask, scalar_type(cursor)?),
            "byte_order" => declare!(
                is_big_endian,
                cursor.one_of("byte order", &[("little", false), ("big", true)])?
            ),
            "data_layout" => declare!(
                data_layout,
                cursor.string("LLVM's data layout in quotes")?.to_owned()
            ),
            "floats" => declare!(floats, float_formats(cursor)?),
            "long_double" => declare!(long_double, cursor.one_of("float format", &Format::NAMED)?),
            "stack_pointer" => declare!(stack, stack(cursor)?),
            "prefer" => declare!(preferences, preferences(cursor)?),
            "rename" => declare!(renamed_functions, renaming(cursor)?),
            _ => declare!(refusals, cursor.string("the reason in quotes")?.to_owned()),
        }
    }

    fn names_with_features(
        &mut self,
        keyword: &'a str,
        cursor: &mut Cursor<'a>,
        declared: &mut Declared<'a>,
    ) -> Parsed<()> {
        let names = cursor.list(|cursor| {
            let (_, span) = cursor.dashed_name("a name")?;
            _ = keyword == "triple" && cursor.eat("*");
            Ok((cursor.slice(cursor.since(span)), span))
        })?;
        let features = self.features_after(":", cursor)?;
        for (name, span) in names {
            if keyword != "triple" {
                self.once(declared, keyword, name, span)?;
            }
            let is_added = self.is_added(span);
            let list = match keyword {
                "triple" => &mut self.description.architectures,
                "cpu" => &mut self.description.cpus,
                _ => &mut self.description.systems,
            };
            list.retain(|known| !is_added || known.0 != name);
            list.push((name.into(), features));
        }
        Ok(())
    }

    /// `feature A, B implies C if D`
    fn relate_features(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let declared = self.feature_list(cursor)?;
        let implied = self.features_after("implies", cursor)?;
        let condition = self.feature_test(cursor)?;
        let target = &mut self.description;
        for (index, (_, on)) in target.features.iter_mut().enumerate() {
            if !declared.contains(index as u8) {
                continue;
            }
            *on = on.union(implied);
            if !condition.is_unconditional() {
                target
                    .derived_features
                    .push((index as u8, condition.clone()));
            }
        }
        Ok(())
    }

    /// `attribute "KEY" = "VALUE": FEATURES`
    fn attribute(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let key = cursor.string("the attribute's name in quotes")?.to_owned();
        let value = cursor.after("=", |it| Ok(it.string("its value in quotes")?.to_owned()))?;
        cursor.expect(":")?;
        let features = self.feature_list(cursor)?;
        self.description.attributes.push(AttributeFeatures {
            key,
            value,
            features,
        });
        Ok(())
    }

    fn pointers(&mut self, cursor: &mut Cursor<'a>, declared: &mut Declared<'a>) -> Parsed<()> {
        let sizes = cursor.list(|cursor| Ok((*cursor, pointer_size(cursor)?)))?;
        let condition = self.feature_test(cursor)?;
        for (start, size) in sizes {
            if condition.is_unconditional() {
                let name = if size.space.is_some() {
                    start.peek()
                } else {
                    ""
                };
                self.once(declared, "pointers", name, start.span())?;
            }
            let side = self.side(start.span());
            (self.description.pointers).declare(side, condition.clone(), size);
        }
        Ok(())
    }

    /// Takes `if a && !b || c`, if that comes next.
    pub(super) fn feature_test(&self, cursor: &mut Cursor<'a>) -> Parsed<FeatureTest> {
        let mut test = FeatureTest::default();
        let mut goes_on = cursor.eat("if");
        while goes_on {
            let mut conjunction = Conjunction::default();
            loop {
                let side = if cursor.eat("!") {
                    &mut conjunction.off
                } else {
                    &mut conjunction.on
                };
                *side = side.with(self.feature(cursor)?);
                if !cursor.eat("&&") {
                    break;
                }
            }
            test.alternatives.push(conjunction);
            goes_on = cursor.eat("||");
        }
        Ok(test)
    }

    fn feature_list(&self, cursor: &mut Cursor<'a>) -> Parsed<Features> {
        let indices = cursor.list(|cursor| self.feature(cursor))?;
        Ok(indices
            .into_iter()
            .fold(Features::default(), Features::with))
    }

    fn feature(&self, cursor: &mut Cursor<'a>) -> Parsed<u8> {
        let (name, span) = cursor.dashed_name("a feature")?;
        match self.symbols.get(name, self.side(span)) {
            Some(Symbol::Feature(index)) => Ok(index),
            _ => Err(cursor.unknown("feature", span, names_in(&self.description.features))),
        }
    }

    fn features_after(&self, keyword: &str, cursor: &mut Cursor<'a>) -> Parsed<Features> {
        let features = cursor.after(keyword, |cursor| self.feature_list(cursor))?;
        Ok(features.unwrap_or_default())
    }
}

/// The materializer holds a word's masks in 64 bits.
fn word_type(cursor: &mut Cursor) -> Parsed<Ty> {
    let span = cursor.span();
    match scalar_type(cursor)? {
        ty if ty.bits() <= 64 => Ok(ty),
        _ => Err(cursor.error(RuleErrorKind::Limit, span, "a word has at most 64 bits")),
    }
}

fn scalar_type(cursor: &mut Cursor) -> Parsed<Ty> {
    let start = *cursor;
    let ty = cursor.ty(|_| 1)?.filter(|ty| ty.is_scalar());
    ty.ok_or_else(|| start.expected("a scalar type"))
}

fn address_space(cursor: &mut Cursor, what: &str) -> Parsed<u32> {
    let number = cursor
        .peek()
        .strip_prefix('p')
        .and_then(|digits| digits.parse().ok());
    let space = number
        .filter(|&space| space <= MAX_SPACE)
        .ok_or_else(|| cursor.expected(what))?;
    cursor.take();
    Ok(space)
}

fn pointer_size(cursor: &mut Cursor) -> Parsed<PointerSize> {
    let mut space = None;
    if cursor.kind() != Kind::Number {
        space = Some(address_space(cursor, "`64` or `p3 32`")?);
    }
    let span = cursor.span();
    match u32::try_from(cursor.number()?) {
        Ok(bits @ 1..=Ty::MAX_BITS) => Ok(PointerSize { space, bits }),
        _ => Err(cursor.error(
            RuleErrorKind::Limit,
            span,
            format!("a pointer has 1 to {} bits", Ty::MAX_BITS),
        )),
    }
}

fn float_formats(cursor: &mut Cursor) -> Parsed<Vec<Format>> {
    let mut formats: Vec<Format> = Vec::new();
    cursor.each(|cursor| {
        let span = cursor.span();
        let format = cursor.one_of("float format", &Format::NAMED)?;
        if formats.iter().any(|other| other.bits() == format.bits()) {
            let message = format!("`s{}` can have only one format", format.bits());
            return Err(cursor.error(RuleErrorKind::Conflict, span, message));
        }
        formats.push(format);
        Ok(())
    })?;
    Ok(formats)
}

/// `REGISTER align BYTES`
fn stack(cursor: &mut Cursor) -> Parsed<Stack> {
    let pointer = cursor.word("a register")?.0.to_owned();
    cursor.expect("align")?;
    let align = cursor.power_of_two()?.into();
    Ok(Stack { pointer, align })
}

fn preferences(cursor: &mut Cursor) -> Parsed<Vec<Preference>> {
    if cursor.eat("nothing") {
        return Ok(Vec::new());
    }
    cursor.list(|cursor| cursor.one_of("preference", &Preference::NAMED))
}

/// `"USUAL" to "OWN"`
fn renaming(cursor: &mut Cursor) -> Parsed<(String, String)> {
    let usual = cursor.string("the function's usual name in quotes")?;
    cursor.expect("to")?;
    let own = cursor.string("its name on this target in quotes")?;
    Ok((usual.to_owned(), own.to_owned()))
}
