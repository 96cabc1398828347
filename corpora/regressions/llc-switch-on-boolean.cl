/*!
[config]
# spvfuzz: origin: generated: opencl-c, seed 159805390805919, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,opt@22.1.6,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: opt='-passes=function(sroa,bdce,reassociate,loop(indvars),instsimplify,jump-threading,instcombine<no-verify-fixpoint>,bdce,memcpyopt,reassociate)'
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: invalid-output in llc: Type Id N is not a scalar numeric type

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[4] 2084014070 0 0 0
arg_in: 1 buffer uint[4] 0 0 0 0
arg_out: 1 buffer uint[4] 2084014070 0 0 0
!*/

kernel void test(global uint3 *a, global uint4 *b) {
  uint3 c;
  switch (1 % a[0].x) {
    case 0 : case 1 : c = *a;
  }
  *b = c.xyzz;
}
