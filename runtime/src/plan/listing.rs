//! Ops in a straight line, with calls inlined. Nothing here depends on shapes.

use super::{Request, Source, needed};
use crate::session::lock;
use opsmith_ir::{Block, BlockId, Flow, Graph, Op, OpId, ValueId};
use opsmith_model::{Error, Result, ensure};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// How many ops a listing may take from functions that it has inlined before. Later calls stay.
pub(super) const MAX_REPEATED: usize = 1 << 14;
/// How many loops, one inside another, are searched for values that they leave unchanged.
const MAX_SEARCHED: usize = 16;

/// Instructions on slots that are each written once. A slot is a [`Source::Register`].
#[derive(Default)]
pub(super) struct Listing {
    pub arguments: Vec<usize>,
    pub instrs: Vec<Instr>,
    pub results: Vec<Source>,
    pub slots: usize,
}

#[derive(Clone)]
pub(super) struct Instr {
    pub op: OpId,
    /// Tells apart the copies of an op that was inlined more than once.
    pub site: u64,
    pub inputs: Vec<Source>,
    /// For a loop, only the values that it changes.
    pub outputs: Range<usize>,
    /// Whether it must run even if nothing reads its outputs.
    pub is_root: bool,
    /// Whether it must keep its order with others of which this holds.
    pub is_ordered: bool,
    pub looped: Option<Arc<Loop>>,
    /// Whether it only holds its inputs to the op's shape rule, as the op's body is listed too.
    pub only_checks: bool,
}

/// What a `While` repeats.
pub(super) struct Loop {
    pub condition: Arc<Listing>,
    /// The body, and the condition of what that gives. The results are the changing values and
    /// then the condition's.
    pub round: Arc<Listing>,
    /// For each value, whether the body gives it back as it came.
    pub is_invariant: Vec<bool>,
}

/// The listings of a graph's functions, each made on first use.
#[derive(Default)]
pub(crate) struct Library {
    /// The function that stands for each composite op.
    composites: FxHashMap<OpId, BlockId>,
    functions: Mutex<FxHashMap<BlockId, Arc<Listing>>>,
    loops: Mutex<FxHashMap<[BlockId; 2], Arc<Loop>>>,
}

impl Library {
    pub(super) fn new(composites: FxHashMap<OpId, BlockId>) -> Self {
        Self { composites, ..Self::default() }
    }

    pub(super) fn request(&self, request: &Request, ops: Vec<Op<'_>>) -> Result<Listing> {
        let mut lister = Lister::new(self, 0, request.feeds.len());
        lister.values.extend(request.feeds.iter().map(|feed| feed.0).zip(0..));
        lister.list(Frame::new(ops, &request.targets, 0))?;
        let results = lister.slots_of(&request.fetches)?;
        Ok(lister.finish(results))
    }

    pub(super) fn function(&self, body: Block<'_>) -> Result<Arc<Listing>> {
        if let Some(known) = lock(&self.functions).get(&body.id()) {
            return Ok(Arc::clone(known));
        }
        let listing = Arc::new(self.list_function(body, 0)?);
        Ok(Arc::clone(lock(&self.functions).entry(body.id()).or_insert(listing)))
    }

    fn list_function(&self, body: Block<'_>, depth: usize) -> Result<Listing> {
        let mut lister = Lister::new(self, depth, body.arguments().len());
        let results = lister.inline(body, &lister.listing.arguments.clone())?;
        Ok(lister.finish(results))
    }

    /// `depth` counts the loops whose listings wait for this one.
    pub(super) fn looped(
        &self,
        [condition, body]: [Block<'_>; 2],
        depth: usize,
    ) -> Result<Arc<Loop>> {
        let key = [condition.id(), body.id()];
        if let Some(known) = lock(&self.loops).get(&key) {
            return Ok(Arc::clone(known));
        }
        let mut lister = Lister::new(self, depth + 1, body.arguments().len());
        let next = lister.inline(body, &lister.listing.arguments.clone())?;
        let is_invariant: Vec<_> = next.iter().enumerate().map(|(at, &slot)| at == slot).collect();
        let mut results: Vec<_> = changing(&next, &is_invariant).copied().collect();
        results.extend(lister.inline(condition, &next)?);
        let round = lister.finish(results).into();
        let condition = self.list_function(condition, depth + 1)?.into();
        let looped = Arc::new(Loop { condition, round, is_invariant });
        Ok(Arc::clone(lock(&self.loops).entry(key).or_insert(looped)))
    }
}

/// Those of a loop's values that are not invariant.
pub(super) fn changing<'a, T>(
    values: &'a [T],
    is_invariant: &'a [bool],
) -> impl Iterator<Item = &'a T> {
    values.iter().zip(is_invariant).filter(|it| !it.1).map(|it| it.0)
}

/// The ops of the graph, or of one call, that have yet to be listed.
struct Frame<'g> {
    ops: std::vec::IntoIter<Op<'g>>,
    waited_for: FxHashSet<OpId>,
    site: u64,
    /// The call whose results it gives.
    call: Option<(Op<'g>, Block<'g>)>,
}

impl<'g> Frame<'g> {
    fn new(ops: Vec<Op<'g>>, targets: &[OpId], site: u64) -> Self {
        let waited_for = ops.iter().flat_map(|op| op.controls()).chain(targets).copied().collect();
        Self { ops: ops.into_iter(), waited_for, site, call: None }
    }
}

struct Lister<'a> {
    library: &'a Library,
    depth: usize,
    listing: Listing,
    /// A function is never inlined into itself, so each of its values has one slot at a time.
    values: FxHashMap<ValueId, usize>,
    /// The functions that were inlined, and whether that is still going on.
    inlined: FxHashMap<BlockId, bool>,
    repeated: usize,
}

impl<'a> Lister<'a> {
    fn new(library: &'a Library, depth: usize, arguments: usize) -> Self {
        let listing =
            Listing { arguments: (0..arguments).collect(), slots: arguments, ..Listing::default() };
        let (values, inlined) = Default::default();
        Self { library, depth, listing, values, inlined, repeated: 0 }
    }

    fn slots_of(&self, values: &[ValueId]) -> Result<Vec<usize>> {
        let early = || Error::invalid("a value is used before the op that gives it");
        values.iter().map(|value| self.values.get(value).copied().ok_or_else(early)).collect()
    }

    fn inline(&mut self, body: Block<'_>, arguments: &[usize]) -> Result<Vec<usize>> {
        let frame = self.enter(body, arguments, 0)?;
        self.list(frame)?;
        self.leave(body)
    }

    fn enter<'g>(&mut self, body: Block<'g>, arguments: &[usize], site: u64) -> Result<Frame<'g>> {
        needed::end_of(body)?;
        self.inlined.insert(body.id(), true);
        self.values
            .extend(body.arguments().iter().map(|it| it.id()).zip(arguments.iter().copied()));
        let mut frame = Frame::new(needed::of_function(body), &[], site);
        frame.ops.next_back();
        Ok(frame)
    }

    fn leave(&mut self, body: Block<'_>) -> Result<Vec<usize>> {
        self.inlined.insert(body.id(), false);
        self.slots_of(needed::end_of(body)?.operands())
    }

    fn may_inline(&mut self, body: Block<'_>) -> bool {
        match self.inlined.get(&body.id()) {
            Some(false) => {
                self.repeated += body.ops().len();
                self.repeated <= MAX_REPEATED
            }
            is_open => is_open.is_none(),
        }
    }

    fn list(&mut self, first: Frame<'_>) -> Result<()> {
        let mut frames = vec![first];
        while let Some(frame) = frames.last_mut() {
            if let Some(op) = frame.ops.next() {
                let callee = self.add(op, frame).map_err(|error| error.within(op))?;
                frames.extend(callee);
            } else if let Some((call, body)) = frames.pop().and_then(|frame| frame.call) {
                let results = self.leave(body)?;
                self.define(call, results);
            }
        }
        Ok(())
    }

    /// Lists an op, or gives the frame of the function that takes its place.
    fn add<'g>(&mut self, op: Op<'g>, frame: &Frame<'g>) -> Result<Option<Frame<'g>>> {
        let operands = self.slots_of(op.operands())?;
        if needed::is_identity(op) {
            self.define(op, operands);
            return Ok(None);
        }
        let body = self.library.composites.get(&op.id()).map(|&it| op.graph().block_with(it));
        let looped = match needed::callees(op)?.or(body.transpose()?.map(Flow::Call)) {
            Some(Flow::Call(body)) if self.may_inline(body) => {
                self.check(op, &operands, frame.site);
                let site = FxBuildHasher.hash_one((frame.site, op.id()));
                return Ok(Some(Frame {
                    call: Some((op, body)),
                    ..self.enter(body, &operands, site)?
                }));
            }
            Some(Flow::Loop { condition, body }) if self.depth < MAX_SEARCHED => {
                Some(self.library.looped([condition, body], self.depth)?)
            }
            _ => None,
        };
        let first = self.listing.slots;
        let mut results = Vec::with_capacity(op.results().len());
        for at in 0..op.results().len() {
            let invariant = looped.as_ref().filter(|it| it.is_invariant[at]).and(operands.get(at));
            results.push(invariant.copied().unwrap_or(self.listing.slots));
            self.listing.slots += usize::from(invariant.is_none());
        }
        self.define(op, results);
        let is_root = frame.waited_for.contains(&op.id()) || needed::must_run(op);
        self.listing.instrs.push(Instr {
            op: op.id(),
            site: frame.site,
            inputs: operands.into_iter().map(Source::Register).collect(),
            outputs: first..self.listing.slots,
            is_root,
            is_ordered: is_root || op.has_effects() || !op.controls().is_empty(),
            looped,
            only_checks: false,
        });
        Ok(None)
    }

    /// Keeps the shape rule of a composite op, whose body may well take operands that break it.
    fn check(&mut self, op: Op<'_>, operands: &[usize], site: u64) {
        let Some(def) = op.definition().ok().filter(|def| def.composite.is_some()) else { return };
        if def.inputs.iter().any(|input| input.shape.is_some()) || !def.conditions.is_empty() {
            self.listing.instrs.push(Instr {
                op: op.id(),
                site,
                inputs: operands.iter().copied().map(Source::Register).collect(),
                outputs: 0..0,
                is_root: true,
                is_ordered: false,
                looped: None,
                only_checks: true,
            });
        }
    }

    fn define(&mut self, op: Op<'_>, slots: Vec<usize>) {
        for (result, slot) in op.results().zip(slots) {
            let known = self.values.entry(result.id()).or_insert(slot);
            // At the top level, a value that already has a slot is fed.
            if op.parent().is_some() {
                *known = slot;
            }
        }
    }

    /// Drops what only the unused results of calls needed.
    fn finish(self, results: Vec<usize>) -> Listing {
        let mut listing = self.listing;
        let mut is_read = vec![false; listing.slots];
        results.iter().for_each(|&slot| is_read[slot] = true);
        listing.instrs.reverse();
        listing.instrs.retain(|instr| {
            let stays = instr.is_root || is_read[instr.outputs.clone()].contains(&true);
            let read = instr.inputs.iter().filter_map(Source::register).filter(|_| stays);
            read.for_each(|slot| is_read[slot] = true);
            stays
        });
        listing.instrs.reverse();
        Listing { results: results.into_iter().map(Source::Register).collect(), ..listing }
    }
}

/// Checks the feeds of a request against the types of the values that they stand for.
pub(super) fn check_feeds(graph: &Graph, request: &Request) -> Result<()> {
    let mut fed = FxHashSet::default();
    for (position, (value, dtype, shape)) in request.feeds.iter().enumerate() {
        let name = match request.function {
            Some(_) => format!("argument {position}"),
            None => format!("`{}`", graph.value_name(*value)?),
        };
        let ty = graph.ty(*value)?;
        ensure!(
            ty.admits(*dtype, shape),
            "the feed for {name} is {dtype}{shape:?}, but must be {ty}"
        );
        ensure!(fed.insert(value), "{name} is fed twice");
        let is_inside = request.function.is_none() && graph.block_of(*value)?.is_some();
        ensure!(!is_inside, "{name} is inside a function or region, so it cannot be fed");
    }
    Ok(())
}
