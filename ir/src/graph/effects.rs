//! Which effects conflict, from what ops declare and from where their handles come.

use super::{Graph, Op, Origins, ValueId};
use opsmith_model::ods::EffectKind;
use opsmith_model::{BStr, FromAttr, Side, Trait};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a handle stands for. Handles to different ones never stand for the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource<'a> {
    /// The one with this container and shared name.
    Shared(&'a BStr, &'a BStr),
    /// An argument of a function that only the program's user calls. As in TensorFlow, no two
    /// are the same.
    Argument(ValueId),
}

/// Follows handles back to where they come from.
pub struct Handles<'a> {
    graph: &'a Graph,
    origins: Origins,
    /// The symbols that ops refer to; `None` if they may refer to any.
    referred: Option<FxHashSet<&'a str>>,
}

impl<'a> Handles<'a> {
    /// Follows the handles of a graph through views, islands, calls, conditionals and loops.
    pub fn new(graph: &'a Graph) -> Self {
        let origins = Origins::new(graph, |op| {
            let is_view = op.has(Trait::View) && !op.has(Trait::Placeholder);
            let gives_handle = || op.results().any(|it| graph.is_handle(it));
            let may_pass = || op.full_name() == "tf.Cast" || op.flow().is_some();
            is_view || !op.passed_out().is_empty() || (gives_handle() && may_pass())
        });
        let referred = graph.references().map(|all| all.into_iter().map(|it| it.1).collect());
        Self { graph, origins, referred }
    }

    /// The value of which `handle` is only a copy.
    pub fn origin(&self, handle: ValueId) -> ValueId {
        self.origins.of(handle)
    }

    /// What a handle stands for; `None` if that may be anything.
    pub fn resource(&self, handle: ValueId) -> Option<Resource<'a>> {
        let origin = self.origin(handle);
        let Ok(op) = self.graph.producer(origin) else {
            let function = self.graph.block_of(origin).ok()??.region().holder()?;
            let is_called = self.referred.as_ref()?.contains(function.symbol()?);
            return (!is_called).then_some(Resource::Argument(origin));
        };
        let text = |name| op.stored_attrs().get(name).and_then(<&BStr>::from_attr);
        let name = text("shared_name").filter(|it| !it.is_empty() && op.operands().is_empty())?;
        // A session's default container is `localhost`.
        let container = text("container").filter(|&it| it != "localhost");
        Some(Resource::Shared(container.unwrap_or_default(), name))
    }

    /// What an op and its regions do; `None` if it has effects that it does not declare.
    fn accesses(&self, op: Op<'a>) -> Option<Vec<Access<'a>>> {
        let inner = op.children().map(|child| self.accesses(child)).collect::<Option<Vec<_>>>()?;
        let mut accesses = inner.concat();
        if !op.has_own_effects() {
            return Some(accesses);
        }
        let def = op.kind().definition()?;
        let inputs = def.inputs.iter().zip(op.groups(Side::Input)?.ranges());
        let on_handles = inputs.flat_map(|(input, range)| {
            let handles = op.operands()[range].iter();
            handles.flat_map(|&handle| input.effects.iter().map(move |it| (it, Some(handle))))
        });
        let on_results = def.outputs.iter().flat_map(|output| &output.effects);
        let others = def.effects.iter().chain(on_results).map(|effect| (effect, None));
        let mut declared = on_handles.chain(others).peekable();
        declared.peek()?;
        accesses.extend(declared.filter(|it| it.0.kind != EffectKind::Alloc).map(
            |(effect, handle)| Access {
                class: &effect.resource,
                resource: handle.and_then(|it| self.resource(it)),
                is_write: effect.kind != EffectKind::Read,
            },
        ));
        Some(accesses)
    }

    /// For each of a sequence of ops, the positions of the last ones that it conflicts with.
    pub(super) fn conflicts(&self, ops: &[Op<'a>]) -> Vec<Vec<usize>> {
        let accesses: Vec<_> = ops.iter().map(|&op| self.accesses(op)).collect();
        // One handle that may be any makes all resources of its class one.
        let vague = accesses.iter().flatten().flatten().filter(|it| it.resource.is_none());
        let vague: FxHashSet<_> = vague.map(|it| it.class).collect();
        let (mut barrier, mut histories) = (None, FxHashMap::<_, History>::default());
        let mut conflicts = Vec::new();
        for (position, accesses) in accesses.iter().enumerate() {
            let mut earlier = Vec::new();
            for access in accesses.iter().flatten() {
                let key = (access.class, access.resource.filter(|_| !vague.contains(access.class)));
                let history =
                    histories.entry(key).or_insert(History { write: barrier, reads: vec![] });
                earlier.extend(history.add(position, access.is_write));
            }
            if accesses.is_none() {
                let open = std::mem::take(&mut histories).into_values();
                earlier.extend(open.flat_map(|mut history| history.add(position, true)));
                earlier.extend(barrier.replace(position).filter(|_| earlier.is_empty()));
            }
            earlier.retain(|&other| other != position);
            conflicts.push(earlier);
        }
        conflicts
    }
}

#[derive(Clone)]
struct Access<'a> {
    /// The kind of resource, as its effect names it: `Variable`.
    class: &'a str,
    resource: Option<Resource<'a>>,
    is_write: bool,
}

/// The last write of a resource, and the reads since.
struct History {
    write: Option<usize>,
    reads: Vec<usize>,
}

impl History {
    /// Notes an access, and gives those that it must follow.
    fn add(&mut self, position: usize, is_write: bool) -> Vec<usize> {
        if !is_write {
            self.reads.push(position);
            return self.write.into_iter().collect();
        }
        match (self.write.replace(position), std::mem::take(&mut self.reads)) {
            (write, reads) if reads.is_empty() => write.into_iter().collect(),
            (_, reads) => reads,
        }
    }
}
