//! A picture of a program, in Graphviz's DOT language.

use crate::{Block, Facts, Graph, Op, ValueId};
use opsmith_model::AttrValue;
use std::fmt::{self, Display, Formatter};

/// The most characters in a line of a label.
const MAX_LINE: usize = 48;
/// The most attrs that are shown of an op.
const MAX_ATTRS: usize = 6;

impl Graph {
    /// Draws each op with its attrs and inferred types, and each region as a box, in DOT.
    ///
    /// Control edges are dashed, and references to functions dotted. Invalid ops are red.
    pub fn to_dot(&self) -> String {
        Picture { graph: self, facts: self.infer_shapes() }.to_string()
    }
}

struct Picture<'a> {
    graph: &'a Graph,
    facts: Facts<'a>,
}

impl Display for Picture<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph {{")?;
        writeln!(
            f,
            "graph [fontname=Helvetica fontsize=11 labeljust=l style=rounded color=gray60]"
        )?;
        writeln!(f, r#"node [fontname=Helvetica fontsize=11 shape=box style="rounded,filled"]"#)?;
        writeln!(f, "edge [color=gray40 arrowsize=0.7 fontname=Helvetica fontsize=9]")?;
        self.graph.top_level().try_for_each(|op| self.op(f, op))?;
        // An edge inside a box would draw both of its ends into it.
        self.graph.ops().try_for_each(|op| self.edges(f, op))?;
        writeln!(f, "}}")
    }
}

impl Picture<'_> {
    fn op(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let id = op.id().index();
        let mut lines = vec![op.full_name().to_owned()];
        lines.extend((op.is_named() || op.symbol().is_some()).then(|| op.name().into()));
        let attrs = op.stored_attrs().iter().filter(|(name, _)| !is_hidden(name));
        lines.extend(attrs.take(MAX_ATTRS).filter_map(|(name, value)| match value {
            AttrValue::Tensor(tensor) if tensor.len() > 8 => None,
            AttrValue::Tensor(tensor) => Some(format!("{name} = {tensor}")),
            _ => Some(format!("{name} = {value}")),
        }));
        lines.extend(op.results().map(|value| format!("→ {}", self.ty(value.id()))));
        let color = match op {
            _ if !op.is_bound() && !op.is_opaque() => "mistyrose",
            _ if op.operands().is_empty() && op.regions().is_empty() => "gray95",
            _ => "aliceblue",
        };
        let node = format!("op{id} [label={} fillcolor={color}]", Label(&lines));
        if op.regions().is_empty() {
            return writeln!(f, "{node}");
        }
        writeln!(f, "subgraph cluster_op{id} {{\nlabel=\"\"\n{node}")?;
        let declared = op.definition().map_or(&[][..], |def| &def.regions);
        for (position, region) in op.held().enumerate() {
            let name = declared.get(position).or(declared.last()).map_or("region", |it| &it.name);
            region.blocks().try_for_each(|block| self.block(f, block, name))?;
        }
        writeln!(f, "}}")
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block, region: &str) -> fmt::Result {
        let id = block.id().index();
        let title = match block.region().blocks().len() {
            1 => region.into(),
            _ => format!("{region}, block {}", block.position()),
        };
        writeln!(f, "subgraph cluster_block{id} {{\nlabel={}", Label(&[title]))?;
        for (position, argument) in block.arguments().iter().enumerate() {
            let label = Label(&[format!("argument {position}: {}", self.ty(argument.id()))]);
            writeln!(f, "value{} [label={label} fillcolor=gray95]", argument.id().index())?;
        }
        block.ops().try_for_each(|op| self.op(f, op))?;
        writeln!(f, "}}")
    }

    fn edges(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        let id = op.id().index();
        for &operand in op.operands() {
            match self.graph.producer(operand) {
                Ok(from) if from.results().len() > 1 => {
                    let (from, result) = (from.id().index(), from.position_of(operand));
                    writeln!(f, "op{from} -> op{id} [taillabel={result}]")?
                }
                Ok(from) => writeln!(f, "op{} -> op{id}", from.id().index())?,
                Err(_) => writeln!(f, "value{} -> op{id}", operand.index())?,
            }
        }
        for control in op.controls() {
            writeln!(f, "op{} -> op{id} [style=dashed]", control.index())?;
        }
        let branches =
            op.successors().iter().flat_map(|&it| self.graph.block_with(it).ok()?.ops().next());
        for target in op.references().filter_map(|name| op.look_up(name)).chain(branches) {
            writeln!(f, "op{id} -> op{} [style=dotted]", target.id().index())?;
        }
        Ok(())
    }

    fn ty(&self, value: ValueId) -> String {
        self.facts.ty(value).map_or("?".into(), ToString::to_string)
    }
}

/// Whether the picture shows an attr in another way, or it is a tool's private note.
fn is_hidden(attr: &str) -> bool {
    ["sym_name", "function_type"].contains(&attr) || attr.starts_with('_') || attr.contains('.')
}

/// Lines as a quoted string, in which DOT takes nothing for markup.
struct Label<'a>(&'a [String]);

impl Display for Label<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for line in self.0 {
            let cut = line.chars().nth(MAX_LINE).map(|_| '…');
            for c in line.chars().take(MAX_LINE).chain(cut) {
                match c {
                    '"' | '\\' => write!(f, "\\{c}")?,
                    '&' => f.write_str("&amp;")?,
                    _ => write!(f, "{}", if c.is_control() { ' ' } else { c })?,
                }
            }
            f.write_str("\\l")?;
        }
        f.write_str("\"")
    }
}
