use crate::tablegen::Loader;
use opsmith_syntax::{Source, expand::PassDef};

fn read(text: &str) -> Result<Vec<PassDef>, String> {
    let source = Source::new("passes.td", &format!("include \"mlir/Pass/PassBase.td\"\n{text}"));
    let passes = Loader::new(&[]).evaluate_source(source).and_then(|it| super::read(&it));
    Ok(passes.map_err(|it| it.to_string())?.into_iter().map(|(def, _)| def).collect())
}

#[test]
fn options_keep_their_types_and_defaults() {
    let passes = read(
        r#"def Tile : Pass<"tile", "::mlir::func::FuncOp"> {
          let dependentDialects = ["::mlir::scf::SCFDialect", "LLVM::LLVMDialect", "DLTIDialect"];
          let options = [
            Option<"a", "a", "unsigned", "4u", "">, Option<"b", "b", "double", "2", "">,
            Option<"c", "c", "std::string", "\"x\\ty\"", "">, Option<"d", "d", "bool", "", "">,
            Option<"e", "e", "int64_t", "kNoLimit", "">, ListOption<"f", "f", "int64_t", "">,
            Option<"g", "g", "mlir::Mode", "mlir::Mode::Fast", "",
                   [{llvm::cl::values(clEnumValN(Mode::Safe, "safe", "Slow, but sure"),
                                      clEnumValN(Mode::Fast, "fast", ""))}]>];
        }"#,
    );
    let [pass] = &passes.unwrap()[..] else { panic!("there is one pass") };
    assert_eq!(pass.anchor, "func::FuncOp");
    assert_eq!(pass.dialects, ["scf", "llvm", "dlti"]);
    let options: Vec<_> = pass.options.iter().map(|it| (it.ty, it.default.as_deref())).collect();
    let wanted = [
        ("u32", Some("4")),
        ("f64", Some("2.0")),
        ("String", Some("x\ty")),
        ("bool", Some("false")),
        ("i64", None),
        ("i64", None),
        ("String", Some("fast")),
    ];
    assert_eq!(options, wanted);
    assert_eq!(pass.options[6].choices, ["safe", "fast"]);
}

#[test]
fn names_must_suit_a_pipeline() {
    assert!(read(r#"def A : Pass<"a b">;"#).unwrap_err().contains(r#"the name "a b""#));
    let option = r#"Option<"x", "x", "bool", "", "">"#;
    let twice = read(&format!(r#"def A : Pass<"a"> {{ let options = [{option}, {option}]; }}"#));
    assert!(twice.unwrap_err().contains("two options called `x`"));
}
