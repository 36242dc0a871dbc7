# A project of its own, which needs only an installed Tegula:
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=~/.local && cmake --build build/examples
#   ctest --test-dir build/examples

cmake_minimum_required(VERSION 3.22)
project(tegula_examples LANGUAGES CXX)

find_package(tegula 0.1 REQUIRED COMPONENTS kernels)
enable_testing()

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE tegula::tegula)
add_test(NAME tour COMMAND tour)

function(add_example name source target gpu)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE tegula::tegula)
  tegula_add_kernels(${name} SOURCES ${source} TARGETS ${target})
  foreach(device IN ITEMS sim:${target} ${gpu})
    add_test(NAME ${name}@${device} COMMAND ${name} ${device})
    set_tests_properties(${name}@${device} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

foreach(example IN ITEMS 1_wmma 2_tiles 3_double_buffered 4_softmax 5_epilogue)
  add_example(${example} ${example}.cu sm90 cuda:0)
endforeach()

# These use nothing that is NVIDIA's alone.
foreach(example IN ITEMS 2_tiles 3_double_buffered 4_softmax)
  foreach(target IN ITEMS gfx942 gfx950)
    add_example(${example}_${target} ${example}.cu ${target} hip:0)
  endforeach()
endforeach()

# The same file as a library, which test_softmax.py loads.
add_library(softmax MODULE)
target_link_libraries(softmax PRIVATE tegula::tegula)
tegula_add_kernels(softmax SOURCES 4_softmax.cu)
