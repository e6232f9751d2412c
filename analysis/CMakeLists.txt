etforge_library(analysis SOURCES stats.cc PUBLIC etforge::input PRIVATE fmt::fmt)
