//! Making and looking at nodes.

use crate::attr_value::Value;
use crate::{AttrValue, NodeDef};

impl NodeDef {
    /// A node with no attrs.
    pub fn new(
        name: impl Into<String>,
        op: &str,
        inputs: impl IntoIterator<Item = String>,
    ) -> Self {
        let input = inputs.into_iter().collect();
        Self { name: name.into(), op: op.into(), input, ..Self::default() }
    }

    /// The node with one more attr.
    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.attr.insert(name.into(), AttrValue { value: Some(value) });
        self
    }

    /// The value of an attr.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.attr.get(name)?.value.as_ref()
    }

    /// The number of the dtype in a `type` attr; that of `DT_INVALID` if there is none.
    pub fn dtype(&self, name: &str) -> i32 {
        if let Some(&Value::Type(number)) = self.get(name) { number } else { 0 }
    }

    /// The node, or the function's argument, that an input such as `node:1` or `^node` names.
    pub fn source(input: &str) -> &str {
        let input = input.strip_prefix('^').unwrap_or(input);
        input.split_once(':').map_or(input, |(node, _)| node)
    }
}
