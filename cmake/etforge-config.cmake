# find_package(etforge) gives etforge::feeder. The component `chakra` adds the feeders with Chakra's
# interfaces, and `all` etforge::api too. Each looks only for what it needs.
include(CMakeFindDependencyMacro)

find_dependency(ZLIB)
include(${CMAKE_CURRENT_LIST_DIR}/etforge-feeder.cmake)

if("chakra" IN_LIST etforge_FIND_COMPONENTS OR "all" IN_LIST etforge_FIND_COMPONENTS)
  find_package(protobuf CONFIG QUIET)
  if(NOT protobuf_FOUND)
    find_dependency(Protobuf)
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/etforge-chakra.cmake)
endif()

if("all" IN_LIST etforge_FIND_COMPONENTS)
  foreach(package TBB fmt simdjson yaml-cpp)
    find_dependency(${package})
  endforeach()
  find_dependency(ICU COMPONENTS uc)
  include(${CMAKE_CURRENT_LIST_DIR}/etforge-all.cmake)
endif()

foreach(component IN LISTS etforge_FIND_COMPONENTS)
  if(NOT component MATCHES "^(feeder|chakra|all)$")
    set(etforge_FOUND FALSE)
    set(etforge_NOT_FOUND_MESSAGE "There is no component ${component}; choose from feeder, chakra and all.")
  endif()
endforeach()
