tegula_add_kernels(tegula SOURCES portable/prefill.cu portable/decode.cu portable/gradients.cu portable/around.cu
                   TARGETS sm80 gfx942 gfx950)
tegula_add_kernels(tegula SOURCES hopper/attend.cu hopper/differentiate.cu TARGETS sm90)
tegula_add_kernels(tegula SOURCES cdna/ping_pong.cu cdna/pinned.cu TARGETS gfx942 gfx950)
target_sources(tegula PRIVATE launches.cpp rows.cpp)
