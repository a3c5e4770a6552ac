//! Which axes of two tensors are the rows, the depth and the columns of their product.

use crate::axes::{Axis, collapse};
use opsmith_model::{DType, Error, Result, Shape, Tensor, bail};

/// The positions of the operands and the result among strides. In a batch, the fourth counts the
/// right operand's matrices.
pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;
pub const RESULT: usize = 2;
pub const PACKED: usize = 3;

const ENOUGH_COLUMNS: usize = 32;

/// One of the three loops of a product of matrices.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub len: usize,
    pub strides: [usize; 3],
}

/// A sum of products over labelled axes, as in Einstein's notation, that can run as products of
/// matrices with no tensor rearranged.
#[derive(Clone, Debug)]
pub struct Contraction {
    sizes: Vec<usize>,
    labels: [Vec<usize>; 3],
    pub(super) batch: Vec<Axis>,
    pub(super) m: Loop,
    pub(super) k: Loop,
    pub(super) n: Loop,
}

impl Contraction {
    /// `labels` has one for each axis of the left operand, the right one and the result, and a label
    /// is a position in `sizes`. `None` if a tensor would have to be rearranged.
    pub fn new(sizes: Vec<usize>, labels: [Vec<usize>; 3]) -> Option<Self> {
        let [left, right, result] = &labels;
        let mut order = result.clone();
        for label in left.iter().chain(right) {
            if !order.contains(label) {
                order.push(*label);
            }
        }
        let is_diagonal = (0..result.len())
            .any(|at| sizes[result[at]] != 1 && result[..at].contains(&result[at]));
        let strides = labels.each_ref().map(|labels| strides(&sizes, labels, &order));
        let shape: Vec<_> = order.iter().map(|&label| sizes[label]).collect();
        let mut axes = collapse(&shape, &strides);
        let as_loop = |Axis { len, strides }| Loop {
            len,
            strides: [LEFT, RIGHT, RESULT].map(|tensor| strides[tensor] as usize),
        };

        let k = axes.pop_if(|it| it.strides[RESULT] == 0).map(as_loop);
        let n = axes.pop_if(|it| it.strides[LEFT] == 0 && it.strides[RESULT] == 1).map(as_loop);
        let n = n.unwrap_or(Loop { len: 1, strides: [0, 1, 1] });
        let row = if n.strides[RIGHT] == 1 { n.len.max(1) } else { 1 };
        let k = k.unwrap_or(Loop { len: 1, strides: [1, row, 0] });
        let are_rows = |&at: &usize| {
            let strides = &axes[at].strides;
            strides[RIGHT] == 0 && (k.strides[LEFT] == 1 || strides[LEFT] == 1)
        };
        let m = (0..axes.len()).filter(are_rows).max_by_key(|&at| axes[at].len);
        let m = m.map(|at| as_loop(axes.remove(at)));
        let m = m.unwrap_or(Loop { len: 1, strides: [k.len, 0, n.len] });

        let mut matrices = 1;
        for axis in axes.iter_mut().rev() {
            let is_right = axis.strides[RIGHT] != 0;
            axis.strides.push(if is_right { matrices as isize } else { 0 });
            matrices *= if is_right { axis.len } else { 1 };
        }
        let has_lines =
            |across: Loop, tensor| k.strides[tensor] == 1 || across.strides[tensor] == 1;
        let is_product = axes.iter().all(|it| it.strides[RESULT] != 0)
            && !is_diagonal
            && has_lines(m, LEFT)
            && has_lines(n, RIGHT)
            && k.strides[LEFT].min(k.strides[RIGHT]) > 0
            && m.strides[LEFT].max(usize::from(m.len == 1)) > 0
            && n.strides[RIGHT] > 0;
        is_product.then_some(Self { sizes, labels, batch: axes, m, k, n })
    }

    /// The product of the matrices in the last two dimensions of shapes `a` and `b`, each
    /// transposed first if so flagged. The other dimensions broadcast.
    pub fn of_matrices(a: &[usize], b: &[usize], transposed: [bool; 2]) -> Result<Self> {
        let ((a_batch, [m, k]), (b_batch, [b_rows, n])) =
            (split_shape(a, transposed[0])?, split_shape(b, transposed[1])?);
        let refusal =
            || Error::invalid(format!("matrices of shapes {a:?} and {b:?} cannot be multiplied"));
        let batch = Shape::of(a_batch).broadcast(&Shape::of(b_batch)).and_then(|it| it.sizes());
        let batch = batch.filter(|_| k == b_rows).ok_or_else(refusal)?;
        let sizes = [&batch[..], &[m, k, n, 1]].concat();
        let [rows, depth, columns, unit] = [0, 1, 2, 3].map(|at| batch.len() + at);
        let label = |own: &[usize], mut matrix: [usize; 2], transposed: bool| {
            matrix.rotate_left(transposed.into());
            let labels = (batch.len() - own.len()..).zip(own);
            let labels =
                labels.map(|(label, &size)| if size == sizes[label] { label } else { unit });
            labels.chain(matrix).collect()
        };
        let labels = [
            label(a_batch, [rows, depth], transposed[0]),
            label(b_batch, [depth, columns], transposed[1]),
            label(&batch, [rows, columns], false),
        ];
        Tensor::checked_len(DType::U8, &[&batch[..], &[m, n]].concat())?;
        Self::new(sizes, labels).ok_or_else(refusal)
    }

    /// A product for each group, whose right matrices lie side by side, as do their results.
    pub(super) fn of_groups(groups: usize, [m, k, n]: [usize; 3]) -> Self {
        let group = Axis { len: groups, strides: vec![0, n as isize, n as isize, 1] };
        Self {
            sizes: vec![groups, m, k, n],
            labels: [vec![0, 1, 2], vec![2, 0, 3], vec![1, 0, 3]],
            batch: Vec::from_iter((groups > 1).then_some(group)),
            m: Loop { len: m, strides: [k, 0, groups * n] },
            k: Loop { len: k, strides: [1, groups * n.max(1), 0] },
            n: Loop { len: n, strides: [0, 1, 1] },
        }
    }

    /// The same sums, with the axes of each tensor in the order that `rearrange` leaves its labels.
    /// `None` where that needs a copy, or leaves a matrix too few columns to fill vectors.
    pub fn rearranged(&self, rearrange: impl FnOnce(&mut [Vec<usize>; 3])) -> Option<Self> {
        let mut labels = self.labels.clone();
        rearrange(&mut labels);
        Self::new(self.sizes.clone(), labels)
            .filter(|it| it.columns() >= self.columns().min(ENOUGH_COLUMNS))
    }

    /// The columns of a matrix of results: 1, unless the last axis is the right operand's alone.
    pub fn columns(&self) -> usize {
        self.n.len
    }

    pub(super) fn shapes(&self) -> [Vec<usize>; 3] {
        self.labels.each_ref().map(|labels| labels.iter().map(|&it| self.sizes[it]).collect())
    }

    pub(super) fn matrices(&self) -> usize {
        self.batch.iter().map(|axis| axis.len).product()
    }
}

/// A tensor's step for each label in `order`: 0 only for one that it lacks.
fn strides(sizes: &[usize], labels: &[usize], order: &[usize]) -> Vec<isize> {
    let (mut strides, mut step) = (vec![0isize; sizes.len()], 1isize);
    for &label in labels.iter().rev() {
        strides[label] = strides[label].wrapping_add(step);
        step = step.wrapping_mul(sizes[label].max(1) as isize);
    }
    order.iter().map(|&label| strides[label]).collect()
}

/// The batch dimensions of an operand, and the rows and columns of its matrices as they are used.
fn split_shape(shape: &[usize], transposed: bool) -> Result<(&[usize], [usize; 2])> {
    let Some((batch, &[rows, columns])) = shape.split_last_chunk() else {
        bail!("a matrix has at least two dimensions, but the shape is {shape:?}")
    };
    Ok((batch, if transposed { [columns, rows] } else { [rows, columns] }))
}
