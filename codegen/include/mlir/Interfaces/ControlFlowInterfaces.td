// Branches between blocks and regions.

#ifndef OPSMITH_CONTROL_FLOW_INTERFACES
#define OPSMITH_CONTROL_FLOW_INTERFACES

include "mlir/IR/OpBase.td"

def BranchOpInterface : VerifiedOpInterface<"BranchOpInterface">;
def RegionBranchOpInterface : VerifiedOpInterface<"RegionBranchOpInterface">;
def RegionBranchTerminatorOpInterface : OpInterface<"RegionBranchTerminatorOpInterface">;
def SelectLikeOpInterface : OpInterface<"SelectLikeOpInterface">;
def ReturnLike : TraitList<[RegionBranchTerminatorOpInterface, NativeOpTrait<"ReturnLike">]>;

#endif
