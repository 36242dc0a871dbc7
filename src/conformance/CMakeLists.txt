# For `tegula check` and for the tests.
add_library(tegula_conformance STATIC EXCLUDE_FROM_ALL
  attention/attended.cpp attention/cases.cpp attention/head_array.cpp blackwell_cases.cpp guarded_matrix.cpp
  matmul_cases.cpp option_cases.cpp product.cpp quantized_cases.cpp reference.cpp trials.cpp)
target_link_libraries(tegula_conformance PUBLIC tegula_internal)
