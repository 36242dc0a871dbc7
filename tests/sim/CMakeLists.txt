tegula_add_kernels(tegula-tests SOURCES faults_test.cu groups_test.cu launch_test.cu memory_test.cu TARGETS sm90)
tegula_add_kernels(tegula-tests SOURCES tensor_memory_test.cu TARGETS sm100)
