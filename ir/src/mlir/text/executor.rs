//! Reading `tf_executor` graphs.
//!
//! Control tokens become control edges. A graph that is all of a function's body becomes that body,
//! and an island of one op becomes that op.

use super::resolve::{Meaning, Meanings, Resolver};
use super::tree::{Block, Operation, Use, kind_of};
use crate::graph::executor::{FETCH, GRAPH, ISLAND, YIELD, is_node};
use crate::graph::{Node, symbol_in};
use crate::{Builtin, OpId};
use opsmith_model::{AttrValue, Result, Type};
use std::mem;

/// What the function that holds a GraphDef's nodes is called: the first name that is free.
pub const MAIN: [&str; 2] = ["main", "opsmith.main"];

/// Removes the function that stands for a GraphDef's nodes, and gives its `tf_executor.graph`.
pub fn take_main<'a>(ops: &mut Vec<Operation<'a>>) -> Option<Operation<'a>> {
    let declares = |name| ops.iter().position(|op| symbol_in(&op.node.attrs) == Some(name));
    let position = MAIN.into_iter().rev().find_map(declares)?;
    let main = &mut ops[position];
    let is_public =
        main.node.attrs.get("sym_visibility").is_none_or(|it| *it == AttrValue::from("public"));
    let is_entry = is_public && main.is(Builtin::Function.full_name());
    let body = main.body().filter(|body| is_entry && body.arguments.is_empty())?;
    let [graph, end] = &body.ops[..] else { return None };
    let is_graph =
        graph.is(GRAPH) && end.is(Builtin::Return.full_name()) && end.operands.is_empty();
    let graph = is_graph.then(|| body.ops.swap_remove(0))?;
    ops.remove(position);
    Some(graph)
}

fn is_token(used: &Use<'_>) -> bool {
    *used.ty == Type::Control
}

impl<'a> Resolver<'a> {
    /// Adds the nodes of a `tf_executor.graph` to the block that is open, and gives its results.
    pub fn open_graph(&mut self, graph: &mut Operation<'a>) -> Result<Meanings> {
        let (nodes, fetches) = self.contents(graph, FETCH)?;
        self.nested(|resolver| {
            for mut node in nodes {
                let names = mem::take(&mut node.names);
                let results = resolver.node(node)?;
                resolver.define_all(&names, results)?;
            }
            let (controls, data): (Vec<_>, Vec<_>) = fetches.into_iter().partition(is_token);
            resolver.fetched = resolver.controls(&controls)?;
            resolver.passed_on(&data, graph, 0)
        })
    }

    /// Adds a `tf_executor.graph` as an op, and gives its results.
    pub fn graph_op(&mut self, mut graph: Operation<'a>) -> Result<(OpId, Meanings)> {
        let region = self.graph.empty_region().map_err(|error| self.error(graph.offset, error))?;
        let block = self.graph.add_block(region, &[]);
        self.graph.open_block(block);
        let fetched = self.open_graph(&mut graph)?;
        let operands = fetched.iter().filter_map(Meaning::value).collect();
        let (controls, line) = (mem::take(&mut self.fetched), graph.node.line);
        let fetch = Node { operands, controls, line, ..Node::new(kind_of(FETCH, self.registry)) };
        self.graph.push_written(fetch, Vec::new());
        self.graph.close_block();
        graph.regions.clear();
        graph.node.regions.push(region);
        self.add(graph)
    }

    fn node(&mut self, mut op: Operation<'a>) -> Result<Meanings> {
        if let Some(controls) = op.island.take() {
            op.node.controls = self.controls(&controls)?;
            let (id, mut results) = self.add_in_order(op)?;
            results.push(Meaning::Control(vec![id]));
            return Ok(results);
        }
        if !is_node(op.node.kind.full_name()) {
            let message = format!("`{}` must be inside an island", op.node.kind.full_name());
            return Err(self.error(op.offset, message));
        }
        let is_island = op.is(ISLAND);
        let tokens: Vec<_> = op.operands.extract_if(.., |it| is_island || is_token(it)).collect();
        op.node.controls = self.controls(&tokens)?;
        if is_island {
            let (ops, yielded) = self.contents(&mut op, YIELD)?;
            if ops.len() <= 1 {
                return self.open_island(op, ops, &yielded);
            }
            let node = Node { line: op.node.line, ..Node::new(kind_of(YIELD, self.registry)) };
            let end = Operation { operands: yielded, ..Operation::new(node, op.offset) };
            op.regions = vec![vec![Block {
                ops: ops.into_iter().chain([end]).collect(),
                ..Block::default()
            }]];
        }
        let has_token = op.results.last().is_some_and(|ty| **ty == Type::Control);
        let (id, mut results) = self.add_in_order(op)?;
        if let Some(token) = results.last_mut().filter(|_| has_token) {
            *token = Meaning::Control(vec![id]);
        }
        Ok(results)
    }

    /// Adds the op of an island in its place, if it has one.
    fn open_island(
        &mut self,
        mut island: Operation<'a>,
        mut ops: Vec<Operation<'a>>,
        yielded: &[Use<'a>],
    ) -> Result<Meanings> {
        let mut done = mem::take(&mut island.node.controls);
        self.nested(|resolver| {
            if let Some(mut op) = ops.pop() {
                op.node.controls = mem::take(&mut done);
                let names = mem::take(&mut op.names);
                let (id, results) = resolver.add_in_order(op)?;
                resolver.define_all(&names, results)?;
                done.push(id);
            } else {
                for used in yielded {
                    let value = resolver.value(used)?;
                    done.extend(resolver.graph.producer(value).ok().map(|op| op.id()));
                }
            }
            let mut results = resolver.passed_on(yielded, &island, 1)?;
            results.push(Meaning::Control(done));
            Ok(results)
        })
    }

    /// Adds an op, all of whose operands and captures must have been defined.
    fn add_in_order(&mut self, op: Operation<'a>) -> Result<(OpId, Meanings)> {
        if op.is(GRAPH) {
            return self.graph_op(op);
        }
        self.defining_first(|resolver| resolver.add(op))
    }

    /// The ops in the body of `holder`, and apart from them the operands of its terminator.
    fn contents(
        &self,
        holder: &mut Operation<'a>,
        terminator: &str,
    ) -> Result<(Vec<Operation<'a>>, Vec<Use<'a>>)> {
        let is_empty = matches!(&holder.regions[..], [region] if region.is_empty());
        let mut ops = match holder.body() {
            Some(body) => mem::take(&mut body.ops),
            None if is_empty => Vec::new(),
            None => return Err(self.error(holder.offset, "this op must hold one block")),
        };
        let passed = ops.pop_if(|op| op.is(terminator)).map(|op| op.operands);
        Ok((ops, passed.unwrap_or_default()))
    }

    /// The values that become the results of `holder`, all but the last `tokens`.
    fn passed_on(
        &mut self,
        uses: &[Use<'a>],
        holder: &Operation<'a>,
        tokens: usize,
    ) -> Result<Meanings> {
        let is_match = uses.iter().zip(&holder.results).all(|(used, ty)| used.ty == *ty);
        if !is_match || uses.len() + tokens != holder.results.len() {
            return Err(
                self.error(holder.offset, "the results differ from what the body passes on")
            );
        }
        uses.iter().map(|used| Ok(Meaning::Value(self.value(used)?, used.ty.clone()))).collect()
    }

    /// The ops that these tokens wait for.
    fn controls(&mut self, tokens: &[Use<'a>]) -> Result<Vec<OpId>> {
        let mut controls = Vec::new();
        for token in tokens {
            let Meaning::Control(ops) = self.meaning(token)? else {
                return Err(self.error(token.name.offset, "this is not the token of an island"));
            };
            let mut ops = mem::take(ops);
            self.join(&mut ops);
            controls.extend(&ops);
            *self.meaning(token)? = Meaning::Control(ops);
        }
        Ok(controls)
    }

    /// Puts one op that waits for them in the place of several, so that edges do not multiply.
    fn join(&mut self, ops: &mut Vec<OpId>) {
        if ops.len() > 1 {
            let node =
                Node { controls: mem::take(ops), ..Node::new(kind_of("tf.NoOp", self.registry)) };
            ops.push(self.graph.push_written(node, Vec::new()));
        }
    }
}
