target_sources(tegula PRIVATE backend.cpp host_backend.cpp settings.cpp simulated_backend.cpp)

if(TEGULA_WITH_CUDA)
  target_sources(tegula PRIVATE cuda_backend.cpp cuda_driver.cpp)
  target_include_directories(tegula SYSTEM PRIVATE ${TEGULA_CUDA_INCLUDE})
else()
  target_sources(tegula PRIVATE cuda_absent.cpp)
endif()
