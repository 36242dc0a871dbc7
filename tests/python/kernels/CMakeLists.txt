cmake_minimum_required(VERSION 3.22)
project(an_authors_kernels LANGUAGES CXX)

find_package(tegula REQUIRED COMPONENTS kernels)
add_library(shift MODULE)
target_link_libraries(shift PRIVATE tegula::tegula)
tegula_add_kernels(shift SOURCES shift.cu TARGETS sm80 gfx942)
