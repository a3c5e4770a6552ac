//! Reads the constraint on an operand's or result's type.

use super::dtype;
use super::predicate::{Flattener, conjuncts};
use crate::tablegen::Def;
use opsmith_model::ods::{Predicate, TypeConstraint};
use opsmith_model::{ArgType, DType, Type};
use opsmith_syntax::Diagnostic;

/// A type constraint, and what the model can say of it without its predicate.
pub struct TypeInfo {
    pub constraint: TypeConstraint,
    /// Set if it admits only tensors.
    pub tensors: Option<Tensors>,
}

/// What a constraint asks of a tensor.
pub struct Tensors {
    /// The dtypes, any if empty; `None` unless they and `rank` are all that it asks.
    pub dtypes: Option<Vec<DType>>,
    pub rank: Option<usize>,
}

impl TypeInfo {
    pub fn read(def: Def, flattener: &mut Flattener) -> Result<Self, Diagnostic> {
        let predicate = flattener.of(def)?;
        let tensors = def
            .field("predicate")
            .def()
            .map(|it| Tensors::read(it, flattener))
            .transpose()?
            .flatten();
        let constraint = TypeConstraint {
            summary: def.field("summary").text().unwrap_or_default().trim().into(),
            exact: exact_type(def, &predicate).map(|it| match &*it {
                "!tf_executor.control" => Type::Control,
                _ => Type::Foreign(it.into()),
            }),
            tensor_of: tensors
                .as_ref()
                .filter(|it| it.rank.is_none())
                .and_then(|it| it.dtypes.clone()),
            predicate,
        };
        Ok(Self { constraint, tensors })
    }

    /// The dtypes of a tensor that a type attr and a shape rule can describe in full.
    pub fn dtypes(&self) -> Option<&[DType]> {
        self.tensors.as_ref()?.dtypes.as_deref()
    }

    /// The type of an argument that no attr names.
    pub fn on_its_own(&self) -> ArgType {
        match self.constraint.tensor_of.as_deref() {
            Some(&[dtype]) => ArgType::Fixed(dtype),
            _ => ArgType::Constraint(Box::new(self.constraint.clone())),
        }
    }
}

fn exact_type(def: Def, predicate: &Predicate) -> Option<String> {
    match def.field("parameters").dag() {
        Some(parameters) if parameters.arguments().next().is_none() => {
            let dialect = def.field("dialect").def()?.field("name").text()?;
            Some(format!("!{dialect}.{}", def.field("mnemonic").text()?))
        }
        _ if def.field("builderCall").text()?.is_empty() => None,
        _ => dtype::only_type(predicate),
    }
}

impl Tensors {
    /// Reads a `Pred` that has been flattened once already, and so is known to be finite.
    fn read(pred: Def, flattener: &mut Flattener) -> Result<Option<Self>, Diagnostic> {
        let children: Vec<_> = pred.field("children").defs().collect();
        if pred.is_a("Or") {
            let choices = children.into_iter().map(|it| Self::read(it, flattener));
            return Ok(choices
                .collect::<Result<Option<Vec<_>>, _>>()?
                .and_then(|it| it.into_iter().reduce(Self::or)));
        }
        // This is how `ShapedContainerType` joins a container's predicate to its elements'.
        fn only_child(def: Def) -> Option<Def> {
            def.field("children").defs().next()
        }
        let (outer, element) = match children[..] {
            [outer, inner] if pred.is_a("And") && inner.is_a("Concat") => {
                (outer, only_child(inner).and_then(only_child))
            }
            _ => return Ok(None),
        };
        let outer = flattener.flatten(outer, 0)?;
        let (Some(element), [class, demands @ ..]) = (element, conjuncts(&outer)) else {
            return Ok(None);
        };
        let class = dtype::tested_class(class).unwrap_or_default();
        let rank = match demands {
            [_has_rank, Predicate::Cpp(test)] => test
                .split_once(".getRank()")
                .and_then(|(_, rest)| rest.trim().strip_prefix("==")?.trim().parse().ok()),
            _ => None,
        };
        let rank = rank.filter(|&rank| rank <= opsmith_model::Fact::MAX_INTS);
        let asks_no_more = rank.is_some() || (class == "TensorType" && demands.is_empty());
        let dtypes = dtype::admitted(&flattener.flatten(element, 0)?).filter(|_| asks_no_more);
        Ok(class.ends_with("TensorType").then_some(Self { dtypes, rank }))
    }

    fn or(self, other: Self) -> Self {
        let is_one_rank = self.rank == other.rank;
        let dtypes = self.dtypes.zip(other.dtypes).filter(|_| is_one_rank);
        let dtypes = dtypes
            .map(|(a, b)| if a.is_empty() || b.is_empty() { Vec::new() } else { [a, b].concat() });
        Self { dtypes, rank: self.rank.filter(|_| is_one_rank) }
    }
}
