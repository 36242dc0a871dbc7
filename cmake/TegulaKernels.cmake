# Finds the GPUs' compilers, and defines tegula_add_kernels.

set(TEGULA_CUDA AUTO CACHE STRING "Build code for NVIDIA GPUs: ON, OFF, or AUTO for wherever nvcc is found")
set_property(CACHE TEGULA_CUDA PROPERTY STRINGS AUTO ON OFF)

set(TEGULA_WITH_CUDA FALSE)
set(TEGULA_WITH_BLACKWELL FALSE)
if(TEGULA_CUDA)
  find_program(TEGULA_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(TEGULA_NVCC)
    file(REAL_PATH ${TEGULA_NVCC} nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_folder)
    find_path(TEGULA_CUDA_INCLUDE cuda.h HINTS ${nvcc_folder}/../include)
    execute_process(COMMAND ${TEGULA_NVCC} --version OUTPUT_VARIABLE nvcc_says)
    string(REGEX MATCH "release ([0-9.]+)" nvcc_says "${nvcc_says}")
    if(TEGULA_CUDA_INCLUDE AND CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
      set(TEGULA_WITH_CUDA TRUE)
      if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.8)
        set(TEGULA_WITH_BLACKWELL TRUE)
      else()
        message(STATUS "tegula: Blackwell's own kernels are left out; for them, install the CUDA toolkit 12.8 or later")
      endif()
    endif()
  endif()
  if(NOT TEGULA_WITH_CUDA AND TEGULA_CUDA STREQUAL "AUTO")
    message(STATUS "tegula: NVIDIA GPUs are left out; for them, install the CUDA toolkit (12.4 or later)")
  elseif(NOT TEGULA_WITH_CUDA)
    message(FATAL_ERROR "tegula: TEGULA_CUDA is on, but there is no nvcc of 12.4 or later; install the CUDA toolkit")
  endif()
endif()

set(TEGULA_HIP AUTO CACHE STRING "Build code for AMD GPUs: ON, OFF, or AUTO for wherever clang 22 is found")
set_property(CACHE TEGULA_HIP PROPERTY STRINGS AUTO ON OFF)

# It needs nothing of ROCm, though ROCm's own clang will do.
set(TEGULA_WITH_HIP FALSE)
set(TEGULA_OBJDUMP "" CACHE INTERNAL "")
# ROCm does not run on a Mac, whose assembler could not embed the code either.
if(TEGULA_HIP AND NOT APPLE)
  find_program(TEGULA_CLANG NAMES clang++-22 clang++-23 amdclang++ clang++
               PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
  find_program(TEGULA_PYTHON3 python3)
  if(TEGULA_CLANG AND TEGULA_PYTHON3)
    execute_process(COMMAND ${TEGULA_CLANG} -dumpversion OUTPUT_VARIABLE clang_version)
    execute_process(COMMAND ${TEGULA_CLANG} -print-prog-name=llvm-objdump OUTPUT_VARIABLE objdump
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    execute_process(COMMAND ${TEGULA_CLANG} -print-prog-name=ld.lld OUTPUT_VARIABLE lld OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(clang_version VERSION_GREATER_EQUAL 22 AND EXISTS "${lld}" AND EXISTS "${objdump}")
      set(TEGULA_OBJDUMP ${objdump} CACHE INTERNAL "")
      set(TEGULA_WITH_HIP TRUE)
    endif()
  endif()
  if(NOT TEGULA_WITH_HIP)
    unset(TEGULA_CLANG CACHE)
    set(remedy "install python3, and clang, lld and llvm of version 22 or later")
    if(NOT TEGULA_HIP STREQUAL "AUTO")
      message(FATAL_ERROR "tegula: TEGULA_HIP is on, but its tools are missing; ${remedy}")
    endif()
    message(STATUS "tegula: AMD GPUs are left out; for them, ${remedy}")
  endif()
endif()

set(TEGULA_TWIN_OPTIONS "" CACHE STRING "More options for the host's compiler, when it compiles a kernel for the simulator")

# tegula_add_kernels(<target> SOURCES <file>... [TARGETS sm80 sm90 sm100 sm120 gfx942 gfx950])
#
# Compiles each kernel file once for each GPU target's simulated twin, with the host's compiler, and once for the GPU
# itself where there is a compiler for it. The GPU's code is embedded in <target>. A file that spills, uses local memory
# or has its wgmma serialised gets a warning, which TEGULA_WERROR makes an error.
function(tegula_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;TARGETS")
  if(NOT arg_TARGETS)
    set(arg_TARGETS sm90)
  endif()
  set(sm90_code -gencode=arch=compute_90a,code=sm_90a)
  if(TEGULA_WITH_BLACKWELL)
    set(sm100_code -gencode=arch=compute_100a,code=sm_100a)
    set(sm120_code -gencode=arch=compute_120a,code=sm_120a)
  endif()
  # Ada runs Ampere's code. Hopper is spared the seconds that any later chip takes to compile the PTX at first use.
  set(sm80_code -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=sm_90
                -gencode=arch=compute_80,code=compute_80)
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM stem)
    foreach(gpu IN LISTS arg_TARGETS)
      string(MAKE_C_IDENTIFIER "${target}_${stem}_${gpu}" name)
      string(TOUPPER "TEGULA_TARGET_${gpu}" target_macro)
      add_library(${name} OBJECT ${source})
      set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
      set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
      target_compile_features(${name} PRIVATE cxx_std_20)
      target_compile_definitions(${name} PRIVATE ${target_macro})
      target_compile_options(${name} PRIVATE ${TEGULA_TWIN_OPTIONS})
      target_include_directories(${name} PRIVATE "${includes}")
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}>)

      set(image "")
      if(${gpu}_code AND TEGULA_WITH_CUDA)
        set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
        set(command ${TEGULA_NVCC} --expt-relaxed-constexpr ${${gpu}_code} -fatbin -Xfatbin=-compress-all -Xptxas=-v
                    -MD -MF ${image}.d -MT ${image}.cpp)
        set(strict -Werror=all-warnings)
        set(tools "")
      elseif(gpu MATCHES "^gfx" AND TEGULA_WITH_HIP)
        set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.co)
        # Sinking what branches have in common would turn a choice among registers into an index, and so into scratch.
        set(command ${TEGULA_CLANG} -x hip --offload-arch=${gpu} --cuda-device-only --no-gpu-bundle-output -nogpuinc
                    -nogpulib -mcode-object-version=5 -mllvm -simplifycfg-sink-common=false -fno-caret-diagnostics
                    -Rpass-analysis=kernel-resource-usage
                    -Xclang=-dependency-file -Xclang=${image}.d -Xclang=-MT -Xclang=${image}.cpp)
        set(strict -Werror)
        set(tools -DGPU=${gpu} -DPYTHON=${TEGULA_PYTHON3} -DOBJDUMP=${TEGULA_OBJDUMP})
      endif()
      if(image)
        list(APPEND command -std=c++20 -O3 -D${target_macro} "-I$<JOIN:${includes},$<SEMICOLON>-I>")
        if(TEGULA_WERROR)
          list(APPEND command ${strict})
        endif()
        add_custom_command(
          OUTPUT ${image}.cpp
          BYPRODUCTS ${image}
          COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DIMAGE=${image} -DSYMBOL=${name}_image -DSTRICT=${TEGULA_WERROR}
                  ${tools} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CompileKernel.cmake -- "${command}"
          DEPENDS ${source} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CompileKernel.cmake
          DEPFILE ${image}.d
          COMMENT "Compiling ${stem} for ${gpu}"
          COMMAND_EXPAND_LISTS VERBATIM)
        add_library(${name}_image OBJECT ${image}.cpp)
        set_target_properties(${name}_image PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
        target_compile_definitions(${name} PRIVATE TEGULA_IMAGE=${name}_image)
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}_image>)
      endif()
    endforeach()
  endforeach()
endfunction()
