set(hopper_tiles 128x256 128x256_single 192x128 128x128 128x128_four 64x192_four 64x128 64x64 64x64_four 64x32)
list(TRANSFORM hopper_tiles REPLACE ".+" "gemm/hopper/tile_\\0.cu")
tegula_add_kernels(tegula SOURCES ${hopper_tiles} TARGETS sm90)
tegula_add_kernels(tegula SOURCES gemm/blackwell/tile_128x256.cu TARGETS sm100)
tegula_add_kernels(tegula SOURCES gemm/pyramid/large.cu gemm/pyramid/float32.cu TARGETS sm80)
tegula_add_kernels(tegula SOURCES gemm/pyramid/direct.cu gemm/pyramid/dots.cu gemm/pyramid/outer.cu
                   gemm/pyramid/small_floats.cu TARGETS sm90)
tegula_add_kernels(tegula SOURCES gemm/pyramid/small.cu gemm/pyramid/float64.cu TARGETS sm80 sm90)
tegula_add_kernels(tegula SOURCES gemm/preparation/repack.cu gemm/finishing/last_launch.cu
                   TARGETS sm80 sm90 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES gemm/cdna/schedules.cu gemm/cdna/pyramids.cu TARGETS gfx942 gfx950)
tegula_add_kernels(tegula SOURCES gemm/cdna/cdna4_schedules.cu TARGETS gfx950)
tegula_add_kernels(tegula SOURCES probe/bank_timer.cu TARGETS sm80 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES exact/dense.cu exact/sparse.cu exact/scans.cu exact/limb_kernels.cu
                                  exact/stencil/stencil.cu exact/stencil/bricks.cu
                   TARGETS sm80 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES ozaki/operands.cu ozaki/pyramid_planes.cu ozaki/results.cu complex/rewrite.cu
                   TARGETS sm80 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES ozaki/persistent_planes.cu TARGETS sm90 sm100)
tegula_add_kernels(tegula SOURCES ozaki/hopper_fp8_planes.cu TARGETS sm90)
target_sources(tegula PRIVATE exact/rows.cpp complex/rows.cpp ozaki/block.cpp ozaki/costs.cpp ozaki/rows.cpp)
target_sources(tegula PRIVATE gemm/preparation/preparation.cpp gemm/finishing/finishing.cpp gemm/persistent/rows.cpp
                              gemm/pyramid/rows.cpp gemm/slabs.cpp)
add_subdirectory(attention)
add_subdirectory(fft)
add_subdirectory(metal)
add_subdirectory(quantized)
