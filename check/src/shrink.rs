//! Making a failing trial small and plain, while it still fails.

use crate::array::Array;
use crate::fault::Fault;
use crate::trial::Trial;

/// The most trials that are run to shrink one.
const MAX_ATTEMPTS: usize = 1000;

/// `fails` gives the fault of a trial, if it has one like the first.
pub fn shrink(
    mut failing: (Trial, Fault),
    fails: impl Fn(&Trial) -> Option<Fault>,
) -> (Trial, Fault) {
    let mut attempts = 0..MAX_ATTEMPTS;
    loop {
        let failed = |(trial, _)| fails(&trial).map(|fault| (trial, fault));
        let found = simpler(&failing.0).zip(&mut attempts).find_map(failed);
        match found {
            Some(found) => failing = found,
            None => return failing,
        }
    }
}

/// Trials that are each a step simpler, the boldest first.
fn simpler(trial: &Trial) -> impl Iterator<Item = Trial> {
    let positions = 0..trial.operands.len();
    // Operands often have to change together.
    let groups = [positions.clone()].into_iter().chain(positions.clone().map(|at| at..at + 1));
    let reshaped = groups.flat_map(move |group| {
        let edits = edits(&trial.operands[group.clone()]).into_iter();
        edits.map(move |edit| {
            let mut trial = trial.clone();
            trial.operands[group.clone()].iter_mut().for_each(|operand| edit.apply(operand));
            trial
        })
    });
    let defaults = trial.def.attrs.iter().filter(|it| it.default.is_some() || it.optional);
    let defaults = defaults.filter(|attr| trial.attrs.get(&attr.name).is_some()).map(|attr| {
        let mut trial = trial.clone();
        trial.attrs.remove(&attr.name);
        trial
    });
    let plainer = positions.flat_map(move |at| {
        plainer(&trial.operands[at]).map(move |operand| {
            let mut trial = trial.clone();
            trial.operands[at] = operand;
            trial
        })
    });
    reshaped.chain(defaults).chain(plainer)
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    /// Takes out the axis that has this many after it.
    Drop(usize),
    /// Crops the axis that has this many after it to a size.
    Crop(usize, usize),
    /// Crops every axis of one size to another.
    Resize(usize, usize),
}

/// Each of these makes at least one of the operands smaller.
fn edits(operands: &[Array]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (after, &size) in operands.iter().flat_map(|it| it.shape.iter().rev().enumerate()) {
        let smaller = [1, 2, 3, 5, 9, 17, size / 2, size.saturating_sub(1)].into_iter();
        let smaller = smaller.filter(|smaller| (1..size).contains(smaller));
        let crops = smaller.flat_map(|new| [Edit::Resize(size, new), Edit::Crop(after, new)]);
        for edit in (size > 0).then_some(Edit::Drop(after)).into_iter().chain(crops) {
            if !edits.contains(&edit) {
                edits.push(edit);
            }
        }
    }
    edits
}

impl Edit {
    fn apply(self, operand: &mut Array) {
        for (after, axis) in (0..operand.shape.len()).rev().enumerate() {
            let size = operand.shape[axis];
            match self {
                Self::Drop(it) if it == after && size > 0 => {
                    *operand = operand.cropped(axis, 1);
                    operand.shape.remove(axis);
                }
                Self::Crop(it, new) if it == after && new < size => {
                    *operand = operand.cropped(axis, new)
                }
                Self::Resize(old, new) if old == size => *operand = operand.cropped(axis, new),
                _ => {}
            }
        }
    }
}

/// The operand with all, then a half, then a quarter of its elements made 1, or else rounded.
fn plainer(operand: &Array) -> impl Iterator<Item = Array> {
    let len = operand.values.len();
    let widths = std::iter::successors(Some(len), |&width| (width > 1).then(|| width.div_ceil(2)));
    let ranges = widths.flat_map(move |width| {
        (0..len).step_by(width.max(1)).map(move |start| start..len.min(start + width))
    });
    let ways: [fn(f64) -> f64; 3] = [|_| 1.0, f64::round, |it| (it * 8.0).round() / 8.0];
    ranges.flat_map(move |range| ways.map(|way| (range.clone(), way))).filter_map(|(range, way)| {
        let mut plainer = operand.clone();
        plainer.values[range].iter_mut().for_each(|value| *value = way(*value));
        (plainer.to_tensor() != operand.to_tensor()).then_some(plainer)
    })
}
