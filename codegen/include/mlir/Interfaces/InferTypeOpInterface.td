// Ops whose result types follow from their operands.

#ifndef OPSMITH_INFER_TYPE_OP_INTERFACE
#define OPSMITH_INFER_TYPE_OP_INTERFACE

include "mlir/IR/OpBase.td"

def InferTypeOpInterface : VerifiedOpInterface<"InferTypeOpInterface">;
def InferShapedTypeOpInterface : OpInterface<"InferShapedTypeOpInterface">;
def ReifyRankedShapedTypeOpInterface : OpInterface<"ReifyRankedShapedTypeOpInterface">;
def SameOperandsAndResultType : NativeOpTrait<"SameOperandsAndResultType">;
def SameOperandsAndResultRank : NativeOpTrait<"SameOperandsAndResultRank">;

foreach name = ["InferTypeOpAdaptor", "InferTypeOpAdaptorWithIsCompatible"] in
  def name : TraitList<[InferTypeOpInterface, NativeOpTrait<"InferTypeOpAdaptor">]>;
foreach reify = ["", "WithReify"] in {
  def InferShapedTypeOpAdaptor # reify
      : TraitList<[InferShapedTypeOpInterface, NativeOpTrait<"InferShapedTypeOpAdaptor">]>;
  foreach adaptor = ["", "Adaptor"] in
    def InferTensorType # adaptor # reify
        : TraitList<[InferTypeOpInterface, InferShapedTypeOpInterface, NativeOpTrait<"InferTensorType">]>;
}

#endif
