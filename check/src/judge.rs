//! Testing each property on one trial.

use crate::compare::{Way, agree, tolerance};
use crate::fault::{Checked, Property, guarded};
use crate::program::{Known, Program};
use crate::trial::Trial;
use crate::{Check, fusion, gradient};
use opsmith_cases::{Case, Drawer};
use opsmith_ir::{Call, Error, ErrorKind, Fact, Result, Shape, Tensor};
use opsmith_model::Trait;
use opsmith_passes::Gradients;
use opsmith_runtime::{Cpu, Level, Runtime, probe};

/// A trial with a larger result than this is passed over.
const MAX_ELEMENTS: i64 = 1 << 14;
/// How many partly known views of the operands are given to the shape rule.
const VIEWS: usize = 3;

/// What became of a trial that shows no fault.
pub enum Outcome {
    /// The definition refuses it.
    Invalid,
    /// It is valid, but too large to be worth running.
    Large,
    /// The kernel refuses its elements, or there is none.
    Refused(Error),
    /// It ran. This many derivatives were compared.
    Ran { derivatives: usize },
}

pub struct Judge<'a> {
    /// The runtime on each instruction set, from the widest down.
    levels: Vec<Runtime>,
    /// The one that the others are held to: on the narrowest, with no optimisation.
    plain: Runtime,
    reference: Option<Runtime>,
    gradients: &'a Gradients,
}

impl<'a> Judge<'a> {
    pub fn new(check: &'a Check) -> Self {
        let on = |level| check.runtime.clone().with_cpu(Cpu::new(1).with_level(level));
        let levels: Vec<_> = Level::available().into_iter().map(on).collect();
        let plain = levels[levels.len() - 1].clone().unoptimized();
        let reference = check.reference.clone().map(|it| it.with_cpu(plain.cpu().clone()));
        Self { levels, plain, reference, gradients: &check.gradients }
    }

    pub fn judge(&self, trial: &Trial, properties: &[Property]) -> Checked<Outcome> {
        guarded(|| self.test(trial, properties))?
    }

    fn test(&self, trial: &Trial, properties: &[Property]) -> Checked<Outcome> {
        let call = trial.call(trial.tensors());
        let facts: Vec<_> = call.operands.iter().map(Fact::of).collect();
        let bound = match call.bind(&facts) {
            Ok(bound) => bound,
            Err(_) if !properties.contains(&Property::Shapes) => return Ok(Outcome::Invalid),
            Err(refusal) => return self.refuses(trial, &refusal).map(|()| Outcome::Invalid),
        };
        let is_large = |dims: &[Option<i64>]| {
            let sizes = dims.iter().map(|size| size.unwrap_or(1).max(1));
            sizes.fold(1, i64::saturating_mul) > MAX_ELEMENTS
        };
        if bound.results.iter().any(|it| it.ty.shape().dims().is_some_and(is_large)) {
            return Ok(Outcome::Large);
        }
        let expected = probe::alone(&self.plain, &call, 0);
        let tolerance = tolerance(call.operands.iter().chain(expected.iter().flatten()));
        let mut derivatives = 0;
        for property in properties {
            match (property, &expected) {
                (Property::Shapes, _) => shapes(trial, &facts, &expected)?,
                // Two runs of such an op need not agree.
                _ if trial.def.has(Trait::Stateful) => {}
                (Property::Simd, _) => self.simd(&call, &expected, tolerance)?,
                (_, Err(_)) => {}
                (Property::Written, _) => self.written(&call, &expected)?,
                (Property::Fusion, _) => fusion::test(trial, &self.levels[0], tolerance)?,
                (Property::Gradient, _) => {
                    derivatives = gradient::test(trial, &self.levels[0], self.gradients)?;
                }
            }
        }
        Ok(expected.map_or_else(Outcome::Refused, |_| Outcome::Ran { derivatives }))
    }

    /// A program that learns its shapes only as it runs must refuse them then.
    fn refuses(&self, trial: &Trial, refusal: &Error) -> Checked {
        let Ok(program) = Program::plain(trial, Known::Nothing) else { return Ok(()) };
        if program.fetches.is_empty() || program.run(&self.levels[0])?.is_err() {
            return Ok(());
        }
        let message = format!("it runs, although the rule says: {refusal}");
        Err(Property::Shapes.fault(message).shown_by(&program))
    }

    fn written(&self, call: &Call<Tensor>, expected: &Result<Vec<Tensor>>) -> Checked {
        let found = probe::alone(&self.plain, call, 0x55);
        agree(Property::Written, Way("in used memory", &found), Way("in fresh", expected), 0.0)
    }

    fn simd(&self, call: &Call<Tensor>, expected: &Result<Vec<Tensor>>, tolerance: f64) -> Checked {
        let narrowest = format!("with {}", self.plain.cpu().level());
        let compare = |name: &str, found| {
            agree(Property::Simd, Way(name, &found), Way(&narrowest, expected), tolerance)
        };
        // A kernel may cover what the body cannot, such as strings.
        if let Ok(results) = probe::body(&self.plain, call) {
            let is_implemented = |it: &Error| it.kind() != ErrorKind::NotImplemented;
            if expected.as_ref().err().is_none_or(is_implemented) {
                compare("by its body", Ok(results))?;
            }
        }
        if let Some(reference) = self.reference.as_ref().filter(|it| probe::has_kernel(it, call)) {
            compare("by the reference", probe::alone(reference, call, 0))?;
        }
        for runtime in &self.levels[..self.levels.len() - 1] {
            compare(&format!("with {}", runtime.cpu().level()), probe::alone(runtime, call, 0))?;
        }
        Ok(())
    }
}

/// The results must bear out what the rule infers from all, and from part, of the operands' facts.
fn shapes(trial: &Trial, facts: &[Fact], ran: &Result<Vec<Tensor>>) -> Checked {
    let fault = |message: String| Err(Property::Shapes.fault(message));
    let results = match ran {
        Ok(results) => results,
        Err(error) if error.kind() == ErrorKind::Defect => return fault(error.to_string()),
        Err(_) => return Ok(()),
    };
    // In a program, inference also knows the value of a scalar constant.
    let operands = trial.tensors().map(|it| Fact::constant(&it)).collect();
    let constant = Case { attrs: trial.attrs.clone(), groups: trial.groups.clone(), operands };
    let fed = Case { operands: facts.into(), ..constant.clone() };
    let mut drawer = Drawer::new(&trial.def, trial.rng());
    let views: [_; VIEWS] = std::array::from_fn(|_| drawer.blurred(&fed));
    for view in [constant].into_iter().chain(views) {
        let inferred = match view.infer(&trial.def) {
            Ok(inferred) => inferred,
            Err(error) => return fault(format!("it runs, but the rule refuses {view}: {error}")),
        };
        for (at, (fact, result)) in inferred.iter().zip(results).enumerate() {
            let ints = Shape(fact.ints.clone());
            let admits_ints = ints.merge(&Shape(Fact::of(result).ints)).is_some();
            if !(fact.ty.admits(result.dtype(), result.shape()) && admits_ints) {
                let ints = ints.dims().map(|_| format!(" = {ints}")).unwrap_or_default();
                let said = format!("for {view} the rule says {}{ints}", fact.ty);
                return fault(format!("result {at} is {result:?}, but {said}"));
            }
        }
    }
    Ok(())
}
