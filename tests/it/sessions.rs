//! Running graphs: feeds, fetches, fusion and reuse.

use crate::refusal;
use insta::assert_snapshot;
use opsmith::runtime::Profile;
use opsmith::{Context, Graph, Handle, Result, Runtime, Tensor, Value, of, tf};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn wave(shape: &[usize], phase: f32) -> Tensor<f32> {
    Tensor::from_fn(shape, |at| (at as f32 * 0.7 + phase).sin()).unwrap()
}

fn input(graph: &mut Graph, name: &str) -> Value<f32> {
    tf::placeholder(of::<f32>()).build(&mut graph.named(name)).unwrap()
}

#[test]
fn a_dense_layer_runs_as_one_step() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = input(g, "x");
    let product = tf::mat_mul(x, tf::constant(wave(&[3, 4], 0.)).build(g)?).build(g)?;
    let sum = tf::bias_add(product, tf::constant(wave(&[4], 1.)).build(g)?).build(g)?;
    let y = tf::mul(tf::identity(sum).build(g)?, tf::sigmoid(sum).build(g)?).build(g)?;
    let mut profile = Profile::default();
    Runtime::new().session(graph).feed(x, wave(&[2, 3], 2.)).profile(&mut profile).fetch(y)?;
    let steps: Vec<_> = profile.entries().into_iter().map(|(ops, calls, _)| (ops, calls)).collect();
    assert_eq!(steps, [("MatMul + BiasAdd + Sigmoid + Mul", 1)]);
    Ok(())
}

#[test]
fn faults_name_their_node_and_leave_the_session_usable() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let at = tf::placeholder(of::<i32>()).shape([-1]).build(&mut g.named("at"))?;
    let (table, axis) = (tf::constant([5, 6]).build(g)?, tf::constant(0).build(g)?);
    let found = tf::gather_v2(table, at, axis).build(&mut g.named("found"))?;
    let session = Runtime::new().session(graph);
    assert_snapshot!(refusal(session.run().fetch(found)), @"node `at`: this placeholder must be fed");
    assert_snapshot!(refusal(session.feed(at, Tensor::scalar(0)).fetch(found)), @"the feed for `at:0` is i32[], but must be i32[?]");
    assert_snapshot!(refusal(session.feed(at, Tensor::from([2])).fetch(found)), @"node `found`: index 2 is out of range for an axis of size 2");
    assert_eq!(session.feed(at, Tensor::from([1])).fetch(found)?.data(), [6]);
    Ok(())
}

#[test]
fn any_value_can_be_fed_and_shapes_may_come_from_feeds() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let negated = tf::neg(input(g, "unused")).build(g)?;
    let sizes = tf::placeholder_with_default(tf::constant([-1, 1]).build(g)?, [2]).build(g)?;
    let y = tf::reshape(negated, sizes).build(g)?;
    let session = Runtime::new().session(graph);
    let x = wave(&[6], 0.);
    assert_eq!(session.feed(negated, &x).fetch(y)?.shape(), [6, 1]);
    for shape in [[2, 3], [3, 2]] {
        let fed = Tensor::from(shape.map(|size| size as i32));
        assert_eq!(session.feed(negated, &x).feed(sizes, fed).fetch(y)?.shape(), shape);
    }
    Ok(())
}

#[test]
fn results_that_are_kept_never_change() -> Result<()> {
    let mut graph = Graph::new();
    let x = input(&mut graph, "x");
    let y = tf::neg(x).build(&mut graph)?;
    let runtime = Runtime::new();
    let (session, eager) = (runtime.session(graph), &mut runtime.eager());
    let filled = |value: f32| Tensor::from_fn([2000], |_| value);
    let mut kept = Vec::new();
    for run in 0..10 {
        let x_value = filled(run as f32)?;
        kept.push([session.feed(x, &x_value).fetch(y)?, tf::neg(&x_value).build(eager)?]);
    }
    for (run, results) in kept.iter().enumerate() {
        assert_eq!(results, &[filled(-(run as f32))?, filled(-(run as f32))?]);
    }
    Ok(())
}

#[test]
fn an_empty_product_is_zero_after_a_full_one() -> Result<()> {
    let mut graph = Graph::new();
    let (a, b) = (input(&mut graph, "a"), input(&mut graph, "b"));
    let product = tf::mat_mul(a, b).build(&mut graph)?;
    let session = Runtime::new().session(graph);
    let run = |k| session.feed(a, wave(&[2, k], 0.)).feed(b, wave(&[k, 3], 1.)).fetch(product);
    assert_ne!(run(4)?.data(), [0.; 6]);
    assert_eq!(run(0)?.data(), [0.; 6]);
    Ok(())
}

#[test]
fn one_session_serves_many_threads() -> Result<()> {
    let mut graph = Graph::new();
    let x = input(&mut graph, "x");
    let y = tf::add_v2(x, x).build(&mut graph)?;
    let session = &Runtime::new().session(graph);
    let check = move |thread: usize| {
        for len in [1, 70_000, 5, 70_000] {
            let doubled = session.feed(x, Tensor::vector(vec![thread as f32; len])).fetch(y);
            assert_eq!(doubled, Ok(Tensor::vector(vec![2. * thread as f32; len])));
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|thread| drop(scope.spawn(move || check(thread)))));
    Ok(())
}

#[test]
fn a_long_chain_needs_no_deep_stack() -> Result<()> {
    let mut graph = Graph::new();
    let x = input(&mut graph, "x");
    let y = (0..20_001).try_fold(x, |value, _| tf::neg(value).build(&mut graph))?;
    assert_eq!(Runtime::new().session(graph).feed(x, Tensor::scalar(1.)).fetch(y)?.data(), [-1.]);
    Ok(())
}

/// Which op to apply, and to which two of the values so far.
type Step = (u8, usize, usize);

/// Applies steps to square matrices and things that broadcast to them. Gives every value.
fn program<H: Handle>(
    cx: &mut impl Context<H>,
    x: H::Of<f32>,
    n: usize,
    steps: &[Step],
) -> Result<Vec<H::Of<f32>>> {
    let mut values = vec![x];
    for shape in [&[n, n][..], &[n], &[n, 1], &[]] {
        values.push(tf::constant(wave(shape, 1.)).build(cx)?);
    }
    let square = tf::constant([n as i32; 2]).build(cx)?;
    for &(kind, a, b) in steps {
        let (a, b) = (&values[values.len() - 1 - a % values.len()], &values[b % values.len()]);
        let mut full = |value| tf::broadcast_to(value, &square).build(cx);
        values.push(match kind {
            0 => tf::mat_mul(full(a)?, full(b)?).transpose_b(true).build(cx)?,
            1 => tf::softmax(full(a)?).build(cx)?,
            2 => tf::mat_mul(&values[0], &values[1]).build(cx)?,
            3 => tf::select_v2(tf::less(a, b).build(cx)?, b, a).build(cx)?,
            4 => tf::add_v2(a, b).build(cx)?,
            5 => tf::mul(a, b).build(cx)?,
            6 => tf::relu(a).build(cx)?,
            7 => tf::identity(a).build(cx)?,
            _ => tf::tanh(a).build(cx)?,
        });
    }
    Ok(values)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_planned_graph_gives_what_single_ops_give(
        n in 1..20usize,
        steps in prop::collection::vec((0..9u8, 0..3usize, 0..64usize), 1..12),
        also_fetched in 0..64usize,
    ) {
        let runtime = Runtime::new();
        let x_value = wave(&[n, n], 0.);
        let eager = program(&mut runtime.eager(), x_value.clone(), n, &steps)?;
        let mut graph = Graph::new();
        let x = input(&mut graph, "x");
        let values = program(&mut graph, x, n, &steps)?;
        let (session, [a, b]) = (runtime.session(graph), [values.len() - 1, also_fetched % values.len()]);
        for _ in 0..2 {
            let fetched = session.feed(x, &x_value).fetch_all((values[a], values[b]))?;
            for (planned, single) in [(fetched.0, &eager[a]), (fetched.1, &eager[b])] {
                prop_assert_eq!(planned.shape(), single.shape());
                for (planned, single) in planned.data().iter().zip(single.data()) {
                    prop_assert!((planned - single).abs() <= 1e-4 * single.abs().max(1.));
                }
            }
        }
    }
}
