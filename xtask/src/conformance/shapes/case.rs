//! One use of an op.

use opsmith_ir::{Attrs, Definition, Usage, bind};
use opsmith_model::words::commas;
use opsmith_model::{AttrValue, Fact, Groups, Result, Shape};
use std::fmt;

#[derive(Clone)]
pub struct Case {
    pub attrs: Attrs,
    pub operands: Vec<Fact>,
    pub groups: Groups,
}

impl Case {
    /// What our rule says of the results.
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
        write!(f, "({}; {})", commas(operands), commas(attrs))
    }
}
