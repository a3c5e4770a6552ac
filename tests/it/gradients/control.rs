//! Gradients through calls, conditionals, loops, lists and variables.

use super::check;
use crate::refusal;
use insta::assert_snapshot;
use opsmith::{DType, Graph, Result, Runtime, Shape, Type, Value, gradients, of, tf};

/// Adds a function for any values of the dtypes of `like`, and gives its name.
fn function(
    g: &mut Graph,
    like: &[Value],
    body: impl FnOnce(&mut Graph, &[Value]) -> Result<Vec<Value>>,
) -> Result<String> {
    let types =
        like.iter().map(|&it| Type::Tensor(g.ty(it).unwrap().dtype().unwrap(), Shape::UNKNOWN));
    let (types, name) = (Vec::from_iter(types), format!("f{}", g.value_count()));
    g.function(&name, &types, body).map(|_| name)
}

/// Replaces the values by `body(round, values)`, so many times.
fn repeat(
    g: &mut Graph,
    times: i32,
    start: &[Value],
    body: impl FnOnce(&mut Graph, Value, &[Value]) -> Result<Vec<Value>>,
) -> Result<Vec<Value>> {
    let int = |g: &mut Graph, int: i32| tf::constant(int).build(g).map(Value::into_dyn);
    let all = [&[int(g, 0)?], start].concat();
    let cond =
        function(g, &all, |g, it| Ok(vec![tf::less(it[0], int(g, times)?).build(g)?.into_dyn()]))?;
    let body = function(g, &all, |g, it| {
        Ok([vec![tf::add_v2(it[0], int(g, 1)?).build(g)?], body(g, it[0], &it[1..])?].concat())
    })?;
    Ok(tf::while_(all, &*cond, &*body).build(g)?.split_off(1))
}

fn untyped(values: &[Value<f64>]) -> Vec<Value> {
    values.iter().map(|value| value.into_dyn()).collect()
}

/// `sin(h * w)`, and `w` as it is.
fn layer(g: &mut Graph, it: &[Value]) -> Result<Vec<Value>> {
    Ok(vec![tf::sin(tf::mul(it[0], it[1]).build(g)?).build(g)?, it[1]])
}

fn call(g: &mut Graph, name: &str, operands: &[Value], results: usize) -> Result<Vec<Value>> {
    tf::stateful_partitioned_call(operands, name, vec![DType::F64; results]).build(g)
}

#[test]
fn calls() -> Result<()> {
    check(&[&[2, 3], &[3]], 2, |g, x| {
        let x = untyped(x);
        let name = function(g, &x, layer)?;
        let first = call(g, &name, &x, 2)?;
        let y = call(g, &name, &[first[0], first[0]], 2)?[0];
        let y = tf::mul(y, first[1]).build(g)?;
        g.typed(y)
    })
}

#[test]
fn conditionals_in_loops() -> Result<()> {
    check(&[&[3], &[3]], 2, |g, x| {
        let last = repeat(g, 3, &untyped(x), |g, round, it| {
            let yes = function(g, it, layer)?;
            let no = function(g, it, |g, it| Ok(vec![tf::cos(it[0]).build(g)?, it[1]]))?;
            tf::if_(round, it, &*yes, &*no, [DType::F64; 2]).build(g)
        })?;
        g.typed(last[0])
    })
}

#[test]
fn loops() -> Result<()> {
    for times in [0, 3] {
        check(&[&[2, 3], &[3]], 2, |g, x| {
            let last = repeat(g, times, &untyped(x), |g, _, it| layer(g, it))?;
            g.typed(last[0])
        })?;
    }
    check(&[&[2], &[2]], 2, |g, x| {
        let last = repeat(g, 2, &untyped(x), |g, _, it| {
            let inner = repeat(g, 2, it, |g, _, it| layer(g, it))?;
            Ok(vec![inner[1], inner[0]])
        })?;
        g.typed(last[0])
    })
}

#[test]
fn lists_in_loops() -> Result<()> {
    check(&[&[3, 2], &[2]], 2, |g, x| {
        let any = |g: &mut Graph| tf::constant(-1).build(g);
        let list = tf::tensor_list_from_tensor(x[0], any(g)?).build(g)?;
        let last = repeat(g, 3, &[list.into_dyn(), x[1].into_dyn()], |g, round, it| {
            let (list, at) = (g.typed(it[0])?, g.typed(round)?);
            let item = tf::tensor_list_get_item(list, at, any(g)?, DType::F64).build(g)?;
            let state = layer(g, &[item, it[1]])?[0];
            Ok(vec![tf::tensor_list_set_item(list, at, state).build(g)?.into_dyn(), state])
        })?;
        tf::tensor_list_stack(g.typed(last[0])?, any(g)?, of::<f64>()).build(g)
    })
}

/// A variable that holds 2, and the loop `h *= variable` from 1. `more` adds to its body.
fn power(
    g: &mut Graph,
    more: fn(&mut Graph, Value, Value) -> Result<Value>,
) -> Result<(Value, Value)> {
    let handle = tf::var_handle_op(DType::F64, Shape::scalar()).build(g)?;
    tf::assign_variable_op(handle, tf::constant(2.0).build(g)?).build(&mut g.named("start"))?;
    let start = [tf::constant(1.0).build(g)?.into_dyn(), handle.into_dyn()];
    let last = repeat(g, 3, &start, |g, _, it| {
        let read = tf::read_variable_op(g.typed(it[1])?, DType::F64).build(g)?;
        Ok(vec![tf::mul(it[0], more(g, it[1], read)?).build(g)?, it[1]])
    })?;
    Ok((last[0], start[1]))
}

#[test]
fn variables_in_loops() -> Result<()> {
    let mut graph = Graph::new();
    let (cube, handle) = power(&mut graph, |_, _, read| Ok(read))?;
    let gradient = gradients(&mut graph, cube, [handle])?[0];
    let (gradient, start) = (graph.typed::<f64>(gradient)?, graph.op_named("start")?.id());
    let session = Runtime::new().session(graph);
    session.run().target(start).fetch_all(())?;
    assert_eq!(session.run().fetch(gradient)?.data(), [12.0]);
    Ok(())
}

#[test]
fn what_would_differ_a_second_time_is_refused() -> Result<()> {
    let refused = |more| -> Result<String> {
        let mut graph = Graph::new();
        let (y, handle) = power(&mut graph, more)?;
        let before = graph.ops().len();
        let message = refusal(gradients(&mut graph, y, [handle]));
        assert_eq!(graph.ops().len(), before);
        Ok(message)
    };
    let noisy = refused(|g, _, read| {
        let noise = tf::random_uniform(tf::shape(read).build(g)?, DType::F64).build(g)?;
        tf::mul(read, noise).build(g)
    });
    assert!(noisy?.contains("would repeat the stateful tf.RandomUniform"));
    let changing = refused(|g, handle, read| {
        tf::assign_add_variable_op(g.typed(handle)?, read).build(g).and(Ok(read))
    });
    assert!(changing?.contains("would repeat a read of a variable that changes"));
    Ok(())
}

#[test]
fn recursion_and_runaway_calls_are_refused() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::constant(1.0).build(g)?.into_dyn();
    let mut name = function(g, &[x], |_, it| Ok(it.into()))?;
    for _ in 0..30 {
        name =
            function(g, &[x], |g, it| call(g, &name, it, 1).and_then(|it| call(g, &name, &it, 1)))?;
    }
    let y = call(g, &name, &[x], 1)?[0];
    assert_snapshot!(refusal(gradients(g, y, [x])), @"node `StatefulPartitionedCall`: calls expand past the limit of 1048576 ops");

    let own = format!("f{}", g.value_count());
    let name = function(g, &[x], |g, it| call(g, &own, it, 1))?;
    let y = call(g, &name, &[x], 1)?[0];
    assert!(refusal(gradients(g, y, [x])).ends_with("gradients of recursive functions"));
    Ok(())
}
