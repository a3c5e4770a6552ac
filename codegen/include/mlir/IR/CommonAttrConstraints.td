// Constraints on attributes and properties.

#ifndef OPSMITH_ATTRS
#define OPSMITH_ATTRS

include "mlir/IR/CommonTypeConstraints.td"

class Attr<Pred pred, string words = ""> : AttrConstraint<pred, words> {
  code storageType;
  code returnType;
  Type valueType;
  Attr baseAttr;
  string defaultValue;
  bit isOptional = false;
  string description = "";
  string cppNamespace = "";
  string constBuilderCall;
  code convertFromStorage = "$_self.getValue()";
}
class DialectAttr<Dialect owner, Pred pred, string words = ""> : Attr<pred, words> {
  Dialect dialect = owner;
  let cppNamespace = owner.cppNamespace;
}

// Attributes made from others

class _Like<Attr base, Pred pred = base.predicate, string words = base.summary> : Attr<pred, words> {
  let baseAttr = base;
  let storageType = base.storageType;
  let returnType = base.returnType;
  let valueType = base.valueType;
  let constBuilderCall = base.constBuilderCall;
}
class OptionalAttr<Attr base> : _Like<base> { let isOptional = true; }
class DefaultValuedAttr<Attr base, string cpp> : _Like<base> { let defaultValue = cpp; }
class DefaultValuedOptionalAttr<Attr base, string cpp> : OptionalAttr<base> { let defaultValue = cpp; }
class DefaultValuedStrAttr<Attr base, string text> : DefaultValuedAttr<base, "\"" # text # "\"">;
class DefaultValuedOptionalStrAttr<Attr base, string text>
    : DefaultValuedOptionalAttr<base, "\"" # text # "\"">;
class ConfinedAttr<Attr base, list<AttrConstraint> limits>
    : _Like<base, And<[base.predicate] # !foreach(it, limits, it.predicate)>,
            !interleave([base.summary] # !foreach(it, limits, it.summary), " ")> {
  let defaultValue = base.defaultValue;
  let isOptional = base.isOptional;
  list<AttrConstraint> attrConstraints = limits;
}
class AnyAttrOf<list<Attr> attrs, string words = "", string cppClass = "::mlir::Attribute",
                string fromStorage = "$_self">
    : Attr<Or<!foreach(it, attrs, it.predicate)>, _Summary<attrs, " or ", words>.result>;
class DerivedAttr<code cppClass, code cpp, code convert = ""> : Attr<CPred<"true">, "derived attribute"> {
  let returnType = cppClass;
  code body = cpp;
}
class DerivedTypeAttr<code cpp> : DerivedAttr<"::mlir::Type", cpp>;

// Single values

class _Stored<string cppClass, string words, Pred pred = _Is<cppClass>> : Attr<pred, words> {
  let storageType = "::mlir::" # cppClass;
  let returnType = storageType;
}
def AnyAttr : _Stored<"Attribute", "any attribute", CPred<"true">>;
def BoolAttr : _Stored<"BoolAttr", "bool attribute">;
def APIntAttr : _Stored<"IntegerAttr", "arbitrary integer attribute">;
def LocationAttr : _Stored<"LocationAttr", "location attribute">;
def AffineMapAttr : _Stored<"AffineMapAttr", "AffineMap attribute">;
def IntegerSetAttr : _Stored<"IntegerSetAttr", "IntegerSet attribute">;
def SymbolRefAttr : _Stored<"SymbolRefAttr", "symbol reference attribute">;
def FlatSymbolRefAttr : _Stored<"FlatSymbolRefAttr", "flat symbol reference attribute">;
let defaultValue = "false", isOptional = true in
  def UnitAttr : _Stored<"UnitAttr", "unit attribute">;
class DictionaryAttrBase<Pred pred, string words> : _Stored<"DictionaryAttr", words, pred>;
def DictionaryAttr : DictionaryAttrBase<_Is<"DictionaryAttr">, "dictionary of named attribute values">;

class TypedAttrBase<Type of, string cppClass, Pred pred, string words> : _Stored<cppClass, words, pred> {
  let valueType = of;
}
class _Number<Type of, string cppClass, string test, string words = of.summary # " attribute">
    : TypedAttrBase<of, cppClass, And<[_Is<cppClass>, _As<cppClass, "getType()." # test>]>, words>;
class SignlessIntegerAttrBase<I of, string words>
    : _Number<of, "IntegerAttr", "isSignlessInteger(" # of.bitwidth # ")", words>;
foreach width = [1, 8, 16, 32, 64] in {
  def I # width # Attr : SignlessIntegerAttrBase<I<width>, I<width>.summary # " attribute">;
  def SI # width # Attr : _Number<SI<width>, "IntegerAttr", "isSignedInteger(" # width # ")">;
  def UI # width # Attr : _Number<UI<width>, "IntegerAttr", "isUnsignedInteger(" # width # ")">;
  def AnyI # width # Attr : _Number<AnyI<width>, "IntegerAttr", "isInteger(" # width # ")">;
}
def IndexAttr : _Number<Index, "IntegerAttr", "isIndex()">;
def F32Attr : _Number<F32, "FloatAttr", "isF32()">;
def F64Attr : _Number<F64, "FloatAttr", "isF64()">;

class StringBasedAttr<Pred pred, string words> : _Stored<"StringAttr", words, pred>;
foreach name = ["StrAttr", "SymbolNameAttr"] in
  def name : StringBasedAttr<_Is<"StringAttr">, "string attribute">;

defvar _heldType = "::llvm::cast<::mlir::TypeAttr>($_self).getValue()";
class TypeAttrBase<string cppClass, string words, Pred pred = CPred<"true">>
    : _Stored<"TypeAttr", words,
              And<[_Is<"TypeAttr">, CPred<"::llvm::isa<" # cppClass # ">(" # _heldType # ")">,
                   SubstLeaves<"$_self", _heldType, pred>]>>;
def TypeAttr : TypeAttrBase<"::mlir::Type", "any type attribute">;
class TypeAttrOf<Type of> : TypeAttrBase<of.cppType, "type attribute of " # of.summary, of.predicate>;

// Tensors and dense arrays

class ElementsAttrBase<Pred pred, string words> : _Stored<"ElementsAttr", words, pred>;
def ElementsAttr : ElementsAttrBase<_Is<"ElementsAttr">, "constant vector/tensor attribute">;
def StringElementsAttr : ElementsAttrBase<_Is<"DenseStringElementsAttr">, "string elements attribute">;
def AnyIntElementsAttr : _Stored<"DenseIntElementsAttr", "integer elements attribute">;
class _Elements<string cppClass, string test, string words>
    : _Stored<cppClass, words # " elements attribute",
              And<[_Is<cppClass>, _As<cppClass, "getType().getElementType()." # test>]>>;
class SignlessIntElementsAttr<int width>
    : _Elements<"DenseIntElementsAttr", "isSignlessInteger(" # width # ")", I<width>.summary>;
class FloatElementsAttr<int width>
    : _Elements<"DenseFPElementsAttr", "isF" # width # "()", F<width>.summary>;
def IndexElementsAttr : _Elements<"DenseIntElementsAttr", "isIndex()", "index">;
def I32ElementsAttr : SignlessIntElementsAttr<32>;
def I64ElementsAttr : SignlessIntElementsAttr<64>;
def F64ElementsAttr : FloatElementsAttr<64>;

class DenseArrayAttrBase<string cppClass, string cppItem, string words>
    : _Stored<cppClass, words # " dense array attribute">;
def DenseBoolArrayAttr : DenseArrayAttrBase<"DenseBoolArrayAttr", "bool", "i1">;
foreach item = ["I8", "I16", "I32", "I64", "F32", "F64"] in
  def Dense # item # ArrayAttr : DenseArrayAttrBase<"Dense" # item # "ArrayAttr", "", !tolower(item)>;

// Arrays of attributes

class ArrayAttrBase<Pred pred, string words> : _Stored<"ArrayAttr", words, pred>;
def ArrayAttr : ArrayAttrBase<_Is<"ArrayAttr">, "array attribute">;
class TypedArrayAttrBase<Attr item, string words>
    : ArrayAttrBase<And<[_Is<"ArrayAttr">,
                         Concat<"::llvm::all_of(::llvm::cast<::mlir::ArrayAttr>($_self), "
                                    "[&](::mlir::Attribute attr) { return attr && (",
                                SubstLeaves<"$_self", "attr", item.predicate>, "); })">]>,
                    words> {
  Attr elementAttr = item;
}
foreach item = ["AffineMap", "Bool", "F32", "F64", "FlatSymbolRef", "I32", "I64", "Location", "Str",
                "SymbolRef", "Type"] in
  def item # ArrayAttr : TypedArrayAttrBase<!cast<Attr>(item # "Attr"), item # " array attribute">;
def DictArrayAttr : TypedArrayAttrBase<DictionaryAttr, "array of dictionary attributes">;
def IndexListArrayAttr : TypedArrayAttrBase<I64ArrayAttr, "array of 64-bit integer arrays">;

// Limits, for `ConfinedAttr`

class _Limit<string cppClass, string test, string words> : AttrConstraint<_As<cppClass, test>, words>;
class IntMinValue<int n> : _Limit<"IntegerAttr", "getInt() >= " # n, "whose minimum value is " # n>;
class IntMaxValue<int n> : _Limit<"IntegerAttr", "getInt() <= " # n, "whose maximum value is " # n>;
class IntNEQValue<int n> : _Limit<"IntegerAttr", "getInt() != " # n, "whose value is not " # n>;
def IntPositive : _Limit<"IntegerAttr", "getValue().isStrictlyPositive()", "whose value is positive">;
def IntPowerOf2 : _Limit<"IntegerAttr", "getValue().isPowerOf2()", "whose value is a power of two > 0">;
def IntNonNegative
    : AttrConstraint<CPred<"!::llvm::cast<::mlir::IntegerAttr>($_self).getValue().isNegative()">,
                     "whose value is non-negative">;
class _Length<string cppClass, string test, string words, int n>
    : _Limit<cppClass, "size() " # test # " " # n, "with " # words # " " # n # " elements">;
class ArrayCount<int n> : _Length<"ArrayAttr", "==", "exactly", n>;
class ArrayMinCount<int n> : _Length<"ArrayAttr", ">=", "at least", n>;
class ArrayMaxCount<int n> : _Length<"ArrayAttr", "<=", "at most", n>;
class DenseArrayCount<int n> : _Length<"DenseArrayAttr", "==", "exactly", n>;
class DenseArrayMinCt<int n> : _Length<"DenseArrayAttr", ">=", "at least", n>;
class DenseArrayMaxCt<int n> : _Length<"DenseArrayAttr", "<=", "at most", n>;
class _EachItem<DenseArrayAttrBase array, string test, string words>
    : AttrConstraint<CPred<"::llvm::all_of(::llvm::cast<" # array # ">($_self).asArrayRef(), "
                           "[&](auto v) { return v " # test # "; })">, "whose value is " # words>;
class DenseArrayNonNegative<DenseArrayAttrBase array> : _EachItem<array, ">= 0", "non-negative">;
class DenseArrayStrictlyPositive<DenseArrayAttrBase array> : _EachItem<array, "> 0", "positive">;
class AllAttrOf<list<AttrConstraint> limits>
    : AttrConstraint<And<!foreach(it, limits, it.predicate)>, _Summary<limits, " and ">.result>;

// Properties

class Property<string cppClass = "", string words = "", string cppView = cppClass>
    : PropConstraint<TruePred, words, cppView> {
  code storageType = cppClass;
  Property baseProperty;
  string defaultValue = "";
  string description = "";
}
class IntProp<string cppClass, string words = ""> : Property<cppClass, !if(!empty(words), cppClass, words)>;
def I32Prop : IntProp<"int32_t">;
def I64Prop : IntProp<"int64_t">;
def BoolProp : IntProp<"bool", "boolean">;
def StringProp : Property<"std::string", "string", "::llvm::StringRef">;
def UnitProp : Property<"bool", "unit property"> { let defaultValue = "false"; }
class _PropertyLike<Property base, string cppClass = base.storageType, string words = base.summary>
    : Property<cppClass, words> {
  let baseProperty = base;
  let predicate = base.predicate;
  let defaultValue = base.defaultValue;
}
class DefaultValuedProp<Property base, string cpp = "", string stored = ""> : _PropertyLike<base> {
  let defaultValue = cpp;
}
class ConfinedProp<Property base, Pred pred, string words = ""> : _PropertyLike<base> {
  let predicate = And<[base.predicate, pred]>;
}
class OptionalProp<Property base, bit delegates = true>
    : _PropertyLike<base, "std::optional<" # base.storageType # ">", "optional " # base.summary> {
  let defaultValue = "std::nullopt";
}
class ArrayProp<Property item = Property<>, string words = "">
    : Property<"::llvm::SmallVector<" # item.storageType # ">", "array of " # item.summary>;
class IntArrayProp<Property item, string words = ""> : ArrayProp<item, words>;

#endif
