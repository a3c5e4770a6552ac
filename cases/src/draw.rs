//! Drawing the operands of a valid use.

mod attrs;
mod literals;
mod variants;

use crate::Case;
use fastrand::Rng;
use literals::{Literals, MAX_LITERAL};
use opsmith_ir::Definition;
use opsmith_model::{DType, Dims, Fact, Real, Shape, Type};

const MAX_RANK: usize = 6;
const MAX_SIZE: i64 = 24;
/// The most elements of an integer operand that are drawn.
const MAX_ELEMENTS: usize = 12;
/// The most elements that a long axis may bring an operand to.
const MAX_STRETCHED: i64 = 2048;

/// What kind of use to draw.
#[derive(Clone, Debug)]
pub struct Style {
    /// The dtypes to choose from, where the op allows them. The first is the likeliest.
    pub dtypes: Vec<DType>,
    /// A size for some axes, mostly last ones, that is far above the usual.
    pub long: Option<i64>,
    /// Whether a float attr that has a default may take other values.
    pub varies_floats: bool,
}

/// Small uses in the commonest dtypes, which is all that a shape rule can tell apart.
impl Default for Style {
    fn default() -> Self {
        let dtypes = vec![DType::F32, DType::I32, DType::I64, DType::Complex64];
        Self { dtypes, long: None, varies_floats: false }
    }
}

/// Draws uses of one op.
pub struct Drawer<'a> {
    style: Style,
    def: &'a Definition,
    rng: Rng,
    literals: Literals,
    /// The rank that operands have where the rule leaves it open, so that they tend to fit.
    rank: usize,
    /// The length of lists and groups, likewise.
    len: usize,
    /// The size of most axes, in the uses that have a usual one.
    size: Option<i64>,
}

impl<'a> Drawer<'a> {
    /// The same generator gives the same uses.
    pub fn new(def: &'a Definition, rng: Rng) -> Self {
        let literals = Literals::of_rule(def);
        Self { style: Style::default(), def, rng, literals, rank: 0, len: 0, size: None }
    }

    /// Draws another kind of use than the default.
    pub fn with_style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// A concrete use that the rule accepts; `None` at a dead end.
    pub fn case(&mut self) -> Option<Case> {
        self.rank = self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5]);
        self.len = self.pick(&[1, 1, 2, 2, 3]);
        self.size = self.pick(&[None, None, None, Some(2), Some(4)]);
        let mut case = self.unshaped();
        self.meet_conditions(&mut case)?;
        for operand in 0..case.operands.len() {
            self.learn_shape(&mut case, operand)?;
            self.learn_elements(&mut case, operand)?;
        }
        Some(case)
    }

    fn some_of(&mut self, dims: &[Option<i64>]) -> Dims {
        dims.iter().map(|dim| dim.filter(|_| self.rng.bool())).collect()
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Takes the first of `choices` that the rule accepts.
    fn learn<T>(
        &self,
        case: &mut Case,
        operand: usize,
        choices: impl IntoIterator<Item = T>,
        set: impl Fn(&mut Fact, T),
    ) -> Option<()> {
        choices.into_iter().find_map(|choice| {
            set(&mut case.operands[operand], choice);
            case.infer(self.def).ok().map(drop)
        })
    }

    fn learn_shape(&mut self, case: &mut Case, operand: usize) -> Option<()> {
        let usual = if self.rng.u8(..4) == 0 { self.rng.usize(..3) } else { self.rank };
        let mut ranks = [0, 1, 2];
        self.rng.shuffle(&mut ranks);
        let ranks = [usual].into_iter().chain(ranks).chain(3..=MAX_RANK);
        self.learn(case, operand, ranks, |it, rank| reshape(it, Shape::of_rank(rank)))?;
        for axis in 0..case.operands[operand].ty.shape().rank()? {
            let drawn =
                if self.rng.u8(..40) == 0 { 0 } else { self.pick(&[1, 1, 2, 3, 3, 4, 5, 6]) };
            let long = self.long_size(case.operands[operand].ty.shape(), axis);
            let sizes = long.into_iter().chain([self.size.unwrap_or(drawn)]).chain(1..=MAX_SIZE);
            let named = self.named_sizes(case.operands[operand].ty.shape());
            let sizes = sizes.chain(named).chain(self.style.long).chain([0]);
            self.learn(case, operand, sizes, |it, size| {
                let mut dims = it.ty.shape().0.clone().unwrap_or_default();
                dims[axis] = Some(size);
                reshape(it, Shape(Some(dims)));
            })?;
        }
        Some(())
    }

    /// The large sizes that the rule suggests, as far as `shape` has room for them.
    fn named_sizes(&mut self, shape: &Shape) -> Vec<i64> {
        let known = shape.dims().into_iter().flatten().flatten();
        let room = known.fold(MAX_LITERAL, |room, &size| room / size.max(1));
        let fits = |size: &i64| (MAX_SIZE + 1..=room).contains(size);
        let mut sizes: Vec<_> = self.literals.ints().filter(fits).collect();
        self.rng.shuffle(&mut sizes);
        sizes
    }

    /// The long size, if this axis is to try it first.
    fn long_size(&mut self, shape: &Shape, axis: usize) -> Option<i64> {
        let (long, dims) = (self.style.long?, shape.dims()?);
        // Each axis that is still to come adds about a factor of 3.
        let len: i64 = dims.iter().map(|dim| dim.unwrap_or(3)).product::<i64>() / 3 * long;
        let chance = if axis + 1 == dims.len() { 0.8 } else { 0.2 };
        (len <= MAX_STRETCHED && self.rng.f32() < chance).then_some(long)
    }

    fn learn_elements(&mut self, case: &mut Case, operand: usize) -> Option<()> {
        let fact = &mut case.operands[operand];
        let dtype = fact.ty.dtype();
        if dtype == Some(DType::F32) && fact.ty.shape().rank() == Some(0) {
            let reals = [self.pick(&[0.1f32, 0.3, 0.5, 1.0]), 2.7, -0.7];
            let reals = reals.into_iter().chain(self.literals.floats());
            return self.learn(case, operand, reals, |it, real| it.real = Some(Real(real.into())));
        }
        let Some(len) = drawn_len(fact) else { return Some(()) };
        fact.ints = Shape::of_rank(len).0;
        let (least, most) = self.pick(&[(0, 0), (0, 1), (1, 2), (1, 4), (0, 4), (-2, 3)]);
        for index in 0..len {
            let drawn = self.rng.i64(least_element(dtype, least)..=most);
            let ints = [drawn].into_iter().chain(0..=MAX_SIZE).chain([least_element(dtype, -1)]);
            let ints = ints.chain(self.literals.ints().map(|it| least_element(dtype, it)));
            self.learn(case, operand, ints, |it, int| {
                it.ints.iter_mut().for_each(|ints| ints[index] = Some(int));
            })?;
        }
        Some(())
    }
}

fn reshape(fact: &mut Fact, new: Shape) {
    if let Type::Tensor(_, shape) = &mut fact.ty {
        *shape = new;
    }
}

/// The number of elements, if this is an operand whose elements are drawn.
fn drawn_len(fact: &Fact) -> Option<usize> {
    let len = fact.ty.shape().element_count()? as usize;
    (fact.ty.dtype()?.is_int() && len <= MAX_ELEMENTS).then_some(len)
}

fn least_element(dtype: Option<DType>, wanted: i64) -> i64 {
    if dtype.is_some_and(|it| DType::SIGNED.contains(&it)) { wanted } else { wanted.max(0) }
}
