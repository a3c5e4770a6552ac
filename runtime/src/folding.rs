//! Running ops on constants, for the passes that fold them.

use crate::{Eager, Runtime};
use opsmith_ir::{Call, Context};
use opsmith_model::Tensor;
use opsmith_passes::Evaluator;
use std::cell::RefCell;

struct Folding(RefCell<Eager>);

impl Runtime {
    /// Lets passes fold constants with these kernels.
    pub fn evaluator(&self) -> impl Evaluator + use<> {
        Folding(self.eager().into())
    }
}

impl Evaluator for Folding {
    fn evaluate(&self, call: Call<Tensor>) -> Option<Vec<Tensor>> {
        Some(self.0.borrow_mut().apply(call).ok()?.into_vec())
    }
}
