use crate::support::*;
use fastrand::Rng;
use opsmith_cpu::reference::evaluate;
use opsmith_cpu::{Cpu, Elementwise};
use opsmith_model::body::{Binary, Formula, Reg, Scalar, Term, Unary};
use opsmith_model::{DType, ErrorKind, Real, Tensor};

const SPECIAL: [f64; 9] = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-40, f64::INFINITY, -1e30, f64::NAN];

fn random_tensor(rng: &mut Rng, dtype: DType, shape: &[usize]) -> Tensor {
    let wide = rng.bool();
    tensor(dtype, shape, |_| match rng.u8(..8) {
        0 => pick(rng, &SPECIAL),
        1..4 if wide => rng.i64(..) as f64 / 2f64.powi(rng.i32(0..64)),
        _ => f64::from(rng.i8(-20..20)) / 4.0,
    })
}

/// Builds formulas of the primitives that are exact, so that results must equal the reference's.
struct Generator<'a> {
    rng: &'a mut Rng,
    formula: Formula,
}

impl Generator<'_> {
    fn recent(&mut self) -> Reg {
        let len = self.formula.instrs.len();
        if self.rng.bool() { len - 1 } else { self.rng.usize(..len) }
    }

    fn operand(&mut self, dtype: DType) -> Reg {
        if self.rng.u8(..5) == 0 {
            let constant = match dtype {
                DType::Bool => Scalar::Bool(self.rng.bool()),
                _ if dtype.is_int() => Scalar::Int(self.rng.i64(-3..300)),
                _ => Scalar::Float(Real(pick(self.rng, &SPECIAL))),
            };
            return self.formula.push(dtype, Term::Const(constant));
        }
        let x = self.recent();
        if self.formula.instrs[x].dtype == dtype {
            x
        } else {
            self.formula.push(dtype, Term::Cast(x))
        }
    }

    fn step(&mut self, dtype: DType) {
        use {Binary::*, Unary::*};
        let (unaries, binaries): (&[_], &[_]) = match dtype {
            DType::Bool => (&[Not], &[And, Or, Min, Max]),
            _ if dtype.is_int() => (
                &[Neg, Abs, Floor],
                &[Add, Sub, Mul, Min, Max, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight],
            ),
            _ => (&[Neg, Abs, Floor, Ceil, Round, Sqrt], &[Add, Sub, Mul, Div, Rem, Min, Max]),
        };
        let [x, y] = [(); 2].map(|()| self.operand(dtype));
        let (dtype, term) = match self.rng.u8(..10) {
            0..2 => (dtype, Term::Unary(pick(self.rng, unaries), y)),
            2..6 => (dtype, Term::Binary(pick(self.rng, binaries), x, y)),
            6..8 => (DType::Bool, Term::Binary(pick(self.rng, &[Eq, Ne, Lt, Le, Gt, Ge]), x, y)),
            8 if dtype.is_int() => {
                let positive =
                    self.formula.push(dtype, Term::Const(Scalar::Int(self.rng.i64(1..7))));
                (dtype, Term::Binary(pick(self.rng, &[Div, Rem, Pow]), x, positive))
            }
            _ => (dtype, Term::Select(self.operand(DType::Bool), x, y)),
        };
        self.formula.push(dtype, term);
    }
}

#[test]
fn random_formulas_equal_the_reference() {
    let (cpus, all) = (cpus(), [numbers(), vec![DType::Bool, DType::F32, DType::F32]].concat());
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let dtypes: Vec<_> = (0..rng.usize(1..4)).map(|_| pick(rng, &all)).collect();
        let shape = shape(rng, if seed % 20 == 0 { 50_000 } else { 2500 });
        let mut generator = Generator { rng, formula: Formula::default() };
        let mut inputs = Vec::new();
        for input in 0..generator.rng.usize(1..4) {
            let (dtype, shape) = (pick(generator.rng, &dtypes), narrowed(generator.rng, &shape));
            inputs.push(random_tensor(generator.rng, dtype, &shape));
            generator.formula.push(dtype, Term::Input(input));
        }
        for _ in 0..generator.rng.usize(..14) {
            let dtype = pick(generator.rng, &dtypes);
            generator.step(dtype);
        }
        let outputs = (0..generator.rng.usize(1..5)).map(|_| generator.recent()).collect();
        let (formula, inputs) = (Formula { outputs, ..generator.formula }, Vec::from_iter(&inputs));

        let expected = evaluate(&formula, &inputs, &shape).unwrap();
        for cpu in &cpus {
            for (found, expected) in
                run(cpu, &formula, &inputs, &shape).unwrap().iter().zip(&expected)
            {
                assert_same(found, expected, (seed, cpu, &shape, &formula));
            }
        }
    }
}

#[test]
fn every_cast_equals_the_reference() {
    let (rng, all) = (&mut Rng::with_seed(0), [numbers(), vec![DType::Bool]].concat());
    for &from in &all {
        let mut formula = Formula::default();
        let x = formula.push(from, Term::Input(0));
        formula.outputs = all.iter().map(|&to| formula.push(to, Term::Cast(x))).collect();
        let bytes: Vec<_> = (0..500 * from.size()).map(|_| rng.u8(..)).collect();
        let any_bits = Tensor::from_bytes(from, &[500], &bytes).unwrap();
        for input in [random_tensor(rng, from, &[500]), any_bits] {
            for cpu in cpus() {
                for found in run(&cpu, &formula, &[&input], &[500]).unwrap() {
                    assert_same(&found, &cast(&input, found.dtype()), (&cpu, from, found.dtype()));
                }
            }
        }
    }
}

#[test]
fn work_on_broadcast_operands_gives_the_same_results() {
    let mut formula = Formula::default();
    let [x, rows, columns, scalar] =
        [0, 1, 2, 3].map(|input| formula.push(DType::F32, Term::Input(input)));
    let mut combine = |op, x, y| formula.push(DType::F32, Term::Binary(op, x, y));
    let square = combine(Binary::Mul, scalar, scalar);
    let (scale, shift) =
        (combine(Binary::Div, square, rows), combine(Binary::Sub, columns, square));
    let scaled = combine(Binary::Mul, x, scale);
    formula.outputs = vec![combine(Binary::Add, scaled, shift), shift, square];

    let rng = &mut Rng::with_seed(0);
    for [m, n] in [[700, 3], [150, 10], [33, 100], [40, 300], [3, 1100]] {
        let inputs =
            [&[2, m, n][..], &[m, 1], &[n], &[]].map(|shape| random_tensor(rng, DType::F32, shape));
        let expected = evaluate(&formula, &inputs.each_ref(), &[2, m, n]).unwrap();
        for cpu in cpus() {
            let found = run(&cpu, &formula, &inputs.each_ref(), &[2, m, n]).unwrap();
            found
                .iter()
                .zip(&expected)
                .for_each(|(found, expected)| assert_same(found, expected, (&cpu, m, n)));
        }
    }
}

#[test]
fn long_formulas_with_many_live_values_run() {
    let mut formula = Formula::default();
    let mut terms = vec![formula.push(DType::I32, Term::Input(0))];
    for step in 1..20_000 {
        let constant = formula.push(DType::I32, Term::Const(Scalar::Int(step)));
        terms.push(
            formula.push(DType::I32, Term::Binary(Binary::Add, terms[terms.len() - 1], constant)),
        );
    }
    let total = terms
        .into_iter()
        .rev()
        .reduce(|x, y| formula.push(DType::I32, Term::Binary(Binary::Sub, y, x)));
    formula.outputs.extend(total);
    let x = whole(&mut Rng::with_seed(0), DType::I32, &[70]);
    let found = run(&Cpu::default(), &formula, &[&x], &[70]).unwrap();
    assert_eq!(found, evaluate(&formula, &[&x], &[70]).unwrap());
}

#[test]
fn nan_wins_in_every_lane_and_order() {
    for (cpu, len) in cpus().iter().flat_map(|cpu| LANE_LENS.map(|len| (cpu, len))) {
        for (at, op) in (0..len).flat_map(|at| [(at, Binary::Max), (at, Binary::Min)]) {
            let ones = tensor(DType::F32, &[len], |_| 1.0);
            let holed = tensor(DType::F32, &[len], |i| if i == at { f64::NAN } else { 1.0 });
            for inputs in [[&ones, &holed], [&holed, &ones]] {
                let found = run(cpu, &binary(DType::F32, op), &inputs, &[len]).unwrap();
                assert_same(&found[0], &holed, (cpu, op));
            }
        }
    }
}

#[test]
fn small_constant_powers_are_exact_where_they_can_be() {
    let x =
        tensor(DType::F32, &[7], |at| [0.0, -0.0, -2.0, 0.5, 4.0, f64::NAN, -f64::INFINITY][at]);
    for exponent in -2..7 {
        let mut formula = binary(DType::F32, Binary::Pow);
        formula.instrs[1].term = Term::Const(Scalar::Float(Real(exponent.into())));
        let found = run(&Cpu::default(), &formula, &[&x], &[7]).unwrap();
        assert_same(&found[0], &evaluate(&formula, &[&x], &[7]).unwrap()[0], exponent);
    }
}

#[test]
fn integer_faults_are_errors() {
    let len = 100_000;
    let ones = Tensor::vector(vec![1i32; len]).into_dyn();
    let fault = |op, last: i32| {
        let y = Tensor::from_fn([len], |at| if at == len - 1 { last } else { 1 }).unwrap();
        let result = run(&Cpu::new(2), &binary(DType::I32, op), &[&ones, y.as_dyn()], &[len]);
        result.unwrap_err().to_string()
    };
    assert_eq!(fault(Binary::Div, 0), "integer division by zero");
    assert_eq!(fault(Binary::Rem, 0), "integer division by zero");
    assert_eq!(fault(Binary::Pow, -1), "an integer cannot be raised to a negative power");
}

#[test]
fn the_least_integer_divided_by_minus_one_wraps() {
    let [x, y] = [i32::MIN, -1].map(|x| Tensor::scalar(x).into_dyn());
    let found = run(&Cpu::default(), &binary(DType::I32, Binary::Div), &[&x, &y], &[]).unwrap();
    assert_eq!(found, [x]);
}

#[test]
fn what_cannot_be_computed_is_refused() {
    let kind =
        |formula| Elementwise::new(&formula, &[&[2], &[2]], &[2]).err().map(|error| error.kind());
    assert_eq!(kind(unary(DType::I32, Unary::Exp)), Some(ErrorKind::NotImplemented));
    assert_eq!(kind(binary(DType::Bool, Binary::Add)), Some(ErrorKind::NotImplemented));
    assert_eq!(kind(binary(DType::Complex64, Binary::Add)), Some(ErrorKind::NotImplemented));
    assert_eq!(kind(binary(DType::F32, Binary::Lt)), Some(ErrorKind::Invalid));
}

#[test]
fn tensors_that_differ_from_the_plan_are_refused() {
    let (cpu, negate) = (Cpu::default(), unary(DType::F32, Unary::Neg));
    assert!(Elementwise::new(&negate, &[&[3]], &[4]).is_err());
    let plan = Elementwise::new(&negate, &[&[4]], &[4]).unwrap();
    let right = dirty(DType::F32, &[4]);
    for wrong in [dirty(DType::F32, &[3]), dirty(DType::I32, &[4])] {
        assert!(plan.run(&cpu, &[&wrong], &mut [right.clone()]).is_err());
        assert!(plan.run(&cpu, &[&right], &mut [wrong]).is_err());
    }
    assert!(plan.run(&cpu, &[], &mut [right]).is_err());
}

#[test]
fn operations_with_constants_round_each_step() {
    use Binary::{Add, Mul, Sub};
    let shape = [9, 150];
    for dtype in [DType::F32, DType::F64] {
        let mut formula = Formula::default();
        let [x, y] = [0, 1].map(|input| formula.push(dtype, Term::Input(input)));
        let [a, b] =
            [0.3, -1.7].map(|it| formula.push(dtype, Term::Const(Scalar::Float(Real(it)))));
        let mut op = |op, x, y| formula.push(dtype, Term::Binary(op, x, y));
        let (square, scaled_x, scaled_y) = (op(Mul, x, x), op(Mul, a, x), op(Mul, y, b));
        let sum = op(Add, scaled_x, square);
        let product = op(Mul, sum, scaled_y);
        let steps = [(Mul, a), (Sub, b), (Mul, b), (Add, y)];
        formula.outputs = vec![steps.iter().fold(product, |x, &(step, y)| op(step, x, y))];

        let x = tensor(dtype, &shape, |at| (at as f64).sin());
        for y_shape in [&shape[..], &[150], &[9, 1]] {
            let y = tensor(dtype, y_shape, |at| (at as f64).cos());
            let expected = evaluate(&formula, &[&x, &y], &shape).unwrap();
            for cpu in cpus() {
                let found = run(&cpu, &formula, &[&x, &y], &shape).unwrap();
                assert_same(&found[0], &expected[0], (&cpu, y_shape));
            }
        }
    }
}
