tegula_add_kernels(tegula SOURCES gemm/hopper.cu gemm/repack.cu TARGETS sm90)
