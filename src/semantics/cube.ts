// Cube map projection, from Vulkan's table of face selection. Ties go to z, then y.

/** 0 to 5 for +x, -x, +y, -y, +z, -z. */
export function cubeFace(x: number, y: number, z: number): number {
  if (Math.abs(z) >= Math.abs(x) && Math.abs(z) >= Math.abs(y)) return z < 0 ? 5 : 4;
  if (Math.abs(y) >= Math.abs(x)) return y < 0 ? 3 : 2;
  return x < 0 ? 1 : 0;
}

export function cubeS(x: number, y: number, z: number): number {
  return [-z, z, x, x, x, -x][cubeFace(x, y, z)];
}

export function cubeT(x: number, y: number, z: number): number {
  return [-y, -y, z, -z, -y, -y][cubeFace(x, y, z)];
}

/** The signed coordinate along the major axis. */
export function cubeMajor(x: number, y: number, z: number): number {
  return [x, y, z][cubeFace(x, y, z) >> 1];
}
