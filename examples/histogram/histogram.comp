#version 450
// Counts points in the cells of an image. A point may lie outside it.
layout(local_size_x = 64) in;

layout(set = 0, binding = 0, r32ui) uniform uimage2D counts;
layout(set = 0, binding = 1) readonly buffer Points { ivec2 points[]; };

void main() {
  if (gl_GlobalInvocationID.x < points.length()) imageAtomicAdd(counts, points[gl_GlobalInvocationID.x], 1u);
}
