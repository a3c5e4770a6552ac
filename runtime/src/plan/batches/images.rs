//! Steps that are planned for one image, and run for each of a batch.

use crate::buffers::Buffers;
use crate::plan::Step;
use crate::plan::machine::{read, release};
use crate::routines::known_type;
use crate::session::lock;
use crate::task::{Allocate, ForStep, Outputs};
use crate::{Cpu, Sizes};
use opsmith_model::{DType, Fact, Result, Tensor};
use smallvec::{SmallVec, smallvec};
use std::sync::{Mutex, OnceLock};

pub(crate) struct ByImage {
    steps: Vec<Step>,
    registers: usize,
    /// The register of each input, and the shape of one image of it.
    inputs: Vec<(usize, Sizes)>,
    result: usize,
    /// The shape of the whole result.
    shape: Sizes,
    /// For an image that has a thread to itself.
    alone: Cpu,
    workspaces: Mutex<Vec<(Vec<Option<Tensor>>, Buffers)>>,
}

impl ByImage {
    /// The `facts` of the registers are those of one image.
    pub(super) fn new(
        cpu: &Cpu,
        count: usize,
        steps: Vec<Step>,
        facts: &[Fact],
        inputs: &[usize],
        result: usize,
    ) -> Self {
        let mut shape = known_type(&facts[result]).1;
        shape[0] = count;
        let inputs = inputs.iter().map(|&it| (it, known_type(&facts[it]).1)).collect();
        let (alone, workspaces) = (Cpu::new(1).with_level(cpu.level()), Mutex::default());
        Self { steps, registers: facts.len(), inputs, result, shape, alone, workspaces }
    }

    pub fn label(&self) -> String {
        format!("{} steps, image by image", self.steps.len())
    }

    pub fn run(
        &self,
        cpu: &Cpu,
        inputs: &[&Tensor],
        buffers: &mut impl Allocate,
    ) -> Result<Outputs> {
        let (count, mut output) = (self.shape[0], buffers.allocate(DType::F32, &self.shape)?);
        let (len, failure) = (output.len() / count, OnceLock::new());
        let results: SmallVec<[_; 32]> =
            output.elements_mut()?.chunks_mut(len).map(Mutex::new).collect();
        let run = |cpu, image: usize| self.run_one(cpu, inputs, image, &mut lock(&results[image]));
        // The images that would leave threads idle have all of them in turn.
        let shared_out = count - count % cpu.threads();
        cpu.for_each(shared_out, |image| _ = run(&self.alone, image).map_err(|it| failure.set(it)));
        failure.into_inner().map_or(Ok(()), Err)?;
        (shared_out..count).try_for_each(|image| run(cpu, image))?;
        drop(results);
        Ok(smallvec![output])
    }

    fn run_one(&self, cpu: &Cpu, inputs: &[&Tensor], image: usize, to: &mut [f32]) -> Result<()> {
        let (mut registers, mut buffers) = lock(&self.workspaces).pop().unwrap_or_default();
        registers.resize(self.registers, None);
        for (input, (register, shape)) in inputs.iter().zip(&self.inputs) {
            registers[*register] = Some(input.part(image * (input.len() / self.shape[0]), shape)?);
        }
        for &Step { ref task, ref inputs, ref outputs, ref frees, is_brief, .. } in &self.steps {
            let operands: SmallVec<[_; 8]> = inputs.iter().map(|it| read(it, &registers)).collect();
            let task = task.as_ref().expect("the nodes are bound");
            let results =
                task.run(cpu, &operands, &mut ForStep { buffers: &mut buffers, is_brief })?;
            drop(operands);
            outputs.iter().zip(results).for_each(|(&at, result)| registers[at] = Some(result));
            frees.iter().for_each(|&at| release(&mut buffers, registers[at].take()));
        }
        let result = registers[self.result].take().expect("a step wrote it");
        to.copy_from_slice(result.elements()?);
        release(&mut buffers, Some(result));
        buffers.tick();
        lock(&self.workspaces).push((registers, buffers));
        Ok(())
    }
}
