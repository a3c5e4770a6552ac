//! Checking one use of an op against its definition.
//!
//! The builders, the verifier, shape inference and the executor all call [`bind`].

mod attribute;
mod constraints;
mod derive;
mod infer;
mod split;
mod type_traits;
mod upstream;

pub use constraints::{Unchecked, unchecked};

pub(crate) use constraints::Constraints;
pub(crate) use split::{groups as split_groups, segment_attr};
pub(crate) use type_traits::are_cast_compatible;

use crate::mlir::{Container, MlirType};
use crate::predicate::Subject;
use crate::{Attrs, Definition, Op};
use opsmith_model::ods::{Predicate, TypeConstraint};
use opsmith_model::rule::ShapeContext;
use opsmith_model::words::count;
use opsmith_model::{ArgType, Arity, AttrValue, DType, Fact, FromAttr, Groups};
use opsmith_model::{OpDef, Result, Side, Type, bail, ensure};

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
    let bound = bind_signature(def, usage)?;
    let types = || {
        let mut results = Vec::new();
        for (group, range) in bound.result_groups.ranges().enumerate() {
            // The constraints are on the types as they were given, before inference refined them.
            match usage.results.iter().find(|given| given.0 == group) {
                Some((_, given)) => results.extend(given),
                None => results.extend(bound.results[range].iter().map(|result| &result.ty)),
            }
        }
        Ok([usage.operands.iter().map(|operand| &operand.ty).collect(), results])
    };
    check_constraints(def, &bound, None, types).map_err(|error| error.within(def.full_name()))?;
    Ok(bound)
}

/// [`bind`] without ODS's predicates and traits. They speak of the types that a program wrote,
/// which inference and execution leave behind.
pub(crate) fn bind_signature(def: &Definition, usage: Usage<'_>) -> Result<Bound> {
    bind_unnamed(def, usage).map_err(|error| error.within(def.full_name()))
}

/// Checks ODS's predicates and traits, and gives those that could not be evaluated. `types` gives
/// those of the operands and of the results. What depends on the op's place takes `op`.
pub(crate) fn check_constraints<'t>(
    def: &Definition,
    bound: &Bound,
    op: Option<Op>,
    types: impl FnOnce() -> Result<[Vec<&'t Type>; 2]>,
) -> Result<Vec<Unchecked>> {
    let constraints = def.constraints();
    let types = if constraints.is_empty() { Default::default() } else { types()? };
    let [operands, results] =
        types.map(|it| it.into_iter().map(MlirType::try_from).collect::<Result<Vec<_>>>());
    constraints.check(&Subject { def, bound, operands: &operands?, results: &results?, op })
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
    for group in 0..def.outputs.len() {
        let types = match usage.results.iter().find(|given| given.0 == group) {
            Some((_, given)) => given.clone(),
            None => infer::result_types(def, &bound, usage.operands, group)?,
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
    if def.composite.is_some() {
        crate::Sketch::infer(def, &mut bound, usage.operands)?;
    }
    infer::check_ranks(&bound.results)?;
    derive::fill_from_results(def, &mut bound);
    Ok(bound)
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
            (_, Arity::Variadic) => range.len(),
            (_, Arity::Nested(name)) => split::nested_total(name, bound.attr(def, name)?)?,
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
                    ensure!(may_admit(constraint, ty), "{} must be {summary}, but is {ty}", name());
                    continue;
                }
            };
            if ty.dtype() != Some(dtype) && encoded_dtype(ty) != Some(dtype) {
                let reason = attr.map(|attr| format!(", as `{attr}` says")).unwrap_or_default();
                bail!("{} is {ty}, but must be a tensor of {dtype}{reason}", name());
            }
        }
    }
    Ok(())
}

/// The dtype of a tensor that has an encoding, which no constraint on dtypes minds.
fn encoded_dtype(ty: &Type) -> Option<DType> {
    let ty = MlirType::try_from(ty).ok()?;
    ty.as_shaped().filter(|it| it.container == Container::Tensor)?.element.dtype()
}

/// Whether a type meets what a constraint says in other ways than by its predicate.
fn may_admit(constraint: &TypeConstraint, ty: &Type) -> bool {
    match (&constraint.exact, &constraint.tensor_of) {
        (Some(exact), _) => exact == ty,
        (_, Some(dtypes)) if constraint.predicate == Predicate::default() => {
            ty.dtype().is_some_and(|it| dtypes.is_empty() || dtypes.contains(&it))
        }
        _ => true,
    }
}
