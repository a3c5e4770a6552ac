//! Which variables can be lifted out of a conditional or a loop.

use crate::context::outwards;
use crate::regions::is_region_flow;
use opsmith_generated::tf;
use opsmith_ir::{Builtin, DType, Flow, Graph, Handles, Op, Resource, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

/// A use of a variable that can be carried out on its value instead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Assign,
    Add,
    Subtract,
}

impl Access {
    pub fn of(op: Op<'_>) -> Option<Self> {
        let all = [
            (tf::ReadVariableOpView::DEF, Self::Read),
            (tf::AssignVariableOpView::DEF, Self::Assign),
            (tf::AssignAddVariableOpView::DEF, Self::Add),
            (tf::AssignSubVariableOpView::DEF, Self::Subtract),
        ];
        all.into_iter().find(|(def, _)| op.is(def)).map(|(_, access)| access)
    }
}

/// A variable, as one op's regions use it.
pub(super) struct Variable {
    pub origin: ValueId,
    /// The handle that the regions read.
    pub handle: ValueId,
    pub dtype: DType,
    pub is_written: bool,
    pub can_be_lifted: bool,
}

/// Tells handles apart as far as that is possible.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Known(Resource<'a>),
    Vague(ValueId),
}

pub(super) struct Variables<'a> {
    handles: Handles<'a>,
    /// For each variable, the first op outside all conditionals and loops that leaves it a value.
    first_set: FxHashMap<Key<'a>, Op<'a>>,
    /// The variables that the program itself expects to have no value at times.
    doubted: FxHashSet<Key<'a>>,
}

impl<'a> Variables<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (first_set, doubted) = Default::default();
        let mut all = Self { handles: Handles::new(graph), first_set, doubted };
        for op in graph.ops() {
            if Access::of(op).is_some() && !outwards(op).any(is_region_flow) {
                all.first_set.entry(all.key(op.operands()[0])).or_insert(op);
            } else if op.is(tf::VarIsInitializedOpView::DEF)
                || op.is(tf::DestroyResourceOpView::DEF)
            {
                all.doubted.insert(all.key(op.operands()[0]));
            }
        }
        all
    }

    pub fn origin(&self, handle: ValueId) -> ValueId {
        self.handles.origin(handle)
    }

    fn key(&self, handle: ValueId) -> Key<'a> {
        self.handles.resource(handle).map_or(Key::Vague(self.origin(handle)), Key::Known)
    }

    /// The variables that an op's regions use, in the order of their first uses.
    pub fn used_by(&self, op: Op<'a>) -> Vec<Variable> {
        let mut survey = Survey {
            variables: self,
            found: Vec::new(),
            positions: FxHashMap::default(),
            is_obscure: false,
        };
        survey.visit(op, true, true);
        let (captured, mut keys) =
            (FxHashSet::from_iter(op.reads()), FxHashMap::<_, usize>::default());
        survey.found.iter().for_each(|it| *keys.entry(self.key(it.origin)).or_default() += 1);
        let may_alias =
            survey.found.len() > 1 && keys.keys().any(|key| matches!(key, Key::Vague(_)));
        for variable in &mut survey.found {
            variable.can_be_lifted &= !survey.is_obscure
                && !may_alias
                && keys[&self.key(variable.origin)] == 1
                && captured.contains(&variable.handle)
                && self.has_value(variable.origin, op);
        }
        survey.found
    }

    /// Whether a variable can be read before `op`, even if `op` would not have read it.
    fn has_value(&self, origin: ValueId, op: Op<'a>) -> bool {
        let (graph, key) = (op.graph(), self.key(origin));
        let is_given = match graph.producer(origin) {
            Ok(handle) => handle.stored_attrs().get("_initial_value").is_some(),
            Err(_) => {
                let holder =
                    graph.block_of(origin).ok().flatten().and_then(|it| it.region().holder());
                holder.and_then(Op::builtin) == Some(Builtin::Function)
            }
        };
        let is_set = self.first_set.get(&key).is_some_and(|first| first.id() < op.id());
        (is_given || is_set) && !self.doubted.contains(&key)
    }
}

struct Survey<'v, 'a> {
    variables: &'v Variables<'a>,
    found: Vec<Variable>,
    positions: FxHashMap<ValueId, usize>,
    /// Whether some op may use any variable.
    is_obscure: bool,
}

impl<'a> Survey<'_, 'a> {
    /// Notes the uses in an op. Values can reach it if `may_read`, and leave it if `may_write`.
    fn visit(&mut self, op: Op<'a>, may_read: bool, may_write: bool) {
        let graph = op.graph();
        let handles: Vec<_> = op.operands().iter().filter(|&&it| graph.is_handle(it)).collect();
        if op.has_own_effects() && Access::of(op).is_none() {
            let declares =
                |def: &opsmith_ir::Definition| def.inputs.iter().any(|it| !it.effects.is_empty());
            let is_clear = op.definition().is_ok_and(|def| handles.is_empty() || declares(def));
            self.is_obscure |= !is_clear || op.references().next().is_some();
        }
        let access = Access::of(op).filter(|&it| may_read && (may_write || it == Access::Read));
        let value = op.results().map(ValueId::from).chain(op.operands().last().copied()).next();
        let dtype = value.and_then(|it| graph.ty(it).ok()?.dtype()).unwrap_or(DType::Resource);
        for &handle in handles {
            let origin = self.variables.origin(handle);
            let position = *self.positions.entry(origin).or_insert(self.found.len());
            if position == self.found.len() {
                self.found.push(Variable {
                    origin,
                    handle,
                    dtype,
                    is_written: false,
                    can_be_lifted: true,
                });
            }
            let variable = &mut self.found[position];
            variable.is_written |= access.is_some_and(|it| it != Access::Read);
            variable.can_be_lifted &=
                access.is_some() && variable.dtype == dtype && dtype != DType::Resource;
        }
        let condition = match op.flow() {
            Some(Flow::Loop { condition, .. }) => Some(condition),
            _ => None,
        };
        let may_read = may_read && is_region_flow(op);
        for child in op.children() {
            let decides = condition.is_some_and(|it| child.parent() == Some(it.region().id()));
            self.visit(child, may_read, may_write && !decides);
        }
    }
}
