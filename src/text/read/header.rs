//! The top-level keys of a function's document.

use super::{Parser, Result};
use crate::text::source::{Author, Span};
use crate::text::yaml::{Node, YamlError, colon_after, is_plain};
use crate::text::{Key, nearest};

pub(super) enum Outcome {
    Read,
    /// The document is in a rare YAML form; here it is in the usual one.
    Rewritten(String),
}

impl<'r> Parser<'r, '_> {
    pub(super) fn document(&mut self) -> Result<Outcome> {
        if self.eat("---") {
            self.blanks();
            if !matches!(self.peek(), b'\n' | b'#') {
                return self.rewrite();
            }
            self.at = self.line_end(self.at) + 1;
        }
        let mut top = None;
        let mut seen = [false; Key::ALL.len()];
        while self.at < self.bytes.len() {
            let line = self.at;
            self.blanks();
            match self.peek() {
                b'\n' | b'#' => {
                    self.at = self.line_end(self.at) + 1;
                    continue;
                }
                b'{' | b'?' if top.is_none() => return self.rewrite(),
                _ => {}
            }
            let indent = self.at - line;
            if *top.get_or_insert(indent) != indent {
                return self.reject_rest("this line is indented less than the keys before it");
            }
            let name_at = self.at;
            let name = self.key()?;
            let Some(key) = Key::from_name(name) else {
                self.unknown_section(name, name_at, line, indent)?;
                continue;
            };
            if seen[key as usize] {
                let error = self.error(
                    name_at..self.at,
                    format!("this function already has the key `{name}`"),
                );
                return Err(error
                    .with_note("each function starts with a line `---`")
                    .into());
            }
            seen[key as usize] = true;
            match key {
                Key::Body if !self.open_body()? => return self.rewrite(),
                Key::Body => self.body(indent)?,
                Key::Registers => {
                    self.registers(line, indent)?;
                    self.source.declared_regs = self.function.regs.len();
                }
                _ if key < Key::Registers => self.scalar_section(key, line, indent)?,
                _ => {
                    self.source.sections[key as usize] = self.nested_section(name, line, indent)?
                }
            }
            // Only llc bothers to write this key, and only its full form has the other.
            if key == Key::HasFakeUses {
                let is_full = seen[Key::HasWinCfi as usize] && seen[Key::Selected as usize];
                self.source.author = if is_full {
                    Author::Llc
                } else {
                    Author::LlcSimplified
                };
            }
        }
        if !seen[Key::Name as usize] {
            return Err(self.error(0..usize::MAX, "this function has no `name`"));
        }
        if !seen[Key::Body as usize] {
            // The file may have been cut short, in a section that was taken on trust.
            self.yaml(0, Node::parse(self.text))?;
        }
        Ok(Outcome::Read)
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Result<&'r str> {
        let start = self.at;
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let name = self.word();
        if let Some(quote) = quote {
            self.eat(quote);
        }
        self.blanks();
        if name.starts_with("bb.")
            || !(self.eat(":") && self.peek().is_ascii_whitespace())
            || name.is_empty()
        {
            self.at = start;
            let error = self.expected("a key such as `name:` or `body:`");
            let in_body = name.starts_with("bb.") || !self.function.layout.is_empty();
            return Err(if in_body {
                error
                    .with_note("the lines of a body are indented under `body: |`")
                    .into()
            } else {
                error
            });
        }
        Ok(name)
    }

    /// Reads what follows `body:`. False if that is not the usual literal block.
    fn open_body(&mut self) -> Result<bool> {
        let after_key = self.at;
        self.blanks();
        if !self.eat("|") {
            let next = self.text[self.at..].trim_ascii_start();
            if next.starts_with("bb.") || next.starts_with('>') {
                return Err(self.error(after_key..usize::MAX, "expected `|` after `body:`"));
            }
            return Ok(false);
        }
        while matches!(self.peek(), b'+' | b'-' | b'1'..=b'9' | b' ' | b'\t') {
            self.at += 1;
        }
        if !matches!(self.peek(), b'\n' | b'#') {
            return Err(self.expected("the end of the line"));
        }
        self.at = self.line_end(self.at) + 1;
        Ok(true)
    }

    /// Goes to the next key, and tells whether the lines on the way are free of comments and stray blanks.
    pub(super) fn skip_section(&mut self, indent: usize) -> bool {
        let start = self.at;
        let mut tidy = true;
        for end in memchr::memchr_iter(b'\n', &self.bytes[start..]).map(|end| start + end) {
            // llc leaves a blank where it wraps a flow collection.
            tidy &= !self.bytes[end - 1].is_ascii_whitespace() || self.bytes[end - 2] == b',';
            self.at = end + 1;
            let margin = self.bytes[self.at..]
                .iter()
                .take(indent + 1)
                .take_while(|&&byte| byte == b' ')
                .count();
            if margin <= indent {
                if self.at == self.bytes.len()
                    || !b"\n\t#-]}".contains(&self.byte(self.at + margin))
                {
                    break;
                }
                tidy = false;
            }
        }
        tidy && indent == 0 && memchr::memchr(b'#', &self.bytes[start..self.at]).is_none()
    }

    /// `name`, `alignment` or a flag.
    fn scalar_section(&mut self, key: Key, line: usize, indent: usize) -> Result<()> {
        let after_key = self.at;
        let rest = &self.text[after_key..self.line_end(after_key)];
        let value = rest.trim_ascii_start();
        let value_at = after_key + rest.len() - value.len();
        let is_placed = indent == 0 && value_at - line == (key.name().len() + 2).max(17);
        self.at = after_key + rest.len() + 1;
        let is_simple = self.byte(self.at).is_ascii_alphabetic() && is_plain(value.as_bytes());
        if is_simple && is_placed && key.is_flag() && matches!(value, "true" | "false") {
            self.source.sections[key as usize] = self.span_from(line);
            return Ok(());
        }
        let mut is_tidy = is_placed;
        let mut value = if is_simple {
            value.to_owned()
        } else {
            self.at = after_key;
            let has_no_comments = self.skip_section(indent);
            let is_quoted = value.starts_with(['"', '\'']);
            // Only llc puts `alignment` straight after the name, and its quoting is the printer's.
            is_tidy &= has_no_comments && !is_quoted || self.sees("alignment:");
            let Node::Scalar(value) = self.section_value(line)? else {
                let message = format!("`{}` takes one value", key.name());
                return Err(self.error(line + indent..usize::MAX, message));
            };
            value
        };
        if key.is_flag() {
            value = match value.to_ascii_lowercase().as_str() {
                "true" | "yes" | "y" | "on" => "true".to_owned(),
                "false" | "no" | "n" | "off" => "false".to_owned(),
                _ => return Err(self.error(value_at..usize::MAX, "expected `true` or `false`")),
            };
        }
        let is_one_line = self.at == after_key + rest.len() + 1
            && !rest.ends_with([' ', '\t'])
            && !rest.contains(" #");
        let section = if is_tidy && is_one_line && !key.is_flag() {
            self.span_from(line)
        } else if is_plain(value.as_bytes()) {
            self.add_plain_entry(key.name(), &value)
        } else {
            let entry = Node::Scalar(value.clone()).to_entry(key.name());
            self.source.add(&entry)
        };
        self.source.sections[key as usize] = section;
        if key == Key::Name {
            self.check_name(&value, value_at)?;
            self.function.name = value;
        }
        Ok(())
    }

    /// A module that has functions must have this one. `at` is where the name stands.
    fn check_name(&self, name: &str, at: usize) -> Result<()> {
        let known = &self.reader.module.functions;
        if known.is_empty() || name.is_empty() || known.contains_key(name) {
            return Ok(());
        }
        let error = self.error(
            at..usize::MAX,
            format!("the module has no function `{name}`"),
        );
        Err(error
            .suggesting(name, known.keys().map(String::as_str))
            .into())
    }

    fn add_plain_entry(&mut self, key: &str, value: &str) -> Span {
        self.source.added.reserve(128);
        let parts = [key, colon_after(key), value, "\n"].map(|part| self.source.add(part));
        Span {
            start: parts[0].start,
            len: parts.iter().map(|part| part.len).sum(),
        }
    }

    /// A section that gmir carries. What llc wrote is taken on trust; anything else is checked and laid out as llc would.
    fn nested_section(&mut self, name: &str, line: usize, indent: usize) -> Result<Span> {
        let is_block = self.sees("\n  ") && self.byte(self.at + 3) != b' ';
        let is_inline = self.byte(line + (name.len() + 2).max(17)) == b'['
            || self.text[self.at..].trim_ascii_start().starts_with("{}");
        if self.skip_section(indent)
            && (is_block || is_inline)
            && self.source.author != Author::Person
        {
            return Ok(self.span_from(line));
        }
        Ok(match self.section_value(line)? {
            Node::Null => Span::EMPTY,
            value => self.source.add(&value.to_entry(name)),
        })
    }

    fn unknown_section(
        &mut self,
        name: &str,
        name_at: usize,
        line: usize,
        indent: usize,
    ) -> Result<()> {
        if let Some((known, 0..=1)) = nearest(name, Key::ALL.iter().map(|key| key.name())) {
            let error = self.error(name_at..self.at - 1, format!("unknown key `{name}`"));
            return Err(error.with_note(format!("did you mean `{known}`?")).into());
        }
        let text = self.nested_section(name, line, indent)?;
        self.source.unknown.push(text);
        Ok(())
    }

    /// The value of the section from `line` to the cursor.
    pub(super) fn section_value(&self, line: usize) -> Result<Node> {
        self.yaml(line, Node::parse_entry(&self.text[line..self.at]))
    }

    fn yaml(&self, start: usize, parsed: std::result::Result<Node, YamlError>) -> Result<Node> {
        parsed.map_err(|YamlError { offset, message }| {
            self.error(start + offset..start + offset + 1, message)
        })
    }

    /// The document in block form with a literal body, which [`Parser::document`] never rewrites again.
    fn rewrite(&self) -> Result<Outcome> {
        let Node::Map(entries) = self.yaml(0, Node::parse(self.text))? else {
            return self.reject_rest("expected a function: keys such as `name:` and `body:`");
        };
        let mut text = String::from("---\n");
        for (key, value) in &entries {
            match (key.as_str(), value) {
                ("body", Node::Scalar(body)) => {
                    text.push_str("body: |\n");
                    for line in body.lines() {
                        text.extend(["  ", line, "\n"]);
                    }
                }
                ("body", _) => {
                    return self.reject_rest("`body` takes a block of text");
                }
                _ => text.push_str(&value.to_entry(key)),
            }
        }
        Ok(Outcome::Rewritten(text))
    }
}
