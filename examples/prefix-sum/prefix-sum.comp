#version 450
// Replaces each number by the sum of all up to it, in shared memory.

const uint SIZE = 16;
layout(local_size_x = SIZE) in;

layout(set = 0, binding = 0) buffer Numbers {
  uint numbers[];
};

shared uint sums[SIZE];

void main() {
  uint i = gl_LocalInvocationIndex;
  uint sum = numbers[i];
  for (uint reach = 1; reach < SIZE; reach *= 2) {
    sums[i] = sum;
    barrier();
    if (i >= reach) sum += sums[i - reach];
    barrier();
  }
  numbers[i] = sum;
}
