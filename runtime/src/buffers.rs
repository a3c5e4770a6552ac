//! Tensors that are kept for reuse, so that a steady run allocates nothing.

use opsmith_model::{DType, Result, Tensor};
use rustc_hash::FxHashMap;

/// How many of a size are kept while a caller still holds them.
const MAX_LENT: usize = 3;
/// How many ticks a size is kept for after its last use.
const MAX_IDLE: u32 = 4;

/// With fewer elements than this, a buffer adds too little to a run's memory to be worth a search.
const LEAST_SHARED: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Buffers {
    by_capacity: FxHashMap<(DType, usize), Bucket>,
    /// How many tensors have been given back.
    given: u64,
}

#[derive(Default)]
struct Bucket {
    /// The most recently used one, which is the likeliest to be in the cache, is last.
    spare: Vec<(u64, Tensor)>,
    /// How many were taken and not given back. No more are accepted, so feeds cannot pile up.
    taken: usize,
    idle: u32,
}

impl Bucket {
    #[inline]
    fn last_free(&self) -> Option<usize> {
        self.spare.iter().rposition(|(_, tensor)| tensor.is_unique())
    }

    #[inline]
    fn take(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.taken += 1;
        if let Some(free) = self.last_free() {
            return self.spare.remove(free).1.resized(shape);
        }
        self.spare.drain(..self.spare.len().saturating_sub(MAX_LENT));
        Tensor::zeros(dtype, shape)
    }
}

impl Buffers {
    /// A tensor that no other shares. Its elements hold old values.
    #[inline]
    pub fn take(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let len = Tensor::checked_len(dtype, shape)?;
        let bucket = self.by_capacity.entry((dtype, len)).or_default();
        bucket.idle = 0;
        bucket.take(dtype, shape)
    }

    /// Like [`Buffers::take`], for a tensor that is soon given back. It gets the memory that was
    /// used last, however large, so that a run keeps to little memory and finds that in the caches.
    #[inline]
    pub fn take_briefly(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let len = Tensor::checked_len(dtype, shape)?;
        if len >= LEAST_SHARED && dtype.is_float() {
            let large =
                self.by_capacity.iter_mut().filter(|(key, _)| key.0 == dtype && key.1 >= len);
            let free = large.filter_map(|(key, it)| Some((it.spare[it.last_free()?].0, key.1, it)));
            if let Some((_, capacity, bucket)) = free.max_by_key(|it| it.0) {
                // Memory that no run needs most of is freed, however often it is lent.
                if len >= capacity / 2 {
                    bucket.idle = 0;
                }
                return bucket.take(dtype, shape);
            }
        }
        self.take(dtype, shape)
    }

    /// Keeps a tensor, to be taken again once nothing else shares it.
    #[inline]
    pub fn give(&mut self, tensor: Tensor) {
        let key = (tensor.dtype(), tensor.capacity());
        let Some(bucket) = self.by_capacity.get_mut(&key) else { return };
        let is_kept =
            |(_, spare): &(u64, Tensor)| spare.bytes().as_ptr() == tensor.bytes().as_ptr();
        if bucket.taken > 0 && (tensor.is_unique() || !bucket.spare.iter().any(is_kept)) {
            (bucket.taken, self.given) = (bucket.taken - 1, self.given + 1);
            bucket.spare.push((self.given, tensor));
        }
    }

    /// Ends a run, and frees the sizes that recent runs did not use.
    pub fn tick(&mut self) {
        self.by_capacity.retain(|_, bucket| {
            (bucket.taken, bucket.idle) = (0, bucket.idle + 1);
            bucket.idle <= MAX_IDLE
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_buffer_is_lent_to_small_tensors_until_no_run_needs_it() -> Result<()> {
        let mut buffers = Buffers::default();
        let mut run = |len| -> Result<usize> {
            let tensor = buffers.take_briefly(DType::F32, &[len])?;
            let capacity = tensor.capacity();
            buffers.give(tensor);
            buffers.tick();
            Ok(capacity)
        };
        let (small, large) = (LEAST_SHARED, 10 * LEAST_SHARED);
        assert_eq!([run(large)?, run(small)?], [large; 2]);
        (0..MAX_IDLE).try_for_each(|_| run(small).map(drop))?;
        assert_eq!(run(small)?, small);
        Ok(())
    }
}
