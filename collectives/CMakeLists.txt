etforge_library(collectives PUBLIC etforge::generator etforge::verifier PRIVATE fmt::fmt)
