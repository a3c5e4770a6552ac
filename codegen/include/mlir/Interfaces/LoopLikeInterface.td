// Loops.

#ifndef OPSMITH_LOOP_LIKE_INTERFACE
#define OPSMITH_LOOP_LIKE_INTERFACE

include "mlir/IR/OpBase.td"

def LoopLikeOpInterface : VerifiedOpInterface<"LoopLikeOpInterface">;
def HasParallelRegion : NativeOpTrait<"HasParallelRegion">;

#endif
