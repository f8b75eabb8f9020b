//! What one rule file says, as far as its tokens tell. Nothing is compiled, so this is quick, and needs no other file.

use std::collections::BTreeSet;
use std::ops::Range;

use super::anatomy::one_line;
use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token, tokenize};
use super::load::skip_item;
use super::source::{Location, RuleFile, Span};

/// `custom NAME(PARAMETERS) for TYPES if CONDITION`, as it is written.
pub(crate) struct CustomRule<'a> {
    pub place: Range<usize>,
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    /// With its `for`, or empty.
    pub types: &'a str,
    /// Without its `if`, or empty.
    pub condition: &'a str,
}

/// A `def` or a set.
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    /// With its keyword, on one line.
    pub text: String,
    pub location: Location<'a>,
}

impl RuleFile {
    /// None for a file of rewrite rules.
    pub(crate) fn definitions(&self) -> Vec<Definition<'_>> {
        let mut found = Vec::new();
        for keyword in ["def", "set"] {
            _ = self.each_item(keyword, |cursor| {
                let name = cursor.span();
                let mut end = *cursor;
                skip_item(&mut end)?;
                found.push(Definition {
                    name: &self.text()[name.start as usize..name.end as usize],
                    text: format!("{keyword} {}", one_line(end.slice(end.since(name)))),
                    location: self.location(name.start),
                });
                Ok(())
            });
        }
        found
    }

    /// The names that follow `keyword` where it starts an item.
    pub(crate) fn declared(&self, keyword: &str) -> Parsed<Vec<&str>> {
        let mut names = Vec::new();
        self.each_item(keyword, |cursor| {
            for span in cursor.list(name_with_star)? {
                names.push(&self.text()[span.start as usize..span.end as usize]);
            }
            Ok(())
        })?;
        Ok(names)
    }

    /// The first place outside comments where `word` stands, by itself or in quotes.
    pub(crate) fn mention(&self, word: &str) -> Option<Location<'_>> {
        let tokens = tokenize(self).ok()?;
        let is_word = |token: &&Token| {
            let rest = self.text()[token.start as usize..].trim_start_matches('"');
            let after = rest.strip_prefix(word).filter(|_| !word.is_empty());
            after.is_some_and(|it| {
                !it.starts_with(|next: char| next.is_alphanumeric() || next == '_')
            })
        };
        Some(self.location(tokens.iter().find(is_word)?.start))
    }

    /// Where `name` stands in the list that follows `keyword` at the start of an item.
    pub(crate) fn definition_of(&self, keyword: &str, name: &str) -> Option<Range<usize>> {
        let tokens = tokenize(self).ok()?;
        let is = |token: &Token, text: &str| self.spelling(&[*token]) == text;
        let lines = tokens.split(|token| token.kind == Kind::Newline);
        let lists = lines.filter_map(|line| line.split_first().filter(|it| is(it.0, keyword)));
        let found = lists.into_iter().find_map(|(_, rest)| {
            let count = 1 + rest
                .iter()
                .skip(1)
                .step_by(2)
                .take_while(|it| is(it, ","))
                .count();
            rest.iter().step_by(2).take(count).find(|it| is(it, name))
        })?;
        Some(found.start as usize..found.end as usize)
    }

    /// The item that starts on the line of `offset`, with the comments directly above it.
    pub(crate) fn item_around(&self, offset: usize) -> &str {
        let text = self.text();
        let line_start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let above = text[..line_start].split_inclusive('\n').rev();
        let comments: usize = above
            .take_while(|it| it.starts_with('#'))
            .map(str::len)
            .sum();
        let tokens = tokenize(self).unwrap_or_default();
        let mut depth = 0;
        let end = tokens
            .iter()
            .filter(|it| it.start as usize >= offset)
            .find(|token| {
                match self.spelling(&[**token]) {
                    "{" => depth += 1,
                    "}" => depth -= 1,
                    _ => {}
                }
                token.kind == Kind::Newline && depth <= 0
            });
        &text[line_start - comments..end.map_or(text.len(), |it| it.start as usize)]
    }

    pub(crate) fn has_item(&self, keyword: &str) -> bool {
        let mut is_found = false;
        _ = self.each_item(keyword, |_| {
            is_found = true;
            Ok(())
        });
        is_found
    }

    /// `visit` gets a cursor that stands after the keyword.
    fn each_item(
        &self,
        keyword: &str,
        mut visit: impl FnMut(&mut Cursor) -> Parsed<()>,
    ) -> Parsed<()> {
        if self.holds_rewrites() || !self.text().contains(keyword) {
            return Ok(());
        }
        let tokens = tokenize(self)?;
        let mut cursor = Cursor::open(self, 0, &tokens)?;
        while cursor.kind() != Kind::End {
            if cursor.eat(keyword) {
                visit(&mut cursor)?;
            }
            skip_item(&mut cursor)?;
        }
        Ok(())
    }

    /// Its text, and a declaration of each feature that its conditions name and `others` lack.
    pub(crate) fn text_beside(&self, others: &[RuleFile]) -> String {
        let tokens = tokenize(self).unwrap_or_default();
        let lines = tokens.split(|token| token.kind == Kind::Newline);
        let conditions = lines.flat_map(|line| line.iter().skip(self.find(line, "if") + 1));
        let words = conditions.filter(|token| token.kind == Kind::Word);
        let mut missing: BTreeSet<&str> = words.map(|&word| self.spelling(&[word])).collect();
        for name in others
            .iter()
            .flat_map(|file| file.declared("feature"))
            .flatten()
        {
            missing.remove(name);
        }
        let declarations: String = missing.iter().map(|it| format!("feature {it}\n")).collect();
        format!("{}{declarations}", self.text())
    }

    pub(crate) fn custom_rules(&self) -> Vec<CustomRule<'_>> {
        let tokens = tokenize(self).unwrap_or_default();
        let ends_rule = |token: &Token| {
            token.kind == Kind::Newline || matches!(self.spelling(&[*token]), "{" | "}")
        };
        let rules = tokens.split(ends_rule).filter_map(|line| {
            let (rest, condition) = line.split_at(self.find(line, "if"));
            let (action, types) = rest.split_at(self.find(rest, "for"));
            let [keyword, name, list @ ..] = action else {
                return None;
            };
            let parameters = self.spelling(list).split(['(', ',', ')']).map(str::trim);
            (self.spelling(&[*keyword]) == "custom").then(|| CustomRule {
                place: keyword.start as usize..line[line.len() - 1].end as usize,
                name: self.spelling(&[*name]),
                parameters: parameters.filter(|it| !it.is_empty()).collect(),
                types: self.spelling(types),
                condition: self.spelling(condition.get(1..).unwrap_or(&[])),
            })
        });
        rules.collect()
    }

    /// The place of the first of `tokens` that is `word`, or their end.
    fn find(&self, tokens: &[Token], word: &str) -> usize {
        let is_other = |token: &&Token| self.spelling(&[**token]) != word;
        tokens.iter().take_while(is_other).count()
    }

    fn spelling(&self, tokens: &[Token]) -> &str {
        let ends = tokens.first().zip(tokens.last());
        ends.map_or("", |(first, last)| {
            &self.text()[first.start as usize..last.end as usize]
        })
    }
}

fn name_with_star(cursor: &mut Cursor) -> Parsed<Span> {
    let start = cursor.span();
    cursor.name_or_prefix()?;
    Ok(cursor.since(start))
}
