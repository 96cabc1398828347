/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 19302736024864
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: invalid-output in llc: AtomicLoad: Memory Scope QueueFamilyKHR requires capability VulkanMemoryModelKHR

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] -2071493922
arg_out: 0 buffer int[1] -2071493922
!*/

kernel void test(global int *shared_int) {
  
  int v32 = atomic_load_explicit((volatile global atomic_int *)&shared_int[0u], memory_order_seq_cst, memory_scope_device);
}
