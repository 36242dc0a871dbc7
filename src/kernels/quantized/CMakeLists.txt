tegula_add_kernels(tegula SOURCES conversion/block_stages.cu product/quantizing_pyramid.cu widening/portable.cu
                   TARGETS sm80 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES conversion/runs.cu TARGETS sm80 sm90 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES widening/hopper.cu TARGETS sm90)
tegula_add_kernels(tegula SOURCES product/quantizing_persistent.cu TARGETS sm90 sm100)
tegula_add_kernels(tegula SOURCES scaled/cdna4.cu TARGETS gfx950)
tegula_add_kernels(tegula SOURCES scaled/tensor_memory.cu TARGETS sm100)
tegula_add_kernels(tegula SOURCES scaled/pyramid.cu TARGETS sm120)
target_sources(tegula PRIVATE conversion/launches.cpp conversion/rows.cpp product/peeling.cpp product/rows.cpp
                              scaled/rows.cpp widening/rows.cpp)
