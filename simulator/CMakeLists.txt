etforge_library(simulator PUBLIC etforge::cost etforge::verifier PRIVATE fmt::fmt)
