//! Element types at run time. The numbers and spec names are those of TensorFlow's `DataType`.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! dtypes {
    ($($variant:ident = $number:literal, $name:literal, $spec:literal, $size:literal;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum DType {
            $(#[doc = concat!("TensorFlow's `", $spec, "`.")]
            #[serde(rename = $name)]
            $variant = $number,)*
        }

        impl DType {
            /// Every dtype, in the order of TensorFlow's numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in `op!`: `f32`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The name in a `REGISTER_OP` spec: `float`.
            pub const fn spec_name(self) -> &'static str {
                match self { $(Self::$variant => $spec,)* }
            }

            /// Bytes per element; 0 where elements are not plain data.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }
        }
    };
}

dtypes! {
    F32 = 1, "f32", "float", 4;
    F64 = 2, "f64", "double", 8;
    I32 = 3, "i32", "int32", 4;
    U8 = 4, "u8", "uint8", 1;
    I16 = 5, "i16", "int16", 2;
    I8 = 6, "i8", "int8", 1;
    String = 7, "string", "string", 0;
    Complex64 = 8, "complex64", "complex64", 8;
    I64 = 9, "i64", "int64", 8;
    Bool = 10, "bool", "bool", 1;
    QI8 = 11, "qi8", "qint8", 1;
    QU8 = 12, "qu8", "quint8", 1;
    QI32 = 13, "qi32", "qint32", 4;
    BF16 = 14, "bf16", "bfloat16", 2;
    QI16 = 15, "qi16", "qint16", 2;
    QU16 = 16, "qu16", "quint16", 2;
    U16 = 17, "u16", "uint16", 2;
    Complex128 = 18, "complex128", "complex128", 16;
    F16 = 19, "f16", "half", 2;
    Resource = 20, "resource", "resource", 0;
    Variant = 21, "variant", "variant", 0;
    U32 = 22, "u32", "uint32", 4;
    U64 = 23, "u64", "uint64", 8;
    F8E5M2 = 24, "f8e5m2", "float8_e5m2", 1;
    F8E4M3FN = 25, "f8e4m3fn", "float8_e4m3fn", 1;
    F8E4M3FNUZ = 26, "f8e4m3fnuz", "float8_e4m3fnuz", 1;
    F8E4M3B11FNUZ = 27, "f8e4m3b11fnuz", "float8_e4m3b11fnuz", 1;
    F8E5M2FNUZ = 28, "f8e5m2fnuz", "float8_e5m2fnuz", 1;
    I4 = 29, "i4", "int4", 1;
    U4 = 30, "u4", "uint4", 1;
    I2 = 31, "i2", "int2", 1;
    U2 = 32, "u2", "uint2", 1;
    F4E2M1FN = 33, "f4e2m1fn", "float4_e2m1fn", 1;
}

impl DType {
    /// The floating-point dtypes that kernels compute with.
    pub const FLOAT: &[Self] = &[Self::BF16, Self::F16, Self::F32, Self::F64];
    /// Signed integers of 8 to 64 bits.
    pub const SIGNED: &[Self] = &[Self::I8, Self::I16, Self::I32, Self::I64];
    /// Unsigned integers of 8 to 64 bits.
    pub const UNSIGNED: &[Self] = &[Self::U8, Self::U16, Self::U32, Self::U64];
    /// Signed, then unsigned integers.
    pub const INT: &[Self] = {
        use DType::*;
        &[I8, I16, I32, I64, U8, U16, U32, U64]
    };
    /// Complex numbers.
    pub const COMPLEX: &[Self] = &[Self::Complex64, Self::Complex128];
    /// TensorFlow's `quantizedtype`.
    pub const QUANTIZED: &[Self] = &[Self::QI8, Self::QU8, Self::QI32, Self::QI16, Self::QU16];
    /// TensorFlow's `realnumbertype`.
    pub const REAL_NUMBER: &[Self] = {
        use DType::*;
        &[F32, F64, I32, U8, I16, I8, I64, BF16, U16, F16, U32, U64]
    };
    /// TensorFlow's `numbertype`.
    #[rustfmt::skip]
    pub const NUMBER: &[Self] = {
        use DType::*;
        &[F32, F64, I32, U8, I16, I8, Complex64, I64, QI8, QU8, QI32, BF16, QI16, QU16, U16,
          Complex128, F16, U32, U64]
    };

    /// The sets that `op!` knows by name. A set comes before those that it contains.
    pub const SETS: &[(&str, &[Self])] = &[
        ("Number", Self::NUMBER),
        ("RealNumber", Self::REAL_NUMBER),
        ("Float", Self::FLOAT),
        ("Int", Self::INT),
        ("Signed", Self::SIGNED),
        ("Unsigned", Self::UNSIGNED),
        ("Complex", Self::COMPLEX),
        ("Quantized", Self::QUANTIZED),
    ];

    /// The dtype that `op!` calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// The dtype that a `REGISTER_OP` spec calls `name`, aliases included.
    pub fn from_spec_name(name: &str) -> Option<Self> {
        match name {
            "float16" => Some(Self::F16),
            "float32" => Some(Self::F32),
            "float64" => Some(Self::F64),
            _ => Self::ALL.iter().copied().find(|dtype| dtype.spec_name() == name),
        }
    }

    /// The dtype with this number in TensorFlow's `DataType`.
    pub fn from_number(number: i32) -> Option<Self> {
        Self::ALL.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
    }

    /// Whether this is one of [`DType::FLOAT`].
    pub fn is_float(self) -> bool {
        Self::FLOAT.contains(&self)
    }

    /// Whether this is an integer dtype that can hold `int`.
    pub fn holds(self, int: i64) -> bool {
        let bits = 8 * self.size() as u32;
        let least = || if Self::SIGNED.contains(&self) { -1i128 << (bits - 1) } else { 0 };
        self.is_int() && (least()..least() + (1 << bits)).contains(&int.into())
    }

    /// Whether this is one of [`DType::INT`].
    pub fn is_int(self) -> bool {
        Self::INT.contains(&self)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
