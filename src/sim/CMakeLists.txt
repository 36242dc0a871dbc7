target_sources(tegula PRIVATE
  fiber.cpp
  machine.cpp
  checks/accesses.cpp
  checks/banks.cpp
  checks/clock.cpp
  checks/history.cpp
  checks/phases.cpp
  checks/progress.cpp
  units/bulk_copy.cpp
  units/meetings.cpp
  units/memory.cpp
  units/tensor_memory.cpp
  units/tensor_mma.cpp
  units/warp_group_mma.cpp)

# Linked statically, so that the library needs no Boost where it runs.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG QUIET COMPONENTS context)
if(TARGET Boost::context)
  target_link_libraries(tegula PRIVATE Boost::context)
  target_compile_definitions(tegula PRIVATE TEGULA_BOOST_CONTEXT)
else()
  message(STATUS "tegula: the simulator will use ucontext, which is slower; for speed, install libboost-context-dev")
  if(APPLE)
    # Its header is hidden without these, and marks the functions as deprecated.
    set_source_files_properties(fiber.cpp TARGET_DIRECTORY tegula PROPERTIES
      COMPILE_OPTIONS "-D_XOPEN_SOURCE=700;-D_DARWIN_C_SOURCE;-Wno-deprecated-declarations")
  endif()
endif()
