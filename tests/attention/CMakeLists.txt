target_sources(tegula-tests PRIVATE arguments_test.cpp attention_test.cpp mask_test.cpp)
tegula_add_kernels(tegula-tests SOURCES unpinned_test.cu TARGETS gfx950)
