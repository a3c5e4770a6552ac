//! Applying the rewrites that definitions declare.

use opsmith_ir::{Definition, Graph, Op, Result, Rewriter, Sketch, ValueId};
use opsmith_model::{Expr, compose::Rewrite, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many ops replacements may add in all, so that rewrites which feed one another come to an end.
pub(super) fn allowance(graph: &Graph) -> usize {
    10_000 + 16 * graph.ops().len()
}

/// Each rewrite with its author, by the name of its pattern's outermost op.
pub(super) struct Rewrites<'a>(FxHashMap<&'a str, Vec<(&'a Definition, &'a Rewrite)>>);

impl<'a> Rewrites<'a> {
    /// A pattern holds the op that declares it, so only the ops of the program have any to offer.
    pub fn new(graph: &'a Graph) -> Self {
        let (mut all, mut seen) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        let distinct = graph.ops().filter(|op| seen.insert(op.full_name()));
        for author in distinct.filter_map(|op| op.definition().ok()) {
            for rewrite in &author.rewrites {
                if let Expr::Op(root) = &rewrite.pattern {
                    all.entry(&*root.name).or_default().push((author, rewrite));
                }
            }
        }
        Self(all)
    }

    /// Replaces an op as the first rewrite that matches it says, and tells whether there is one.
    pub fn apply(
        &self,
        rewriter: &mut Rewriter<'a>,
        op: Op<'a>,
        allowance: &mut usize,
    ) -> Result<bool> {
        for &(author, rewrite) in self.0.get(op.op_name()).into_iter().flatten() {
            let Some((sketch, sources)) = Sketch::of_rewrite(op, author, rewrite)? else {
                continue;
            };
            let added = sketch.ops().len();
            ensure!(added <= *allowance, "{op}: `{rewrite}` makes the program grow without end");
            *allowance -= added;
            rewriter.replace(op, |rewriter, _| {
                let inputs = rewriter.values(sources)?.into_iter().map(ValueId::from);
                let outputs = sketch.build(rewriter, inputs)?;
                outputs.into_iter().map(|output| rewriter.graph().typed(output)).collect()
            })?;
            return Ok(true);
        }
        Ok(false)
    }
}
