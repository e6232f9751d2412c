etforge_library(verifier PUBLIC etforge::feeder etforge::trace PRIVATE fmt::fmt)
