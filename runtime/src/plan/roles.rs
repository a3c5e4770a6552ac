//! What each node does, as far as fusion cares, and which registers are views of others.

use super::specialize::{Node, Program};
use crate::Runtime;
use crate::routines::{Role, known_type};
use opsmith_cpu::{Loop, View};
use opsmith_model::Trait;
use rustc_hash::FxHashMap;

pub(super) enum Kind {
    /// It has a body, which no kernel replaces.
    Body,
    /// It gives each operand another shape.
    Reshape,
    Role(Role),
    Other,
}

pub(super) struct Roles {
    /// One for each node.
    pub kinds: Vec<Kind>,
    /// For each register that is a view, one that is not, and the elements of that which it has.
    origins: FxHashMap<usize, (usize, View)>,
}

impl Roles {
    pub fn find(runtime: &Runtime, program: &Program<'_>) -> Self {
        let mut roles = Self { kinds: Vec::new(), origins: FxHashMap::default() };
        for node in &program.nodes {
            let kind = Kind::of(runtime, program, node);
            let origin = |operand: usize| {
                let register = node.inputs[operand].register()?;
                let (_, shape) = known_type(&program.facts[register]);
                Some(
                    roles.through(register, &shape).unwrap_or_else(|| (register, View::of(&shape))),
                )
            };
            let origins: Vec<_> = match &kind {
                Kind::Reshape => (0..node.outputs.len()).map_while(origin).collect(),
                Kind::Role(Role::Views(operand, views)) => origin(*operand)
                    .map(|(of, whole)| views(whole).into_iter().map(|view| (of, view)).collect())
                    .unwrap_or_default(),
                _ => Vec::new(),
            };
            roles.origins.extend(node.outputs.clone().zip(origins));
            roles.kinds.push(kind);
        }
        roles
    }

    /// What a register is a view of, in any shape that has its elements in order.
    pub fn origin(&self, register: usize) -> Option<&(usize, View)> {
        self.origins.get(&register)
    }

    /// What a register is a view of, if that view can take `shape`.
    pub fn through(&self, register: usize, shape: &[usize]) -> Option<(usize, View)> {
        let (origin, view) = self.origin(register)?;
        Some((*origin, view.reshaped(shape)?))
    }
}

impl Kind {
    fn of(runtime: &Runtime, program: &Program<'_>, node: &Node<'_>) -> Self {
        let is_plain =
            runtime.optimizes() && node.product.is_none() && !node.def.has(Trait::Stateful);
        let Some(bound) = node.bound.as_ref().filter(|_| is_plain) else { return Self::Other };
        let operands = program.operands(&node.inputs);
        if !operands.iter().chain(&bound.results).all(|it| it.ty.dtype().is_some_and(Loop::takes)) {
            Self::Other
        } else if runtime.kernel(node.def, &bound.attrs).is_some() {
            runtime.role(node.def, bound, &operands).map_or(Self::Other, Self::Role)
        } else if node.def.has(Trait::View) {
            Self::Reshape
        } else if node.def.body().is_some() {
            Self::Body
        } else {
            Self::Other
        }
    }

    /// Whether it can be part of a formula.
    pub fn is_formula(&self) -> bool {
        matches!(self, Self::Body | Self::Role(Role::Formula(_)))
    }
}
