target_sources(tegula PRIVATE attention/rows.cpp compound.cpp convert.cpp exact/sums.cpp fft.cpp gemm/partition.cpp
                              matmul.cpp quantized.cpp threads.cpp)

# The micro-kernel writes a fused multiply-add as `sum += a * b`, and packing relies on the vectoriser of -O3.
set_source_files_properties(attention/rows.cpp convert.cpp matmul.cpp TARGET_DIRECTORY tegula PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=fast;$<$<CONFIG:RelWithDebInfo,CpuOnly>:-O3>")
