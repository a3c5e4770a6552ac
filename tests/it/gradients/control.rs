//! Gradients through calls, conditionals, loops and lists.

use super::check;
use crate::refusal;
use insta::assert_snapshot;
use opsmith::{DType, Graph, Result, Shape, Type, Value, gradients, of, tf};

/// Adds a function for any values of the dtypes of `like`, and gives its name.
pub(super) fn function(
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
pub(super) fn repeat(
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
fn a_gradient_passes_along_a_chain_of_loop_variables() -> Result<()> {
    check(&[&[2]], 2, |g, x| {
        let mut start = vec![tf::zeros_like(x[0]).build(g)?.into_dyn(); 4];
        start.push(x[0].into_dyn());
        let last = repeat(g, 4, &start, |g, _, it| {
            it[1..].iter().chain(&it[..1]).map(|&next| tf::sin(next).build(g)).collect()
        })?;
        g.typed(last[0])
    })
}

#[test]
fn a_repeated_conditional_does_not_ask_to_be_lowered() -> Result<()> {
    const LOWER: &str = "_lower_using_switch_merge";
    let g = &mut Graph::new();
    let x = tf::constant(1.0).build(g)?.into_dyn();
    let last = repeat(g, 3, &[x, x], |g, round, it| {
        let branch = function(g, it, layer)?;
        let results = tf::if_(round, it, &*branch, &*branch, [DType::F64; 2]).build(g)?;
        g.attrs_mut(g.producer(results[0])?.id())?.set(LOWER, true);
        Ok(results)
    })?;
    gradients(g, last[0], [x])?;
    assert_eq!(g.ops().filter(|op| op.stored_attrs().get(LOWER).is_some()).count(), 1);
    Ok(())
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
