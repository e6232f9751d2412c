# What `cmake --install` and CPack deliver, apart from the programs, which cli/ installs.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/etforge)

function(etforge_install_libraries component)
  foreach(name IN LISTS ARGN)
    set_target_properties(etforge_${name} PROPERTIES EXPORT_NAME ${name})
    add_dependencies(product etforge_${name})
    install(TARGETS etforge_${name} EXPORT ${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endforeach()
  install(EXPORT ${component} NAMESPACE etforge:: FILE etforge-${component}.cmake DESTINATION ${package_dir})
endfunction()

etforge_install_libraries(feeder input_file graph feeder)
etforge_install_libraries(chakra schema chakra_common chakra_feeder_v1 chakra_feeder_v3)
etforge_install_libraries(all base trace trace_json verifier generator converter system cost simulator
                          simulator_bridge driver collectives input analysis search)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/etforge)
install(DIRECTORY base trace feeder verifier generator converter system cost simulator simulator_bridge driver collectives input analysis search
  DESTINATION ${headers} FILES_MATCHING PATTERN "*.h"
  PATTERN devices EXCLUDE PATTERN systems EXCLUDE PATTERN page EXCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/trace/schema/et_def.pb.h trace/et_def.proto DESTINATION ${headers}/trace/schema)
target_include_directories(etforge_schema SYSTEM INTERFACE $<INSTALL_INTERFACE:${headers}/trace/schema>)
foreach(version v1 v3)
  target_include_directories(etforge_chakra_feeder_${version} INTERFACE $<INSTALL_INTERFACE:${headers}/feeder/chakra/${version}>)
endforeach()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/etforge-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/etforge-config.cmake ${PROJECT_BINARY_DIR}/etforge-config-version.cmake DESTINATION ${package_dir})
install(FILES README.md LICENSE environment.yml DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The etforge maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Generates, verifies, simulates and converts Chakra execution traces")
set(CPACK_PACKAGE_DESCRIPTION "For people who design AI clusters. It also prepares and drives ASTRA-sim.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, zlib1g-dev, libprotobuf-dev")
include(CPack)
