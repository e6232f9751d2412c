etforge_library(simulator_bridge
  SOURCES astra_algorithms.cc astra_checks.cc astra_config.cc astra_config_checks.cc astra_edits.cc
          astra_input_checks.cc astra_log.cc astra_node_checks.cc astra_play.cc
          astra_pricing_checks.cc astra_runner.cc chain.cc collective_steps.cc control_repair.cc
          cost_model.cc custom_collectives.cc duration.cc earlier_output.cc expand.cc group_plan.cc
          imperfections.cc lower.cc lowering_marks.cc manifest.cc ns3_files.cc output_folder.cc
          platform.cc platform_checks.cc prepare.cc recorded_device.cc relay.cc run_script.cc
          serial_compute.cc simulation.cc system.cc system_file.cc system_shape.cc
          engine/astra_collectives.cc engine/astra_phase.cc engine/astra_rules.cc
          engine/builtin_rules.cc engine/engine.cc engine/link_claims.cc engine/link_sharing.cc
          engine/network_costs.cc
  PUBLIC etforge::verifier
  PRIVATE fmt::fmt yaml-cpp::yaml-cpp)
target_compile_definitions(etforge_simulator_bridge PRIVATE ETFORGE_VERSION="${PROJECT_VERSION}")
etforge_embed(etforge_simulator_bridge bundled_systems ${CMAKE_CURRENT_SOURCE_DIR}/systems *.yml)
etforge_embed(etforge_simulator_bridge bundled_devices ${CMAKE_CURRENT_SOURCE_DIR}/devices *.yml)
