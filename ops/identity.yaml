# The ops of identity.cc give their operands unchanged, so they need no kernel.
version: 1
dialect: tf
overlays:
  Identity:
    traits: [view]
    gradient: "|g| g"
  IdentityN:
    traits: [view]
    gradient: "|g| g"
  StopGradient:
    traits: [view]
    gradient: "|g| _"
