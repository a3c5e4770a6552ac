use super::*;
use opsmith_model::ShapeFn;

/// Writes the files, and loads those whose name does not start with `_`.
fn load(files: &[(&str, &str)]) -> Result<Vec<Located>, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut sources = Sources::default();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
        sources.files.extend((!name.starts_with('_')).then(|| folder.path().join(name)));
    }
    let prefix = folder.path().join("").display().to_string();
    sources.load().map_err(|errors| errors.to_string().replace(&prefix, ""))
}

const IMPORTED: (&str, &str) = (
    "imported.pbtxt",
    "op {
       name: 'Scale'
       input_arg { name: 'x' type: DT_FLOAT }
       output_arg { name: 'y' type: DT_FLOAT }
       attr { name: 'unit' type: 'string' }
       attr { name: 'factor' type: 'float' }
     }",
);

#[test]
fn an_overlay_adds_to_an_op_from_a_later_file() {
    let overlay = "
overlays:
  Scale:
    summary: Scales.
    rust_name: times
    traits: commutative
    inputs:
      x: [..s]
    outputs:
      y: {shape: [..s], doc: The product.}
    order: [factor]
    where: rank(x) <= 4
    body: x * factor
";
    let by_hand = "dialect tf;
        /// Scales.
        #[commutative, rust_name = \"times\"]
        Scale(x: f32[..s]; factor: float, unit: string) -> (#[doc = \"The product.\"] y: f32[..s])
            where rank(x) <= 4 { x * factor }";
    let ops = load(&[("more.yaml", overlay), IMPORTED]).unwrap();
    assert_eq!(ops[0].def, load(&[("scale.op", by_hand)]).unwrap()[0].def);
}

#[test]
fn a_rust_function_fills_a_cpp_hook() {
    let hooked = "ops: {Hooked: {cpp_shape_fn: '[](auto* c) { return Ok(); }'}}";
    let filled = "overlays: {Hooked: {shape_fn: 'crate::shapes::hooked'}}";
    let ops = load(&[("a.yaml", hooked), ("b.yml", filled)]).unwrap();
    assert_eq!(ops[0].def.shape_fn, Some(ShapeFn::Rust("crate::shapes::hooked".into())));
}

#[test]
fn a_file_listed_twice_counts_once_but_a_copy_does_not() {
    assert_eq!(load(&[IMPORTED, IMPORTED]).unwrap().len(), 1);
    let error = load(&[IMPORTED, ("copy.pbtxt", IMPORTED.1)]).unwrap_err();
    assert!(error.contains("`tf.Scale` is defined twice"), "{error}");
}

#[test]
fn a_record_that_two_files_include_counts_once() {
    let shared = r#"include "mlir/IR/OpBase.td"
        def Lab : Dialect { let name = "lab"; }
        def Halt : Op<Lab, "halt">;"#;
    let user = r#"include "_shared.td""#;
    assert_eq!(load(&[("_shared.td", shared), ("a.td", user), ("b.td", user)]).unwrap().len(), 1);
}

#[test]
fn the_errors_of_all_files_come_in_one_go() {
    let overlays = "overlays:\n  Scael: {}\n  Scale:\n    inputs:\n      xs: [n]\n";
    let twice = "dialect tf;\nScale();\nOther(x: T);\n";
    insta::assert_snapshot!(
        load(&[IMPORTED, ("more.yaml", overlays), ("twice.op", twice)]).unwrap_err()
    );
}

#[test]
fn an_unknown_suffix_lists_the_known_ones() {
    let error = load(&[("ops.txt", "")]).unwrap_err();
    assert!(error.contains("ops.txt") && error.contains(".yaml, .yml, .pb or .pbtxt"), "{error}");
}

#[test]
fn the_examples_in_the_manual_load() {
    let blocks = include_str!("../../../docs/formats.md").split("```yaml\n").skip(1);
    let examples: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    let ops = load(&[IMPORTED, ("manual.yaml", &examples.join("---\n"))]).unwrap();
    assert_eq!((ops.len(), ops[0].def.body.is_some()), (3, true));
}

#[test]
fn the_catalogue_and_the_built_in_ops_define_each_of_tensorflows_once() {
    let ops = |folder: &str| Sources::in_folder(folder.as_ref()).unwrap().files;
    let files = [ops("../ops"), ops("../ops/catalogue")].concat();
    let ops = Sources { files, ..Sources::default() }.load().unwrap();
    // IfRegion, CaseRegion, WhileRegion and Yield exist only in MLIR.
    assert_eq!(ops.iter().filter(|op| op.def.dialect == "tf").count(), 1909 + 4);
}
