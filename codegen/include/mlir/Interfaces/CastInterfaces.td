// Ops that only change a type.

#ifndef OPSMITH_CAST_INTERFACES
#define OPSMITH_CAST_INTERFACES

include "mlir/IR/OpBase.td"

def CastOpInterface : VerifiedOpInterface<"CastOpInterface">;

#endif
