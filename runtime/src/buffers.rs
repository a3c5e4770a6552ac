//! Tensors that are kept for reuse, so that a steady run allocates nothing.

use opsmith_model::{DType, Result, Tensor};
use rustc_hash::FxHashMap;

/// How many of a size are kept while a caller still holds them.
const MAX_LENT: usize = 3;
/// How many ticks a size is kept for after its last use.
const MAX_IDLE: u32 = 4;

#[derive(Default)]
pub(crate) struct Buffers {
    by_size: FxHashMap<(DType, usize), Bucket>,
}

#[derive(Default)]
struct Bucket {
    /// The most recently used one, which is the likeliest to be in the cache, is last.
    spare: Vec<Tensor>,
    /// How many were taken and not given back. No more are accepted, so feeds cannot pile up.
    taken: usize,
    idle: u32,
}

impl Buffers {
    /// A tensor that no other shares. Its elements hold old values.
    pub fn take(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let bucket = self.by_size.entry((dtype, Tensor::checked_len(dtype, shape)?)).or_default();
        (bucket.taken, bucket.idle) = (bucket.taken + 1, 0);
        if let Some(free) = bucket.spare.iter().rposition(Tensor::is_unique) {
            return bucket.spare.remove(free).reshaped(shape);
        }
        bucket.spare.drain(..bucket.spare.len().saturating_sub(MAX_LENT));
        Tensor::zeros(dtype, shape)
    }

    /// Keeps a tensor, to be taken again once nothing else shares it.
    pub fn give(&mut self, tensor: Tensor) {
        let Some(bucket) = self.by_size.get_mut(&(tensor.dtype(), tensor.len())) else { return };
        if bucket.taken > 0
            && (tensor.is_unique() || !bucket.spare.iter().any(|it| it.shares_elements(&tensor)))
        {
            bucket.taken -= 1;
            bucket.spare.push(tensor);
        }
    }

    /// Ends a run, and frees the sizes that recent runs did not use.
    pub fn tick(&mut self) {
        self.by_size.retain(|_, bucket| {
            (bucket.taken, bucket.idle) = (0, bucket.idle + 1);
            bucket.idle <= MAX_IDLE
        });
    }
}
