//! Reading `tf_executor` graphs. Their islands dissolve into plain ops with control edges.

use super::resolve::{Meaning, Meanings, Resolver};
use super::tree::{Operation, Use, kind_of};
use crate::graph::{Node, symbol_in};
use crate::{Builtin, OpId};
use opsmith_model::{AttrValue, Result, Trait, Type};
use std::mem;

pub const GRAPH: &str = "tf_executor.graph";
pub const ISLAND: &str = "tf_executor.island";
pub const YIELD: &str = "tf_executor.yield";
pub const FETCH: &str = "tf_executor.fetch";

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

impl<'a> Resolver<'a> {
    /// Adds the ops of a `tf_executor.graph`, and gives its results.
    pub fn executor_graph(&mut self, mut graph: Operation<'a>) -> Result<Meanings> {
        let (islands, fetches) = self.contents(&mut graph, FETCH)?;
        self.nested(|resolver| {
            for mut island in islands {
                let names = mem::take(&mut island.names);
                let results = resolver.island(island)?;
                resolver.define_all(&names, results)?;
            }
            let (controls, data): (Vec<_>, Vec<_>) =
                fetches.into_iter().partition(|it| *it.ty == Type::Control);
            resolver.fetched = resolver.controls(&controls)?;
            resolver.passed_on(&data, &graph, 0)
        })
    }

    fn island(&mut self, mut island: Operation<'a>) -> Result<Meanings> {
        if let Some(controls) = island.island.take() {
            island.node.controls = self.controls(&controls)?;
            let (id, mut results) = self.add_in_order(island)?;
            results.push(Meaning::Control(vec![id]));
            return Ok(results);
        }
        if !island.is(ISLAND) {
            let message = format!("`{}` must be inside an island", island.node.kind.full_name());
            return Err(self.error(island.offset, message));
        }
        let (ops, yielded) = self.contents(&mut island, YIELD)?;
        let mut controls = self.controls(&island.operands)?;
        if ops.len() > 1 {
            self.join(&mut controls);
        }
        self.nested(|resolver| {
            let (mut done, mut last_effect) = (Vec::new(), None);
            for mut op in ops {
                // An island runs its ops in order, which only those with effects can tell.
                let has_effects =
                    op.node.kind.definition().is_none_or(|def| def.has(Trait::Stateful));
                op.node.controls = controls.clone();
                op.node.controls.extend(last_effect.filter(|_| has_effects));
                let names = mem::take(&mut op.names);
                let (id, results) = resolver.add_in_order(op)?;
                resolver.define_all(&names, results)?;
                last_effect = has_effects.then_some(id).or(last_effect);
                done.push(id);
            }
            if done.is_empty() {
                done = controls;
                for used in &yielded {
                    let value = resolver.value(used)?;
                    done.extend(resolver.graph.producer(value).ok().map(|op| op.id()));
                }
            }
            let mut results = resolver.passed_on(&yielded, &island, 1)?;
            results.push(Meaning::Control(done));
            Ok(results)
        })
    }

    /// Adds an op, all of whose operands must have been defined.
    fn add_in_order(&mut self, op: Operation<'a>) -> Result<(OpId, Meanings)> {
        op.operands.iter().try_for_each(|used| self.value(used).map(drop))?;
        self.add(op)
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
