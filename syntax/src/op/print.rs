//! Definitions as `.op` text, laid out as a person would.

mod layout;
mod part;
#[cfg(test)]
mod tests;

pub use part::{arg_type, attr_type, attr_value};

use layout::{Item, Page};
use opsmith_model::words::commas;
use opsmith_model::{ArgDef, ArgType, Expr, OpDef, ShapeFn};

/// Prints definitions so that [`read`](super::read) gives them back, but for what only ODS or C++
/// can state. An argument with an ODS constraint has no type here: give it one first.
pub fn print<'a>(defs: impl IntoIterator<Item = &'a OpDef>) -> String {
    let mut page = Page::default();
    let mut dialect = None;
    for def in defs {
        if dialect.replace(&def.dialect) != Some(&def.dialect) {
            page.gap();
            page.line(0, &format!("dialect {};", part::name(&def.dialect)));
        }
        page.gap();
        op(&mut page, def);
    }
    page.into_text()
}

/// One op with neither its prose nor its marks; `None` if only ODS can state its types.
pub fn signature(def: &OpDef) -> Option<String> {
    if def.inputs.iter().chain(&def.outputs).any(|arg| matches!(arg.ty, ArgType::Constraint(_))) {
        return None;
    }
    let mut bare = def.clone();
    bare.strip_prose();
    let mut page = Page::default();
    unmarked(&mut page, &bare);
    Some(page.into_text().trim_end().into())
}

fn op(page: &mut Page, def: &OpDef) {
    page.summary(&def.summary, &def.description);
    marks(page, def);
    unmarked(page, def);
}

/// The signature, and all that follows it.
fn unmarked(page: &mut Page, def: &OpDef) {
    let (mut generics, mut attrs) = (Vec::new(), Vec::new());
    for attr in &def.attrs {
        if let Some(text) = part::generic(def, attr) {
            generics.push(Item { doc: &attr.doc, text });
        } else {
            let text = format!("{}: {}", part::name(&attr.name), attr_type(attr));
            attrs.push(Item { doc: &attr.doc, text });
        }
    }
    let signature = Signature {
        name: part::name(&def.name),
        generics,
        inputs: def.inputs.iter().map(arg).collect(),
        attrs,
        outputs: def.outputs.iter().map(arg).collect(),
    };
    let conditions: Vec<_> = def.conditions.iter().map(part::enclosed).collect();
    signature.print(page, if def.any_body().is_some() { " {".len() } else { ";".len() });
    if !conditions.is_empty() && !page.append(&format!(" where {}", commas(&conditions)), 2) {
        page.line(0, "where");
        conditions.iter().for_each(|condition| page.line(1, &format!("{condition},")));
        page.unsay(",");
    }
    match def.any_body() {
        Some(body) => block(page, body),
        None => page.push(";"),
    }
    if let Some(gradient) = &def.gradient {
        page.line(0, &format!("gradient {}", gradient.head()));
        let is_block = matches!(gradient.value, Expr::Let(..) | Expr::Unpack(..));
        if is_block || !page.append(&format!(" {};", gradient.value), 0) {
            block(page, &gradient.value);
        }
    }
    for rewrite in &def.rewrites {
        let end =
            if matches!(rewrite.replacement, Expr::Let(..) | Expr::Unpack(..)) { "" } else { ";" };
        page.line(0, &format!("rewrite {rewrite}{end}"));
    }
}

fn arg(arg: &ArgDef) -> Item<'_> {
    Item { doc: &arg.doc, text: format!("{}: {}", part::name(&arg.name), arg_type(arg)) }
}

fn marks(page: &mut Page, def: &OpDef) {
    let mut mark = |text: String| page.line(0, &format!("#[{text}]"));
    if !def.traits.is_empty() {
        mark(commas(def.traits.iter().map(|it| it.name())));
    }
    if let Some(it) = &def.deprecation {
        mark(format!("deprecated(since = {}, note = {:?})", it.version, it.explanation));
    }
    if let Some(name) = &def.rust_name {
        mark(format!("rust_name = {name:?}"));
    }
    if let Some(ShapeFn::Rust(path)) = &def.shape_fn {
        mark(format!("shape_fn({path})"));
    }
    let mut printed: Vec<_> = def.attrs.iter().collect();
    printed.sort_by_cached_key(|attr| part::generic(def, attr).is_none());
    // `order` moves attrs to the front, so it need not name a tail that is in order already.
    let mut rest = printed.iter().rev();
    let in_order = def.attrs.iter().rev().take_while(|attr| rest.any(|it| it.name == attr.name));
    let moved = &def.attrs[..def.attrs.len() - in_order.count()];
    if !moved.is_empty() {
        mark(format!("order({})", commas(moved.iter().map(|attr| part::name(&attr.name)))));
    }
}

fn block(page: &mut Page, mut contents: &Expr) {
    page.push(" {");
    loop {
        let (names, value, rest) = match contents {
            Expr::Let(name, value, rest) => (name.clone(), value, rest),
            Expr::Unpack(names, value, rest) => (format!("({})", commas(names)), value, rest),
            _ => break,
        };
        page.line(1, &format!("let {names} = {};", part::enclosed(value)));
        contents = rest;
    }
    page.line(1, &contents.to_string());
    page.line(0, "}");
}

struct Signature<'a> {
    name: String,
    generics: Vec<Item<'a>>,
    inputs: Vec<Item<'a>>,
    attrs: Vec<Item<'a>>,
    outputs: Vec<Item<'a>>,
}

impl Signature<'_> {
    /// Prints the signature, and leaves `room` columns after it.
    fn print(&self, page: &mut Page, room: usize) {
        page.line(0, &self.name);
        if !self.generics.is_empty() {
            page.list(["<", ">"], &self.generics, &[], "(".len());
        }
        if self.outputs.is_empty() {
            return page.list(["(", ")"], &self.inputs, &self.attrs, room);
        }
        let lines = page.lines();
        page.list(["(", ")"], &self.inputs, &self.attrs, " -> (".len());
        let outputs = layout::flat(&self.outputs, &[]).map(|flat| format!(" -> ({flat})"));
        let may_hang = page.lines() == lines;
        let done =
            outputs.is_some_and(|it| page.append(&it, room) || may_hang && page.hang(&it, room));
        if !done {
            page.push(" -> ");
            page.list(["(", ")"], &self.outputs, &[], room);
        }
    }
}
