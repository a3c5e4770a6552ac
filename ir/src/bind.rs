//! Checking one use of an op against its definition.
//!
//! The builders, the verifier, shape inference and the executor all call [`bind`].

mod derive;
mod split;

pub(crate) use split::{groups as split_groups, segment_attr};

use crate::{Attrs, Definition};
use opsmith_model::ods::TypeConstraint;
use opsmith_model::rule::ShapeContext;
use opsmith_model::words::count;
use opsmith_model::{ArgDef, ArgType, Arity, AttrValue, DType, Error, Fact, FromAttr, Groups};
use opsmith_model::{OpDef, Result, Shape, Side, Type, bail, ensure};

/// The most results that one op may have.
pub(crate) const MAX_RESULTS: usize = 1 << 16;

/// One use of an op, not yet checked.
#[derive(Clone, Copy)]
pub struct Usage<'a> {
    /// What is known of each operand.
    pub operands: &'a [Fact],
    /// How they divide among the inputs; `None` to work that out from the attrs.
    pub groups: Option<&'a Groups>,
    /// The attrs that were given.
    pub attrs: &'a Attrs,
    /// Result types that were given, each list with the position of its output.
    pub results: &'a [(usize, Vec<Type>)],
}

/// One use of an op, checked and complete.
#[derive(Clone, Debug)]
pub struct Bound {
    /// The value of each of the definition's attrs: given, derived or default.
    pub attrs: Vec<Option<AttrValue>>,
    /// How the operands divide among the inputs.
    pub operand_groups: Groups,
    /// What is known of each result.
    pub results: Vec<Fact>,
    /// How the results divide among the outputs.
    pub result_groups: Groups,
}

impl Bound {
    /// The value of the attr of `def` that is called `name`.
    pub fn attr<'a, T: FromAttr<'a>>(&'a self, def: &OpDef, name: &str) -> Result<T> {
        T::read(name, def.attr_index(name).and_then(|index| self.attrs[index].as_ref()))
    }

    /// How the operands, or the results, divide among the arguments.
    pub fn groups(&self, side: Side) -> &Groups {
        match side {
            Side::Input => &self.operand_groups,
            Side::Output => &self.result_groups,
        }
    }

    /// This use as its shape rule sees it.
    pub fn shape_context<'a>(&'a self, def: &'a OpDef, operands: &'a [Fact]) -> ShapeContext<'a> {
        ShapeContext { def, attrs: &self.attrs, operands, groups: &self.operand_groups }
    }
}

/// Splits variadic groups, derives attrs, fills defaults, checks constraints and infers results.
pub fn bind(def: &Definition, usage: Usage<'_>) -> Result<Bound> {
    bind_unnamed(def, usage).map_err(|error| error.within(def.full_name()))
}

fn bind_unnamed(def: &Definition, usage: Usage<'_>) -> Result<Bound> {
    let operand_groups = match usage.groups {
        Some(groups) => groups.clone(),
        None => split::groups(def, Side::Input, usage.operands.len(), usage.attrs)?,
    };
    let (found, wanted) = (operand_groups.ranges().len(), def.inputs.len());
    ensure!(found == wanted, "takes {}, but has {found}", count(wanted, "input"));
    let attrs = derive::attr_values(def, usage, &operand_groups)?;
    let mut bound =
        Bound { attrs, operand_groups, results: Vec::new(), result_groups: Groups::default() };

    let operands = usage.operands.iter().map(|operand| &operand.ty);
    check_values(def, &bound, Side::Input, operands)?;
    for (group, output) in def.outputs.iter().enumerate() {
        let types = match usage.results.iter().find(|given| given.0 == group) {
            Some((_, given)) => given.clone(),
            None => result_types(def, &bound, output)?,
        };
        bound.result_groups.push(types.len());
        bound.results.extend(types.into_iter().map(Fact::from));
    }
    if !usage.results.is_empty() {
        check_values(def, &bound, Side::Output, bound.results.iter().map(|result| &result.ty))?;
    }

    let mut results = std::mem::take(&mut bound.results);
    let rule = bound.shape_context(def, usage.operands);
    rule.infer(def.shape_function(), &mut results, &bound.result_groups)?;
    bound.results = results;
    derive::fill_from_results(def, &mut bound);
    Ok(bound)
}

fn result_types(def: &OpDef, bound: &Bound, output: &ArgDef) -> Result<Vec<Type>> {
    let tensor = |dtype| Type::Tensor(dtype, Shape::UNKNOWN);
    let not_given = || Error::invalid(format_args!("the type of `{}` must be given", output.name));
    let len = match &output.arity {
        Arity::One => 1,
        Arity::Counted(name) => {
            usize::try_from(bound.attr::<i64>(def, name)?).unwrap_or(usize::MAX)
        }
        _ => return Err(not_given()),
    };
    ensure!(len <= MAX_RESULTS, "`{}` is past the limit of {MAX_RESULTS} results", output.name);
    let ty = match &output.ty {
        ArgType::Fixed(dtype) => tensor(*dtype),
        ArgType::Attr(name) => tensor(bound.attr(def, name)?),
        ArgType::List(name) => {
            return Ok(bound.attr::<Vec<DType>>(def, name)?.into_iter().map(tensor).collect());
        }
        ArgType::Constraint(constraint) => constraint.exact.clone().ok_or_else(not_given)?,
    };
    Ok(vec![ty; len])
}

/// Checks the number and the types of the operands, or of the results.
fn check_values<'a>(
    def: &OpDef,
    bound: &Bound,
    side: Side,
    mut types: impl Iterator<Item = &'a Type>,
) -> Result<()> {
    let groups = bound.groups(side);
    for (arg, range) in def.args(side).iter().zip(groups.ranges()) {
        let listed: Vec<DType> = match &arg.ty {
            ArgType::List(name) => bound.attr(def, name)?,
            _ => Vec::new(),
        };
        let wanted = match (&arg.ty, &arg.arity) {
            (ArgType::List(_), _) => listed.len(),
            (_, Arity::One) => 1,
            (_, Arity::Counted(name)) => bound.attr::<i64>(def, name)? as usize,
            (_, Arity::Optional) => range.len().min(1),
            (_, Arity::Variadic | Arity::Nested(_)) => range.len(),
        };
        let found = range.len();
        ensure!(
            found == wanted,
            "`{}` must hold {}, but holds {found}",
            arg.name,
            count(wanted, "value")
        );
        for (member, (position, ty)) in range.zip(types.by_ref()).enumerate() {
            let name = || def.value_name(side, groups, position);
            let (dtype, attr) = match &arg.ty {
                ArgType::Fixed(dtype) => (*dtype, None),
                ArgType::Attr(attr) => (bound.attr(def, attr)?, Some(attr)),
                ArgType::List(attr) => (listed[member], Some(attr)),
                ArgType::Constraint(constraint) => {
                    let summary = &constraint.summary;
                    ensure!(
                        admits(constraint, ty) != Some(false),
                        "{} is {ty}, not {summary}",
                        name()
                    );
                    continue;
                }
            };
            if ty.dtype() != Some(dtype) {
                let reason = attr.map(|attr| format!(", as `{attr}` says")).unwrap_or_default();
                bail!("{} is {ty}, but must be a tensor of {dtype}{reason}", name());
            }
        }
    }
    Ok(())
}

/// Whether a type meets a constraint; `None` if only its C++ predicate could tell.
pub(crate) fn admits(constraint: &TypeConstraint, ty: &Type) -> Option<bool> {
    match (&constraint.exact, &constraint.tensor_of) {
        (Some(exact), _) => Some(exact == ty),
        (_, Some(dtypes)) => {
            Some(ty.dtype().is_some_and(|it| dtypes.is_empty() || dtypes.contains(&it)))
        }
        _ => (constraint.predicate == Default::default()).then_some(true),
    }
}
