//! Gradients against finite differences.
//!
//! A derivative must lie between the slopes on the two sides of its point. That holds for a smooth
//! function, and for any sound convention at a kink or a jump, so no op needs to say where those are.

use crate::array::Array;
use crate::fault::{Checked, Property};
use crate::program::{Known, Program};
use crate::trial::Trial;
use fastrand::Rng;
use opsmith_generated::tf;
use opsmith_ir::{DType, ErrorKind, Result, Tensor, Value};
use opsmith_passes::Gradients;
use opsmith_runtime::{Runtime, Session};

/// What a dtype's rounding allows.
struct Precision {
    /// A derivative is right if it fits the slopes for one of these.
    steps: [f64; 2],
    epsilon: f64,
    /// The error that is allowed beside that of rounding, relative or absolute below 0.1.
    tolerance: f64,
    /// The highest derivative that differences can still find.
    order: usize,
}

const SINGLE: Precision =
    Precision { steps: [1.0 / 128.0, 1.0 / 1024.0], epsilon: 1.2e-7, tolerance: 1e-2, order: 1 };
const DOUBLE: Precision =
    Precision { steps: [1e-5, 1e-7], epsilon: 2.3e-16, tolerance: 1e-5, order: 2 };

/// Gives the number of derivatives that were compared.
pub fn test(trial: &Trial, runtime: &Runtime, gradients: &Gradients) -> Checked<usize> {
    let mut rng = trial.rng();
    let known = [Known::All, Known::Rank, Known::Nothing][rng.usize(..3)];
    let source = |program: &mut Program, name: &str, operand: &Array| match operand.dtype.is_float()
    {
        true => program.feed(name, operand, known),
        false => program.constant(operand),
    };
    let Some(Ok(mut program)) = trial.is_smooth().then(|| Program::around(trial, source)) else {
        return Ok(0);
    };
    let dtype = |value: &Value| program.graph.ty(*value).ok()?.dtype().filter(|it| it.is_float());
    let floats: Vec<_> = program.fetches.iter().copied().filter(|it| dtype(it).is_some()).collect();
    let dtypes = floats.iter().filter_map(dtype).chain(trial.operands.iter().map(|it| it.dtype));
    let precision = match dtypes.filter(|it| it.is_float()).map(DType::size).min() {
        Some(8) => &DOUBLE,
        Some(4) => &SINGLE,
        _ => return Ok(0),
    };
    let Some(result) = rng.choice(floats).filter(|_| !program.feeds.is_empty()) else {
        return Ok(0);
    };
    program.fetches = vec![result];
    Test { runtime, gradients, precision, rng }.of(program, 1)
}

struct Test<'a> {
    runtime: &'a Runtime,
    gradients: &'a Gradients,
    precision: &'static Precision,
    rng: Rng,
}

impl Test<'_> {
    /// Tests the gradient of a weighted sum of the program's one fetch, for each feed.
    fn of(&mut self, program: Program, order: usize) -> Checked<usize> {
        let session = self.runtime.session(program.graph.clone());
        let Some(result) = finite_result(&program, &session)? else { return Ok(0) };
        let weight = |at: usize| [1.0, 0.5, 1.75, -0.75, 1.25][at % 5];
        let weights = Array::from_fn(result.dtype, &result.shape, weight);
        let name = if order == 1 { "derivative" } else { "second derivative" };

        let mut backward = program.clone();
        let found = match self.differentiate(&mut backward, &weights, order) {
            Ok(()) => backward.run(self.runtime)?,
            Err(error) => Err(error),
        };
        let fault = |message: String| Property::Gradient.fault(message).shown_by(&backward);
        let found = match found {
            Ok(found) => found,
            // It is no fault of this op if one that its gradient calls has no gradient.
            Err(error) if order > 1 || error.kind() == ErrorKind::NotImplemented => return Ok(0),
            Err(error) => return Err(fault(format!("it fails: {error}"))),
        };
        let mut function = Function { program, session, result, weights };
        let mut compared = 0;
        for (feed, gradient) in found.iter().map(Array::of).enumerate() {
            let (value, operand) = &backward.feeds[feed];
            let node = backward.graph.producer(*value).map_or("", |op| op.name());
            if gradient.shape != operand.shape() {
                let (found, expected) = (&gradient.shape, operand.shape());
                return Err(fault(format!(
                    "that for `{node}` has shape {found:?}, not {expected:?}"
                )));
            }
            let Some(last) = operand.len().checked_sub(1) else { continue };
            for at in [self.rng.usize(..=last), self.rng.usize(..=last), last] {
                let derivative = gradient.values[at];
                match function.refutes((feed, at), derivative, self.precision)? {
                    None => compared += 1,
                    Some(slope) => {
                        let found =
                            format!("the {name} for element {at} of `{node}` is {derivative:.4}");
                        return Err(fault(format!("{found}, but differences give {slope:.4}")));
                    }
                }
            }
        }
        if order < self.precision.order {
            backward.fetches = self.rng.choice(backward.fetches).into_iter().collect();
            compared += self.of(backward, order + 1)?;
        }
        Ok(compared)
    }

    /// Has the program fetch the gradients in place of its result.
    fn differentiate(&self, program: &mut Program, weights: &Array, order: usize) -> Result<()> {
        let weights = program.constant(weights)?;
        let weighted = tf::mul(program.fetches[0], weights);
        let loss = weighted.build(&mut program.graph.named(format!("loss{order}")))?;
        let feeds = program.feeds.iter().map(|feed| feed.0);
        let gradients = self.gradients.build(&mut program.graph, loss, feeds)?;
        program.fetches.clear();
        for (gradient, &(feed, _)) in gradients.into_iter().zip(&program.feeds) {
            let name = format!("grad{order}/{}", program.graph.producer(feed)?.name());
            program.fetches.push(tf::identity(gradient).build(&mut program.graph.named(name))?);
        }
        Ok(())
    }
}

/// A weighted sum of a program's result, around the point that its feeds are at.
struct Function {
    program: Program,
    session: Session,
    result: Array,
    weights: Array,
}

impl Function {
    /// The slope along an element of a feed, if `derivative` cannot be it.
    fn refutes(
        &mut self,
        element: (usize, usize),
        derivative: f64,
        precision: &Precision,
    ) -> Checked<Option<f64>> {
        let mut slopes = Vec::new();
        for step in precision.steps {
            let sides = (self.slope(element, -step)?, self.slope(element, step)?);
            let (Some((left, mass)), Some((right, _))) = sides else { return Ok(None) };
            let scale = left.abs().min(right.abs()).max(0.1);
            let slack = precision.tolerance * scale + 8.0 * precision.epsilon * mass / step;
            if (left.min(right) - slack..=left.max(right) + slack).contains(&derivative) {
                return Ok(None);
            }
            slopes.push((left + right) / 2.0);
        }
        // With a jump on each side, the slopes only grow as the step shrinks.
        let (coarse, fine) = (slopes[0], slopes[1]);
        Ok(((coarse - fine).abs() <= coarse.abs().max(0.1) / 4.0).then_some(coarse))
    }

    /// The slope over one step, and the size of the terms whose rounding it carries. `None` if the
    /// step leaves the op's domain, or changes the shape of its result.
    fn slope(&mut self, (feed, at): (usize, usize), step: f64) -> Checked<Option<(f64, f64)>> {
        let mut moved = Array::of(&self.program.feeds[feed].1);
        moved.values[at] += step;
        let start: Tensor = std::mem::replace(&mut self.program.feeds[feed].1, moved.to_tensor());
        let result = finite_result(&self.program, &self.session)?;
        self.program.feeds[feed].1 = start;
        let Some(result) = result.filter(|it| it.shape == self.result.shape) else {
            return Ok(None);
        };
        let terms = result.values.iter().zip(&self.result.values).zip(&self.weights.values);
        let (mut change, mut mass) = (0.0, 0.0);
        for ((new, old), weight) in terms {
            change += weight * (new - old);
            // A term may also have moved by less than it can show.
            mass += (weight * old).abs();
        }
        Ok(Some((change / step, mass)))
    }
}

fn finite_result(program: &Program, session: &Session) -> Checked<Option<Array>> {
    let result = program.run_in(session)?.ok().map(|results| Array::of(&results[0]));
    Ok(result.filter(|it| it.values.iter().all(|value| value.is_finite())))
}
