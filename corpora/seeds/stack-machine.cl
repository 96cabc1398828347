/*!
[config]
# spvfuzz: target_env: opencl2.2

[test]
kernel_name: interpret
dimensions: 1
global_size: 16 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[32] repeat 0
arg_in: 1 buffer uchar[160] 31 51 158 183 183 39 142 225 145 158 32 243 125 244 113 33 30 24 35 189 63 207 178 131 222 75 59 95 69 60 228 63 190 117 183 16 6 163 195 1 49 62 120 59 163 19 60 209 162 245 61 228 0 222 237 101 58 199 218 99 231 64 207 200 17 196 57 39 51 9 116 3 4 117 64 53 102 158 212 255 148 157 189 113 157 86 140 244 215 1 152 8 4 57 178 173 118 50 97 67 169 116 98 50 241 143 236 162 61 13 38 168 156 73 177 200 153 0 178 48 37 51 114 215 246 11 152 95 12 224 38 15 128 255 244 8 97 156 104 22 206 168 250 17 215 205 34 166 238 112 97 40 253 131 249 135 194 16 142 46
arg_out: 0 buffer uint[32] 189220655 4098 396776935 4356 1035865405 4356 615569405 4099 862825305 4100 2761334260 4100 1107036961 4099 455475593 4098 323997567 4100 2298941169 4099 1652830476 4100 3721314640 4099 1575160165 4356 1215082671 4097 3368740419 4868 2710020294 4100
!*/

// An interpreter of byte code: a switch in a loop, over a struct that is passed by pointer.
typedef struct {
  uint cells[4];
  uchar depth;
  ushort faults;
} Stack;

void push(Stack *stack, uint value) {
  if (stack->depth == 4) {
    stack->faults++;
    return;
  }
  stack->cells[stack->depth++] = value;
}

uint pop(Stack *stack) {
  if (stack->depth == 0) {
    stack->faults += 16;
    return 1u;
  }
  return stack->cells[--stack->depth];
}

kernel void interpret(global uint *out, global const uchar *code) {
  uint item = (uint)get_global_id(0);
  Stack stack = {{0u, 0u, 0u, 0u}, 0, 0};
  uint total = item;
  for (uint at = 0u; at < 10u; at++) {
    uint word = code[item * 10u + at];
    uint top = pop(&stack);
    switch (word % 7u) {
    case 0u:
      push(&stack, top);
      push(&stack, word);
      continue;
    case 1u:
      top += total;
      break;
    case 2u:
      top *= word | 1u;
    case 3u:
      top ^= total << 3;
      break;
    case 5u:
      push(&stack, top / (word + 1u));
      break;
    default:
      top = total - top;
    }
    push(&stack, top);
    total = total * 31u + top;
  }
  out[item * 2u] = total;
  out[item * 2u + 1u] = stack.faults * 256u + stack.depth;
}
