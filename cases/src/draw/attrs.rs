//! Drawing attrs, which also give the operands their number and dtypes.

use super::{Drawer, Literals};
use crate::Case;
use fastrand::Rng;
use opsmith_ir::Attrs;
use opsmith_model::{ArgType, Arity, AttrDef, AttrKind, AttrValue, DType, Dims, Fact, FuncRef};
use opsmith_model::{Groups, Shape, Tensor, Type};

const EQUATIONS: [&[&str]; 2] = [
    &["ij->ji", "ii->i", "...ij->...i", "ijk->"],
    &["ij,jk->ik", "bij,bjk->bik", "...ij,...jk->...ik", "i,j->ij", "a...b,b->...a"],
];

/// How often attrs are drawn again before a use is given up.
const REDRAWS: usize = 64;

impl Drawer<'_> {
    /// A use with all its attrs, and operands of unknown rank.
    pub(super) fn unshaped(&mut self) -> Case {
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

    /// While the rule refuses the attrs, redraws them from the numbers in their conditions.
    pub(super) fn meet_conditions(&mut self, case: &mut Case) -> Option<()> {
        if case.infer(self.def).is_ok() {
            return Some(());
        }
        let mut pools: Vec<_> = self.def.attrs.iter().map(|it| (it, self.suggested(it))).collect();
        pools.retain(|(_, pool)| !pool.is_empty());
        (0..REDRAWS).take_while(|_| !pools.is_empty()).find_map(|_| {
            // Some stay as they are, as their own conditions may hold already.
            for (attr, pool) in &pools {
                if self.rng.bool() {
                    case.attrs.set(attr.name.clone(), self.pick(pool));
                }
            }
            case.infer(self.def).ok().map(drop)
        })
    }

    fn suggested(&self, attr: &AttrDef) -> Vec<AttrValue> {
        let literals = Literals::of_attr(self.def, &attr.name);
        let floats_vary = self.style.varies_floats || attr.default.is_none();
        match attr.kind {
            _ if attr.list || self.def.derivations(attr).next().is_some() => Vec::new(),
            AttrKind::Int => literals.ints().map(Into::into).collect(),
            AttrKind::Float | AttrKind::Double if floats_vary => {
                literals.floats().map(|it| f64::from(it).into()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn attr(&mut self, attr: &AttrDef) -> AttrValue {
        let sizes_a_group = self.def.derivations(attr).next().is_some();
        let least = attr.minimum.unwrap_or(0).max(0) as usize;
        // Free text and functions name things outside the use, so they keep their defaults.
        let is_free = match attr.kind {
            AttrKind::String => attr.choices.is_empty(),
            AttrKind::Float => !self.style.varies_floats,
            kind => kind == AttrKind::Func,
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
                let allowed = |dtype: &DType| attr.dtypes.is_empty() || attr.dtypes.contains(dtype);
                let usual: Vec<_> = self.style.dtypes.iter().copied().filter(allowed).collect();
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
            AttrKind::Float | AttrKind::Double if self.style.varies_floats => {
                self.pick(&[0.25, 0.75, 1.5, 2.0, -0.5]).into()
            }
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
