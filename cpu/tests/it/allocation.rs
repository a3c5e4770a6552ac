#![allow(unsafe_code)]

use crate::support::{binary, dirty};
use opsmith_cpu::{Cpu, Elementwise, MatMul, Reduce, Reduction, Softmax, StridedCopy};
use opsmith_model::body::Binary;
use opsmith_model::{DType, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn warm_runs_allocate_nothing() -> Result<()> {
    let (cpu, pool, dtype, shape) = (Cpu::new(1), Cpu::new(2), DType::F16, &[200, 200][..]);
    let (x, row, mut y) = (dirty(dtype, shape), dirty(dtype, &[200]), [dirty(dtype, shape)]);
    let (add, mut mean) = (binary(dtype, Binary::Add), dirty(dtype, &[200]));
    let elementwise = Elementwise::new(&add, &[shape, &[200]], shape)?;
    let matmul = MatMul::new(dtype, shape, shape, [true; 2])?.with_epilogue(&add, &[&[200]])?;
    let reduce = Reduce::new(Reduction::Mean, dtype, shape, &[0])?;
    let (softmax, copy) = (Softmax::new(dtype, shape)?, StridedCopy::transpose(shape, &[1, 0])?);
    let mut count = || -> Result<usize> {
        let before = ALLOCATIONS.get();
        pool.for_each(8, |_| {});
        elementwise.run(&cpu, &[&x, &row], &mut y)?;
        matmul.run(&cpu, &x, (&x).into(), &[&row], &mut y)?;
        reduce.run(&cpu, &x, &mut mean)?;
        softmax.run(&cpu, &x, &mut y[0])?;
        copy.run(&cpu, &x, &mut y[0])?;
        Ok(ALLOCATIONS.get() - before)
    };
    assert!(count()? > 0);
    assert_eq!(count()?, 0);
    Ok(())
}
