//! One use of an op.

use opsmith_ir::{Attrs, Definition, Usage, bind};
use opsmith_model::words::commas;
use opsmith_model::{AttrValue, Fact, Groups, Result, Shape};
use std::fmt;

/// The attrs and operand types of one use of an op.
#[derive(Clone)]
pub struct Case {
    /// Its attrs, with those that the operands imply.
    pub attrs: Attrs,
    /// What is known of each operand.
    pub operands: Vec<Fact>,
    /// How the operands divide among the inputs.
    pub groups: Groups,
}

impl Case {
    /// What the definition says of the results.
    pub fn infer(&self, def: &Definition) -> Result<Vec<Fact>> {
        let Self { attrs, operands, groups } = self;
        Ok(bind(def, Usage { operands, groups: Some(groups), attrs, results: &[] })?.results)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands = self.operands.iter().map(|it| match (&it.ints, it.real) {
            (Some(ints), _) => format!("{} = {}", it.ty, Shape(Some(ints.clone()))),
            (_, Some(real)) => format!("{} = {real}", it.ty),
            _ => it.ty.to_string(),
        });
        let attrs = self.attrs.iter().filter(|(_, value)| !matches!(value, AttrValue::Type(_)));
        let attrs = attrs.map(|(name, value)| format!("{name} = {value}"));
        match commas(attrs) {
            attrs if attrs.is_empty() => write!(f, "({})", commas(operands)),
            attrs => write!(f, "({}; {attrs})", commas(operands)),
        }
    }
}
