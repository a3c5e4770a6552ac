use super::{Attribute, Lexer, MlirType};
use opsmith_model::ods::AttrConstraint;
use opsmith_model::{AttrDef, AttrKind, AttrValue, DType, Shape, Tensor, Type};

/// Reads alias definitions, then one attribute.
fn read(text: &str) -> Result<Attribute, String> {
    let read = |lexer: &mut Lexer| {
        while lexer.rest().lines().count() > 1 && lexer.alias_definition()? {}
        Attribute::read(lexer)
    };
    Lexer::whole(text, read).map_err(|error| error.to_string())
}

fn value(text: &str, declared: Option<&AttrDef>) -> AttrValue {
    read(text).unwrap().to_value(declared, &mut Lexer::new(""))
}

#[test]
fn prints_what_it_reads() {
    for text in [
        "tensor<0x4x?xf32>",
        "tensor<*x!tf_type.resource<tensor<2xf32>>>",
        "vector<2x[4]xui8>",
        "memref<?x4xf8E4M3FN, strided<[4, 1], offset: ?>, 3>",
        "(i1, index) -> ((si4) -> ())",
        "tuple<complex<f64>, none>",
        "[1, 2 : i32, true, 1.0e-7 : f32, 0x7F800000 : f32]",
        r#"{"a b" = "\22\0A", flag, to = @outer::@"in ner"}"#,
        "array<i1: true, false>",
        "array<f32>",
        "dense<[[(1.0, 2.0)], [(3.0, -0.0)]]> : tensor<2x1xcomplex<f32>>",
        "dense<> : tensor<0xi8>",
        "affine_map<(d0, d1)[s0] -> (-d0 + s0 floordiv 2, (d1 - 1) * 4)>",
        "#lab.set<(d0) -> (d0 >= 0), \">\"> : i32",
        "340282366920938463463374607431768211456 : i256",
    ] {
        assert_eq!(read(text).unwrap().to_string(), text);
    }
}

#[test]
fn equal_things_have_one_spelling() {
    for (text, spelling) in [
        ("tensor< 2 x // rows\n f32 >", "tensor<2xf32>"),
        ("memref<4xf32, affine_map<(i) -> (i)>, 0>", "memref<4xf32>"),
        ("255 : i8", "-1 : i8"),
        ("0x3F800000 : f32", "1.0 : f32"),
        ("!lab<pair< i1,i2 >>", "!lab.pair<i1, i2>"),
        ("!t = i32\n#a = [!t]\n#lab.box<#a, !t>", "#lab.box<[i32], i32>"),
    ] {
        assert_eq!(read(text).unwrap().to_string(), spelling);
    }
}

#[test]
fn faults_have_a_place() {
    for (text, error) in [
        ("tensr<f32>", "line 1, column 1: unknown type `tensr`; did you mean `tensor`?"),
        ("[\"é\", 256 : i8]", "line 1, column 7: 256 is out of range for i8"),
        ("1 : f32", "line 1, column 1: 1 is no f32; write 1.0"),
        ("vector<?xf32>", "line 1, column 8: a vector's sizes must be known and positive"),
        (
            "dense<[1]> : tensor<2xi8>",
            "line 1, column 6: elements of shape [1] do not fill tensor<2xi8>",
        ),
        ("#lab.box<(>", "line 1, column 11: expected `)`, found `>`"),
    ] {
        assert_eq!(read(text).unwrap_err(), error);
    }
}

#[test]
fn limits_hold() {
    assert!(read(&"[".repeat(100_000)).unwrap_err().contains("limit of 100 levels"));
    let chain = |item: &str| {
        let alias =
            |at: usize| format!("#a{} = [{}]\n", at + 1, item.replace('N', &at.to_string()));
        read(&format!("#a0 = 1\n{}#a0", (0..200).map(alias).collect::<String>())).unwrap_err()
    };
    assert!(chain("#aN").contains("limit of 100 levels"));
    assert!(chain("#aN, #aN").contains("expands past the limit of 4 MiB"));
    let vast = "dense<1.0> : tensor<40000x40000xf32>";
    assert_eq!(value(vast, None), AttrValue::Foreign(vast.into()));
}

#[test]
fn every_dtype_has_a_type_and_tensors() {
    for &dtype in DType::ALL {
        let ty = Type::Tensor(dtype, [2, -1].into());
        let text = MlirType::try_from(&ty).unwrap().to_string();
        assert_eq!(Type::from(&text.parse().unwrap()), ty, "{text}");
        for len in [0, 3, 200].into_iter().filter(|_| dtype.size() > 0) {
            let bytes: Vec<_> = (0..len * dtype.size()).map(|at| (at % 5 % 2) as u8).collect();
            let tensor = AttrValue::from(Tensor::from_bytes(dtype, &[1, len], &bytes).unwrap());
            let text = Attribute::of(&tensor, None).unwrap().unwrap().to_string();
            assert_eq!(value(&text, None), tensor, "{text}");
        }
    }
}

#[test]
fn a_plain_value_loses_nothing() {
    let ods = AttrConstraint { storage: "DenseI32ArrayAttr".into(), ..Default::default() };
    let sizes = AttrDef { list: true, ods: Some(ods.into()), ..AttrDef::new("a", AttrKind::Int) };
    let foreign = |text: &'static str| (text, None, AttrValue::Foreign(text.into()));
    for (text, declared, wanted) in [
        ("1 : i64", None, 1.into()),
        ("0.1 : f32", None, 0.1f32.into()),
        ("array<i32: 1, 2>", Some(&sizes), [1, 2].into_iter().collect()),
        ("[1, 2]", Some(&sizes), AttrValue::Foreign("[1, 2]".into())),
        ("#tf_type.shape<0x?>", None, Shape::from([0, -1]).into()),
        ("#tf_type.placeholder<\"T\">", None, AttrValue::Placeholder("T".into())),
        foreign("1 : i32"),
        foreign("0.5 : f64"),
        foreign("array<i32: 1>"),
    ] {
        assert_eq!(value(text, declared), wanted);
        assert_eq!(Attribute::of(&wanted, declared).unwrap().unwrap().to_string(), text);
    }
    let func = "#tf_type.func<@f, {T = f32}>";
    assert!(matches!(value(func, None), AttrValue::Func(it) if it.attrs["T"] == DType::F32.into()));
}
