//! The `tf_executor` dialect, as far as graphs must know it.
//!
//! A dataflow region stands for a `tf_executor.graph`, an op of another dialect in it for an island
//! of one op, and a control edge for the use of a token.

use super::{Graph, Op, OpId, Value, ValueId};
use crate::Call;
use opsmith_model::Type;

pub const PREFIX: &str = "tf_executor.";
pub const GRAPH: &str = "tf_executor.graph";
pub const ISLAND: &str = "tf_executor.island";
pub const YIELD: &str = "tf_executor.yield";
pub const FETCH: &str = "tf_executor.fetch";

/// Whether the op with this full name stands directly in a graph, with no island around it.
pub fn is_node(full_name: &str) -> bool {
    full_name.starts_with(PREFIX) && ![GRAPH, YIELD, FETCH].contains(&full_name)
}

/// See [`Op::routes_values`].
pub fn routes_values(full_name: &str) -> bool {
    const ROUTING: [&str; 7] =
        ["Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "ControlTrigger"];
    match full_name.strip_prefix("tf.") {
        Some(name) => ROUTING.contains(&name.trim_start_matches("Ref")),
        None => is_node(full_name) && full_name != ISLAND,
    }
}

impl<'a> Op<'a> {
    /// Whether it is of the dialect `tf_executor`.
    #[inline]
    pub fn is_executor(self) -> bool {
        !self.is_plain() && self.full_name().starts_with(PREFIX)
    }

    /// Whether it is TensorFlow 1 control flow, such as `Switch`, after which a value may be dead.
    #[inline]
    pub fn routes_values(self) -> bool {
        !self.is_plain() && routes_values(self.full_name())
    }

    /// Its results, but for the control token of a `tf_executor` op.
    pub(crate) fn data_results(self) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let is_token = |last| self.graph.ty(last) == Ok(&Type::Control);
        let has_token = self.is_executor() && self.results().last().is_some_and(is_token);
        self.results().take(self.results().len() - usize::from(has_token))
    }

    /// The values that an island or a graph has as its results; none for another op.
    pub fn passed_out(self) -> &'a [ValueId] {
        if self.regions().is_empty() {
            return &[];
        }
        let end = self.children().next_back().filter(|it| [YIELD, FETCH].contains(&it.full_name()));
        end.map_or(&[], Op::operands)
    }
}

impl Graph {
    /// Removes the control tokens from the operands of a `tf_executor` op, and gives their ops.
    pub(super) fn take_tokens(&self, call: &mut Call<ValueId>) -> Vec<OpId> {
        if !call.def.full_name().starts_with(PREFIX) {
            return Vec::new();
        }
        let source = |value: ValueId| {
            self.producer(value).ok().filter(|_| self.ty(value) == Ok(&Type::Control)).map(Op::id)
        };
        let controls = call.operands.iter().filter_map(|&it| source(it)).collect();
        let data = |range: std::ops::Range<usize>| {
            call.operands[range].iter().filter(|it: &&ValueId| source(**it).is_none()).count()
        };
        call.groups = call.groups.ranges().map(data).collect();
        call.operands.retain(|it| source(*it).is_none());
        controls
    }
}
