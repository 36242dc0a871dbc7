tegula_add_kernels(tegula SOURCES gemm/hopper.cu gemm/repack.cu TARGETS sm90)
tegula_add_kernels(tegula SOURCES gemm/pyramid.cu TARGETS sm80)
