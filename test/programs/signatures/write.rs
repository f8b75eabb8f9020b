//! Writes the two ends of a call in LLVM IR. Each value comes from `@pool`, and is noted in `@seen` where it arrives.

use super::draw::{Parameter, Signature, Type};

/// The room that each scalar or vector has in `@pool` and in `@seen`.
const SLOT_BYTES: usize = 64;
/// Where the callee's slots start, so that the two ends note different things.
const CALLEE_SLOTS: usize = 128;
/// How many integers, and how many doubles, the caller holds across its call.
const KEPT_VALUES: usize = 6;

pub const DECLARATIONS: &str = "@pool = external global i8\n@seen = external global i8\n\
    declare void @clobber()\ndeclare void @read_variadic(ptr, ptr)\n";

struct Body {
    lines: Vec<String>,
    next_slot: usize,
}

impl Body {
    fn define(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    fn slot(&mut self, array: &str) -> String {
        self.next_slot += 1;
        let offset = SLOT_BYTES * (self.next_slot % (2 * CALLEE_SLOTS));
        format!("getelementptr (i8, ptr @{array}, i32 {offset})")
    }

    /// A narrow integer is cut from a wide one, so that its register has other bits set.
    fn make(&mut self, ty: &Type) -> String {
        if let Some(members) = members(ty) {
            let mut whole = "poison".to_owned();
            for (index, member) in members.iter().enumerate() {
                let value = self.make(member);
                whole = self.define(format!(
                    "insertvalue {ty} {whole}, {member} {value}, {index}"
                ));
            }
            return whole;
        }
        let address = self.slot("pool");
        let Some(wide) = widened(ty) else {
            return self.define(format!("load {ty}, ptr {address}"));
        };
        let value = self.define(format!("load volatile {wide}, ptr {address}"));
        self.define(format!("trunc {wide} {value} to {ty}"))
    }

    /// A narrow integer is extended as its attribute promises, so that the promise is relied on.
    fn note(&mut self, ty: &Type, attribute: &str, value: &str) {
        if let Some(members) = members(ty) {
            for (index, member) in members.iter().enumerate() {
                let part = self.define(format!("extractvalue {ty} {value}, {index}"));
                self.note(member, "", &part);
            }
            return;
        }
        let extension = if attribute == "signext" {
            "sext"
        } else {
            "zext"
        };
        let stored = match widened(ty) {
            Some(wide) => format!(
                "{wide} {}",
                self.define(format!("{extension} {ty} {value} to {wide}"))
            ),
            None => format!("{ty} {value}"),
        };
        let address = self.slot("seen");
        self.lines.push(format!("store {stored}, ptr {address}"));
    }

    fn finish(self, heading: &str) -> String {
        format!("define {heading} {{\n  {}\n}}\n", self.lines.join("\n  "))
    }
}

fn members(ty: &Type) -> Option<Vec<Type>> {
    match ty {
        Type::Array(count, member) => Some(vec![(**member).clone(); *count as usize]),
        Type::Structure(members) => Some(members.clone()),
        _ => None,
    }
}

fn widened(ty: &Type) -> Option<Type> {
    match ty {
        Type::Integer(bits) if bits % 64 != 0 => Some(Type::Integer(bits.next_multiple_of(64))),
        Type::Named(name) if name.ends_with("i1>") => Some(Type::Named(name.replace("i1", "i8"))),
        _ => None,
    }
}

impl Signature {
    fn result_type(&self) -> String {
        self.result
            .as_ref()
            .map_or("void".to_owned(), |it| it.ty.to_string())
    }

    /// The convention, and the result with its attribute.
    fn prefix(&self) -> String {
        let attribute = self.result.as_ref().map_or("", |it| &it.attribute);
        format!("{} {attribute} {}", self.convention, self.result_type())
    }

    fn list(&self, values: impl IntoIterator<Item = String>) -> Vec<String> {
        let spell =
            |(it, value): (&Parameter, String)| format!("{} {} {value}", it.ty, it.attribute);
        self.parameters.iter().zip(values).map(spell).collect()
    }

    fn names(&self) -> Vec<String> {
        (0..self.parameters.len())
            .map(|index| format!("%a{index}"))
            .collect()
    }

    pub fn heading(&self, name: &str) -> String {
        let mut list = self.list(self.names());
        list.extend(self.extras.as_ref().map(|_| "...".to_owned()));
        format!("{} @{name}({})", self.prefix(), list.join(", "))
    }

    /// Adds a call, and returns its result.
    fn call(&self, body: &mut Body, marker: &str, callee: &str, list: &[String]) -> String {
        let types: Vec<String> = self.parameters.iter().map(|it| it.ty.to_string()).collect();
        let dots = if self.extras.is_some() { ", ..." } else { "" };
        let callee = format!("{} ({}{dots}) @{callee}", self.prefix(), types.join(", "));
        let call = format!("{marker} call {callee}({})", list.join(", "));
        if self.result.is_some() {
            return body.define(call);
        }
        body.lines.push(call);
        String::new()
    }
}

/// `@case{number}` and `@relay{number}`, which call `@callee{number}`.
pub fn caller(signature: &Signature, number: usize) -> String {
    let mut body = Body {
        lines: Vec::new(),
        next_slot: 0,
    };
    let kept_types = [Type::Integer(64), Type::Named("double".to_owned())];
    let kept_types = kept_types.iter().cycle().take(2 * KEPT_VALUES);
    let kept: Vec<_> = kept_types.map(|ty| (ty, body.make(ty))).collect();
    let mut values = Vec::new();
    for parameter in &signature.parameters {
        values.push(match parameter.is_by_value() {
            true => body.slot("pool"),
            false => body.make(&parameter.ty),
        });
    }
    let mut list = signature.list(values);
    for (_, ty) in signature.extras.iter().flatten() {
        list.push(format!("{ty} {}", body.make(ty)));
    }
    let callee = format!("callee{number}");
    let first = signature
        .relay
        .map_or(callee.clone(), |_| format!("relay{number}"));
    let returned = signature.call(&mut body, "", &first, &list);
    if let Some(result) = &signature.result {
        body.note(&result.ty, &result.attribute, &returned);
    }
    for (ty, value) in kept {
        body.note(ty, "", &value);
    }
    body.lines.push("ret void".to_owned());

    let mut text = format!("declare {}\n", signature.heading(&callee));
    text += &body.finish(&format!("void @case{number}()"));
    if let Some(marker) = signature.relay {
        text += &relay(signature, marker, &callee).finish(&signature.heading(&first));
    }
    text
}

/// Passes on in each place the next parameter of the same type, so that arguments on the stack change places.
fn relay(signature: &Signature, marker: &str, callee: &str) -> Body {
    let parameters = &signature.parameters;
    let next_alike = |index: usize| {
        let mut later = (1..=parameters.len()).map(|step| (index + step) % parameters.len());
        let alike = later.find(|&other| parameters[other].ty == parameters[index].ty);
        format!("%a{}", alike.unwrap_or(index))
    };
    let mut body = Body {
        lines: Vec::new(),
        next_slot: 0,
    };
    let list = signature.list((0..parameters.len()).map(next_alike));
    let returned = signature.call(&mut body, marker, callee, &list);
    body.lines
        .push(format!("ret {} {returned}", signature.result_type()));
    body
}

/// `@callee{number}`.
pub fn callee(signature: &Signature, number: usize) -> String {
    let mut body = Body {
        lines: Vec::new(),
        next_slot: CALLEE_SLOTS,
    };
    let mut text = String::new();
    if let Some(extras) = &signature.extras {
        let kinds: String = extras.iter().map(|extra| extra.0).collect();
        text = format!(
            "@kinds{number} = constant [{} x i8] c\"{kinds}\\00\"\n",
            kinds.len() + 1
        );
        let list = body.define("alloca [4 x i64]".to_owned());
        body.lines
            .push(format!("call void @llvm.va_start(ptr {list})"));
        body.lines.push(format!(
            "call void @read_variadic(ptr {list}, ptr @kinds{number})"
        ));
    }
    for (parameter, name) in signature.parameters.iter().zip(signature.names()) {
        if parameter.is_by_value() {
            let first = body.define(format!("load i8, ptr {name}"));
            body.note(&Type::Integer(8), "", &first);
            // The caller's own must not change.
            body.lines.push(format!("store i8 0, ptr {name}"));
        } else {
            body.note(&parameter.ty, &parameter.attribute, &name);
        }
    }
    body.lines.push("call void @clobber()".to_owned());
    let returned = signature
        .result
        .as_ref()
        .map_or(String::new(), |it| body.make(&it.ty));
    body.lines
        .push(format!("ret {} {returned}", signature.result_type()));
    text + &body.finish(&signature.heading(&format!("callee{number}")))
}
