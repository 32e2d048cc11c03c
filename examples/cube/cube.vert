#version 450
// Each instance is one face of a cube. The vertex buffer holds a square's corners, and the instance buffer its axes.

layout(location = 0) in vec2 corner;
layout(location = 1) in vec3 faceNormal;
layout(location = 2) in vec3 faceRight;
layout(location = 3) in vec4 faceTint;

layout(push_constant) uniform View {
  float yaw;
  float pitch;
  float distance;
  float zoom;
} view;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 position;
layout(location = 2) out vec3 normal;
layout(location = 3) flat out vec3 tint;

const float NEAR = 1.0;
const float FAR = 20.0;

mat2 turn(float angle) {
  return mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
}

vec3 rotate(vec3 v) {
  v.xz = turn(view.yaw) * v.xz;
  v.yz = turn(view.pitch) * v.yz;
  return v;
}

void main() {
  vec3 faceUp = cross(faceNormal, faceRight);
  position = rotate(faceNormal + corner.x * faceRight + corner.y * faceUp) - vec3(0.0, 0.0, view.distance);
  normal = rotate(faceNormal);
  uv = corner * 0.5 + 0.5;
  tint = faceTint.rgb;
  float w = -position.z;
  gl_Position = vec4(position.xy * vec2(view.zoom, -view.zoom), (w - NEAR) * FAR / (FAR - NEAR), w);
}
