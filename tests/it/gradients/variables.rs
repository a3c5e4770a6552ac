//! Gradients for variables, and through their reads.

use super::control::{function, repeat};
use crate::refusal;
use opsmith::{DType, Graph, Result, Runtime, Shape, Tensor, Value, gradients, of, tf};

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
    let changing = changing?;
    assert!(changing.contains("would repeat a read of a variable that changes"));
    assert!(changing.contains("If they have run, the variable could not be lifted"));
    Ok(())
}

#[test]
fn a_later_write_waits_for_the_gradient() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let (cube, handle) = power(g, |_, _, read| Ok(read))?;
    let (variable, ten) = (g.typed(handle)?, tf::constant(10.0).build(g)?);
    let looped = g.producer(cube)?.id();
    let write = tf::assign_variable_op(variable, ten).build(&mut g.place().after(looped))?;
    tf::read_variable_op(variable, DType::F64).build(&mut g.named("step").after(write))?;
    let gradient = gradients(g, cube, [handle])?[0];
    g.verify()?;
    let (gradient, step) = (g.typed::<f64>(gradient)?, g.value::<f64>("step")?);
    let start = g.op_named("start")?.id();
    let session = Runtime::new().session(graph);
    session.run().target(start).fetch_all(())?;
    let (gradient, step) = session.run().fetch_all((gradient, step))?;
    assert_eq!([gradient.data(), step.data()], [[12.0], [10.0]]);
    Ok(())
}

#[test]
fn all_handles_of_a_variable_share_its_gradient() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let read =
        |g: &mut Graph, handle: Value| tf::read_variable_op(g.typed(handle)?, DType::F64).build(g);
    let handles = [named(g, "v")?, named(g, "v")?];
    let start =
        tf::assign_variable_op(g.typed(handles[0])?, tf::constant(3.0).build(g)?).build(g)?;
    let square = tf::mul(read(g, handles[0])?, read(g, handles[1])?).build(g)?;
    let found = gradients(g, square, handles)?;

    let own = function(g, &[], |g, _| Ok(vec![named(g, "v").and_then(|it| read(g, it))?]))?;
    let y = tf::stateful_partitioned_call(Vec::<Value>::new(), &*own, [DType::F64]).build(g)?[0];
    assert!(refusal(gradients(g, y, handles)).ends_with("inside a function; pass the handle in"));

    let found = [g.typed::<f64>(found[0])?, g.typed(found[1])?];
    let session = Runtime::new().session(graph);
    session.run().target(start).fetch_all(())?;
    assert_eq!(found.map(|it| session.run().fetch(it).unwrap().data()[0]), [6.0; 2]);
    Ok(())
}

fn named(g: &mut Graph, name: &str) -> Result<Value> {
    Ok(tf::var_handle_op(DType::F64, Shape::scalar()).shared_name(name).build(g)?.into_dyn())
}

/// Differentiates a loop that multiplies by one variable and adds to another.
fn read_beside_write(
    handles: impl FnOnce(&mut Graph) -> Result<[Value; 2]>,
    order: [usize; 2],
) -> Result<Vec<Value>> {
    let g = &mut Graph::new();
    let ([read, written], x) = (handles(g)?, tf::constant(1.0).build(g)?.into_dyn());
    let last = repeat(g, 3, &[read, written, x], |g, _, it| {
        let factor = tf::read_variable_op(g.typed(it[0])?, DType::F64).build(g)?;
        tf::assign_add_variable_op(g.typed(it[1])?, factor).build(g)?;
        Ok(vec![it[order[0]], it[order[1]], tf::mul(it[2], factor).build(g)?])
    })?;
    gradients(g, last[2], [x])
}

/// The handle that a function gives, which is one of these two.
fn returned(g: &mut Graph, handles: [Value; 2], position: usize) -> Result<Value> {
    let name = function(g, &handles, |_, it| Ok(vec![it[position]]))?;
    Ok(tf::stateful_partitioned_call(handles, &*name, [DType::Resource]).build(g)?[0])
}

#[test]
fn a_write_through_another_handle_counts() -> Result<()> {
    let is_refused = |handles: fn(&mut Graph) -> Result<[Value; 2]>| {
        let refusal = read_beside_write(handles, [0, 1]).err().map(|it| it.to_string());
        refusal.inspect(|it| assert!(it.contains("a variable that changes"), "{it}")).is_some()
    };
    assert!(!is_refused(|g| Ok([named(g, "v")?, named(g, "w")?])));
    assert!(is_refused(|g| Ok([named(g, "v")?, named(g, "v")?])));
    assert!(is_refused(|g| {
        let both = [named(g, "v")?, named(g, "w")?];
        Ok([both[0], returned(g, both, 0)?])
    }));
    assert!(!is_refused(|g| {
        let both = [named(g, "v")?, named(g, "w")?];
        Ok([both[0], returned(g, both, 1)?])
    }));
    Ok(())
}

#[test]
fn handles_that_trade_places_are_refused() {
    let found = read_beside_write(|g| Ok([named(g, "v")?, named(g, "w")?]), [1, 0]);
    assert!(refusal(found).ends_with("the body must give each handle back in its place"));
}

#[test]
fn an_assignment_that_would_be_repeated_names_the_remedy() -> Result<()> {
    let g = &mut Graph::new();
    let all = [named(g, "v")?, tf::constant(1.0).build(g)?.into_dyn()];
    let inner = function(g, &all, |g, it| {
        tf::assign_variable_op(g.typed(it[0])?, it[1]).build(g).and(Ok(it.into()))
    })?;
    let last = repeat(g, 2, &all, |g, _, it| {
        let nested =
            tf::if_(it[1], it, &*inner, &*inner, [DType::Resource, DType::F64]).build(g)?;
        Ok(vec![nested[0], tf::sin(nested[1]).build(g)?])
    })?;
    let remedy = "tf.AssignVariableOp; run `inline` and `tf-resource-op-lifting` first";
    assert!(refusal(gradients(g, last[1], [all[1]])).contains(remedy));
    Ok(())
}

#[test]
fn gathers_count_how_often_they_take_each_element() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let handle = tf::var_handle_op(DType::F64, [2, 3]).build(g)?;
    let zeros = tf::constant(Tensor::from([[0.0; 3]; 2])).build(g)?;
    let start = tf::assign_variable_op(handle, zeros).build(g)?;
    let (rows, pairs) = (tf::constant([1, 1]).build(g)?, tf::constant([[0, 2], [1, 1]]).build(g)?);
    let gathers = [
        tf::resource_gather(handle, rows, of::<f64>()).build(g)?,
        tf::resource_gather(handle, pairs, of::<f64>()).batch_dims(1).build(g)?,
        tf::resource_gather_nd(handle, pairs, of::<f64>()).build(g)?,
    ];
    let found = gathers.map(|gathered| gradients(g, gathered, [handle]).unwrap()[0]);
    let session = Runtime::new().session(graph);
    session.run().target(start).fetch_all(())?;
    assert_eq!(
        found.map(|it| session.run().fetch(it).unwrap().data().to_vec()),
        [[0., 0., 0., 2., 2., 2.], [1., 0., 1., 0., 2., 0.], [0., 0., 1., 0., 1., 0.]]
    );
    Ok(())
}
