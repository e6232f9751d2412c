etforge_library(input
  SOURCES hugging_face.cc identify.cc input.cc old_cases.cc other_formats.cc recorded.cc
          sorted_settings.cc stored.cc
          algorithms/call_nodes.cc algorithms/call_tags.cc algorithms/expansion.cc
          algorithms/hierarchy.cc algorithms/library.cc algorithms/member_program.cc
          algorithms/placement.cc algorithms/role_graph.cc algorithms/uses.cc
  PUBLIC etforge::converter etforge::generator etforge::simulator_bridge
  PRIVATE etforge::trace_json fmt::fmt)
