tegula_add_kernels(tegula-tests SOURCES configs_test.cu TARGETS sm90)
tegula_add_kernels(tegula-tests SOURCES pyramid_test.cu TARGETS sm90)
target_sources(tegula-tests PRIVATE cdna_rows_test.cpp epilogue_test.cpp preparation_test.cpp small_rows_test.cpp)
tegula_add_kernels(tegula-tests SOURCES cdna_test.cu TARGETS gfx950)
tegula_add_kernels(tegula-tests SOURCES masked_scales_test.cu TARGETS sm100)

# Only simulated: on AMD, a pyramid that shifts its lines spills a few scalar registers, and none ships.
set(TEGULA_WITH_HIP FALSE)
tegula_add_kernels(tegula-tests SOURCES pyramid_test.cu TARGETS gfx942)
