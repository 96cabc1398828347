/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 170594029686827, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O2
# spvfuzz: finding: invalid-output in llvm-spirv: Block ID is already a merge block for another header
!*/

 void test(
                 global uint *in_uint,
                 global int *out_int) {
  
  
    
    
    
    
    
    while ( in_uint) ;
    
    
  
  
    uint i1_x72 ;
    uint i1_x73 = in_uint[0] ;
    
    
    
    
    #pragma unroll 2
    for (; i1_x73 ; i1_x73 -= 1u) 
      i1_x72 ^= i1_x73 ;
    
    i1_x73 ^= i1_x72;
    
    in_uint[0] =  i1_x73 ;
  
  
    for (; ; 0) 
      ;
    
}
