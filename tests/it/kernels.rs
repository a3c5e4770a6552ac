//! Kernels and bodies that users write.

use crate::generated::{self, cards};
use crate::refusal;
use insta::assert_snapshot;
use opsmith::{Cpu, ErrorKind, Graph, Result, Runtime, Tensor, of, op, tf};

op! {
    dialect demo;

    Outer<T: Float>(a: T[m], b: T[n]) -> (y: T[m, n]) { a * b }

    Extremes<T: RealNumber>(a: T, b: T) -> (low: T, is_tie: bool) { (min(a, b), a == b) }

    Rows<T: Float>(x: T[n, c, w], gain: T[n, 1]) -> (y: T[n, c, w]) { x * gain }

    Cap<T: RealNumber>(x: T; most: int, rate: float = 0.1) -> (y: T) where rate <= 0.1 {
        if rate == 0.1 && most / 2 * 2 != most { min(x, most) } else { x }
    }

    Dot(a: f32[n], b: f32[n]) -> (y: f32) { Sum(a * b, 0) }

    Diagonal<T>(x: T[n]; scale: float = 1.0) -> (y: T[n, n]);

    Positive<T>(x: T[_]) -> (y: T[_]);
}

fn diagonal(args: demo::DiagonalArgs<'_, f32>, _: &Cpu) -> Result<()> {
    let y = args.y.zeroed().iter_mut().step_by(args.x.len() + 1);
    y.zip(args.x.data()).for_each(|(y, x)| *y = x * args.scale);
    Ok(())
}

fn positive(args: demo::PositiveArgs<'_, f32>, _: &Cpu) -> Result<()> {
    args.y
        .set(Tensor::vector(args.x.data().iter().copied().filter(|&x| x > 0.).collect::<Vec<_>>()));
    Ok(())
}

#[test]
fn a_body_lines_up_named_dimensions_and_may_give_several_results() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let (a, b) = (Tensor::from([1f32, 2.]), Tensor::from([10f32, 2.]));
    assert_eq!(demo::outer(&a, &b).build(eager)?, Tensor::from([[10., 2.], [20., 4.]]));
    let extremes = demo::extremes(&a, &b).build(eager)?;
    assert_eq!((extremes.low.data(), extremes.is_tie.data()), (&[1., 2.][..], &[false, true][..]));
    Ok(())
}

#[test]
fn kernels_are_chosen_by_dtype() -> Result<()> {
    let mut runtime = Runtime::new();
    runtime.add(demo::DiagonalArgs::kernel(diagonal))?;
    assert!(
        refusal(runtime.add(demo::DiagonalArgs::kernel(diagonal))).contains("already has a kernel")
    );

    let eager = &mut runtime.eager();
    let y = demo::diagonal(Tensor::from([1f32, 2.])).scale(3.).build(eager)?;
    assert_eq!(y, Tensor::from([[3., 0.], [0., 6.]]));
    assert_snapshot!(refusal(demo::diagonal(Tensor::from([1i32])).build(eager)), @"demo.Diagonal: not implemented: a kernel for demo.Diagonal with T = i32");
    Ok(())
}

#[test]
fn a_kernel_may_size_its_output() -> Result<()> {
    let mut runtime = Runtime::new();
    runtime.add(demo::PositiveArgs::kernel(positive))?;
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f32>()).build(&mut graph)?;
    let y = tf::neg(demo::positive(x).build(&mut graph)?).build(&mut graph)?;
    let session = runtime.session(graph);
    assert_eq!(session.feed(x, Tensor::from([1., -2., 3.])).fetch(y)?.data(), [-1., -3.]);
    assert_eq!(session.feed(x, Tensor::from([-1., 2., -3.])).fetch(y)?.data(), [-2.]);
    Ok(())
}

#[test]
fn an_empty_transpose_fuses_with_its_readers() -> Result<()> {
    let graph = &mut Graph::new();
    let x = tf::placeholder(of::<f32>()).build(graph)?;
    let turned = tf::transpose(x, tf::constant([0, 2, 1]).build(graph)?).build(graph)?;
    let y = tf::sum(tf::exp(turned).build(graph)?, tf::constant(2).build(graph)?).build(graph)?;
    let session = Runtime::new().session(graph.clone());
    assert_eq!(session.feed(x, Tensor::new([0, 2, 2], [0f32; 0])?).fetch(y)?.shape(), [0, 2]);
    Ok(())
}

#[test]
fn a_kernel_must_write_what_its_definition_says() -> Result<()> {
    let mut runtime = Runtime::new();
    runtime.add(demo::DiagonalArgs::<f32>::kernel(|_, _| Ok(())))?;
    runtime.add(demo::PositiveArgs::<f32>::kernel(|args, _| {
        args.y.set(Tensor::scalar(0.));
        Ok(())
    }))?;
    let (eager, x) = (&mut runtime.eager(), Tensor::from([1f32]));
    assert_snapshot!(refusal(demo::diagonal(&x).build(eager)), @"demo.Diagonal: the kernel did not write `y`");
    assert_snapshot!(refusal(demo::positive(&x).build(eager)), @"demo.Positive: the kernel made `y` f32[], but it must be f32[?]");
    Ok(())
}

#[test]
fn a_stub_says_that_it_is_not_implemented() -> Result<()> {
    let mut runtime = Runtime::new();
    generated::kernels::register(&mut runtime)?;
    let error = cards::tune(Tensor::scalar(1f32), &[]).build(&mut runtime.eager()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotImplemented);
    assert_snapshot!(error, @"cards.Tune: not implemented: the kernel of cards.Tune");
    Ok(())
}

#[test]
fn a_run_holds_a_composite_op_to_its_rule_where_the_graph_could_not() -> Result<()> {
    let mut graph = Graph::new();
    let x = tf::placeholder(of::<f32>()).build(&mut graph)?;
    let y = demo::dot(x, tf::constant([1.0, 2.0]).build(&mut graph)?).build(&mut graph)?;
    let session = Runtime::new().session(graph);
    assert_eq!(session.feed(x, Tensor::from([3.0, 4.0])).fetch(y)?.data(), [11.0]);
    assert!(refusal(session.feed(x, Tensor::from([3.0])).fetch(y)).contains("must be [n]"));
    Ok(())
}

#[test]
fn a_dimension_of_1_does_not_move_a_named_one() -> Result<()> {
    let (x, gain) = (Tensor::new([2, 2, 1], [1f32; 4])?, Tensor::from([[1f32], [10.]]));
    assert_eq!(demo::rows(x, gain).build(&mut Runtime::new().eager())?.data(), [1., 1., 10., 10.]);
    Ok(())
}

#[test]
fn attrs_keep_their_own_types_and_must_fit() -> Result<()> {
    let (eager, x) = (&mut Runtime::new().eager(), Tensor::from([0u8, 200]));
    assert_eq!(demo::cap(&x, 7).build(eager)?.data(), [0, 7]);
    assert!(refusal(demo::cap(&x, 301).build(eager)).contains("301 does not fit in u8"));
    assert!(refusal(demo::cap(&x, 7).rate(f32::NAN).build(eager)).contains("does not hold"));
    Ok(())
}
