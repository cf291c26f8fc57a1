# What `cmake --install` writes. Nothing in it names the prefix, so the tree may be moved.

include(CMakePackageConfigHelpers)

# weft_install_header(<path>): installs a header and, in turn, those of Weft's that it includes.
function(weft_install_header path)
  get_property(done DIRECTORY PROPERTY WEFT_INSTALLED_HEADERS)
  if(path IN_LIST done)
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY WEFT_INSTALLED_HEADERS ${path})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})

  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${path} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft/${folder})

  file(STRINGS ${path} includes REGEX "^#include \"weft/")
  list(TRANSFORM includes REPLACE "^#include \"weft/([^\"]+)\".*" "\\1")
  foreach(included IN LISTS includes)
    weft_install_header(${included})
  endforeach()
endfunction()

weft_install_header(weft.h)
weft_install_header(runtime.h)
weft_install_header(frontend/files/dlpack_structs.h)
weft_install_header(nn/distributed/mpi.h)
install(TARGETS weft weft_loader EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weft-cli EXPORT weft)
install(TARGETS weft-opt)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(package/weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weft-config.cmake cmake/weft-model.cmake cmake/weft-mpi.cmake
              ${PROJECT_BINARY_DIR}/package/weft-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/weft.pc.in package/weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
