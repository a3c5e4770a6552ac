include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CastInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kitchen : Dialect { let name = "k"; let cppNamespace = "::k"; }
class K_Op<string name, list<Trait> traits = []> : Op<Kitchen, name, traits>;

def K_Pot : TypeDef<Kitchen, "Pot"> { let mnemonic = "pot"; let summary = "a pot"; }
def K_Heat : I32EnumAttr<"Heat", "a heat", [I32EnumAttrCase<"low", 0>, I32EnumAttrCase<"high", 2>]>;
def K_Spice : I32BitEnumAttr<"Spice", "spices", [I32BitEnumAttrCaseBit<"salt", 0>, I32BitEnumAttrCaseBit<"mace", 2>]>;
def K_Fuel : I32Enum<"Fuel", "a fuel", [I32EnumCase<"gas", 0>, I32EnumCase<"wood", 1>]>;
def K_FuelAttr : EnumAttr<Kitchen, K_Fuel, "fuel">;

def K_BlendOp : K_Op<"blend", [Pure, Elementwise, SameOperandsAndResultType]> {
  let arguments = (ins FloatLike:$a, FloatLike:$b);
  let results = (outs FloatLike:$out);
}
def K_TasteOp : K_Op<"taste", [
  TypesMatchWith<"a verdict for each", "dish", "verdict", "::getI1SameShape($_self)">,
  TypesMatchWith<"a bite of it", "dish", "bite", "::llvm::cast<ShapedType>($_self).getElementType()">,
  AllTypesMatch<["dish", "rest"]>
]> {
  let arguments = (ins AnyShaped:$dish);
  let results = (outs AnyType:$verdict, AnyType:$bite, AnyType:$rest, Index:$count);
}
def K_CookOp : K_Op<"cook"> {
  let arguments = (ins K_Pot:$pot, OptionalAttr<K_Heat>:$heat, OptionalAttr<K_FuelAttr>:$fuel,
                       OptionalAttr<I64Attr>:$minutes, UnitAttr:$lid, OptionalAttr<K_Spice>:$spice,
                       OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>:$guests);
}
def K_PlateOp : K_Op<"plate", [AttrSizedResultSegments]> {
  let arguments = (ins VariadicOfVariadic<I8, "sizes">:$courses, DenseI32ArrayAttr:$sizes);
  let results = (outs Optional<I1>:$garnish, Variadic<F32>:$plates);
}
def K_OvenOp : K_Op<"oven", [IsolatedFromAbove, SingleBlockImplicitTerminator<"ServeOp">]> {
  let regions = (region SizedRegion<1>:$body);
}
def K_ServeOp : K_Op<"serve", [Terminator, HasParent<"OvenOp">]> {
  let arguments = (ins Variadic<AnyType>:$dishes);
}
def K_LeaveOp : K_Op<"leave", [Terminator]> {
  let successors = (successor VariadicSuccessor<AnySuccessor>:$rooms);
}
def K_OrderOp : K_Op<"order", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$recipe);
}
def K_MeltOp : K_Op<"melt", [DeclareOpInterfaceMethods<CastOpInterface>]> {
  let arguments = (ins Type<Neg<CPred<"isFrozen($_self)">>, "thawed">:$solid);
  let hasVerifier = 1;
}
