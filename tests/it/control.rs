//! Calls, branches, loops and tensor lists.

use crate::{fixture, refusal};
use opsmith::control::{cond, switch_case, while_loop};
use opsmith::runtime::Profile;
use opsmith::{DType, ErrorKind, Graph, Registry, Result, Runtime, Session, Tensor, Value, of, tf};
use std::time::Duration;

fn mlir(text: &str) -> Result<Session> {
    let registry = Registry::of(&[&tf::DIALECT, &tf::CATALOGUE])?;
    Ok(Runtime::new().session(Graph::from_mlir(text, &registry)?))
}

fn int(graph: &mut Graph, int: i32) -> Result<Value<i32>> {
    tf::constant(int).build(graph)
}

fn next(graph: &mut Graph, counter: Value<i32>) -> Result<Value<i32>> {
    tf::add_v2(counter, int(graph, 1)?).build(graph)
}

fn calls(profile: &Profile, op: &str) -> usize {
    profile.entries().iter().filter(|it| it.0.contains(op)).map(|it| it.1).sum()
}

#[test]
fn a_call_gives_its_functions_results() -> Result<()> {
    let graph = Graph::read(fixture("programs/call.pbtxt"), &Registry::of(&[&tf::DIALECT])?)?;
    let (x, n) = (graph.value::<f32>("x")?, graph.value::<i32>("n")?);
    let results = (graph.value::<i32>("call:0")?, graph.value::<f32>("call:1")?);
    let session = Runtime::new().session(graph);
    let run = session.feed(x, Tensor::from([1.5, -2.])).feed(n, Tensor::scalar(7));
    assert_eq!(run.fetch_all(results)?, (Tensor::scalar(7), Tensor::from([-1.5, 2.])));
    Ok(())
}

#[test]
fn part_of_a_graph_becomes_a_function_that_fuses_with_its_caller() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f32>()).build(&mut g.named("x"))?;
    let y = tf::mul(x, tf::constant(3f32).build(g)?).build(g)?.into_dyn();
    assert!(refusal(g.extract_function("triple", &[], &[y])).contains("`x` is needed"));
    g.extract_function("triple", &[x.into_dyn()], &[y])?;
    let once = g.call("triple", &[x.into_dyn()])?[0];
    let z = tf::neg(once).build(g)?;
    g.verify()?;
    let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
    let z = session.feed(x, Tensor::from([1., 2.])).profile(&mut profile).fetch(z)?;
    assert_eq!(z.elements::<f32>()?, [-3., -6.]);
    assert_eq!(profile.entries().len(), 1);
    Ok(())
}

#[test]
fn nested_loops_and_branches_capture_outer_values() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let end = tf::placeholder(of::<i32>()).build(&mut g.named("end"))?;
    let [zero, one, two, three] = [0, 1, 2, 3].map(|it| int(g, it).unwrap());
    let collatz = |g: &mut Graph, n: Value<i32>| {
        let is_even = tf::equal(tf::floor_mod(n, two).build(g)?, zero).build(g)?;
        let halve = |g: &mut Graph| Ok((tf::floor_div(n, two).build(g)?,));
        cond(g, is_even, halve, |g| Ok((tf::add_v2(tf::mul(n, three).build(g)?, one).build(g)?,)))
    };
    let (_, steps) = while_loop(
        g,
        (one, zero),
        |g, (n, _)| tf::less(n, end).build(g),
        |g, (n, steps)| {
            let goes_on =
                |g: &mut Graph, (m, _): (Value<i32>, Value<i32>)| tf::greater(m, one).build(g);
            let (_, steps) = while_loop(g, (n, steps), goes_on, |g, (m, steps)| {
                Ok((collatz(g, m)?.0, next(g, steps)?))
            })?;
            Ok((next(g, n)?, steps))
        },
    )?;
    let name = graph.value_name(steps)?;
    graph.verify()?;
    let exported = Graph::from_graph_def(graph.to_graph_def()?, &Registry::of(&[&tf::DIALECT])?)?;
    for graph in [graph, exported] {
        let (end, steps) = (graph.value::<i32>("end")?, graph.value::<i32>(&name)?);
        let session = Runtime::new().session(graph);
        for (fed, expected) in [(0, 0), (4, 8), (11, 67)] {
            assert_eq!(session.feed(end, Tensor::scalar(fed)).fetch(steps)?.data(), [expected]);
        }
    }
    Ok(())
}

#[test]
fn only_the_chosen_case_runs() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let index = tf::placeholder(of::<i32>()).build(g)?;
    let (chosen,) = switch_case(g, index, 3, |g, at| {
        let divisor = int(g, [0, 2, 3][at])?;
        Ok((tf::floor_div(int(g, 12)?, divisor).build(&mut g.named("quotient"))?,))
    })?;
    let session = Runtime::new().session(graph);
    let run = |at: i32| session.feed(index, Tensor::scalar(at)).fetch(chosen);
    assert!(refusal(run(0)).contains("`quotient`"));
    assert_eq!([1, 2, -1, 9].map(|at| run(at).unwrap().data()[0]), [6, 4, 4, 4]);
    Ok(())
}

#[test]
fn a_loop_of_scalars_runs_as_one_step_and_may_swap_its_values() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let end = tf::placeholder(of::<i32>()).build(g)?;
    let start = (int(g, 0)?, tf::constant(0f64).build(g)?, tf::constant(1f64).build(g)?);
    let (_, fibonacci, _) = while_loop(
        g,
        start,
        |g, (at, ..)| tf::less(at, end).build(g),
        |g, (at, a, b)| Ok((next(g, at)?, b, tf::add_v2(a, b).build(g)?)),
    )?;
    let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
    let found = session.feed(end, Tensor::scalar(50)).profile(&mut profile).fetch(fibonacci)?;
    assert_eq!((found.data(), calls(&profile, "While")), (&[12_586_269_025.][..], 1));
    Ok(())
}

#[test]
fn shapes_may_change_and_invariant_work_is_done_once() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f32>()).build(g)?;
    let (zero, end) = (int(g, 0)?, int(g, 3)?);
    let goes_on = |g: &mut Graph, (at, _): (Value<i32>, Value<f32>)| tf::less(at, end).build(g);
    let (_, sum) = while_loop(g, (zero, x), goes_on, |g, (at, sum)| {
        Ok((next(g, at)?, tf::add_v2(sum, tf::sqrt(x).build(g)?).build(g)?))
    })?;
    let (_, all) = while_loop(g, (zero, x), goes_on, |g, (at, all)| {
        Ok((next(g, at)?, tf::concat_v2([all, sum], zero).build(g)?))
    })?;
    let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
    let all = session.feed(x, Tensor::from([4., 9.])).profile(&mut profile).fetch(all)?;
    assert_eq!(all.data(), [4., 9., 10., 18., 10., 18., 10., 18.]);
    assert_eq!(calls(&profile, "Sqrt"), 1);
    Ok(())
}

#[test]
fn a_time_out_ends_an_endless_loop() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let step = tf::placeholder(of::<i32>()).build(g)?;
    let (zero, end) = (int(g, 0)?, int(g, 6)?);
    let (last,) = while_loop(
        g,
        (zero,),
        |g, (at,)| tf::less(at, end).build(g),
        |g, (at,)| Ok((tf::add_v2(at, step).build(g)?,)),
    )?;
    let session = Runtime::new().session(graph);
    let endless = session.feed(step, Tensor::scalar(0)).timeout(Duration::from_millis(20));
    assert_eq!(endless.fetch(last).unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!(session.feed(step, Tensor::scalar(4)).fetch(last)?.data(), [8]);
    Ok(())
}

#[test]
fn a_list_that_was_changed_still_reads_as_it_was() -> Result<()> {
    let eager = &mut Runtime::new().eager();
    let any = Tensor::scalar(-1);
    let old = tf::tensor_list_from_tensor(Tensor::from([[1, 2], [3, 4]]), &any).build(eager)?;
    let new =
        tf::tensor_list_set_item(&old, Tensor::scalar(0), Tensor::from([5, 6])).build(eager)?;
    let new = tf::tensor_list_resize(new, Tensor::scalar(3)).build(eager)?;
    let mut stack = |list| tf::tensor_list_stack(list, &any, of::<i32>()).build(eager);
    assert_eq!(stack(&new)?, Tensor::from([[5, 6], [3, 4], [0, 0]]));
    assert_eq!(stack(&old)?, Tensor::from([[1, 2], [3, 4]]));
    let beyond = tf::tensor_list_get_item(&old, Tensor::scalar(2), &any, of::<i32>()).build(eager);
    assert!(refusal(beyond).contains("index 2 is out of range for 2 items"));
    Ok(())
}

#[test]
fn recursion_runs_up_to_its_limit() -> Result<()> {
    let session = mlir(
        r#"func.func @main(%n: tensor<i32>) -> tensor<i32> {
          %sum = "tf.If"(%n, %n) {then_branch = @more, else_branch = @same} : (tensor<i32>, tensor<i32>) -> tensor<i32>
          return %sum : tensor<i32>
        }
        func.func @same(%n: tensor<i32>) -> tensor<i32> { return %n : tensor<i32> }
        func.func @more(%n: tensor<i32>) -> tensor<i32> {
          %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
          %less = "tf.Sub"(%n, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
          %rest = func.call @main(%less) : (tensor<i32>) -> tensor<i32>
          %sum = "tf.AddV2"(%n, %rest) : (tensor<i32>, tensor<i32>) -> tensor<i32>
          return %sum : tensor<i32>
        }"#,
    )?;
    let sum = |n: i32| session.run().call("main", (Tensor::scalar(n),));
    assert!(refusal(sum(-1)).contains("past the limit of 128"));
    assert_eq!(sum(100)?[0].elements::<i32>()?, [5050]);
    Ok(())
}

#[test]
fn calls_that_double_at_each_level_are_not_all_inlined() -> Result<()> {
    let mut graph = Graph::new();
    let ty = [opsmith::Type::Tensor(DType::I32, opsmith::Shape::UNKNOWN)];
    graph.function("f0", &ty, |_, it| Ok(it.into()))?;
    for level in 1..=40 {
        let callee = format!("f{}", level - 1);
        graph.function(&format!("f{level}"), &ty, |g, it| {
            g.call(&callee, it).and_then(|it| g.call(&callee, &it))
        })?;
    }
    let session = Runtime::new().session(graph);
    let call =
        |name| session.run().timeout(Duration::from_millis(50)).call(name, (Tensor::scalar(1),));
    assert_eq!(call("f40").unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!(call("f3")?[0].elements::<i32>()?, [1]);
    Ok(())
}

#[test]
fn all_that_functions_lack_is_listed_before_anything_runs() -> Result<()> {
    let session = mlir(
        r#"func.func @main(%c: tensor<i1>, %x: tensor<*xf32>) -> tensor<*xf32> {
          %y = "tf.If"(%c, %x) {then_branch = @a, else_branch = @b} : (tensor<i1>, tensor<*xf32>) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }
        func.func @a(%x: tensor<*xf32>) -> tensor<*xf32> {
          %y = "tf.MatrixSquareRoot"(%x) : (tensor<*xf32>) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }
        func.func @b(%x: tensor<*xf32>) -> tensor<*xf32> {
          %y = "tf.CholeskyGrad"(%x, %x) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }"#,
    )?;
    let lacks = refusal(session.run().call("main", (Tensor::scalar(true), Tensor::from([[1f32]]))));
    assert!(lacks.contains("MatrixSquareRoot") && lacks.contains("CholeskyGrad"), "{lacks}");
    Ok(())
}

#[test]
fn a_passthrough_runs_its_module_if_the_dtypes_agree() -> Result<()> {
    let module = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"#;
    let eager = &mut Runtime::new().eager();
    let mut run =
        |x: Tensor, dtype: DType| tf::mlir_passthrough_op([x], module, [dtype]).build(eager);
    let x = Tensor::from([1f32, -2.]).into_dyn();
    assert_eq!(run(x.clone(), DType::F32)?[0].elements::<f32>()?, [-1., 2.]);
    assert!(refusal(run(x, DType::I32)).contains("`Toutputs` is [i32]"));
    assert!(
        refusal(run(Tensor::from([1, 2]).into_dyn(), DType::F32)).contains("`Tinputs` is [i32]")
    );
    assert!(refusal(run(Tensor::from([1f32]).into_dyn(), DType::F32)).contains("must be f32[2]"));
    Ok(())
}

#[test]
fn a_loop_multiplies_the_items_of_a_list_many_at_a_time() -> Result<()> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let x = tf::placeholder(of::<f32>()).build(g)?;
    let (any, end) = (int(g, -1)?, int(g, 100)?);
    let items = tf::tensor_list_from_tensor(x, any).build(g)?;
    let weights = tf::constant([[1f32, 0.], [1., 2.]]).build(g)?;
    let start = (int(g, 0)?, tf::tensor_list_reserve(any, end, DType::F32).build(g)?);
    let (_, products) = while_loop(
        g,
        start,
        |g, (at, _)| tf::less(at, end).build(g),
        |g, (at, products)| {
            let item = tf::tensor_list_get_item(items, at, any, of::<f32>()).build(g)?;
            let product = tf::mat_mul(item, weights).build(g)?;
            Ok((next(g, at)?, tf::tensor_list_set_item(products, at, product).build(g)?))
        },
    )?;
    let products = tf::tensor_list_stack(products, any, of::<f32>()).build(g)?;
    let (session, mut profile) = (Runtime::new().session(graph), Profile::default());
    let fed = Tensor::from_fn([100, 1, 2], |at| at as f32)?;
    let expected = Tensor::from_fn([100, 1, 2], |at| (2 * at + 1 - at % 2) as f32)?;
    assert_eq!(session.feed(x, fed).profile(&mut profile).fetch(products)?, expected);
    assert_eq!(calls(&profile, "MatMul"), 3);
    Ok(())
}
