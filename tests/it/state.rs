//! Variables, queues and random numbers.

use crate::refusal;
use opsmith::runtime::Profile;
use opsmith::{DType, ErrorKind, Graph, Result, Runtime, Shape, Tensor, of, tf};
use std::thread;

#[test]
fn threads_share_a_sessions_variables_and_sessions_do_not() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let counter = tf::var_handle_op(DType::I32, Shape::scalar()).build(&mut g.named("counter"))?;
    let alias = tf::var_handle_op(DType::I32, Shape::scalar()).shared_name("counter").build(g)?;
    let one = tf::constant(1).build(g)?;
    let reset = tf::assign_variable_op(counter, one).build(g)?;
    let count = tf::assign_add_variable_op(alias, one).build(g)?;
    let before = tf::read_variable_op(counter, of::<i32>()).build(g)?;
    let after = tf::read_variable_op(counter, of::<i32>()).build(&mut g.place().after(count))?;
    let runtime = Runtime::new();
    let (session, other) = (runtime.session(graph.clone()), runtime.session(graph));
    session.run().target(reset).finish()?;
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..100).for_each(|_| session.run().target(count).finish().unwrap()));
        }
    });
    let kept = session.run().fetch(before)?;
    assert_eq!((session.run().fetch(after)?.data(), kept.data()), (&[402][..], &[401][..]));
    assert!(refusal(other.run().fetch(before)).contains("variable `counter`> has no value"));
    Ok(())
}

#[test]
fn a_variable_is_a_constant_unless_some_function_writes_to_it() -> Result<()> {
    for is_written in [false, true] {
        let mut graph = Graph::new();
        let g = &mut graph;
        let weight = tf::var_handle_op(DType::F32, Shape::scalar()).build(g)?;
        let node = g.producer(weight)?.id();
        g.attrs_mut(node)?.set("_initial_value", Tensor::scalar(2f32));
        let (go, ten) = (tf::placeholder(of::<bool>()).build(g)?, tf::constant(10f32).build(g)?);
        let then = |g: &mut Graph| {
            if is_written {
                tf::assign_add_variable_op(weight, ten).build(g)?;
            }
            Ok((tf::read_variable_op(weight, of::<f32>()).build(g)?,))
        };
        let (read,) = opsmith::control::cond(g, go, then, |_| Ok((ten,)))?;
        let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
        let read = session.feed(go, Tensor::scalar(true)).profile(&mut profile).fetch(read)?;
        assert_eq!(read.data(), [if is_written { 12. } else { 2. }]);
        assert_eq!(profile.entries().iter().any(|it| it.0 == "ReadVariableOp"), is_written);
    }
    Ok(())
}

#[test]
fn eager_variables_refuse_bad_updates_whole() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let table = tf::var_handle_op(DType::I32, [3]).build(eager)?;
    tf::assign_variable_op(&table, Tensor::from([1, 2, 3])).build(eager)?;
    tf::resource_scatter_add(&table, Tensor::from([2, 2]), Tensor::scalar(10)).build(eager)?;
    let beyond = tf::resource_scatter_add(&table, Tensor::from([0, 3]), Tensor::from([5, 5]));
    assert!(refusal(beyond.build(eager)).contains("index 3 is out of range"));
    assert_eq!(tf::read_variable_op(&table, of::<i32>()).build(eager)?.data(), [1, 2, 23]);

    let holder = tf::var_handle_op(DType::Variant, Shape::scalar()).build(eager)?;
    let cycle = tf::optional_from_value((&holder,)).build(eager)?;
    assert!(refusal(tf::assign_variable_op(&holder, cycle).build(eager)).contains("cannot hold"));
    Ok(())
}

#[test]
fn a_queue_passes_batches_between_threads_until_it_is_closed() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let queue = tf::fifo_queue_v2(&[DType::I32]).shapes(&[Shape::scalar()]).capacity(2).build(g)?;
    let (numbers, four) = (tf::constant([1, 2, 3, 4, 5, 6]).build(g)?, tf::constant(4).build(g)?);
    let fill = tf::queue_enqueue_many_v2(queue, (numbers,)).build(g)?;
    let close = tf::queue_close_v2(queue).build(&mut g.place().after(fill))?;
    let (hasty,) = tf::queue_dequeue_v2(queue, of::<(i32,)>()).timeout_ms(1).build(g)?;
    let (batch,) = tf::queue_dequeue_many_v2(queue, four, of::<(i32,)>()).build(g)?;
    let (rest,) = tf::queue_dequeue_up_to_v2(queue, four, of::<(i32,)>()).build(g)?;
    let session = Runtime::new().session(graph);
    assert_eq!(session.run().fetch(hasty).unwrap_err().kind(), ErrorKind::TimedOut);
    thread::scope(|scope| {
        scope.spawn(|| session.run().target(close).finish().unwrap());
        assert_eq!(session.run().fetch(batch).unwrap().data(), [1, 2, 3, 4]);
        assert_eq!(session.run().fetch(batch).unwrap_err().kind(), ErrorKind::Closed);
    });
    assert_eq!(session.run().fetch(rest)?.data(), [5, 6]);
    assert_eq!(session.run().fetch(rest).unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(session.run().target(fill).finish().unwrap_err().kind(), ErrorKind::Closed);
    Ok(())
}

/// The expected values are TensorFlow 2.22.1's.
#[test]
fn seeded_random_numbers_are_tensorflows() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let shape = Tensor::from([7, 3]);
    for expected in [[0.45631897, 0.27367473], [0.15319216, 0.00546968]] {
        let uniform = tf::random_uniform(&shape, of::<f32>()).seed(-5).seed2(1 << 40);
        assert_eq!(uniform.build(eager)?.data()[..2], expected);
    }
    let normal = tf::random_standard_normal(&shape, of::<f32>()).seed(-5).seed2(1 << 40);
    assert!((normal.build(eager)?.data()[3] + 1.2175035).abs() < 1e-6);
    let stateless = tf::stateless_random_uniform(&shape, Tensor::from([-1, 14])).build(eager)?;
    assert_eq!(stateless.data()[..2], [0.7061478, 0.5782058]);
    let ints = tf::random_uniform_int(&shape, Tensor::scalar(-3), Tensor::scalar(10));
    assert_eq!(ints.seed(1).seed2(2).build(eager)?.data()[..4], [3, -2, 4, 0]);
    Ok(())
}
