/**
 * The code of Mesa 22.3 does not keep three rules of GFX11, and runs only without them. A load may spoil the
 * lanes that it leaves out. Any read of a lane mask that a scalar instruction has overwritten needs a wait.
 * Parameters must be in the attribute ring before the last position export.
 */
export enum Rules {
  Current,
  Mesa22,
}
