//! Printing a graph: ops in the generic form, but for those of `builtin`, `func` and `tf_executor`.

mod executor;
mod forms;

use super::parse::Entries;
use super::{declaration, tensorflow};
use crate::bind::segment_attr;
use crate::mlir::{Attribute, MlirType, Quoted};
use crate::{Attrs, Block, Graph, Op, OpId, RegionId, ValueId};
use opsmith_model::words::commas;
use opsmith_model::{OpDef, Result, Side, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::{Display, Write};
use std::hash::Hash;

/// The numbers in the names of values, given as each is first mentioned.
struct Numbers<K> {
    first: usize,
    given: FxHashMap<K, usize>,
}

impl<K: Eq + Hash> Numbers<K> {
    fn from(first: usize) -> Self {
        Self { first, given: FxHashMap::default() }
    }

    fn of(&mut self, key: K) -> usize {
        let next = self.first + self.given.len();
        *self.given.entry(key).or_insert(next)
    }

    /// Starts numbering inside a function, where no outer name may be used again. Gives the outer.
    fn begin_inner(&mut self) -> Self {
        std::mem::replace(self, Self::from(self.first + self.given.len()))
    }
}

struct Printer<'a> {
    graph: &'a Graph,
    text: String,
    depth: usize,
    ops: Numbers<OpId>,
    arguments: Numbers<ValueId>,
    types: FxHashMap<&'a Type, String>,
    /// The types of the handles whose subtypes TensorFlow demands.
    handles: FxHashMap<ValueId, String>,
}

pub fn program(graph: &Graph) -> Result<String> {
    let (text, depth, types) = Default::default();
    let (ops, arguments) = (Numbers::from(0), Numbers::from(0));
    let handles = tensorflow::handle_types(graph);
    let mut printer = Printer { graph, text, depth, ops, arguments, types, handles };
    printer.program()?;
    if !graph.carried.metadata.is_empty() {
        printer.line(&graph.carried.metadata);
    }
    printer.text.push('\n');
    Ok(printer.text)
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: impl Display) {
        write!(self.text, "{text}").expect("a string takes any text");
    }

    /// Starts a line.
    fn line(&mut self, text: impl Display) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.extend(std::iter::repeat_n("  ", self.depth));
        self.put(text);
    }

    /// Prints braces around the lines that `body` prints.
    fn braced(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.put('{');
        self.depth += 1;
        body(self)?;
        self.depth -= 1;
        self.line('}');
        Ok(())
    }

    fn name(&mut self, value: ValueId) -> String {
        let Ok(op) = self.graph.producer(value) else {
            return format!("%arg{}", self.arguments.of(value));
        };
        match (self.ops.of(op.id()), op.data_results().len()) {
            (number, 1) => format!("%{number}"),
            (number, _) => format!("%{number}#{}", op.position_of(value)),
        }
    }

    fn names(&mut self, values: &[ValueId]) -> Vec<String> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    /// `%1` or `%1:2`; `None` for an op without results.
    fn results_name(&mut self, op: Op<'a>) -> Option<String> {
        let len = Some(op.data_results().len()).filter(|&len| len > 0)?;
        let number = self.ops.of(op.id());
        Some(if len == 1 { format!("%{number}") } else { format!("%{number}:{len}") })
    }

    fn ty(&mut self, value: impl Into<ValueId>) -> Result<String> {
        let value = value.into();
        if let Some(handle) = self.handles.get(&value) {
            return Ok(handle.clone());
        }
        let ty = self.graph.written_type(value)?;
        if !self.types.contains_key(ty) {
            self.types.insert(ty, MlirType::try_from(ty)?.to_string());
        }
        Ok(self.types[ty].clone())
    }

    fn types(
        &mut self,
        values: impl IntoIterator<Item = impl Into<ValueId>>,
    ) -> Result<Vec<String>> {
        values.into_iter().map(|value| self.ty(value)).collect()
    }

    fn op(&mut self, op: Op<'a>) -> Result<()> {
        let results = self.results_name(op).map(|name| name + " = ");
        self.line(results.unwrap_or_default());
        if !self.custom(op)? {
            self.generic(op)?;
        }
        if op.is_named() {
            self.put(format_args!(" loc({})", Quoted(op.name().as_bytes())));
        }
        Ok(())
    }

    fn generic(&mut self, op: Op<'a>) -> Result<()> {
        let (name, properties, attributes) = spelling(op).map_err(|error| error.within(op))?;
        let operands = commas(self.names(op.operands()));
        self.put(format_args!("{}({operands})", Quoted(name.as_bytes())));
        if !op.successors().is_empty() {
            let blocks = op.successors().iter().map(|&id| self.graph.block_with(id).map(label));
            self.put(format_args!("[{}]", commas(blocks.collect::<Result<Vec<_>>>()?)));
        }
        if !properties.is_empty() {
            self.put(format_args!(" <{}>", dictionary(properties)));
        }
        for (position, &region) in op.regions().iter().enumerate() {
            self.put(if position == 0 { " (" } else { ", " });
            self.region(region, true)?;
        }
        if !op.regions().is_empty() {
            self.put(')');
        }
        self.attributes("", attributes);
        self.op_type(op)
    }

    /// Prints a dictionary after `keyword`, unless it is empty.
    fn attributes(&mut self, keyword: &str, entries: Entries) {
        if !entries.is_empty() {
            self.put(format_args!("{keyword} {}", dictionary(entries)));
        }
    }

    fn op_type(&mut self, op: Op<'a>) -> Result<()> {
        let operands = commas(self.types(op.operands().iter().copied())?);
        let results = result_list(self.types(op.results())?);
        self.put(format_args!(" : ({operands}) -> {results}"));
        Ok(())
    }

    /// Prints a region. Without `heads_entry`, its holder has named the entry's arguments.
    fn region(&mut self, region: RegionId, heads_entry: bool) -> Result<()> {
        let blocks = self.graph.region_with(region)?.blocks();
        self.braced(|printer| {
            for block in blocks {
                let needs_head = !block.arguments().is_empty() || block.ops().len() == 0;
                if block.position() > 0 || (heads_entry && needs_head) {
                    printer.block_head(block)?;
                }
                block.ops().try_for_each(|op| printer.op(op))?;
            }
            Ok(())
        })
    }

    fn block_head(&mut self, block: Block<'a>) -> Result<()> {
        let arguments = self.arguments(block)?;
        let list =
            if arguments.is_empty() { String::new() } else { format!("({})", commas(arguments)) };
        self.depth -= 1;
        self.line(format_args!("{}{list}:", label(block)));
        self.depth += 1;
        Ok(())
    }

    fn arguments(&mut self, block: Block<'a>) -> Result<Vec<String>> {
        let arguments = block.arguments().iter();
        arguments.map(|&it| Ok(format!("{}: {}", self.name(it.id()), self.ty(it)?))).collect()
    }
}

fn label(block: Block<'_>) -> String {
    format!("^bb{}", block.position())
}

fn dictionary(entries: Entries) -> Attribute {
    Attribute::Dictionary(entries.into_iter().collect())
}

/// What follows a `->`. One result needs parentheses only if it is a function or has attrs.
fn result_list(mut types: Vec<String>) -> String {
    let is_bare = matches!(&types[..], [one] if !one.starts_with('(') && !one.ends_with('}'));
    if is_bare { types.remove(0) } else { format!("({})", commas(types)) }
}

fn entries(attrs: &Attrs, def: Option<&OpDef>) -> Result<Entries> {
    let entry = |(name, value): (&str, _)| match Attribute::of(value, declaration(def, name)) {
        Ok(attribute) => attribute.map(|it| Ok((name.into(), it))),
        Err(error) => Some(Err(error.within(format_args!("attr `{name}`")))),
    };
    attrs.iter().filter_map(entry).collect()
}

/// An op's attrs, and its device.
fn own_entries(op: Op<'_>) -> Result<Entries> {
    let mut all = entries(op.stored_attrs(), op.kind().definition().map(|def| &**def))?;
    if !op.device().is_empty() {
        all.push(("device".into(), Attribute::String(op.device().into())));
    }
    Ok(all)
}

/// An op's name, properties and other attributes.
fn spelling(op: Op<'_>) -> Result<(String, Entries, Entries)> {
    let def = op.kind().definition().map(|def| &**def);
    let mut all = own_entries(op)?;
    for side in [Side::Input, Side::Output] {
        if let (Some(name), Some(groups)) =
            (def.and_then(|it| segment_attr(it, side)), op.groups(side))
        {
            let sizes = groups.ranges().map(|it| it.len() as i64).collect();
            all.extend(Attribute::of(&sizes, declaration(def, name))?.map(|it| (name.into(), it)));
        }
    }
    if let Some(def) = def.filter(|_| op.full_name().starts_with(tensorflow::PREFIX)) {
        // TensorFlow drops a property that its own ODS record lacks, but no attribute.
        let name = tensorflow::adapt(op, def, &mut all)?;
        return Ok((name, Vec::new(), all));
    }
    let written: FxHashSet<_> = op.properties().iter().collect();
    let is_property = |name: &String| declaration(def, name).is_some() || written.contains(name);
    let (properties, others) = all.into_iter().partition(|(name, _)| is_property(name));
    Ok((op.full_name().into(), properties, others))
}
