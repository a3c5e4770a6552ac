// Ops whose result shares memory with an operand.

#ifndef OPSMITH_VIEW_LIKE_INTERFACE
#define OPSMITH_VIEW_LIKE_INTERFACE

include "mlir/IR/OpBase.td"

def ViewLikeOpInterface : OpInterface<"ViewLikeOpInterface">;
def OffsetSizeAndStrideOpInterface : VerifiedOpInterface<"OffsetSizeAndStrideOpInterface">;

#endif
