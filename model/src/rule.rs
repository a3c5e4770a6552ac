//! Shape rules: matching inputs against their patterns, and computing the outputs' shapes.

mod arithmetic;
mod check;
mod eval;
mod functions;
mod layout;
mod pattern;
mod value;

pub(crate) use check::check;
pub use functions::position;

use crate::words::commas;
use crate::{ArgDef, AttrValue, DType, Dims, Error, Expr, Fact, FromAttr, Groups, OpDef, Result};
use crate::{ArgType, Real, Shape, ShapeFn, Trait, Type, bail, ensure};
use eval::Scope;
use value::Value;

/// A Rust function that gives the shapes which a signature cannot state: one for each result,
/// or none at all if it knows nothing.
pub type ShapeFunction = fn(&ShapeContext<'_>) -> Result<Vec<Inferred>>;

/// What a [`ShapeFunction`] knows of one result. A [`Shape`] converts into it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inferred {
    /// The shape.
    pub shape: Shape,
    /// The elements, if it is a small tensor of integers.
    pub ints: Option<Dims>,
}

impl From<Shape> for Inferred {
    fn from(shape: Shape) -> Self {
        Self { shape, ints: None }
    }
}

/// One use of an op, as its shape rule sees it.
#[derive(Clone, Copy)]
pub struct ShapeContext<'a> {
    /// The op.
    pub def: &'a OpDef,
    /// The value of each of the definition's attrs.
    pub attrs: &'a [Option<AttrValue>],
    /// What is known of each operand.
    pub operands: &'a [Fact],
    /// How the operands divide among the inputs.
    pub groups: &'a Groups,
}

impl<'a> ShapeContext<'a> {
    /// The value of the attr called `name`.
    pub fn attr<T: FromAttr<'a>>(&self, name: &str) -> Result<T> {
        T::read(name, self.def.attr_index(name).and_then(|index| self.attrs[index].as_ref()))
    }

    /// The operands of the input called `name`.
    pub fn input(&self, name: &str) -> Result<&'a [Fact]> {
        match self.def.inputs.iter().position(|input| input.name == name) {
            Some(group) => Ok(self.group(group)),
            None => bail!("there is no input `{name}`"),
        }
    }

    /// The shape of the input called `name`.
    pub fn shape(&self, name: &str) -> Result<&'a Shape> {
        self.single(name).map(|fact| fact.ty.shape())
    }

    /// The elements of the integer input called `name`; `None` if even their number is unknown.
    pub fn ints(&self, name: &str) -> Result<Option<Dims>> {
        self.single(name).map(Fact::partial_ints)
    }

    fn single(&self, name: &str) -> Result<&'a Fact> {
        match self.input(name)? {
            [only] => Ok(only),
            _ => bail!("input `{name}` is not one value"),
        }
    }

    fn group(&self, group: usize) -> &'a [Fact] {
        &self.operands[self.groups.range(group)]
    }

    /// Checks the operands' shapes, and refines `results`, whose dtypes are already set.
    pub fn infer(
        &self,
        function: Option<ShapeFunction>,
        results: &mut [Fact],
        groups: &Groups,
    ) -> Result<()> {
        let scope = Scope::matching(*self)?;
        self.infer_in(&scope, function, results, groups).map_err(|error| self.explained(error))
    }

    fn infer_in(
        &self,
        scope: &Scope<'a>,
        function: Option<ShapeFunction>,
        results: &mut [Fact],
        groups: &Groups,
    ) -> Result<()> {
        for condition in &self.def.conditions {
            ensure!(scope.eval(condition)?.flag() != Some(false), "`{condition}` does not hold");
        }
        for (group, output) in self.def.outputs.iter().enumerate() {
            self.output(scope, output, group, &mut results[groups.range(group)])?;
        }
        if let Some(function) = function {
            let (inferred, wanted) = (function(self)?, results.len());
            let is_whole = inferred.is_empty() || inferred.len() == wanted;
            ensure!(is_whole, "the shape function must give {wanted} shapes, or none");
            results.iter_mut().zip(inferred).try_for_each(|(result, it)| refine(result, it))?;
        }
        Ok(())
    }

    /// Refines the results of one output.
    fn output(
        &self,
        scope: &Scope<'a>,
        arg: &'a ArgDef,
        group: usize,
        results: &mut [Fact],
    ) -> Result<()> {
        let viewed = self.def.has(Trait::View).then(|| self.group(group));
        let shapes = match (&arg.shape, viewed) {
            (Some(shape), _) => scope.eval(shape)?,
            (None, _) if matches!(self.def.shape_fn, Some(ShapeFn::Rust(_))) => Value::Unknown,
            (None, Some(operands)) => Value::Shapes(Value::Operands(operands.into()).shapes()),
            (None, None) if self.def.body.is_some() => {
                let shapes = self.operands.iter().map(|it| it.ty.shape().clone());
                functions::broadcast_all(shapes)?.into()
            }
            (None, None) => Value::Unknown,
        };
        let passed_on = viewed.filter(|_| !self.def.has(Trait::Placeholder));
        for (member, result) in results.iter_mut().enumerate() {
            let operand = passed_on.map(|operands| &operands[member]);
            let ints = operand.and_then(|operand| operand.ints.clone());
            refine(result, Inferred { shape: shapes.member(member), ints })?;
            result.real = operand.and_then(|it| it.real).filter(|_| is_scalar(result));
            result.contents = operand.map(|it| it.contents.clone()).unwrap_or_default();
        }
        if let (Some(value), [handle]) = (&arg.value, &mut *results)
            && arg.is_handle()
        {
            handle.contents = match scope.eval(value)? {
                Value::Shapes(parts) => parts.into(),
                only => [only.dims()].into(),
            };
        } else if let Some(value) = &arg.value
            && results.iter().any(|it| is_scalar(it) || it.ty.dtype().is_some_and(DType::is_int))
            && let Ok(value) = scope.eval(value)
        {
            share_out(&value, results)?;
        }
        Ok(())
    }

    /// Each operand's shape as a body sees it, ready to broadcast to the results' shape.
    ///
    /// Dimensions that an input's pattern and the output's share by name line up, so
    /// `bias: T[c]` runs along the `c` of `T[n, c, ..s]`.
    pub fn aligned_shapes(&self) -> Result<Vec<Shape>> {
        let scope = Scope::matching(*self)?;
        let output = self.def.outputs.first().and_then(|output| output.shape.as_ref());
        let whole = output.map(|it| scope.eval(it)).transpose()?.map(|it| it.dims());
        let operands = self.def.inputs.iter().zip(self.operands);
        operands
            .map(|(input, operand)| {
                let aligned = match (&input.shape, output) {
                    (Some(pattern), Some(output)) => scope.align(pattern, output)?,
                    _ => None,
                };
                let shape = aligned.unwrap_or_else(|| operand.ty.shape().clone());
                if let Some(whole) = &whole {
                    let fits = shape.broadcast(whole).is_some_and(|it| it.merge(whole).is_some());
                    ensure!(
                        fits,
                        "`{}` of shape {shape} does not broadcast to {whole}",
                        input.name
                    );
                }
                Ok(shape)
            })
            .collect()
    }

    /// Adds the operands' shapes to a message.
    fn explained(&self, error: Error) -> Error {
        const SHOWN: usize = 8;
        let inputs = self.def.inputs.iter().enumerate().map(|(group, input)| {
            let shapes = self.group(group).iter().take(SHOWN).map(|it| it.ty.shape());
            let noun = if input.is_single() { "shape" } else { "shapes" };
            format!("`{}` has {noun} {}", input.name, commas(shapes))
        });
        match self.operands {
            [] => error,
            _ => Error::invalid(format_args!("{error} ({})", commas(inputs))),
        }
    }
}

fn is_scalar(fact: &Fact) -> bool {
    fact.ty.shape().rank() == Some(0)
}

/// Gives an output its elements. The members of a group take equal parts, in order.
fn share_out(value: &Value<'_>, results: &mut [Fact]) -> Result<()> {
    if let [only] = results
        && is_scalar(only)
    {
        let real = if let Value::Float(real) = value { Some(*real) } else { None };
        only.real = match only.ty.dtype() {
            Some(DType::F32) => {
                real.map(|it| it as f32).or(value.int().map(|it| it as f32)).map(f64::from)
            }
            Some(DType::F64) => real.or(value.int().map(|it| it as f64)),
            _ => None,
        }
        .map(Real);
    }
    let Some(ints) = value.dims().0 else { return Ok(()) };
    if ints.len() > Fact::MAX_INTS || !ints.len().is_multiple_of(results.len()) {
        return Ok(());
    }
    let len = ints.len() / results.len();
    results.iter_mut().enumerate().try_for_each(|(member, result)| {
        let ints = Some(ints[member * len..][..len].into());
        refine(result, Inferred { shape: Shape::UNKNOWN, ints })
    })
}

fn refine(result: &mut Fact, Inferred { shape, ints }: Inferred) -> Result<()> {
    let Type::Tensor(dtype, known) = &mut result.ty else { return Ok(()) };
    let dims = shape.dims().unwrap_or_default();
    ensure!(dims.iter().flatten().all(|&size| size >= 0), "shape {shape} has a negative size");
    *known = match known.merge(&shape) {
        Some(merged) => merged,
        None => bail!("a result has shape {known}, but must have {shape}"),
    };
    let usable = |ints: &Dims| {
        known.element_count() == Some(ints.len() as i64)
            && ints.iter().flatten().all(|&it| dtype.holds(it))
    };
    result.ints = ints.filter(|ints| dtype.is_int() && usable(ints)).or(result.ints.take());
    Ok(())
}

/// The functions that may know too little even of concrete operands.
const OPEN: &[&str] = &["steps", "stitch", "partial", "contents", "parts"];

fn calls(expr: &Expr, functions: &[&str]) -> bool {
    matches!(expr, Expr::Call(name, _) if functions.contains(&name.as_str()))
}

impl ArgDef {
    /// Whether its `value` is the shape of what it holds, and not its elements.
    fn is_handle(&self) -> bool {
        matches!(self.ty, ArgType::Fixed(DType::Resource | DType::Variant))
    }
}

impl OpDef {
    /// Whether concrete operands always decide the whole shape of this output.
    pub fn states_shape_of(&self, output: &ArgDef) -> bool {
        let is_open = |part: &Expr| *part == Expr::Unknown || calls(part, OPEN);
        matches!(self.shape_fn, Some(ShapeFn::Rust(_)))
            || match &output.shape {
                Some(shape) => !shape.any(&is_open),
                None => self.body.is_some() || self.has(Trait::View),
            }
    }

    /// Whether shapes may depend on the operands' elements, not only on their shapes.
    pub fn shapes_read_values(&self) -> bool {
        let reads = |part: &Expr| calls(part, &["value", "values", "steps", "stitch", "partial"]);
        let shapes = self.inputs.iter().chain(&self.outputs).flat_map(|arg| &arg.shape);
        self.shape_fn.is_some()
            || self.composite.is_some()
            || shapes.chain(&self.conditions).any(|rule| rule.any(&reads))
    }
}
