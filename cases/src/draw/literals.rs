//! Values around the numbers that a rule names, which chance would seldom hit.

use opsmith_model::{Expr, OpDef, Prefix};

/// The largest integer that is offered. An op may well allocate or loop that much.
pub(super) const MAX_LITERAL: i64 = 1 << 14;

/// The numbers in some expressions, each once and in order.
pub(super) struct Literals(Vec<f64>);

impl Literals {
    /// Those in an op's shapes and conditions.
    pub fn of_rule(def: &OpDef) -> Self {
        let shapes = def.inputs.iter().chain(&def.outputs).flat_map(|arg| &arg.shape);
        Self::of(shapes.chain(&def.conditions))
    }

    /// Those in the conditions that read an attr.
    pub fn of_attr(def: &OpDef, attr: &str) -> Self {
        let is_attr = |part: &Expr| matches!(part, Expr::Name(name) if name == attr);
        Self::of(def.conditions.iter().filter(|condition| condition.any(&is_attr)))
    }

    fn of<'a>(exprs: impl Iterator<Item = &'a Expr>) -> Self {
        let mut numbers: Vec<_> = exprs.flat_map(Expr::parts).filter_map(number).collect();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        Self(numbers)
    }

    /// Each number, its neighbours and its double.
    fn around(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flat_map(|&it| [it, it - 1.0, it + 1.0, 2.0 * it])
    }

    pub fn ints(&self) -> impl Iterator<Item = i64> {
        self.around().filter(|it| it.abs() <= MAX_LITERAL as f64).map(|it| it as i64)
    }

    /// Halves and midpoints join in, to fall between narrow bounds.
    pub fn floats(&self) -> impl Iterator<Item = f32> {
        let halves = self.0.iter().map(|it| it / 2.0);
        let midpoints = self.0.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        self.around().chain(halves).chain(midpoints).map(|it| it as f32)
    }
}

fn number(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Int(int) => Some(*int as f64),
        Expr::Float(real) => Some(real.0),
        Expr::Prefix(Prefix::Neg, inner) => number(inner).map(|it| -it),
        _ => None,
    }
}
