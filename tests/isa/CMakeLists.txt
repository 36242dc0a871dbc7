tegula_add_kernels(
  tegula-tests
  SOURCES thread_twins_test.cu memory_twins_test.cu number_twins_test.cu matrix_twins_test.cu
          asynchronous_twins_test.cu byte_twins_test.cu code_twins_test.cu
  TARGETS sm90)
tegula_add_kernels(tegula-tests SOURCES mfma_test.cu TARGETS gfx942 gfx950)

# It has no kernel but for the simulator.
set(TEGULA_WITH_HIP FALSE)
tegula_add_kernels(tegula-tests SOURCES scaled_twins_test.cu TARGETS sm120 gfx950)
