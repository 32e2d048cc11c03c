/** Numbers varyings in the order of their declaration. Optional ones with one identity share the first's location. */
export class VaryingLocations {
  count = 0;
  private readonly byIdentity = new Map<string, number>();

  add(identity: string | undefined): number {
    const own = this.count++;
    if (identity === undefined) return own;
    if (!this.byIdentity.has(identity)) this.byIdentity.set(identity, own);
    return this.byIdentity.get(identity) ?? own;
  }
}
