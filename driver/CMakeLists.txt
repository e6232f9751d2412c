etforge_library(driver PUBLIC etforge::simulator_bridge PRIVATE fmt::fmt)
