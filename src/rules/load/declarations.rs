//! The declarations that describe a target: its triples, pointers, features and CPUs.

use hashbrown::HashMap;

use super::{Loader, Symbol};
use crate::mir::Ty;
use crate::rules::cursor::{Cursor, MAX_SPACE, Parsed};
use crate::rules::error::{RuleError, RuleErrorKind};
use crate::rules::lexer::Kind;
use crate::rules::source::Span;
use crate::rules::subtarget::{Features, MAX_FEATURES};

pub(super) const DECLARATIONS: &[&str] = &[
    "target",
    "triple",
    "word",
    "pointers",
    "feature",
    "ignore_feature",
    "cpu",
    "default_cpu",
    "os",
    "barrier",
    "terminator",
    "calls",
];

/// Where each thing that may be declared only once was declared, by keyword and name.
type Declared<'a> = HashMap<(&'a str, &'a str), Span>;

impl<'a> Loader<'a> {
    pub(super) fn declarations(&mut self, declarations: &[Cursor<'a>]) -> Parsed<()> {
        self.description.word = Ty::S32;
        self.description.default_pointer_bits = 64;
        for mut cursor in declarations.iter().copied() {
            if cursor.eat("feature") {
                cursor.each(|cursor| self.new_feature(cursor))?;
            }
        }
        let mut declared = Declared::new();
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
            target.architectures.push(target.name.clone());
        }
        // Warshall's transitive closure.
        for via in 0..target.features.len() {
            let implied = target.features[via].1;
            let implying = target
                .features
                .iter_mut()
                .filter(|(_, on)| on.contains(via as u8));
            implying.for_each(|(_, on)| *on = on.union(implied));
        }
        let target = &self.description;
        if !target.default_cpu.is_empty()
            && !declared.contains_key(&("cpu", target.default_cpu.as_str()))
        {
            let known = target.cpus.iter().map(|(name, _)| name.as_str());
            return Err(self.unknown("CPU", declared[&("default_cpu", "")], known));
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
        let index = self.description.features.len();
        if index == MAX_FEATURES {
            return Err(cursor.error(
                RuleErrorKind::Limit,
                span,
                format!("a target has at most {MAX_FEATURES} features"),
            ));
        }
        self.description
            .features
            .push((name.into(), Features::default().with(index as u8)));
        self.define(name, span, Symbol::Feature(index as u8))
    }

    fn declaration(&mut self, cursor: &mut Cursor<'a>, declared: &mut Declared<'a>) -> Parsed<()> {
        let keyword = cursor.take();
        let mut once = |loader: &Self, name: &'a str, span: Span| match declared
            .insert((keyword, name), span)
        {
            Some(first) => Err(loader.twice(
                span,
                first,
                &format!("`{}` is declared", [keyword, name].join(" ").trim()),
            )),
            None => Ok(()),
        };
        match keyword {
            "target" | "default_cpu" => {
                let (name, span) = cursor.dashed_name("a name")?;
                once(self, "", span)?;
                let target = &mut self.description;
                *(if keyword == "target" {
                    &mut target.name
                } else {
                    &mut target.default_cpu
                }) = name.into();
            }
            "calls" => {
                let (opcode, span) = cursor.word("the opcode of a call")?;
                once(self, "", span)?;
                let [arguments, results] = ["arguments", "results"].map(|keyword| {
                    let mut names = Vec::new();
                    cursor.expect(keyword)?;
                    cursor
                        .each(|cursor| {
                            cursor
                                .word("a register")
                                .map(|(name, _)| names.push(name.to_owned()))
                        })
                        .map(|()| names)
                });
                self.description.calls = Some(
                    crate::rules::Calls {
                        opcode: opcode.into(),
                        arguments: arguments?,
                        results: results?,
                    }
                    .into(),
                );
            }
            "word" => {
                once(self, "", cursor.span())?;
                let start = *cursor;
                let word = cursor.ty(|_| 1)?.filter(|ty| ty.is_scalar());
                self.description.word = word.ok_or_else(|| start.expected("a scalar type"))?;
            }
            "pointers" => cursor.each(|cursor| {
                let span = cursor.span();
                once(
                    self,
                    if cursor.kind() == Kind::Word {
                        cursor.peek()
                    } else {
                        ""
                    },
                    span,
                )?;
                self.pointer_size(cursor)
            })?,
            "feature" => {
                let implying = self.feature_list(cursor)?;
                let implied = if cursor.eat("implies") {
                    self.feature_list(cursor)?
                } else {
                    Features::default()
                };
                let all = self.description.features.iter_mut().enumerate();
                all.filter(|(index, _)| implying.contains(*index as u8))
                    .for_each(|(_, (_, on))| *on = on.union(implied));
            }
            "cpu" | "os" => {
                let names = names(cursor)?;
                let features = if cursor.eat(":") {
                    self.feature_list(cursor)?
                } else {
                    Features::default()
                };
                for (name, span) in names {
                    once(self, name, span)?;
                    let target = &mut self.description;
                    (if keyword == "cpu" {
                        &mut target.cpus
                    } else {
                        &mut target.systems
                    })
                    .push((name.into(), features));
                }
            }
            "triple" => self
                .description
                .architectures
                .extend(names(cursor)?.iter().map(|name| name.0.into())),
            "ignore_feature" => self
                .description
                .ignored_features
                .extend(names(cursor)?.iter().map(|name| name.0.into())),
            _ => cursor.each(|cursor| {
                let (name, _) = cursor.word("an opcode")?;
                let opcode = [name, if cursor.eat("*") { "*" } else { "" }].concat();
                let target = &mut self.description;
                (if keyword == "barrier" {
                    &mut target.barriers
                } else {
                    &mut target.terminators
                })
                .push(opcode);
                Ok(())
            })?,
        }
        Ok(())
    }

    fn pointer_size(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let mut space = None;
        if cursor.kind() != Kind::Number {
            let number = cursor
                .peek()
                .strip_prefix('p')
                .and_then(|digits| digits.parse().ok());
            space = Some(
                number
                    .filter(|&space| space <= MAX_SPACE)
                    .ok_or_else(|| cursor.expected("`64` or `p3 32`"))?,
            );
            cursor.take();
        }
        let span = cursor.span();
        let bits = u32::try_from(cursor.number()?)
            .ok()
            .filter(|bits| (1..=Ty::MAX_BITS).contains(bits));
        let out_of_range = || {
            cursor.error(
                RuleErrorKind::Limit,
                span,
                format!("a pointer has 1 to {} bits", Ty::MAX_BITS),
            )
        };
        let bits = bits.ok_or_else(out_of_range)?;
        match space {
            Some(space) => self.description.pointers.push((space, bits)),
            None => self.description.default_pointer_bits = bits,
        }
        Ok(())
    }

    fn feature_list(&self, cursor: &mut Cursor<'a>) -> Parsed<Features> {
        let mut features = Features::default();
        cursor.each(|cursor| {
            let (name, span) = cursor.dashed_name("a feature")?;
            let Some(&(Symbol::Feature(index), _)) = self.symbols.get(name) else {
                return Err(cursor.unknown(
                    "feature",
                    span,
                    self.description
                        .features
                        .iter()
                        .map(|known| known.0.as_str()),
                ));
            };
            features = features.with(index);
            Ok(())
        })?;
        Ok(features)
    }
}

fn names<'a>(cursor: &mut Cursor<'a>) -> Parsed<Vec<(&'a str, Span)>> {
    let mut names = Vec::new();
    cursor.each(|cursor| cursor.dashed_name("a name").map(|name| names.push(name)))?;
    Ok(names)
}
