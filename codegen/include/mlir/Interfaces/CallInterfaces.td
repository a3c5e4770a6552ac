// Calls, and what they call.

#ifndef OPSMITH_CALL_INTERFACES
#define OPSMITH_CALL_INTERFACES

include "mlir/IR/OpBase.td"

def ArgAndResultAttrsOpInterface : OpInterface<"ArgAndResultAttrsOpInterface">;
def CallOpInterface : OpInterface<"CallOpInterface">;
def CallableOpInterface : OpInterface<"CallableOpInterface">;

#endif
