//! The types of results that were not given.

use super::{Bound, MAX_RESULTS};
use crate::mlir::{Attribute, MlirType};
use opsmith_model::ods::TypeSource;
use opsmith_model::{
    ArgType, Arity, DType, Error, Fact, OpDef, Result, Shape, Tensor, Type, ensure,
};

/// The types of one output, whose shapes the shape rule may yet refine.
pub(super) fn result_types(
    def: &OpDef,
    bound: &Bound,
    operands: &[Fact],
    group: usize,
) -> Result<Vec<Type>> {
    let output = &def.outputs[group];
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
    let ty = match (&output.ty, def.type_source(output)) {
        (_, Some(source)) => follow(def, bound, operands, source)?,
        (ArgType::Fixed(dtype), _) => tensor(*dtype),
        (ArgType::Attr(name), _) => tensor(bound.attr(def, name)?),
        (ArgType::List(name), _) => {
            return Ok(bound.attr::<Vec<DType>>(def, name)?.into_iter().map(tensor).collect());
        }
        (ArgType::Constraint(constraint), _) => constraint.exact.clone().ok_or_else(not_given)?,
    };
    Ok(vec![ty; len])
}

/// Refuses ranks that no tensor has. Each op of a chain could otherwise double them.
pub(super) fn check_ranks(results: &[Fact]) -> Result<()> {
    let rank = results.iter().filter_map(|result| result.ty.shape().rank()).max().unwrap_or(0);
    ensure!(rank <= Tensor::MAX_RANK, "rank {rank} is past the limit of {}", Tensor::MAX_RANK);
    Ok(())
}

fn follow(def: &OpDef, bound: &Bound, operands: &[Fact], source: TypeSource) -> Result<Type> {
    let operand = |input| &operands[bound.operand_groups.range(input).start].ty;
    let ty = match source {
        TypeSource::Operand(input) => return Ok(operand(input).clone()),
        TypeSource::ElementOf(input) => match MlirType::try_from(operand(input))? {
            MlirType::Complex(part) => *part,
            other => other.element_or_self().clone(),
        },
        TypeSource::BoolsLike(input) => {
            MlirType::try_from(operand(input))?.with_element(MlirType::BOOL)
        }
        TypeSource::Attr(position) => {
            let (attr, name) = (&def.attrs[position], &def.attrs[position].name);
            let value = Attribute::of(bound.attr(def, name)?, Some(attr))?;
            let untyped = || Error::invalid(format_args!("attr `{name}` must have a type"));
            value.and_then(|it| it.ty()).ok_or_else(untyped)?
        }
    };
    Ok(Type::from(&ty))
}
