//! Formulas as instructions on words.
//!
//! A word holds the bits of a float, an integer with its sign extended, or a `bool` as 0 or 1.

use opsmith_model::body::{Binary, Formula, Scalar, Term, Unary};
use opsmith_model::{DType, Result, Tensor};

/// The number of a word. Its width makes every access safe with no check.
pub(super) type Word = u8;
pub(super) type Words = [u64; 256];

#[derive(Default)]
pub(super) struct Code {
    instrs: Vec<Instr>,
    /// What the words hold at the start.
    initial: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Instr {
    opcode: Opcode,
    to: Word,
    from: [Word; 3],
}

/// A result that is an input of the next run, and a free word for it to pass through.
#[derive(Clone, Copy)]
pub(super) struct Carry {
    pub from: Word,
    pub to: Word,
    pub spare: Word,
}

/// The float of each width that was computed last, and its word. An instruction that reads it need
/// not wait for it to pass through memory. Only one instruction writes a word, so it is never stale.
#[derive(Default)]
struct Latest {
    single: Option<(Word, f32)>,
    double: Option<(Word, f64)>,
}

trait Held: Copy {
    fn of(word: u64) -> Self;
    fn word(self) -> u64;

    #[inline(always)]
    fn latest(_: &mut Latest) -> Option<&mut Option<(Word, Self)>> {
        None
    }

    #[inline(always)]
    fn read(from: Word, words: &Words, latest: &mut Latest) -> Self {
        match Self::latest(latest) {
            Some(&mut Some((word, value))) if word == from => value,
            _ => Self::of(words[usize::from(from)]),
        }
    }

    #[inline(always)]
    fn write(self, to: Word, words: &mut Words, latest: &mut Latest) {
        words[usize::from(to)] = self.word();
        if let Some(latest) = Self::latest(latest) {
            *latest = Some((to, self));
        }
    }
}

macro_rules! held {
    ($($T:ty: |$word:ident| $of:expr, |$value:ident| $into:expr $(, $field:ident)?;)*) => {$(
        impl Held for $T {
            #[inline(always)]
            fn of($word: u64) -> Self {
                $of
            }

            #[inline(always)]
            fn word(self) -> u64 {
                let $value = self;
                $into
            }

            $(#[inline(always)]
            fn latest(latest: &mut Latest) -> Option<&mut Option<(Word, Self)>> {
                Some(&mut latest.$field)
            })?
        }
    )*};
}

held! {
    f32: |word| f32::from_bits(word as u32), |it| it.to_bits().into(), single;
    f64: |word| f64::from_bits(word), |it| it.to_bits(), double;
    i32: |word| word as i32, |it| it as u64;
    i64: |word| word as i64, |it| it as u64;
    bool: |word| word != 0, |it| it.into();
}

/// What an instruction is looked up by: a primitive, or a cast to a dtype.
#[derive(Clone, Copy)]
enum Does {
    One(Unary),
    Two(Binary),
    Cast(DType),
}

/// Each row has an opcode, the dtype of its operands and what it does, and how it computes that.
macro_rules! opcodes {
    ($fails:ident; $($name:ident: $pattern:pat => |$($operand:tt),+: $T:ty| $result:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum Opcode {
            Select,
            Move,
            $($name,)*
        }

        fn opcode(dtype: DType, does: Does) -> Option<Opcode> {
            use {Binary::*, DType::*, Does::*, Unary::*};
            match (dtype, does) {
                $($pattern => Some(Opcode::$name),)*
                _ => None,
            }
        }

        impl Instr {
            /// `None` for a division by zero.
            #[inline(always)]
            fn execute(&self, words: &mut Words, latest: &mut Latest) -> Option<()> {
                let (to, read) = (usize::from(self.to), |at: usize| words[usize::from(self.from[at])]);
                let $fails = || None;
                match self.opcode {
                    Opcode::Select => words[to] = if read(0) != 0 { read(1) } else { read(2) },
                    Opcode::Move => words[to] = read(0),
                    $(Opcode::$name => {
                        let [$($operand),+] = std::array::from_fn(|at| <$T>::read(self.from[at], words, latest));
                        $result.write(self.to, words, latest)
                    })*
                }
                Some(())
            }
        }
    };
}

opcodes! { fail;
    Add32: (I32, Two(Add)) => |a, b: i32| a.wrapping_add(b);
    Sub32: (I32, Two(Sub)) => |a, b: i32| a.wrapping_sub(b);
    Mul32: (I32, Two(Mul)) => |a, b: i32| a.wrapping_mul(b);
    Div32: (I32, Two(Div)) => |a, b: i32| if b == 0 { return fail() } else { a.wrapping_div(b) };
    Neg32: (I32, One(Neg)) => |a: i32| a.wrapping_neg();
    Abs32: (I32, One(Abs)) => |a: i32| a.wrapping_abs();
    Add64: (I64, Two(Add)) => |a, b: i64| a.wrapping_add(b);
    Sub64: (I64, Two(Sub)) => |a, b: i64| a.wrapping_sub(b);
    Mul64: (I64, Two(Mul)) => |a, b: i64| a.wrapping_mul(b);
    Div64: (I64, Two(Div)) => |a, b: i64| if b == 0 { return fail() } else { a.wrapping_div(b) };
    Neg64: (I64, One(Neg)) => |a: i64| a.wrapping_neg();
    Abs64: (I64, One(Abs)) => |a: i64| a.wrapping_abs();
    Rem: (I32 | I64, Two(Rem)) => |a, b: i64| if b == 0 { return fail() } else { a.wrapping_rem(b) };
    Min: (I32 | I64, Two(Min)) => |a, b: i64| a.min(b);
    Max: (I32 | I64, Two(Max)) => |a, b: i64| a.max(b);
    And: (I32 | I64 | Bool, Two(And | BitAnd)) => |a, b: i64| a & b;
    Or: (I32 | I64 | Bool, Two(Or | BitOr)) => |a, b: i64| a | b;
    Xor: (I32 | I64, Two(BitXor)) => |a, b: i64| a ^ b;
    Not: (Bool, One(Not)) => |a: bool| !a;
    Eq: (I32 | I64 | Bool, Two(Eq)) => |a, b: i64| a == b;
    Ne: (I32 | I64 | Bool, Two(Ne)) => |a, b: i64| a != b;
    Lt: (I32 | I64, Two(Lt)) => |a, b: i64| a < b;
    Le: (I32 | I64, Two(Le)) => |a, b: i64| a <= b;
    IntToBool: (I32 | I64 | Bool, Cast(Bool)) => |a: i64| a != 0;
    IntToI32: (I32 | I64 | Bool, Cast(I32)) => |a: i64| a as i32;
    IntToI64: (I32 | I64 | Bool, Cast(I64)) => |a: i64| a;
    IntToF32: (I32 | I64 | Bool, Cast(F32)) => |a: i64| a as f32;
    IntToF64: (I32 | I64 | Bool, Cast(F64)) => |a: i64| a as f64;

    AddF32: (F32, Two(Add)) => |a, b: f32| a + b;
    SubF32: (F32, Two(Sub)) => |a, b: f32| a - b;
    MulF32: (F32, Two(Mul)) => |a, b: f32| a * b;
    DivF32: (F32, Two(Div)) => |a, b: f32| a / b;
    MinF32: (F32, Two(Min)) => |a, b: f32| -larger(-f64::from(a), -f64::from(b)) as f32;
    MaxF32: (F32, Two(Max)) => |a, b: f32| larger(a.into(), b.into()) as f32;
    NegF32: (F32, One(Neg)) => |a: f32| -a;
    AbsF32: (F32, One(Abs)) => |a: f32| a.abs();
    FloorF32: (F32, One(Floor)) => |a: f32| a.floor();
    SqrtF32: (F32, One(Sqrt)) => |a: f32| a.sqrt();
    ExpF32: (F32, One(Exp)) => |a: f32| a.exp();
    LogF32: (F32, One(Log)) => |a: f32| a.ln();
    SinF32: (F32, One(Sin)) => |a: f32| a.sin();
    CosF32: (F32, One(Cos)) => |a: f32| a.cos();
    TanhF32: (F32, One(Tanh)) => |a: f32| a.tanh();
    EqF32: (F32, Two(Eq)) => |a, b: f32| a == b;
    NeF32: (F32, Two(Ne)) => |a, b: f32| a != b;
    LtF32: (F32, Two(Lt)) => |a, b: f32| a < b;
    LeF32: (F32, Two(Le)) => |a, b: f32| a <= b;
    F32ToI32: (F32, Cast(I32)) => |a: f32| a as i32;
    F32ToI64: (F32, Cast(I64)) => |a: f32| a as i64;
    F32ToF64: (F32, Cast(F64)) => |a: f32| f64::from(a);

    AddF64: (F64, Two(Add)) => |a, b: f64| a + b;
    SubF64: (F64, Two(Sub)) => |a, b: f64| a - b;
    MulF64: (F64, Two(Mul)) => |a, b: f64| a * b;
    DivF64: (F64, Two(Div)) => |a, b: f64| a / b;
    MinF64: (F64, Two(Min)) => |a, b: f64| -larger(-a, -b);
    MaxF64: (F64, Two(Max)) => |a, b: f64| larger(a, b);
    NegF64: (F64, One(Neg)) => |a: f64| -a;
    AbsF64: (F64, One(Abs)) => |a: f64| a.abs();
    FloorF64: (F64, One(Floor)) => |a: f64| a.floor();
    SqrtF64: (F64, One(Sqrt)) => |a: f64| a.sqrt();
    ExpF64: (F64, One(Exp)) => |a: f64| a.exp();
    LogF64: (F64, One(Log)) => |a: f64| a.ln();
    SinF64: (F64, One(Sin)) => |a: f64| a.sin();
    CosF64: (F64, One(Cos)) => |a: f64| a.cos();
    TanhF64: (F64, One(Tanh)) => |a: f64| a.tanh();
    EqF64: (F64, Two(Eq)) => |a, b: f64| a == b;
    NeF64: (F64, Two(Ne)) => |a, b: f64| a != b;
    LtF64: (F64, Two(Lt)) => |a, b: f64| a < b;
    LeF64: (F64, Two(Le)) => |a, b: f64| a <= b;
    F64ToI32: (F64, Cast(I32)) => |a: f64| a as i32;
    F64ToI64: (F64, Cast(I64)) => |a: f64| a as i64;
    F64ToF32: (F64, Cast(F32)) => |a: f64| a as f32;
}

/// NaN if either is.
fn larger(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

/// The word for a tensor's only element.
#[inline]
pub(super) fn bits(tensor: &Tensor) -> u64 {
    match (tensor.dtype(), tensor.bytes()) {
        (DType::I32, &[a, b, c, d]) => i32::from_le_bytes([a, b, c, d]).word(),
        (_, bytes) => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline]
pub(super) fn store(word: u64, tensor: &mut Tensor) -> Result<()> {
    match tensor.dtype() {
        DType::Bool => tensor.elements_mut()?.fill(word != 0),
        dtype => tensor.bytes_mut()?.copy_from_slice(&word.to_le_bytes()[..dtype.size()]),
    }
    Ok(())
}

impl Code {
    pub fn takes(dtype: DType) -> bool {
        matches!(dtype, DType::F32 | DType::F64 | DType::I32 | DType::I64 | DType::Bool)
    }

    pub fn len(&self) -> usize {
        self.instrs.len()
    }

    /// A new word that starts as `bits`; `None` if there is none left.
    pub fn constant(&mut self, bits: u64) -> Option<Word> {
        let word = Word::try_from(self.initial.len()).ok()?;
        self.initial.push(bits);
        Some(word)
    }

    pub fn word(&mut self) -> Option<Word> {
        self.constant(0)
    }

    /// Adds a formula, and gives the words of its outputs; `None` if it has a step with no opcode.
    pub fn append(&mut self, formula: &Formula, inputs: &[Word]) -> Option<Vec<Word>> {
        let (mut words, mut instrs) = (Vec::<Word>::new(), Vec::new());
        for step in &formula.instrs {
            let of = |reg: usize| formula.instrs[reg].dtype;
            let (opcode, from) = match step.term {
                _ if !Self::takes(step.dtype) => return None,
                Term::Input(input) => (Opcode::Move, [inputs[input]; 3]),
                Term::Const(scalar) => {
                    (Opcode::Move, [self.constant(literal(step.dtype, scalar)?)?; 3])
                }
                Term::Cast(x) if of(x) == step.dtype => (Opcode::Move, [words[x]; 3]),
                Term::Cast(x) => (opcode(of(x), Does::Cast(step.dtype))?, [words[x]; 3]),
                Term::Select(test, x, y) => (Opcode::Select, [test, x, y].map(|it| words[it])),
                Term::Unary(op, x) => (opcode(of(x), Does::One(op))?, [words[x]; 3]),
                Term::Binary(op, x, y) => {
                    let (op, regs) = match op {
                        Binary::Gt => (Binary::Lt, [y, x, x]),
                        Binary::Ge => (Binary::Le, [y, x, x]),
                        _ => (op, [x, y, y]),
                    };
                    (opcode(of(x), Does::Two(op))?, regs.map(|it| words[it]))
                }
            };
            let to = if opcode == Opcode::Move { from[0] } else { self.word()? };
            instrs.extend((opcode != Opcode::Move).then_some(Instr { opcode, to, from }));
            words.push(to);
        }
        self.instrs.extend(instrs);
        Some(formula.outputs.iter().map(|&output| words[output]).collect())
    }

    /// Has each run end by making these moves, all at once. The `kept` words stay where they are.
    pub fn feed_back(&mut self, carries: &[Carry], kept: &[Word]) {
        let step = |from, to| Instr { opcode: Opcode::Move, to, from: [from; 3] };
        let (mut saves, mut restores) = (Vec::new(), Vec::new());
        let sources =
            |word| carries.iter().map(|it| &it.from).chain(kept).filter(|&&it| it == word).count();
        for &Carry { from, to, spare } in carries {
            // A result can go straight to its place if nothing reads the old value after that.
            let writer = self.instrs.iter().position(|instr| instr.to == from).filter(|&at| {
                let is_read = self.instrs[at + 1..].iter().any(|instr| instr.from.contains(&to));
                sources(from) == 1 && sources(to) == 0 && !is_read
            });
            match writer {
                Some(at) => {
                    self.instrs[at].to = to;
                    let read = self.instrs[at + 1..].iter_mut().flat_map(|instr| &mut instr.from);
                    read.filter(|word| **word == from).for_each(|word| *word = to);
                }
                None => {
                    saves.push(step(from, spare));
                    restores.push(step(spare, to));
                }
            }
        }
        self.instrs.extend(saves.into_iter().chain(restores));
    }

    #[inline]
    pub fn start(&self) -> Words {
        let mut words = [0; 256];
        words[..self.initial.len()].copy_from_slice(&self.initial);
        words
    }

    /// The error is the position of an instruction that divided by zero.
    #[inline(always)]
    pub fn run(&self, words: &mut Words) -> Result<(), usize> {
        self.run_with(words, &mut Latest::default())
    }

    #[inline(always)]
    fn run_with(&self, words: &mut Words, latest: &mut Latest) -> Result<(), usize> {
        for (at, instr) in self.instrs.iter().enumerate() {
            instr.execute(words, latest).ok_or(at)?;
        }
        Ok(())
    }

    /// Runs up to `times` times, while `condition` holds afterwards. Says how many that was, and
    /// whether it still holds.
    pub fn repeat(
        &self,
        words: &mut Words,
        condition: Word,
        times: usize,
    ) -> Result<(usize, bool), usize> {
        let mut latest = Latest::default();
        for time in 1..=times {
            self.run_with(words, &mut latest)?;
            if words[usize::from(condition)] == 0 {
                return Ok((time, false));
            }
        }
        Ok((times, true))
    }
}

fn literal(dtype: DType, scalar: Scalar) -> Option<u64> {
    Some(match (dtype, scalar) {
        (DType::F32, Scalar::Float(real)) => (real.0 as f32).word(),
        (DType::F64, Scalar::Float(real)) => real.0.word(),
        (DType::I32, Scalar::Int(int)) => (int as i32).word(),
        (DType::I64, Scalar::Int(int)) => int.word(),
        (DType::Bool, Scalar::Bool(flag)) => flag.word(),
        _ => return None,
    })
}
