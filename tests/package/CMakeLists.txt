add_test(NAME Package.AProgramElsewhereBuildsAgainstTheMovedInstall
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR} $<TARGET_EXISTS:tegula_cli>)
set_tests_properties(Package.AProgramElsewhereBuildsAgainstTheMovedInstall PROPERTIES ENVIRONMENT
  "CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
