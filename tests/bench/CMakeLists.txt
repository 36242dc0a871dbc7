if(TARGET tegula_bench_method)
  target_sources(tegula-tests PRIVATE method_test.cpp rebuilding_test.cpp refit_test.cpp)
  target_link_libraries(tegula-tests PRIVATE tegula_bench_method)
endif()
