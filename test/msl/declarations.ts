/** The rules of Metal that clang cannot see: attributes, and address spaces that are left out. */
const SLOTS: Record<string, number> = { buffer: 31, texture: 128, sampler: 16, color: 8, attribute: 31 };

/** A pattern for the types that each built-in may have. */
const BUILT_INS: Record<string, string> = {
  position: "float4",
  point_coord: "float2",
  "point_size depth clip_distance": "float",
  front_facing: "bool",
  barycentric_coord: "float[23]?",
  "thread_position_in_grid thread_position_in_threadgroup threadgroup_position_in_grid": "u(int|short)[23]?",
  "threadgroups_per_grid threads_per_threadgroup threads_per_grid grid_origin grid_size": "u(int|short)[23]?",
  "vertex_id instance_id base_vertex base_instance sample_id sample_mask primitive_id stencil": "u(int|short)",
  "render_target_array_index viewport_array_index amplification_id thread_index_in_threadgroup": "u(int|short|char)",
  "thread_index_in_simdgroup threads_per_simdgroup thread_execution_width simdgroups_per_threadgroup": "u(int|short)",
  "simdgroup_index_in_threadgroup thread_index_in_quadgroup": "u(int|short)",
  "quadgroup_index_in_threadgroup quadgroups_per_threadgroup": "u(int|short)",
};
const OTHERS = `stage_in user id index flat invariant function_constant early_fragment_tests post_depth_coverage
  center_perspective center_no_perspective centroid_perspective centroid_no_perspective sample_perspective
  sample_no_perspective raster_order_group max_total_threads_per_threadgroup threadgroup maybe_unused clang::optnone`.split(
  /\s+/,
);
const TYPES = new Map(
  Object.entries(BUILT_INS).flatMap(([names, type]) =>
    names.split(" ").map((name) => [name, new RegExp(`^(${type})$`)]),
  ),
);
const VARYING = /^((float|half|u?int|u?short|u?char)[234]?|interpolant<.*)$/;

/** In one struct, or in one entry point's parameters. */
function attributeFault(scope: string, isEntry: boolean): string | undefined {
  const taken = new Set<string>();
  for (const [declaration, type, list] of scope.matchAll(/(?:([\w:]+(?:<[^;[]*>)?)[&*]? \w+ )?\[\[(.*?)\]\]/g)) {
    for (const attribute of list.split(",").map((text) => text.trim())) {
      const [name, argument] = attribute.split(/[()]/);
      const fault = (cause: string): string => `${cause}\n  ${declaration}`;
      if (!(name in SLOTS || TYPES.has(name) || OTHERS.includes(name))) return fault("unknown attribute");
      if (type && TYPES.get(name)?.test(type) === false) return fault("wrong type for the built-in");
      if (+argument >= SLOTS[name]) return fault(`${name} index out of range`);
      const isVarying = name === "user" || name === "attribute" || name === "color";
      if (isVarying && !isEntry && !VARYING.test(type)) return fault("wrong type for a stage input or output");
      if (!(name in SLOTS || isVarying || name === "id" || TYPES.has(name))) continue;
      const key = name === "color" ? list.replace(", index(0)", "") : attribute;
      if (taken.has(key)) return fault("attribute used twice");
      taken.add(key);
    }
  }
  return undefined;
}

export function declarationFault(code: string): string | undefined {
  for (const [scope, stage] of code.matchAll(/^struct \w+\s*\{[^}]*\}|\b(kernel|vertex|fragment) \w+ \w+\([^{]*\{/gm)) {
    const fault = attributeFault(scope, stage !== undefined);
    if (fault) return fault;
  }
  const bare = code.match(
    /(?:^ +|[(,] ?)(?:const )?(?!device|thread|constant)\w+(?:<[\w:, ]+>)?[&*] \w+(?:[,);]| =| \[\[).*/m,
  );
  return bare ? `a pointer or reference has no address space\n  ${bare[0].trim()}` : undefined;
}
