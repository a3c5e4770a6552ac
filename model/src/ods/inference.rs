//! The results whose types an ODS op's traits decide.

use super::OdsTrait;
use crate::{ArgDef, ArgType, Arity, OpDef};

/// Where the type of a result comes from. Each holds the position of an input or attr.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeSource {
    /// It is this operand's type.
    Operand(usize),
    /// It is the type of this operand's elements.
    ElementOf(usize),
    /// It is this operand's type with `i1` for elements.
    BoolsLike(usize),
    /// It is the type of this attr's value.
    Attr(usize),
}

impl OpDef {
    /// Where a trait says that the type of one of the outputs comes from.
    pub fn type_source(&self, output: &ArgDef) -> Option<TypeSource> {
        let mut traits = self.ods_traits.iter().filter(|_| output.arity == Arity::One);
        traits.find_map(|it| self.source_in(it, output))
    }

    /// Whether a use of the op must give the types of one of the outputs.
    pub fn needs_types(&self, output: &ArgDef) -> bool {
        let is_open = matches!(&output.ty, ArgType::Constraint(it) if it.exact.is_none());
        !matches!(output.arity, Arity::One | Arity::Counted(_))
            || (is_open && self.type_source(output).is_none())
    }

    fn source_in(&self, relation: &OdsTrait, output: &ArgDef) -> Option<TypeSource> {
        let input =
            |name: &str| self.inputs.iter().position(|it| it.name == name && it.is_single());
        let named = |name: &String| {
            let attr = self.attr_index(name).filter(|&at| !self.attrs[at].optional);
            input(name).map(TypeSource::Operand).or(attr.map(TypeSource::Attr))
        };
        match (relation.name.as_str(), &relation.params[..]) {
            ("SameOperandsAndResultType", _) => {
                self.inputs.iter().position(ArgDef::is_single).map(TypeSource::Operand)
            }
            ("AllTypesMatch", names) if names.contains(&output.name) => {
                names.iter().find_map(named)
            }
            // `TypesMatchWith`, which dialects often derive classes of their own from.
            (_, [from, to, transform]) if *to == output.name => {
                let code: String = transform.split_whitespace().collect();
                let code = code.replace("llvm::", "").replace("mlir::", "").replace("<::", "<");
                match code.trim_start_matches("::") {
                    "$_self" => named(from),
                    "getI1SameShape($_self)" => input(from).map(TypeSource::BoolsLike),
                    code => input(from).filter(|_| gives_element(code)).map(TypeSource::ElementOf),
                }
            }
            _ => None,
        }
    }
}

/// Whether C++ with no namespaces gives the element type of a builtin type.
fn gives_element(code: &str) -> bool {
    const CLASSES: [&str; 6] = ["Complex", "MemRef", "RankedTensor", "Shaped", "Tensor", "Vector"];
    let cast =
        code.strip_prefix("cast<").and_then(|it| it.strip_suffix("Type>($_self).getElementType()"));
    code == "getElementTypeOrSelf($_self)" || cast.is_some_and(|class| CLASSES.contains(&class))
}
