//! Constant weights in the order that the matrix product reads them, shared by a session's plans.

use crate::Cpu;
use opsmith_cpu::{Packed, Packing};
use opsmith_model::{Result, Tensor};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// By the address of the elements. Each entry holds its tensor, so no other can come to have that.
#[derive(Default)]
pub(crate) struct Weights(FxHashMap<(usize, Packing), Arc<Packed>>);

impl Weights {
    pub(super) fn packed(
        &mut self,
        cpu: &Cpu,
        tensor: &Tensor,
        packing: Packing,
    ) -> Result<Arc<Packed>> {
        let key = (tensor.bytes().as_ptr().addr(), packing);
        if let Some(packed) = self.0.get(&key) {
            return Ok(Arc::clone(packed));
        }
        let packed = Arc::new(Packed::new(cpu, tensor, key.1.clone())?);
        self.0.insert(key, Arc::clone(&packed));
        Ok(packed)
    }

    /// Frees what no plan uses any more.
    pub(super) fn forget_unused(&mut self) {
        self.0.retain(|_, packed| Arc::strong_count(packed) > 1);
    }
}
