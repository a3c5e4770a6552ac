include "lab.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Lab_Tag : TypeDef<Lab_Dialect, "Tag"> { let mnemonic = "tag"; }
def Lab_Heat : I32EnumAttr<"Heat", "a heat", [I32EnumAttrCase<"Low", 0, "low">,
                                              I32EnumAttrCase<"High", 4, "high">]> {
  let genSpecializedAttr = 0;
}

def Lab_BakeOp : Lab_Op<"bake", [IsolatedFromAbove, HasParent<"OvenOp">]> {
  let arguments = (ins
    Arg<AnyMemRef, "the tray", [MemRead]>:$tray,
    VariadicOfVariadic<Lab_Tag, "sizes">:$tags,
    DenseI32ArrayAttr:$sizes,
    DefaultValuedAttr<Lab_Heat, "Heat::High">:$heat,
    DefaultValuedAttr<I64Attr, "kMinutes">:$minutes,
    UnitAttr:$fan
  );
  let results = (outs Index);
  let regions = (region SizedRegion<1>:$body, VariadicRegion<AnyRegion>:$extras);
  let successors = (successor AnySuccessor:$next);
  let hasVerifier = 1;
}

def Lab_TurnOp : Lab_Op<"turn", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins F32Tensor:$x);
  let results = (outs F32Tensor:$y);
}
