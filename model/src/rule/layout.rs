//! Where the dimensions that a signature names are, for code that computes them in a graph.

use super::ShapeContext;
use super::eval::Scope;
use super::pattern::line_up;
use crate::{ArgDef, Expr, Result};

impl<'a> ShapeContext<'a> {
    /// The items of the shape that an argument has in this use; `None` if it states none.
    pub fn items(&self, arg: &'a ArgDef) -> Result<Option<&'a [Expr]>> {
        let Some(shape) = &arg.shape else { return Ok(None) };
        Ok(match Scope::matching(*self)?.chosen(shape)? {
            Some(Expr::List(items)) => Some(items),
            _ => None,
        })
    }

    /// The items of the first output's shape, each with whether `input` has it too. `None` if an
    /// element-wise body broadcasts that input from its end instead.
    pub fn lined_up(&self, input: &'a ArgDef) -> Result<Option<Vec<(&'a Expr, bool)>>> {
        let targets = self.def.outputs.first().map(|output| self.items(output)).transpose()?;
        let Some((items, targets)) = self.items(input)?.zip(targets.flatten()) else {
            return Ok(None);
        };
        Ok(line_up(items, targets)?.map(|named| targets.iter().zip(named).collect()))
    }
}
