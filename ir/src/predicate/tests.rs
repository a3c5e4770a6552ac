use super::{Expr, Subject, Truth, Value};
use crate::Bound;
use opsmith_model::ods::Predicate;
use opsmith_model::{ArgDef, ArgType, Arity, DType, OpDef};

/// Evaluates C++ about a type, in an op `(a: f32, rest: i8, i8) -> (out: i1)`.
fn holds(cpp: &str, ty: &str) -> Truth {
    let arg = |name| ArgDef::new(name, ArgType::Fixed(DType::F32));
    let def = OpDef {
        inputs: vec![arg("a"), ArgDef { arity: Arity::Variadic, ..arg("the_rest") }],
        outputs: vec![arg("out")],
        ..OpDef::default()
    };
    let bound = Bound {
        attrs: Vec::new(),
        operand_groups: [1, 2].into_iter().collect(),
        results: Vec::new(),
        result_groups: [1].into_iter().collect(),
    };
    let types = ["f32", "i8", "i8", "i1"].map(|text| text.parse().unwrap());
    let (operands, results) = types.split_at(3);
    let subject = Subject { def: &def, bound: &bound, operands, results, op: None };
    Expr::new(&Predicate::Cpp(cpp.into()), &def).holds(Value::Type(ty.parse().unwrap()), &subject)
}

#[test]
fn evaluates_what_real_files_say() {
    let element = "[](::mlir::Type it) { return it.isSignlessInteger(8); }\
        (::llvm::cast<::mlir::ShapedType>($_self).getElementType())";
    let no_zero =
        "::llvm::all_of(cast<RankedTensorType>($_self).getShape(), [](auto v) { return v != 0; })";
    for (cpp, yes, no) in [
        ("::llvm::isa<::mlir::VectorType, MemRefType>($_self)", "memref<2xf32>", "memref<*xf32>"),
        ("isa<Float8E5M2Type>($_self) || $_self.isF16()", "f8E5M2", "bf16"),
        (element, "vector<2xi8>", "vector<2xui8>"),
        (no_zero, "tensor<?x2xf32>", "tensor<2x0xf32>"),
        (
            "$_self.getRank() * 2 - 1 >= 3 && $_self.getShape()[1] % 4 == 0",
            "tensor<1x8xi1>",
            "tensor<8xi1>",
        ),
        ("std::equal_to<>()(::getI1SameShape($_self), $out.getType())", "f64", "vector<2xf64>"),
        ("llvm::all_of(getTheRest().getTypes(), [&](Type t) { return t == $_self; })", "i8", "i1"),
        (
            "$_op.getOperand(0).getType() == ($_self.isIndex() ? $a.getType() : $_self)",
            "index",
            "i1",
        ),
        (r#"$_self.getAbstractType().getName() == "lab.tag""#, "!lab.tag<3>", "!lab.tags"),
    ] {
        assert_eq!((holds(cpp, yes), holds(cpp, no)), (Some(true), Some(false)), "{cpp}");
    }
}

#[test]
fn what_is_opaque_is_unknown_unless_the_rest_decides() {
    for (cpp, truth) in [
        ("mine($_self)", None),
        ("!mine($_self)", None),
        ("!isa<lab::TagType>($_self)", None),
        ("mine($_self) == mine($_self)", None),
        ("$_self.getRank() == 0", None),
        ("1 / 0", None),
        ("[] { auto x = 1; return x; }()", None),
        ("mine($_self) && $_self.isF32()", None),
        ("mine($_self) && $_self.isF64()", Some(false)),
        ("mine($_self) || $_self.isF32()", Some(true)),
        ("!(mine($_self) || $_self.isF64())", None),
    ] {
        assert_eq!(holds(cpp, "f32"), truth, "{cpp}");
    }
}

#[test]
fn vast_expressions_do_not_overflow_the_stack() {
    for unit in ["(", "!", "1 + ", "true ? 1 : ", "$_self.a()."] {
        assert_eq!(holds(&format!("{}1", unit.repeat(50_000)), "f32"), None, "{unit}");
    }
    assert_eq!(holds(&format!("{}true", "false || ".repeat(50_000)), "f32"), Some(true));
}
