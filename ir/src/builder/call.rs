//! One use of an op while it is put together, and its results.

use super::{Choice, Handle, ListChoice, Operand, OperandList, TypeList};
use crate::bind::segment_attr;
use crate::{Attrs, BlockId, Bound, Definition, RegionId, Usage, bind};
use opsmith_model::words::hint;
use opsmith_model::{AttrValue, Element, Fact, Groups, OpDef, Result, Side, Type, bail};
use smallvec::SmallVec;
use std::borrow::Cow;

/// An op with its operands and attrs, for a [`Context`](crate::Context) to apply.
///
/// Operands are added in the order of the definition's inputs, one call for each input.
#[must_use]
pub struct Call<H> {
    /// The op.
    pub def: Cow<'static, Definition>,
    /// Its operands.
    pub operands: SmallVec<[H; 2]>,
    /// How they divide among the inputs.
    pub groups: Groups,
    /// The attrs that were given.
    pub attrs: Attrs,
    /// Result types that were given, each list with the position of its output.
    pub results: Vec<(usize, Vec<Type>)>,
    /// Its regions.
    pub regions: Vec<RegionId>,
    /// The blocks that it may branch to.
    pub successors: Vec<BlockId>,
}

impl<H: Handle> Call<H> {
    #[inline]
    pub(crate) fn new(def: Cow<'static, Definition>) -> Self {
        let (operands, groups, attrs, results, regions, successors) = Default::default();
        Self { def, operands, groups, attrs, results, regions, successors }
    }

    /// Adds an input of one value.
    #[inline]
    pub fn operand<T>(mut self, operand: impl Operand<T, H>) -> Self {
        self.operands.push(operand.into_handle());
        self.groups.push(1);
        self
    }

    /// Adds an input of any number of values of one Rust type.
    pub fn operands<T>(self, operands: impl IntoIterator<Item = impl Operand<T, H>>) -> Self {
        self.group(operands.into_iter().map(Operand::into_handle))
    }

    /// Adds an input whose dtypes form a type list.
    pub fn operand_list<L>(self, operands: impl OperandList<L, H>) -> Self {
        self.group(operands.into_handles())
    }

    fn group(mut self, handles: impl IntoIterator<Item = H>) -> Self {
        self.operands.extend(handles);
        self.groups.push(self.operands.len() - self.groups.total());
        self
    }

    /// Sets an attr.
    pub fn attr(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<AttrValue>) -> Self {
        self.attrs.set(name, value);
        self
    }

    /// Sets an attr that is a list.
    pub fn list(self, name: &'static str, items: &[impl Into<AttrValue> + Clone]) -> Self {
        self.attr(name, items.iter().cloned().collect::<AttrValue>())
    }

    /// Sets a type attr.
    pub fn dtype<T>(self, name: &'static str, choice: impl Choice<T>) -> Self {
        choice.dtype().into_iter().fold(self, |call, dtype| call.attr(name, dtype))
    }

    /// Sets a type list.
    pub fn dtypes<L>(self, name: &'static str, choice: impl ListChoice<L>) -> Self {
        choice.dtypes().into_iter().fold(self, |call, dtypes| call.list(name, &dtypes))
    }

    /// Gives the types of the output at `position`, where the definition does not decide them.
    pub fn result_types(mut self, position: usize, types: impl IntoIterator<Item = Type>) -> Self {
        self.results.push((position, types.into_iter().collect()));
        self
    }

    /// Adds regions.
    pub fn regions(mut self, regions: &[RegionId]) -> Self {
        self.regions.extend(regions);
        self
    }

    /// Adds blocks to branch to.
    pub fn successors(mut self, blocks: &[BlockId]) -> Self {
        self.successors.extend(blocks);
        self
    }

    /// Checks this use, given what is known of each operand.
    pub fn bind(&self, operands: &[Fact]) -> Result<Bound> {
        if let Some(name) = undeclared(&self.def, &self.attrs).next() {
            let known = self.def.attrs.iter().map(|attr| &attr.name);
            bail!("{}: there is no attr `{name}`{}", self.def.full_name(), hint(name, known));
        }
        let (groups, attrs, results) = (Some(&self.groups), &self.attrs, &self.results[..]);
        bind(&self.def, Usage { operands, groups, attrs, results })
    }
}

/// The names of attrs that mean nothing to the op. Those that start with `_`, or with a dialect
/// as in `tf.gradient`, are free for all.
pub(crate) fn undeclared<'a>(def: &'a OpDef, attrs: &'a Attrs) -> impl Iterator<Item = &'a str> {
    let segments = [Side::Input, Side::Output].map(|side| segment_attr(def, side));
    let names = attrs
        .iter()
        .map(|(name, _)| name)
        .filter(|name| !name.starts_with('_') && !name.contains('.'));
    names.filter(move |&name| def.attr(name).is_none() && !segments.contains(&Some(name)))
}

/// The results of one use of an op. Each method takes the next output.
pub struct Results<H: Handle> {
    handles: smallvec::IntoIter<[H; 1]>,
    groups: Groups,
    next_group: usize,
    done: H::Done,
}

impl<H: Handle> Results<H> {
    /// Results that divide among the outputs as `groups` says.
    #[inline]
    pub fn new(handles: SmallVec<[H; 1]>, groups: Groups, done: H::Done) -> Self {
        Self { handles: handles.into_iter(), groups, next_group: 0, done }
    }

    /// The results that have not been taken, untyped.
    pub fn into_vec(self) -> Vec<H> {
        self.handles.collect()
    }

    pub(crate) fn into_parts(self) -> (Vec<H>, Groups, H::Done) {
        (self.handles.collect(), self.groups, self.done)
    }

    #[inline]
    fn group(&mut self) -> impl Iterator<Item = H> {
        self.next_group += 1;
        self.handles.by_ref().take(self.groups.range(self.next_group - 1).len())
    }

    #[doc(hidden)]
    #[inline]
    pub fn one<T: Element>(&mut self) -> H::Of<T> {
        self.optional::<T>().expect("`bind` gave the output one result")
    }

    #[doc(hidden)]
    #[inline]
    pub fn optional<T: Element>(&mut self) -> Option<H::Of<T>> {
        self.group().next().map(H::assume::<T>)
    }

    #[doc(hidden)]
    pub fn many<T: Element>(&mut self) -> Vec<H::Of<T>> {
        self.group().map(H::assume::<T>).collect()
    }

    #[doc(hidden)]
    pub fn list<L: TypeList>(&mut self) -> L::Of<H> {
        L::assume(self.group())
    }

    #[doc(hidden)]
    pub fn done(self) -> H::Done {
        self.done
    }
}
