; AIR, written as LLVM text, for this Metal kernel. `llvm-as scale.ll -o scale.air` makes the bitcode.
;
;   kernel void scale(constant float &factor [[buffer(0)]], device float *values [[buffer(1)]],
;                     uint id [[thread_position_in_grid]]) {
;     values[id] *= factor;
;   }

target triple = "air64-apple-macosx14.0.0"

define void @scale(ptr addrspace(2) %factor, ptr addrspace(1) %values, i32 %id) {
  %index = zext i32 %id to i64
  %place = getelementptr float, ptr addrspace(1) %values, i64 %index
  %old = load float, ptr addrspace(1) %place
  %by = load float, ptr addrspace(2) %factor
  %new = fmul float %old, %by
  store float %new, ptr addrspace(1) %place
  ret void
}

!air.kernel = !{!0}
!0 = !{ptr @scale, !{}, !{!1, !2, !3}}
!1 = !{i32 0, !"air.buffer", !"air.buffer_size", i32 4, !"air.location_index", i32 0, i32 1, !"air.read", !"air.address_space", i32 2, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"factor"}
!2 = !{i32 1, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.read_write", !"air.address_space", i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"values"}
!3 = !{i32 2, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint", !"air.arg_name", !"id"}
