//! Making a graph of a tree: each name of a value or block is tied to its definition.

use super::executor::take_main;
use super::location::Locations;
use super::tensorflow;
use super::tree::{Block, File, Operation, Part, Use, Word};
use crate::graph::executor::{GRAPH, is_node};
use crate::graph::{Node, dependency_order};
use crate::mlir::{Lexer, MlirType};
use crate::{BlockId, Builtin, Graph, OpId, RegionId, Registry, ValueId};
use opsmith_model::words::{count, hint};
use opsmith_model::{Error, Result, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::{fmt::Display, mem, rc::Rc};

/// What the name of one value stands for.
#[derive(Clone)]
pub enum Meaning {
    Value(ValueId, Rc<Type>),
    /// The token of an island: that these ops have run.
    Control(Vec<OpId>),
}

impl Meaning {
    pub fn value(&self) -> Option<ValueId> {
        if let Self::Value(value, _) = self { Some(*value) } else { None }
    }
}

pub type Meanings = SmallVec<[Meaning; 1]>;

/// The values of one function or module.
#[derive(Default)]
struct Scope<'a> {
    values: FxHashMap<&'a str, Meanings>,
    /// The names that were defined inside the regions that are open, in order.
    defined: Vec<&'a str>,
    /// The operands, by op and position, whose names have no definition yet.
    waiting: FxHashMap<&'a str, Vec<(OpId, usize, Use<'a>)>>,
}

pub struct Resolver<'a> {
    text: &'a str,
    pub registry: &'a Registry,
    pub graph: Graph,
    locations: Locations<'a>,
    scope: Scope<'a>,
    /// The blocks of the innermost region.
    labels: FxHashMap<&'a str, BlockId>,
    /// The ops that a `tf_executor.fetch` waits for, until the `return` after it takes them.
    pub fetched: Vec<OpId>,
}

pub fn program<'a>(file: File<'a>, text: &'a str, registry: &'a Registry) -> Result<Graph> {
    let (graph, locations, scope, labels, fetched) = Default::default();
    let mut resolver = Resolver { text, registry, graph, locations, scope, labels, fetched };
    let is_split = file.parts.len() > 1;
    for Part { mut ops, locations } in file.parts {
        resolver.locations = locations;
        let mut module = match &ops[..] {
            [only] if only.is(Builtin::Module.full_name()) => ops.remove(0),
            _ => {
                let node = Node { line: ops[0].node.line, ..Builtin::Module.node() };
                let module = Operation::new(node, ops[0].offset);
                Operation { regions: vec![vec![Block { ops, ..Block::default() }]], ..module }
            }
        };
        let is_plain = module.operands.is_empty() && module.results.is_empty();
        match module.body().filter(|body| is_plain && body.arguments.is_empty() && !is_split) {
            Some(body) => {
                let ops = mem::take(&mut body.ops);
                resolver.graph.carried = tensorflow::carried_by(module.node.attrs)?;
                resolver.top_level(ops)?;
            }
            None => resolver.operation(module)?,
        }
    }
    resolver.check_defined()?;
    let mut graph = resolver.graph;
    graph.make_up_names(0);
    graph.carried.metadata = file.metadata.join("\n");
    Ok(graph)
}

impl<'a> Resolver<'a> {
    pub fn error(&self, offset: usize, message: impl Display) -> Error {
        Lexer::new(self.text).error_at(offset, message)
    }

    /// Adds the ops of the program's own module, each after those whose results it reads.
    fn top_level(&mut self, mut ops: Vec<Operation<'a>>) -> Result<()> {
        if let Some(main) = take_main(&mut ops) {
            self.apart(|resolver| resolver.operation(main))?;
            self.fetched.clear();
        }
        let names = ops
            .iter()
            .enumerate()
            .flat_map(|(at, op)| op.names.iter().map(move |it| (it.0.text, at)));
        let positions: FxHashMap<_, _> = names.collect();
        let inputs = |at: usize| {
            ops[at].operands.iter().filter_map(|it| positions.get(it.name.text).copied())
        };
        let order = dependency_order(ops.len(), inputs)
            .map_err(|at| self.error(ops[at].offset, "this op depends on itself"))?;
        let mut ops: Vec<_> = ops.into_iter().map(Some).collect();
        order.into_iter().filter_map(|at| ops[at].take()).try_for_each(|op| self.operation(op))
    }

    fn operation(&mut self, mut op: Operation<'a>) -> Result<()> {
        let names = mem::take(&mut op.names);
        let results = match () {
            () if op.is(GRAPH) && self.graph.is_in_dataflow() => self.open_graph(&mut op)?,
            () if op.is(GRAPH) => self.graph_op(op)?.1,
            () if op.island.is_some() || is_node(op.node.kind.full_name()) => {
                let what = if op.island.is_some() { "an island" } else { "this op" };
                return Err(self.error(op.offset, format!("{what} must be inside a `{GRAPH}`")));
            }
            () => self.add(op)?.1,
        };
        self.define_all(&names, results)
    }

    /// Adds an op to the graph, and gives its results.
    pub fn add(&mut self, mut op: Operation<'a>) -> Result<(OpId, Meanings)> {
        let builtin = Builtin::named(op.node.kind.full_name());
        for blocks in mem::take(&mut op.regions) {
            let region = match builtin {
                Some(Builtin::Module | Builtin::Function) => {
                    let names = self.graph.begin_names();
                    let region = self.apart(|resolver| resolver.region(blocks, op.offset));
                    self.graph.end_names(names);
                    region
                }
                _ => self.region(blocks, op.offset),
            };
            op.node.regions.push(region?);
        }
        if builtin == Some(Builtin::Return) {
            op.node.controls = mem::take(&mut self.fetched);
        }
        self.add_without_regions(op)
    }

    // Apart from `add`, whose frame is on the stack once for each level of regions.
    fn add_without_regions(&mut self, op: Operation<'a>) -> Result<(OpId, Meanings)> {
        let Operation { mut node, operands, successors, results, location, .. } = op;
        for label in successors {
            let Some(&block) = self.labels.get(label.text) else {
                let message = format!("this region has no block `{}`", label.text);
                return Err(
                    self.error(label.offset, message + &hint(label.text, self.labels.keys()))
                );
            };
            node.successors.push(block);
        }
        for used in &operands {
            node.operands.push(match self.is_defined(used) {
                true => self.value(used)?,
                false => self.graph.stand_in((*used.ty).clone()),
            });
        }
        let name = self.locations.node_name(&location).filter(|name| self.graph.may_name(name));
        node.name = name.unwrap_or_default().into();
        let id = self.graph.push_written(node, results.iter().map(|ty| (**ty).clone()).collect());
        for (position, used) in operands.into_iter().enumerate() {
            if !self.is_defined(&used) {
                self.scope.waiting.entry(used.name.text).or_default().push((id, position, used));
            }
        }
        let values = self.graph.op(id)?.results().zip(results);
        Ok((id, values.map(|(value, ty)| Meaning::Value(value.id(), ty)).collect()))
    }

    fn region(&mut self, blocks: Vec<Block<'a>>, offset: usize) -> Result<RegionId> {
        let region = self.graph.empty_region().map_err(|error| self.error(offset, error))?;
        let outer = mem::take(&mut self.labels);
        let ids =
            blocks.iter().map(|block| self.declare(region, block)).collect::<Result<Vec<_>>>()?;
        let is_graph = |ops: &[Operation]| matches!(ops, [graph, end] if graph.is(GRAPH) && end.is(Builtin::Return.full_name()));
        let is_dataflow = matches!(&blocks[..], [only] if is_graph(&only.ops));
        self.nested(|resolver| {
            for (block, id) in blocks.into_iter().zip(ids) {
                let values = resolver.graph.open_block(id);
                if is_dataflow {
                    resolver.graph.mark_dataflow();
                }
                for ((name, ty), value) in block.arguments.into_iter().zip(values) {
                    resolver.define(name, smallvec![Meaning::Value(value.id(), ty)])?;
                }
                for op in block.ops {
                    resolver.operation(op)?;
                }
                resolver.fetched.clear();
                resolver.graph.close_block();
            }
            Ok(())
        })?;
        self.labels = outer;
        Ok(region)
    }

    fn declare(&mut self, region: RegionId, block: &Block<'a>) -> Result<BlockId> {
        let types: Vec<_> = block.arguments.iter().map(|(_, ty)| (**ty).clone()).collect();
        let id = self.graph.add_block(region, &types);
        match block.label.filter(|label| self.labels.insert(label.text, id).is_some()) {
            Some(label) => Err(self.defined_twice(label)),
            None => Ok(id),
        }
    }

    /// Runs `read`, and then forgets the names that it defined.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.defined.len();
        let value = read(self)?;
        for name in self.scope.defined.drain(outer..) {
            self.scope.values.remove(name);
        }
        Ok(value)
    }

    /// Runs `read` in a scope that shares no name with this one.
    fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = mem::take(&mut self.scope);
        let value = read(self)?;
        self.check_defined()?;
        self.scope = outer;
        Ok(value)
    }

    /// Runs `read`, in which no name may be used before its definition.
    pub fn defining_first<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = mem::take(&mut self.scope.waiting);
        let value = read(self)?;
        self.check_defined()?;
        self.scope.waiting = outer;
        Ok(value)
    }

    fn check_defined(&self) -> Result<()> {
        let waiting = self.scope.waiting.values().flatten().map(|(_, _, used)| used);
        waiting.min_by_key(|used| used.name.offset).map_or(Ok(()), |used| Err(self.undefined(used)))
    }

    pub fn define_all(&mut self, names: &[(Word<'a>, usize)], results: Meanings) -> Result<()> {
        let mut results = results.into_iter();
        names
            .iter()
            .try_for_each(|&(name, len)| self.define(name, results.by_ref().take(len).collect()))
    }

    fn define(&mut self, name: Word<'a>, meanings: Meanings) -> Result<()> {
        if self.scope.values.insert(name.text, meanings).is_some() {
            return Err(self.defined_twice(name));
        }
        self.scope.defined.push(name.text);
        for (op, position, used) in self.scope.waiting.remove(name.text).unwrap_or_default() {
            let value = self.value(&used)?;
            self.graph.set_operand(op, position, value);
        }
        Ok(())
    }

    fn is_defined(&self, used: &Use<'a>) -> bool {
        self.scope.values.contains_key(used.name.text)
    }

    /// What a use stands for, whose definition must have come before it.
    pub fn meaning(&mut self, used: &Use<'a>) -> Result<&mut Meaning> {
        let Word { text, offset } = used.name;
        let Some(meanings) = self.scope.values.get(text) else { return Err(self.undefined(used)) };
        let ty = match meanings.get(used.index) {
            Some(Meaning::Value(_, ty)) => ty,
            Some(Meaning::Control(_)) => &Type::Control,
            None => {
                let results = count(meanings.len(), "result");
                let message =
                    format!("there is no `{text}#{}`: `{text}` names {results}", used.index);
                return Err(self.error(offset, message));
            }
        };
        if *ty != *used.ty {
            let (defined, used) = (MlirType::try_from(ty)?, MlirType::try_from(&*used.ty)?);
            return Err(
                self.error(offset, format_args!("`{text}` is {defined}, but is used as {used}"))
            );
        }
        Ok(&mut self.scope.values.get_mut(text).expect("it was just found")[used.index])
    }

    pub fn value(&mut self, used: &Use<'a>) -> Result<ValueId> {
        match *self.meaning(used)? {
            Meaning::Value(value, _) => Ok(value),
            Meaning::Control(_) => Err(self
                .error(used.name.offset, "only the ops of `tf_executor` can take a control token")),
        }
    }

    fn undefined(&self, used: &Use<'a>) -> Error {
        self.error(used.name.offset, format_args!("`{}` is not defined here", used.name.text))
    }

    fn defined_twice(&self, name: Word<'a>) -> Error {
        self.error(name.offset, format_args!("`{}` is defined twice", name.text))
    }
}
