#version 450
// Glazed tiles under one point light.

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 position;
layout(location = 2) in vec3 normal;
layout(location = 3) flat in vec3 tint;

// One tile: 1 on the glaze, and 0 in the joint around it.
layout(set = 0, binding = 0) uniform sampler2D tile;

layout(set = 0, binding = 1) uniform Light {
  vec3 position;
  float ambient;
  vec3 color;
  float shininess;
} light;

layout(location = 0) out vec4 color;

void main() {
  float glaze = texture(tile, uv * 3.0).r;
  vec3 albedo = mix(vec3(0.015), tint, glaze);
  vec3 n = normalize(normal);
  vec3 toLight = normalize(light.position - position);
  vec3 halfway = normalize(toLight - normalize(position));
  float diffuse = max(dot(n, toLight), 0.0);
  float specular = glaze * pow(max(dot(n, halfway), 0.0), light.shininess);
  color = vec4(albedo * light.ambient + (albedo * diffuse + 0.5 * specular) * light.color, 1.0);
}
