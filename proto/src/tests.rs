use crate::*;
use opsmith_model::{self as model, DType, Tensor};
use proptest::prelude::*;

fn tensor(dtype: &str, size: i64, values: &str) -> Result<Tensor> {
    let text = format!("dtype: {dtype} tensor_shape {{ dim {{ size: {size} }} }} {values}");
    Tensor::try_from(&parse_text::<TensorProto>(&text)?)
}

#[test]
fn the_last_listed_value_fills_a_tensor() -> Result<()> {
    assert_eq!(tensor("DT_INT32", 4, "int_val: [9, -4]")?.elements::<i32>()?, [9, -4, -4, -4]);
    assert_eq!(tensor("DT_FLOAT", 3, "")?.elements::<f32>()?, [0.0; 3]);
    assert_eq!(tensor("DT_BOOL_REF", 2, "bool_val: true")?.elements::<bool>()?, [true; 2]);
    assert_eq!(
        tensor("DT_HALF", 2, "half_val: 15360")?.elements::<model::f16>()?,
        [model::f16::ONE; 2]
    );
    assert_eq!(tensor("DT_QINT16", 2, "int_val: -2")?.bytes(), [254, 255, 254, 255]);
    Ok(())
}

#[test]
fn strings_unpack_from_tensor_content() -> Result<()> {
    let strings = tensor("DT_STRING", 3, r"tensor_content: '\002\000\001abc'")?;
    assert_eq!(strings.elements::<model::BString>()?, ["ab", "", "c"]);
    Ok(())
}

#[test]
fn tensors_that_contradict_themselves_are_refused() {
    for (dtype, size, values, message) in [
        ("DT_FLOAT", 1, "float_val: [1, 2]", "holds 1 value, but lists 2"),
        ("DT_FLOAT", 1 << 30, "tensor_content: 'abcd'", "takes 4294967296 bytes, not 4"),
        ("DT_FLOAT", 1 << 60, "float_val: 1", "past the limit"),
        ("DT_FLOAT", -1, "", "must be fully known"),
        ("DT_STRING", 1 << 28, r"tensor_content: '\001a'", "is not 268435456 strings"),
        ("DT_COMPLEX64", 1, "scomplex_val: 1", "imaginary part"),
        ("DT_INVALID", 1, "", "DT_INVALID"),
    ] {
        let error = tensor(dtype, size, values).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn attr_values_come_back_from_the_model() -> Result<()> {
    for text in [
        "list { }",
        r#"list { s: "\377" s: "" }"#,
        "list { shape { unknown_rank: true } shape { } shape { dim { size: -1 } dim { } } }",
        "f: -0.0",
        "f: 1e-7",
        "f: NaN",
        "b: false",
        "tensor { dtype: DT_INT32 tensor_shape { } int_val: 0 }",
        r#"func { name: "f" attr { key: "A" value { placeholder: "T" } } attr { key: "B" value { type: DT_HALF } } }"#,
    ] {
        let value = model::AttrValue::try_from(&parse_text::<AttrValue>(text)?)?;
        assert_eq!(to_line(&AttrValue::try_from(&value)?), text);
    }
    Ok(())
}

#[test]
fn text_errors_give_their_place() {
    let error = parse_text::<GraphDef>("\u{feff}node {\r\n  name: 'é' opp: 'X'\r\n}").unwrap_err();
    assert_eq!((error.line, error.column), (2, 13));
    assert!(error.message.contains("'opp'"), "{error}");
}

#[test]
fn nesting_is_limited_but_brackets_in_strings_and_comments_do_not_count() {
    let nested = |depth: usize| "args {".repeat(depth) + &"}".repeat(depth);
    assert!(parse_text::<FullTypeDef>(&nested(64)).is_ok());
    let error = parse_text::<FullTypeDef>(&nested(100_000)).unwrap_err();
    assert!(error.message.contains("limit of 64"), "{error}");
    assert!(parse_text::<FullTypeDef>(&format!("# it's {0}\ns: '\\'{0}'", "{".repeat(99))).is_ok());
}

#[test]
fn decoding_does_not_copy_weights() -> Result<()> {
    let bytes = Bytes::from(encode(&TensorProto::from(Tensor::vector([1f32; 64]).as_dyn())));
    let content = decode::<TensorProto>(bytes.clone())?.tensor_content;
    assert!(bytes.as_ptr_range().contains(&content.as_ptr()));
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn tensors_survive_both_formats(dtype in prop::sample::select(DType::ALL), len in 0..12usize, byte in 0..0x7fu8) {
        prop_assume!(dtype.size() > 0);
        let tensor = Tensor::from_bytes(dtype, &[len], &vec![byte; len * dtype.size()])?;
        let proto = TensorProto::from(&tensor);
        prop_assert_eq!(DataType::from(dtype), proto.dtype());
        prop_assert_eq!(&parse_text::<TensorProto>(&to_text(&proto))?, &proto);
        prop_assert_eq!(Tensor::try_from(&decode::<TensorProto>(encode(&proto).into())?)?, tensor);
    }
}
