// Ray queries, as far as the corpus uses them. They can be checked but not run.
namespace metal::raytracing {
struct instancing;
struct triangle_data;
struct instance_acceleration_structure {};
struct intersection_params {};
struct ray { ray(float3 origin, float3 direction, float nearest, float farthest); };
enum class intersection_type { none, triangle, bounding_box };
template <class... Tags> struct intersection_query {
  void reset(ray, instance_acceleration_structure, intersection_params), commit_triangle_intersection();
  bool next(), is_committed_triangle_front_facing();
  intersection_type get_committed_intersection_type();
  uint get_committed_instance_id(), get_committed_user_instance_id(), get_committed_primitive_id();
  float get_committed_distance();
  float2 get_committed_triangle_barycentric_coord();
};
}
