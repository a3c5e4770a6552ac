//! The instructions on words, and what each computes.

use super::words::{Held, Latest, Word, Words};
use opsmith_model::DType;
use opsmith_model::body::{Binary, Unary};

#[derive(Clone, Copy)]
pub(super) struct Instr {
    pub opcode: Opcode,
    pub to: Word,
    pub from: [Word; 3],
}

/// What an instruction is looked up by: a primitive, or a cast to a dtype.
#[derive(Clone, Copy)]
pub(super) enum Does {
    One(Unary),
    Two(Binary),
    Cast(DType),
}

/// Each row has an opcode, the dtype of its operands and what it does, and how it computes that.
macro_rules! opcodes {
    ($fails:ident; $($name:ident: $pattern:pat => |$($operand:tt),+: $T:ty| $result:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Opcode {
            Select,
            Move,
            $($name,)*
        }

        pub(super) fn opcode(dtype: DType, does: Does) -> Option<Opcode> {
            use {Binary::*, DType::*, Does::*, Unary::*};
            match (dtype, does) {
                $($pattern => Some(Opcode::$name),)*
                _ => None,
            }
        }

        impl Instr {
            /// `None` for a division by zero.
            #[inline(always)]
            pub fn execute(&self, words: &mut Words, latest: &mut Latest) -> Option<()> {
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
