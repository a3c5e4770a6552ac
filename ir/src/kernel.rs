//! What a kernel sees of one use of its op. Generated `…Args` structs are made of these parts.

use crate::{Bound, Embedded};
use opsmith_model::{
    AttrValue, DType, Element, Error, FromAttr, Native, OpDef, Result, Side, Tensor,
};
use std::marker::PhantomData;

/// A function that runs one op for some dtypes, on a device `C`.
pub struct Kernel<C> {
    def: &'static Embedded,
    /// The attrs that it is narrowed by, each with the values that it takes.
    choices: Vec<(&'static str, Vec<AttrValue>)>,
    run: Box<Run<C>>,
}

type Run<C> = dyn Fn(Frame<'_>, &C) -> Result<()> + Send + Sync;

impl<C> Kernel<C> {
    #[doc(hidden)]
    pub fn new(
        def: &'static Embedded,
        dtypes: &[(&'static str, Option<DType>)],
        run: impl Fn(Frame<'_>, &C) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let choices = dtypes.iter().filter_map(|&(attr, dtype)| Some((attr, vec![dtype?.into()])));
        Self { def, choices: choices.collect(), run: Box::new(run) }
    }

    /// The op.
    pub fn def(&self) -> &'static Embedded {
        self.def
    }

    /// Narrows a kernel to some values of an attr, such as the dtypes that it can handle as `Dyn`.
    pub fn only(
        mut self,
        attr: &'static str,
        values: impl IntoIterator<Item = impl Into<AttrValue>>,
    ) -> Self {
        self.choices.push((attr, values.into_iter().map(Into::into).collect()));
        self
    }

    /// Whether the kernel takes the values that `value_of` gives for the op's attrs.
    pub fn takes<'a>(&self, value_of: impl Fn(&str) -> Option<&'a AttrValue>) -> bool {
        self.choices.iter().all(|(attr, taken)| value_of(attr).is_some_and(|it| taken.contains(it)))
    }

    /// Whether some use of the op would suit both kernels.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.choices.iter().all(|(attr, ours)| {
            let mut theirs = other.choices.iter().filter(|it| it.0 == *attr);
            theirs.all(|(_, theirs)| ours.iter().any(|value| theirs.contains(value)))
        })
    }

    /// Runs the kernel. `bound` must come from this kernel's op and these `inputs`.
    ///
    /// If it succeeds, each slot holds a result of the type that `bound` inferred.
    pub fn run(
        &self,
        device: &C,
        bound: &Bound,
        inputs: &[&Tensor],
        slots: &mut [Slot],
    ) -> Result<()> {
        let def = self.def.get();
        (self.run)(Frame { def, bound, inputs, slots, next: [0; 2] }, device)?;
        for (position, (slot, inferred)) in slots.iter().zip(&bound.results).enumerate() {
            let name = || def.value_name(Side::Output, &bound.result_groups, position);
            let Some(tensor) = slot.tensor.as_ref().filter(|_| slot.is_written) else {
                return Err(Error::defect(format_args!("the kernel did not write {}", name())));
            };
            let (dtype, shape, ty) = (tensor.dtype(), tensor.shape(), &inferred.ty);
            if !ty.admits(dtype, shape) {
                let made = format!("the kernel made {} {dtype}{shape:?}", name());
                return Err(Error::defect(format_args!("{made}, but it must be {ty}")));
            }
        }
        Ok(())
    }
}

/// The place of one result.
pub struct Slot {
    tensor: Option<Tensor>,
    is_written: bool,
}

impl Slot {
    /// A slot with a tensor of the inferred type, or with none where the shape is unknown.
    pub fn new(tensor: Option<Tensor>) -> Self {
        Self { tensor, is_written: false }
    }

    /// The result, if the kernel wrote it.
    pub fn into_tensor(self) -> Option<Tensor> {
        self.tensor.filter(|_| self.is_written)
    }
}

/// An output whose shape the definition gives. Its tensor is already allocated.
pub struct Output<'a, T> {
    tensor: &'a mut Tensor,
    is_written: &'a mut bool,
    element: PhantomData<T>,
}

impl<'a, T: Element> Output<'a, T> {
    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.tensor.shape()
    }

    /// The tensor, for a kernel that writes every element. Until then they hold old values.
    pub fn tensor(self) -> &'a mut Tensor {
        *self.is_written = true;
        self.tensor
    }

    /// Makes another tensor the result.
    pub fn set(self, tensor: Tensor<T>) {
        *self.tensor() = tensor.into_dyn();
    }
}

impl<'a, T: Native> Output<'a, T> {
    /// The elements, all zero.
    pub fn zeroed(self) -> &'a mut [T] {
        let elements = self.overwrite();
        elements.fill(T::default());
        elements
    }

    /// The elements, for a kernel that writes every one. Until then they hold old values.
    pub fn overwrite(self) -> &'a mut [T] {
        self.tensor().elements_mut().expect("the dtype was checked when the output was made")
    }
}

/// An output whose shape only the kernel knows.
pub struct OpenOutput<'a, T>(&'a mut Slot, PhantomData<T>);

impl<T: Element> OpenOutput<'_, T> {
    /// Gives the result.
    pub fn set(self, tensor: Tensor<T>) {
        *self.0 = Slot { tensor: Some(tensor.into_dyn()), is_written: true };
    }
}

/// Hands out the parts of one use of an op, in the order of its arguments.
#[doc(hidden)]
pub struct Frame<'a> {
    def: &'a OpDef,
    bound: &'a Bound,
    inputs: &'a [&'a Tensor],
    slots: &'a mut [Slot],
    /// The position of the next input, and of the next output.
    next: [usize; 2],
}

impl<'a> Frame<'a> {
    fn next_len(&mut self, side: Side) -> usize {
        let next = &mut self.next[side as usize];
        *next += 1;
        self.bound.groups(side).range(*next - 1).len()
    }

    pub fn attr<T: FromAttr<'a>>(&self, name: &str) -> Result<T> {
        self.bound.attr(self.def, name)
    }

    pub fn inputs<T: Element>(&mut self) -> Result<Vec<&'a Tensor<T>>> {
        let len = self.next_len(Side::Input);
        self.inputs.split_off(..len).unwrap_or_default().iter().map(|it| it.as_typed()).collect()
    }

    pub fn input<T: Element>(&mut self) -> Result<&'a Tensor<T>> {
        self.next_len(Side::Input);
        self.inputs.split_off_first().ok_or_else(missing)?.as_typed()
    }

    fn slots(&mut self) -> impl Iterator<Item = &'a mut Slot> + use<'a> {
        let len = self.next_len(Side::Output);
        self.slots.split_off_mut(..len).unwrap_or_default().iter_mut()
    }

    pub fn outputs<T: Element>(&mut self) -> Result<Vec<Output<'a, T>>> {
        self.slots().map(allocated).collect()
    }

    pub fn output<T: Element>(&mut self) -> Result<Output<'a, T>> {
        allocated(self.slots().next().ok_or_else(missing)?)
    }

    pub fn open_outputs<T>(&mut self) -> Result<Vec<OpenOutput<'a, T>>> {
        Ok(self.slots().map(|slot| OpenOutput(slot, PhantomData)).collect())
    }

    pub fn open_output<T>(&mut self) -> Result<OpenOutput<'a, T>> {
        Ok(OpenOutput(self.slots().next().ok_or_else(missing)?, PhantomData))
    }
}

fn allocated<T: Element>(slot: &mut Slot) -> Result<Output<'_, T>> {
    let Some(tensor) = &mut slot.tensor else {
        return Err(Error::defect("the shape rule left an output's shape unknown"));
    };
    tensor.as_typed::<T>()?;
    Ok(Output { tensor, is_written: &mut slot.is_written, element: PhantomData })
}

fn missing() -> Error {
    Error::invalid("the kernel is for another signature")
}
