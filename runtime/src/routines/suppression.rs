//! Non-maximum suppression: picking the best boxes that do not overlap much.

use super::cast;
use crate::Cpu;
use opsmith_model::{DType, Result, Tensor, ensure};
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

/// The operands that all forms of `NonMaxSuppression` share.
pub(crate) struct Suppression<'a> {
    pub boxes: &'a Tensor,
    pub scores: &'a Tensor,
    pub most: i32,
    /// The greatest overlap, and the score that a box must exceed.
    pub thresholds: [&'a Tensor; 2],
}

/// The [`Suppression`] in the `…Args` of any of its forms.
macro_rules! suppression {
    ($args:ident) => {
        $crate::routines::Suppression {
            boxes: $args.boxes,
            scores: $args.scores,
            most: $args.max_output_size.data()[0],
            thresholds: [$args.iou_threshold, $args.score_threshold],
        }
    };
}

pub(crate) use suppression;

#[derive(PartialEq)]
struct Score(f32);

impl Eq for Score {}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Suppression<'_> {
    /// The index and score of each picked box. With a positive `sigma`, overlaps lower scores.
    pub fn pick(&self, cpu: &Cpu, sigma: f32) -> Result<Vec<(i32, f32)>> {
        let single = |tensor| cast(cpu, tensor, DType::F32)?.typed::<f32>();
        let (boxes, scores) = (single(self.boxes)?, single(self.scores)?);
        let (greatest, least) =
            (single(self.thresholds[0])?.data()[0], single(self.thresholds[1])?.data()[0]);
        ensure!((0.0..=1.0).contains(&greatest), "`iou_threshold` must be from 0 to 1");
        ensure!(self.most >= 0, "`max_output_size` must not be negative");
        ensure!(sigma >= 0.0, "`soft_nms_sigma` must not be negative");

        // Each candidate notes how many picked boxes it has been compared with.
        let candidates = scores.data().iter().zip(0..).filter(|(score, _)| **score > least);
        let mut waiting: BinaryHeap<_> =
            candidates.map(|(&score, at)| (Score(score), Reverse(at), 0)).collect();
        let (boxes, mut picked) = (boxes.data().as_chunks().0, Vec::<(i32, f32)>::new());
        while picked.len() < self.most as usize
            && let Some((Score(score), Reverse(at), compared)) = waiting.pop()
        {
            let lowered = picked[compared..].iter().rev().try_fold(score, |score, &(other, _)| {
                let shared = overlap(boxes[at as usize], boxes[other as usize]);
                match sigma > 0.0 {
                    true => Some(score * (-0.5 / sigma * shared * shared).exp())
                        .filter(|&it| it > least),
                    false => (shared <= greatest).then_some(score),
                }
            });
            match lowered {
                Some(lowered) if lowered == score => picked.push((at, score)),
                Some(lowered) => waiting.push((Score(lowered), Reverse(at), picked.len())),
                None => {}
            }
        }
        Ok(picked)
    }

    /// A vector of `values`, with zeros up to the most boxes if it `is_padded`.
    pub fn listed<T: opsmith_model::Native>(
        &self,
        values: impl ExactSizeIterator<Item = T>,
        is_padded: bool,
    ) -> Result<Tensor<T>> {
        let (len, mut values) =
            (if is_padded { self.most as usize } else { values.len() }, values.fuse());
        Tensor::from_fn([len], |_| values.next().unwrap_or_default())
    }
}

/// The area that two boxes share, over that which they cover. Each is two opposite corners.
fn overlap(a: [f32; 4], b: [f32; 4]) -> f32 {
    let ordered = |[y0, x0, y1, x1]: [f32; 4]| [y0.min(y1), x0.min(x1), y0.max(y1), x0.max(x1)];
    let area =
        |[top, left, bottom, right]: [f32; 4]| (bottom - top).max(0.0) * (right - left).max(0.0);
    let (a, b) = (ordered(a), ordered(b));
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    if shared > 0.0 { shared / (area(a) + area(b) - shared) } else { 0.0 }
}
