//! Loops whose rounds run many at a time.

use opsmith::control::while_loop;
use opsmith::runtime::Profile;
use opsmith::{Graph, Result, Runtime, Tensor, Value, of, tf};

type State = (Value<i32>, Value<f32>, Value<f32>);

/// Steps an oscillator, and gives its last state and the number of steps that the session took.
fn oscillate(runtime: Runtime, rounds: i32) -> Result<(Tensor<f32>, Tensor<f32>, usize)> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let (start, count) =
        (tf::placeholder(of::<f32>()).build(g)?, tf::placeholder(of::<i32>()).build(g)?);
    let (zero, one, step) =
        (tf::constant(0).build(g)?, tf::constant(1).build(g)?, tf::constant(0.01f32).build(g)?);
    let (_, x, v) = while_loop(
        g,
        (zero, start, start),
        |g, (round, ..): State| tf::less(round, count).build(g),
        |g, (round, x, v): State| {
            let v = tf::sub(v, tf::mul(x, step).build(g)?).build(g)?;
            let x = tf::add_v2(x, tf::mul(v, step).build(g)?).build(g)?;
            Ok((tf::add_v2(round, one).build(g)?, x, v))
        },
    )?;
    let (session, mut profile) = (runtime.session(graph), Profile::default());
    let run = session
        .feed(start, Tensor::from_fn([37], |at| at as f32)?)
        .feed(count, Tensor::scalar(rounds));
    let (x, v) = run.profile(&mut profile).fetch_all((x, v))?;
    Ok((x, v, profile.entries().iter().map(|entry| entry.1).sum()))
}

#[test]
fn counted_rounds_give_what_single_rounds_give() -> Result<()> {
    for rounds in [0, 1, 2, 3, 4096, 4097] {
        let (x, v, steps) = oscillate(Runtime::new(), rounds)?;
        let (plain_x, plain_v, _) = oscillate(Runtime::new().unoptimized(), rounds)?;
        assert_eq!((x, v), (plain_x, plain_v), "{rounds} rounds");
        assert!(steps <= 3, "{rounds} rounds took {steps} steps");
    }
    Ok(())
}
