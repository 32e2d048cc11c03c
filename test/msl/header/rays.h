// Ray queries, as far as the corpus uses them. They can be checked but not run.
namespace metal::raytracing {
struct instancing;
struct triangle_data;
struct instance_acceleration_structure {};
enum class forced_opacity { none, opaque, non_opaque };
enum class triangle_cull_mode { none, front, back };
enum class opacity_cull_mode { none, opaque, non_opaque };
enum class geometry_cull_mode { none, triangle, bounding_box };
struct intersection_params {
  void force_opacity(forced_opacity), accept_any_intersection(bool), set_triangle_cull_mode(triangle_cull_mode);
  void set_opacity_cull_mode(opacity_cull_mode), set_geometry_cull_mode(geometry_cull_mode);
};
struct ray { ray(float3 origin, float3 direction, float nearest, float farthest); };
enum class intersection_type { none, triangle, bounding_box };
template <class... Tags> struct intersection_query {
  void reset(ray, instance_acceleration_structure, intersection_params), commit_triangle_intersection();
  void reset(ray, instance_acceleration_structure, uint mask, intersection_params);
  void abort(), commit_bounding_box_intersection(float);
  intersection_type get_candidate_intersection_type();
  uint get_candidate_instance_id(), get_candidate_user_instance_id(), get_candidate_primitive_id();
  float get_candidate_triangle_distance();
  float2 get_candidate_triangle_barycentric_coord();
  bool is_candidate_triangle_front_facing();
  bool next(), is_committed_triangle_front_facing();
  intersection_type get_committed_intersection_type();
  uint get_committed_instance_id(), get_committed_user_instance_id(), get_committed_primitive_id();
  float get_committed_distance();
  float2 get_committed_triangle_barycentric_coord();
};
}
