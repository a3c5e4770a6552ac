//! Reading definitions and overlays. A definition is an overlay on an op that has only names.

use super::decode::unknown;
use super::parse::parse;
use super::schema::{self, VERSION};
use super::tree::{Entry, Node, Value, check_unique};
use opsmith_model::{ArgDef, ArgType, AttrDef, AttrKind, Expr, OpDef, Place, ShapeFn, Side};
use opsmith_syntax::{Diagnostic, Diagnostics, Located, Source, Span, op};
use serde::de::{DeserializeOwned, IgnoredAny};
use std::sync::Arc;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Additions to an op that another file defines.
pub struct Overlay {
    /// The op's name with its dialect: `tf.MatMul`.
    pub target: String,
    /// Where that name is written.
    pub span: Span,
    node: Node,
}

impl Overlay {
    /// Adds to the op. From then on, faults in what was added point into the overlay's file.
    pub fn apply(&self, op: &mut Located) -> Result<()> {
        Editor { op, defining: false }.edit(&self.node)
    }
}

/// Reads the definitions and overlays of a file. `dialect` serves documents that name none.
pub fn read(
    source: &Arc<Source>,
    dialect: &str,
) -> Result<(Vec<Located>, Vec<Overlay>), Diagnostics> {
    let (mut ops, mut overlays, mut errors) = (Vec::new(), Vec::new(), Diagnostics::default());
    for document in parse(source)? {
        let dialect = header(&document)?.unwrap_or_else(|| dialect.into());
        for entry in document.entries_of("ops")? {
            match define(entry, &dialect) {
                Ok(op) => ops.push(op),
                Err(error) => errors.add(error),
            }
        }
        overlays.extend(document.entries_of("overlays")?.iter().map(|entry| Overlay {
            target: format!("{dialect}.{}", entry.key),
            span: entry.span.clone(),
            node: entry.node.clone(),
        }));
    }
    errors.or((ops, overlays))
}

/// Checks a document's version and keys, and returns its dialect.
fn header(document: &Node) -> Result<Option<String>> {
    if let Some(node) = document.get("version")
        && let version = node.decode::<u32>()?
        && !(1..=VERSION).contains(&version)
    {
        return Err(Diagnostic::new(node.span.clone(), format!("unknown version {version}"))
            .help(format!("this opsmith reads version {VERSION}; a newer one may read the file")));
    }
    Ok(document.decode::<schema::Document<IgnoredAny>>()?.dialect)
}

fn define(entry: &Entry, dialect: &str) -> Result<Located> {
    let def = OpDef::new(dialect, &entry.key);
    let mut op = Located { def, span: entry.span.clone(), parts: Vec::new() };
    Editor { op: &mut op, defining: true }.edit(&entry.node)?;
    Ok(op)
}

/// The position that stands in for the name of an argument that has none.
fn position(key: &str) -> Option<usize> {
    key.parse().ok()
}

/// Reads an argument or attr. Text alone is short for one of its keys, which `short` sets.
fn part<T: DeserializeOwned>(node: &Node, short: impl FnOnce(String) -> T) -> Result<T> {
    match &node.value {
        // YAML reads `{f32, i32}` as keys with no values.
        Value::Map(keys) if keys.iter().any(|it| !matches!(it.node.value, Value::Null)) => {
            node.decode()
        }
        _ => node.decode().map(short),
    }
}

fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}

struct Editor<'a> {
    op: &'a mut Located,
    /// Whether a new name declares an argument or attr; in an overlay it is a mistake.
    defining: bool,
}

impl Editor<'_> {
    fn edit(&mut self, node: &Node) -> Result<()> {
        let edits: schema::Op<IgnoredAny> = node.decode()?;
        let parts = |key| node.entries_of(key).and_then(|it| check_unique(it).map(|()| it));
        let (attrs, inputs, outputs) = (parts("attrs")?, parts("inputs")?, parts("outputs")?);
        OpDef::check_size(attrs.len() + inputs.len() + outputs.len())
            .map_err(|fault| self.op.diagnose(fault))?;
        attrs.iter().try_for_each(|entry| self.attr(entry))?;
        inputs.iter().try_for_each(|entry| self.arg(Side::Input, entry))?;
        outputs.iter().try_for_each(|entry| self.arg(Side::Output, entry))?;
        self.rules(node, &edits)?;
        for name in edits.order.iter().rev() {
            let names = self.op.def.attrs.iter().map(|attr| &*attr.name).collect();
            self.op.move_attr_to_front(find("attr", name, node.span_of("order"), names)?);
        }

        let def = &mut self.op.def;
        set(&mut def.summary, edits.summary);
        set(&mut def.description, edits.description);
        set(&mut def.rust_name, edits.rust_name.map(Some));
        set(&mut def.deprecation, edits.deprecation.map(Some));
        edits.traits.into_iter().for_each(|added| def.add_trait(added));
        def.regions.extend(edits.regions);
        def.successors.extend(edits.successors);
        def.ods_traits.extend(edits.ods_traits);
        def.effects.extend(edits.effects);
        Ok(())
    }

    /// Makes faults of this part point here rather than at its first definition.
    fn place(&mut self, place: Place, span: &Span) {
        let at = if self.defining { self.op.parts.len() } else { 0 };
        self.op.parts.insert(at, (place, span.clone()));
    }

    fn rules(&mut self, node: &Node, edits: &schema::Op<IgnoredAny>) -> Result<()> {
        let span_in = |list: &str, index: usize| match node.get(list).map(|it| &it.value) {
            Some(Value::List(items)) => &items[index].span,
            _ => node.span_of(list),
        };
        for (index, text) in edits.r#where.iter().enumerate() {
            let span = span_in("where", index);
            self.place(Place::Condition(self.op.def.conditions.len()), span);
            self.op.def.conditions.push(op::read_expr(text, span)?);
        }
        if let Some(text) = &edits.body {
            self.place(Place::Body, node.span_of("body"));
            self.op.def.set_body(op::read_expr(text, node.span_of("body"))?);
        }
        if let Some(text) = &edits.gradient {
            self.place(Place::Gradient, node.span_of("gradient"));
            self.op.def.gradient = Some(op::read_gradient(text, node.span_of("gradient"))?);
        }
        for (index, text) in edits.rewrites.iter().enumerate() {
            let span = span_in("rewrites", index);
            self.place(Place::Rewrite(self.op.def.rewrites.len()), span);
            self.op.def.rewrites.push(op::read_rewrite(text, span)?);
        }
        // Shapes for all outputs leave a C++ hook nothing to do.
        let def = &mut self.op.def;
        if node.get("outputs").is_some() && def.outputs.iter().all(|it| it.shape.is_some()) {
            def.shape_fn.take_if(|it| matches!(it, ShapeFn::Cpp(_)));
        }
        set(&mut def.shape_fn, edits.cpp_shape_fn.clone().map(ShapeFn::Cpp).map(Some));
        if let Some(text) = &edits.shape_fn {
            def.shape_fn = Some(op::read_shape_fn(text, node.span_of("shape_fn"))?);
            self.place(Place::ShapeFn, node.span_of("shape_fn"));
        }
        Ok(())
    }

    fn attr(&mut self, Entry { key, span, node }: &Entry) -> Result<()> {
        let edits = part(node, |text| schema::Attr { r#type: Some(text), ..Default::default() })?;
        let attrs = &mut self.op.def.attrs;
        let index = if self.defining {
            edits.r#type.as_ref().ok_or_else(|| untyped(key, span))?;
            attrs.push(AttrDef::new(key, AttrKind::Any));
            attrs.len() - 1
        } else {
            find("attr", key, span, attrs.iter().map(|attr| &*attr.name).collect())?
        };
        let attr = &mut attrs[index];
        if let Some(text) = &edits.r#type {
            let AttrDef { name, doc, derived, ods, .. } = attr.clone();
            *attr =
                AttrDef { name, doc, derived, ods, ..op::read_attr(text, node.span_of("type"))? };
        }
        set(&mut attr.doc, edits.doc);
        set(&mut attr.derived, edits.derived.map(Some));
        set(&mut attr.default, edits.foreign_default.map(Some));
        set(&mut attr.ods, edits.constraint.map(Box::new).map(Some));
        attr.dtypes.extend(edits.dtypes);
        attr.choices.extend(edits.choices);
        self.place(Place::Attr(index), node.span_of("type"));
        Ok(())
    }

    fn arg(&mut self, side: Side, Entry { key, span, node }: &Entry) -> Result<()> {
        let edits = part(node, |text| match self.defining {
            true => schema::Arg { r#type: Some(text), ..Default::default() },
            false => schema::Arg { shape: Some(text), ..Default::default() },
        })?;
        let def = &mut self.op.def;
        let (args, what) = match side {
            Side::Input => (&mut def.inputs, "input"),
            Side::Output => (&mut def.outputs, "output"),
        };
        let index = if self.defining {
            if edits.r#type.is_none() && edits.constraint.is_none() {
                return Err(untyped(key, span));
            }
            let name = if position(key).is_some() { "" } else { key };
            args.push(ArgDef::new(name, ArgType::Constraint(Box::default())));
            args.len() - 1
        } else if let Some(index) = position(key).filter(|&index| index < args.len()) {
            index
        } else {
            find(what, key, span, args.iter().map(|arg| &*arg.name).collect())?
        };
        let arg = &mut args[index];
        if let Some(text) = &edits.r#type {
            let typed = op::read_arg(text, side, &def.attrs, node.span_of("type"))?;
            (arg.ty, arg.arity, arg.is_ref) = (typed.ty, typed.arity, typed.is_ref);
            set(&mut arg.shape, typed.shape.map(Some));
            set(&mut arg.value, typed.value.map(Some));
        }
        if let Some(text) = &edits.shape {
            arg.shape = Some(shape(text, node.span_of("shape"))?);
        }
        if let Some(text) = &edits.value {
            arg.value = Some(op::read_expr(text, node.span_of("value"))?);
        }
        set(&mut arg.ty, edits.constraint.map(Box::new).map(ArgType::Constraint));
        set(&mut arg.arity, edits.arity);
        set(&mut arg.doc, edits.doc);
        set(&mut arg.full_type, edits.full_type.map(Some));
        arg.is_ref |= edits.r#ref;
        arg.effects.extend(edits.effects);
        let ruled = if edits.shape.is_some() { "shape" } else { "type" };
        self.place(Place::Arg(side, index), node.span_of(ruled));
        Ok(())
    }
}

fn untyped(name: &str, span: &Span) -> Diagnostic {
    Diagnostic::new(span.clone(), format!("`{name}` has no type"))
        .help("add `type: ...`".to_owned())
}

fn find(what: &str, name: &str, span: &Span, names: Vec<&str>) -> Result<usize> {
    names.iter().position(|it| *it == name).ok_or_else(|| unknown(what, name, &names, Some(span)))
}

fn shape(text: &str, span: &Span) -> Result<Expr> {
    fn is_shape(expr: &Expr) -> bool {
        match expr {
            Expr::If(_, yes, no) => is_shape(yes) && is_shape(no),
            _ => matches!(expr, Expr::List(_)),
        }
    }
    let help = || "write the dimensions with no dtype in front: `[m, ..s]`".to_owned();
    let expr = op::read_expr(text, span).map_err(|error| error.help(help()))?;
    Some(expr)
        .filter(is_shape)
        .ok_or_else(|| Diagnostic::new(span.clone(), "expected a shape").help(help()))
}
