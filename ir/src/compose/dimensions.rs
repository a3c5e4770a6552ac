//! Dimensions as values: constants where they are known, and ops where only the run knows them.

use super::number::{Form, Number};
use super::{Composer, Term};
use crate::{Attrs, ValueId};
use opsmith_model::body::Binary;
use opsmith_model::compose::Helper;
use opsmith_model::rule::position;
use opsmith_model::{DType, Expr, Result, Shape, bail};

impl Composer<'_> {
    pub(super) fn helper(&mut self, helper: Helper, args: &[Term]) -> Result<Term> {
        match (helper, args) {
            (Helper::Shape, [x]) => self.dims(x),
            (Helper::Rank, [x]) => self.rank(x),
            (Helper::Size, [x]) => self.size(x),
            (Helper::Broadcast, [first, rest @ ..]) => {
                rest.iter().try_fold(self.dims(first)?, |all, it| self.broadcast(all, it))
            }
            (Helper::Unbroadcast, [g, x]) => {
                let (g, x) = (self.tensor(g, None)?, self.tensor(x, None)?);
                self.unbroadcast(g, x).map(Into::into)
            }
            (Helper::Unreduce, [y, x, axes]) => self.unreduce(y, x, axes).map(Into::into),
            (Helper::IsZero, [g]) => Ok(Term::Attr(matches!(g, Term::Zero(_)).into())),
            _ => bail!("`{helper:?}` has the wrong number of arguments"),
        }
    }

    /// The size, or after `..` the sizes, that an input's pattern calls `name`.
    pub(super) fn dimension(&mut self, name: &str) -> Result<Option<Term>> {
        let facts = self.graph.facts(self.operands)?;
        let rule = self.bound.shape_context(self.def, &facts);
        let mut found = None;
        for (input, range) in self.def.inputs.iter().zip(self.bound.operand_groups.ranges()) {
            let items = rule.items(input)?.filter(|_| !range.is_empty()).unwrap_or_default();
            let is_it = |item: &Expr| matches!(item.unspread(), Expr::Name(it) if it == name);
            let Some(at) = items.iter().position(is_it) else { continue };
            let is_spread = |item: &Expr| matches!(item, Expr::Spread(_));
            let (dims, after) =
                (self.dims(&self.operands[range.start].into())?, items.len() - at - 1);
            let term = match (is_spread(&items[at]), items[..at].iter().any(is_spread)) {
                (true, _) => self.trimmed(dims, at, after)?,
                (_, true) => self.index(&dims, (-1 - after as i64).into())?,
                _ => self.index(&dims, (at as i64).into())?,
            };
            if term.int().is_some() || matches!(term, Term::List(_)) {
                return Ok(Some(term));
            }
            found.get_or_insert(term);
        }
        Ok(found)
    }

    /// The shape of a tensor. Dimensions stand for themselves.
    pub(super) fn dims(&mut self, x: &Term) -> Result<Term> {
        let (Term::Tensor(x) | Term::Zero(x)) = *x else { return Ok(x.clone()) };
        match self.graph.ty(x)?.shape().known() {
            Some(sizes) => Ok(sizes.into_iter().collect()),
            None => self.stock("Shape", [x.into()]).map(Term::Dims),
        }
    }

    /// An `i32` scalar or vector as a number or as dimensions.
    fn loose(&self, value: ValueId) -> Result<Term> {
        let fact = self.graph.fact(value)?;
        Ok(match (Shape(fact.ints.clone()).known(), fact.ty.shape().rank()) {
            (Some(ints), Some(0)) => ints[0].into(),
            (None, Some(0)) => Number::new(Form::Counted(value))?.into(),
            (Some(ints), _) => ints.into_iter().collect(),
            (None, _) => Term::Dims(value),
        })
    }

    fn rank(&mut self, x: &Term) -> Result<Term> {
        let rank = match x {
            Term::List(dims) => return Ok((dims.len() as i64).into()),
            Term::Dims(dims) => self.stock("Size", [(*dims).into()])?,
            _ => self.stock("Rank", [x.clone()])?,
        };
        self.loose(rank)
    }

    fn size(&mut self, x: &Term) -> Result<Term> {
        match self.dims(x)? {
            Term::List(dims) => dims
                .iter()
                .try_fold(1.into(), |all, dim| self.combine(Binary::Mul, all, dim.clone())),
            dims => self.stock("Prod", [dims, 0.into()]).and_then(|size| self.loose(size)),
        }
    }

    pub(super) fn broadcast(&mut self, all: Term, x: &Term) -> Result<Term> {
        let dims = self.dims(x)?;
        self.stock("BroadcastArgs", [all, dims]).and_then(|both| self.loose(both))
    }

    /// One member of a list, or one row of a tensor.
    pub(super) fn index(&mut self, list: &Term, index: Term) -> Result<Term> {
        if let (Term::List(items), Some(index)) = (list, index.int()) {
            return Ok(items[position(index, items.len())?].clone());
        }
        let next = self.combine(Binary::Add, index.clone(), 1.into())?;
        let row = self.slice(list.clone(), [index, next], "shrink_axis_mask", 1)?;
        let is_dimension = self.forced([list]).is_none() && self.dtype(row)? == DType::I32;
        if is_dimension { self.loose(row) } else { Ok(row.into()) }
    }

    /// Dimensions without so many of the first, and of the last.
    fn trimmed(&mut self, dims: Term, before: usize, after: usize) -> Result<Term> {
        match dims {
            _ if before + after == 0 => Ok(dims),
            Term::List(dims) => Ok(Term::List(dims[before..dims.len() - after].into())),
            _ => {
                let bounds = [before as i64, -(after as i64)].map(Term::from);
                let rest = self.slice(dims, bounds, "end_mask", (after == 0).into())?;
                self.loose(rest)
            }
        }
    }

    fn slice(
        &mut self,
        rows: Term,
        bounds: [Term; 2],
        mask: &'static str,
        bits: i64,
    ) -> Result<ValueId> {
        let mut attrs = Attrs::default();
        attrs.set(mask, bits);
        let [begin, end] = bounds.map(|bound| Term::from_iter([bound]));
        self.stock_with("StridedSlice", [rows, begin, end, Term::from_iter([1])], attrs)
    }

    /// The list of these items, each with whether it is spread.
    pub(super) fn joined(&mut self, parts: Vec<(Term, bool)>) -> Result<Term> {
        let (mut pieces, mut items) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                (item, false) => items.push(item),
                (Term::List(members), _) => items.extend_from_slice(&members),
                (vector, _) => pieces.extend([Term::from_iter(items.drain(..)), vector]),
            }
        }
        if pieces.is_empty() {
            return Term::bounded_list(items);
        }
        pieces.push(Term::from_iter(items));
        pieces.retain(|piece| !matches!(piece, Term::List(items) if items.is_empty()));
        let is_loose = self.forced(&pieces).is_none();
        let vector = match <[_; 1]>::try_from(pieces) {
            Ok([only]) => return Ok(only),
            Err(pieces) => self.stock("ConcatV2", [Term::from_iter(pieces), 0.into()])?,
        };
        if is_loose && self.dtype(vector)? == DType::I32 {
            self.loose(vector)
        } else {
            Ok(vector.into())
        }
    }

    /// Sums `g` down to the shape of `x`, which broadcasts to its own.
    pub(super) fn unbroadcast(&mut self, g: ValueId, x: ValueId) -> Result<ValueId> {
        self.unbroadcast_from(g, x, &[g])
    }

    /// Like [`Composer::unbroadcast`], where `x` and the `others` broadcast to the shape of `g`.
    pub(super) fn unbroadcast_from(
        &mut self,
        g: ValueId,
        x: ValueId,
        others: &[ValueId],
    ) -> Result<ValueId> {
        let shape = |value: &ValueId| self.graph.ty(*value).map(|ty| ty.shape().clone());
        let others = others.iter().map(shape).collect::<Result<Vec<_>>>()?;
        let axes = match repeated_axes(&shape(&x)?, &shape(&g)?, &others) {
            Some(axes) if axes.is_empty() => return Ok(g),
            Some(axes) => Term::from_iter(axes),
            None => {
                let shapes = [self.dims(&x.into())?, self.dims(&g.into())?];
                let both = self.apply(
                    &self.stock_op("BroadcastGradientArgs")?,
                    &shapes,
                    Attrs::default(),
                )?;
                self.index(&both, 0.into())?
            }
        };
        let sum = self.stock("Sum", [g.into(), axes])?;
        self.reshaped_like(sum, x)
    }

    pub(super) fn reshaped_like(&mut self, value: ValueId, like: ValueId) -> Result<ValueId> {
        let known = self.graph.ty(like)?.shape().known();
        if known.is_some() && known == self.graph.ty(value)?.shape().known() {
            return Ok(value);
        }
        let dims = self.dims(&like.into())?;
        self.stock("Reshape", [value.into(), dims])
    }

    fn unreduce(&mut self, y: &Term, x: &Term, axes: &Term) -> Result<ValueId> {
        let (mut y, axes) = (self.tensor(y, None)?, self.tensor(axes, None)?);
        let (rank, found) = (self.rank(x)?, self.graph.ty(y)?.shape().rank());
        let known = Shape(self.graph.fact(axes)?.ints.clone()).known().zip(rank.int());
        if found.is_some() && found == rank.int().map(|rank| rank as usize) {
            return Ok(y);
        }
        if let Some(((axes, rank), _)) = known.zip(found) {
            let axes = axes.iter().map(|&axis| position(axis, rank as usize));
            for axis in axes.collect::<Result<std::collections::BTreeSet<_>>>()? {
                y = self.stock("ExpandDims", [y.into(), (axis as i64).into()])?;
            }
            return Ok(y);
        }
        let axes = self.stock("FloorMod", [axes.into(), rank])?;
        let axes = self.stock("Reshape", [axes.into(), Term::from_iter([-1, 1])])?;
        let count = self.size(&axes.into())?;
        let ones = self.stock("Fill", [Term::from_iter([count]), 1.into()])?;
        let dims = self.dims(x)?;
        let kept = self.stock("TensorScatterUpdate", [dims, axes.into(), ones.into()])?;
        self.stock("Reshape", [y.into(), kept.into()])
    }
}

/// The axes of `whole` along which `part` is repeated to meet `others`, if that is known.
fn repeated_axes(part: &Shape, whole: &Shape, others: &[Shape]) -> Option<Vec<i64>> {
    if others.iter().all(|other| other.rank() == Some(0)) {
        return Some(Vec::new());
    }
    let (part, whole) = (part.dims()?, whole.dims()?);
    let mut axes = Vec::new();
    for (back, &size) in whole.iter().rev().enumerate() {
        let is_single = |other: &Shape| {
            other
                .dims()
                .is_some_and(|dims| dims.iter().rev().nth(back).is_none_or(|&it| it == Some(1)))
        };
        match part.iter().rev().nth(back) {
            Some(Some(1)) if size == Some(1) => {}
            None | Some(Some(1)) => axes.push((whole.len() - 1 - back) as i64),
            Some(None) if !others.iter().all(is_single) => return None,
            Some(_) => {}
        }
    }
    axes.reverse();
    Some(axes)
}
