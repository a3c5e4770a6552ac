//! The rules on regions, blocks and branches that hold for every op.

use crate::graph::check_holdings;
use crate::{Definition, Op};
use opsmith_model::{Result, bail, ensure};

pub(super) fn is_last(op: Op) -> bool {
    op.block().and_then(|block| block.ops().next_back()).is_some_and(|last| last.id() == op.id())
}

/// Checks where an op is, and where it branches to.
pub(super) fn place(op: Op) -> Result<()> {
    for &id in op.successors() {
        let target = op.graph().block_with(id)?;
        ensure!(is_last(op), "it branches, so it must be the last op of its block");
        ensure!(Some(target.region().id()) == op.parent(), "it branches to another region");
        ensure!(target.position() > 0, "it branches to the entry block of its region");
    }
    Ok(())
}

/// Checks the number of an op's regions and successors, and how each of its blocks ends.
pub(super) fn contents(op: Op, def: &Definition) -> Result<()> {
    check_holdings(def, op.regions().len(), op.successors().len())?;
    for (position, region) in op.held().enumerate() {
        if op.has_trait("NoTerminator") && region.blocks().nth(1).is_none() {
            continue;
        }
        for block in region.blocks() {
            match block.ops().next_back() {
                Some(last) if last.has_trait("Terminator") || last.definition().is_err() => {}
                Some(last) => bail!(
                    "a block of region {position} ends in {}, which is no terminator",
                    last.full_name()
                ),
                None => bail!("a block of region {position} is empty, but needs a terminator"),
            }
        }
    }
    Ok(())
}
