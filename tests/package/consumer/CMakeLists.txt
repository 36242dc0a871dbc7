cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(tegula 0.1 REQUIRED COMPONENTS kernels)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tegula::tegula)

add_executable(own_kernel)
target_link_libraries(own_kernel PRIVATE tegula::tegula)
tegula_add_kernels(own_kernel SOURCES own_kernel.cu)
