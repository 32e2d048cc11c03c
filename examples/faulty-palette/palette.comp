#version 450
// Paints the Mandelbrot set from a palette. It has a bug, for the guards to find.

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 0, binding = 0, rgba8) uniform writeonly image2D picture;
layout(set = 0, binding = 1) readonly buffer Palette {
  vec4 colors[];
} palette;

const uint STEPS = 24;

uint escapeTime(vec2 c) {
  vec2 z = c;
  uint steps = 0;
  while (steps < STEPS && dot(z, z) < 4.0) {
    z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    steps++;
  }
  return steps;
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  vec2 size = vec2(imageSize(picture));
  vec2 c = (vec2(pixel) - size * vec2(0.68, 0.5)) * 2.4 / size.y;

  // A point that never escapes takes the colour after the last one.
  uint shade = escapeTime(c) * palette.colors.length() / STEPS;
  vec3 color = palette.colors[shade].rgb;

  imageStore(picture, pixel, vec4(color, 1.0));
}
