// Ops that are given their outputs as operands.

#ifndef OPSMITH_DESTINATION_STYLE_OP_INTERFACE
#define OPSMITH_DESTINATION_STYLE_OP_INTERFACE

include "mlir/IR/OpBase.td"

def DestinationStyleOpInterface : VerifiedOpInterface<"DestinationStyleOpInterface">;

#endif
