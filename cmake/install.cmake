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
                          simulator_bridge driver collectives input analysis serving search api)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/etforge)
# The headers that the manual promises, with all that they include. The others are internal.
foreach(header api/api.h api/context.h api/result.h api/traces.h base/codes.h base/diagnostic.h
    base/json.h base/limits.h base/settings.h base/units.h feeder/chakra/v1/et_feeder.h
    feeder/chakra/v1/et_feeder_node.h feeder/chakra/v3/common.h feeder/chakra/v3/dependancy_solver.h
    feeder/chakra/v3/et_feeder.h feeder/chakra/v3/et_feeder_node.h feeder/feeder.h
    feeder/file_feeder.h trace/attribute.h trace/axis.h trace/et_reader.h trace/graph.h
    trace/group.h trace/node.h trace/schema.h trace/wire.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${headers}/${folder})
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/trace/schema/et_def.pb.h trace/et_def.proto DESTINATION ${headers}/trace/schema)
target_include_directories(etforge_schema SYSTEM INTERFACE $<INSTALL_INTERFACE:${headers}/trace/schema>)
foreach(version v1 v3)
  target_include_directories(etforge_chakra_feeder_${version} INTERFACE $<INSTALL_INTERFACE:${headers}/feeder/chakra/${version}>)
endforeach()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/etforge-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/etforge-config.cmake ${PROJECT_BINARY_DIR}/etforge-config-version.cmake DESTINATION ${package_dir})
install(FILES README.md CHANGELOG.md LICENSE environment.yml DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
# The source files that the manual links to, so that its links work where it is installed.
file(GLOB pages ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  file(READ ${page} text)
  string(REGEX MATCHALL "\\(\\.\\./[a-z_]+/[a-z_0-9/]+\\.[a-z]+\\)" links "${text}")
  list(TRANSFORM links REPLACE "^\\(\\.\\./(.*)\\)$" "\\1")
  foreach(linked IN LISTS links)
    cmake_path(GET linked PARENT_PATH folder)
    install(FILES ${linked} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
  endforeach()
endforeach()
install(DIRECTORY editors DESTINATION ${CMAKE_INSTALL_DATADIR}/etforge)
install(DIRECTORY editors/vim/ DESTINATION ${CMAKE_INSTALL_DATADIR}/vim/vimfiles)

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
