find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Our warnings are not for nanobind's own sources.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tegula
  native/attention.cpp
  native/call.cpp
  native/dlpack.cpp
  native/exact.cpp
  native/fft.cpp
  native/loaded_kernel.cpp
  native/matmul.cpp
  native/module.cpp
  native/quantized.cpp)
target_compile_options(_native PRIVATE ${warnings})
target_link_libraries(_native PRIVATE tegula_internal)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib")

# The package's folder is the prefix: beside the Python files lie lib/ and include/.
if(SKBUILD)
  install(TARGETS _native DESTINATION .)
else()
  install(TARGETS _native DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
  install(DIRECTORY tegula/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
endif()
