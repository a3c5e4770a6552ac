//! Expressions that call ops: composite bodies, gradients and rewrites.

mod check;
mod reach;

pub use check::Library;
pub use reach::check_reach;

use crate::words::commas;
use crate::{Expr, OpDef, Place, is_default};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The dialect in which a call looks after its own, and which operators are made of.
pub const STOCK: &str = "tf";

/// A call of an op: `Mean(x, -1; keep_dims = true)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpCall {
    /// The dialect, if the call names one: `tf::Mean`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dialect: Option<String>,
    /// The op's name.
    pub name: String,
    /// One value, or a list for a group, for each input.
    pub operands: Vec<Expr>,
    /// An attr with no value takes what its name means to the caller.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attrs: Vec<(String, Option<Expr>)>,
    /// Whether it ends in `..`, which passes on the caller's attrs that the op has too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forwards: bool,
}

impl OpCall {
    /// The dialects in which the op is looked for, in order.
    pub fn dialects<'a>(&'a self, caller: &'a OpDef) -> impl Iterator<Item = &'a str> + Clone {
        let first = self.dialect.as_deref().unwrap_or(&caller.dialect);
        [first].into_iter().chain((self.dialect.is_none() && first != STOCK).then_some(STOCK))
    }

    /// Whether the call itself sets this attr.
    pub fn sets(&self, attr: &str) -> bool {
        self.attrs.iter().any(|(name, _)| name == attr)
    }
}

impl fmt::Display for OpCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attrs = self.attrs.iter().map(|(name, value)| match value {
            Some(value) => format!("{name} = {}", value.operand(0)),
            None => name.clone(),
        });
        let attrs = commas(attrs.chain(self.forwards.then(|| "..".into())));
        let separator = if attrs.is_empty() { "" } else { "; " };
        self.dialect.iter().try_for_each(|dialect| write!(f, "{dialect}::"))?;
        let operands = commas(self.operands.iter().map(|it| it.operand(0)));
        write!(f, "{}({operands}{separator}{attrs})", self.name)
    }
}

/// The gradient of each input, from those of the outputs: `|g| (g * y, g * x)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gradient {
    /// A name for each output's gradient; `None`, written `_`, where the rule cannot take one.
    pub seeds: Vec<Option<String>>,
    /// One value for each input; `_` where no gradient flows.
    pub value: Expr,
}

impl Gradient {
    /// The seeds as they are written: `|g, _|`.
    pub fn head(&self) -> String {
        format!("|{}|", commas(self.seeds.iter().map(|seed| seed.as_deref().unwrap_or("_"))))
    }
}

impl fmt::Display for Gradient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.head(), self.value.operand(0))
    }
}

/// Ops that a simpler expression may replace: `Neg(Neg(x)) => x`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    /// Calls, whose operands and attrs are calls, constants, names to bind, or `_`.
    pub pattern: Expr,
    /// What must be known to hold as well.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Option<Expr>,
    /// What gives the same results.
    pub replacement: Expr,
}

impl Rewrite {
    /// The pattern, the guard and the replacement.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.pattern].into_iter().chain(&self.guard).chain([&self.replacement])
    }
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern.fmt(f)?;
        self.guard.iter().try_for_each(|guard| write!(f, " if {}", guard.operand(1)))?;
        write!(f, " => {}", self.replacement.operand(0))
    }
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $variant:ident = $name:ident($($parameter:ident),*),)*) => {
        /// A function of whole tensors, which an expression that calls ops has beside the
        /// primitives.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Helper {
            $($(#[$doc])* $variant,)*
        }

        impl Helper {
            /// Each helper's name and parameters.
            const ALL: &[(&str, &[&str], Self)] =
                &[$((stringify!($name), &[$(stringify!($parameter)),*], Self::$variant)),*];
        }
    };
}

helpers! {
    /// The dimensions of a tensor.
    Shape = shape(x),
    /// The number of dimensions.
    Rank = rank(x),
    /// The product of the dimensions.
    Size = size(x),
    /// The shape that two shapes broadcast to.
    Broadcast = broadcast(a, b),
    /// `g`, summed over the axes along which `x` was repeated to its shape.
    Unbroadcast = unbroadcast(g, x),
    /// `y`, a reduction of `x`, with the reduced axes in place at size 1.
    Unreduce = unreduce(y, x, axes),
    /// Whether no gradient at all has reached an output.
    IsZero = is_zero(g),
}

impl Helper {
    /// The helper with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|it| it.0 == name).map(|it| it.2)
    }
}

impl OpDef {
    /// Gives the op a body: a composite one if it calls an op, and else an element-wise one.
    pub fn set_body(&mut self, body: Expr) {
        let is_composite = body.calls().next().is_some();
        (self.composite, self.body) =
            if is_composite { (Some(body), None) } else { (None, Some(body)) };
    }

    /// The body, of either kind.
    pub fn any_body(&self) -> Option<&Expr> {
        self.body.as_ref().or(self.composite.as_ref())
    }

    /// The body, the gradient and the parts of each rewrite: all that can turn into other ops.
    pub fn compositions(&self) -> impl Iterator<Item = (Place, &Expr)> {
        let rewrites = self.rewrites.iter().enumerate();
        (self.any_body().map(|body| (Place::Body, body)).into_iter())
            .chain(self.gradient.iter().map(|it| (Place::Gradient, &it.value)))
            .chain(rewrites.flat_map(|(at, it)| it.exprs().map(move |it| (Place::Rewrite(at), it))))
    }

    /// Whether `..` in a call of `callee` passes on the attr called `name`.
    pub fn forwards(&self, name: &str, callee: &Self) -> bool {
        let is_free = |attr| callee.derivations(attr).next().is_none();
        self.attr(name).is_some() && callee.attr(name).is_some_and(is_free)
    }

    /// The words of a part, in the order in which they are written.
    pub(crate) fn words(&self, place: Place) -> Vec<&str> {
        let seeds = self.gradient.iter().filter(|_| place == Place::Gradient);
        let mut words = seeds.flat_map(|it| &it.seeds).flatten().map(String::as_str).collect();
        self.compositions().filter(|it| it.0 == place).for_each(|it| it.1.words(&mut words));
        words
    }
}
