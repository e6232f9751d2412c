etforge_library(feeder SOURCES feeder.cc file_feeder.cc PUBLIC etforge::graph)

etforge_library(verifier
  SOURCES deadlock.cc file_and_group_checks.cc finding_log.cc graph_checks.cc match_collectives.cc
          match_messages.cc matching.cc outline.cc play.cc schedule_proof.cc verify.cc
  PUBLIC etforge::feeder etforge::trace
  PRIVATE fmt::fmt)

add_subdirectory(chakra)
