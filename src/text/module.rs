//! The LLVM IR module at the head of a file. Only the lines that declare something are read.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use memchr::memmem::Finder;

use super::{Batch, Diagnostic, Dialect};
use crate::mir::ir_tokens::{Tokens, unquote};
use crate::mir::{Global, IrFunction, Module, TlsModel, Visibility};

/// How a module starts that llc wrote, and whose layout is therefore known.
const LLC_OPENING: &str = "--- |\n  ; ModuleID";

const LINKAGES: [&str; 11] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "appending",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
    "external",
];

/// A file's module, before a target has given its types their sizes.
#[derive(Debug, Default)]
pub struct ModuleText<'a> {
    text: Cow<'a, str>,
    module: Module,
}

impl<'a> ModuleText<'a> {
    /// Reads the module from the first batch of a file; a file without one has an empty module.
    pub fn read(first: &'a Batch) -> Result<ModuleText<'a>, Diagnostic> {
        let Some(document) = first.module() else {
            return Ok(ModuleText::default());
        };
        let ir = document.content().split_once('\n').map_or("", |(_, ir)| ir);
        let mut scan = Scan::default();
        let is_from_llc = document.text.starts_with(LLC_OPENING);
        let bodies = Bodies::new();
        let mut start = 0;
        while let Some(length) = memchr::memchr(b'\n', &ir.as_bytes()[start..]) {
            let end = start + length;
            let line = ir[start..end].trim_ascii_start();
            if line.len() == end - start && !line.is_empty() && !line.starts_with('#') {
                let at = document.text.len() - ir.len() + start;
                let error = Diagnostic::at(
                    document.text,
                    document.first_line,
                    at..usize::MAX,
                    "the module's lines must be indented",
                );
                return Err(error.with_note("a function starts after a line `---`"));
            }
            scan.line(line, &ir[end - line.len()..]);
            start = end + 1;
            // Bodies are most of a module, and declare nothing.
            if is_from_llc && line.starts_with("define ") && line.ends_with('{') {
                start += bodies.length(&ir.as_bytes()[start..]).unwrap_or(0);
            }
        }
        let text = match first.with_end_marker(document) {
            Some(whole) if is_from_llc => Cow::Borrowed(whole),
            _ => Cow::Owned(reindent(ir)),
        };
        Ok(ModuleText {
            text,
            module: scan.finish(),
        })
    }

    /// The target triple, if the module states one.
    pub fn triple(&self) -> Option<&str> {
        self.module.triple()
    }

    /// The module, with its types sized for `dialect`, and its text.
    pub(crate) fn into_parts(mut self, dialect: &dyn Dialect) -> (Module, Cow<'a, str>) {
        self.module.lay_out(dialect.data_layout());
        (self.module, self.text)
    }
}

/// Finds the ends of function bodies in llc's layout.
struct Bodies {
    next_function: Finder<'static>,
    closing_line: Finder<'static>,
}

impl Bodies {
    fn new() -> Bodies {
        Bodies {
            next_function: Finder::new("define "),
            closing_line: Finder::new("\n  }"),
        }
    }

    /// How many bytes precede the line that closes the body. `None` if someone has given that another layout.
    fn length(&self, rest: &[u8]) -> Option<usize> {
        let limit = self.next_function.find(rest).unwrap_or(rest.len());
        Some(self.closing_line.find(&rest[..limit])? + 1)
    }
}

fn reindent(ir: &str) -> String {
    let lines = || {
        ir.lines()
            .filter(|line| !line.starts_with('#'))
            .map(str::trim_ascii_end)
    };
    let indents = lines()
        .filter(|line| !line.is_empty())
        .map(|line| line.len() - line.trim_ascii_start().len());
    let indent = indents.min().unwrap_or(0);
    let mut text = String::from("--- |\n");
    for line in lines() {
        text.extend(["  ", line.get(indent..).unwrap_or(""), "\n"]);
    }
    text + "...\n"
}

type Attributes = Vec<(String, String)>;

#[derive(Default)]
struct Scan<'a> {
    module: Module,
    /// Each function with its own attributes and the groups that it names.
    functions: Vec<(String, IrFunction, Attributes, Vec<&'a str>)>,
    groups: HashMap<&'a str, Arc<[(String, String)]>>,
    /// Globals with `!absolute_symbol`, and its node.
    absolute: Vec<(String, u32)>,
}

impl<'a> Scan<'a> {
    /// `onward` starts with `line` and runs to the end of the module.
    fn line(&mut self, line: &'a str, onward: &'a str) {
        match line.as_bytes() {
            [b'%', ..] => {
                // An instruction has `= OPCODE` where a type has `= type`.
                let Some(at) = memchr::memchr(b'=', line.as_bytes()) else {
                    return;
                };
                if line[at + 1..].trim_ascii_start().starts_with("type") {
                    let mut tokens = Tokens::new(&onward[at + 1..]);
                    tokens.next();
                    self.module.types.push((
                        line[..at].trim_ascii_end().to_owned(),
                        take_type(&mut tokens).to_owned(),
                    ));
                }
            }
            [b'@', ..] => self.variable(Tokens::new(onward)),
            [b'd', b'e', ..]
                if matches!(
                    line.split_ascii_whitespace().next(),
                    Some("define" | "declare")
                ) =>
            {
                self.function(Tokens::new(onward))
            }
            [b'!', b'0'..=b'9', ..] => self.metadata(line),
            [b'a', b't', b't', ..] => {
                let mut tokens = Tokens::new(onward);
                if let [Some("attributes"), Some(group), Some("="), Some("{")] = tokens.take_array()
                {
                    let mut attributes = Vec::new();
                    while let Some(token) = tokens
                        .next()
                        .filter(|&token| token != "}" && !starts_entity(token))
                    {
                        attributes.push(attribute(token, &mut tokens));
                    }
                    self.groups.insert(group, attributes.into());
                }
            }
            [b't', b'a', b'r', ..] => {
                let mut tokens = Tokens::new(line);
                match tokens.take_array() {
                    [_, Some("triple"), _, Some(value)] => {
                        self.module.triple = Some(unquote(value)).filter(|it| !it.is_empty())
                    }
                    [_, Some("datalayout"), _, Some(value)] => {
                        self.module.stated_layout = Some(unquote(value))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Keeps the tuples that hold only integers, only a string, or a module flag.
    fn metadata(&mut self, line: &str) {
        let mut tokens = Tokens::new(line);
        let Some(node) = node_number(&mut tokens).filter(|_| tokens.eat("=")) else {
            return;
        };
        tokens.eat("distinct");
        if !(tokens.eat("!") && tokens.eat("{")) {
            return;
        }
        let mut integers = Vec::new();
        let mut strings = Vec::new();
        loop {
            match tokens.next() {
                Some("}") => break,
                Some(",") => {}
                Some(token) if token.starts_with("!\"") => strings.push(unquote(&token[1..])),
                Some(ty) if ty.starts_with('i') => match tokens.next().and_then(integer) {
                    Some(value) => integers.push(value),
                    None => return,
                },
                _ => return,
            }
        }
        let module = &mut self.module;
        // A flag is its behaviour in a link, its name and its value.
        match (&strings[..], &integers[..]) {
            ([], [_, ..]) => _ = module.integer_lists.insert(node, integers),
            ([string], []) => module.add_metadata_string(node, string),
            ([name], &[_, value]) => module.flags.push((name.clone(), value)),
            ([name, value], [_]) => module.string_flags.push((name.clone(), value.clone())),
            _ => {}
        }
    }

    fn variable(&mut self, mut tokens: Tokens<'a>) {
        let (Some(name), true) = (tokens.next().map(unquote), tokens.eat("=")) else {
            return;
        };
        let mut global = Global {
            linkage: "external".to_owned(),
            ..Global::default()
        };
        loop {
            match tokens.next() {
                Some(kind @ ("global" | "constant" | "alias" | "ifunc")) => {
                    global.is_constant = kind == "constant";
                    global.is_ifunc = kind == "ifunc";
                    global.is_alias = kind == "alias" || global.is_ifunc;
                    break;
                }
                Some(word) if !starts_entity(word) && word != "=" => {
                    global.is_declaration |= matches!(word, "external" | "extern_weak");
                    prefix_word(word, &mut tokens, &mut global);
                }
                _ => return,
            }
        }
        global.ty = take_type(&mut tokens).to_owned();
        // The initializer may be long. What follows it stands after its last bracket, unless a comment or a string has one.
        let line = tokens.rest().split('\n').next().unwrap_or("");
        let line = if line.contains([';', '"']) {
            line
        } else {
            line.rsplit([']', '}', '>']).next().unwrap_or(line)
        };
        let mut tokens = Tokens::new(line);
        while let Some(token) = tokens.next() {
            match token {
                "align" => {
                    global.stated_align = tokens.number().filter(|align| align.is_power_of_two())
                }
                "section" => global.section = tokens.next().map(unquote),
                "code_model" => global.code_model = tokens.next().map(unquote),
                "!absolute_symbol" => {
                    global.is_absolute = true;
                    if let Some(node) = node_number(&mut tokens) {
                        self.absolute.push((name.clone(), node));
                    }
                }
                _ => {}
            }
        }
        self.module.has_thread_locals |= global.thread_local.is_some();
        self.module.globals.insert(name, global);
    }

    fn function(&mut self, mut tokens: Tokens<'a>) {
        let is_declaration = tokens.next() == Some("declare");
        let mut global = Global {
            linkage: "external".to_owned(),
            is_function: true,
            is_declaration,
            align: 1,
            ..Global::default()
        };
        let mut function = IrFunction::new("");
        let name = loop {
            match tokens.next() {
                Some(name) if name.starts_with('@') => break unquote(name),
                Some("cc") => {
                    function.calling_convention = format!("cc{}", tokens.number().unwrap_or(0))
                }
                Some(word) if is_calling_convention(word) => {
                    word.clone_into(&mut function.calling_convention)
                }
                Some(word) if !starts_entity(word) => prefix_word(word, &mut tokens, &mut global),
                _ => return,
            }
        };
        let parameters = tokens.group().unwrap_or("");
        function.is_variadic = parameters.trim_ascii_end().ends_with("...");
        global.is_variadic = function.is_variadic;
        if is_declaration {
            tokens = Tokens::new(tokens.rest().split('\n').next().unwrap_or(""));
        }
        // An address space before the name belongs to the returned type.
        global.space = 0;
        let mut attributes = Vec::new();
        let mut groups = Vec::new();
        while let Some(token) = tokens
            .next()
            .filter(|&token| token != "{" && !starts_entity(token))
        {
            match token.as_bytes() {
                [b'#', ..] => groups.push(token),
                [b'!', ..] => {
                    if let Some(node) = node_number(&mut tokens) {
                        function.metadata.push((token[1..].to_owned(), node));
                    }
                }
                b"addrspace" => prefix_word(token, &mut tokens, &mut global),
                b"align" => global.align = tokens.number().unwrap_or(1),
                b"section" => global.section = tokens.next().map(unquote),
                b"unnamed_addr" | b"local_unnamed_addr" => {}
                _ => attributes.push(attribute(token, &mut tokens)),
            }
        }
        self.module.globals.insert(name.clone(), global);
        self.functions.push((name, function, attributes, groups));
    }

    fn finish(mut self) -> Module {
        self.module.functions.reserve(self.functions.len());
        for (name, mut function, own, groups) in self.functions {
            let mut lists = groups.iter().filter_map(|group| self.groups.get(group));
            function.attributes = match (own.is_empty(), groups.len()) {
                (true, 1) => lists.next().cloned().unwrap_or_default(),
                _ => own
                    .into_iter()
                    .chain(lists.flat_map(|list| list.iter().cloned()))
                    .collect(),
            };
            self.module.functions.insert(name, function);
        }
        for (name, node) in self.absolute {
            if let (Some(global), Some(&[low, high])) = (
                self.module.globals.get_mut(&name),
                self.module.integer_lists.get(&node).map(Vec::as_slice),
            ) {
                global.absolute_address = (low.checked_add(1) == Some(high)).then_some(low as u64);
            }
        }
        self.module
    }
}

/// Stops a head that lacks its end from swallowing the rest of the module.
fn starts_entity(token: &str) -> bool {
    matches!(token, "define" | "declare" | "attributes")
}

fn is_calling_convention(word: &str) -> bool {
    let families = ["amdgpu_", "ptx_", "spir_", "aarch64_", "riscv_"];
    word != "ccc" && !word.starts_with(['%', '"']) && word.ends_with("cc")
        || word
            .strip_prefix("cc")
            .is_some_and(|number| number.parse::<u32>().is_ok())
        || families.iter().any(|family| word.starts_with(family))
}

/// Takes in one of the words that come before a global's type.
fn prefix_word(word: &str, tokens: &mut Tokens, global: &mut Global) {
    let argument = tokens.group();
    if word == "addrspace" {
        global.space = argument
            .and_then(|space| space.trim().parse().ok())
            .unwrap_or(0);
    } else if word == "thread_local" {
        global.thread_local = Some(match argument.map(str::trim_ascii) {
            Some("localdynamic") => TlsModel::LocalDynamic,
            Some("initialexec") => TlsModel::InitialExec,
            Some("localexec") => TlsModel::LocalExec,
            _ => TlsModel::GeneralDynamic,
        });
    } else if word == "hidden" {
        global.visibility = Visibility::Hidden;
    } else if word == "protected" {
        global.visibility = Visibility::Protected;
    } else if LINKAGES.contains(&word) {
        word.clone_into(&mut global.linkage);
    }
    let is_hidden = matches!(word, "hidden" | "protected") && global.linkage != "extern_weak";
    global.is_dso_local |= is_hidden || matches!(word, "dso_local" | "private" | "internal");
}

fn take_type<'a>(tokens: &mut Tokens<'a>) -> &'a str {
    let start = tokens.rest();
    let mut depth = 0usize;
    while let Some(token) = tokens.next().filter(|&token| token != "=") {
        match token {
            "[" | "{" | "<" | "(" => depth += 1,
            "]" | "}" | ">" | ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && token != "addrspace" && !matches!(tokens.peek(), Some("addrspace" | "*")) {
            break;
        }
    }
    start[..start.len() - tokens.rest().len()].trim_ascii()
}

fn attribute(key: &str, tokens: &mut Tokens) -> (String, String) {
    let value = if tokens.eat("=") {
        tokens.next().map(unquote)
    } else {
        tokens.group().map(str::to_owned)
    };
    (unquote(key), value.unwrap_or_default())
}

fn integer(token: &str) -> Option<i64> {
    match token {
        "true" => Some(1),
        "false" => Some(0),
        _ => token.parse().ok(),
    }
}

fn node_number(tokens: &mut Tokens) -> Option<u32> {
    tokens.next()?.strip_prefix('!')?.parse().ok()
}
