//! Seeded programs with nested control flow and variables keep their values through any passes.

use super::{optimized, parse};
use fastrand::Rng;
use opsmith::passes::{PassRegistry, lower};
use opsmith::{DType, Graph, Result, Runtime, Shape, Tensor, Type, Value, of, tf};

struct Author {
    random: Rng,
    handles: Vec<Value<opsmith::ir::element::Resource>>,
}

impl Author {
    fn pick(&mut self, values: &[Value]) -> Value {
        values[self.random.usize(..values.len())]
    }

    /// Adds statements to a block that runs them in order, and gives two of its values.
    fn block(&mut self, graph: &mut Graph, outer: &[Value], depth: usize) -> Result<Vec<Value>> {
        let mut values = outer.to_vec();
        for _ in 0..self.random.usize(2..6) {
            let (a, b) = (self.pick(&values), self.pick(&values));
            let handle = self.handles[self.random.usize(..self.handles.len())];
            match self.random.usize(..if depth == 0 { 6 } else { 9 }) {
                0 => values.push(tf::cos(tf::add_v2(a, b).build(graph)?).build(graph)?),
                1 => values.push(
                    tf::constant(Tensor::scalar(self.random.f32() - 0.5)).build(graph)?.into_dyn(),
                ),
                2 | 3 => values.push(tf::read_variable_op(handle, DType::F32).build(graph)?),
                4 => drop(tf::assign_variable_op(handle, a).build(graph)?),
                5 => drop(tf::assign_sub_variable_op(handle, a).build(graph)?),
                6 => values.extend(self.repeat(graph, [a, b], &values.clone(), depth - 1)?),
                _ => values.extend(self.branch(graph, [a, b], &values.clone(), depth - 1)?),
            }
        }
        Ok(vec![values[values.len() - 1], self.pick(&values)])
    }

    fn branch(
        &mut self,
        graph: &mut Graph,
        [a, b]: [Value; 2],
        outer: &[Value],
        depth: usize,
    ) -> Result<Vec<Value>> {
        let cond = less(graph, a, b)?;
        let mut region = |graph: &mut Graph| {
            graph.region(&[], |graph, _| {
                tf::yield_(self.block(graph, outer, depth)?).build(graph).map(drop)
            })
        };
        let (then, otherwise) = (region(graph)?, region(graph)?);
        tf::if_region(cond, false, &[scalar(), scalar()], then, otherwise).build(graph)
    }

    fn repeat(
        &mut self,
        graph: &mut Graph,
        [a, b]: [Value; 2],
        outer: &[Value],
        depth: usize,
    ) -> Result<Vec<Value>> {
        let mut number =
            |it: f32| tf::constant(Tensor::scalar(it)).build(graph).map(Value::into_dyn);
        let (zero, one, rounds) = (number(0.0)?, number(1.0)?, number(self.random.u8(..3).into())?);
        let types = [scalar(), scalar(), scalar()];
        let cond = graph.region(&types, |graph, own| {
            tf::yield_([less(graph, own[0], rounds)?]).build(graph).map(drop)
        })?;
        let body = graph.region(&types, |graph, own| {
            let next = self.block(graph, &[outer, &own[1..]].concat(), depth)?;
            tf::yield_([tf::add_v2(own[0], one).build(graph)?, next[0], next[1]])
                .build(graph)
                .map(drop)
        })?;
        tf::while_region([zero, a, b], &types, cond, body).build(graph)
    }
}

fn scalar() -> Type {
    Type::Tensor(DType::F32, Shape::scalar())
}

fn less(graph: &mut Graph, a: Value, b: Value) -> Result<Value> {
    tf::to_bool(tf::less(a, b).build(graph)?).build(graph).map(Value::into_dyn)
}

/// A graph in which `y` calls a drawn function of `x`.
fn program(seed: u64) -> Result<Graph> {
    let mut graph = Graph::new();
    let function = graph.function("drawn", &[scalar()], |graph, x| {
        let mut author = Author { random: Rng::with_seed(seed), handles: Vec::new() };
        for name in ["u", "v"] {
            let handle =
                tf::var_handle_op(DType::F32, Shape::scalar()).shared_name(name).build(graph)?;
            tf::assign_variable_op(handle, x[0]).build(graph)?;
            author.handles.push(handle);
        }
        let mut results = author.block(graph, x, 3)?;
        for handle in author.handles {
            results.push(tf::read_variable_op(handle, DType::F32).build(graph)?);
        }
        Ok(vec![tf::pack(&results).build(graph)?])
    })?;
    graph.attrs_mut(function)?.set("sym_visibility", "private");
    let x = tf::placeholder(of::<f32>()).shape(Shape::scalar()).build(&mut graph.named("x"))?;
    let called = graph.call("drawn", &[x.into_dyn()])?;
    tf::identity(called[0]).build(&mut graph.named("y"))?;
    Ok(graph)
}

fn value(graph: Graph) -> Result<Vec<f32>> {
    let graph = match graph.entry_function() {
        Some(_) => Graph::from_graph_def(
            lower(&graph)?.unwrap_or(graph).to_graph_def()?,
            &super::registry(),
        )?,
        None => graph,
    };
    let (x, y) = (graph.value::<f32>("x")?, graph.value::<f32>("y")?);
    Ok(Runtime::new().session(graph).feed(x, Tensor::scalar(0.3)).fetch(y)?.data().into())
}

#[test]
fn any_order_of_passes_keeps_the_values() {
    let names: Vec<_> = PassRegistry::new().passes().map(|pass| pass.name).collect();
    for seed in 0..12 {
        let (mut graph, mut random) = (program(seed).unwrap(), Rng::with_seed(seed));
        let (wanted, mut done) = (value(graph.clone()).unwrap(), Vec::new());
        for _ in 0..8 {
            done.push(names[random.usize(..names.len())]);
            let fault = format!("seed {seed}, after {done:?}");
            graph = optimized(graph, done[done.len() - 1], &["y"]).expect(&fault);
            if random.bool() {
                graph = parse(&graph.to_mlir().expect(&fault));
            }
            assert_eq!(value(graph.clone()).expect(&fault), wanted, "{fault}");
        }
    }
}
