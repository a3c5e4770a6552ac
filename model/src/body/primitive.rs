//! The operations that bodies are made of.

use crate::Infix;

macro_rules! primitives {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $(= $call:literal)?,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every primitive of this arity.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Those that a body calls by name.
            pub(crate) const FUNCTIONS: &[(&str, Self)] = &[$($(($call, Self::$variant),)?)*];

            /// The one that a body calls by this name.
            pub fn named(name: &str) -> Option<Self> {
                Self::FUNCTIONS.iter().find(|it| it.0 == name).map(|it| it.1)
            }
        }
    };
}

primitives! {
    /// A primitive of one operand. Its result has the operand's dtype.
    Unary {
        /// `-x`; integers wrap.
        Neg,
        /// `!x` of a `bool`.
        Not,
        /// The magnitude; integers wrap.
        Abs = "abs",
        /// The nearest whole number at or below.
        Floor = "floor",
        /// The nearest whole number at or above.
        Ceil = "ceil",
        /// The nearest whole number, with ties to even.
        Round = "round",
        /// The square root.
        Sqrt = "sqrt",
        /// `e` to this power.
        Exp = "exp",
        /// `exp(x) - 1`, accurate near 0.
        Expm1 = "expm1",
        /// The natural logarithm.
        Log = "log",
        /// `log(1 + x)`, accurate near 0.
        Log1p = "log1p",
        /// The hyperbolic tangent.
        Tanh = "tanh",
        /// `1 / (1 + exp(-x))`.
        Sigmoid = "sigmoid",
        /// The error function.
        Erf = "erf",
        /// `1 - erf(x)`, accurate for large `x`.
        Erfc = "erfc",
        /// The sine.
        Sin = "sin",
        /// The cosine.
        Cos = "cos",
        /// The tangent.
        Tan = "tan",
        /// The inverse sine.
        Asin = "asin",
        /// The inverse cosine.
        Acos = "acos",
        /// The inverse tangent.
        Atan = "atan",
        /// The hyperbolic sine.
        Sinh = "sinh",
        /// The hyperbolic cosine.
        Cosh = "cosh",
        /// The inverse hyperbolic sine.
        Asinh = "asinh",
        /// The inverse hyperbolic cosine.
        Acosh = "acosh",
        /// The inverse hyperbolic tangent.
        Atanh = "atanh",
        /// The logarithm of the magnitude of the gamma function.
        Lgamma = "lgamma",
    }
}

primitives! {
    /// A primitive of two operands of one dtype. A comparison gives `bool`, the others that dtype.
    Binary {
        /// `x + y`; integers wrap.
        Add,
        /// `x - y`; integers wrap.
        Sub,
        /// `x * y`; integers wrap.
        Mul,
        /// `x / y`. Integers round towards zero, and a zero divisor is an error.
        Div,
        /// `x % y`, with the sign of `x`. An integer zero divisor is an error.
        Rem,
        /// The smaller operand; NaN if either is.
        Min = "min",
        /// The larger operand; NaN if either is.
        Max = "max",
        /// `x` to the power `y`. A negative integer exponent is an error.
        Pow = "pow",
        /// The angle of the point whose ordinate is the first operand, and abscissa the second.
        Atan2 = "atan2",
        /// The bits that are set in both integers.
        BitAnd = "bit_and",
        /// The bits that are set in either integer.
        BitOr = "bit_or",
        /// The bits that are set in just one integer.
        BitXor = "bit_xor",
        /// `x << y`, where `y` is first moved to at least 0 and below the integer's width.
        ShiftLeft = "shift_left",
        /// `x >> y`, with `y` moved likewise. The sign stays.
        ShiftRight = "shift_right",
        /// `x == y`
        Eq,
        /// `x != y`
        Ne,
        /// `x < y`
        Lt,
        /// `x <= y`
        Le,
        /// `x > y`
        Gt,
        /// `x >= y`
        Ge,
        /// `x && y` of `bool`s. Both are evaluated.
        And,
        /// `x || y` of `bool`s. Both are evaluated.
        Or,
    }
}

impl Unary {
    /// Whether only floats have this operation.
    pub fn needs_float(self) -> bool {
        !matches!(self, Self::Neg | Self::Not | Self::Abs | Self::Floor | Self::Ceil | Self::Round)
    }
}

impl Binary {
    /// Whether only integers have this operation.
    pub fn needs_int(self) -> bool {
        matches!(
            self,
            Self::BitAnd | Self::BitOr | Self::BitXor | Self::ShiftLeft | Self::ShiftRight
        )
    }

    /// Whether it compares its operands.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

impl From<Infix> for Binary {
    fn from(operator: Infix) -> Self {
        match operator {
            Infix::Or => Self::Or,
            Infix::And => Self::And,
            Infix::Eq => Self::Eq,
            Infix::Ne => Self::Ne,
            Infix::Le => Self::Le,
            Infix::Lt => Self::Lt,
            Infix::Ge => Self::Ge,
            Infix::Gt => Self::Gt,
            Infix::Add => Self::Add,
            Infix::Sub => Self::Sub,
            Infix::Mul => Self::Mul,
            Infix::Div => Self::Div,
            Infix::Rem => Self::Rem,
        }
    }
}
