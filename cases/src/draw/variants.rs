//! Uses that differ a little from a valid one.

use super::{Drawer, drawn_len, least_element, reshape};
use crate::Case;
use opsmith_model::{AttrValue, DType, Shape, Type};

impl Drawer<'_> {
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

    /// The use with another dtype for one operand, or for all that share its dtype.
    pub fn retyped(&mut self, case: &Case) -> Case {
        let mut case = case.clone();
        let Some(chosen) = self.rng.choice(0..case.operands.len()) else { return case };
        let (old, is_shared) = (case.operands[chosen].ty.dtype(), self.rng.bool());
        let new = self.pick(&[DType::F64, DType::I8, DType::U64, DType::Bool, DType::String]);
        for (at, operand) in case.operands.iter_mut().enumerate() {
            if at == chosen || (is_shared && operand.ty.dtype() == old) {
                *operand = Type::Tensor(new, operand.ty.shape().clone()).into();
            }
        }
        for attr in &self.def.attrs {
            if is_shared && case.attrs.get(&attr.name) == old.map(AttrValue::Type).as_ref() {
                case.attrs.set(attr.name.clone(), new);
            }
        }
        case
    }

    /// The use with one attr left out, or at a value that its author may not have thought of.
    pub fn reconfigured(&mut self, case: &Case) -> Case {
        let mut case = case.clone();
        let own = self.def.attrs.iter().filter(|attr| self.def.derivations(attr).next().is_none());
        let Some(attr) = self.rng.choice(own.collect::<Vec<_>>()) else { return case };
        match case.attrs.get(&attr.name).cloned().and_then(|value| self.odd(value)) {
            Some(odd) => case.attrs.set(attr.name.clone(), odd),
            None => case.attrs.remove(&attr.name),
        }
        case
    }

    fn odd(&mut self, value: AttrValue) -> Option<AttrValue> {
        Some(match value {
            // No huge one: an op may well loop that many times.
            AttrValue::Int(_) => self.pick(&[0, -1, 40, -40, i64::MIN]).into(),
            AttrValue::Float(_) => self.pick(&[0.0, -1.0, f64::INFINITY, f64::NAN]).into(),
            AttrValue::String(_) => "?".into(),
            AttrValue::List(mut items) => {
                let at = self.rng.choice(0..items.len())?;
                match self.rng.u8(..4) {
                    0 => items.truncate(at),
                    1 => items.push(items[at].clone()),
                    _ => items[at] = self.odd(items[at].clone())?,
                }
                AttrValue::List(items)
            }
            _ => return None,
        })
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
}
