// TensorFlow's dialect, dtypes and attrs, under the names that its own tf_op_base.td uses.

#ifndef TF_OP_BASE
#ifndef OPSMITH_TENSORFLOW
#define OPSMITH_TENSORFLOW

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TensorFlowDialect : Dialect {
  let name = "tf";
  let cppNamespace = "::mlir::TF";
}
class TF_Op<string mnemonic, list<Trait> traits = []> : Op<TensorFlowDialect, mnemonic, traits>;

class TF_TensorFlowType<string name, string words>
    : Type<CPred<"llvm::isa<mlir::TF::" # name # "Type>($_self)">, "TensorFlow " # words # " type">,
      BuildableType<"getType<mlir::TF::" # name # "Type>()">;

// A choice of element types, and the tensors of it.
multiclass TF_DTypeSet<list<Type> members, string words> {
  def "" : AnyTypeOf<members, words>;
  def Tensor : TensorOf<[AnyTypeOf<members, words>]>;
}

// A dtype, which admits its reference type too.
multiclass TF_DType<Type type, string cppName = !substr(NAME, 3)> {
  defvar ref = TF_TensorFlowType<cppName # "Ref", !tolower(cppName) # "ref">;
  def Ref : TypeAlias<ref>;
  defm "" : TF_DTypeSet<[type, ref], !tolower(!substr(NAME, 3))>;
}
foreach width = [2, 4, 8, 16, 32, 64] in {
  defm TF_Int # width : TF_DType<I<width>>;
  defm TF_Uint # width : TF_DType<UI<width>>;
}
foreach format = ["4E2M1FN", "8E4M3FN", "8E4M3FNUZ", "8E4M3B11FNUZ", "8E5M2", "8E5M2FNUZ"] in
  defm TF_Float # format : TF_DType<!cast<Type>("F" # format)>;
foreach name = ["Qint8", "Qint16", "Qint32", "Quint8", "Quint16", "Resource", "Variant"] in
  defm TF_ # name : TF_DType<TF_TensorFlowType<name, !tolower(name)>>;
defm TF_Str : TF_DType<TF_TensorFlowType<"String", "string">, "String">;
defm TF_Bool : TF_DType<I1>;
defm TF_Bfloat16 : TF_DType<BF16>;
defm TF_Float16 : TF_DType<F16, "Half">;
defm TF_Float32 : TF_DType<F32, "Float">;
defm TF_Float64 : TF_DType<F64, "Double">;
defm TF_Complex64 : TF_DType<Complex<F32>>;
defm TF_Complex128 : TF_DType<Complex<F64>>;

def TF_TFDialectType : TF_TensorFlowType<"TensorFlow", "dialect"> { let builderCall = ""; }
def TF_ElementType : AnyTypeOf<[AnyInteger, AnyFloat, AnyComplex, TF_TFDialectType], "tf.dtype">;
def TF_Tensor : TensorOf<[TF_ElementType]>;

class TF_TensorFlowAttr<string name, string words>
    : Attr<CPred<"llvm::isa<mlir::TF::" # name # "Attr>($_self)">, "TensorFlow " # words # " attribute">;
def TF_ShapeAttr : TF_TensorFlowAttr<"Shape", "shape"> {
  let returnType = "std::optional<llvm::ArrayRef<int64_t>>";
  let convertFromStorage = "llvm::cast<mlir::TF::ShapeAttr>($_self).getValue()";
  let constBuilderCall = "mlir::TF::ShapeAttr::get($_builder.getContext(), $0)";
}
def TF_ShapeAttrArray : TypedArrayAttrBase<TF_ShapeAttr, "array of shapes">;
def TF_SymbolRefArrayAttr : TypedArrayAttrBase<SymbolRefAttr, "array of symbols">;
class TF_AnyStrAttrOf<list<string> cases>
    : StringBasedAttr<CPred<!interleave(!foreach(it, cases,
                          "llvm::cast<StringAttr>($_self).getValue() == \"" # it # "\""), " || ")>,
                      "string attribute whose value is " # !interleave(cases, ", or ")>;

// Attrs that are computed from the group of operands or results at `index`.
class TF_GroupSize<string group>
    : DerivedAttr<"size_t", "return llvm::size(" # group # ");", "$_builder.getI64IntegerAttr($_self)">;
class TF_GroupType<string group>
    : DerivedTypeAttr<"return mlir::getElementTypeOrSelf(*" # group # ".begin());">;
class TF_GroupList<string group, string item, string ofValue>
    : DerivedAttr<"llvm::SmallVector<mlir::Attribute>",
                  "return llvm::map_to_vector(" # group # ", [&](mlir::Value it) -> mlir::Attribute { "
                      "return " # item # "::get(" # ofValue # "); });",
                  "$_builder.getArrayAttr($_self)">;
class TF_GroupTypes<string group> : TF_GroupList<group, "mlir::TypeAttr", "mlir::getElementTypeOrSelf(it)">;
class TF_GroupShapes<string group>
    : TF_GroupList<group, "mlir::TF::ShapeAttr", "getContext(), llvm::cast<mlir::ShapedType>(it.getType())">;
class TF_DerivedOperandSizeAttr<int index> : TF_GroupSize<"getODSOperands(" # index # ")">;
class TF_DerivedOperandTypeAttr<int index> : TF_GroupType<"getODSOperands(" # index # ")">;
class TF_DerivedOperandTypeListAttr<int index> : TF_GroupTypes<"getODSOperands(" # index # ")">;
class TF_DerivedOperandShapeListAttr<int index> : TF_GroupShapes<"getODSOperands(" # index # ")">;
class TF_DerivedResultSizeAttr<int index> : TF_GroupSize<"getODSResults(" # index # ")">;
class TF_DerivedResultTypeAttr<int index> : TF_GroupType<"getODSResults(" # index # ")">;
class TF_DerivedResultTypeListAttr<int index> : TF_GroupTypes<"getODSResults(" # index # ")">;
class TF_DerivedResultShapeListAttr<int index> : TF_GroupShapes<"getODSResults(" # index # ")">;
def TF_DerivedResultShapeAttr
    : DerivedAttr<"mlir::ShapedType", "return llvm::cast<mlir::ShapedType>((*this)->getResult(0).getType());",
                  "mlir::TF::ShapeAttr::get($_ctxt, $_self)">;

#endif
#endif
