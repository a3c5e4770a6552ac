//! The random ops that go on in their stream from run to run.

use super::{Action, Family, Use};
use crate::Sizes;
use crate::routines::{Distribution, Philox};
use crate::session::lock;
use opsmith_model::{DType, Result, Tensor, bail};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

pub(super) const OPS: Family = Family {
    only: None,
    ops: &[
        ("tf.RandomUniform", |op| draw(op, "dtype", |_| Distribution::Uniform)),
        ("tf.RandomStandardNormal", |op| draw(op, "dtype", |_| Distribution::Normal)),
        ("tf.TruncatedNormal", |op| draw(op, "dtype", |_| Distribution::TruncatedNormal)),
        ("tf.RandomUniformInt", |op| draw(op, "Tout", |it| Distribution::Between(&it[1], &it[2]))),
    ],
};

fn draw(
    op: &Use<'_>,
    dtype: &str,
    distribution: fn(&[Tensor]) -> Distribution<'_>,
) -> Result<Action> {
    let dtype = op.attr(dtype)?;
    let stream = stream(op, dtype)?;
    Ok(Action::of_any(move |operands, scope| {
        let shape = &operands[0];
        let sizes: Option<Sizes> = shape.to_ints()?.iter().map(|&it| it.try_into().ok()).collect();
        let Some(sizes) = sizes.filter(|_| shape.shape().len() == 1) else {
            bail!("`shape` is {shape}, but must be a vector of sizes")
        };
        let mut output = scope.buffers.allocate(dtype, &sizes)?;
        let reserved = lock(&stream).reserve(output.len());
        reserved.fill(scope.cpu, distribution(operands), &mut output).map(|()| [output].into())
    }))
}

/// Each node has a stream. Eager calls share one if their attrs are the same.
fn stream(op: &Use<'_>, dtype: DType) -> Result<Arc<Mutex<Philox>>> {
    let seeds = [op.attr::<i64>("seed")? as u64, op.attr::<i64>("seed2")? as u64];
    let site = op.node.map(|(node, calls)| (node.id(), calls));
    let key = FxBuildHasher.hash_one((site, op.def.full_name(), dtype, seeds));
    let start = || {
        let [seed, seed2] =
            if seeds == [0; 2] { [0, 1].map(|it| RandomState::new().hash_one(it)) } else { seeds };
        Arc::new(Mutex::new(Philox::new(seed, seed2)))
    };
    Ok(Arc::clone(lock(&op.runtime.state.streams).entry(key).or_insert_with(start)))
}
