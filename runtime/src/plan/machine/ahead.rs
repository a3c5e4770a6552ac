//! Multiplying the items of a list by a constant before a loop asks for them.
//!
//! One product of many rows reads the constant once, where one for each item would read it each time.

use super::{Machine, release};
use crate::actions::{int, items_around};
use crate::plan::routine::Routine;
use opsmith_model::{Result, Tensor};
use std::ops::Range;
use std::sync::Arc;

/// How many times longer each batch is than the last, which bounds the work that may go unused.
const GROWTH: usize = 12;
/// The rows of a product that is as efficient as any larger one.
const ENOUGH_ROWS: usize = 512;

/// The products of some neighbouring items.
pub(super) struct Batch {
    product: Arc<Routine>,
    list: Tensor,
    items: Range<usize>,
    pub results: Tensor,
}

impl Machine<'_, '_> {
    /// Replaces a list, an index and the item there, from `base` on, by the item's product.
    #[inline(never)]
    pub(super) fn multiply_ahead(&mut self, product: &Arc<Routine>, base: usize) -> Result<()> {
        let batches = &mut self.workspace.batches;
        let last = batches.iter().position(|it| Arc::ptr_eq(&it.product, product));
        let last = last.map(|at| batches.swap_remove(at));
        let [Some(list), Some(index), Some(item)] = &self.workspace.stack[base..] else {
            unreachable!("the node has these inputs")
        };
        let index = int("index", index)? as usize;
        let batch = match last.filter(|last| last.list.shares_elements(list)) {
            Some(last) if last.items.contains(&index) => last,
            last => {
                let most = ENOUGH_ROWS / item.shape().first().map_or(1, |&rows| rows.max(1));
                let wanted = wanted(last.as_ref().map(|it| it.items.clone()), index, most.max(1));
                release(&mut self.workspace.buffers, last.map(|it| it.results));
                let (items, rows) = items_around(list, (index, item), wanted)?;
                let (list, top) = (list.clone(), self.workspace.stack.len());
                self.workspace.stack.push(Some(rows));
                self.finish(Some(product), top)?;
                let results = self.workspace.stack.pop().flatten().expect("a product has a result");
                Batch { product: Arc::clone(product), list, items, results }
            }
        };
        let shape = [batch.results.shape()[0] / batch.items.len(), batch.results.shape()[1]];
        let result =
            batch.results.part((index - batch.items.start) * shape[0] * shape[1], &shape)?;
        self.discard(base..base + 3);
        self.workspace.stack.push(Some(result));
        self.workspace.batches.push(batch);
        Ok(())
    }
}

/// The items to multiply next. Only a loop that steps through the list gets more than one.
fn wanted(last: Option<Range<usize>>, index: usize, most: usize) -> Range<usize> {
    let len = last.as_ref().map_or(1, |last| most.min(last.len() * GROWTH));
    match last {
        Some(last) if last.end == index => index..index + len,
        Some(last) if last.start == index + 1 => last.start.saturating_sub(len)..last.start,
        _ => index..index + 1,
    }
}
