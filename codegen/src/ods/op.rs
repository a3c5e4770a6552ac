//! Reads one op's record into the model.

use super::predicate::Flattener;
use super::traits::{self, Relations};
use super::types::TypeInfo;
use super::{attr, derived};
use crate::tablegen::{Data, Def};
use opsmith_model::ods::{RegionDef, SuccessorDef, TypeConstraint};
use opsmith_model::{ArgDef, Arity, AttrDef, OpDef, Place, Side};
use opsmith_syntax::{Diagnostic, Located, Span};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Reads ops, and remembers the constraints that they share.
#[derive(Default)]
pub struct Reader<'r> {
    pub flattener: Flattener,
    types: FxHashMap<Def<'r>, Rc<TypeInfo>>,
    attrs: FxHashMap<Def<'r>, AttrDef>,
}

/// An operand or result, with what deciding its type and count takes.
pub struct Slot<'r> {
    pub side: Side,
    pub arg: ArgDef,
    /// The name after `$`, by which traits know it.
    pub label: &'r str,
    /// The constraint on each value.
    pub element: Def<'r>,
    pub info: Rc<TypeInfo>,
    pub typed_by: Option<&'r str>,
    pub counted_by: Option<&'r str>,
    span: Span,
}

/// One item of `arguments`, `results`, `regions` or `successors`.
struct Item<'r> {
    constraint: Def<'r>,
    label: &'r str,
    doc: &'r str,
    marks: Data<'r>,
    span: Span,
}

impl<'r> Item<'r> {
    fn mark(&self, class: &str, field: &str) -> Option<&'r str> {
        self.marks.defs().find(|mark| mark.is_a(class))?.field(field).text()
    }

    fn name(&self) -> String {
        self.mark("Named", "text").unwrap_or(self.label).into()
    }

    fn error(&self, message: &str, help: &str) -> Diagnostic {
        Diagnostic::new(self.span.clone(), message).help(help.to_owned())
    }
}

impl<'r> Reader<'r> {
    pub fn op(&mut self, record: Def<'r>) -> Result<Located, Diagnostic> {
        self.flattener.start_op();
        let text = |field| record.field(field).text().unwrap_or_default();
        let Some(dialect) = record.field("opDialect").def().and_then(|it| it.field("name").text())
        else {
            let error = Diagnostic::new(record.span(), "the dialect of this op has no name");
            return Err(error.help("write `let name = \"...\";` in the dialect".to_owned()));
        };
        self.flattener.hold(&record.span(), &[text("summary"), text("description")], None)?;
        let mut def = OpDef::new(dialect, text("opName"));
        def.summary = text("summary").split_whitespace().collect::<Vec<_>>().join(" ");
        def.description = unindent(text("description"));

        let (mut slots, mut declared) = (Vec::new(), Vec::new());
        for item in items(record, "arguments", "ins")? {
            if item.constraint.is_a("TypeConstraint") {
                slots.push(self.slot(Side::Input, item)?);
            } else {
                declared.push((self.attr(&item)?, item.span));
            }
        }
        for item in items(record, "results", "outs")? {
            slots.push(self.slot(Side::Output, item)?);
        }
        for item in items(record, "regions", "region")? {
            let (variadic, predicate) =
                (item.constraint.is_a("VariadicRegion"), self.flattener.of(item.constraint)?);
            def.regions.push(RegionDef { name: item.name(), variadic, predicate });
        }
        for item in items(record, "successors", "successor")? {
            def.successors.push(SuccessorDef {
                name: item.name(),
                variadic: item.constraint.is_a("VariadicSuccessor"),
            });
        }

        let written = traits::written(record, &mut self.flattener)?;
        let relations = Relations::new(&written, &slots);
        let mut attrs = derived::attrs(record, &mut slots);
        attrs.extend(declared);
        let spans: Vec<_>;
        (def.attrs, spans) = attrs.into_iter().unzip();
        derived::link(&def.attrs, &mut slots, &relations);
        traits::apply(&mut def, record, &mut slots, &written, &relations, &mut self.flattener)?;

        let mut parts: Vec<_> = (0..).map(Place::Attr).zip(spans).collect();
        for Slot { side, arg, span, .. } in slots {
            let args = if side == Side::Input { &mut def.inputs } else { &mut def.outputs };
            parts.push((Place::Arg(side, args.len()), span));
            args.push(arg);
        }
        Ok(Located { def, span: record.span(), parts })
    }

    fn slot(&mut self, side: Side, item: Item<'r>) -> Result<Slot<'r>, Diagnostic> {
        let whole = item.constraint;
        if !whole.is_a("TypeConstraint") {
            return Err(
                item.error("a result needs a type constraint", "attributes belong in `arguments`")
            );
        }
        let arity = match whole.field("segmentAttrName").text() {
            Some(sizes) => Arity::Nested(sizes.into()),
            None if whole.is_a("Variadic") => Arity::Variadic,
            None if whole.is_a("Optional") => Arity::Optional,
            None => Arity::One,
        };
        let element =
            whole.field("baseType").def().filter(|_| arity != Arity::One).unwrap_or(whole);
        if !self.types.contains_key(&element) {
            self.types.insert(element, Rc::new(TypeInfo::read(element, &mut self.flattener)?));
        }
        let info = Rc::clone(&self.types[&element]);
        let TypeConstraint { summary, predicate, .. } = &info.constraint;
        self.flattener.hold(&item.span, &[item.doc, summary], Some(predicate))?;
        let arg = ArgDef {
            doc: unindent(item.doc),
            arity,
            is_ref: item.marks.defs().any(|mark| mark.name() == "IsRef"),
            effects: item.marks.defs().filter_map(traits::effect).collect(),
            ..ArgDef::new(item.name(), info.on_its_own())
        };
        let (typed_by, counted_by) = (item.mark("TypedBy", "attr"), item.mark("CountedBy", "attr"));
        Ok(Slot {
            side,
            arg,
            label: item.label,
            element,
            info,
            typed_by,
            counted_by,
            span: item.span,
        })
    }

    fn attr(&mut self, item: &Item<'r>) -> Result<AttrDef, Diagnostic> {
        let def = item.constraint;
        if !def.is_a("AttrConstraint") && !def.is_a("PropConstraint") {
            return Err(item.error(
                "this is no type, attribute or property",
                "use a constraint such as `I32` or `I32Attr`",
            ));
        }
        if def.is_a("DerivedAttr") {
            return Err(
                item.error("a derived attribute is no argument", "declare it as a field of the op")
            );
        }
        if item.label.is_empty() {
            return Err(item.error("an attribute needs a name", "write `:$name` after it"));
        }
        if !self.attrs.contains_key(&def) {
            self.attrs.insert(def, attr::read(def, &mut self.flattener)?);
        }
        let attr = &self.attrs[&def];
        self.flattener.hold(&item.span, &[item.doc], attr.ods.as_ref().map(|it| &it.predicate))?;
        Ok(AttrDef { name: item.name(), doc: unindent(item.doc), ..attr.clone() })
    }
}

/// The items of the dag in `field`, whose operator must be `operator`.
fn items<'r>(record: Def<'r>, field: &str, operator: &str) -> Result<Vec<Item<'r>>, Diagnostic> {
    let Some(dag) = record.field(field).dag() else { return Ok(Vec::new()) };
    let whole = record.field_span(field).unwrap_or_else(|| record.span());
    if dag.operator().def().is_none_or(|it| it.name() != operator) {
        let error = Diagnostic::new(whole, format!("`{field}` must start with `{operator}`"));
        return Err(error.help(format!("write `({operator} ...)`")));
    }
    OpDef::check_size(dag.arguments().count())
        .map_err(|fault| Diagnostic::new(whole.clone(), fault.message).help(fault.help))?;
    // Each label is looked for after the one before it.
    let mut unread = dag.span();
    let item = |(value, label): (Data<'r>, Option<&'r str>)| {
        let label = label.unwrap_or_default();
        let span = next_label(&mut unread, label).unwrap_or_else(|| whole.clone());
        let Some(def) = value.def() else {
            let error = Diagnostic::new(span, format!("each of `{field}` needs a constraint"));
            return Err(error.help("write one before the name, as in `I32:$count`".to_owned()));
        };
        Ok(match def.field("constraint").def().filter(|_| def.is_a("OpVariable")) {
            Some(constraint) => {
                let doc = def.field("summary").text().unwrap_or_default();
                Item { constraint, label, doc, marks: def.field("decorators"), span }
            }
            None => Item { constraint: def, label, doc: "", marks: Data::Unset, span },
        })
    };
    dag.arguments().map(item).collect()
}

fn next_label(unread: &mut Option<Span>, label: &str) -> Option<Span> {
    if label.is_empty() {
        return None;
    }
    let rest = unread.take()?;
    let found = rest.find_word(&format!("${label}"))?;
    *unread = Some(rest.source.span(found.range.end..rest.range.end));
    Some(found)
}

/// Prose without the indent and the blank lines that its place in the file gave it.
fn unindent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    // The first line starts right after `[{`, so its indent says nothing about the others'.
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let common = rest.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines = rest.lines().map(|line| line[indent(line).min(common)..].trim_end());
    let lines: Vec<_> = [first.trim()].into_iter().chain(lines).collect();
    lines.join("\n").trim_matches('\n').into()
}
