//! Moving ops into and out of functions.

use super::{Rewriter, Visitor};
use crate::graph::{Block, Builtin, Op, OpId, Value, ValueId};
use opsmith_model::words::count;
use opsmith_model::{Result, Type, bail, ensure};

impl<'a> Rewriter<'a> {
    /// Visits the ops of a block here, and gives the values that its last op passes on.
    ///
    /// Afterwards [`Rewriter::value`] gives what each of the block's values has become this time.
    pub fn inline(
        &mut self,
        block: Block<'a>,
        arguments: &[Value],
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<Vec<Value>> {
        let (found, wanted) = (arguments.len(), block.arguments().len());
        ensure!(found == wanted, "the body takes {}, not {found}", count(wanted, "argument"));
        let mut ops = block.ops();
        let Some(end) = ops.next_back().filter(|_| block.region().blocks().len() == 1) else {
            bail!("only a body of one block that has a terminator can be inlined");
        };
        block.arguments().iter().zip(arguments).for_each(|(&old, &new)| self.map(old, new));
        let function = block.region().holder().filter(|it| it.builtin() == Some(Builtin::Function));
        let (outer, first) = (self.inlined, self.target.ops.len());
        self.inlined = function.and_then(Op::symbol).or(outer);
        let visited = ops.try_for_each(|op| self.visit(op, visitor));
        self.inlined = outer;
        visited?;
        if self.is_dataflow() && !block.region().is_dataflow() {
            let mut effects = self.added_since(first);
            effects.retain(|&id| Op::new(&self.target, id).has_effects());
            effects.windows(2).for_each(|pair| self.order(pair[1], [pair[0]]));
        }
        self.operands(end)
    }

    /// Like [`Graph::function`](crate::Graph::function), but the function is private.
    pub fn function(
        &mut self,
        name: &str,
        arguments: &[Type],
        body: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<OpId> {
        let inner = self.target.leave_for_table();
        let region = self.apart(|rewriter| {
            rewriter.region(arguments, |rewriter, arguments| {
                let returned = body(rewriter, arguments)?;
                rewriter.target.end_function(returned)
            })
        });
        let function = region.and_then(|region| self.target.declare_function(name, region, false));
        self.target.open.extend(inner);
        function.map_err(|error| error.within(format_args!("function `{name}`")))
    }

    /// Adds a function that does what `ops` do, and returns `results`.
    ///
    /// `arguments` must have all of their [captures](crate::Graph::captures).
    pub fn outline(
        &mut self,
        name: &str,
        ops: impl IntoIterator<Item = Op<'a>>,
        (arguments, results): (&[ValueId], &[ValueId]),
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<OpId> {
        let types = arguments.iter().map(|&it| self.source.written_type(it).cloned());
        self.function(name, &types.collect::<Result<Vec<_>>>()?, |rewriter, new| {
            rewriter.mapping(arguments, new, |rewriter| {
                ops.into_iter().try_for_each(|op| rewriter.visit(op, visitor))?;
                rewriter.values(results.iter().copied())
            })
        })
    }

    /// A name for a new function beside `op`: `stem`, or else `stem_1` and so on.
    pub fn free_symbol(&mut self, op: Op<'a>, stem: &str) -> String {
        let table = self.target.table();
        let tried = self.symbols_tried.entry(stem.into()).or_default();
        loop {
            let name = if *tried == 0 { stem.into() } else { format!("{stem}_{tried}") };
            *tried += 1;
            if op.look_up(&name).is_none() && self.target.symbol(table, &name).is_none() {
                return name;
            }
        }
    }
}
