//! Starting the conditionals and loops whose bodies are functions.

use opsmith_generated::tf;
use opsmith_ir::{Call, FuncRef, Op, ValueId};

/// What picks the branch of a conditional.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chooser {
    /// A truth value, which picks the first of two if it holds.
    Flag,
    /// The branch's position.
    Index,
}

impl Chooser {
    /// That of a conditional, with functions or with regions.
    pub fn of(op: Op<'_>) -> Self {
        if op.op_name().contains("Case") { Self::Index } else { Self::Flag }
    }
}

/// An `If` or a `Case`, or its stateless twin, that has yet to get its operands and result types.
pub(crate) fn conditional(
    chooser: Chooser,
    branches: &[FuncRef],
    has_effects: bool,
) -> Call<ValueId> {
    if let (Chooser::Flag, [then, otherwise]) = (chooser, branches) {
        let def = if has_effects { tf::IfView::DEF } else { tf::StatelessIfView::DEF };
        return def.call().attr("then_branch", then.clone()).attr("else_branch", otherwise.clone());
    }
    let def = if has_effects { tf::CaseView::DEF } else { tf::StatelessCaseView::DEF };
    def.call().list("branches", branches)
}

/// A `While`, or its stateless twin, that has yet to get its operands.
pub(crate) fn repetition(condition: FuncRef, body: FuncRef, has_effects: bool) -> Call<ValueId> {
    let def = if has_effects { tf::WhileView::DEF } else { tf::StatelessWhileView::DEF };
    def.call().attr("cond", condition).attr("body", body)
}
