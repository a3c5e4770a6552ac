// Constraints on the types of operands and results.

#ifndef OPSMITH_TYPES
#define OPSMITH_TYPES

include "mlir/IR/Constraints.td"

class Type<Pred pred, string words = "", string cppClass = "::mlir::Type">
    : TypeConstraint<pred, words, cppClass> {
  string description = "";
  string builderCall = "";
}
class BuildableType<code cpp> { code builderCall = cpp; }
class SameBuildabilityAs<Type like, code cpp> : BuildableType<!if(!empty(like.builderCall), "", cpp)>;
class TypeAlias<Type of, string words = of.summary>
    : Type<of.predicate, words, of.cppType>, BuildableType<of.builderCall>;
class DialectType<Dialect owner, Pred pred, string words = "", string cppClass = "::mlir::Type">
    : Type<pred, words, cppClass> {
  Dialect dialect = owner;
}

// Groups of values

class _Group<Type of, string words> : TypeConstraint<of.predicate, words, of.cppType> {
  Type baseType = of;
}
class Optional<Type of> : _Group<of, of.summary>;
class Variadic<Type of> : _Group<of, "variadic of " # of.summary> { int minSize = 0; }
class VariadicOfVariadic<Type of, string sizes> : Variadic<of> { string segmentAttrName = sizes; }

// Combinations

class _Summary<list<Constraint> parts, string joint, string given = "">
    : StrFunc<!if(!empty(given), !interleave(!foreach(it, parts, it.summary), joint), given)>;

def AnyType : Type<CPred<"true">, "any type">;
class AnyTypeOf<list<Type> types, string words = "", string cppClass = "::mlir::Type">
    : Type<Or<!foreach(it, types, it.predicate)>, _Summary<types, " or ", words>.result, cppClass> {
  list<Type> allowedTypes = types;
}
class AllOfType<list<Type> types, string words = "", string cppClass = "::mlir::Type">
    : Type<And<!foreach(it, types, it.predicate)>, _Summary<types, " and ", words>.result, cppClass>;
class ConfinedType<Type of, list<Pred> preds, string words = "", string cppClass = of.cppType>
    : Type<And<[of.predicate] # preds>, words, cppClass>;

// Scalars

class _Builtin<string cppClass, string words> : Type<_Is<cppClass>, words, "::mlir::" # cppClass>;
class _Unique<string cppClass, string words>
    : _Builtin<cppClass, words>, BuildableType<"$_builder.getType<::mlir::" # cppClass # ">()">;
class _Tested<string method, string words> : Type<CPred<"$_self." # method>, words>;
class _Integer<string kind, int width, string signedness>
    : _Tested<"is" # kind # "Integer(" # width # ")", width # "-bit " # !tolower(kind) # " integer">,
      BuildableType<"$_builder.getIntegerType(" # width # signedness # ")"> {
  int bitwidth = width;
}

class I<int width> : _Integer<"Signless", width, "">;
class SI<int width> : _Integer<"Signed", width, ", true">;
class UI<int width> : _Integer<"Unsigned", width, ", false">;
class AnyI<int width> : _Tested<"isInteger(" # width # ")", width # "-bit integer"> {
  int bitwidth = width;
}
class F<int width> : _Tested<"isF" # width # "()", width # "-bit float">,
                     BuildableType<"$_builder.getF" # width # "Type()"> {
  int bitwidth = width;
}

foreach width = [1, 8, 16, 32, 64] in {
  def I # width : I<width>;
  def SI # width : SI<width>;
  def UI # width : UI<width>;
  def AnyI # width : AnyI<width>;
}
def I128 : I<128>;
foreach width = [16, 32, 64, 80, 128] in
  def F # width : F<width>;
foreach format = ["4E2M1FN", "6E2M3FN", "6E3M2FN", "8E3M4", "8E4M3", "8E4M3FN", "8E4M3FNUZ",
                  "8E4M3B11FNUZ", "8E5M2", "8E5M2FNUZ", "8E8M0FNU"] in
  def F # format : _Unique<"Float" # format # "Type", "f" # format # " type">;

def BF16 : _Unique<"BFloat16Type", "bfloat16 type">;
def TF32 : _Unique<"FloatTF32Type", "tf32 type">;
def Index : _Unique<"IndexType", "index">;
def NoneType : _Unique<"NoneType", "none type">;
def AnyInteger : _Builtin<"IntegerType", "integer">;
def AnyFloat : _Builtin<"FloatType", "floating-point">;
def AnyComplex : _Builtin<"ComplexType", "complex-type">;
def AnyTuple : _Builtin<"TupleType", "tuple">;
def FunctionType : _Builtin<"FunctionType", "function type">;
def AnySignlessInteger : _Tested<"isSignlessInteger()", "signless integer">;
def AnySignedInteger : _Tested<"isSignedInteger()", "signed integer">;
def AnyUnsignedInteger : _Tested<"isUnsignedInteger()", "unsigned integer">;
def AnySignlessIntegerOrIndex : _Tested<"isSignlessIntOrIndex()", "signless integer or index">;

class _Widths<list<Type> types, list<int> widths, string words>
    : AnyTypeOf<types, !interleave(widths, "/") # "-bit " # words>;
class AnyIntOfWidths<list<int> ws> : _Widths<!foreach(w, ws, AnyI<w>), ws, "integer">;
class SignlessIntOfWidths<list<int> ws> : _Widths<!foreach(w, ws, I<w>), ws, "signless integer">;
class SignedIntOfWidths<list<int> ws> : _Widths<!foreach(w, ws, SI<w>), ws, "signed integer">;
class UnsignedIntOfWidths<list<int> ws> : _Widths<!foreach(w, ws, UI<w>), ws, "unsigned integer">;
class FloatOfWidths<list<int> ws> : _Widths<!foreach(w, ws, F<w>), ws, "float">;

class Complex<Type part>
    : ConfinedType<AnyComplex,
                   [SubstLeaves<"$_self", "::llvm::cast<::mlir::ComplexType>($_self).getElementType()",
                                part.predicate>],
                   "complex type with " # part.summary # " elements">,
      SameBuildabilityAs<part, "::mlir::ComplexType::get(" # part.builderCall # ")"> {
  Type elementType = part;
}
class OpaqueType<string dialect, string name, string words>
    : Type<CPred<"isOpaqueTypeWithName($_self, \"" # dialect # "\", \"" # name # "\")">, words>;

// Containers

foreach kind = ["Tensor", "RankedTensor", "UnrankedTensor", "MemRef", "UnrankedMemRef",
                "BaseMemRef", "Shaped", "Tuple"] in
  def Is # kind # TypePred : _Is<kind # "Type">;
def IsVectorOfAnyRankTypePred : _Is<"VectorType">;
def IsVectorOfNonZeroRankTypePred : And<[_Is<"VectorType">, _As<"VectorType", "getRank() > 0">]>;
def HasRankPred : _As<"ShapedType", "hasRank()">;
def HasStaticShapePred : _As<"ShapedType", "hasStaticShape()">;
def HasValueSemanticsPred : CPred<"$_self.hasTrait<::mlir::ValueSemantics>()">;
class HasAnyRankOfPred<list<int> ranks>
    : And<[HasRankPred, Or<!foreach(rank, ranks, _As<"ShapedType", "getRank() == " # rank>)>]>;
class HasRankGreaterOrEqualPred<int rank>
    : And<[HasRankPred, _As<"ShapedType", "getRank() >= " # rank>]>;

class ContainerType<Type item, Pred outer, code getItem, string words, string cppClass = "::mlir::Type">
    : Type<And<[outer, SubstLeaves<"$_self", getItem, item.predicate>]>,
           words # " of " # item.summary # " values", cppClass>;
class ShapedContainerType<list<Type> items, Pred outer, string words, string cppClass = "::mlir::Type">
    : Type<And<[outer, Concat<"[](::mlir::Type elementType) { return ",
                              SubstLeaves<"$_self", "elementType", AnyTypeOf<items>.predicate>,
                              "; }(::llvm::cast<::mlir::ShapedType>($_self).getElementType())">]>,
           words # " of " # AnyTypeOf<items>.summary # " values", cppClass>;
class _Shaped<string kind, list<Type> items, list<Pred> preds, string words>
    : ShapedContainerType<items, And<[_Is<kind # "Type">] # preds>, words, "::mlir::" # kind # "Type">;
class _Ranks<list<int> ranks> : StrFunc<!interleave(!foreach(rank, ranks, rank # "D"), "/")>;

class TensorOf<list<Type> items, list<Pred> preds = [], string words = "tensor">
    : _Shaped<"Tensor", items, preds, words>;
class RankedTensorOf<list<Type> items, list<Pred> preds = [], string words = "ranked tensor">
    : _Shaped<"RankedTensor", items, preds, words>;
class UnrankedTensorOf<list<Type> items, list<Pred> preds = [], string words = "unranked tensor">
    : _Shaped<"UnrankedTensor", items, preds, words>;
class Non0RankedTensorOf<list<Type> items>
    : TensorOf<items, [HasRankGreaterOrEqualPred<1>], "non-0-ranked.tensor">;
class StaticShapeTensorOf<list<Type> items>
    : RankedTensorOf<items, [HasStaticShapePred], "statically shaped tensor">;
class TensorRankOf<list<Type> items, list<int> ranks>
    : RankedTensorOf<items, [HasAnyRankOfPred<ranks>], _Ranks<ranks>.result # " tensor">;
class 0DTensorOf<list<Type> items> : TensorRankOf<items, [0]>;
class 1DTensorOf<list<Type> items> : TensorRankOf<items, [1]>;
class 2DTensorOf<list<Type> items> : TensorRankOf<items, [2]>;
class 3DTensorOf<list<Type> items> : TensorRankOf<items, [3]>;
class 4DTensorOf<list<Type> items> : TensorRankOf<items, [4]>;

class MemRefOf<list<Type> items> : ShapedContainerType<items, IsMemRefTypePred, "memref">;
class UnrankedMemRefOf<list<Type> items>
    : ShapedContainerType<items, IsUnrankedMemRefTypePred, "unranked.memref">;
class RankedOrUnrankedMemRefOf<list<Type> items, list<Pred> preds = [],
                               string words = "ranked or unranked memref">
    : _Shaped<"BaseMemRef", items, preds, words>;
class _MemRefWhere<list<Type> items, Pred pred, string words>
    : ConfinedType<MemRefOf<items>, [pred], words # " " # MemRefOf<items>.summary>;
class MemRefRankOf<list<Type> items, list<int> ranks>
    : _MemRefWhere<items, HasAnyRankOfPred<ranks>, _Ranks<ranks>.result>;
class StaticShapeMemRefOf<list<Type> items>
    : _MemRefWhere<items, HasStaticShapePred, "statically shaped">;
class StridedMemRefOf<list<Type> items>
    : _MemRefWhere<items, _As<"MemRefType", "isStrided()">, "strided">;
class TensorOrMemRef<list<Type> items>
    : ShapedContainerType<items, Or<[IsTensorTypePred, IsMemRefTypePred]>, "Tensor or MemRef">;

class VectorOfAnyRankOf<list<Type> items>
    : ShapedContainerType<items, IsVectorOfAnyRankTypePred, "vector">;
class VectorOfNonZeroRankOf<list<Type> items>
    : ShapedContainerType<items, IsVectorOfNonZeroRankTypePred, "vector">;
class _VectorWhere<string method, list<int> allowed, string words>
    : Type<And<[IsVectorOfNonZeroRankTypePred,
                Or<!foreach(it, allowed, _As<"VectorType", method # "() == " # it>)>]>,
           " of " # words # " " # !interleave(allowed, "/")>;
class VectorOfRank<list<int> ranks> : _VectorWhere<"getRank", ranks, "ranks">;
class VectorOfLength<list<int> lengths> : _VectorWhere<"getNumElements", lengths, "length">;
class _Both<Type a, Type b> : AllOfType<[a, b], a.summary # b.summary>;
class VectorOfRankAndType<list<int> ranks, list<Type> items>
    : _Both<VectorOfNonZeroRankOf<items>, VectorOfRank<ranks>>;
class VectorOfLengthAndType<list<int> lengths, list<Type> items>
    : _Both<VectorOfNonZeroRankOf<items>, VectorOfLength<lengths>>;

class _Tuple<string getItems, Type item, string words>
    : Type<And<[IsTupleTypePred,
                Concat<"::llvm::all_of(" # getItems # ", [](::mlir::Type t) { return t && (",
                       SubstLeaves<"$_self", "t", item.predicate>, "); })">]>,
           words # " with any combination of " # item.summary # " values">;
defvar _tuple = "::llvm::cast<::mlir::TupleType>($_self)";
class TupleOf<list<Type> items> : _Tuple<_tuple # ".getTypes()", AnyTypeOf<items>, "tuple">;
class NestedTupleOf<list<Type> items>
    : _Tuple<"getFlattenedTypes(" # _tuple # ")", AnyTypeOf<items>, "nested tuple">;

foreach item = [I1, I8, I16, I32, I64, BF16, F16, F32, F64] in {
  def item # Tensor : TensorOf<[item]>;
  def item # MemRef : MemRefOf<[item]>;
}
def IndexTensor : TensorOf<[Index]>;
def AnyTensor : TensorOf<[AnyType]>;
def AnyRankedTensor : RankedTensorOf<[AnyType]>;
def AnyUnrankedTensor : UnrankedTensorOf<[AnyType]>;
def AnyNon0RankedTensor : Non0RankedTensorOf<[AnyType]>;
def AnyStaticShapeTensor : StaticShapeTensorOf<[AnyType]>;
def AnyMemRef : MemRefOf<[AnyType]>;
def AnyUnrankedMemRef : UnrankedMemRefOf<[AnyType]>;
def AnyRankedOrUnrankedMemRef : RankedOrUnrankedMemRefOf<[AnyType]>;
def AnyStaticShapeMemRef : StaticShapeMemRefOf<[AnyType]>;
def AnyStridedMemRef : StridedMemRefOf<[AnyType]>;
def AnyVectorOfAnyRank : VectorOfAnyRankOf<[AnyType]>;
def AnyVectorOfNonZeroRank : VectorOfNonZeroRankOf<[AnyType]>;
def AnyShaped : ShapedContainerType<[AnyType], IsShapedTypePred, "shaped">;

// A scalar, or a tensor or vector of it

class ValueSemanticsContainerOf<list<Type> items>
    : ShapedContainerType<items, HasValueSemanticsPred, "container with value semantics">;
class TypeOrValueSemanticsContainer<Type item, string words>
    : AnyTypeOf<[item, ValueSemanticsContainerOf<[item]>], words>;
def BoolLike : TypeOrValueSemanticsContainer<I1, "bool-like">;
def FloatLike : TypeOrValueSemanticsContainer<AnyFloat, "floating-point-like">;
def SignlessIntegerLike : TypeOrValueSemanticsContainer<AnySignlessInteger, "signless-integer">;
def SignlessIntegerOrIndexLike
    : TypeOrValueSemanticsContainer<AnySignlessIntegerOrIndex, "signless-integer-like">;
def SignlessIntegerOrFloatLike
    : AnyTypeOf<[SignlessIntegerLike, FloatLike], "signless-integer-like or floating-point-like">;

#endif
