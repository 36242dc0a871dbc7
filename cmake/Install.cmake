# Installs the library, its headers, the drop-in and the program if they were built, and a package for find_package(tegula).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tegula)

# A later release takes the same source, but its structs of options may be larger, so programs are built again for it.
set_target_properties(tegula PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(SKBUILD)
  # A wheel holds no links, so each other name of the library would be a copy.
  set(other_names NAMELINK_SKIP)
else()
  set_target_properties(tegula PROPERTIES VERSION ${PROJECT_VERSION})
endif()
write_basic_package_version_file(${PROJECT_BINARY_DIR}/tegulaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS tegula EXPORT tegula LIBRARY ${other_names} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tegula TYPE INCLUDE)
install(EXPORT tegula NAMESPACE tegula:: FILE tegulaTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/tegulaConfig.cmake cmake/TegulaKernels.cmake cmake/CompileKernel.cmake cmake/amd_hazards.py
  ${PROJECT_BINARY_DIR}/tegulaConfigVersion.cmake
  DESTINATION ${package_folder})

if(TARGET tegula_blas)
  install(TARGETS tegula_blas)
endif()

if(TARGET tegula_cli)
  # A relative path lets the installed tree be moved.
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tegula_cli PROPERTIES
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_library}")
  install(TARGETS tegula_cli)
endif()
