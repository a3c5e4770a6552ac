//! Seeded uses of any op.
//!
//! A use starts with nothing known of its operands, and learns one rank, size or element at a
//! time, each of which the op's own rule must accept. So no op needs a generator of its own.

use super::case::Case;
use fastrand::Rng;
use opsmith_ir::{Attrs, Definition};
use opsmith_model::{ArgType, Arity, AttrDef, AttrKind, AttrValue, DType, Dims, Fact, FuncRef};
use opsmith_model::{Groups, Real, Shape, Tensor, Type};
use std::hash::{DefaultHasher, Hash, Hasher};

const MAX_RANK: usize = 6;
const MAX_SIZE: i64 = 24;
/// The most elements of an integer operand that are drawn.
const MAX_ELEMENTS: usize = 12;
const EQUATIONS: [&[&str]; 2] = [
    &["ij->ji", "ii->i", "...ij->...i", "ijk->"],
    &["ij,jk->ik", "bij,bjk->bik", "...ij,...jk->...ik", "i,j->ij", "a...b,b->...a"],
];

pub struct Drawer<'a> {
    def: &'a Definition,
    rng: Rng,
    /// The rank that operands have where the rule leaves it open, so that they tend to fit.
    rank: usize,
    /// The length of lists and groups, likewise.
    len: usize,
    /// The size of most axes, in the uses that have a usual one.
    size: Option<i64>,
}

impl<'a> Drawer<'a> {
    pub fn new(def: &'a Definition, seed: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        (&def.name, seed).hash(&mut hasher);
        Self { def, rng: Rng::with_seed(hasher.finish()), rank: 0, len: 0, size: None }
    }

    /// A concrete use that the rule accepts; `None` at a dead end.
    pub fn case(&mut self) -> Option<Case> {
        self.rank = self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5]);
        self.len = self.pick(&[1, 1, 2, 2, 3]);
        self.size = self.pick(&[None, None, None, Some(2), Some(4)]);
        let mut case = self.unshaped();
        case.infer(self.def).ok()?;
        for operand in 0..case.operands.len() {
            self.learn_shape(&mut case, operand)?;
            self.learn_elements(&mut case, operand)?;
        }
        Some(case)
    }

    /// The use with one operand changed, whatever the rule says of that.
    pub fn mutated(&mut self, case: &Case) -> Case {
        let mut case = case.clone();
        let Some(operand) = self.rng.choice(&mut case.operands) else { return case };
        let mut dims = operand.ty.shape().0.clone().unwrap_or_default();
        let (axis, size) = (self.rng.usize(..dims.len().max(1)), Some(self.rng.i64(0..5)));
        match (self.rng.u8(..4), &mut operand.ints) {
            (0, Some(ints)) if !ints.is_empty() => {
                let least = least_element(operand.ty.dtype(), -4);
                *self.rng.choice(ints).expect("there are some") = Some(self.rng.i64(least..6));
                return case;
            }
            (0 | 1, _) if !dims.is_empty() => dims[axis] = size,
            (2, _) if !dims.is_empty() => drop(dims.remove(axis)),
            _ => dims.insert(axis, self.pick(&[Some(1), size])),
        }
        let old = operand.ints.take();
        reshape(operand, Shape(Some(dims)));
        operand.real = None;
        operand.ints = old
            .zip(drawn_len(operand))
            .map(|(old, len)| old.iter().copied().chain([Some(1)]).cycle().take(len).collect());
        case
    }

    /// The same use, with less known of it.
    pub fn blurred(&mut self, case: &Case) -> Case {
        let mut view = case.clone();
        let share = self.pick(&[0.3, 0.6]);
        for operand in &mut view.operands {
            if self.rng.f32() > share && case.operands.len() > 1 {
                continue;
            }
            let shape = operand.ty.shape().clone();
            let is_shape_vector = shape.rank() == Some(1)
                && matches!(operand.ty.dtype(), Some(DType::I32 | DType::I64));
            operand.real = None;
            match (self.rng.u8(..4), operand.ints.take()) {
                (0, _) => reshape(operand, Shape::UNKNOWN),
                (1, Some(_)) => {}
                (2, Some(ints)) if is_shape_vector => operand.ints = Some(self.some_of(&ints)),
                _ => reshape(operand, Shape(shape.dims().map(|dims| self.some_of(dims)))),
            }
        }
        view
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
            let sizes = [self.size.unwrap_or(drawn)].into_iter().chain(1..=MAX_SIZE).chain([0]);
            self.learn(case, operand, sizes, |it, size| {
                let mut dims = it.ty.shape().0.clone().unwrap_or_default();
                dims[axis] = Some(size);
                reshape(it, Shape(Some(dims)));
            })?;
        }
        Some(())
    }

    fn learn_elements(&mut self, case: &mut Case, operand: usize) -> Option<()> {
        let fact = &mut case.operands[operand];
        let dtype = fact.ty.dtype();
        if dtype == Some(DType::F32) && fact.ty.shape().rank() == Some(0) {
            let reals = [self.pick(&[0.1f32, 0.3, 0.5, 1.0]), 2.7, -0.7];
            return self.learn(case, operand, reals, |it, real| it.real = Some(Real(real.into())));
        }
        let Some(len) = drawn_len(fact) else { return Some(()) };
        fact.ints = Shape::of_rank(len).0;
        let (least, most) = self.pick(&[(0, 0), (0, 1), (1, 2), (1, 4), (0, 4), (-2, 3)]);
        for index in 0..len {
            let drawn = self.rng.i64(least_element(dtype, least)..=most);
            let ints = [drawn].into_iter().chain(0..=MAX_SIZE).chain([least_element(dtype, -1)]);
            self.learn(case, operand, ints, |it, int| {
                it.ints.iter_mut().for_each(|ints| ints[index] = Some(int));
            })?;
        }
        Some(())
    }

    /// A use with all its attrs, and operands of unknown rank.
    fn unshaped(&mut self) -> Case {
        let mut attrs = Attrs::default();
        for attr in &self.def.attrs {
            attrs.set(attr.name.clone(), self.attr(attr));
        }
        self.follow_conventions(&mut attrs);
        let (mut operands, mut groups) = (Vec::new(), Groups::default());
        for input in &self.def.inputs {
            let dtypes = match &input.ty {
                ArgType::Fixed(dtype) => vec![*dtype],
                ArgType::Attr(name) => vec![read(&attrs, name)],
                ArgType::List(name) => read(&attrs, name),
                ArgType::Constraint(_) => vec![DType::F32],
            };
            let count: i64 =
                if let Arity::Counted(name) = &input.arity { read(&attrs, name) } else { 1 };
            let dtypes = dtypes.repeat(count as usize);
            groups.push(dtypes.len());
            operands
                .extend(dtypes.into_iter().map(|it| Fact::from(Type::Tensor(it, Shape::UNKNOWN))));
        }
        Case { attrs, operands, groups }
    }

    fn attr(&mut self, attr: &AttrDef) -> AttrValue {
        let sizes_a_group = self.def.derivations(attr).next().is_some();
        let least = attr.minimum.unwrap_or(0).max(0) as usize;
        // Free text and functions name things outside the use, so they keep their defaults.
        let is_free = match attr.kind {
            AttrKind::String => attr.choices.is_empty(),
            kind => matches!(kind, AttrKind::Func | AttrKind::Float),
        };
        match &attr.default {
            _ if sizes_a_group && attr.kind == AttrKind::Int => (self.len.max(least) as i64).into(),
            _ if attr.list && matches!(attr.kind, AttrKind::Type | AttrKind::Shape) => {
                (0..self.len.max(least)).map(|_| self.item(attr)).collect()
            }
            Some(default) if is_free || (attr.kind != AttrKind::Type && self.rng.bool()) => {
                default.clone()
            }
            _ if attr.list => (0..self.len.max(least)).map(|_| self.item(attr)).collect(),
            _ => self.item(attr),
        }
    }

    fn item(&mut self, attr: &AttrDef) -> AttrValue {
        match attr.kind {
            AttrKind::Type => {
                let usual = [DType::F32, DType::I32, DType::I64, DType::Complex64];
                let allowed = |dtype: &DType| attr.dtypes.is_empty() || attr.dtypes.contains(dtype);
                let usual: Vec<_> = usual.into_iter().filter(allowed).collect();
                match usual[..] {
                    [] => self.pick(&attr.dtypes),
                    [first, ..] if self.rng.bool() => first,
                    _ => self.pick(&usual),
                }
                .into()
            }
            AttrKind::Int => {
                let drawn: i64 = self.pick(&[-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4]);
                attr.minimum
                    .filter(|_| !attr.list)
                    .map_or(drawn, |least| least + drawn.abs())
                    .into()
            }
            AttrKind::String if !attr.choices.is_empty() => {
                self.pick(&attr.choices).as_str().into()
            }
            AttrKind::Shape => {
                let dims: Dims =
                    (0..self.rank).map(|_| self.size.or(Some(self.rng.i64(1..4)))).collect();
                match self.rng.u8(..6) {
                    0 => Shape::UNKNOWN,
                    1 => Shape(Some(self.some_of(&dims))),
                    _ => Shape(Some(dims)),
                }
                .into()
            }
            AttrKind::Tensor => Tensor::vector(vec![0.5f32; self.rank]).into(),
            AttrKind::Bool => self.rng.bool().into(),
            AttrKind::Float | AttrKind::Double => 0.5.into(),
            AttrKind::Func => FuncRef::from("f").into(),
            AttrKind::String | AttrKind::Any => "".into(),
        }
    }

    /// Redraws the attrs that TensorFlow's ops agree on, and that chance would seldom get right.
    fn follow_conventions(&mut self, attrs: &mut Attrs) {
        let text = |name| attrs.get(name).map(AttrValue::to_string).unwrap_or_default();
        let (format, is_explicit) = (text("data_format"), text("padding").contains("EXPLICIT"));
        let has_depth = ["3D", "Volume"].iter().any(|it| self.def.name.contains(it));
        let first = if format.contains("NC") { 2 } else { 1 };
        let spatial = first..first + 2 + usize::from(has_depth);
        let per_axis = |rng: &mut Rng, least: i64| -> Vec<i64> {
            let draw =
                |axis| if spatial.contains(&axis) { least + rng.i64(0..5) / 2 } else { least };
            (0..spatial.len() + 2).map(draw).collect()
        };
        for attr in &self.def.attrs {
            let value = match attr.name.as_str() {
                "strides" | "ksize" | "ksizes" | "dilations" | "rates" if attr.list => {
                    per_axis(&mut self.rng, 1).into_iter().collect()
                }
                "explicit_paddings" if is_explicit => {
                    let (before, after) = (per_axis(&mut self.rng, 0), per_axis(&mut self.rng, 0));
                    before.into_iter().zip(after).flat_map(<[i64; 2]>::from).collect()
                }
                "explicit_paddings" | "padding_list" => AttrValue::List(Vec::new()),
                "equation" => self.pick(EQUATIONS[usize::from(self.len > 1)]).into(),
                _ => continue,
            };
            attrs.set(attr.name.clone(), value);
        }
    }
}

fn read<'a, T: opsmith_model::FromAttr<'a>>(attrs: &'a Attrs, name: &str) -> T {
    T::read(name, attrs.get(name)).expect("a checked definition has the attrs that it names")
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
