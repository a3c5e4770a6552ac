//! One use of an op, with its elements.

use crate::array::{Array, DTYPES};
use fastrand::Rng;
use opsmith_cases::Case;
use opsmith_ir::{Attrs, Call, DType, Definition, Fact, Handle, Tensor};
use opsmith_model::words::commas;
use opsmith_model::{ArgDef, ArgType, AttrKind, AttrValue, Groups, Side, Trait};
use std::fmt;

/// Whether the op is one on plain tensors.
pub fn can_draw(def: &Definition) -> bool {
    let is_plain = |arg: &ArgDef| match arg.ty {
        ArgType::Fixed(dtype) => DTYPES.contains(&dtype),
        ArgType::Constraint(_) => false,
        _ => !arg.is_ref,
    };
    def.inputs.iter().chain(&def.outputs).all(is_plain)
        && def.attrs.iter().all(|attr| attr.kind != AttrKind::Func)
        && def.regions.is_empty()
        && def.successors.is_empty()
        && !def.has(Trait::Placeholder)
}

/// What the elements of a trial are like.
#[derive(Clone, Copy, PartialEq)]
pub enum Elements {
    /// Between two bounds, and so with no ties. Most functions are smooth there.
    Between(f64, f64),
    /// Few, with many ties and zeros.
    Whole,
    /// Among others: NaN, infinities, both zeros, and the ends of integer types.
    Special,
}

impl Elements {
    /// Each function is defined throughout one of these.
    pub const SMOOTH: [Self; 3] =
        [Self::Between(0.1, 0.9), Self::Between(-3.0, 3.0), Self::Between(1.1, 4.0)];

    pub fn draw(rng: &mut Rng) -> Self {
        [Self::SMOOTH[rng.usize(..3)], Self::Whole, Self::Special][rng.usize(..3)]
    }

    fn one(self, dtype: DType, rng: &mut Rng) -> f64 {
        const FLOATS: [f64; 7] = [f64::NAN, f64::INFINITY, -f64::INFINITY, 0.0, -0.0, 30.0, -30.0];
        match self {
            Self::Special if rng.u8(..4) == 0 => match dtype.is_float() {
                true => FLOATS[rng.usize(..FLOATS.len())],
                false => [f64::MIN, f64::MAX, -1.0][rng.usize(..3)],
            },
            Self::Between(least, most) if dtype.is_float() => least + (most - least) * rng.f64(),
            Self::Between(least, most) => rng.i32(least as i32..=most.ceil() as i32).into(),
            _ => rng.i32(-2..=3).into(),
        }
    }
}

#[derive(Clone)]
pub struct Trial {
    pub def: Definition,
    pub attrs: Attrs,
    pub groups: Groups,
    pub operands: Vec<Array>,
    elements: Elements,
    /// Decides all else that is left to chance, so that shrinking keeps it.
    seed: u64,
}

impl Trial {
    /// `None` if an operand has a dtype that cannot be drawn.
    pub fn new(def: &Definition, case: &Case, elements: Elements, rng: &mut Rng) -> Option<Self> {
        // Where integers may size the results, a huge one would only fill the memory.
        let results = case.infer(def).unwrap_or_default();
        let is_sized = results.iter().all(|it| it.ty.shape().sizes().is_some());
        let mut operand = |fact: &Fact| {
            let dtype = fact.ty.dtype().filter(|it| DTYPES.contains(it))?;
            let shape = fact.ty.shape().sizes()?;
            let is_tame = dtype.is_int() && (!is_sized || shape.is_empty());
            let elements = match elements {
                Elements::Special if is_tame => Elements::Whole,
                _ => elements,
            };
            let is_free = elements == Elements::Special && !def.shapes_read_values();
            // Round numbers would too often lie just on a jump.
            let nudge = if elements == Elements::Whole { 1.0 } else { 1.0 + rng.f64() / 16.0 };
            let known = |at: usize| match &fact.ints {
                Some(ints) => ints[at].map(|int| int as f64),
                None => fact.real.map(|real| real.0 * nudge),
            };
            Some(Array::from_fn(dtype, &shape, |at| {
                known(at).filter(|_| !is_free).unwrap_or_else(|| elements.one(dtype, rng))
            }))
        };
        let operands = case.operands.iter().map(&mut operand).collect::<Option<_>>()?;
        let (def, attrs, groups) = (def.clone(), case.attrs.clone(), case.groups.clone());
        Some(Self { def, attrs, groups, operands, elements, seed: rng.u64(..) })
    }

    /// Whether its elements and attrs leave room for finite differences.
    pub fn is_smooth(&self) -> bool {
        let is_finite =
            |value: &AttrValue| !matches!(value, AttrValue::Float(it) if !it.0.is_finite());
        matches!(self.elements, Elements::Between(..))
            && self.attrs.iter().all(|it| is_finite(it.1))
    }

    /// Whether it has operands, but no element in any.
    pub fn is_empty(&self) -> bool {
        !self.operands.is_empty() && self.tensors().all(|it| it.is_empty())
    }

    pub fn rng(&self) -> Rng {
        Rng::with_seed(self.seed)
    }

    /// The op on these stand-ins for its operands.
    pub fn call<H: Handle>(&self, operands: impl IntoIterator<Item = H>) -> Call<H> {
        let mut call = self.def.call();
        call.operands.extend(operands);
        (call.attrs, call.groups) = (self.attrs.clone(), self.groups.clone());
        call
    }

    pub fn tensors(&self) -> impl Iterator<Item = Tensor> {
        self.operands.iter().map(Array::to_tensor)
    }

    /// The name of an operand, as a node or a file can have it: `x`, `values_2`.
    pub fn name(&self, position: usize) -> String {
        let name = self.def.value_name(Side::Input, &self.groups, position);
        file_name(name.trim_matches(['`', ']']))
    }
}

pub fn file_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
}

/// A line for each operand, and one for the attrs that the operands do not imply.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, tensor) in self.tensors().enumerate() {
            write!(f, "\n  {} = {tensor:?}", self.name(position))?;
        }
        let is_implied = |name| {
            let ways = self.def.attr(name).into_iter().flat_map(|it| self.def.derivations(it));
            ways.take(1).any(|it| it.side == Side::Input)
        };
        let given = self.attrs.iter().filter(|(name, _)| !is_implied(name));
        match commas(given.map(|(name, value)| format!("{name} = {value}"))) {
            attrs if attrs.is_empty() => Ok(()),
            attrs => write!(f, "\n  {attrs}"),
        }
    }
}
