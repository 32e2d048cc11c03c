#version 460
#extension GL_EXT_buffer_reference : require
// Each invocation adds up a list of nodes, by following indices from its own first node.
layout(local_size_x = 4) in;

struct Node { uint value; uint next; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Nodes { Node at[]; };
layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Sums { uint at[]; };
layout(push_constant) uniform Pointers { Nodes nodes; Sums sums; };

void main() {
  uint sum = 0;
  // Node 0 ends a list.
  for (uint index = gl_GlobalInvocationID.x + 1; index != 0;) {
    Node node = nodes.at[index];
    sum += node.value;
    index = node.next;
  }
  sums.at[gl_GlobalInvocationID.x] = sum;
}
