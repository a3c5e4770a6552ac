use crate::products::{adjust, adjustment, each_way};
use crate::support::*;
use fastrand::Rng;
use opsmith_cpu::reference::evaluate;
use opsmith_cpu::{Adjustment, Contraction, Cpu, MatMul, Packed, Rhs};
use opsmith_model::body::{Binary, Formula, Scalar, Term};
use opsmith_model::{DType, Tensor};

/// The product of tensors of small whole numbers.
fn product(a: &Tensor, b: &Tensor, transposed: [bool; 2], shape: &[usize]) -> Tensor {
    let (batch, &[m, n]) = shape.split_last_chunk().unwrap();
    let k = a.shape()[a.shape().len() - 1 - usize::from(transposed[0])];
    let [xs, ys] = [a, b].map(|x| cast(x, DType::I8).elements::<i8>().unwrap().to_vec());
    tensor(a.dtype(), shape, |at| {
        let (matrix, i, j) = (index(batch, at / (m * n)), at / n % m, at % n);
        let [x, y] = [a, b].map(|x| position(&x.shape()[..x.shape().len() - 2], &matrix));
        let term = |p| {
            let x = xs[x * m * k + if transposed[0] { p * m + i } else { i * k + p }];
            f64::from(x * ys[y * k * n + if transposed[1] { j * k + p } else { p * n + j }])
        };
        (0..k).map(term).fold(0.0, |sum, term| sum + term)
    })
}

/// The product as it is, with a bias, with `max(x, 0)`, and with a second output.
fn epilogue(rng: &mut Rng, dtype: DType) -> (Formula, bool) {
    let mut formula = Formula::default();
    let product = formula.push(dtype, Term::Input(0));
    let (mut x, biased) = (product, rng.bool());
    if biased {
        let bias = formula.push(dtype, Term::Input(1));
        x = formula.push(dtype, Term::Binary(Binary::Add, x, bias));
    }
    if rng.bool() {
        let zero = formula.push(dtype, Term::Const(Scalar::Int(0)));
        x = formula.push(dtype, Term::Binary(Binary::Max, x, zero));
    }
    formula.outputs = vec![x];
    if rng.u8(..4) == 0 {
        let less = formula.push(DType::Bool, Term::Binary(Binary::Lt, product, x));
        formula.outputs.push(less);
    }
    (formula, biased)
}

#[test]
fn random_products_are_exact() {
    let (cpus, dtypes) = (cpus(), [numbers(), vec![DType::F32; 10], vec![DType::F64; 4]].concat());
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let [m, k, n] = [(); 3].map(|()| match rng.u8(..20) {
            0 => 0,
            1..4 => 1,
            4..11 => rng.usize(2..20),
            11..17 => rng.usize(20..140),
            _ => rng.usize(140..1200),
        });
        let batch: Vec<_> = (0..rng.usize(..6).saturating_sub(3)).map(|_| rng.usize(..4)).collect();
        if m * (k + 50) * n * batch.iter().product::<usize>() > 8_000_000 {
            continue;
        }
        let (dtype, transposed) = (pick(rng, &dtypes), [rng.bool(), rng.bool()]);
        let [a, b] = [(0, [m, k]), (1, [k, n])].map(|(side, [rows, columns])| {
            let size = if transposed[side] { [columns, rows] } else { [rows, columns] };
            let shape = [&narrowed(rng, &batch)[..], &size].concat();
            whole(rng, dtype, &shape)
        });
        let plan = MatMul::new(dtype, a.shape(), b.shape(), transposed).unwrap();
        let shape = plan.shape().to_vec();
        let (formula, biased) = epilogue(rng, dtype);
        let bias_shape = if rng.bool() { vec![n] } else { narrowed(rng, &shape) };
        let (product, bias) = (product(&a, &b, transposed, &shape), whole(rng, dtype, &bias_shape));
        let inputs = &[&product, &bias][..1 + usize::from(biased)];
        let plan = match formula.instrs.len() {
            1 => plan,
            _ => plan.with_epilogue(&formula, &[bias.shape()][..biased.into()]).unwrap(),
        };

        let expected = evaluate(&formula, inputs, &shape).unwrap();
        for cpu in &cpus {
            let packed = Packed::new(cpu, &b, plan.packing().unwrap()).unwrap();
            for rhs in [Rhs::Tensor(&b), Rhs::Packed(&packed)] {
                let mut found = outputs(&formula, &shape);
                plan.run(cpu, &a, rhs, &inputs[1..], &mut found).unwrap();
                for (found, expected) in found.iter().zip(&expected) {
                    assert_same(found, expected, (seed, cpu, a.shape(), b.shape(), transposed));
                }
            }
        }
    }
}

#[test]
fn contractions_of_axes_in_any_order_are_exact() {
    let (cpus, mut planned) = (cpus(), 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let sizes: Vec<_> = (0..rng.usize(2..6)).map(|_| pick(rng, &[1, 2, 3, 5, 7, 18])).collect();
        // Each label is missing from one tensor, or from none.
        let lacking: Vec<_> = sizes.iter().map(|_| rng.usize(..4)).collect();
        let labels = [0, 1, 2].map(|tensor| {
            let mut own: Vec<_> = (0..sizes.len()).filter(|&it| lacking[it] != tensor).collect();
            rng.shuffle(&mut own);
            own
        });
        let Some(contraction) = Contraction::new(sizes.clone(), labels.clone()) else { continue };
        let shapes = labels.each_ref().map(|own| Vec::from_iter(own.iter().map(|&it| sizes[it])));
        let [a, b] = [0, 1].map(|side| whole(rng, DType::F32, &shapes[side]));
        let (xs, ys, mut sums) = (floats(&a), floats(&b), vec![0.0; shapes[2].iter().product()]);
        for at in (0..sizes.iter().product()).map(|at| index(&sizes, at)) {
            let [x, y, sum] = labels
                .each_ref()
                .map(|own| own.iter().fold(0, |all, &it| all * sizes[it] + at[it]));
            sums[sum] += xs[x] * ys[y];
        }
        let plan = MatMul::contraction(DType::F32, contraction).unwrap();
        for found in cpus.iter().flat_map(|cpu| each_way(cpu, &plan, &a, &b, &[])) {
            assert_eq!(found, sums, "{sizes:?} {labels:?}");
        }
        planned += 1;
    }
    assert!(planned > 200);
}

#[test]
fn prologues_and_adjustments_are_exact() {
    let cpus = cpus();
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let (dtype, scales) = (pick(rng, &[DType::F32, DType::F64]), rng.usize(1..4));
        let widths: Vec<_> = (0..rng.usize(1..5)).map(|_| pick(rng, &[1, 16, 37, 300])).collect();
        let [m, k, n] = [scales * rng.usize(1..20), widths.iter().sum(), pick(rng, &LANE_LENS)];
        let pieces: Vec<_> = widths.iter().map(|&it| whole(rng, dtype, &[m, it])).collect();
        let elements: Vec<_> = pieces.iter().map(floats).collect();
        let row =
            |row| elements.iter().flat_map(move |it| it.chunks(it.len() / m).nth(row).unwrap());
        let mut joined: Vec<_> = (0..m).flat_map(row).copied().collect();
        let mut inputs = pieces[1..].to_vec();
        let before = Adjustment { residual: false, ..adjustment(rng) };
        inputs.extend(adjust(rng, before, dtype, [scales, k], &mut joined));

        let b = whole(rng, dtype, &[k, n]);
        let weights = floats(&b);
        let sum = |at| (0..k).map(|p| joined[at / n * k + p] * weights[p * n + at % n]).sum();
        let (after, mut expected) = (adjustment(rng), Vec::from_iter((0..m * n).map(sum)));
        inputs.extend(adjust(rng, after, dtype, [1, n], &mut expected));
        let plan = MatMul::new(dtype, &[m, k], &[k, n], [false; 2]).unwrap();
        let plan = plan.with_prologue(&widths, before).unwrap().with_adjustment(after).unwrap();
        for found in cpus.iter().flat_map(|cpu| each_way(cpu, &plan, &pieces[0], &b, &inputs)) {
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}

fn multiply(cpu: &Cpu, a: &Tensor, b: &Tensor) -> Tensor {
    let plan = MatMul::new(a.dtype(), a.shape(), b.shape(), [false; 2]).unwrap();
    let mut outputs = [dirty(a.dtype(), plan.shape())];
    plan.run(cpu, a, b.into(), &[], &mut outputs).unwrap();
    outputs[0].clone()
}

#[test]
fn an_empty_product_after_a_full_one_is_zeros() {
    for (cpu, &dtype) in cpus().iter().zip(&[DType::F32, DType::F16, DType::I32]) {
        let ones = |shape: [usize; 2]| tensor(dtype, &shape, |_| 1.0);
        assert_eq!(floats(&multiply(cpu, &ones([2, 5]), &ones([5, 3]))), [5.0; 6]);
        assert_eq!(
            multiply(cpu, &ones([2, 0]), &ones([0, 3])),
            Tensor::zeros(dtype, &[2, 3]).unwrap()
        );
    }
}

#[test]
fn rounding_depends_on_neither_threads_nor_position() {
    let rng = &mut Rng::with_seed(0);
    for n in [1, 10, 203] {
        let row = floats(&tensor(DType::F32, &[700], |_| rng.f64()));
        let a = tensor(DType::F32, &[205, 700], |at| row[at % 700]);
        let b = tensor(DType::F32, &[700, n], |at| row[at / n] - 0.4);
        let alone = multiply(&Cpu::new(1), &a, &b);
        assert_eq!(alone, multiply(&Cpu::new(3), &a, &b));
        assert!(floats(&alone).windows(2).all(|pair| pair[0] == pair[1]));
    }
}

#[test]
fn tall_and_deep_products_do_not_depend_on_packing() {
    let cpu = Cpu::default();
    for (dtype, columns) in [(DType::U8, 2), (DType::F32, 1)] {
        let wave = |shape: &[usize]| tensor(dtype, shape, |at| (at as f64).sin().abs() * 9.0);
        let (a, b) = (wave(&[200, 2100]), wave(&[2100, columns]));
        let plan = MatMul::new(dtype, a.shape(), b.shape(), [false; 2]).unwrap();
        let packed = Packed::new(&cpu, &b, plan.packing().unwrap()).unwrap();
        let [plain, packed] = [Rhs::Tensor(&b), Rhs::Packed(&packed)].map(|rhs| {
            let mut found = [dirty(dtype, plan.shape())];
            plan.run(&cpu, &a, rhs, &[], &mut found).unwrap();
            found
        });
        assert_same(&plain[0], &packed[0], dtype);
    }
}

#[test]
fn mismatched_operands_are_refused() {
    assert!(MatMul::new(DType::F32, &[2, 3], &[4, 5], [false; 2]).is_err());
    assert!(MatMul::new(DType::F32, &[2, 2, 3], &[3, 3, 5], [false; 2]).is_err());
    assert!(MatMul::new(DType::F32, &[3], &[3, 5], [false; 2]).is_err());
    let (cpu, a) = (Cpu::default(), dirty(DType::F32, &[2, 3]));
    let plan = MatMul::new(DType::F32, &[2, 3], &[2, 3], [false, true]).unwrap();
    let other = MatMul::new(DType::F32, &[2, 2], &[2, 3], [false; 2]).unwrap();
    let packed = Packed::new(&cpu, &a, other.packing().unwrap()).unwrap();
    assert!(plan.run(&cpu, &a, (&packed).into(), &[], &mut [dirty(DType::F32, &[2, 2])]).is_err());
}
