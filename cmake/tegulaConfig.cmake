# Defines the target tegula::tegula. The library's own dependencies are private, so there is none to find.
include(${CMAKE_CURRENT_LIST_DIR}/tegulaTargets.cmake)
