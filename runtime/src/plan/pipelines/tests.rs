//! Optimised plans against those that run each op on its own.

use crate::{Cpu, Eager, Level, Profile, Runtime};
use fastrand::Rng;
use opsmith_generated::tf;
use opsmith_ir::{DType, Graph, Result, Tensor, Value};

/// Builds a graph of random ops, each of which tends to read the one before.
struct Draw {
    rng: Rng,
    graph: Graph,
    eager: Eager,
    dtype: DType,
    feeds: Vec<(Value, Tensor)>,
    values: Vec<Value>,
}

impl Draw {
    fn new(seed: u64, runtime: &Runtime) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let dtype = [DType::F32, DType::F32, DType::F64, DType::I32][rng.usize(..4)];
        let mut draw = Self {
            rng,
            eager: runtime.eager(),
            graph: Graph::new(),
            dtype,
            feeds: vec![],
            values: vec![],
        };
        let shape = draw.shape();
        let first = draw.input(&shape)?;
        draw.values.push(first);
        for _ in 0..draw.rng.usize(2..14) {
            let back = if draw.rng.u8(..4) == 0 { draw.rng.usize(..draw.values.len()) } else { 0 };
            let next = draw.op(draw.values[draw.values.len() - 1 - back])?;
            draw.values.push(next);
        }
        Ok(draw)
    }

    /// Some are large enough for several blocks and threads.
    fn shape(&mut self) -> Vec<usize> {
        let (rng, mut shape) = (&mut self.rng, vec![]);
        let mut room = [40, 3000, 60_000, 60_000][rng.usize(..4)];
        for _ in 0..rng.usize(..4) {
            let len = [1, 2, 3, 8, 12, 33, 64, 100, 333][rng.usize(..9)].min(room);
            shape.push(if rng.u8(..100) == 0 { 0 } else { len });
            room /= len;
        }
        shape.insert(rng.usize(..=shape.len()), room);
        shape
    }

    fn input(&mut self, shape: &[usize]) -> Result<Value> {
        let phase = self.rng.f64();
        let wave = Tensor::from_fn(shape, |at| (at as f64 * 0.7 + phase).sin() * 4.0)?;
        let tensor = tf::cast(wave, self.dtype).build(&mut self.eager)?;
        let sizes = opsmith_ir::Shape::of(shape);
        let value = tf::placeholder(self.dtype).shape(sizes).build(&mut self.graph)?;
        self.feeds.push((value, tensor));
        Ok(value)
    }

    fn ints(&mut self, ints: impl IntoIterator<Item = usize>) -> Result<Value<i32>> {
        let ints = Vec::from_iter(ints.into_iter().map(|int| int as i32));
        tf::constant(ints).build(&mut self.graph)
    }

    fn int(&mut self, int: usize) -> Result<Value<i32>> {
        tf::constant(int as i32).build(&mut self.graph)
    }

    fn shape_of(&self, value: Value) -> Vec<usize> {
        self.graph.ty(value).unwrap().shape().sizes().unwrap().to_vec()
    }

    /// An earlier value or a new input that broadcasts with `shape`, and is no larger than some value.
    fn partner(&mut self, shape: &[usize]) -> Result<Value> {
        let within = |a: &[usize], b: &[usize]| {
            a.len() <= b.len() && a.iter().rev().zip(b.iter().rev()).all(|(a, b)| a == b || *a == 1)
        };
        let mut fitting = self.values[..self.values.len() - 1].to_vec();
        fitting
            .retain(|&it| within(&self.shape_of(it), shape) || within(shape, &self.shape_of(it)));
        match self.rng.choice(fitting) {
            Some(value) if self.rng.u8(..4) > 0 => Ok(value),
            _ => {
                let narrowed =
                    Vec::from_iter(shape.iter().map(|&len| if self.rng.bool() { len } else { 1 }));
                self.input(&narrowed)
            }
        }
    }

    fn op(&mut self, x: Value) -> Result<Value> {
        let shape = self.shape_of(x);
        match self.rng.u8(..10) {
            0..3 if !shape.is_empty() => self.along_axes(x, &shape),
            3..5 if !shape.is_empty() => self.view(x, shape),
            _ => {
                let (y, g) = (self.partner(&shape)?, &mut self.graph);
                match self.rng.u8(..8) {
                    0 => tf::add_v2(x, y).build(g),
                    1 => tf::sub(y, x).build(g),
                    2 => tf::mul(x, y).build(g),
                    3 => tf::maximum(x, y).build(g),
                    4 => tf::select_v2(tf::greater(y, tf::zeros_like(y).build(g)?).build(g)?, x, y)
                        .build(g),
                    5 => tf::add_n([x, tf::relu6(x).build(g)?, x]).build(g),
                    6 if self.dtype.is_float() => tf::tanh(x).build(g),
                    _ => tf::cast(tf::cast(x, DType::I16).build(g)?, self.dtype).build(g),
                }
            }
        }
    }

    fn along_axes(&mut self, x: Value, shape: &[usize]) -> Result<Value> {
        let (axis, keeps) = (self.rng.usize(..shape.len()), self.rng.u8(..4) > 0);
        let chosen = (0..shape.len()).filter(|&it| it == axis || self.rng.u8(..5) == 0);
        let axes = Vec::from_iter(chosen);
        let axes = self.ints(axes)?;
        match self.rng.u8(..7) {
            0 => tf::max(x, axes).keep_dims(keeps).build(&mut self.graph),
            1 => tf::mean(x, axes).keep_dims(keeps).build(&mut self.graph),
            2 if self.dtype.is_float() => tf::softmax(x).build(&mut self.graph),
            3 if shape[axis] > 0 => {
                let picks = Vec::from_iter((0..shape[axis]).map(|_| self.rng.usize(..shape[axis])));
                tf::gather_v2(x, self.ints(picks)?, self.int(axis)?).build(&mut self.graph)
            }
            4 if shape.len() == 2 && shape[1] > 0 && shape[1] <= 64 => {
                tf::mat_mul(x, self.input(&[shape[1]; 2])?).build(&mut self.graph)
            }
            _ => tf::sum(x, axes).keep_dims(keeps).build(&mut self.graph),
        }
    }

    fn view(&mut self, x: Value, mut shape: Vec<usize>) -> Result<Value> {
        let (rank, axis) = (shape.len(), self.rng.usize(..shape.len()));
        let at_axis = move |there: usize, elsewhere| {
            (0..rank).map(move |it| if it == axis { there } else { elsewhere })
        };
        match self.rng.u8(..7) {
            0 if shape[axis].is_multiple_of(2) => {
                let halves = tf::split(self.int(axis)?, x, 2).build(&mut self.graph)?;
                self.values.push(halves[0]);
                Ok(halves[1])
            }
            1 => {
                let (start, step) = (self.rng.usize(..=shape[axis] / 2), self.rng.usize(1..3));
                let (begin, end) = (self.ints(at_axis(start, 0))?, self.ints(shape)?);
                tf::strided_slice(x, begin, end, self.ints(at_axis(step, 1))?)
                    .build(&mut self.graph)
            }
            2 => tf::reverse_v2(x, self.ints([axis])?).build(&mut self.graph),
            3 => tf::tile(x, self.ints(at_axis(2, 1))?).build(&mut self.graph),
            4 => {
                let joined = shape.drain(axis..rank.min(axis + 2)).product::<usize>();
                let factor = (1..=4).rfind(|&factor| joined.is_multiple_of(factor)).unwrap();
                shape.splice(axis..axis, [joined / factor, factor]);
                tf::reshape(x, self.ints(shape)?).build(&mut self.graph)
            }
            _ => {
                let mut order = Vec::from_iter(0..rank);
                self.rng.shuffle(&mut order);
                tf::transpose(x, self.ints(order)?).build(&mut self.graph)
            }
        }
    }

    /// The last value and another, from the second of two runs, which finds old values in its buffers.
    fn run(mut self, runtime: &Runtime) -> Result<Vec<Tensor>> {
        let fetches =
            [self.values[self.values.len() - 1], self.values[self.rng.usize(..self.values.len())]];
        let session = runtime.session(self.graph);
        let run = || {
            let run = self.feeds.iter().fold(session.run(), |run, (at, it)| run.feed(*at, it));
            run.fetch_all(&fetches[..])
        };
        run().and_then(|_| run())
    }
}

/// Equal bits, except that all NaNs are alike.
fn are_same(a: &Tensor, b: &Tensor) -> Result<bool> {
    if a == b {
        return Ok(true);
    }
    let eager = &mut Runtime::new().eager();
    let [a, b] = [a, b].map(|it| tf::cast(it, opsmith_ir::of::<f64>()).build(eager));
    let (a, b) = (a?, b?);
    let is_same = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    Ok(a.shape() == b.shape() && a.data().iter().zip(b.data()).all(is_same))
}

#[test]
fn random_graphs_give_the_same_bits_with_and_without_optimisation() -> Result<()> {
    let on = |threads, level| Runtime::on(Cpu::new(threads).with_level(level));
    let pairs =
        Level::available().into_iter().map(|level| (on(2, level), on(1, level).unoptimized()));
    let pairs: Vec<_> = pairs.collect();
    let seeds = std::env::var("OPSMITH_SEEDS").map_or(120, |seeds| seeds.parse().unwrap());
    for (seed, (fused, plain)) in (0..seeds).zip(pairs.iter().cycle()) {
        let plain = Draw::new(seed, fused)?.run(plain)?;
        for (fused, plain) in Draw::new(seed, fused)?.run(fused)?.iter().zip(&plain) {
            assert!(are_same(fused, plain)?, "seed {seed}: {fused:?}\nagainst {plain:?}");
        }
    }
    Ok(())
}

/// The labels of the steps that compute `function` of a tensor of `shape`.
fn steps(
    runtime: Runtime,
    shape: &[usize],
    function: fn(&mut Graph, Value<f32>) -> Result<Value<f32>>,
) -> Result<Vec<String>> {
    let (mut graph, mut profile) = (Graph::new(), Profile::default());
    let x = tf::placeholder(opsmith_ir::of::<f32>()).build(&mut graph)?;
    let (y, tensor) = (function(&mut graph, x)?, Tensor::from_fn(shape, |at| at as f32)?);
    runtime.session(graph).feed(x, tensor).profile(&mut profile).fetch(y)?;
    Ok(profile.entries().into_iter().map(|(label, ..)| label.into()).collect())
}

fn normalized(g: &mut Graph, x: Value<f32>) -> Result<Value<f32>> {
    let last = tf::constant(-1).build(g)?;
    let centred = tf::sub(x, tf::mean(x, last).keep_dims(true).build(g)?).build(g)?;
    let variance = tf::mean(tf::square(centred).build(g)?, last).keep_dims(true).build(g)?;
    tf::mul(centred, tf::rsqrt(variance).build(g)?).build(g)
}

#[test]
fn a_normalisation_runs_as_one_step_unless_optimisations_are_off() -> Result<()> {
    let runtime = Runtime::on(Cpu::new(2));
    let fused = steps(runtime.clone(), &[64, 500], normalized)?;
    assert_eq!(fused, ["Mean + Sub + Square + Mean + Rsqrt + Mul"]);
    let plain = steps(runtime.unoptimized(), &[64, 500], normalized)?;
    assert!(plain.len() == 5 && plain.iter().all(|label| !label.contains('+')));
    Ok(())
}

#[test]
fn slices_are_read_where_they_lie() -> Result<()> {
    let gated = |g: &mut Graph, x| {
        let halves = tf::split(tf::constant(1).build(g)?, x, 2).build(g)?;
        tf::mul(halves[0], halves[1]).build(g)
    };
    assert_eq!(steps(Runtime::new(), &[64, 500], gated)?, ["Mul"]);
    Ok(())
}

#[test]
fn formulas_on_both_sides_of_a_view_are_one_loop() -> Result<()> {
    let by_heads = |g: &mut Graph, x| {
        let heads = tf::reshape(tf::tanh(x).build(g)?, tf::constant([512, 8, 128]).build(g)?);
        let heads = tf::transpose(heads.build(g)?, tf::constant([1, 0, 2]).build(g)?).build(g)?;
        tf::neg(heads).build(g)
    };
    // As two loops, whose rows mix, they would be two steps.
    assert_eq!(steps(Runtime::new(), &[512, 1024], by_heads)?, ["Tanh + Neg"]);
    Ok(())
}

#[test]
fn a_result_holds_no_more_memory_than_it_needs() -> Result<()> {
    let (mut graph, zeros) = (Graph::new(), |shape| Tensor::from_fn(shape, |_| 0f32));
    let x = tf::placeholder(opsmith_ir::of::<f32>()).build(&mut graph)?;
    let mut y = x;
    for size in [[8, 900], [900, 300], [300, 100], [100, 70]] {
        y = tf::mat_mul(y, tf::constant(zeros(size)?).build(&mut graph)?).build(&mut graph)?;
    }
    let y = tf::reshape(y, tf::constant([-1]).build(&mut graph)?).build(&mut graph)?;
    let session = Runtime::new().session(graph);
    for _ in 0..3 {
        assert_eq!(session.feed(x, zeros([200, 8])?).fetch(y)?.capacity(), 200 * 70);
    }
    Ok(())
}
