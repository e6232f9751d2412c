etforge_library(converter
  SOURCES dot_file.cc find_recordings.cc flexflow.cc foreign.cc ledger.cc recording.cc text_file.cc
          text_groups.cc text_lines.cc text_workload.cc
          pytorch/arguments.cc pytorch/assign_groups.cc pytorch/assign_work.cc
          pytorch/attention_work.cc pytorch/build_graph.cc
          pytorch/call_facts.cc pytorch/call_kernels.cc pytorch/call_nodes.cc pytorch/find_calls.cc
          pytorch/group_candidates.cc pytorch/group_tables.cc pytorch/idle_operators.cc
          pytorch/json_repair.cc
          pytorch/link_launches.cc pytorch/link_operators.cc
          pytorch/linked_text.cc pytorch/match_calls.cc pytorch/matrix_work.cc pytorch/memory_work.cc
          pytorch/message_channels.cc pytorch/nest_operators.cc pytorch/operator_file.cc
          pytorch/operator_table.cc pytorch/pair_files.cc pytorch/python_text.cc pytorch/rank_evidence.cc
          pytorch/record_parser.cc pytorch/record_reader.cc pytorch/record_scanner.cc
          pytorch/records.cc pytorch/roles.cc pytorch/split_files.cc pytorch/stream_waits.cc
          pytorch/thread_waits.cc
  PUBLIC etforge::trace
  PRIVATE fmt::fmt simdjson::simdjson yaml-cpp::yaml-cpp)
etforge_embed(etforge_converter bundled_operators ${CMAKE_CURRENT_SOURCE_DIR}/pytorch *.yml)
