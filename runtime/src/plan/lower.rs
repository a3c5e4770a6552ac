//! The last stage of planning: a prepared step for each group of nodes.

use super::fuse::Group;
use super::specialize::{Node, Program, constant};
use super::{Source, Step, Weights, products};
use crate::task::{Task, elementwise_shapes};
use crate::{Runtime, Sizes};
use opsmith_model::body::{Formula, Reg, Scalar, Term};
use opsmith_model::{DType, Error, Real, Result, Tensor, bf16, f16};
use rustc_hash::FxHashMap;

pub(super) fn steps(
    runtime: &Runtime,
    weights: &mut Weights,
    program: &Program<'_>,
    groups: Vec<Group>,
) -> Result<Vec<Step>> {
    weights.forget_unused();
    let mut lowering = Lowering { runtime, weights, program };
    let mut steps = groups.iter().map(|group| lowering.step(group)).collect::<Result<Vec<_>>>()?;
    let mut is_kept = vec![false; program.facts.len()];
    program
        .fetched
        .iter()
        .filter_map(Source::register)
        .for_each(|register| is_kept[register] = true);
    for step in steps.iter_mut().rev() {
        let touched = step.inputs.iter().filter_map(Source::register).chain(step.outputs.clone());
        step.frees =
            touched.filter(|&register| !std::mem::replace(&mut is_kept[register], true)).collect();
    }
    Ok(steps)
}

struct Lowering<'a, 'g> {
    runtime: &'a Runtime,
    weights: &'a mut Weights,
    program: &'a Program<'g>,
}

/// The formula of a group, while its members are added.
#[derive(Default)]
struct Fused {
    formula: Formula,
    /// Each input, and the shape in which it is read.
    inputs: Vec<(Source, Sizes)>,
    /// The registers whose values the formula has at hand.
    computed: FxHashMap<usize, Reg>,
    shape: Sizes,
}

impl Lowering<'_, '_> {
    fn step(&mut self, group: &Group) -> Result<Step> {
        let nodes = &self.program.nodes;
        let last = &nodes[group.members[0]];
        let all = group.product.iter().chain(group.members.iter().rev());
        let fused =
            all.clone().map(|&node| nodes[node].op.id()).filter(|&op| op != last.op.id()).collect();
        let label = all.map(|&node| nodes[node].op.op_name()).collect::<Vec<_>>().join(" + ");
        let (task, inputs) = self.task(group, last).map_err(|error| error.within(last.op))?;
        Ok(Step {
            task,
            op: last.op.id(),
            fused,
            label,
            inputs,
            outputs: last.outputs.clone(),
            frees: Vec::new(),
        })
    }

    fn task(&mut self, group: &Group, last: &Node<'_>) -> Result<(Option<Task>, Vec<Source>)> {
        let Some(bound) = &last.bound else { return Ok((None, last.inputs.clone())) };
        if !group.is_formula {
            let task = match products::task(self.runtime, self.weights, last, None)? {
                Some(task) => task,
                None => Task::new(
                    self.runtime,
                    last.def,
                    bound.clone(),
                    &self.program.operands(&last.inputs),
                )?,
            };
            return Ok((Some(task), last.inputs.clone()));
        }

        let product = group.product.map(|product| &self.program.nodes[product]);
        let mut fused = Fused::default();
        if let Some(product) = product {
            let register = product.outputs.start;
            let reg = fused.input(
                self.program,
                &Source::Register(register),
                self.sizes(&Source::Register(register)),
            )?;
            fused.computed.insert(register, reg);
        }
        group
            .members
            .iter()
            .rev()
            .try_for_each(|&member| fused.add(self.program, &self.program.nodes[member]))?;
        let (mut inputs, shapes): (Vec<_>, Vec<_>) = fused.inputs.into_iter().unzip();
        let Some(product) = product else {
            return Ok((Some(Task::elementwise(&fused.formula, &shapes, fused.shape)?), inputs));
        };
        inputs.splice(..1, product.inputs.iter().cloned());
        let epilogue = Some((&fused.formula, &shapes[1..]));
        Ok((products::task(self.runtime, self.weights, product, epilogue)?, inputs))
    }

    fn sizes(&self, source: &Source) -> Sizes {
        self.program.fact(source).ty.shape().sizes().expect("a node that is bound has known shapes")
    }
}

impl Fused {
    fn add(&mut self, program: &Program<'_>, node: &Node<'_>) -> Result<()> {
        let (bound, body) =
            node.bound.as_ref().zip(node.def.body()).expect("a formula's members are bound bodies");
        let (shapes, shape) = elementwise_shapes(node.def, bound, &program.operands(&node.inputs))?;
        let operands =
            node.inputs.iter().zip(shapes).map(|(input, shape)| self.input(program, input, shape));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        self.formula.outputs = body.inline(&mut self.formula, node.def, &bound.attrs, &operands)?;
        self.computed.extend(node.outputs.clone().zip(self.formula.outputs.iter().copied()));
        self.shape = shape;
        Ok(())
    }

    fn input(&mut self, program: &Program<'_>, source: &Source, shape: Sizes) -> Result<Reg> {
        let register = source.register();
        if let Some(&reg) = register.and_then(|register| self.computed.get(&register)) {
            return Ok(reg);
        }
        let term = constant(source).and_then(scalar).map(Term::Const).unwrap_or_else(|| {
            let is_same = |(known, seen): &(Source, Sizes)| {
                register.is_some() && known.register() == register && *seen == shape
            };
            Term::Input(self.inputs.iter().position(is_same).unwrap_or_else(|| {
                self.inputs.push((source.clone(), shape.clone()));
                self.inputs.len() - 1
            }))
        });
        Ok(self.formula.push(dtype(program, source)?, term))
    }
}

fn dtype(program: &Program<'_>, source: &Source) -> Result<DType> {
    program.fact(source).ty.dtype().ok_or_else(|| Error::invalid("an operand is not a tensor"))
}

/// A tensor's only element, so that a formula can be specialised for it.
fn scalar(tensor: &Tensor) -> Option<Scalar> {
    let float = |real: f64| Scalar::Float(Real(real));
    Some(match tensor.dtype() {
        _ if tensor.len() != 1 => return None,
        DType::F64 => float(tensor.elements().ok()?[0]),
        DType::F32 => float(tensor.elements::<f32>().ok()?[0].into()),
        DType::F16 => float(tensor.elements::<f16>().ok()?[0].into()),
        DType::BF16 => float(tensor.elements::<bf16>().ok()?[0].into()),
        DType::Bool => Scalar::Bool(tensor.elements().ok()?[0]),
        _ => Scalar::Int(tensor.to_ints().ok()?[0]),
    })
}
