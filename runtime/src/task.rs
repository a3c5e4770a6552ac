//! One piece of work, prepared for the shapes of its inputs.

use crate::actions::{Action, Use};
use crate::buffers::Buffers;
use crate::composite::Composite;
use crate::plan::ByImage;
use crate::runtime::no_kernel;
use crate::{Cpu, Runtime, Sizes};
use opsmith_cpu::{Elementwise, MatMul, Packed, Pipeline, Rhs};
use opsmith_ir::{Bound, Definition, Kernel, Slot};
use opsmith_model::body::{Formula, Term};
use opsmith_model::{ArgType, AttrValue, DType, Error, Fact, FromAttr, Result, Tensor, Trait};
use opsmith_model::{bail, ensure};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) type Outputs = SmallVec<[Tensor; 1]>;

pub(crate) enum Task {
    Action(Action),
    /// Gives these tensors.
    Constant(Outputs),
    /// Gives each input, in a new shape where there is one.
    View(Vec<Option<Sizes>>),
    /// Evaluates a formula into outputs of these dtypes and this shape.
    Elementwise(Box<Elementwise>, Vec<DType>, Sizes),
    /// Runs loops into outputs of these dtypes and shapes.
    Pipeline(Box<Pipeline>, Vec<(DType, Sizes)>),
    /// Multiplies the first two inputs. Its epilogue reads the others, and gives these dtypes.
    Product(Box<MatMul>, Option<Arc<Packed>>, Vec<DType>),
    Kernel(Arc<Kernel<Cpu>>, Bound),
    Composite(Box<Composite>),
    ByImage(Box<ByImage>),
}

impl Task {
    /// Prepares one op, which was bound to `operands`.
    pub fn new(
        runtime: &Runtime,
        def: &Definition,
        bound: Bound,
        operands: &[Fact],
    ) -> Result<Self> {
        if let Some(kernel) = runtime.kernel(def, &bound.attrs) {
            let same = kernel.def().get().agrees_with(def);
            ensure!(same, "the kernel was made for another definition of {}", def.full_name());
            Ok(Self::Kernel(Arc::clone(kernel), bound))
        } else if let Some(action) = (Use { runtime, def, bound: &bound, node: None }).action() {
            action.map(Self::Action)
        } else if def.has(Trait::View) {
            Ok(Self::View(bound.results.iter().map(|result| result.ty.shape().sizes()).collect()))
        } else if def.has(Trait::Constant) {
            let tensors = bound.attrs.iter().flatten().filter_map(<&Tensor>::from_attr);
            let tensors: Outputs = tensors.cloned().collect();
            ensure!(
                !tensors.is_empty(),
                "its value was kept as text: it is not `dense`, or repeats an element past the \
                 limit of {} GiB",
                opsmith_model::input::Implied::MAX_BYTES >> 30
            );
            for (tensor, Fact { ty, .. }) in tensors.iter().zip(&bound.results) {
                ensure!(
                    ty.admits(tensor.dtype(), tensor.shape()),
                    "the constant is {}, but must be {ty}",
                    Fact::of(tensor).ty
                );
            }
            Ok(Self::Constant(tensors))
        } else if def.has(Trait::Placeholder) {
            bail!("this placeholder must be fed")
        } else if def.body().is_some() {
            let (shapes, shape) = elementwise_shapes(def, &bound, operands)?;
            Self::elementwise(&own_formula(def, &bound.attrs)?, &shapes, shape)
        } else if def.composite.is_some() {
            Ok(Self::Composite(Composite::new(runtime, def, &bound, operands)?.into()))
        } else if def.needs_kernel() {
            Err(no_kernel(def, &bound))
        } else {
            Ok(Self::Constant(Outputs::new()))
        }
    }

    /// Whether the definition alone says how to run the op with these attrs.
    pub fn needs_no_kernel(def: &Definition, attrs: &[Option<AttrValue>]) -> bool {
        let compiles =
            |formula| Elementwise::new(&formula, &vec![&[][..]; def.inputs.len()], &[]).is_ok();
        if def.body().is_some() {
            own_formula(def, attrs).is_ok_and(compiles)
        } else {
            !def.needs_kernel()
        }
    }

    pub fn elementwise(formula: &Formula, inputs: &[Sizes], shape: Sizes) -> Result<Self> {
        let inputs: Vec<_> = inputs.iter().map(Sizes::as_slice).collect();
        let compiled = Elementwise::new(formula, &inputs, &shape)?;
        Ok(Self::Elementwise(compiled.into(), output_dtypes(formula), shape))
    }

    /// Runs the task. `allocate` gives the tensors that it fills.
    #[inline]
    pub fn run(
        &self,
        cpu: &Cpu,
        inputs: &[&Tensor],
        buffers: &mut impl Allocate,
    ) -> Result<Outputs> {
        match self {
            Self::Action(action) => action.run_alone(cpu, inputs, buffers),
            Self::Constant(outputs) => Ok(outputs.clone()),
            Self::Composite(composite) => composite.run(inputs),
            Self::ByImage(steps) => steps.run(cpu, inputs, buffers),
            Self::View(shapes) => {
                let view = |(&input, shape): (&&Tensor, &Option<Sizes>)| match shape {
                    Some(shape) => input.clone().reshaped(shape),
                    None => Ok(input.clone()),
                };
                inputs.iter().zip(shapes).map(view).collect()
            }
            Self::Elementwise(formula, dtypes, shape) => {
                let types = dtypes.iter().map(|&dtype| (dtype, &shape[..]));
                fill(buffers, types, |outputs| formula.run(cpu, inputs, outputs))
            }
            Self::Pipeline(loops, types) => {
                let types = types.iter().map(|(dtype, shape)| (*dtype, &shape[..]));
                fill(buffers, types, |outputs| loops.run(cpu, inputs, outputs))
            }
            Self::Product(product, packed, dtypes) => {
                let types = dtypes.iter().map(|&dtype| (dtype, product.shape()));
                let b = packed.as_deref().map_or(Rhs::Tensor(inputs[1]), Rhs::Packed);
                fill(buffers, types, |outputs| {
                    product.run(cpu, inputs[0], b, &inputs[2..], outputs)
                })
            }
            Self::Kernel(kernel, bound) => {
                let slots = bound.results.iter().map(|Fact { ty, .. }| {
                    let known = ty.dtype().zip(ty.shape().sizes());
                    known
                        .map(|(dtype, shape)| buffers.allocate(dtype, &shape))
                        .transpose()
                        .map(Slot::new)
                });
                let mut slots = slots.collect::<Result<SmallVec<[_; 2]>>>()?;
                kernel.run(cpu, bound, inputs, &mut slots)?;
                Ok(slots.into_iter().filter_map(Slot::into_tensor).collect())
            }
        }
    }
}

/// Has `write` fill new tensors of these dtypes and shapes.
#[inline(always)]
pub(crate) fn fill<'a>(
    buffers: &mut impl Allocate,
    types: impl Iterator<Item = (DType, &'a [usize])>,
    write: impl FnOnce(&mut [Tensor]) -> Result<()>,
) -> Result<Outputs> {
    // Collecting results would move each tensor several times, which a tiny op would feel.
    let mut outputs = Outputs::new();
    for (dtype, shape) in types {
        outputs.push(buffers.allocate(dtype, shape)?);
    }
    write(&mut outputs)?;
    Ok(outputs)
}

/// A source of tensors for tasks to fill.
pub(crate) trait Allocate {
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor>;
}

impl Allocate for Buffers {
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.take(dtype, shape)
    }
}

/// The buffers for the outputs of one step.
pub(crate) struct ForStep<'a> {
    pub buffers: &'a mut Buffers,
    /// Whether all of them are soon given back.
    pub is_brief: bool,
}

impl Allocate for ForStep<'_> {
    #[inline]
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        match self.is_brief {
            true => self.buffers.take_briefly(dtype, shape),
            false => self.buffers.take(dtype, shape),
        }
    }
}

/// Allocates anew, for results that outlive any run.
pub(crate) struct Fresh;

impl Allocate for Fresh {
    #[inline]
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        Tensor::zeros(dtype, shape)
    }
}

pub(crate) fn output_dtypes(formula: &Formula) -> Vec<DType> {
    formula.outputs.iter().map(|&output| formula.instrs[output].dtype).collect()
}

/// The formula of one op's body, with the op's inputs as its own.
pub(crate) fn own_formula(def: &Definition, attrs: &[Option<AttrValue>]) -> Result<Formula> {
    let mut formula = Formula::default();
    let inputs = def.inputs.iter().enumerate().map(|(position, input)| {
        let dtype = match &input.ty {
            ArgType::Fixed(dtype) => *dtype,
            ArgType::Attr(name) => {
                DType::read(name, def.attr_index(name).and_then(|it| attrs[it].as_ref()))?
            }
            _ => bail!("a body reads only single tensors"),
        };
        Ok(formula.push(dtype, Term::Input(position)))
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let body = def.body().ok_or_else(|| Error::invalid("the op has no body"))?;
    formula.outputs = body.inline(&mut formula, def, attrs, &inputs)?;
    Ok(formula)
}

/// The shapes in which a body sees its operands, and the shape of its results.
pub(crate) fn elementwise_shapes(
    def: &Definition,
    bound: &Bound,
    operands: &[Fact],
) -> Result<(Vec<Sizes>, Sizes)> {
    let aligned = bound.shape_context(def, operands).aligned_shapes()?;
    let shapes = aligned.iter().map(|shape| shape.sizes()).collect();
    let mut results = bound.results.iter().map(|result| result.ty.shape().sizes());
    match (shapes, results.next().flatten()) {
        (Some(shapes), Some(shape)) if results.all(|it| it.as_ref() == Some(&shape)) => {
            Ok((shapes, shape))
        }
        _ => Err(Error::defect("a body needs its shape rule to give all outputs one known shape")),
    }
}
