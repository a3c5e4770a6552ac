//! Constant weights in the order that the matrix product reads them, shared by a session's plans.

use crate::{Cpu, Sizes};
use opsmith_cpu::Packed;
use opsmith_model::{Result, Tensor};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The address of a tensor's elements, its shape, and whether it is transposed.
type Key = (usize, Sizes, bool);

/// Each entry holds its tensor, so that no other can come to have that address.
#[derive(Default)]
pub(crate) struct Weights(FxHashMap<Key, (Tensor, Arc<Packed>)>);

impl Weights {
    pub(super) fn packed(
        &mut self,
        cpu: &Cpu,
        tensor: &Tensor,
        transposed: bool,
    ) -> Result<Arc<Packed>> {
        let key = (tensor.bytes().as_ptr().addr(), tensor.shape().into(), transposed);
        // Empty tensors all have one address, whatever their dtype.
        if let Some((_, packed)) =
            self.0.get(&key).filter(|(known, _)| known.shares_elements(tensor))
        {
            return Ok(Arc::clone(packed));
        }
        let packed = Arc::new(Packed::new(cpu, tensor, transposed)?);
        self.0.insert(key, (tensor.clone(), Arc::clone(&packed)));
        Ok(packed)
    }

    /// Frees what no plan uses any more.
    pub(super) fn forget_unused(&mut self) {
        self.0.retain(|_, (_, packed)| Arc::strong_count(packed) > 1);
    }
}
