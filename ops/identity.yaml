# The ops of identity.cc give their operands unchanged, so they need no kernel.
version: 1
dialect: tf
overlays:
  Identity:
    traits: [view]
  IdentityN:
    traits: [view]
  StopGradient:
    traits: [view]
